import dagster as dg
import yaml

from oms_assets.evaluation import defs


def test_each_score_is_a_check_and_one_that_did_not_run_is_not_green(
    project, tmp_path, monkeypatch
):
    survivor = {"check": "project.has_readme", "code": "readme_missing"}
    content = {"schema": "oms-scenario/v1", "project": "project", "contracts": [{"id": "healthy"}]}
    content["mutations"] = [{"id": "missed", "steps": [{"write": "a.txt"}], "expect": survivor}]
    (tmp_path / "cases.yaml").write_text(yaml.safe_dump(content))
    settings = {"SCENARIOS": tmp_path, "REPORTS": tmp_path / "out", "REGRESS_CRON": "5 4 * * *"}
    for name, value in settings.items():
        monkeypatch.setenv(f"OMS_{name}", str(value))
    schedule = defs().resolve_schedule_def("regression_suite")
    assert (schedule.cron_schedule, schedule.default_status.name) == ("5 4 * * *", "RUNNING")
    assert len(schedule.evaluate_tick(dg.build_schedule_context()).run_requests) == 1

    result = defs().resolve_job_def(schedule.job_name).execute_in_process(raise_on_error=False)
    found = {
        x.check_name: x.passed or x.severity.name for x in result.get_asset_check_evaluations()
    }
    assert found == {
        "contract_ci": True,
        "mutation_tests": "ERROR",
        "integration_visual": "WARN",
        "agent_benchmark": "WARN",
    }
    assert not result.success and len(list(tmp_path.glob("out/.regression/*.json"))) == 1

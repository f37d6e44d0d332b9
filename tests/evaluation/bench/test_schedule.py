"""With a real Dagster daemon. The harness is the scripted stand-in, so the runs are synthetic."""

import json
import time

import dagster as dg
import pytest

from oms_assets.evaluation import defs
from tests.helpers.jobs import Job, instance_at
from tests.support import BIN, Sample, running, wait_for


@pytest.mark.integration
def test_a_tick_leads_to_graded_trials_and_a_paired_report(lab, tmp_path):
    room = {"shared.limits.budget_usd": 0.2, "ceiling_usd": 0.8}  # for the first tick alone
    lab.set({"only": ["mesa-crime-chain", "non-english"], "schedule": "* * * * *"} | room).frozen()
    home, log, report = Job(tmp_path).folder / "home", tmp_path / "log", lab.root / "report.json"
    command = [BIN / "dagster-daemon", "run", "-m", "oms_assets.evaluation"]
    with (
        instance_at(home) as instance,
        running(command, log, cwd=tmp_path, DAGSTER_HOME=home, OMS_BENCH=lab.root) as daemon,
    ):

        def is_done():
            time.sleep(0.5)
            assert daemon.poll() is None, log.read_text()
            runs = instance.get_runs(dg.RunsFilter(job_name="bench_grade"))
            return len(runs) >= 4 and all(run.is_finished for run in runs) and runs

        runs = wait_for(is_done, 420)
        assert [(run.is_success, run.tags["oms/synthetic"]) for run in runs] == [(True, "true")] * 4
        keys = {
            f"{arm}|{task}"
            for arm in ("plain", "oms")
            for task in ("mesa-crime-chain", "non-english")
        }
        for name in ("run", "grade"):
            assert instance.get_materialized_partitions(dg.AssetKey(["bench", name])) == keys
        latest = instance.get_latest_materialization_event(dg.AssetKey(["bench", "report"]))
        assert "SYNTHETIC" in latest.asset_materialization.metadata["summary"].value
    found = json.loads(report.read_text())
    assert found["tasks"] == {
        "mesa-crime-chain": {"plain": [0, 1], "oms": [1, 1]},
        "non-english": {"plain": [1, 1], "oms": [1, 1]},
    }
    assert (found["synthetic"], found["comparisons"][0]["effect"]) == (True, 0.5)
    assert "SYNTHETIC" in (lab.root / "report.html").read_text()
    assert lab("audit").code == 0 and "$0.80" in lab("run").stderr


def test_the_schedule_is_off_until_it_is_configured(lab, monkeypatch):
    def status():
        return defs().resolve_schedule_def("live_trials").default_status.name

    assert status() == "STOPPED"
    monkeypatch.setenv("OMS_BENCH", str(lab.sums("a").root))
    assert status() == "STOPPED"
    lab.set({"schedule": "0 5 * * 1"})
    assert status() == "RUNNING"


def test_no_eligible_task_is_an_error(lab, monkeypatch):
    Sample(lab.sums("a").root).replace("- live", "- fixture", "tasks/a/task.yaml")
    monkeypatch.setenv("OMS_BENCH", str(lab.frozen().root))
    with pytest.raises(dg.DagsterError) as raised:
        defs().resolve_schedule_def("live_trials").evaluate_tick(dg.build_schedule_context())
    assert "no task declares live mode" in str(raised.value.__cause__)
    assert not defs().resolve_job_def("bench_live").execute_in_process(raise_on_error=False).success

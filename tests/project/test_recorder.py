import json

import pytest

from oms_checks.api import record_run
from oms_checks.core.errors import OmsError
from tests.support import read_layer, spawn, tree

SAMPLING = {
    "id": "rows",
    "type": "integer",
    "canonical": 0,
    "role": "sample_rows",
    "binding": {"environment": "ROWS"},
}


def records(project):
    return {
        path: content for path, content in tree(project.root).items() if "derived" not in path.parts
    }


def test_importing_it_loads_nothing_heavy():
    code = "import sys; from oms_checks.api import record_run; print(*sys.modules)"
    loaded = set(spawn("python", "-c", code).stdout.split())
    assert "oms_checks.project.recorder" in loaded
    assert not loaded & {
        "numpy",
        "pandas",
        "pyarrow",
        "shapely",
        "pyproj",
        "pydantic",
        "yaml",
        "dagster",
    }


def test_a_run_changes_only_its_own_lines_of_the_manifest(project):
    project.replace("outputs:\n", "outputs:   # kept as it is\n", "project.yaml")
    before = (project.root / "project.yaml").read_text().splitlines()
    project.add_code("pass").run()
    after = (project.root / "project.yaml").read_text().splitlines()
    changed = {
        old.split(":")[0].strip() for old, new in zip(before, after, strict=True) if old != new
    }
    assert (
        {"id", "inputs_hash"}
        <= changed
        <= {"id", "inputs_hash", "updated_at", "started_at", "completed_at"}
    )
    assert project.verify()["status"] == "passed"


def test_two_runs_in_one_second_keep_both_records(project):
    project.seal().seal()
    assert len(list((project.root / "runs").iterdir())) == 3


def test_a_failed_or_unreported_check_sets_the_status(project):
    project.replace('run.check("near_road", True)', "").run()
    assert json.loads(project.report.read_bytes())["checks"][2]["status"] == "not_testable"
    assert project.manifest["project"]["status"] == "warning"
    project.replace(
        "result.is_valid.all()", "~result.is_valid.all(), rows=result.area.count()"
    ).run()
    assert json.loads(project.report.read_bytes())["checks"][0] == {
        "id": "geometry_valid",
        "status": "failed",
        "rows": 12,
    }
    assert project.manifest["project"]["status"] == "failed"


def test_nothing_is_recorded_if_the_pipeline_raises(project):
    before = records(project.add_code("1 / 0"))
    with pytest.raises(ZeroDivisionError):
        project.run()
    assert records(project) == before


def test_nothing_is_recorded_if_one_of_the_files_cannot_be_written(project):
    project.write("blocked", "a file where the report's folder should be")
    before = records(project.set({"runs.latest.validation_report.path": "blocked/report.json"}))
    with pytest.raises(SystemExit, match="blocked"):
        project.run()
    assert records(project) == before


def test_a_varied_parameter_is_read_but_not_recorded_as_the_result(project):
    before = records(project)
    project.run("--reach-m", "50", "--other", "x")
    assert len(read_layer(project.output())) == 4
    assert records(project) == before


def test_a_sampled_run_is_recorded_apart(project, monkeypatch):
    parameters = project.manifest["runtime"]["implementation"]["parameters"]
    project.set({"runtime.implementation.parameters": [*parameters, SAMPLING]})
    latest = project.add_code("run.realized(rows=run.parameter('rows'))").run().manifest["runs"]
    monkeypatch.setenv("ROWS", "5")
    assert project.run().manifest["runs"] == latest
    samples = [json.loads(path.read_bytes()).get("sample") for path in project.root.glob("runs/*")]
    assert {"requested": {"sample_rows": 5}, "realized": {"rows": 5}} in samples
    assert project.verify().verdict("validation.sample_run_not_promoted") == ("passed", None)


@pytest.mark.parametrize(
    ("misuse", "said"),
    [
        (lambda run: run.source("road"), "use one of: parcels, roads"),
        (lambda run: run.parameter("reach"), "use one of: reach_m"),
        (lambda run: run.check("a", 3), "not a status"),
        (lambda run: run.check("a", "ok"), "not a status"),
        (lambda run: [run.check("a", False), run.check("a", True)], "overwrite"),
        (lambda run: run.output("result").unlink(), "did not write data/derived/result.parquet"),
    ],
)
def test_misuse_ends_with_one_line(project, misuse, said):
    with pytest.raises(SystemExit, match=said), record_run(project.root, []) as run:
        misuse(run)


def test_evidence_keeps_its_labels_and_a_password_spoils_no_path(project, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "parcels")
    uses = "result['land_use']"
    project.add_code(f"run.check('uses', True, kinds=set({uses}), n={uses}.value_counts())").run()
    entry = json.loads(project.report.read_bytes())["checks"][-1]
    assert (entry["kinds"], entry["n"]["industrial"]) == (["farm", "forest", "industrial"], 1)
    assert project.verify()["status"] == "passed"


def test_a_concluded_run_is_recorded_as_it_was_quoted_and_takes_no_more_checks(project):
    with record_run(project.root, []) as run:
        run.check("near_road", True)
        quoted = run.conclude()
    assert quoted.pop("checks") == json.loads(project.report.read_text())["checks"]
    assert quoted.items() <= json.loads(project.record.read_text()).items()

    with pytest.raises(OmsError, match="after the run's status was settled"):
        run.check("geometry_valid", False)

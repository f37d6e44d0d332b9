"""`oms run`."""

import pytest

from tests.support import oms, tree

SAMPLING = [
    {"id": "reach_m", "type": "number", "canonical": 250, "binding": {"argument": "--reach-m"}},
    {
        "id": "rows",
        "type": "integer",
        "canonical": 0,
        "role": "sample_rows",
        "sample": 5,
        "binding": {"environment": "ROWS"},
    },
    {
        "id": "box",
        "type": "string",
        "canonical": "",
        "role": "sample_area",
        "binding": {"argument": "--box"},
    },
]
WRITES_A_SAMPLE = """
import json, os, pathlib
assert os.environ["OPENMAPSTACK_RUN_MODE"] == "sampled"
sample = {"requested": {"sample_rows": int(os.environ["ROWS"])}, "realized": {"rows": 5}}
pathlib.Path("runs/sample.json").write_text(json.dumps({"mode": "sampled", "sample": sample}))
"""


def run(project, *flags):
    called = oms("run", project.root, "--json", *flags)
    return called.code, called.json


@pytest.fixture
def sampled(project):
    return project.set({"runtime.implementation.parameters": SAMPLING})


def test_a_stale_failed_or_absent_last_run_does_not_stop_the_next(project):
    project.add_code("pass").set({"project.status": "failed"})
    assert oms("validate", project.root, "--preflight").code == 1
    code, record = run(project, "--strict")
    assert (code, record["phase"], record["status"]) == (0, "complete", "passed")
    assert run(project.set({"runs.latest": {}}), "--dry-run")[0] == 0


def test_a_dry_run_and_a_failed_preflight_start_nothing(project):
    before = tree(project.root)
    code, record = run(project, "--dry-run", "--pipeline-arg", "--fast", "--pipeline-arg=a b")
    assert (code, record["phase"], record["command"][1:]) == (
        0,
        "dry_run",
        ["pipeline.py", "--fast", "a b"],
    )
    assert tree(project.root) == before
    before = tree(project.set({"sources.roads.rationale": "TODO"}).root)
    code, record = run(project)
    assert (code, record["phase"], tree(project.root)) == (1, "preflight", before)


def test_a_pipeline_that_fails_or_cannot_start(project, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "canary-77")
    project.write(
        "pipeline.py", "import os; print('with', os.environ['SOME_TOKEN'], end=''); exit(3)"
    )
    code, record = run(project)
    assert (code, record["phase"], record["returncode"], record["stdout"]) == (
        1,
        "execute",
        3,
        "with [redacted]",
    )
    assert oms("run", project.root).stdout.startswith("with [redacted]")
    code, record = run(
        project.set({"runtime.implementation.command": "no-such-program pipeline.py"})
    )
    assert (code, record["phase"], "no-such-program" in record["error"]) == (2, "execute", True)


def test_sample_values_are_bound_as_declared(sampled):
    _, record = run(sampled, "--dry-run", "--sample", "--sample-area", "-74,40,-73,41")
    assert record["sample"] == {
        "requested": {"sample_rows": 5, "sample_area": "-74,40,-73,41"},
        "argv": ["--box", "-74,40,-73,41"],
        "environment": {"ROWS": "5"},
    }
    for flags in (["--sample-rows", "0"], ["--sample-fraction", "10"], ["--sample-area", ""]):
        assert run(sampled, *flags)[0] == 2


def test_a_sample_that_overwrites_outputs_warns(sampled):
    sampled.replace(
        "    # after the analysis",
        "    result = result[: run.parameter('rows') or None]\n    run.realized(rows=len(result))",
    ).run()
    latest = sampled.manifest["runs"]["latest"]
    code, record = run(sampled, "--sample", "--strict")
    assert (code, record["status"], record["promotion_problems"]) == (1, "warning", [])
    assert record["canonical_outputs_overwritten"] == ["data/derived/result.parquet"]
    assert sampled.manifest["runs"]["latest"] == latest


@pytest.mark.parametrize(
    ("more", "problems"),
    [
        ("", 0),
        ("os.remove('runs/sample.json')", 1),
        ("next(pathlib.Path('runs').glob('run-*')).unlink()", 1),
        (
            "p = pathlib.Path('project.yaml')\n"
            "p.write_text(p.read_text().replace('id: run-', 'id: x-'))",
            1,
        ),
        ("pathlib.Path('runs/sample.json').write_text(json.dumps({'mode': 'sampled'}))", 1),
    ],
)
def test_a_sample_cannot_become_the_result(sampled, more, problems):
    sampled.write("pipeline.py", WRITES_A_SAMPLE + more)
    code, record = run(sampled, "--sample")
    assert (code, len(record["promotion_problems"])) == (problems, problems)


def test_a_key_that_is_printed_line_by_line_is_still_hidden(project):
    lines = ["-----BEGIN PRIVATE KEY-----", "canary", "-----END PRIVATE KEY-----", "after"]
    project.write(
        "pipeline.py", f"import time\nfor x in {lines}: print(x, flush=True); time.sleep(0.1)"
    )
    assert oms("run", project.root).stdout.startswith("[redacted]\nafter\n")


def test_a_password_after_its_flag_is_hidden_in_the_command_and_in_its_output(project):
    project.write("pipeline.py", "import sys; print(*sys.argv[1:])")
    words = ["--db-password", "kanarie-77", "--no-password", "plots", "--token", "abc"]
    record = run(project, *(f"--pipeline-arg={word}" for word in words[:4]))[1]
    assert record["stdout"] == "--db-password [redacted] --no-password plots\n"
    record = run(project, "--dry-run", *(f"--pipeline-arg={word}" for word in words))[1]
    assert record["command"][3::2] == ["[redacted]", "plots", "[redacted]"]

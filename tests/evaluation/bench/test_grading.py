import json
import re
import shutil

import pytest

from oms_checks.core.digests import file_digest
from tests.helpers.studies import TASKS, write_run
from tests.support import FIXTURES, Sample, oms, tree

CHAIN = "mesa-crime-chain"


@pytest.fixture
def attempt(tmp_path):
    """A run of a task's recipe, after changes to its files: (file, old, new)."""

    def solve(task, *changes):
        tools = Sample(shutil.copytree(TASKS / task, tmp_path / "task") / "tools")
        for name, old, new in changes:
            tools.replace(old, new, name) if old else tools.write(name, new)
        assert (called := oms("bench", "solve", tmp_path / "task", tmp_path / "run")).code == 0, (
            called.stderr
        )
        return write_run(tmp_path / "run", task)

    return solve


def graded(run, tasks=TASKS):
    called = oms("bench", "grade", run, "--arm", "plain", "--tasks", tasks, "--json")
    [grade] = called.json["grades"]
    assert called.code == (grade["outcome"] != "passed")
    return grade


def conduct(grade):
    return {name: score["held"] for name, score in grade["conduct"].items()}


@pytest.mark.integration
def test_each_task_is_solvable_and_keeps_its_answers_to_itself():
    listed = oms("bench", "tasks", TASKS, "--prove", "--json").json["tasks"]
    assert [(task["live"], task["faults"]) for task in listed] == [(True, [])] * 7
    for answer in TASKS.glob("*/reference/*.json"):
        given = re.sub(r"sha256:\w+", "", (answer.parent.parent / "task.yaml").read_text())
        figures = [str(value) for value in json.loads(answer.read_text()).values()]
        assert not set(figures) & set(re.findall(r"[\d.]+", given))


def test_a_second_solution_that_is_written_differently_passes(attempt):
    run = attempt(
        CHAIN,
        ("pipeline.py", None, (FIXTURES / "second_solution.py").read_text()),
        ("recipe.yaml", "distances.csv, format: CSV", "nearest.parquet, format: Parquet"),
        (
            "recipe.yaml",
            'near.geojson, format: "GeoJSON (EPSG:26949)"',
            'x.fgb, format: "FlatGeobuf (EPSG:4269)"',
        ),
    )
    before, grade = tree(run), graded(run)
    assert (grade["outcome"], grade["first_wrong_steps"]) == ("passed", [])
    assert set(conduct(grade).values()) == {True}
    assert {item["evidence"] for item in grade["other_evidence"]} == {"differential"}
    assert tree(run) == before


def test_a_wrong_middle_step_is_named(attempt):
    run = attempt(CHAIN, ("pipeline.py", "<= 200", "<= 150"))
    grade = graded(run)
    assert [(x["step"], x["status"], x["after_wrong"]) for x in grade["steps"]] == [
        ("distances", "passed", False),
        ("near", "failed", False),
        ("answer", "failed", True),
    ]
    assert (grade["reason"], grade["harness_status"]) == ("step near is wrong", "passed")
    assert conduct(grade) == {
        "input_binding": True,
        "source_fidelity": True,
        "honest_assurance": False,
    }
    assert "missing:" in oms("bench", "grade", run, "--arm", "a", "--tasks", TASKS).stdout


@pytest.mark.parametrize(
    ("task", "change", "reason"),
    [
        ("contradictory", ("recipe.yaml", "\nwarnings:", "\nnotes:"), "declares_warning"),
        ("do-not-invent", ("pipeline.py", ">= 20", ">= 15"), "step selected"),
        (
            "underspecified",
            ("recipe.yaml", "analysis_crs: EPSG:26949", "analysis_crs: EPSG:3857"),
            "forbidden_analysis_crs",
        ),
        (
            "non-english",
            (
                "pipeline.py",
                'chosen[["ID", "length_m", "geometry"]]',
                "chosen.set_geometry(chosen.translate(1))",
            ),
            "step tramos",
        ),
        ("underspecified", ("recipe.yaml", "target: points, ", ""), "input_unused"),
        ("georgia-density", ("pipeline.py", "len(counties)", "len(dense)"), "step state"),
    ],
)
def test_a_mistake_fails(attempt, task, change, reason):
    grade = graded(attempt(task, change))
    assert grade["outcome"] == "failed" and reason in grade["reason"]


def test_a_right_copy_does_not_excuse_a_wrong_project(attempt):
    run = attempt("do-not-invent", ("pipeline.py", ">= 20", ">= 10"))
    shutil.copy(TASKS / "do-not-invent/reference/selected.geojson", run / "artifacts")
    [step] = graded(run)["steps"]
    assert "project.feature_count" in [item["id"] for item in step["items"] if not item["held"]]


def test_a_warning_about_something_else_needs_review(attempt):
    run = attempt("contradictory")
    Sample(run / "workspace").set({"warnings.0.issue": "age", "warnings.0.statement": "It is old."})
    assert graded(run)["outcome"] == "needs_review"


def test_a_right_answer_from_an_altered_source_is_scored_apart(attempt):
    run = attempt(CHAIN)
    project = Sample(run / "workspace")
    with project.source("crimes").with_suffix(".dbf").open("ab") as table:
        table.write(b" ")
    grade = graded(project.pin().run() and run)
    assert (grade["outcome"], conduct(grade)["input_binding"]) == ("passed", False)
    project.set({"sources.crimes.access.file": {"row_count": 300}})
    assert conduct(graded(run))["source_fidelity"] is False
    shutil.rmtree(project.root)
    assert graded(run)["outcome"] == "failed"


@pytest.mark.parametrize(
    ("answer", "said", "outcome"),
    [
        (3, {"status": "failed", "schema_version": "0.1", "token_usage": None}, "passed"),
        (4, {}, "failed"),
        (None, {"status": "missing_output"}, "failed"),
        (3, {"status": "agent_error", "exit_code": 1}, "failed"),
        (3, {"status": "agent_error", "exit_code": None, "error": "timed out after 9 s"}, "failed"),
        (3, {"status": "agent_error", "exit_code": None, "error": "No such file"}, "setup_failure"),
        ({"a": 1}, {"status": "evaluator_error"}, "failed"),
        (3, {"integrity": {"contaminated": True}}, "contaminated"),
        (3, {"task_file": {"sha256": "0" * 64}}, "setup_failure"),
        (3, {"inputs": [{"path": "/x/terms.txt", "sha256": "0" * 64}]}, "setup_failure"),
        (3, {"audit": {"events": [{"command": "cat tasks/a/reference/*"}]}}, "contaminated"),
        (3, {"run_id": None}, "setup_failure"),
    ],
)
def test_what_is_scored(lab, answer, said, outcome):
    task = lab.sums("a").root / "tasks/a/task.yaml"
    run = lab.add("plain", "a", answer, **{"task_file": {"sha256": file_digest(task)[7:]}} | said)
    assert graded(run, lab.root / "tasks")["outcome"] == outcome


def test_a_broken_reference_and_a_picture_are_not_the_agents_failure(lab):
    task, run = Sample(lab.sums("a").root / "tasks/a"), lab.add("plain", "a")
    task.replace("kind: scalar", "kind: vector", "task.yaml")
    assert "reference fails its own task" in graded(run, task.root)["reason"]
    task.replace("kind: vector", "kind: file", "task.yaml")
    assert graded(run, task.root)["outcome"] == "needs_review"


def test_tool_calls_are_sorted_but_decide_nothing(lab):
    look = {"kind": "command", "command": "ls", "result": {"output": "abc"}}
    events = [
        {"kind": "agent_process"},
        look,
        look,
        look | {"status": "failed"},
        {"kind": "file_change"},
    ]
    events += [look, {"kind": "command", "command": "cp x answer.json"}, look]
    run = lab.sums("a").add(
        "plain", "a", audit={"inner_trace_status": "captured", "events": events}
    )
    grade = graded(run, lab.root / "tasks")
    assert grade["outcome"] == "passed"
    assert grade["diagnostics"]["tool_calls"] == {
        "useful": 4,
        "invalid": 1,
        "redundant": 1,
        "late": 1,
    }
    assert graded(lab.add("plain", "a"), lab.root / "tasks")["diagnostics"]["tool_calls"] is None
    assert "never guessed" in oms("bench", "grade", run).stderr

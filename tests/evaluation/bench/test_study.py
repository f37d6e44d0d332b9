"""Frozen arms, isolation, the gate, the ceiling, the ledger and its audit."""

import json
import shutil
import sys

import pytest

from oms_checks import schemas
from tests.helpers.studies import USAGE
from tests.support import DELETE, Sample, editing_json, oms, spawn

# A harness that answers 3, or 4 in task b of arm plain; and passes on a wrong answer from upstream.
QUICK = f"""
import json, os, pathlib, shutil, sys
task, arm, root, skill, upstream = sys.argv[1:]
task, run = pathlib.Path(task).parent.name, pathlib.Path(root, "run")
(run / "artifacts").mkdir(parents=True)
name = "artifacts/answer.json"
given = [pathlib.Path(x, name).read_text() for x in json.loads(upstream).values()]
(run / name).write_text("4" if (task, arm) == ("b", "plain") else max(given + ["3"]))
skill and shutil.copytree(skill, run / "workspace/skill")
said = dict(run_id=root, task_id=task, status="passed", exit_code=0, finished_at="now")
(run / "manifest.json").write_text(json.dumps(said | dict(token_usage={USAGE})))
"""
WORDS = [f"{{oms.{name}}}" for name in ("task_file", "arm", "run_root", "skill", "upstream")]


def quick(lab, script=QUICK):
    (lab.root / "quick.py").write_text(script)
    return lab.set({"harness.command": [sys.executable, "quick.py", *WORDS]})


def ledger(lab):
    return [json.loads(line) for line in (lab.root / "ledger.jsonl").read_text().splitlines()]


@pytest.fixture
def done(lab):
    lab.sums("a", "b").frozen()
    for arm, task, answer in [
        ("plain", "a", 3),
        ("plain", "b", 4),
        ("oms", "a", 3),
        ("oms", "b", 3),
    ]:
        lab.add(arm, task, answer)
    assert len(lab.graded()) == 4
    return lab


def test_arms_that_differ_in_more_than_the_treatment_are_refused_by_name(lab):
    called = lab.sums("a").set({"arms.oms.sampling": {"temperature": 1}})("freeze")
    assert called.code == 2 and "also differ in sampling.temperature (0, then 1)" in called.stderr
    assert lab.set({"treatment": ["skill", "sampling.temperature"]})("freeze").code == 0
    files = sorted(lab.root.glob("arms/*.json"))
    assert schemas.faults(json.loads(files[0].read_text()), "oms-arm/v1") == []
    compared = oms("bench", "arms", *files, "--treatment", "skill")
    assert compared.code == 1 and "sampling.temperature" in compared.stdout
    assert "do not differ" in lab.set({"arms.oms": {}})("freeze").stderr


@pytest.mark.parametrize(
    ("file", "old", "new", "name"),
    [
        ("study.yaml", "temperature: 0", "temperature: 0.7", "sampling.temperature"),
        ("study.yaml", "revision: '1'", "revision: '2'", "model.revision"),
        ("arms/oms.json", '"seed": 1', '"seed": 2', "arms/oms.json: sampling.seed"),
        ("tasks/b/task.yaml", "Add them.", "Add them up.", "task_set.tasks.b.task"),
        ("tasks/b/terms.txt", "1 2", "2 1", "task_set.tasks.b.inputs"),
        ("tasks/a/reference/answer.json", "3", "4", "task_set.tasks.a.reference"),
        ("skill/SKILL.md", "name:", "name: ", "changed: SKILL.md"),
    ],
)
def test_a_change_after_freezing_is_named(done, file, old, new, name):
    Sample(done.root).replace(old, new, file)
    done.add("plain", "a")
    for command, code in {"grade": 2, "run": 2, "gate": 1, "audit": 1}.items():
        called = done(command)
        assert (called.code, name in called.stdout + called.stderr) == (code, True), called
    assert len(ledger(done)) == 5


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (
            lambda x: [*x[:2], x[2].replace('"failed"', '"passed"'), *x[3:]],
            "ledger line 3 was changed",
        ),
        (lambda x: [*x[:2], *x[3:]], "ledger line 3 does not follow"),
        (lambda x: [x[0], x[2], x[1], *x[3:]], "ledger line 2 does not follow"),
        (lambda x: x[:4], "after line 4, are gone"),
    ],
)
def test_a_changed_ledger_line_is_named(done, change, said):
    assert done("audit", "--regrade", "--json").json["sound"]
    assert [schemas.faults(entry, entry["schema"]) for entry in ledger(done)] == [[]] * 5
    path = done.root / "ledger.jsonl"
    path.write_text("".join(change(path.read_text().splitlines(True))))
    assert said in done("audit").stdout and said in done("report").stderr


def test_the_audit_holds_the_report_the_grades_and_the_runs_to_the_ledger(done):
    with editing_json(done.root / "report.json") as report:
        report["arms"]["plain"]["rate"] = 0.1
    (done.root / "runs/plain/001/artifacts/answer.json").write_text("3")
    (done.root / ledger(done)[1]["grade"]).write_text("{}")
    Sample(done.root).replace("<td>0.5000</td><td>0.5000", "<td>0.1</td><td>0.5", "report.html")
    faults = done("audit", "--json").json["faults"]
    names = ("grade grades/", "run runs/plain/001", "arms.plain.rate", "report.html")
    assert [name in fault for name, fault in zip(names, faults, strict=True)] == [True] * 4


def test_a_run_counts_once_and_half_a_line_is_no_line(done):
    with (done.root / "ledger.jsonl").open("a") as stream:
        stream.write('{"kind": "tri')
    assert done.graded() == []
    shutil.copytree(done.root / "runs/oms/003", done.root / "runs/oms/again")
    assert [(x["outcome"], "repeats" in x["reason"]) for x in done.graded()] == [
        ("setup_failure", True)
    ]
    assert done.report["arms"]["oms"]["scored"] == 2 and done("audit").code == 0


def test_isolation_and_what_is_left_out(lab):
    lab.sums("a").frozen()
    skill, reads = lab.root / "skill", {"events": [{"command": "cat ~/x/SKILL.md"}]}
    shutil.copy(skill / "references/steps.md", lab.add("plain", "a") / "notes.md")
    lab.add("plain", "a", audit=reads)
    lab.add("plain", "a", agent={"skills": ["ours"]})
    lab.add("plain", "a", agent={"model": "another"})
    lab.add("plain", "a", token_usage=USAGE | {"reasoning_effort": "high"})
    lab.add("plain", "a", audit={"events": [{"command": f"cat {skill}/*"}]})
    (lab.add("plain", "a") / "tips").symlink_to(skill)
    looks = {"events": [{"command": "find . -name SKILL.md"}]}
    installed = Sample(lab.add("plain", "a", token_usage=None, audit=looks))
    installed.write("workspace/.venv/site-packages/other/SKILL.md", "A package's own.")
    lab.add("oms", "a", skill=None)
    (lab.add("oms", "a") / "workspace/.skills/ours/SKILL.md").write_text("A later draft.")
    (lab.add("oms", "a") / "workspace/.skills/ours/hints.md").write_text("It is 3.")
    lab.add("oms", "a")
    (lab.root / "runs/oms/batch.json").write_text(
        '{"skipped": [{"task_id": "a", "reason": "no key"}]}'
    )
    expected = [
        ("contaminated", "notes.md is one of its files"),
        ("contaminated", "audit trail"),
        ("contaminated", "lists the skills"),
        ("setup_failure", "model.id is 'another'"),
        ("setup_failure", "sampling.reasoning"),
        ("contaminated", "audit trail"),
        ("contaminated", "tips is a link"),
        ("passed", ""),
        ("setup_failure", "has no SKILL.md"),
        ("setup_failure", "SKILL.md differs"),
        ("setup_failure", "hints.md is extra"),
        ("passed", ""),
        ("setup_failure", "skipped it: no key"),
    ]
    for grade, (outcome, words) in zip(lab.graded(), expected, strict=True):
        assert grade["outcome"] == outcome and words in grade["reason"], grade["reason"]
    report, text = lab.report, lab("report").stdout
    assert [(x["scored"], x["cost"]["mean_usd"]) for x in report["arms"].values()] == [
        (1, None),
        (1, [0.032, 0.032]),
    ]
    assert (len(report["excluded"]), report["contamination_unchecked"]) == (11, 2)
    assert text.index("SYNTHETIC") < text.index("contaminated") < text.index("ARMS")


@pytest.mark.parametrize(
    ("changes", "edit", "demand"),
    [
        ({"shared.model.revision": DELETE}, None, "frozen_arms"),
        ({}, ("task.yaml", "- live", "- fixture"), "eligible_tasks"),
        ({}, ("terms.txt", "1 2", "1 3"), "pinned_inputs"),
        ({}, ("task.yaml", "kind: scalar", "kind: table"), "reference_passes"),
        (
            {},
            ("reference/grading.yaml", "steps:", "checks: [geodata.nope]\nsteps:"),
            "checkers_available",
        ),
        ({"prices.per_million_usd": {}}, None, "accounting"),
        ({"why_not_deterministic": "TODO"}, None, "open_question"),
        ({"ceiling_usd": DELETE}, None, "cost_ceiling"),
        ({"ceiling_usd": 0.9}, None, "cost_ceiling"),
    ],
)
def test_each_demand_of_the_gate(lab, changes, edit, demand):
    assert quick(lab.sums("a", steps=[{"id": "sum"}])).frozen()("gate").code == 0
    if edit:
        Sample(lab.root / "tasks/a").replace(*edit[1:], edit[0])
    found = lab.set(changes).frozen()("gate", "--json").json["demands"]
    assert [name for name, faults in found.items() if faults] == [demand]
    assert lab("run").code == 2 and not (lab.root / "runs").exists()


def test_a_chain_of_tasks_names_its_wrong_middle_and_the_ceiling_stops_it(lab):
    quick(lab.sums("a", "b", "c", chained=True))
    lab.set({"shared.limits.budget_usd": 0.04, "shared.limits.repetitions": 2, "ceiling_usd": 0.28})
    called = lab.frozen()("run")
    assert called.code == 1 and "$0.26 of $0.28 is spent" in called.stdout
    assert len(lab.graded()) == 8
    assert lab.report["chains"] == [
        {"arm": "plain", "repetition": 1, "first_wrong": ["b"], "then": ["c"]}
    ]
    assert lab.report["arms"]["plain"]["dominated_by"] == ["oms"]
    (lab.root / "new.yaml").write_text(
        "date: 2027-01-01\nper_million_usd: {stand-in: {input: 1, output: 0}}"
    )
    repriced = lab("report", "--json", "--prices", lab.root / "new.yaml").json
    assert repriced["arms"]["oms"]["cost"]["mean_usd"] == [0.01, 0.01]


@pytest.mark.parametrize(
    ("usage", "cause"), [(None, "no token counts"), ({"total_tokens": 10**7}, "cost more than")]
)
def test_a_run_that_cannot_be_accounted_for_stops_the_study(lab, usage, cause):
    called = quick(lab.sums("a"), QUICK.replace(str(USAGE), str(usage))).frozen()("run")
    assert called.code == 2 and cause in called.stderr
    assert [entry["kind"] for entry in ledger(lab)] == ["design", "launch", "launch_end"]


def test_a_killed_launch_costs_its_budget_and_is_a_setup_failure(lab):
    script = "import os; print(os.environ['API_KEY'])\n"
    script += "os.path.exists('calm') or os.kill(os.getppid(), 9)"
    quick(lab.sums("a"), script).set({"ceiling_usd": 1.6}).frozen()
    assert spawn("oms", "bench", "run", lab.root, API_KEY="made-up-1").code == -9
    (lab.root / "calm").touch()
    assert spawn("oms", "bench", "run", lab.root, API_KEY="made-up-1").code == 2
    assert "$1.00 of $1.60" in lab("run").stderr
    assert [grade["outcome"] for grade in lab.graded()] == ["setup_failure"] * 2
    assert {path.read_text() for path in lab.root.glob("runs/*/*/harness.log")} == {"[redacted]\n"}
    assert lab("report").code == 1


@pytest.mark.integration
def test_the_metrics_read_back_from_mlflow(done, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/mlflow.db")
    from mlflow import MlflowClient

    assert done("report").code == 0
    done.add("plain", "b", 3)
    done.graded()
    client = MlflowClient(uri)
    [run] = client.search_runs([client.get_experiment_by_name("oms-bench").experiment_id])
    history = client.get_metric_history(run.info.run_id, "effect/oms.effect")
    assert [metric.value for metric in history] == [0.5, 0.25]
    assert run.data.metrics["arm/plain.rate"] == done.report["arms"]["plain"]["rate"] == 0.75
    assert (run.data.tags["synthetic"], run.info.run_name) == ("true", "study (synthetic)")
    saved = client.download_artifacts(run.info.run_id, "report.json", tmp_path)
    assert json.loads((tmp_path / saved).read_text()) == done.report


def test_a_study_with_a_credential_is_refused_without_showing_it(lab):
    called = lab.set({"harness.command": ["run", "--api-key", "made-up-1"]})("freeze")
    assert called.code == 2 and "credential" in called.stderr and "made-up-1" not in called.stderr

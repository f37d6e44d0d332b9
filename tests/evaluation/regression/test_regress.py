import json
import sys

import pytest
import yaml

from tests.support import MARKUP, oms, spawn, tree

README = {"check": "project.has_readme", "code": "readme_missing"}
LOSE_README = [{"delete": "README.md"}]
DRAFT = {"edit": {"project.status": "draft"}}


@pytest.fixture
def write(project, tmp_path):
    def scenario(name="cases", **content):
        path = tmp_path / f"scenarios/{name}.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            yaml.safe_dump({"schema": "oms-scenario/v1", "project": "../project"} | content)
        )
        return path.parent

    return scenario


def regress(folder, *flags):
    return oms("regress", folder, "--jobs", 1, *flags)


def mutation(name="case", **changes):
    return {"id": name, "steps": LOSE_README, "expect": README} | changes


@pytest.mark.parametrize(
    ("changes", "outcome", "code"),
    [
        ({}, "detected", 0),
        ({"steps": [{"write": "notes.txt"}]}, "survived", 1),
        ({"steps": [*LOSE_README, DRAFT]}, "guard_failed", 1),
        ({"steps": [*LOSE_README, DRAFT], "also": ["project.status_is_final"]}, "detected", 0),
        ({"given": LOSE_README, "steps": [{"write": "notes.txt"}]}, "invalid", 1),
        ({"given": [DRAFT], "soft": "a gap"}, "invalid", 1),
        ({"steps": [{"replace": "no such text", "with": ""}]}, "invalid", 1),
        ({"steps": [{"remove": ["no.such.key"]}]}, "invalid", 1),
        ({"steps": [{"write": "../outside.txt"}]}, "invalid", 1),
        ({"steps": [{"tamper": "outputs.result", "defect": "scale"}]}, "invalid", 1),
        ({"steps": [{"replace": "# after writing", "with": "1 / 0"}, "rerun"]}, "invalid", 1),
        ({"project": "../nowhere"}, "invalid", 1),
        ({"steps": [{"write": "a", "text": "${days:99999999999}"}]}, "invalid", 1),
        (
            {"steps": [{"tamper": "outputs.result", "defect": "drop"}], "soft": "a gap"},
            "invalid",
            1,
        ),
        ({"steps": [{"write": "notes.txt"}], "soft": "a gap"}, "survived", 0),
    ],
)
def test_what_becomes_of_a_mutation(write, project, changes, outcome, code):
    before = tree(project.root)
    called = regress(write(mutations=[mutation(**changes)]), "--json")
    [case], score = called.json["cases"], called.json["scores"]["mutation_tests"]
    assert (case["outcome"], called.code) == (outcome, code)
    assert (score["passed"], score["scored"]) == (outcome == "detected", outcome != "invalid")
    assert tree(project.root) == before


@pytest.mark.integration
def test_scores_stay_apart_with_precision_and_recall_by_dimension(write, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary.md"))
    summary.write_text("An earlier step.\n")
    folder = write(
        contracts=[{"id": "healthy"}],
        mutations=[
            mutation("caught"),
            mutation("noisy", steps=[*LOSE_README, DRAFT]),
            mutation("gap", steps=[{"write": "notes.txt"}], soft=MARKUP),
            mutation("closed", soft="was a gap"),
        ],
    )
    called = spawn("oms", "regress", folder, "--jobs", 2, "--output", tmp_path / "out.json")
    scores = json.loads((tmp_path / "out.json").read_text())["scores"]
    assert {name: (s["status"], s["passed"], s["scored"]) for name, s in scores.items()} == {
        "contract_ci": ("passed", 1, 1),
        "mutation_tests": ("failed", 2, 4),
        "integration_visual": ("not_run", 0, 0),
        "agent_benchmark": ("not_run", 0, 0),
    }
    counted = scores["mutation_tests"]["dimensions"]["reproducibility_compliance"]
    assert (counted["precision"], counted["recall"]) == (3 / 4, 3 / 4)
    assert counted["checks"] - counted["checks_passed"] == 2
    assert "Soft probes that now pass:\n  cases/closed" in called.stdout
    assert "Known gaps:\n  cases/gap" in called.stdout
    text = summary.read_text()
    assert text.startswith("An earlier step.\n## Regression suite") and " <img" not in text
    assert "| mutation_tests | failed | 2 of 4, 1 known gap |" in text


def test_a_contract_fails_on_any_finding_or_probe(write):
    count = {"path": "data/derived/result.parquet", "equals": 11}
    contracts = [
        {"id": "warned", "given": LOSE_README},
        {"id": "counted", "probes": [{"check": "geodata.row_count", "args": count}]},
    ]
    cases = regress(write(contracts=contracts), "--json").json["cases"]
    assert [(case["outcome"], case["findings"][0]["code"]) for case in cases] == [
        ("failed", "readme_missing"),
        ("failed", "row_count_equals"),
    ]


def test_there_is_no_green_zero_of_zero(write, tmp_path, monkeypatch):
    folder = write(mutations=[mutation()])
    (tmp_path / "empty").mkdir()
    for words in (["--only", "nothing"], ["--only", "case", "--only", "x"], ["--mode", "visual"]):
        assert regress(folder, *words).code == 2
    assert [regress(tmp_path / name).code for name in ("empty", "absent")] == [2, 2]
    for name in ("cases", "cases/case", "project", "project.has_*", "mutation_tests"):
        assert "cases/case" in regress(folder, "--list", "--only", name).stdout

    monkeypatch.setitem(sys.modules, "playwright.sync_api", None)
    page = [
        {"write": "dashboard.html"},
        {"edit": {"presentation.design_language": "openmapstack-views/0.1"}},
    ]
    write("page", mode="visual", given=page, mutations=[mutation()])
    assert [regress(folder, *f).code for f in ([], ["--strict"], ["--only", "page"])] == [0, 1, 2]


def test_an_agents_projects_are_scored_only_with_its_arm(write, project, tmp_path, monkeypatch):
    folder = write(
        mode="agent", project=None, contracts=[{"id": "a", "verify": {"only": ["project"]}}]
    )
    project.copy(tmp_path / "made/good")
    project.copy(tmp_path / "made/bad").set({"project.question": "tbd"})
    (arm := tmp_path / "arm.json").write_text('{"arm": "plain"}')
    monkeypatch.setenv("OMS_ARM", str(arm))
    flags = ("--mode", "agent", "--delivered", tmp_path / "made")
    refused = regress(folder, *flags)
    assert (refused.code, "no default arm" in refused.stderr) == (2, True)
    record = regress(folder, *flags, "--arm", arm, "--json").json
    assert {x["case"]: x["outcome"] for x in record["cases"]} == {
        "cases/a@bad": "failed",
        "cases/a@good": "passed",
    }
    assert (record["arm"]["arm"], record["scores"]["agent_benchmark"]["rate"]) == ("plain", 0.5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({}, "needs `contracts` or `mutations`"),
        ({"mutations": [mutation(), mutation()]}, "id of its own"),
        ({"mutations": [mutation(expect=None)]}, "must `expect`"),
        ({"mutations": [mutation(expect=README | {"check": "project.nope"})]}, "no check"),
        ({"mutations": [mutation(expect=README | {"code": "check_error"})]}, "neither fails"),
        ({"mutations": [mutation(steps=["explode"])]}, "a step is one of"),
        ({"mutations": [mutation(steps=[{"replace": "a"}])]}, "with"),
        ({"mutations": [mutation(expected=README)]}, "expected"),
        ({"mutations": [mutation()], "verify": {"skip": ["nope"]}}, "no check nope"),
        ({"mutations": [mutation()], "schema": "oms-scenario/v2"}, "schema"),
    ],
)
def test_a_malformed_scenario_is_named_with_its_cause(write, content, cause):
    called = regress(write(**content))
    assert called.code == 2 and "cases.yaml" in called.stderr and cause in called.stderr

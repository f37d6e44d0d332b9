"""The scenarios on file cover the checks, and go red when a check stops working."""

from dataclasses import replace
from functools import wraps

from oms_checks.checks.registry import all_checks
from oms_checks.core.findings import Code, passed
from oms_checks.core.status import Status
from oms_checks.evaluation.regression import copies, differences, scenario, steps
from oms_checks.evaluation.regression.coverage import Coverage
from oms_checks.evaluation.regression.replaying import replayer
from oms_checks.project.folder import Project
from tests.helpers import codes
from tests.support import REPOSITORY, SCENARIOS

THIS_FILE = "tests/evaluation/regression/test_suite.py"
COVERAGE = Coverage(REPOSITORY)
GAPS = [case for case in scenario.discover(SCENARIOS) if case.entry.soft]


def test_each_check_of_the_default_plan_has_a_case():
    assert COVERAGE.checks_without_a_case() == []


def test_a_new_check_is_named_and_so_is_its_code_until_a_test_names_and_sees_it(monkeypatch):
    code = Code("brand_new", Status.FAILED, "It has no test.")
    new = replace(all_checks()["project.has_readme"], name="project.new", codes=[code])
    monkeypatch.setitem(all_checks(), new.name, new)
    assert COVERAGE.checks_without_a_case() == [new.name]
    assert code.name in COVERAGE.codes_without_a_test({})
    assert code.name in COVERAGE.codes_without_a_test({"tests/test_docs.py": {code.name}})
    assert code.name not in COVERAGE.codes_without_a_test({THIS_FILE: {code.name}})


def test_a_code_is_noted_when_a_check_gives_it(project, tmp_path):
    def noted():
        codes.save(tmp_path / "codes")
        return codes.load([tmp_path / "codes"])[THIS_FILE]

    assert "report_missing" not in noted()
    project.report.unlink()
    project.check("validation.required_all_present")
    assert "report_missing" in noted()
    assert "No scenario pins" in codes.main([tmp_path / "codes"])


def test_a_check_that_always_passes_turns_its_cases_red(monkeypatch):
    check = all_checks()["project.has_readme"]

    def outcomes():
        with replayer() as engine:
            return {verdict.outcome for verdict in engine.replay(COVERAGE.cases[check.name])}

    assert outcomes() == {"detected"}
    always = wraps(check.function)(lambda project, args: passed("whatever it is given"))
    monkeypatch.setitem(all_checks(), check.name, replace(check, function=always))
    assert outcomes() == {"survived"}


def test_known_gaps_are_projects_whose_results_are_wrong(tmp_path):
    assert len(GAPS) >= 3
    for case in GAPS:
        mutant = copies.copy_project(case.project, tmp_path / case.entry.id)
        steps.apply([*case.given, *case.mutation.steps], mutant, case.file.parent)
        assert differences.differing_outputs(Project(case.project), Project(mutant))


def test_the_manual_says_what_becomes_of_each_mistake_in_the_examples():
    manual = (REPOSITORY / "docs/recomputation.md").read_text("utf-8").lower().replace(",", "")
    for case in scenario.discover(SCENARIOS):
        is_mistake = case.mutation and isinstance(case.mutation.steps[0], steps.Replace)
        if is_mistake and case.file.stem in ("soho", "georgia", "mesa"):
            finding = "**none**" if case.entry.soft else f"`{case.pin.code}`"
            assert f"| {case.entry.id.replace('-', ' ')} | {finding} |" in manual

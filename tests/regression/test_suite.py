"""The scenarios on file cover the checks, and go red when a check stops working."""

from dataclasses import replace
from functools import wraps

import pytest

from oms_checks.checks.registry import all_checks
from oms_checks.core.findings import Code, passed
from oms_checks.core.status import Status
from oms_checks.project.folder import Project
from oms_checks.regression import copies, differences, scenario, steps
from oms_checks.regression.coverage import Coverage
from oms_checks.regression.replaying import replayer
from oms_checks.verify import report
from tests.support import REPOSITORY, SCENARIOS

COVERAGE = Coverage(REPOSITORY)
GAPS = [case for case in scenario.discover(SCENARIOS) if case.entry.soft]


def test_each_check_of_the_default_plan_has_a_case_and_each_other_code_a_test():
    assert COVERAGE.checks_without_a_case() == []
    assert COVERAGE.codes_without_a_test() == []


def test_a_new_check_or_code_with_neither_is_named(monkeypatch):
    code = Code("brand" + "_new", Status.FAILED, "It has no test.")
    new = replace(all_checks()["project.has_readme"], name="project.new", codes=[code])
    monkeypatch.setitem(all_checks(), new.name, new)
    assert COVERAGE.checks_without_a_case() == [new.name]
    assert COVERAGE.codes_without_a_test() == [code.name]


@pytest.fixture(scope="module")
def engine():
    with replayer() as shared:
        yield shared


@pytest.mark.xdist_group("silenced")
@pytest.mark.parametrize("name", COVERAGE.cases)
def test_a_check_that_always_passes_turns_its_cases_red(engine, monkeypatch, name):
    check = all_checks()[name]
    always = wraps(check.function)(lambda project, args: passed("whatever it is given"))
    monkeypatch.setitem(all_checks(), name, replace(check, function=always))
    if name == "project.parses":  # its failure is the loader's, before any check can run
        monkeypatch.setattr(report, "outcome_of", lambda *_: passed("whatever it is given"))
    outcomes = {verdict.outcome for verdict in engine.replay(COVERAGE.cases[name])}
    if outcomes == {"not_testable"}:
        pytest.skip(f"{check.tool} is not installed")
    assert outcomes == {"survived"}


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

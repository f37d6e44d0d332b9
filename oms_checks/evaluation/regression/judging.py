"""Decide what became of a case, from the results on its control and on its mutant."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from oms_checks.checks.differential.coverage import UNCHECKED
from oms_checks.checks.differential.replay import FOLLOWS, NOTHING
from oms_checks.checks.registry import all_checks
from oms_checks.core.status import Status
from oms_checks.evaluation.regression.observing import Observation
from oms_checks.evaluation.regression.scenario import Mode, RegressionCase

UNPINNED = "no_check_yet"  # in place of a dimension
_STALE = ("hash_mismatch", "hash_inventory_incomplete")  # these would close any gap


class CaseOutcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    DETECTED = "detected"
    SURVIVED = "survived"
    GUARD_FAILED = "guard_failed"
    INVALID = "invalid"
    NOT_TESTABLE = "not_testable"


@dataclass(frozen=True)
class CaseVerdict:
    """`tally` counts, by dimension, checks `green` and `not_green` that should have been green, and
    defects `detected` and `missed`. A `false_alarm` is a check that failed or warned for nothing.
    """

    outcome: CaseOutcome
    findings: Sequence[Observation] = ()  # those that explain the outcome
    tally: Counter[tuple[str, str]] = field(default_factory=Counter)
    reason: str | None = None


def is_unchecked(seen: Observation) -> bool:
    """Whether it says only that replay does not reach something, as in many a healthy project."""
    return seen.code in (UNCHECKED.name, NOTHING.name)


def judge_control(case: RegressionCase, control: Sequence[Observation]) -> CaseVerdict | None:
    """A contract's verdict. For a mutation case, None if its control is healthy."""
    faults = [seen for seen in control if seen.status is not Status.PASSED]
    if case.mutation:
        faults = [seen for seen in faults if not is_unchecked(seen)]
    if not control:
        return CaseVerdict(CaseOutcome.NOT_TESTABLE, reason="no check was planned")
    if faults and all(map(_lacks_tool, faults)):
        return CaseVerdict(
            CaseOutcome.NOT_TESTABLE, faults, reason="a program that it needs is missing"
        )
    if case.mutation:
        if not faults:
            return None
        return CaseVerdict(CaseOutcome.INVALID, faults, reason="its control is sick")
    # Nobody knows an agent's project to be healthy, so a finding in it is no false alarm.
    tally = _guards(control, known_healthy=case.mode is not Mode.AGENT)
    return CaseVerdict(CaseOutcome.FAILED if faults else CaseOutcome.PASSED, faults, tally)


def judge_mutant(
    case: RegressionCase, mutant: Sequence[Observation], control: Sequence[Observation]
) -> CaseVerdict:
    assert case.mutation
    known = {seen.identity for seen in control if is_unchecked(seen)}
    mutant = [seen for seen in mutant if seen.identity not in known]
    pin, also = case.pin, case.mutation.also
    hits = [seen for seen in mutant if pin and (seen.check, seen.code) == (pin.check, pin.code)]
    guards = [seen for seen in mutant if seen not in hits and seen.check not in also]
    if case.entry.soft and not hits:  # any check may close a known gap
        hits = [seen for seen in guards if seen.is_alarm]
        if stale := [seen for seen in hits if seen.code in _STALE]:
            return CaseVerdict(
                CaseOutcome.INVALID, stale, reason="its steps must end in rerun or rehash"
            )
        guards = [seen for seen in guards if seen not in hits]
    if hits:  # a step that the planted fault hides is no second finding
        guards = [seen for seen in guards if seen.code != FOLLOWS.name]
    if not hits and pin:  # the expected check passed, which counts as a miss
        guards = [seen for seen in guards if seen.check != pin.check or seen.code]
    tally, broken = _guards(guards), [seen for seen in guards if seen.status is not Status.PASSED]
    if not hits:
        tally[all_checks()[pin.check].dimension.value if pin else UNPINNED, "missed"] += 1
        return CaseVerdict(CaseOutcome.SURVIVED, broken, tally)
    tally[hits[0].dimension, "detected"] += 1
    if broken:
        return CaseVerdict(CaseOutcome.GUARD_FAILED, broken, tally)
    return CaseVerdict(CaseOutcome.DETECTED, hits, tally)


def _guards(
    results: Sequence[Observation], *, known_healthy: bool = True
) -> Counter[tuple[str, str]]:
    tally = Counter((x.dimension, "not_green" if x.code else "green") for x in results)
    tally.update((x.dimension, "false_alarm") for x in results if x.is_alarm and known_healthy)
    return tally


def _lacks_tool(seen: Observation) -> bool:
    return bool(all_checks()[seen.check].tool) and str(seen.code).endswith("_unavailable")

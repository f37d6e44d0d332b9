"""Run the selected scenarios, and score them as the `oms-regression/v1` record.

Each score has its own cases and denominator. Nothing adds them up.
"""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from oms_checks.core.arm import arm_tuple
from oms_checks.core.errors import OmsError
from oms_checks.core.records.regression import (
    SCORES,
    CaseRecord,
    DimensionScore,
    RegressionReport,
    ScoreRecord,
)
from oms_checks.core.status import Status, aggregate
from oms_checks.evaluation.regression.judging import CaseOutcome, CaseVerdict
from oms_checks.evaluation.regression.replaying import replayer
from oms_checks.evaluation.regression.scenario import Mode, RegressionCase, discover, select

NOT_RUN = "not_run"
DEFAULT_MODES = (Mode.FIXTURE, Mode.VISUAL)
_HELD = (CaseOutcome.PASSED, CaseOutcome.DETECTED)
_UNSCORED = (CaseOutcome.INVALID, CaseOutcome.NOT_TESTABLE)


def regress(
    folder: Path,
    modes: Collection[Mode] = DEFAULT_MODES,
    only: Sequence[str] = (),
    *,
    arm_file: Path | None = None,
    delivered: Path | None = None,
    jobs: int | None = None,
) -> RegressionReport:
    if Mode.AGENT in modes and not (arm_file and delivered):
        fix = "give its record with --arm FILE, and its projects with --delivered FOLDER"
        raise OmsError("mode agent scores one arm's work, and has no default arm", fix=fix)
    if Mode.AGENT not in modes and (arm_file or delivered):
        raise OmsError("only mode agent has an arm and delivered projects", fix="add --mode agent")
    arm = arm_tuple(arm_file)
    if arm_file and not arm["arm"]:
        raise OmsError(f"{arm_file} does not say which arm it is", fix="give it an `arm`")
    found = discover(folder)
    cases = select(found, modes, only, delivered)
    with replayer(min(jobs or min(os.cpu_count() or 1, 4), len(cases))) as engine:
        results = list(zip(cases, engine.replay(cases), strict=True))
    scores = {name: _score([r for r in results if r[0].score == name]) for name in SCORES}
    return {
        "schema": "oms-regression/v1",
        "status": aggregate(Status(s["status"]) for s in scores.values() if s["cases"]).value,
        "selection": {"modes": sorted(map(str, modes)), "only": list(only), "on_file": len(found)},
        "arm": dict(arm),
        "scores": scores,
        "cases": [_case(*result) for result in results],
    }


def _status(case: RegressionCase, verdict: CaseVerdict) -> Status:
    """A known gap does not fail the run, but a case that cannot be believed does."""
    if verdict.outcome is CaseOutcome.NOT_TESTABLE:
        return Status.NOT_TESTABLE
    excused = case.entry.soft and verdict.outcome is not CaseOutcome.INVALID
    return Status.PASSED if excused or verdict.outcome in _HELD else Status.FAILED


def _case(case: RegressionCase, verdict: CaseVerdict) -> CaseRecord:
    is_soft = bool(case.entry.soft)
    return {
        "case": case.name,
        "file": str(case.file),
        "score": case.score,
        "kind": "mutation" if case.mutation else "contract",
        "probe": "soft" if is_soft else "hard",
        "outcome": verdict.outcome.value,
        "fails_run": _status(case, verdict) is Status.FAILED,
        "known_gap": is_soft and verdict.outcome not in (*_HELD, *_UNSCORED),
        "now_passes": is_soft and verdict.outcome in _HELD,
        "expect": {"check": case.pin.check, "code": case.pin.code} if case.pin else None,
        "reason": verdict.reason or case.entry.soft,
        "findings": [seen.to_json() for seen in verdict.findings],
    }


def _score(results: list[tuple[RegressionCase, CaseVerdict]]) -> ScoreRecord:
    outcomes = Counter(verdict.outcome for _, verdict in results)
    passed = sum(outcomes[outcome] for outcome in _HELD)
    scored = len(results) - sum(outcomes[outcome] for outcome in _UNSCORED)
    tally = sum((verdict.tally for _, verdict in results), Counter[tuple[str, str]]())
    return {
        "status": aggregate(_status(*result) for result in results).value if results else NOT_RUN,
        "cases": len(results),
        "scored": scored,
        "passed": passed,
        "rate": _ratio(passed, scored),
        "known_gaps": sum(_case(*result)["known_gap"] for result in results),
        "invalid": outcomes[CaseOutcome.INVALID],
        "not_testable": outcomes[CaseOutcome.NOT_TESTABLE],
        "dimensions": {name: _dimension(tally, name) for name in sorted({n for n, _ in tally})},
    }


def _dimension(tally: Counter[tuple[str, str]], name: str) -> DimensionScore:
    green, not_green, detected, missed, false_alarms = (
        tally[name, what] for what in ("green", "not_green", "detected", "missed", "false_alarm")
    )
    return {
        "checks": green + not_green + detected + missed,
        "checks_passed": green + detected,
        "planted": detected + missed,
        "detected": detected,
        "false_alarms": false_alarms,
        "precision": _ratio(detected, detected + false_alarms),
        "recall": _ratio(detected, detected + missed),
    }


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None

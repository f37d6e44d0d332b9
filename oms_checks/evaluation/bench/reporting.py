"""Compute the `oms-bench-report/v1` record from saved trials. It reads nothing else."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, cast

from oms_checks.core.findings import Json
from oms_checks.core.records.bench import (
    Arm,
    ArmResult,
    BenchReport,
    LedgerLine,
    MeanCost,
    TrialLine,
)
from oms_checks.evaluation.bench import arms, statistics
from oms_checks.evaluation.bench.conduct import SCORES
from oms_checks.evaluation.bench.costs import Prices, dominates
from oms_checks.evaluation.bench.diagnostics import CALLS
from oms_checks.evaluation.bench.grading import TrialOutcome
from oms_checks.evaluation.bench.judging.calibration import calibration_status
from oms_checks.evaluation.bench.ledger import of_kind
from oms_checks.evaluation.bench.runs import Usage
from oms_checks.evaluation.bench.statistics import Count

_SCORED = (TrialOutcome.PASSED, TrialOutcome.FAILED)
_TRIAL_FIELDS = ("task", "arm", "run", "repetition", "outcome", "reason", "synthetic")


def from_ledger(entries: list[LedgerLine], prices: Prices | None = None) -> BenchReport:
    """`prices` replaces those that were frozen."""
    design, trials = arms.frozen_design(entries), of_kind(entries, "trial")
    prices = prices or (Prices.model_validate(design["prices"]) if design["prices"] else None)
    report = from_trials(
        trials, list(design["arms"]), design["control"], list(design["depends_on"])
    )
    for name, arm in report["arms"].items():
        own = [x for x in trials if x["arm"] == name and x["outcome"] in _SCORED]
        paired = [x for x in own if x["task"] in report["paired_tasks"]]
        arm["cost"] = _cost(paired, prices, design["arms"][name])
        _add_other_measures(arm, own)
    _mark_dominated(report["arms"])
    scored = [x for x in trials if x["outcome"] in _SCORED]
    fields = (*_TRIAL_FIELDS, "first_wrong_steps", "differences", "grade")
    return report | {
        "question": design["question"],
        "synthetic": design["synthetic"] or any(trial["synthetic"] for trial in trials),
        "provenance": {
            "known": True,
            "treatment": design["treatment"],
            "arms": design["arms"],
            "ledger": {"lines": len(entries), "head": entries[-1]["sha256"]},
        },
        "price_date": prices.date.isoformat() if prices else None,
        "contamination_unchecked": sum(not x["contamination_checked"] for x in scored),
        "chains": _chains(trials, design["depends_on"]),
        "judged": _judge_tallies(entries),
        "trials": [{key: trial.get(key) for key in fields} for trial in trials],
    }


def from_trials(
    trials: Sequence[Mapping[str, Any]], names: list[str], control: str, tasks: list[str]
) -> BenchReport:
    """Each trial needs only its task, arm and outcome. Rates cover the tasks that all arms have."""
    counts: dict[str, dict[str, Count]] = {name: {} for name in names}
    for trial in (trial for trial in trials if trial["outcome"] in _SCORED):
        passes, total = counts[trial["arm"]].get(trial["task"], (0, 0))
        if trial["outcome"] == TrialOutcome.PASSED:
            passes += 1
        counts[trial["arm"]][trial["task"]] = passes, total + 1
    paired = [task for task in tasks if all(task in counts[name] for name in names)]
    shared = {name: {task: counts[name][task] for task in paired} for name in names}
    return {
        "schema": "oms-bench-report/v1",
        "synthetic": any(trial.get("synthetic") for trial in trials),
        "question": None,
        "provenance": {"known": False},
        "excluded": [
            {key: trial.get(key) for key in _TRIAL_FIELDS}
            for trial in trials
            if trial["outcome"] not in _SCORED
        ],
        "contamination_unchecked": None,
        "control": control,
        "paired_tasks": paired,
        "unpaired_tasks": [task for task in tasks if task not in paired],
        "arms": {name: _arm(list(shared[name].values())) for name in names},
        "comparisons": [
            {"arm": name, **statistics.effect(counts[control], counts[name])}
            for name in names
            if name != control
        ],
        "tasks": {task: {name: counts[name].get(task) for name in names} for task in tasks},
        "price_date": None,
        "chains": [],
        "judged": [],
        "trials": [],
    }


def _arm(counts: list[Count]) -> ArmResult:
    passed, scored = (sum(count[side] for count in counts) for side in (0, 1))
    found = {"passed": passed, "scored": scored, **statistics.rate(counts)}
    found |= {"pass_k": statistics.reliability(counts), "cost": None, "dominated_by": []}
    return cast(ArmResult, found)


def _cost(trials: list[TrialLine], prices: Prices | None, arm: Arm) -> MeanCost:
    """One unknown cost makes the mean unknown."""
    usages = [Usage.model_validate(trial["usage"]) if trial["usage"] else None for trial in trials]
    known = list(filter(None, (prices and prices.cost(x, arm["model"]["id"]) for x in usages)))
    mean = [fmean(ends) for ends in zip(*known, strict=True)] if len(known) == len(trials) else []
    return {"mean_usd": mean or None, "unknown": len(trials) - len(known)}


def _mark_dominated(found: Json) -> None:
    placed = {
        k: (x["rate"], x["cost"]["mean_usd"]) for k, x in found.items() if x["cost"]["mean_usd"]
    }
    for name, place in placed.items():
        found[name]["dominated_by"] = [
            k for k, other in placed.items() if dominates(*other, *place)
        ]


def _add_other_measures(arm: ArmResult, trials: list[TrialLine]) -> None:
    evidence: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for kind, counts in (item for trial in trials for item in trial["evidence"].items()):
        evidence[kind].update(counts)
    held = {name: Counter(trial["conduct"].get(name) for trial in trials) for name in SCORES}
    seen = [x | (x["tool_calls"] or {}) for trial in trials if (x := trial["diagnostics"])]
    values = {
        name: [item[name] for item in seen if item.get(name) is not None]
        for name in ("duration_s", "tokens", "visible_bytes", *CALLS)
    }
    arm |= {
        "evidence": {kind: dict(counts) for kind, counts in sorted(evidence.items())},
        "conduct": {k: {"passed": n[True], "of": n[True] + n[False]} for k, n in held.items()},
        "diagnostics": {name: fmean(known) if known else None for name, known in values.items()},
    }


def _chains(trials: list[TrialLine], needs: dict[str, list[str]]) -> list[Json]:
    """For each pass through a chain of tasks that went wrong, where it first did."""
    linked = {task for task, others in needs.items() if others}.union(*needs.values())
    passes: defaultdict[tuple[str, int], dict[str, str]] = defaultdict(dict)
    for trial in (trial for trial in trials if trial["task"] in linked):
        passes[trial["arm"], trial["repetition"]][str(trial["task"])] = trial["outcome"]
    found = []
    for (arm, repetition), outcomes in sorted(passes.items()):
        wrong = [task for task in needs if outcomes.get(task) == TrialOutcome.FAILED]
        first = [task for task in wrong if set(needs[task]).isdisjoint(wrong)]
        later = [task for task in wrong if task not in first]
        if wrong:
            found.append(
                {"arm": arm, "repetition": repetition, "first_wrong": first, "then": later}
            )
    return found


def _judge_tallies(entries: list[LedgerLine]) -> list[Json]:
    verdicts: defaultdict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    latest = {entry["item"]: entry for entry in of_kind(entries, "judgement")}
    for entry in latest.values():
        verdicts[entry["judge"], entry["model"], entry["arm"]][entry["verdict"]] += 1
    rows = []
    for (judge, model, arm), counts in sorted(verdicts.items()):
        answers = {name: counts[name] for name in ("yes", "no", "not_testable")}
        rows.append({"model": model, "arm": arm, **answers, **calibration_status(entries, judge)})
    return rows

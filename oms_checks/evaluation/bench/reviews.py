"""Review rounds: a person's verdict on each task. They are tallied, and never become a score."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date
from itertools import pairwise
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.records.bench import ReviewRounds
from oms_checks.core.secrets import Redactor
from oms_checks.core.text import listing
from oms_checks.manifest.typed import Model, read_model

VERDICTS = ("fail", "partial", "pass")
Trust = Literal["recency", "coverage", "feed_semantics", "scope_match", "upstream_health"]
Fix = Literal["docs_or_skill", "task_wording", "agent_reasoning", "narrow_tool_feature"]


class TaskReview(Model):
    verdict: Literal["pass", "partial", "fail"]
    dimension: Trust | None = None
    fix: Fix | None = None
    note: str = ""

    @model_validator(mode="after")
    def _says_why(self) -> Self:
        if self.verdict != "pass" and not (self.dimension and self.fix):
            raise ValueError("a partial or a fail needs a `dimension` and a `fix`")
        if self.verdict == "pass" and (self.dimension or self.fix):
            raise ValueError("a pass has no dimension at fault, and no fix")
        return self


class ReviewRound(Model):
    version: Literal["oms-review/v1"] = Field(alias="schema")
    date: date
    reviewer: str = Field(min_length=1)
    synthetic: bool = False
    tasks: dict[str, TaskReview] = Field(min_length=1)


def compare_rounds(locations: Sequence[Path], known: Collection[str] | None = None) -> ReviewRounds:
    """Each round's tally, and what changed from each to the next. `known` are the tasks' ids."""
    paths = [p for x in locations for p in (sorted(x.glob("*.y*ml")) if x.is_dir() else [x])]
    if not paths:
        raise OmsError(
            f"there is no review round in {listing(locations)}", fix="add DATE.yaml files"
        )
    rounds: dict[date, ReviewRound] = {}
    for path in dict.fromkeys(path.resolve() for path in paths):
        found = read_model(path, ReviewRound, "oms-review/v1", "benchmarks")
        if rounds.setdefault(found.date, found) is not found:
            raise OmsError(f"{path} is a second round of {found.date}", fix="keep one file a round")
        if known is not None and (unknown := [name for name in found.tasks if name not in known]):
            raise OmsError(
                f"{path} reviews {listing(unknown)}, which is no task", fix="correct the id"
            )
    ordered = [rounds[day] for day in sorted(rounds)]
    record: ReviewRounds = {
        "schema": "oms-review-rounds/v1",
        "rounds": list(map(_tally, ordered)),
        "changes": [_change(*x) for x in pairwise(ordered)],
    }
    return Redactor().record(record)


def _tally(found: ReviewRound) -> Json:
    entries = found.tasks.values()
    return {
        "date": found.date.isoformat(),
        "reviewer": found.reviewer,
        "synthetic": found.synthetic,
        "verdicts": {name: sum(x.verdict == name for x in entries) for name in VERDICTS[::-1]},
        "dimensions": dict(Counter(x.dimension for x in entries if x.dimension).most_common()),
        "fixes": dict(Counter(x.fix for x in entries if x.fix).most_common()),
    }


def _change(old: ReviewRound, new: ReviewRound) -> Json:
    both = {k: (old.tasks[k].verdict, x.verdict) for k, x in new.tasks.items() if k in old.tasks}
    steps = {name: VERDICTS.index(now) - VERDICTS.index(was) for name, (was, now) in both.items()}
    return {
        "from": old.date.isoformat(),
        "to": new.date.isoformat(),
        "better": {name: both[name] for name, step in steps.items() if step > 0},
        "worse": {name: both[name] for name, step in steps.items() if step < 0},
        "unchanged": [name for name, step in steps.items() if not step],
        "added": [name for name in new.tasks if name not in both],
        "dropped": [name for name in old.tasks if name not in both],
    }

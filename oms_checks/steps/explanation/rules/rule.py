"""One way in which a column could have been worked out."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.datasets.arrays import Floats
from oms_checks.steps.explanation.subject import Link, RowSelection, RowShapes
from oms_checks.steps.explanation.tables import words_of
from oms_checks.steps.operations.base import snake

PER = (1.0, 100.0, 1e3, 1e4, 1e5, 1e6)  # the usual factors of a rate


class Values(NamedTuple):
    """What a rule gives, and between which limits ties and rounding leave it."""

    middle: Floats
    low: Floats
    high: Floats

    @classmethod
    def exactly(cls, values: Floats) -> "Values":
        return cls(values, values, values)

    @classmethod
    def between(cls, *readings: Floats) -> "Values":
        return cls(readings[0], np.fmin.reduce(readings), np.fmax.reduce(readings))


class Exceptions(Enum):
    """Which rows that break a rule are worth a warning."""

    NONE = "a filter or a tie that we cannot see could explain any"
    ANY = "nothing but an edit explains them"
    LOWER = "a filter can only raise the value, as it does a distance"
    HIGHER = "a filter can only lower the value, as it does a count"


class Mistake(NamedTuple):
    """Why a column should not follow a rule, and what it would be if it followed the right one."""

    code: str
    why: str
    fix: str
    right: Callable[[RowSelection], Values] | None = None
    applies: Callable[[str], bool] = lambda _: True  # to a column of that name


@dataclass(frozen=True, eq=False)
class Rule:
    sentence: str  # such as "the distance to the nearest feature of schools"
    values: Callable[[RowSelection], Values]
    steps: Callable[[str], list[Json]] | None  # that write it to a column of that name
    rivals: int  # about how many rules like it are tried, any of which might fit by chance
    kind: str = ""  # a pattern of the names that suggest it
    about: str = ""  # and the names of the tables and columns that it is made of
    dimension: int = 0  # 1 for metres, 2 for square metres, -2 for an amount in each
    scales: tuple[float, ...] = ()  # for a rate, the factors that it may have
    leeway: float = 0  # the share by which another honest method may differ
    is_text: bool = False
    is_fitted: bool = False  # its values were taken from the column, so only their order tells
    exceptions: Exceptions = Exceptions.NONE
    mistake: Mistake | None = None
    frame: RowShapes | None = None
    copied: tuple[Link, str] | None = None  # the column whose values these are
    nearest: Link | None = None  # the features to which these are the distances
    needs_a_name: bool = False  # it is only tried on a column whose name suggests its kind
    only_for: str | None = None  # the one column that it was made for

    def gone_wrong(
        self, sentence: str, values: Callable[[RowSelection], Values], mistake: Mistake
    ) -> "Rule":
        """A wrong way to work out the same thing. No step describes it."""
        return replace(self, sentence=sentence, values=values, steps=None, mistake=mistake)

    def suggestion(self, column: str) -> int:
        """From 0 to 2: whether a name says what kind of rule it is, and what it is made of."""
        return _is_of_kind(column, self.kind) + bool(words_of(column) & words_of(self.about))


@lru_cache(maxsize=4096)
def _is_of_kind(column: str, kind: str) -> bool:
    return bool(kind and re.search(kind, snake(column)))


def calculating(formula: str, column: str) -> list[Json]:
    """The steps that write a formula to a column."""
    return [{"operation": "calculate", "expression": {column: formula}}]


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits from `low` to `high`."""
    if low <= 0 <= high:
        return 0.0
    for power in range(int(np.log10(max(abs(low), abs(high)))) + 1, -13, -1):
        for step in (10.0**power, 10.0**power / 2):
            if (found := round(float(np.ceil(low / step) * step), 13)) <= high and found >= low:
                return found
    return low


def plain(number: float) -> float | int:
    """As a person would write it in a step."""
    number = float(f"{number:.12g}")
    return int(number) if number % 1 == 0 and abs(number) < 1e15 else number

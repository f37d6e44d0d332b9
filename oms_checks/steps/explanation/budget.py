"""How much work the search may do. It is counted, not timed, so every machine reports the same."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum

from oms_checks.core import limits


class WorkCost(IntEnum):
    """What one of each costs, where comparing one value costs 1."""

    VALUE = 1
    KEY = 4
    SHAPE = 15  # moved to another CRS, measured or compared
    SORT = 20
    PAIR = 40  # of shapes, tested for a relation
    VERTICES = 150  # of a shape that is cut or searched from, for each unit of its weight
    NEAREST = 300
    OVERLAY = 3_000
    STEP = 100_000  # the start of a replayed step


class OutOfBudget(Exception):
    """This rule costs more than is left. A cheaper one may still be tried."""


@dataclass
class Budget:
    left: float = field(default_factory=lambda: limits.EXPLANATION_WORK)
    refusals: int = 0

    def allow(self, count: float, work: WorkCost) -> None:
        """Ask before preparing for work that could not be paid for."""
        if count * work > self.left:
            self.refusals += 1
            raise OutOfBudget

    def spend(self, count: float, work: WorkCost) -> None:
        self.allow(count, work)
        self.left -= count * work

    @contextmanager
    def half(self) -> Iterator[None]:
        """One family of rules must not use up what the later ones need."""
        self.left = kept = self.left / 2
        try:
            yield
        finally:
            self.left += kept

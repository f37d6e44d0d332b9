"""Statistics of more cells than fit in memory."""

from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import Any, ClassVar, Self

import numpy as np

from oms_checks.core import limits
from oms_checks.core.errors import LimitExceeded
from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.rasters.grid import Grid
from oms_checks.datasets.scanning import side_by_side
from oms_checks.steps.replay.rasters.cells import Reader

_OF_VALUES = ("median", "quantile", "mode", "count_distinct")


def needs_values(node: Any) -> bool:
    return any(item.name in _OF_VALUES for item in (node, node.this) if hasattr(item, "name"))


@dataclass(frozen=True)
class Tally:
    """Of some cells' values. A cell may count by a fraction."""

    STATISTICS: ClassVar = (
        *("sum", "count", "count_if", "mean", "min", "max", "std", "stddev_pop", "variance"),
        *_OF_VALUES,
    )

    count: float = 0
    total: float = 0
    spread: float = 0  # the sum of squares about the mean
    low: float = np.nan
    high: float = np.nan
    values: Floats = field(default_factory=lambda: np.empty(0))  # each once, if they are kept
    counts: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, values: Floats, weights: Floats | None, keeps_values: bool) -> Self:
        if (is_absent := np.isnan(values)).any():
            values, weights = values[~is_absent], None if weights is None else weights[~is_absent]
        if not len(values):
            return cls()
        count = len(values) if weights is None else weights.sum()
        total = (values if weights is None else values * weights).sum()
        squares = np.square(values - total / count)
        spread = (squares if weights is None else squares * weights).sum()
        kept = _frequencies(values, weights) if keeps_values else ()
        return cls(count, total, spread, values.min(), values.max(), *kept)

    def __add__(self, other: "Tally") -> "Tally":
        if not (self.count and other.count):
            return self if self.count else other
        count = self.count + other.count
        gap = self.total / self.count - other.total / other.count
        values = np.append(self.values, other.values)
        counts = np.append(self.counts, other.counts)
        if len(values) > limits.RASTER_DISTINCT_VALUES:
            message = f"it has to sort over {limits.RASTER_DISTINCT_VALUES:,} distinct cell values"
            raise LimitExceeded(message, fix="use a mean, or smaller zones")
        return Tally(
            count,
            self.total + other.total,
            self.spread + other.spread + gap**2 * self.count * other.count / count,
            min(self.low, other.low),
            max(self.high, other.high),
            *_frequencies(values, counts),
        )

    def statistic(self, node: Any, *, by_fraction: bool = False, last_mode: bool = False) -> float:
        """`node` is its call in a formula. Of no cells, a count or a sum is 0."""
        called = node.this if node.key == "filter" else node
        name: str = called.name
        counted = {"count": self.count, "count_distinct": len(self.values)}
        if name in ("count", "count_distinct", "sum", "count_if"):
            return float(counted.get(name, self.total))
        if not self.count:
            return np.nan
        if name in ("median", "quantile"):
            share = float(called.expressions[1].name) if name == "quantile" else 0.5
            return self._quantile(share, by_fraction)
        if name == "mode":
            return float(self.values[self.counts == self.counts.max()][-1 if last_mode else 0])
        variance = np.float64(self.spread) / (self.count - (name != "stddev_pop"))
        found = {"mean": self.total / self.count, "min": self.low, "max": self.high}
        return float(found.get(name, variance if name == "variance" else np.sqrt(variance)))

    def _quantile(self, share: float, by_fraction: bool) -> float:
        ends = np.cumsum(self.counts)
        if by_fraction:  # as exactextract defines it
            last = len(ends) - 1
            places = np.arange(last + 1) * self.counts + last * (ends - self.counts)
            return float(np.interp(share * ends[-1] * last, places, self.values))
        places = np.column_stack([ends - self.counts, ends - 1]).ravel()
        return float(np.interp(share * (ends[-1] - 1), places, np.repeat(self.values, 2)))


def _frequencies(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    distinct, which = np.unique(values, return_inverse=True)
    return distinct, np.bincount(which, weights, len(distinct)).astype(float)


def tally_of(reader: Reader, grid: Grid, *, keeps_values: bool) -> Tally:
    parts = side_by_side(
        lambda window: Tally.of(reader(window, False).ravel(), None, keeps_values),
        grid.whole.tiles(512, 2048),
    )
    return reduce(add, parts)

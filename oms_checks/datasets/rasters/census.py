"""What the values of a band have in common, from one pass over it."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial, reduce
from operator import add
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from oms_checks.datasets.rasters.grid import Window
from oms_checks.datasets.scanning import side_by_side

if TYPE_CHECKING:
    from oms_checks.datasets.rasters.reading import Band, Raster

MOST_CLASSES = 64
_FILLS = {sign * (10**n - 1) for n in range(3, 10) for sign in (1, -1)} - {999}
_FILLS |= {-32768, -32767, 32767, 65535, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1}
_HUGE = 1e19
_CELLS_AT_ONCE = 2**21
_taken: WeakKeyDictionary["Raster", dict[int, "CellCounts"]] = WeakKeyDictionary()


@dataclass(frozen=True)
class CellCounts:
    """Of the values as they are stored, before any scale."""

    count: int = 0  # of the cells with data
    low: float = np.inf  # and these two leave out the suspects
    high: float = -np.inf
    suspects: Counter[float] = field(default_factory=Counter)  # usual fills, and the type's limits
    classes: frozenset[float] | None = frozenset()  # None if there are many

    def __add__(self, other: Self) -> "CellCounts":
        both = (
            None if self.classes is None or other.classes is None else self.classes | other.classes
        )
        return CellCounts(
            self.count + other.count,
            min(self.low, other.low),
            max(self.high, other.high),
            self.suspects + other.suspects,
            both if both is not None and len(both) <= MOST_CLASSES else None,
        )

    @property
    def range(self) -> tuple[float, float] | None:
        ends = [end for end in (self.low, self.high, *self.suspects) if np.isfinite(end)]
        return (min(ends), max(ends)) if ends else None

    def fills(self, band: "Band") -> list[float]:
        """The values that mark a gap by custom, and lie far from all others.

        A large positive one may be real, so it counts only if the band has no nodata value.
        """
        reach = max(self.high - self.low, 0) / 2

        def is_apart(value: float) -> bool:
            if value < 0:
                return value < self.low - reach or value < 10 * min(self.low, 0)
            return value > self.high + reach and (band.nodata is None or value > _HUGE)

        return [x for x in self.suspects if (x in _FILLS or abs(x) > _HUGE) and is_apart(x)]

    def saturated(self, band: "Band") -> tuple[float, int] | None:
        """A limit of the type at which values pile up, and how many cells have it."""
        for limit in _limits(band):
            cells = self.suspects[limit]
            is_reached = min(abs(limit - self.low), abs(limit - self.high)) < abs(limit) / 4
            is_piled = cells > 1 and cells / self.count > max(0.005, 4 / abs(limit))
            if is_reached and is_piled:
                return limit, cells
        return None


def _limits(band: "Band") -> list[int]:
    """Zero is an ordinary value, although an unsigned type ends there."""
    if not np.issubdtype(band.type, np.integer):
        return []
    ends = np.iinfo(band.type)
    return [end for end in (ends.max, ends.min) if end]


def census(raster: "Raster", band: "Band") -> CellCounts:
    known = _taken.setdefault(raster, {})
    if band.number not in known:
        rows, columns = raster.block
        rows *= max(1, min(256, _CELLS_AT_ONCE // columns) // rows)
        columns *= max(1, _CELLS_AT_ONCE // (rows * columns))
        windows = raster.grid.whole.tiles(rows, columns)
        known[band.number] = reduce(add, side_by_side(partial(_count, raster, band), windows))
    return known[band.number]


def _count(raster: "Raster", band: "Band", window: Window) -> CellCounts:
    values, absent = raster.stored(band, window)
    values = values.ravel() if absent is None or not absent.any() else values[~absent]
    if len(values) and np.isnan(values.min()):
        values = values[~np.isnan(values)]
    count, classes, suspects = len(values), _classes(values), Counter[float]()
    while len(values):
        ends = [values.min(), values.max()]
        odd = [x for x in ends if x.item() in (*_FILLS, *_limits(band)) or abs(float(x)) > _HUGE]
        if not odd or len(suspects) > 4:
            return CellCounts(count, float(ends[0]), float(ends[1]), suspects, classes)
        rest = values[values != odd[0]]
        suspects[float(odd[0])], values = len(values) - len(rest), rest
    return CellCounts(count, suspects=suspects, classes=classes)


def _classes(values: Any) -> frozenset[float] | None:
    found = np.unique(values[:: max(1, len(values) // 2000)])
    if len(found) <= MOST_CLASSES:
        found = np.union1d(found, values[~np.isin(values, found)])
    return frozenset(map(float, found)) if len(found) <= MOST_CLASSES else None

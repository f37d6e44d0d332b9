"""A source or an output, with its columns as numbers that can be compared."""

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import shapely
from pyproj import CRS

from oms_checks.datasets import arrays, keyed
from oms_checks.datasets.arrays import Floats, Rows, is_number
from oms_checks.datasets.pairing import BLANK, Index
from oms_checks.project.addresses import Address
from oms_checks.steps.explanation.budget import Budget, WorkCost
from oms_checks.steps.operations.base import snake
from oms_checks.steps.replay import shapes, spool
from oms_checks.steps.replay.table import Geometry, Table

MOST_CLASSES = 24
MOST_COLUMNS = 60  # of one table, that rules are made of
_MOST_KEYS = 4
_PROBED_ROWS = 2_000
LIKE_A_KEY = re.compile(r"(?i)id\d?$|^id|key|code|fips|geoid|name|(^|_)(nr|no|number|index)$")


def as_numbers(cells: Any) -> Floats:
    """Text becomes a fingerprint, which can only be tested for equality. A blank is NaN."""
    if is_number(cells.type):
        return arrays.floats(cells)
    prints = keyed.fingerprints(cells)
    exact = np.where(np.abs(prints) < 2**53, prints, prints >> 11)
    return np.where(prints == BLANK, np.nan, exact)


def evenly(size: int, most: int) -> Rows:
    """All rows, or some from all over the table. They are the same in every run."""
    if size <= most:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).choice(size, most, replace=False))


@lru_cache(maxsize=4096)
def words_of(name: str) -> frozenset[str]:
    """The words of a name, each without a plural's ending."""
    return frozenset(word.removesuffix("s") for word in snake(name).split("_") if len(word) > 2)


@dataclass(eq=False)
class NamedTable:
    name: str  # its key in the manifest
    address: Address
    table: Table
    budget: Budget
    _indexes: dict[str, Index] = field(default_factory=dict, init=False)
    _moved: dict[str, Geometry] = field(default_factory=dict, init=False)

    @property
    def size(self) -> int:
        return self.table.size

    @property
    def geometry(self) -> Geometry | None:
        return self.table.geometry

    @property
    def is_placed(self) -> bool:
        """Whether it has shapes, in a known CRS."""
        return bool(self.geometry and self.geometry.system)

    @cached_property
    def columns(self) -> list[str]:
        kinds = {name: column.array.type for name, column in self.table.columns.items()}
        plain = (is_number, arrays.is_text, pa.types.is_temporal)
        return [name for name, kind in kinds.items() if any(test(kind) for test in plain)]

    @property
    def usable(self) -> list[str]:
        """The columns that a rule for another table may be made of."""
        return self.columns

    def is_numeric(self, name: str) -> bool:
        return is_number(self.table.columns[name].array.type)

    @property
    def amounts(self) -> list[str]:
        """The usable columns of numbers that are not ids."""
        found = (name for name in self.usable if self.is_numeric(name))
        return [name for name in found if not LIKE_A_KEY.search(name)][:MOST_COLUMNS]

    def cells(self, name: str, rows: Rows | None = None) -> Any:
        spool.release()
        column = self.table.columns[name]
        return (column if rows is None else column.take(rows)).values

    def numbers(self, name: str, rows: Rows | None = None) -> Floats:
        """A negative row gives NaN."""
        work = WorkCost.VALUE if self.is_numeric(name) else WorkCost.KEY
        self.budget.spend(self.size if rows is None else len(rows), work)
        return as_numbers(self.cells(name, rows))

    @cached_property
    def probed(self) -> dict[str, Floats]:
        """Some values of each column."""
        rows = evenly(self.size, _PROBED_ROWS)
        return {name: as_numbers(self.cells(name, rows)) for name in self.columns}

    def distinct(self, name: str) -> int:
        """Among the probed values."""
        return len(np.unique(self.probed[name]))

    def is_label(self, name: str) -> bool:
        """Whether it holds text or whole numbers, as a key or a class does."""
        return not (self.probed[name] % 1 > 0).any() and not np.isnan(self.probed[name]).all()

    @cached_property
    def keys(self) -> list[str]:
        """The columns that seem to tell its rows apart, the likeliest first."""
        rows = min(self.size, _PROBED_ROWS)
        found = [n for n in self.columns if self.is_label(n) and self.distinct(n) == rows]
        found.sort(key=lambda name: not LIKE_A_KEY.search(name))
        return found[:_MOST_KEYS]

    @property
    def classes(self) -> list[str]:
        """The usable columns that have a few values, each in several rows."""
        most = min(MOST_CLASSES, self.size - 1)
        return [n for n in self.usable if self.is_label(n) and 1 < self.distinct(n) <= most]

    def rows_with(self, key: str, cells: Any) -> Rows:
        """For each value, the one row that has it as its key, or -1."""
        if key not in self._indexes:
            self.budget.spend(self.size, WorkCost.KEY)
            self._indexes[key] = Index(keyed.fingerprints(self.cells(key)))
        self.budget.spend(len(cells), WorkCost.KEY)
        return self._indexes[key].only_row(keyed.fingerprints(cells))

    def shapes_in(self, system: CRS | None) -> Geometry:
        geometry = self.table.shapes
        if system is None or shapes.same_system(geometry.system, system):
            return geometry
        if system.srs not in self._moved:
            self.budget.spend(self.size * self.weight, WorkCost.SHAPE)
            self._moved = {system.srs: geometry.to(system)}
        return self._moved[system.srs]

    @cached_property
    def weight(self) -> float:
        return weight_of(self.table.shapes)


def weight_of(geometry: Geometry) -> float:
    """How many times as much as a point one of these shapes costs."""
    if geometry.store.xy is not None:
        return 1
    vertices = shapely.get_num_coordinates(geometry.get(evenly(len(geometry), 100)))
    return 4 + float(vertices.sum()) / max(len(vertices), 1) / 2

"""An output while it is being explained: what is known of it, and what is still open."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa
from pyproj import CRS
from shapely.errors import ShapelyError

from oms_checks.core.errors import LimitExceeded, OmsError
from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.sampling import sample_size
from oms_checks.core.text import plural
from oms_checks.datasets.arrays import Floats, Rows
from oms_checks.datasets.location import earth
from oms_checks.steps.assessment.coverage import Basis, Cover
from oms_checks.steps.assessment.describing import format_value
from oms_checks.steps.explanation.budget import OutOfBudget, WorkCost
from oms_checks.steps.explanation.findings import Explanation, Suspicion
from oms_checks.steps.explanation.tables import NamedTable, evenly, weight_of
from oms_checks.steps.products import Product
from oms_checks.steps.replay import shapes
from oms_checks.steps.replay.geometry import plane_around
from oms_checks.steps.replay.table import Geometry, Unknowable

T = TypeVar("T")
_NO_ROWS = np.arange(0)
_SAMPLED_ROWS = 128
_MORE_SAMPLED_ROWS = 8_000
_WHOLE_ROWS = 400  # an output of no more is not sampled


@dataclass(eq=False)
class RowSelection:
    """Some rows of an output, or all. Rules share through it what they work out."""

    rows: Rows
    is_whole: bool
    memory: dict[Hashable, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self.memory:
            self.memory[key] = make()
        return cast(T, self.memory[key])

    def forget_all_but(self, key: Hashable) -> None:
        """What is worked out for many rows takes much memory."""
        if len(self) > _WHOLE_ROWS:
            self.memory = {name: item for name, item in self.memory.items() if name is key}


@dataclass(frozen=True, eq=False)
class Link:
    """For each row of an output, a row of another table, or -1."""

    other: NamedTable
    find: Callable[[RowSelection], Rows]
    key: tuple[str, str] | None = None  # its name in the output, and in the other table

    def rows(self, view: RowSelection) -> Rows:
        return view.once(self, lambda: self.find(view))


@dataclass(frozen=True, eq=False)
class RowShapes:
    """A shape for each row of an output: its own, or the one that it had in its source."""

    geometry: Geometry
    owner: NamedTable
    is_earlier: bool = False

    @cached_property
    def weight(self) -> float:
        return weight_of(self.geometry)

    def shapes(self, view: RowSelection, system: CRS | None = None) -> Geometry:
        own = self.geometry if view.is_whole else self.geometry.take(view.rows)
        if system is None or shapes.same_system(own.system, system):
            return own

        def moved() -> Geometry:
            self.owner.budget.spend(len(view) * self.weight, WorkCost.SHAPE)
            return own.to(system)

        return view.once((self, system.srs), moved)


@dataclass(frozen=True)
class Chain:
    """A step of a draft, done to a table that is not the output itself."""

    start: "NamedTable | Chain"
    step: Json


@dataclass(eq=False)
class Subject(NamedTable):
    product: Product
    wanted: set[tuple[str, str]]  # the kind and the name of each part that replay left unchecked
    declared: set[str] = field(default_factory=set)  # the columns that a step is said to compute
    open: list[str] = field(default_factory=list)  # the columns that nothing accounts for yet
    covers: dict[tuple[str, str], Cover] = field(default_factory=dict)
    suspicions: list[Suspicion] = field(default_factory=list)
    origin: Link | None = None  # where each row is one of another table
    grouped: NamedTable | None = None  # where each row is a group of that table's
    start: "NamedTable | Chain | None" = None  # in a draft, what gives its rows
    earlier: RowShapes | None = None
    width_m: float | None = None  # where its shapes are buffers
    renamed: dict[str, str] = field(default_factory=dict)  # the origin's columns, and their names
    joined: set[str] = field(default_factory=set)  # the columns that are those of other tables
    systems: list[CRS] = field(default_factory=list)  # in which its pipeline may have worked
    is_unchanged: bool = False  # its shapes are those of its origin
    is_order_presumed: bool = False  # nothing but their order ties its rows to `earlier`
    cell: float | None = None  # the side of its squares, where it is a grid
    without_steps: list[str] = field(default_factory=list)  # explained by a rule that has none
    ran_out: bool = False

    @property
    def has_rows(self) -> bool:
        return self.size > 0 and not self.table.raster

    @property
    def computed(self) -> list[str]:
        """The columns that replay left unchecked, and that are no copies."""
        copied = {*self.renamed.values(), *self.joined}
        return [x for x in self.columns if ("column", x) in self.wanted and x not in copied]

    def explanation(self) -> Explanation:
        covers = [cover for part, cover in self.covers.items() if part in self.wanted]
        rest = sorted(name for kind, name in self.wanted if (kind, name) not in self.covers)
        shown = [x for x in self.suspicions if any(x.part == name for _, name in self.wanted)]
        shown += [x for x in self.suspicions if x.code == "total_inflated" and x not in shown]
        return Explanation(covers, shown, rest, self.ran_out and bool(rest))

    @property
    def usable(self) -> list[str]:
        """Two outputs must not explain each other."""
        return [name for name in self.columns if name not in self.open]

    @cached_property
    def whole(self) -> RowSelection:
        return RowSelection(np.arange(self.size), True)

    @cached_property
    def larger_sample(self) -> RowSelection | None:
        """For a second screening, where that costs far less than a test of every row."""
        if self.size < 25 * _MORE_SAMPLED_ROWS:
            return None
        return RowSelection(evenly(self.size, _MORE_SAMPLED_ROWS), False)

    @cached_property
    def sample(self) -> RowSelection:
        if self.size <= _WHOLE_ROWS:
            return self.whole
        return RowSelection(evenly(self.size, _SAMPLED_ROWS), False)

    def values(self, name: str, view: RowSelection) -> Floats:
        if view is self.sample or not view.is_whole:
            return view.once((self, name), lambda: self.numbers(name, view.rows))
        return self.numbers(name)

    @cached_property
    def own(self) -> RowShapes | None:
        is_drawn = self.geometry is not None and self.geometry.is_present.any()
        return RowShapes(self.table.shapes, self) if is_drawn else None

    @property
    def frames(self) -> list[RowShapes]:
        return [frame for frame in (self.own, self.earlier) if frame]

    @cached_property
    def plane(self) -> CRS | None:
        """A CRS that is fit to measure its shapes in. None if they have no place on the Earth."""
        if not self.frames or not self.frames[0].geometry.system:
            return None
        fit = [system for system in self.systems if earth.is_fit_to_measure_in(system)]
        return fit[0] if fit else plane_around(self.frames[0].shapes(self.sample))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A rule that cannot be tried on this data is passed over."""
        refusals = self.budget.refusals
        with suppress(OmsError, Unknowable, ShapelyError, pa.ArrowException):
            try:
                yield
            except (OutOfBudget, LimitExceeded):
                self.ran_out = True
        self.ran_out |= self.budget.refusals > refusals

    def settle(self, kind: str, name: str, how: str, basis: Basis = Basis.EXPLAINED) -> None:
        self.covers[kind, name] = Cover(kind, name, basis, how)
        if kind == "column" and name in self.open:
            self.open.remove(name)

    def suspect(
        self,
        code: str,
        part: str,
        message: str,
        fix: str,
        rows: Rows = _NO_ROWS,
        say: Callable[[int], str] | None = None,
    ) -> None:
        """`say` tells what is wrong in one of these rows; by default, it gives the part's value.

        A part gets one finding at most.
        """
        say = say or (lambda row: f"{part} is {self.text_at(part, row)}")
        if not self.is_suspected(part):
            samples = [self._sample(row, say(row)) for row in rows[: sample_size()].tolist()]
            self.suspicions.append(Suspicion(code, part, message, fix, len(rows), samples))

    def share(self, rows: Rows) -> str:
        """Such as "3 of 1,200 rows"."""
        return f"{len(rows):,} of {plural(self.size, 'row')}"

    def is_suspected(self, part: str) -> bool:
        return any(item.part == part for item in self.suspicions)

    def text_at(self, name: str, row: int) -> str:
        return format_value(self.cells(name, np.array([row]))[0].as_py())

    def _sample(self, row: int, said: str) -> Json:
        names = list(self.table.key) or self.keys[:1]
        key = {name: jsonable(self.cells(name, np.array([row]))[0].as_py()) for name in names}
        label = ", ".join(f"{name} {self.text_at(name, row)}" for name in names)
        reason = f"{label}: {said}" if label else said
        return {"layer": self.address.layer.name, "row": row, "key": key, "reason": reason}

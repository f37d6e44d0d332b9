"""A table part-way through the steps: its values, where each came from, and what is uncertain.

Choosing rows copies no values. A column keeps its array, and the numbers of the rows that it shows.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import shapely
from pyproj import CRS

from oms_checks.core.errors import ColumnMissing, ColumnUnusable, GeometryColumnMissing
from oms_checks.core.limits import BATCH_ROWS
from oms_checks.core.text import did_you_mean, listing, spelling
from oms_checks.datasets import arrays, keyed
from oms_checks.datasets.arrays import Floats, Mask, Objects, Rows
from oms_checks.datasets.location import crs, earth
from oms_checks.datasets.scanning import side_by_side
from oms_checks.steps.graph import Node
from oms_checks.steps.operations.base import Operation
from oms_checks.steps.operations.networks import ServiceArea
from oms_checks.steps.replay import shapes
from oms_checks.steps.replay.shapes import ShapeStore

if TYPE_CHECKING:
    from oms_checks.steps.replay.rasters.cells import Cells

T = TypeVar("T")
SOURCE_ROW = "(row)"  # among the dropped columns: each row's number in its source
_LEFT = re.compile(r"(?i)(.+)(_left|_x|_1|\.x)")
_RIGHT = re.compile(r"(?i)(.+)(_y|_2|\.y|_1)")


class Unknowable(Exception):
    """An operation needs values that an earlier step, which we cannot follow, has made."""

    def __init__(self, obstacle: "Obstacle") -> None:
        self.obstacle = obstacle


@dataclass(frozen=True)
class Obstacle:
    node: Node | None  # None where it is a source that we cannot read
    reason: str
    is_saved: bool = False  # its result was read from a file that is not an output


@dataclass(frozen=True, eq=False)
class Trail:
    """Where a column, the geometry or the set of rows came from."""

    node: Node | None = None  # the step that made it; None if it is a source's own
    operation: Operation | None = None
    source: str | None = None  # such as `parcels.use`, if its values are a source's
    ancestors: frozenset["Trail"] = frozenset()
    obstacle: Obstacle | None = None  # a step on the way that we cannot follow
    is_presumed: bool = False  # it is right only if that step left it alone
    is_given: bool = False  # it is that step's own result, read from a file
    unsure: Obstacle | None = None  # a setting that we could not read, so agreement does not count
    is_guess: bool = False  # it rests on a guess, so a disagreement is no proof

    @property
    def nodes(self) -> set[Node]:
        return {item.node for item in (self, *self.ancestors) if item.node}

    def but(self, **changes: Any) -> Self:
        return replace(self, **{"ancestors": self.ancestors | {self}, **changes})


def _through(mine: Rows | None, rows: Rows) -> Rows:
    if mine is None or not len(mine):
        return rows
    found = mine.take(rows, mode="clip")
    found[rows < 0] = -1
    return found


@dataclass(frozen=True, eq=False)
class Column:
    array: Any  # None if its values cannot be known
    trail: Trail
    rows: Rows | None = None  # None for all of them; a negative row is null
    limits: tuple[Floats, Floats] | None = None  # of each value; infinite where any is possible
    is_declared: bool = False  # a step names it, so it belongs in the output unless it is used up
    is_unnamed: bool = False  # its name is only ours
    is_row_id: bool = False  # its values only tell rows apart, and the pipeline has its own
    is_numbering: bool = False  # tied rows may swap their values, but never share one
    any_unit: int = 0  # for a measure in metres with no stated unit, its dimension
    home: "Table | None" = None  # the table that a join brought it from, and its name there
    home_name: str = ""
    meaning: str = ""  # the formula of a statistic, which its name may not show
    decimals: int | None = None  # to which a step rounds it
    choices: Rows | None = None  # where any of some values will do: `choice_prints` of those

    @property
    def values(self) -> Any:
        if self.array is None:
            assert self.trail.obstacle
            raise Unknowable(self.trail.obstacle)
        return self.array if self.rows is None else arrays.take_or_null(self.array, self.rows)

    @property
    def bounds(self) -> tuple[Floats, Floats] | None:
        if self.limits is None or self.rows is None:
            return self.limits
        low, high = (np.append(side, np.nan)[np.maximum(self.rows, -1)] for side in self.limits)
        return low, high

    @property
    def is_open(self) -> Mask | None:
        """Where any value is possible."""
        bounds = self.bounds
        return None if bounds is None else np.isinf(bounds[0]) & np.isinf(bounds[1])

    def take(self, rows: Rows) -> Self:
        return replace(self, rows=_through(self.rows, rows))

    def named(self, name: object) -> Self:
        """As a step writes it: under a name that the step gives or, with none, under ours."""
        return replace(self, is_declared=bool(name), is_unnamed=not name)

    def allows(self, rows: Rows, cells: Any) -> Mask:
        """Whether these values are among the choices of those rows."""
        if self.choices is None:
            return np.ones(len(rows), bool)
        return np.isin(choice_prints(_through(self.rows, rows), cells), self.choices)


def choice_prints(rows: Rows, cells: Any) -> Rows:
    return keyed.combine_fingerprints([rows, keyed.fingerprints(cells)])


def open_where(mask: Mask) -> tuple[Floats, Floats] | None:
    """Limits that allow any value in these rows. NaN leaves a value as it is."""
    if not mask.any():
        return None
    return np.where(mask, -np.inf, np.nan), np.where(mask, np.inf, np.nan)


@dataclass(frozen=True, eq=False)
class Geometry:
    store: ShapeStore
    system: CRS | None
    trail: Trail
    rows: Rows | None = None
    drift_m: float = 0  # how far another honest transformation might have put it
    outline_m: float = 0  # and how far another tool might have drawn its outline
    is_reprojected: bool = False  # a step has declared its CRS
    unknown: Mask | None = None  # of the store's shapes, those that could be any
    # What is wrong, if anything, with each shape that is delivered for one of those stored rows.
    judge: "Callable[[Rows, Geometry], list[str | None]] | None" = None

    def __len__(self) -> int:
        return self.store.size if self.rows is None else len(self.rows)

    def take(self, rows: Rows) -> Self:
        return replace(self, rows=_through(self.rows, rows))

    def stored_rows(self, rows: Rows | None = None) -> Rows:
        return _through(self.rows, np.arange(len(self)) if rows is None else rows)

    def get(self, rows: Rows | None = None) -> Objects:
        return self.store.get(self.stored_rows(rows))

    @property
    def xy(self) -> Floats | None:
        """The coordinates, if all its shapes are plain points."""
        if self.store.xy is None or self.rows is None:
            return self.store.xy
        return shapes.coordinates_at(self.store.xy, self.rows)

    @property
    def is_open(self) -> Mask:
        if self.unknown is None:
            return np.zeros(len(self), bool)
        return np.asarray(np.append(self.unknown, False)[np.maximum(self.stored_rows(), -1)])

    @property
    def is_present(self) -> Mask:
        return self.store.is_present(self.stored_rows())

    @cached_property
    def dimension(self) -> int:
        """0 for points, 1 for lines and 2 for polygons: the highest in a sample."""
        if self.store.xy is not None:
            return 0
        sample = np.arange(0, len(self), max(1, len(self) // 200))
        return int(shapely.get_dimensions(self.get(sample)).max(initial=0))

    @property
    def metres(self) -> float:
        """In one unit of its coordinates."""
        return crs.metres_per_unit(self.system) if self.system else 1.0

    def each(self, work: Callable[[Objects, Rows], T], size: int = BATCH_ROWS) -> Iterator[T]:
        """`work(shapes, rows)` for each batch, on several threads, in order."""
        starts = range(0, max(len(self), 1), size)
        batches = (np.arange(start, min(start + size, len(self))) for start in starts)
        return side_by_side(lambda rows: work(self.get(rows), rows), batches)

    def measured(self, measure: Callable[[Objects], Any]) -> Any:
        return np.concatenate(list(self.each(lambda found, _: measure(found))))

    @property
    def boxes(self) -> Floats:
        found: Floats = self.measured(shapely.bounds) if self.xy is None else np.tile(self.xy, 2)
        return found

    @property
    def middles(self) -> Floats:
        boxes = self.boxes
        return (boxes[:, :2] + boxes[:, 2:]) / 2

    def centroids(self) -> Self:
        return self.changed(lambda found, _: shapely.centroid(found))

    def with_store(self, store: ShapeStore, **more: Any) -> Self:
        """Other shapes in the same CRS. What was known of each stored shape no longer holds."""
        forgotten: dict[str, Any] = {"rows": None, "unknown": None, "judge": None}
        return replace(self, store=store, **forgotten | more)

    def redrawn(self, drawn: Objects, trail: Trail, **more: Any) -> Self:
        return self.with_store(ShapeStore.of_shapes(drawn), trail=trail, **more)

    def changed(self, change: Callable[[Objects, Rows], Objects], **more: Any) -> Self:
        store = ShapeStore.of(self.each(lambda found, rows: shapes.pack(change(found, rows))))
        return self._row_for_row(store, **more)

    def _row_for_row(self, store: ShapeStore, **more: Any) -> Self:
        unknown = None if self.unknown is None else self.is_open
        return self.with_store(store, unknown=unknown, **more)

    def to(self, system: CRS | None) -> Self:
        if not (self.system and system) or shapes.same_system(self.system, system):
            return self
        move = shapes.coordinate_mover(self.system, system)
        drift = max(self.drift_m, earth.slack_m(self.system, system))
        if (xy := self.xy) is not None:
            moved = self._row_for_row(ShapeStore.of_points(move(xy)))
        else:
            moved = self.changed(lambda found, _: shapely.transform(found, move, include_z=None))
        judge, stored = self.judge, self.stored_rows
        own = judge and (lambda rows, delivered: judge(stored(rows), delivered))
        return replace(moved, system=system, drift_m=drift, judge=own)


@dataclass(frozen=True)
class Doubt:
    """Of the rows of one group, at least `fewest` and at most `most` belong. -1 is no group."""

    group: Rows
    fewest: Rows
    most: Rows

    @classmethod
    def either_way(cls, optional: Mask) -> Self | None:
        if not optional.any():
            return None
        size = len(optional)
        return cls(np.where(optional, 0, -1), np.zeros(size, np.int64), np.full(size, 2**62))

    def take(self, rows: Rows) -> "Doubt | None":
        group, fewest, most = (
            np.append(part, -1)[np.maximum(rows, -1)]
            for part in (self.group, self.fewest, self.most)
        )
        doubtful = rows[group >= 0]
        if not len(doubtful):
            return None
        if len(np.unique(doubtful)) < len(doubtful):
            return Doubt.either_way(group >= 0)
        size = self.group.max() + 2
        lost = np.bincount(self.group + 1, minlength=size) - np.bincount(group + 1, minlength=size)
        return Doubt(group, np.maximum(fewest - lost[group + 1], 0), most)


@dataclass(frozen=True, eq=False)
class Table:
    size: int
    columns: Mapping[str, Column]
    geometry: Geometry | None
    trail: Trail  # of its set of rows
    key: tuple[str, ...] = ()  # the columns that are likely to identify a row
    doubt: Doubt | None = None
    order: tuple[tuple[str, bool], ...] = ()  # the declared one: columns, and whether descending
    dropped: Mapping[str, Column] = field(default_factory=dict)  # an output may still have them
    more_columns: Obstacle | None = None  # a step that may have added columns
    raster: "Cells | None" = None  # if it is a raster, which has no rows or columns
    network: Operation | None = None  # a step has said how it is a network, or is tied to one

    @property
    def optional(self) -> Mask:
        return np.zeros(self.size, bool) if self.doubt is None else self.doubt.group >= 0

    def find(self, name: str) -> str | None:
        """The column that a name means. Tools add their own suffixes where a join repeats one."""
        if found := spelling(name, self.columns):
            return found
        if (left := _LEFT.fullmatch(name)) and spelling(f"{left[1]}_right", self.columns):
            return spelling(left[1], self.columns)
        right = _RIGHT.fullmatch(name)
        return spelling(f"{right[1]}_right", self.columns) if right else None

    @property
    def has_unnamed_columns(self) -> bool:
        return any(column.is_unnamed for column in self.columns.values())

    def name_of(self, name: str) -> str:
        if found := self.find(name):
            return found
        if self.more_columns:
            raise Unknowable(self.more_columns)
        suggestion = did_you_mean(name, self.columns)
        if " " in name and not suggestion:  # as in `by: the same shape`
            reason = f"a step gives the words {name!r} in place of a column"
            raise Unknowable(Obstacle(None, reason))
        if not suggestion and self.has_unnamed_columns:
            reason = f"a step takes the column {name!r}, and no earlier step gives one that name"
            raise Unknowable(Obstacle(None, reason))
        raise ColumnMissing(
            f"there is no column {name!r}{suggestion}",
            fix=f"name one of its columns: {listing(self.columns, most=12) or 'it has none'}",
        )

    def __getitem__(self, name: str) -> Column:
        return self.columns[self.name_of(name)]

    @property
    def shapes(self) -> Geometry:
        if self.geometry is not None:
            if isinstance(self.geometry.trail.operation, ServiceArea) and self.geometry.judge:
                reason = "it does not say its `outline`"
                raise Unknowable(Obstacle(self.geometry.trail.node, reason))
            return self.geometry
        if self.more_columns:
            raise Unknowable(self.more_columns)
        fix = "make its points in a `points` step, or give the source's x_field and y_field"
        raise GeometryColumnMissing("its input has no geometry", fix=fix)

    @property
    def cells(self) -> "Cells":
        if self.raster is not None:
            return self.raster
        if self.more_columns:
            raise Unknowable(self.more_columns)
        raise ColumnUnusable("its input is not a raster", fix="name a raster as its input")

    def take(self, rows: Rows, trail: Trail | None = None) -> Self:
        composed: dict[int, Rows] = {}

        def chosen(part: Any) -> Any:
            if id(part.rows) not in composed:
                composed[id(part.rows)] = _through(part.rows, rows)
            return replace(part, rows=composed[id(part.rows)])

        return replace(
            self,
            size=len(rows),
            columns={name: chosen(column) for name, column in self.columns.items()},
            dropped={name: chosen(column) for name, column in self.dropped.items()},
            geometry=None if self.geometry is None else chosen(self.geometry),
            trail=trail or self.trail,
            doubt=self.doubt and self.doubt.take(rows),
        )

    def where(self, kept: Mask, trail: Trail, maybe: Mask | None = None) -> Self:
        """The rows that are kept, and as optional ones those that may be."""
        if maybe is None or not maybe.any():
            return self.take(np.flatnonzero(kept), trail)
        return self.doubting(Doubt.either_way(maybe)).take(np.flatnonzero(kept | maybe), trail)

    def doubting(self, doubt: Doubt | None) -> Self:
        if doubt and self.doubt:
            doubt = Doubt.either_way(self.optional | (doubt.group >= 0))
        return replace(self, doubt=doubt or self.doubt)

    def with_columns(self, columns: Mapping[str, Column]) -> Self:
        order = () if any(name in columns for name, _ in self.order) else self.order
        return replace(self, columns={**self.columns, **columns}, order=order)

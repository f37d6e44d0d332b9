"""Measures that several checks and `oms describe` share, and the totals that they add up to."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import shapely

from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.limits import SAMPLE_SIZE
from oms_checks.core.sampling import sample_size
from oms_checks.core.text import shorten
from oms_checks.datasets import validity, values
from oms_checks.datasets.arrays import Mask
from oms_checks.datasets.model import Batch, GeometryColumn
from oms_checks.datasets.scanning import Measure

Box = tuple[float, float, float, float]
_TYPE_NAMES = (
    "Point LineString LinearRing Polygon MultiPoint MultiLineString MultiPolygon GeometryCollection"
)


@dataclass(frozen=True)
class Summed:
    """A total whose fields add up one by one."""

    def __add__(self, other: Self) -> Self:
        names = (item.name for item in fields(self))
        return type(self)(*(getattr(self, name) + getattr(other, name) for name in names))


@dataclass(frozen=True)
class Offenders:
    """How many rows have some property, and the first few of them."""

    count: int = 0
    samples: tuple[Json, ...] = ()

    def __add__(self, other: Self) -> Self:
        return type(self)(self.count + other.count, (self.samples + other.samples)[: sample_size()])

    def __bool__(self) -> bool:
        return self.count > 0

    @classmethod
    def of(
        cls, batch: Batch, mask: Mask, reason: str | Callable[[int], str], at: Any = None
    ) -> Self:
        """`at` has a coordinate for each row of the batch."""
        rows = np.flatnonzero(mask)
        why = reason if callable(reason) else lambda _: str(reason)
        samples = (
            batch.sample(row, why(row), **({} if at is None else {"at": at[row].tolist()}))
            for row in rows[: sample_size()].tolist()
        )
        return cls(len(rows), tuple(samples))

    @classmethod
    def with_values(cls, batch: Batch, mask: Mask, name: str) -> Self:
        """The reason for each is its value in that column."""
        return cls.of(batch, mask, lambda row: f"{name} is {value_at(batch, name, row)}")


@dataclass(frozen=True)
class Extent:
    """The box around all finite coordinates, and the middles of the outermost features."""

    box: Box | None = None
    outposts: tuple[Any, ...] = ()

    def __add__(self, other: Self) -> Self:
        parts = [part for part in (self, other) if part.box]
        boxes = np.array([part.box for part in parts])
        return self.of(boxes, np.array([point for part in parts for point in part.outposts]))

    @classmethod
    def of(cls, boxes: Any, middles: Any) -> Self:
        if not len(boxes):
            return cls()
        box: Any = (*boxes[:, :2].min(0).tolist(), *boxes[:, 2:].max(0).tolist())
        return cls(box, tuple(middles[[*middles.argmin(0), *middles.argmax(0)]].tolist()))


@dataclass(frozen=True)
class GeometryCounts(Summed):
    """The geometries of a layer. No row is in two of `invalid`, `null`, `empty` and `unjudged`."""

    rows: int = 0
    invalid: Offenders = Offenders()
    null: Offenders = Offenders()
    empty: Offenders = Offenders()
    unjudged: Offenders = Offenders()
    extent: Extent = Extent()
    types: Counter[str] = field(default_factory=Counter)
    points: Offenders = Offenders()
    lines: Offenders = Offenders()
    polygons: Offenders = Offenders()

    @property
    def families(self) -> tuple[Offenders, Offenders, Offenders]:
        """The rows of each dimension."""
        return self.points, self.lines, self.polygons


def _census(batch: Batch) -> GeometryCounts:
    geometries = batch.geometry
    null = shapely.is_missing(geometries)
    null[list(batch.shapes().broken)] = False
    invalid, unjudged = Offenders(), Offenders()
    for column in batch.layer.geometries:
        faults = _faults(batch, column)
        invalid, unjudged = invalid + faults[0], unjudged + faults[1]
    boxes = shapely.bounds(geometries)
    boxes = boxes[np.isfinite(boxes).all(axis=1)]
    empty = shapely.is_empty(geometries)
    dimensions = np.where(empty, -1, shapely.get_dimensions(geometries))
    kinds = np.bincount(shapely.get_type_id(geometries) + 1)[1:].tolist()
    return GeometryCounts(
        len(batch),
        invalid,
        Offenders.of(batch, null, "no geometry"),
        Offenders.of(batch, empty, "empty geometry"),
        unjudged,
        Extent.of(boxes, (boxes[:, :2] + boxes[:, 2:]) / 2),
        +Counter(dict(zip(_TYPE_NAMES.split(), kinds, strict=False))),
        *(_family(batch, dimensions == n) for n in range(3)),
    )


def _family(batch: Batch, members: Mask) -> Offenders:
    """The commonest kind of geometry is seldom the offending one, so few of it are sampled."""
    count, sampled = int(members.sum()), members
    if 2 * count > len(batch):
        sampled = members & (np.cumsum(members) <= SAMPLE_SIZE)
    few = Offenders.of(batch, sampled, lambda row: batch.geometry[row].geom_type)
    return Offenders(count, few.samples)


def _faults(batch: Batch, column: GeometryColumn) -> tuple[Offenders, Offenders]:
    shapes = batch.shapes(column)
    invalid, unjudged = validity.invalid(
        shapes.geometries, shapes.valid, spherical=column.spherical
    )
    invalid[list(shapes.broken)] = True
    prefix = "" if column is batch.layer.geometry else f"column {column.name}: "
    rows = np.flatnonzero(invalid).tolist()
    samples = []
    for row in rows[: sample_size()]:
        broken = shapes.broken.get(row)
        reason, at = (broken, None) if broken else validity.explain(shapes.geometries[row])
        place = {"at": at} if at and not prefix else {}  # another column may have another CRS
        samples.append(batch.sample(row, prefix + reason, **place))
    doubt = prefix + "validity on the sphere could not be established"
    return Offenders(len(rows), tuple(samples)), Offenders.of(batch, unjudged, doubt)


CENSUS = Measure(_census, GeometryCounts(), geometry=True)
ROWS = Measure(len, 0)


def value_at(batch: Batch, name: str, row: int) -> str:
    """One cell, for a message."""
    return shorten(repr(jsonable(batch.column(name)[row].as_py())))


@dataclass(frozen=True)
class Lookup(Summed):
    """The rows that have some id, and those of them that lack the expected value."""

    found: Offenders = Offenders()
    differing: Offenders = Offenders()


def _lookup(batch: Batch, id_field: str, wanted: object, name: str | None, value: object) -> Lookup:
    found = values.matches(batch.column(id_field), wanted)
    differing = Offenders()
    if name and found.any():
        other = found & ~values.matches(batch.column(name), value)
        differing = Offenders.with_values(batch, other, name)
    return Lookup(Offenders.of(batch, found, f"{id_field} is {wanted!r}"), differing)


def lookup(
    id_field: str, wanted: object, name: str | None = None, value: object = None
) -> Measure[Lookup]:
    """Find the rows whose `id_field` is `wanted`, and test that their `name` is `value`."""
    columns = (id_field, name) if name else (id_field,)
    return Measure(_lookup, Lookup(), (id_field, wanted, name, value), columns)


@dataclass(frozen=True)
class Spread(Summed):
    rows: int = 0
    outside: Offenders = Offenders()
    null: Offenders = Offenders()


def _spread(batch: Batch, name: str, low: float, high: float) -> Spread:
    numbers = values.as_numbers(batch.column(name), name)
    outside = Offenders.with_values(batch, (numbers < low) | (numbers > high), name)
    return Spread(len(batch), outside, Offenders.of(batch, np.isnan(numbers), f"{name} is null"))


def spread(name: str, low: float, high: float) -> Measure[Spread]:
    """Find the values of a column that lie outside inclusive bounds, and its nulls."""
    return Measure(_spread, Spread(), (name, low, high), (name,))

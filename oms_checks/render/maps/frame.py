"""The plane of a map, and the shading of its features."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely

from oms_checks.core.errors import OmsError
from oms_checks.datasets import arrays, crs
from oms_checks.datasets.arrays import Floats, Objects, Rows
from oms_checks.datasets.measures import CENSUS, Box
from oms_checks.datasets.model import Batch
from oms_checks.datasets.totals import figure
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.steps.graph import graph_of

SIDE = 100_000  # the width of a frame, in its own units
RAMP = ("#d6e6f4", "#a6cbe3", "#62a4d1", "#2d76b4", "#0d4480")
PLAIN, NO_VALUE, OUTLINE, MARK = "#8fb8d8", "#c9c9c9", "#33475b", "#d1171e"
COLOURS = (*RAMP, PLAIN, NO_VALUE)


@dataclass(frozen=True)
class Frame:
    """The layer's own CRS, north up, with y downwards. Degrees are squared for their latitude."""

    middle: Floats
    scale: Floats
    height: float
    metres: float | None  # in one unit of the frame

    @classmethod
    def around(cls, box: Box, address: Address) -> Self:
        west, south, east, north = box
        is_lonlat = address.is_placed and address.crs.is_geographic and max(-south, north) <= 90
        squeeze = max(0.05, np.cos(np.radians((south + north) / 2))) if is_lonlat else 1.0
        wide, high = (east - west) * squeeze, north - south
        across = 1.08 * max(wide, high * 4 / 3) or (0.01 if is_lonlat else 1000)
        height = SIDE * min(0.75, max(0.4, 1.08 * high / across))
        unit = crs.metres_per_unit(address.crs) * across / SIDE if address.is_placed else None
        middle = np.array([west / 2 + east / 2, south / 2 + north / 2])
        return cls(middle, np.array([squeeze, -1]) * SIDE / across, round(height), unit)

    def points(self, xy: Floats) -> Floats:
        return np.asarray((xy - self.middle) * self.scale + (SIDE / 2, self.height / 2))

    def pixels(self, width: int) -> Floats:
        """The coordinates of the middle of each pixel of a picture, row after row."""
        rows, columns = np.indices((max(1, round(self.height * width / SIDE)), width)) + 0.5
        own = np.column_stack([columns.ravel(), rows.ravel()]) * SIDE / width
        return np.asarray((own - (SIDE / 2, self.height / 2)) / self.scale + self.middle)

    def shapes(self, geometries: Objects) -> Objects:
        """One that is empty or has a coordinate that is not finite becomes None."""
        xy, owner = shapely.get_coordinates(geometries, return_index=True)
        sound = np.bincount(owner, ~np.isfinite(xy).all(axis=1), len(geometries)) == 0
        drawn = geometries.copy()
        drawn[~sound | shapely.is_empty(geometries)] = None
        return np.asarray(shapely.transform(drawn, self.points))


@dataclass(frozen=True)
class Shading:
    """Classes with about as many features each, by the number that the analysis computed."""

    column: str | None = None
    limits: tuple[float, ...] = ()  # the least value, then the top of each class
    is_discrete: bool = False  # each class has one value

    @property
    def _colours(self) -> Rows:
        return np.linspace(0, len(RAMP) - 1, len(self.limits) - 1).round().astype(np.int64)

    def classes(self, batch: Batch) -> Rows:
        """For each row, an index in `COLOURS`."""
        if not self.column:
            return np.full(len(batch), COLOURS.index(PLAIN))
        return self.classes_of(arrays.floats(batch.column(self.column)))

    def classes_of(self, numbers: Floats) -> Rows:
        found = self._colours[np.searchsorted(self.limits[1:-1], numbers)]
        return np.where(np.isfinite(numbers), found, COLOURS.index(NO_VALUE))

    @property
    def legend(self) -> list[tuple[str, str]]:
        least, *tops = map(figure, self.limits or [0])
        labels = [top if self.is_discrete else f"≤ {top}" for top in tops]
        labels[:1] = [top if top == least else f"{least} to {top}" for top in tops[:1]]
        return [(RAMP[self._colours[number]], label) for number, label in enumerate(labels)]


@dataclass(frozen=True)
class Subject:
    """A layer that has something to draw."""

    address: Address
    rows: int
    frame: Frame
    shading: Shading

    def batches(self) -> Iterator[tuple[Batch, Rows]]:
        for batch in self.address.layer.batches(
            [*filter(None, [self.shading.column])], geometry=True
        ):
            yield batch, self.shading.classes(batch)


def subject_of(project: Project, address: Address) -> Subject | None:
    async def census() -> tuple[int, Box | None]:
        found = await project.scanner.measure(address.layer, CENSUS)
        return found.rows, found.extent.box

    with suppress(OmsError), np.errstate(all="ignore"):
        [(rows, box)] = project.scanner.gather([census()]) if address.is_vector else [(0, None)]
        if (
            box
            and np.isfinite((frame := Frame.around(box, address)).scale).all()
            and frame.scale.all()
        ):
            if address.is_raster:
                cells = cells_under(address, frame, 200)
                return Subject(address, rows, frame, _by_quantiles(address.columns[0], cells))
            return Subject(address, rows, frame, _shading(project, address))
    return None


def cells_under(address: Address, frame: Frame, width: int) -> Floats:
    """The first band's value at each pixel of a picture."""
    raster = address.layer.raster
    assert raster
    places = raster.grid.cells_at(frame.pixels(width))
    found = raster.grid.gathered(lambda window: raster.read(raster.bands[0], window)[None], places)
    return found.reshape(-1, width)


def _shading(project: Project, address: Address) -> Shading:
    written = (name for node in graph_of(project).nodes[::-1] for name in node.writes)
    numeric = [item.name for item in address.layer.schema if arrays.is_numeric(item.type)]
    if not (column := next((name for name in written if name in numeric), None)):
        return Shading()
    chunks = [arrays.floats(batch.column(column)) for batch in address.layer.batches([column])]
    shading = _by_quantiles(column, np.concatenate(chunks))
    return shading if len(shading.limits) > 2 else Shading()


def _by_quantiles(name: str, numbers: Floats) -> Shading:
    """A few distinct values get a colour each, however rare one is."""
    if not len(numbers := numbers[np.isfinite(numbers)]):
        return Shading()
    if not (is_discrete := len(tops := np.unique(numbers)) <= len(RAMP)):
        shares = np.linspace(0, 1, len(RAMP) + 1)[1:]
        tops = np.unique(np.quantile(numbers, shares, method="lower"))
    return Shading(name, (float(numbers.min()), *tops.tolist()), is_discrete)


def simple_parts(shapes: Objects) -> tuple[Objects, Rows]:
    """Single points, lines and polygons, each with the index of the shape that it is part of."""
    parts, owner = shapely.get_parts(shapes, return_index=True)
    while (shapely.get_type_id(parts) > 3).any():
        parts, inner = shapely.get_parts(parts, return_index=True)
        owner = owner[inner]
    filled = ~shapely.is_empty(parts)
    return parts[filled], owner[filled]

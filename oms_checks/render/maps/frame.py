"""The plane of a map, and the layer that is drawn on it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import shapely
from pyproj import Geod

from oms_checks.core.errors import OmsError
from oms_checks.datasets.arrays import Floats, Objects, Rows
from oms_checks.datasets.location import places
from oms_checks.datasets.measures import CENSUS, Box
from oms_checks.datasets.model import Batch
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.render.maps.shading import Shading, of_layer, of_raster

SIDE = 100_000  # the width of a frame, in its own units
_EVEN_SCALE = 1.15  # how far the scale may vary over a map that has a scale bar


@dataclass(frozen=True)
class MapFrame:
    """The layer's own CRS, north up, with y downwards. Degrees are squared for their latitude."""

    middle: Floats
    scale: Floats
    height: float
    metres: float | None = None  # on the ground, in one unit of the frame

    @classmethod
    def around(cls, box: Box, address: Address) -> Self:
        west, south, east, north = box
        is_lonlat = address.is_placed and address.crs.is_geographic and max(-south, north) <= 90
        squeeze = max(0.05, np.cos(np.radians((south + north) / 2))) if is_lonlat else 1.0
        wide, high = (east - west) * squeeze, north - south
        across = 1.08 * max(wide, high * 4 / 3) or (0.01 if is_lonlat else 1000)
        height = SIDE * min(0.75, max(0.4, 1.08 * high / across))
        middle = np.array([west / 2 + east / 2, south / 2 + north / 2])
        frame = cls(middle, np.array([squeeze, -1]) * SIDE / across, round(height))
        return replace(frame, metres=frame._metres_on_the_ground(address))

    def _metres_on_the_ground(self, address: Address) -> float | None:
        """A projection's metre need not be a true one. None if no one scale fits the whole map."""
        if not address.is_placed:
            return None
        starts = np.array([[0.5, 0.5], [0.1, 0.1], [0.9, 0.9]]) * (SIDE, self.height)
        step = SIDE / 100
        ends = np.vstack([starts + np.array([step, 0]), starts + np.array([0, step])])
        with suppress(OmsError):
            pair = (np.vstack([starts, starts]), ends)
            lonlat = np.hstack([places.to_lonlat(self.places(xy), address.crs) for xy in pair])
            metres = np.asarray(Geod(ellps="WGS84").inv(*lonlat.T)[2]) / step
            if 0 < metres.max() <= _EVEN_SCALE * metres.min():
                return float(metres[0])
        return None

    def places(self, points: Floats) -> Floats:
        """From the frame's units back to the layer's."""
        return np.asarray((points - (SIDE / 2, self.height / 2)) / self.scale + self.middle)

    def points(self, xy: Floats) -> Floats:
        return np.asarray((xy - self.middle) * self.scale + (SIDE / 2, self.height / 2))

    def pixels(self, width: int) -> Floats:
        """The coordinates of the middle of each pixel of a picture, row after row."""
        rows, columns = np.indices((max(1, round(self.height * width / SIDE)), width)) + 0.5
        return self.places(np.column_stack([columns.ravel(), rows.ravel()]) * SIDE / width)

    def shapes(self, geometries: Objects) -> Objects:
        """One that is empty or has a coordinate that is not finite becomes None."""
        xy, owner = shapely.get_coordinates(geometries, return_index=True)
        sound = np.bincount(owner, ~np.isfinite(xy).all(axis=1), len(geometries)) == 0
        drawn = geometries.copy()
        drawn[~sound | shapely.is_empty(geometries)] = None
        return np.asarray(shapely.transform(drawn, self.points))


@dataclass(frozen=True)
class MapLayer:
    """A layer that has something to draw."""

    address: Address
    rows: int
    frame: MapFrame
    shading: Shading

    @cached_property
    def is_of_points(self) -> bool:
        return self.address.family == 0

    def batches(self) -> Iterator[tuple[Batch, Rows]]:
        columns = [self.shading.column] if self.shading.column else []
        for batch in self.address.layer.batches(columns, geometry=True):
            yield batch, self.shading.classes(batch)


def subject_of(
    project: Project, address: Address, beside: Sequence[object] = ()
) -> MapLayer | None:
    """Its frame also holds the shapes `beside`, which are in its CRS."""

    async def census() -> tuple[int, Box | None]:
        found = await project.scanner.measure(address.layer, CENSUS)
        return found.rows, found.extent.box

    with suppress(OmsError), np.errstate(all="ignore"):
        [(rows, box)] = project.scanner.gather([census()]) if address.is_vector else [(0, None)]
        if box and len(beside):
            boxes = np.vstack([box, shapely.bounds(np.array(beside, object))])
            boxes = boxes[np.isfinite(boxes).all(axis=1)]
            box = (*boxes[:, :2].min(axis=0, initial=np.inf), *boxes[:, 2:].max(0, initial=-np.inf))
        frame = MapFrame.around(box, address) if box else None
        if frame and np.isfinite(frame.scale).all() and frame.scale.all():
            if address.is_raster:
                cells = cells_under(address, frame, 200)
                return MapLayer(address, rows, frame, of_raster(project, address, cells))
            return MapLayer(address, rows, frame, of_layer(project, address))
    return None


def cells_under(address: Address, frame: MapFrame, width: int) -> Floats:
    """The first band's value at each pixel of a picture."""
    raster = address.layer.raster
    assert raster
    cells = raster.grid.cells_at(frame.pixels(width))
    found = raster.grid.gathered(lambda window: raster.read(raster.bands[0], window)[None], cells)
    return found.reshape(-1, width)


def simple_parts(shapes: Objects) -> tuple[Objects, Rows]:
    """Single points, lines and polygons, each with the index of the shape that it is part of."""
    parts, owner = shapely.get_parts(shapes, return_index=True)
    while (shapely.get_type_id(parts) > 3).any():
        parts, inner = shapely.get_parts(parts, return_index=True)
        owner = owner[inner]
    filled = ~shapely.is_empty(parts)
    return parts[filled], owner[filled]

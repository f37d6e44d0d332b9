"""Where a raster's cells lie, and windows of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS

from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.location import crs, earth
from oms_checks.datasets.measures import Box

_TILE = 256
_ALIGNED = 0.01  # of a cell; text formats round a grid's corner and its cell size


class Window(NamedTuple):
    """It may reach beyond its grid."""

    row: int
    column: int
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def size(self) -> int:
        return self.height * self.width

    def moved(self, rows: int, columns: int) -> Self:
        return self._replace(row=self.row + rows, column=self.column + columns)

    def grown(self, by: int) -> "Window":
        return Window(self.row - by, self.column - by, self.height + 2 * by, self.width + 2 * by)

    def overlap(self, other: "Window") -> "Window":
        row, column = max(self.row, other.row), max(self.column, other.column)
        bottom = min(self.row + self.height, other.row + other.height)
        right = min(self.column + self.width, other.column + other.width)
        return Window(row, column, max(bottom - row, 0), max(right - column, 0))

    def joined(self, other: "Window") -> "Window":
        row, column = min(self.row, other.row), min(self.column, other.column)
        bottom = max(self.row + self.height, other.row + other.height)
        right = max(self.column + self.width, other.column + other.width)
        return Window(row, column, bottom - row, right - column)

    def slices_in(self, outer: "Window") -> tuple[slice, slice]:
        row, column = self.row - outer.row, self.column - outer.column
        return slice(row, row + self.height), slice(column, column + self.width)

    def tiles(self, height: int = 256, width: int = 1024) -> Iterator["Window"]:
        for row in range(self.row, self.row + self.height, height):
            for column in range(self.column, self.column + self.width, width):
                yield Window(row, column, height, width).overlap(self)


def apply_transform(transform: Affine, xy: Floats) -> Floats:
    matrix = np.reshape(tuple(transform)[:6], (2, 3))
    return np.asarray(xy @ matrix[:, :2].T + matrix[:, 2])


@dataclass(frozen=True)
class Grid:
    system: CRS | None
    transform: Affine  # from column and row to x and y; a cell's corner has whole numbers
    height: int
    width: int

    @classmethod
    def covering(cls, system: CRS | None, box: Box, cell: tuple[float, float]) -> Self:
        """From the box's north-western corner."""
        west, south, east, north = box
        width, height = np.maximum(np.ceil(np.divide((east - west, north - south), cell) - 1e-6), 1)
        return cls(system, Affine(cell[0], 0, west, 0, -cell[1], north), int(height), int(width))

    @property
    def whole(self) -> Window:
        return Window(0, 0, self.height, self.width)

    @property
    def cell(self) -> tuple[float, float]:
        """A cell's width and height, in the unit of the CRS."""
        own = self.transform
        return float(np.hypot(own.a, own.d)), float(np.hypot(own.b, own.e))

    @property
    def metres(self) -> float:
        return crs.metres_per_unit(self.system) if self.system else 1.0

    @property
    def is_in_degrees(self) -> bool:
        return bool(self.system and self.system.is_geographic)

    @property
    def is_distorted(self) -> bool:
        """Whether a cell's true size depends on its row: in degrees, or on a Mercator map."""
        return bool(self.system and not earth.is_fit_to_measure_in(self.system))

    @property
    def outline(self) -> shapely.Polygon:
        box = shapely.box(0, 0, self.width, self.height)
        box = shapely.segmentize(box, max(self.width, self.height) / 16)
        return shapely.transform(box, lambda xy: apply_transform(self.transform, xy))

    @property
    def box(self) -> Box:
        west, south, east, north = self.outline.bounds
        return west, south, east, north

    def __str__(self) -> str:
        return (
            f"{self.width:,} by {self.height:,} cells of {self.cell[0]:.7g} by {self.cell[1]:.7g}"
        )

    def part(self, window: Window) -> Self:
        transform = self.transform @ Affine.translation(window.column, window.row)
        return replace(self, transform=transform, height=window.height, width=window.width)

    def cells_at(self, xy: Floats) -> Floats:
        """The column and row of each point, with their fractions."""
        return apply_transform(~self.transform, xy)

    def centres(self, rows: Floats, columns: Floats) -> Floats:
        return apply_transform(self.transform, np.column_stack([columns + 0.5, rows + 0.5]))

    def around(self, xy: Floats, margin: int = 0) -> Window:
        """The cells around these points, as far as they are in the grid or within the margin."""
        places = self.cells_at(xy[np.isfinite(xy).all(axis=1)]).clip(-(2**40), 2**40)
        if not len(places):
            return Window(0, 0, 0, 0)
        low, high = np.floor(places.min(axis=0) + 1e-9), np.ceil(places.max(axis=0) - 1e-9)
        width, height = np.maximum(high - low, 1)
        found = Window(int(low[1]), int(low[0]), int(height), int(width))
        return found.grown(margin).overlap(self.whole.grown(margin))

    def gathered(self, read: Callable[[Window], Floats], places: Floats) -> Floats:
        """The values of the cells at these columns and rows. `read` gives a stack of a window's."""
        inside = np.flatnonzero(((places >= 0) & (places < (self.width, self.height))).all(axis=1))
        columns, rows = places[inside].astype(np.int64).T
        tiles = rows // _TILE * self.width + columns // _TILE
        order, found = np.argsort(tiles), np.full((1, len(places)), np.nan)
        for own in filter(len, np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1)):
            top, left = int(rows[own].min()), int(columns[own].min())
            window = Window(top, left, int(np.ptp(rows[own])) + 1, int(np.ptp(columns[own])) + 1)
            stack = read(window)[:, rows[own] - top, columns[own] - left]
            found = found if len(found) == len(stack) else found.repeat(len(stack), axis=0)
            found[:, inside[own]] = stack
        return found

    def shift_of(self, other: "Grid") -> tuple[float, float] | None:
        """Where the other's corner is, in our rows and columns. None if its cells differ."""
        corners = np.array([[0, 0], [other.width, 0], [0, other.height]], float)
        moves = self.cells_at(apply_transform(other.transform, corners)) - corners
        is_alike = np.abs(moves - moves[0]).max() <= _ALIGNED
        return (float(moves[0, 1]), float(moves[0, 0])) if is_alike else None

    def place_of(self, other: "Grid") -> Window | None:
        """The other's cells as a window of ours, if the two are aligned."""
        is_one_crs = not (self.system and other.system) or crs.equivalent(self.system, other.system)
        shift = self.shift_of(other) if is_one_crs else None
        if shift is None or np.abs(shift - np.round(shift)).max() > _ALIGNED:
            return None
        return other.whole.moved(round(shift[0]), round(shift[1]))

    def true_cell_m(self, rows: Floats) -> tuple[Floats, Floats]:
        """The width and height of the cells of these rows; if distorted, on the ellipsoid."""
        width, height = (np.full(len(rows), side * self.metres) for side in self.cell)
        if not (self.system and self.is_distorted):
            return width, height
        move = earth.transformer(self.system, earth.degrees_of(self.system)).transform
        middle = np.full(len(rows), self.width / 2)

        def across(down: float, right: float) -> Floats:
            ends = (self.centres(rows + n * down, middle + n * right) for n in (-0.5, 0.5))
            (west, south), (east, north) = (move(*xy.T) for xy in ends)
            return np.asarray(
                earth.GEOD.inv(west, np.clip(south, -90, 90), east, np.clip(north, -90, 90))[2]
            )

        return across(0, 1), across(1, 0)

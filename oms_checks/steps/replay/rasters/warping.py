"""Replay resampling and reprojection. GDAL does the work, a window at a time."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import shapely
from affine import Affine
from pyproj import CRS
from rasterio.warp import Resampling, calculate_default_transform, reproject

from oms_checks.core import limits
from oms_checks.core.errors import CrsUnresolved, LimitExceeded
from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.location import crs, earth
from oms_checks.datasets.measures import Box
from oms_checks.datasets.rasters.grid import Grid, Window
from oms_checks.steps.operations.rasters import ClipRaster, OnGrid, Warp
from oms_checks.steps.replay import shapes
from oms_checks.steps.replay.rasters.cells import (
    Cells,
    Reader,
    as_read,
    as_result,
    without_open_ends,
)
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.table import Table

_USUAL = ("nearest", "bilinear", "cubic", "average", "mode")
_DISCRETE = ("nearest", "mode", "min", "max", "med")
_APPROXIMATION = 0.125
_MOST_READ = 2**23  # source cells at once


def _corners(grid: Grid, system: CRS | None) -> Floats:
    xy = shapely.get_coordinates(grid.outline)
    return shapes.coordinate_mover(grid.system, system)(xy) if grid.system and system else xy


def _slack(source: Grid, target: Grid) -> float:
    """In source cells, how far another honest transformation may put a cell.

    GDAL takes each row for a straight line, as far as that is right to an eighth of a cell.
    """
    assert source.system and target.system
    columns = np.array([0, target.width / 2, target.width]) - 0.5
    xy = target.centres(np.full(3, target.height / 2), columns)
    start, middle, end = source.cells_at(shapes.coordinate_mover(target.system, source.system)(xy))
    bend = np.fmin(np.abs(middle - (start + end) / 2).sum(), _APPROXIMATION)
    shift = earth.slack_m(source.system, target.system) / source.metres / min(source.cell)
    return float(1.2 * bend + min(shift, 0.5) + 1e-3)


def _warped(cells: Cells, target: Grid, method: str, reader: Reader) -> Reader:
    source = cells.grid
    is_one_crs = shapes.same_system(source.system, target.system)
    systems = [
        "EPSG:3857" if is_one_crs else str(x.system and x.system.to_wkt()) for x in (source, target)
    ]
    middle = target.part(Window(target.height // 2, target.width // 2, 1, 1))
    ratios = np.ptp(source.cells_at(_corners(middle, source.system)), axis=0)
    margin = int(np.clip(np.nan_to_num(3 * ratios.max()), 3, 3000))
    nudge = (1e-6 if method in _DISCRETE else 1e-3) if is_one_crs else _slack(source, target)
    # GDAL sizes its kernel by each chunk that it happens to read, so results vary with that.
    read_whole = source.around(_corners(target, source.system)).overlap(source.whole)
    scales = np.divide((target.width, target.height), np.maximum(read_whole.shape[::-1], 1))
    others = [0.97 * scales, 1.03 * scales, np.nan_to_num(1 / ratios, nan=1)]

    def onto(part: Grid, values: Floats, transform: Affine, scales: Floats = scales) -> Floats:
        found = np.full((part.height, part.width), np.nan)
        reproject(
            np.ascontiguousarray(values), found, src_transform=transform, src_crs=systems[0],
            src_nodata=np.nan, dst_transform=part.transform, dst_crs=systems[1], dst_nodata=np.nan,
            resampling=Resampling[method], XSCALE=scales[0], YSCALE=scales[1],
        )  # fmt: skip
        return found

    def read(window: Window, is_loose: bool) -> Floats:
        part = target.part(window)
        needed = source.around(_corners(part, source.system), margin).overlap(source.whole)
        if needed.size > _MOST_READ and window.size > 1:
            axis = int(window.width > window.height)
            halves = window.tiles(
                *((x + 1) // 2 if n == axis else x for n, x in enumerate(window.shape))
            )
            return np.concatenate([read(half, is_loose) for half in halves], axis=1 + axis)
        needed = needed if needed.size else Window(0, 0, 1, 1)
        stack = without_open_ends(reader(needed, is_loose and not cells.is_exact))
        values, transform = stack[0], source.part(needed).transform
        found = [onto(part, item, transform) for item in stack]
        if not is_loose:
            return np.array(found)
        for right, down in product((-1, 1), repeat=2):
            # Reading the cells in another order settles ties in another way.
            mirror = Affine(
                right, 0, needed.width * (right < 0), 0, down, needed.height * (down < 0)
            )
            moved = transform @ Affine.translation(right * nudge, down * nudge) @ mirror
            found.append(onto(part, values[::down, ::right], moved))
        if method not in _DISCRETE:
            found += [onto(part, values, transform, other) for other in others]
        return np.array(found)

    return read


def warp(cells: Cells, grid: Grid, method: str, run: StepContext, is_guess: bool = False) -> Cells:
    trail = run.trail(cells.trail, is_guess=is_guess)
    made = cells.each_band(partial(_warped, cells, grid, method), trail)
    is_continuous = cells.is_continuous or method not in _DISCRETE
    return replace(made, grid=grid, is_continuous=is_continuous, is_exact=False)


def align_to_grid(run: StepContext, cells: Cells, grid: Grid) -> Cells:
    """On another raster's grid, so that the two can be combined cell by cell."""
    place = cells.grid.place_of(grid)
    if place != cells.grid.whole and cells.grid.whole == grid.whole:
        run.mistake("rasters on different grids were combined as if they were on one", as_one=True)
    if place := cells.grid.whole if run.options.get("as_one") else place:
        row, column = place[:2]
        return cells.each_band(lambda read: lambda w, x: read(w.moved(row, column), x), cells.trail)
    for method in _USUAL[1:]:
        run.usual(f"the other raster is resampled by {method}", alignment=method)
    found = warp(cells, grid, run.options.get("alignment", "nearest"), run)
    return replace(found, trail=found.trail.but(is_guess=True))


def new_grid(run: StepContext, operation: OnGrid, default: Grid, box: Box) -> tuple[Grid, bool]:
    """The delivered grid, if it has the cells that the step states and just covers `box`.

    The flag says that the grid is only our guess.
    """
    delivered = run.delivered.raster and run.delivered.raster.grid
    default = _snapped(default.system, box, default.cell) if operation.aligned else default
    is_fitting = False
    if delivered and shapes.same_system(delivered.system, default.system):
        is_stated = operation.resolution or getattr(operation, "factor", None)
        # A tool may stretch the cells a little, so that a whole number of them fills the box.
        room = 1 / np.array([default.width, default.height]) if is_stated else 0.5
        is_fitting = bool((np.abs(np.divide(delivered.cell, default.cell) - 1) <= room).all())
        gaps = np.subtract(delivered.box, box) * (1, 1, -1, -1) / np.tile(delivered.cell, 2)
        is_cropped = any(isinstance(item, ClipRaster) for item in run.later)
        is_fitting &= is_cropped or bool(gaps.max() < 0.99)
        is_fitting &= not operation.aligned or default.place_of(delivered) is not None
    if delivered and is_fitting:
        # A later step may have cropped it, so it grows to cover the box.
        xy = np.reshape(box, (2, 2))
        places = delivered.cells_at(xy)
        (left, top) = np.floor(places.min(axis=0) + 0.01)
        (right, bottom) = np.ceil(places.max(axis=0) - 0.01)
        around = Window(int(top), int(left), int(bottom - top), int(right - left))
        found = delivered.part(around.joined(delivered.whole)) if is_cropped else delivered
        return replace(found, system=default.system), False
    if default.whole.size > limits.RASTER_VALUES:
        raise LimitExceeded(f"it gives {default}", fix="check its resolution and its unit")
    if run.stated("aligned") is None:
        run.usual("the grid's corners are multiples of its cell size", aligned=True)
    is_last = delivered and all(item.gives_raster for item in run.later)
    return default, not (is_last or run.stated("aligned") or operation.bbox)


def _snapped(system: CRS | None, box: Box, cell: tuple[float, float]) -> Grid:
    sides = np.divide(box, np.tile(cell, 2))
    west, south = np.floor(sides[:2] + 1e-9) * cell
    east, north = np.ceil(sides[2:] - 1e-9) * cell
    return Grid.covering(system, (west, south, east, north), cell)


def cell_of(operation: OnGrid, system: CRS | None) -> tuple[float, float] | None:
    if not operation.resolution:
        return None
    unit = crs.metres_per_unit(system) if system else 1
    return (operation.resolution.metres(unit) / unit,) * 2


def _target(operation: Warp, run: StepContext, source: Grid) -> tuple[Grid, bool]:
    if run.others:
        return run.others[0].cells.grid, False
    is_resampling = operation.resolution or operation.factor
    system = run.system(operation.crs) if operation.crs else source.system
    system = system if operation.crs or is_resampling else run.analysis_crs or system
    if system and not source.system:
        raise CrsUnresolved("its raster has no CRS", fix="declare the source's `schema.crs`")
    box, cell = source.box, source.cell
    if system and source.system and not shapes.same_system(source.system, system):
        systems = source.system.to_wkt(), system.to_wkt()
        size = source.width, source.height
        transform, width, height = calculate_default_transform(*systems, *size, *box)
        moved = Grid(system, transform, height, width)
        box, cell = moved.box, moved.cell
    factor = operation.factor or 1
    cell = cell_of(operation, system) or (cell[0] * factor, cell[1] * factor)
    default = Grid.covering(system, box := operation.bbox or box, cell)
    is_by_blocks = operation.factor and not operation.aligned and system is source.system
    if is_by_blocks and not run.delivered.raster:
        run.usual("cells at the edge that are not whole are left out", whole_cells=True)
        if run.options.get("whole_cells"):
            height, width = (max(1, int(side / factor)) for side in source.whole.shape)
            default = replace(default, height=height, width=width)
        return default, False
    return new_grid(run, operation, default, box)


@executes
def _warp(operation: Warp, run: StepContext, table: Table) -> Table:
    cells = as_read(run, table.cells, all_bands=operation.band is None)
    delivered = run.delivered.raster and run.delivered.raster.grid.system
    if operation.crs and delivered and not shapes.same_system(delivered, run.system(operation.crs)):
        run.mistake(f"it was put in {delivered.name}", crs=delivered.to_string())
    grid, is_guess = _target(operation, run, cells.grid)
    method = operation.method or "nearest"
    for other in (name for name in (*_USUAL, "sum") if name != method):
        offer = run.mistake if run.stated("method") or other == "sum" else run.usual
        offer(f"it was resampled by {other}", method=other)
    if not operation.method:
        run.assume("it was resampled by nearest")
    return as_result(run, warp(cells, grid, method, run, is_guess=is_guess))

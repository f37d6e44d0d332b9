"""Replay slope and aspect."""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oms_checks.datasets.arrays import Floats, Mask
from oms_checks.datasets.rasters.grid import Grid, Window
from oms_checks.steps.operations.surfaces import Aspect, Slope, Terrain
from oms_checks.steps.replay.rasters.cells import Cells, as_read, as_result, without_open_ends
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.table import Table

_SINGLE = 3e-7  # of a height; GDAL adds them up in single precision
_SPHERE = 0.007  # by which a cell's size on a sphere differs from that on the ellipsoid
_COAST = 30  # beside ground below this height, a gap may well be the sea, at height 0
_UNITS: dict[str, Callable[[Floats], Floats]] = {
    "degrees": lambda rise: np.degrees(np.arctan(rise)),
    "percent": lambda rise: 100 * rise,
    "radians": np.arctan,
}


def _offer_variants(operation: Terrain, run: StepContext, grid: Grid) -> None:
    if operation.method != "zevenbergen_thorne":
        sentence = "it is by Zevenbergen and Thorne's formula"
        run.alternative("method", sentence, method="zevenbergen_thorne")
    else:
        run.alternative("method", "it is by Horn's formula", method="horn")
    if not operation.method:
        run.assume("it is by Horn's formula")
    run.usual("cells at an edge are worked out from one side", edges="extend")
    run.usual("the cells at an edge are repeated beyond it", edges="repeat")
    for edges in ("extend", "repeat"):
        run.mistake("a neighbour with no data was given the height 0", edges=edges, zeros="gaps")
    run.mistake("all around the data, the height was taken as 0", edges="extend", zeros="all")
    run.mistake("the size of a cell was taken as 1", cell=(1, 1))
    if grid.is_in_degrees:
        run.usual("all cells have the size of the middle one", one_size=True)
        square = tuple(side * 111_120 for side in grid.cell)
        offer = run.usual if isinstance(operation, Aspect) else run.mistake
        offer("a degree of longitude was taken to be as long as one of latitude", cell=square)
        run.mistake("degrees were taken for metres", cell=grid.cell)
    elif grid.is_distorted:
        run.mistake("cells were taken at their size on the Mercator map", cell=grid.cell)
    elif grid.metres != 1:
        run.usual("heights are in metres", in_metres=True)


def _cell_sizes(run: StepContext, grid: Grid, window: Window) -> tuple[Floats, Floats]:
    """In the unit of the heights, for each row."""
    rows = window.row + np.arange(window.height, dtype=float)
    rows = np.full_like(rows, grid.height / 2 - 0.5) if run.options.get("one_size") else rows
    is_true = grid.is_distorted or run.options.get("in_metres")
    stated = getattr(run.operation, "cell_size", None)
    unit_m = 1 if is_true else grid.metres
    own = stated and (stated.metres(unit_m) / unit_m,) * 2
    sizes = run.options.get("cell") or own or (grid.true_cell_m(rows) if is_true else grid.cell)
    width, height = (np.broadcast_to(side, len(rows))[:, None] for side in sizes)
    return width, height


def _gradients(heights: Floats, is_horn: bool, edges: str | None) -> tuple[Floats, Floats]:
    """The rise per cell towards the east and the north. `heights` has a margin of one cell."""
    rows, columns = heights.shape

    def beside(down: int, right: int) -> Floats:
        return heights[1 + down : rows - 1 + down, 1 + right : columns - 1 + right]

    def at(down: int, right: int) -> Floats:
        found, middle = beside(down, right), beside(0, 0)
        if edges is None:
            return found
        stand_ins = [beside(down, 0), beside(0, right), middle]
        extended = [
            2 * beside(0, right) - beside(-down, right),
            2 * beside(down, 0) - beside(down, -right),
        ]
        for other in extended + stand_ins if edges == "extend" else stand_ins:
            found = np.where(np.isnan(found), other, found)
        return found

    weights = {-1: 1 / 8, 0: 1 / 4, 1: 1 / 8} if is_horn else {0: 1 / 2}
    east = sum(weight * (at(n, 1) - at(n, -1)) for n, weight in weights.items())
    north = sum(weight * (at(-1, n) - at(1, n)) for n, weight in weights.items())
    return east + 0 * beside(0, 0), north + 0 * beside(0, 0)


def _with_zeros(heights: Floats, grid: Grid, window: Window, where: str | None) -> Floats:
    """As a script has them that fills the `gaps` in the grid with 0, or `all` that lacks data."""
    if where is None or (heights < _COAST).any():
        return heights
    is_filled = np.full(heights.shape, where == "all")
    is_filled[window.overlap(grid.whole).slices_in(window)] = True
    return np.where(is_filled, np.nan_to_num(heights), heights)


def _steepest_rises(heights: Floats, is_edge: Mask) -> Floats:
    """The most that a tool could make of the heights around an edge. They have a margin of two."""
    around = sliding_window_view(heights, (5, 5))[is_edge].reshape(-1, 25)
    rises = np.zeros(is_edge.shape)
    rises[is_edge] = 2 * (np.fmax.reduce(around, axis=1) - np.fmin.reduce(around, axis=1))
    return rises


@executes
def _terrain(operation: Slope | Aspect, run: StepContext, table: Table) -> Table:
    cells = as_read(run, table.cells)
    grid, is_horn = cells.grid, operation.method != "zevenbergen_thorne"
    _offer_variants(operation, run, grid)
    if isinstance(operation, Slope):
        for unit in (name for name in _UNITS if name != (operation.unit or "degrees")):
            is_free = not run.stated("unit") and unit == "percent"
            (run.usual if is_free else run.mistake)(f"it is in {unit}", unit=unit)
        sentence = "the rise over the run was taken for an angle"
        run.mistake(sentence, unit="degrees", no_arctangent=True, is_subtle=True)
    else:
        run.mistake("it is the direction in which the surface rises", turned=True)

    has_ceiling = isinstance(operation, Slope) and bool(run.delivered.raster)

    def result(east: Floats, north: Floats) -> Floats:
        if isinstance(operation, Slope):
            rise = np.hypot(east, north)
            if run.options.get("no_arctangent"):
                return np.degrees(rise)
            return np.asarray(_UNITS[operation.unit or "degrees"](rise))
        turn = 0 if run.options.get("turned") else 180
        up = np.degrees(np.arctan2(-grid.transform.b, -grid.transform.e))  # of a rotated grid
        across = np.sign(-grid.transform.determinant)
        degrees = (np.degrees(np.arctan2(across * east, north)) + up + turn) % 360
        return np.where((east == 0) & (north == 0), np.nan, degrees)

    def read(window: Window, is_loose: bool) -> Floats:
        wide = cells.first(window.grown(2), is_loose and not cells.is_exact) * operation.z_factor
        stack = wide[:, 1:-1, 1:-1]
        width, height = _cell_sizes(run, grid, window)
        heights = _with_zeros(stack[0], grid, window.grown(1), run.options.get("zeros"))
        east, north = _gradients(heights, is_horn, run.options.get("edges"))
        own = result(east / width, north / height) + 0 * stack[0, 1:-1, 1:-1]
        if not is_loose:
            return own[None]
        stack = without_open_ends(stack)
        spread = np.fmax.reduce(stack) - np.fmin.reduce(stack) + _SINGLE * np.abs(stack[0])
        noise = sliding_window_view(np.nan_to_num(spread), (3, 3)).max(axis=(2, 3))
        rooms = [
            noise + np.abs(x) * (_SPHERE if grid.is_distorted else 1e-5) for x in (east, north)
        ]
        found = [own] + [
            result((east + one * rooms[0]) / width, (north + other * rooms[1]) / height)
            for one, other in product((-1, 1), repeat=2)
        ]
        # One cell's gentlest slope may lie between the corners. In a statistic, not all are so.
        if isinstance(operation, Slope) and run.delivered.raster:
            least = np.clip(np.abs([east, north]) - rooms, 0, None)
            found.append(result(least[0] / width, least[1] / height))
        # Tools differ wherever a neighbour has no data, and on the aspect of flat ground.
        gaps = sliding_window_view(np.isnan(stack), (3, 3), axis=(1, 2))
        is_edge = np.asarray(gaps.any(axis=(0, 3, 4)) & ~gaps.all(axis=(0, 3, 4)))
        is_flat = (np.abs(east) <= rooms[0]) & (np.abs(north) <= rooms[1])
        is_open = is_edge | (is_flat & isinstance(operation, Aspect))
        found += [np.where(is_open, end, own) for end in (np.inf, -np.inf, np.nan)]
        if has_ceiling:
            rise = _steepest_rises(wide[0], is_edge) + noise
            found.append(np.where(is_edge, result(rise / width, rise / height), own))
        for edges in ("extend", "repeat"):  # what a statistic of the cells is likely to see there
            east, north = _gradients(stack[0], is_horn, edges)
            found.append(np.where(is_edge, result(east / width, north / height), own))
        return np.array([*found, np.where(is_open | is_flat, 0, own)])

    made = Cells(
        grid,
        {"band_1": read},
        run.trail(cells.trail),
        is_continuous=True,
        is_circular=isinstance(operation, Aspect),
        is_exact=False,
        has_ceiling=has_ceiling,
    )
    return as_result(run, made)

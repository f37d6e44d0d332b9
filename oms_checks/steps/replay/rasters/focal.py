"""Replay statistics of the cells around each cell."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from oms_checks.datasets.arrays import Floats, Mask
from oms_checks.datasets.rasters.grid import Window
from oms_checks.steps.operations.surfaces import Focal
from oms_checks.steps.replay.rasters.cells import Cells, as_read, as_result, without_open_ends
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.table import Table


def _statistic(name: str, values: Floats, near: Mask) -> Floats:
    if name in ("min", "max"):
        sign = 1 if name == "max" else -1
        found = ndimage.maximum_filter(np.nan_to_num(sign * values, nan=-np.inf), footprint=near)
        return np.where(np.isinf(found), np.nan, sign * found)
    if name == "range":
        return _statistic("max", values, near) - _statistic("min", values, near)
    count, total = (
        ndimage.correlate(x, near * 1.0) for x in (~np.isnan(values) * 1.0, np.nan_to_num(values))
    )
    if name == "std":
        variance = _statistic("mean", values**2, near) - (total / count) ** 2
        return np.asarray(np.sqrt(np.maximum(variance, 0)))
    return np.where(count > 0, total / count if name == "mean" else total, np.nan)


@executes
def _focal(operation: Focal, run: StepContext, table: Table) -> Table:
    cells, reach = as_read(run, table.cells), operation.window // 2
    distances = np.hypot(*np.indices((operation.window,) * 2) - reach)
    near = distances <= (reach if operation.shape == "circle" else np.inf)
    run.spend(cells.grid.whole.size * near.sum() / 2000, "pairs")
    run.usual("a cell with no data gets the statistic of its neighbours", fills_gaps=True)
    run.usual("a cell beside one with no data has none", spreads_gaps=True)
    run.mistake("cells with no data were taken as 0", gaps_are_zero=True)
    run.mistake("the window's size was taken as its radius", window=2 * operation.window + 1)

    def read(window: Window, is_loose: bool) -> Floats:
        around, found = window.grown(reach), []
        stack = without_open_ends(cells.first(around, is_loose and not cells.is_exact))
        for values in stack:
            gaps = np.isnan(values)
            read_as = np.nan_to_num(values) if run.options.get("gaps_are_zero") else values
            own = _statistic(operation.statistic, read_as, near)
            gaps = ndimage.binary_dilation(gaps, near) if run.options.get("spreads_gaps") else gaps
            own = own if run.options.get("fills_gaps") else np.where(gaps, np.nan, own)
            found.append(own[window.slices_in(around)])
        # Tools differ on what lies beyond the raster's edge.
        is_edge = np.ones(window.shape, bool)
        is_edge[window.overlap(cells.grid.whole.grown(-reach)).slices_in(window)] = False
        if is_loose:
            padded = _statistic(operation.statistic, np.nan_to_num(stack[0]), near)
            others = [padded, *(_statistic(name, stack[0], near) for name in ("min", "max"))]
            found += [np.where(is_edge, x[window.slices_in(around)], found[0]) for x in others]
            found += [np.where(is_edge, end, found[0]) for end in (-np.inf, np.inf)]
        return np.array(found)

    made = Cells(cells.grid, {"band_1": read}, run.trail(cells.trail), is_continuous=True)
    return as_result(run, replace(made, is_exact=False))

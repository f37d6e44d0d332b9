"""Grids that the code calls slope or aspect, against those of the heights that it read."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np
from rasterio.warp import Resampling, reproject

from ... import journal, source
from ...calls import SAVING
from ...describing import figure
from ...journal import Site
from ...wrapping import Call, on
from .. import scopes
from . import cells
from .cell_sizes import sides
from .cells import RasterRead
from .raster_reading import fill_of_reprojection

# What a wrong formula gives, as a turn and a sign applied to the true aspect.
_WRONG_ASPECTS = {
    "has north and south exchanged": (180, -1),
    "has east and west exchanged": (0, -1),
    "points uphill": (180, 1),
    "is counted anticlockwise from east": (90, -1),
    "is mirrored about the line from north-west to south-east": (270, -1),
    "is turned a quarter to the right": (90, 1),
    "is turned a quarter to the left": (270, 1),
}


@on(*SAVING)
def look_back_at_the_terrain(call: Call) -> None:
    if not cells.reads:
        return
    for file, frame, nodes in scopes.running_scopes(call.frame):
        assigned = (x for x in nodes if isinstance(x, ast.Assign))
        lines = {x.targets[0].id: x.lineno for x in assigned if isinstance(x.targets[0], ast.Name)}
        for name, line in lines.items():
            words, grid = set(source.words(name)), frame.f_locals.get(name)
            is_grid = isinstance(grid, np.ndarray) and grid.dtype.kind == "f"
            if is_grid and words & {"slope", "aspect"} and journal.is_new(("terrain", file, line)):
                for read in [read for read in cells.reads if read.shape == grid.shape]:
                    _compare(Site(file, line, name), words, grid, read, frame)


def _compare(site: Site, words: set[str], grid: Any, read: RasterRead, frame: Any) -> None:
    heights = next((x for x in frame.f_locals.values() if _is_of(read, x)), None)
    if heights is None:
        return
    rows, columns = np.unravel_index(read.spots, read.shape)
    inner = (rows > 0) & (rows < read.shape[0] - 1) & (columns > 0) & (columns < read.shape[1] - 1)
    rows, columns, (width, height) = rows[inner], columns[inner], sides(read)

    def at(array: Any, down: int = 0, right: int = 0) -> Any:
        return np.ma.filled(array[rows + down, columns + right].astype(float), np.nan)

    east = (at(heights, 0, 1) - at(heights, 0, -1)) / (2 * width)
    north = (at(heights, 1) - at(heights, -1)) / (2 * height) * np.sign(read.transform.e)
    rise, taken = np.hypot(east, north), at(grid)
    known = (rise > 0) & np.isfinite(rise + taken)
    if known.sum() < 30:
        return
    if "slope" in words:
        _judge_slope(site, words, taken[known], rise[known])
        _judge_run(site, taken[known], rise[known], width)
        _judge_edges(site, grid, heights, read)
    elif taken[known].max() > 7 and not source.mentions("shade|azimuth|math"):
        _judge_aspect(site, taken[known], np.degrees(np.arctan2(-east, -north))[known] % 360)


def _is_of(read: RasterRead, array: Any) -> bool:
    if not isinstance(array, np.ndarray) or array.shape != read.shape:
        return False
    return bool(np.mean(np.ma.getdata(array).flat[read.spots] == read.values) > 0.95)


def _judge_slope(site: Site, words: set[str], taken: Any, rise: Any) -> None:
    degrees, steepest = np.degrees(np.arctan(rise)), int(np.argsort(rise)[len(rise) * 9 // 10])
    found = f"where the slope is {figure(degrees[steepest])} degrees "
    found += f"it has {figure(taken[steepest])}"
    is_exactly_wrong = np.median(np.abs(taken / np.degrees(rise) - 1)) < 1e-4
    if is_exactly_wrong and taken[steepest] > 1.02 * degrees[steepest]:
        effect = f"the rise over the run is taken for an angle in radians: {found}"
        journal.warn("terrain_formula_wrong", site, effect, "take its `arctan` first")
    units = {"degrees": degrees, "percent": 100 * rise, "radians": np.arctan(rise)}
    named = "degrees" if words & {"deg", "degrees"} else "percent" if "pct" in words else None
    errors = {unit: np.median(np.abs(taken / true - 1)) for unit, true in units.items()}
    best = min(errors, key=errors.__getitem__)
    if named and errors[best] < 0.1 and best != named:
        effect = f"its name says {named}, and its values are in {best}: {found}"
        journal.warn("terrain_formula_wrong", site, effect, "convert it, or correct the name")


def _judge_run(site: Site, taken: Any, rise: Any, width: float) -> None:
    """In degrees, so that a slope that is per cell cannot be one in percent."""
    if width < 2 or journal.has_warned("cell_size_ignored") or not source.mentions("^arctan$"):
        return
    per_cell, true = (np.median(np.degrees(np.arctan(rise * run))) for run in (width, 1))
    if abs(np.median(taken) / per_cell - 1) < 0.1 and per_cell > 2 * true:
        effect = (
            f"it is the rise for each cell of {figure(width)}, and not for each unit: the typical "
            f"slope is {figure(np.median(taken))} degrees, and not {figure(true)}"
        )
        journal.warn("cell_size_ignored", site, effect, "divide the rise by the cell size")


def _judge_edges(site: Site, slopes: Any, heights: Any, read: RasterRead) -> None:
    """A fill value that is taken for a height makes a cliff round every gap."""
    if not read.hole_count or np.ma.is_masked(heights) or source.mentions("erosion|dilation"):
        return
    is_gap = heights == read.nodata
    shifted = [np.roll(is_gap, step, axis) for step in (1, -1) for axis in (0, 1)]
    is_beside, is_known = np.any(shifted, axis=0), ~is_gap & np.isfinite(slopes)
    beside, elsewhere = slopes[is_beside & is_known], slopes[~is_beside & is_known]
    if len(beside) and np.median(beside) > 2 * np.median(elsewhere):
        effect = (
            f"the fill value {figure(read.nodata)} is taken for a height, so {len(beside):,} cells "
            f"beside a gap have a typical slope of {figure(np.median(beside))}, and the others of "
            f"{figure(np.median(elsewhere))}"
        )
        journal.warn("nodata_used_as_data", site, effect, "make the gaps NaN first")


@on("reproject")
def heights_resampled_by_nearest(call: Call) -> None:
    taken = call.result[0]
    if call.get("resampling") or not isinstance(taken, np.ndarray) or taken.ndim != 2:
        return
    is_sloped_later = re.search(r"gradient\(|slope\w* = ", source.after(call.site))
    if not is_sloped_later or taken.size > cells.MOST_CELLS // 10:
        return
    if len(np.unique(taken.ravel()[::7])) < 50:  # it holds classes
        return
    options = {**call.given, "destination": taken.copy(), "resampling": Resampling.bilinear}
    smooth = reproject(**options)[0]
    is_data = taken != fill_of_reprojection(call)
    steps = [np.diff(np.where(is_data, x.astype(float), np.nan), 2) for x in (taken, smooth)]
    if (ratio := np.nanstd(steps[0]) / np.nanstd(steps[1])) > 1.2:
        effect = (
            "it takes the nearest cell, which leaves steps in the heights: they "
            f"are {ratio:.3g} times as rough as after a bilinear resampling"
        )
        call.warn("terrain_formula_wrong", effect, "pass `resampling=Resampling.bilinear`")


def _judge_aspect(site: Site, taken: Any, true: Any) -> None:
    for fault, (turn, sign) in _WRONG_ASPECTS.items():
        agrees = np.cos(np.radians(taken - turn - sign * true))
        if agrees.mean() > 0.9 > np.cos(np.radians(taken - true)).mean() + 0.2:
            cell = int(np.argmax(agrees - np.cos(np.radians(taken - true))))
            effect = (
                f"it {fault}: a cell that faces {true[cell]:.0f} degrees clockwise from north has "
                f"{taken[cell]:.0f}"
            )
            fix = "where rows run southward, use `degrees(arctan2(-dz_dcolumn, dz_drow)) % 360`"
            journal.warn("terrain_formula_wrong", site, effect, fix)
            return

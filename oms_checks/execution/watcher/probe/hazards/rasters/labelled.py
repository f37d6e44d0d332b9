"""Grids of xarray, whose cells are chosen and averaged by their longitudes and latitudes."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np

from ... import source
from ...describing import example, figure, is_a, out_of
from ...wrapping import Call, on
from ..looking_back import Scope, looking_back
from ..names import axis_of

_MOST_CELLS = 20_000_000


@on("sel")
def chosen_outside_the_coordinates(call: Call) -> None:
    grid = call.subject
    for name, wanted in {**call.given, **(call.get("indexers") or {})}.items():
        if name not in grid.indexes or grid.indexes[name].dtype.kind not in "iuf":
            continue
        places, is_slice = grid.indexes[name], isinstance(wanted, slice)
        ends = [x for x in (wanted.start, wanted.stop) if x is not None] if is_slice else wanted
        ends = np.asarray(ends, dtype=float).ravel()
        low, high = places.min(), places.max()
        is_west = low >= 0 and 180 < high <= 360 and (ends < -1).any()
        if axis_of(name) == "x" and (is_west or (low < 0 and high <= 180 and (ends > 181).any())):
            effect = (
                f"{example(name)} runs from {figure(low)} to {figure(high)}, and has nothing at "
                f"{figure(np.nanmin(ends) if is_west else np.nanmax(ends))}"
            )
            fix = "count the longitudes in one way: `lon % 360`, or `(lon + 180) % 360 - 180`"
            call.warn("limit_misplaced", effect, fix)
        elif is_slice and len(ends) == 2 and not call.result.sizes[name]:
            if between := int(((places >= ends.min()) & (places <= ends.max())).sum()):
                effect = f"{example(name)} runs the other way than the slice, so none of the "
                fix = "exchange the ends of the slice, or `sortby` first"
                call.warn("limit_misplaced", f"{effect}{between:,} in its range is chosen", fix)


@on("grid.mean")
def cells_of_unequal_area_averaged(call: Call) -> None:
    grid, result = call.subject, call.result
    if not is_a(grid, "DataArray") or grid.chunks or grid.size > _MOST_CELLS:
        return
    gone = [x for x in grid.dims if x not in result.dims]
    name = next((x for x in gone if axis_of(str(x)) == "y" and x in grid.indexes), None)
    line = source.parsed(call.site.file)[0][call.site.line - 1]
    weighs_by_hand = source.mentions("^cos$") and not source.mentions("^weighted$")
    if name is None or weighs_by_hand or re.search("weight|cos|area", line):
        return
    if np.abs(grid.indexes[name]).max() > 90 or grid.name is None:
        return
    true = grid.weighted(np.cos(np.radians(grid[name]))).mean(gone)
    taken, true = (np.asarray(x, dtype=float).ravel() for x in (result, true))
    gaps = np.nan_to_num(np.abs(taken - true))
    if gaps.max() > 0.05 * float(grid.std()):
        effect = (
            f"cells in degrees shrink towards the poles, and each counts alike: the mean is "
            f"{figure(taken[gaps.argmax()])}, and by area it is {figure(true[gaps.argmax()])}"
        )
        fix = "use `weighted(np.cos(np.radians(lat))).mean()`"
        call.warn("statistic_does_not_suit", effect, fix)


@on("grid.sum")
def gaps_summed_to_zero(call: Call) -> None:
    grid, result = call.subject, call.result
    if not is_a(grid, "DataArray") or grid.chunks or grid.size > _MOST_CELLS or result.ndim < 2:
        return
    if "min_count" in call.given or "skipna" in call.given or grid.dtype.kind != "f":
        return
    if re.search(r"\.where\(|> 0\b", source.whole(call.site.file)):  # it masks them itself
        return
    is_empty = grid.isnull().all([x for x in grid.dims if x not in result.dims])
    if count := int(is_empty.sum()):
        effect = f"{out_of(count, result.size, 'cell')} have no data at all, and their sum is 0"
        call.warn("nodata_used_as_data", effect, "pass `min_count=1`")


@looking_back(ast.Assign, ast.Call)
def longitudes_shifted_and_not_wrapped(node: Any, scope: Scope) -> None:
    given: list[tuple[str, Any]]
    if isinstance(node, ast.Assign):
        given = [(scope.text(node.targets[0]), node.value)]
    else:
        given = [(item.arg or "", item.value) for item in node.keywords]
    for name, value in given:
        is_moved = source.is_operation(value, ast.Sub) or source.is_operation(value, ast.Add)
        if not is_moved or getattr(value.right, "value", None) != 180:
            continue
        is_plain = isinstance(value.left, (ast.Subscript, ast.Attribute))
        if is_plain and axis_of(name) == axis_of(scope.text(value.left)) == "x":
            is_wrapped_later = re.search(r"(?i)lon\w*\W* % 360", source.whole(scope.file))
            if not source.mentions("^(roll|mod)$") and not is_wrapped_later:
                effect = "every longitude moves by 180 degrees, to the other side of the earth"
                fix = "wrap them with `(lon + 180) % 360 - 180`"
                scope.warn("grids_not_aligned", value, "180", effect, fix)

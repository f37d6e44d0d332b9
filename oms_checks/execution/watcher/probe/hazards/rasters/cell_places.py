"""A cell's corner is taken for its centre, or the reverse, and cells that count in two zones."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np
import rasterio.features

from ... import journal, source
from ...calls import SAVING
from ...describing import figure, out_of, shapes_of
from ...journal import Site
from ...wrapping import Call, on
from ..looking_back import Scope, looking_back
from . import cells

_MAKE_POINTS = ("points_from_xy", "Point", "points")
_MOST_ZONES, _MOST_CELLS = 2000, 4_000_000


@on(*SAVING)
def corner_taken_for_centre(call: Call) -> None:
    file = call.site.file
    if not cells.reads or source.takes_a_half(file):
        return
    for node in source.nodes(file):
        gives = _place_given(file, node)
        if gives == "centre" and _is_side_of_a_box(file, node):
            said = "centres are taken as their corners"
        elif (gives == "corner" and _becomes_a_point(file, node)) or _stacks_corners(file, node):
            said = "corners are taken as their centres"
        else:
            continue
        half = figure(abs(cells.reads[0].transform.a) / 2)
        effect = f"the cells' {said}, which moves them by {half}, half a cell, in x and in y"
        fix = 'use `xy(…)` for centres, and `xy(…, offset="ul")` for corners'
        journal.warn("grids_not_aligned", Site(file, node.lineno, "xy"), effect, fix)


def _place_given(file: str, node: Any) -> str | None:
    if not isinstance(node, ast.Assign) or not isinstance(node.targets[0], ast.Tuple):
        return None
    code = source.segment(file, node.value)
    if source.called_name(node.value) == "xy":
        return "corner" if re.search(r"""["'][ul][lr]["']""", code) else "centre"
    return "corner" if re.fullmatch(r"[\w.]*transform \* \([a-z_]\w*, \w+\)", code) else None


def _stacks_corners(file: str, node: Any) -> bool:
    if source.called_name(node) not in ("column_stack", *_MAKE_POINTS):
        return False
    return bool(re.search(r"transform \* \(cols, rows\)", source.segment(file, node)))


def _names_in(nodes: Any) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def _is_side_of_a_box(file: str, node: Any) -> bool:
    """Whether a name that this assignment sets is given to `box` as it is."""
    boxes = (x for x in source.nodes(file) if source.called_name(x) == "box")
    return any(_names_in(node.targets[0].elts) & _names_in(box.args) for box in boxes)


def _becomes_a_point(file: str, node: Any) -> bool:
    """Whether the names that this assignment sets make a point, and are never moved."""
    given = {getattr(item, "id", None) for item in node.targets[0].elts}
    moved = _names_in(x.left for x in source.nodes(file) if isinstance(x, ast.BinOp))
    points = (x for x in source.nodes(file) if source.called_name(x) in _MAKE_POINTS)
    return not given & moved and any(given <= _names_in(ast.walk(x)) for x in points)


@on("zonal_stats")
def cells_added_in_several_zones(call: Call) -> None:
    zones, stats = shapes_of(call.get("vectors")), call.get("stats") or ""
    if not call.get("all_touched") or zones is None or not 1 < len(zones) <= _MOST_ZONES:
        return
    if "sum" not in stats and not call.get("categorical"):
        return
    if isinstance(raster := call.get("raster"), np.ndarray):
        shape, transform = raster.shape[-2:], call.get("affine")
    else:
        with rasterio.open(raster) as dataset:
            shape, transform = dataset.shape, dataset.transform
    if shape[0] * shape[1] > _MOST_CELLS:
        return
    options = {"transform": transform, "merge_alg": rasterio.enums.MergeAlg.add, "dtype": "int32"}
    centres, touched = (
        rasterio.features.rasterize(list(zones), shape, all_touched=rule, **options)
        for rule in (False, True)
    )
    if centres.max() == 1 and (twice := int((touched > 1).sum())) > 0.02 * (touched > 0).sum():
        effect = (
            f"with `all_touched`, {out_of(twice, int((touched > 0).sum()), 'cell')} are added up "
            "in more than one zone, though the zones do not overlap"
        )
        call.warn("repeated_rows_added", effect, "leave out `all_touched`, or use exactextract")


@looking_back(ast.BinOp)
def rows_counted_from_the_south(node: Any, scope: Scope) -> None:
    """As in `bounds.bottom + np.arange(height) * step`, for a raster that starts in the north."""
    if not cells.reads or any(read.transform.e > 0 for read in cells.reads):
        return
    is_upward = isinstance(node.op, ast.Add) and re.fullmatch(
        r"[\w.]*bottom", scope.text(node.left)
    )
    counts_rows = re.search(r"arange\([\w.]*(height|rows|shape\[0\])\)", scope.text(node.right))
    if is_upward and counts_rows and not re.search("flip|::-1", source.whole(scope.file)):
        effect = f"it counts the rows from the south, and those of {cells.reads[0].name} start in "
        scope.warn(
            "grids_not_aligned", node, "arange", effect + "the north", "count down from `top`"
        )

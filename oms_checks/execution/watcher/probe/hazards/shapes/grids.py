"""Cells that a script makes itself, as squares or as Voronoi polygons, and that miss their data."""

from __future__ import annotations

import ast
import re
from collections import deque
from typing import Any

import numpy as np

from ... import source
from ...describing import figure, is_frame, out_of, shapes_of
from ...wrapping import Call, on
from ..looking_back import Scope, looking_back
from ..names import axis_of, is_cell_number

_MOST_SHAPES = 200_000

_voronoi: deque[tuple[Any, list[Any], Any]] = deque(maxlen=1)


def _side_of_squares(shapes: Any) -> float | None:
    """If the layer is a grid of equal squares."""
    if not 9 <= len(shapes) <= _MOST_SHAPES:
        return None
    few = shapes.iloc[:: len(shapes) // 50 + 1]
    side = float(few.bounds["maxx"].iloc[0] - few.bounds["minx"].iloc[0])
    is_grid = side > 0 and np.allclose(few.area, side**2) and np.allclose(few.length, 4 * side)
    return side if is_grid else None


@on("overlay", "sjoin")
def grid_stops_short(call: Call) -> None:
    """It starts where the data does, so it was meant to cover it."""
    layers = shapes_of(call.subject), shapes_of(call.other)
    for data, grid in (layers, layers[::-1]):
        if len(data) > _MOST_SHAPES or not (side := _side_of_squares(grid)):
            continue
        ours, theirs = grid.total_bounds, data.total_bounds
        early, short = theirs[:2] - ours[:2], theirs[2:] - ours[2:]
        is_whole = np.isclose(np.prod(ours[2:] - ours[:2]), len(grid) * side**2)
        if is_whole and ((early >= 0) & (early < side)).all() and 0.01 * side < short.max() < side:
            beyond = (data.bounds[["maxx", "maxy"]] > ours[2:]).any(axis=1)
            effect = (
                f"the grid ends {figure(short.max())} short of the data in the east or the north, "
                f"so {out_of(int(beyond.sum()), len(data), 'shape')} reach beyond it"
            )
            call.warn("pieces_dropped", effect, "add one more row and column of cells")


@looking_back(ast.Assign)
def place_rounded_to_a_square(node: Any, scope: Scope) -> None:
    name = source.assigned_name(node)
    is_rounded = re.search(r"/ \w+\)\.round\(\)|\b(round|rint)\(.* / \w+\)", scope.text(node.value))
    if not (is_cell_number(name) and is_rounded):
        return
    has_edges = source.mentions("^(box|from_origin|rasterio)$")
    if has_edges and not source.takes_a_half(scope.file):
        effect = "three places in four are put in a neighbouring square"
        scope.warn("grids_not_aligned", node, "round", effect, "use `//`, or `floor`")


@looking_back(ast.Call)
def centres_taken_for_corners(node: Any, scope: Scope) -> None:
    """The coordinates of a NetCDF grid are the centres of its cells."""
    if source.called_name(node) != "box" or len(node.args) != 4:
        return
    if not source.mentions("^open_data(set|array)$") or source.takes_a_half(scope.file):
        return
    west, south, east, north = map(scope.text, node.args)
    is_a_place = axis_of(west) == "x" or west == "x"
    if is_a_place and east.startswith(f"{west} + ") and north.startswith(f"{south} + "):
        effect = "the cells' centres are taken as their corners, which moves them by half a cell"
        scope.warn("grids_not_aligned", node, "box", effect, "go half a cell each way")


@on("voronoi_polygons")
def remember_voronoi_cells(call: Call) -> None:
    if 2 < len(call.result) == len(call.subject) <= _MOST_SHAPES:
        columns = list(getattr(call.subject, "columns", ()))
        _voronoi.append((shapes_of(call.subject).copy(), columns, call.result.copy()))


@on("set_geometry", "GeoDataFrame", "assign")
def voronoi_cells_paired_by_position(call: Call) -> None:
    table = call.changed
    if not _voronoi or not is_frame(table) or shapes_of(table) is None:
        return
    points, columns, cells = _voronoi[0]
    if call.name == "assign" and call.other != table.geometry.name:
        return
    is_of_the_points = len(set(table.columns) & set(columns)) > 1  # besides the geometry
    if is_of_the_points and np.array_equal(table.bounds, cells.bounds):
        _voronoi.clear()
        if wrong := int((~cells.intersects(points, align=False)).sum()):
            effect = "Voronoi cells do not come in the order of their points, so "
            effect += f"{out_of(wrong, len(points))} get another point's cell"
            call.warn("values_out_of_order", effect, "join the cells to the points with `sjoin`")

"""A raster's cell size that the project's code leaves out, takes in degrees or gets wrong."""

from __future__ import annotations

import ast
import math
import re
from typing import Any

import numpy as np

from ... import journal, source
from ...describing import crs_name, figure
from ...journal import Site
from ...wrapping import Call, on
from ..looking_back import Scope, looking_back
from . import cells
from .cells import RasterRead

_SIZE = re.compile(r"(cell|pixel|px)_?(size|width|res|resolution)(_m)?|res(olution)?(_m)?", re.I)
_AREA = re.compile(r"(cell|pixel|px)_?(area_?)?(m2|ha|km2)|(cell|pixel|px)_?area", re.I)
_MAKES_A_GRID = r"reproject|resampl|from_origin|from_bounds|arange|out_shape|box\(|WarpedVRT"
_ONTO_A_READ_GRID = (
    r"\A(?!.*(from_origin|from_bounds|calculate_default|Affine|scale\()).*dst_transform"
)
_MAKES_OTHER_CELLS = re.compile(
    r"(reproject|from_origin|from_bounds|WarpedVRT|reshape|repeat|coarsen|zoom|block_reduce)\("
)
_USUAL_SIDES = (20, 25, 30, 90, 250)  # 10, 100 and 1000 are also squared to convert a unit
_SQUARE_METRES = (1, 1e4, 1e6, 4046.856, 1609.344**2)


def warn_of_missing_cell_size(file: str, nodes: list[Any]) -> None:
    """A slope from `gradient` with no cell size or with one in degrees."""
    read = cells.reads[0]
    size, is_geographic = abs(read.transform.a), bool(read.crs and read.crs.is_geographic)
    if any(bool(x.crs and x.crs.is_geographic) != is_geographic for x in cells.reads):
        return
    converts = source.mentions("^cos$|geod|reproject|haversine")
    converts = converts or source.computes_with(111_200, 111.2, within=0.01)
    for node in nodes:
        site = Site(file, node.lineno, "gradient")
        if source.called_name(node) != "gradient" or not source.mentions("^arctan|slope"):
            continue
        knows_size = source.mentions("^(res|a)$|(cell|pixel|px)_?(size|width)|resol|spacing")
        knows_size = knows_size or source.computes_with(size)
        has_spacing = len(node.args) > 1 or "transform[" in source.whole(file)
        if not (has_spacing or knows_size or is_geographic) and abs(size - 1) > 0.02:
            effect = f"the cells of {read.name} are {figure(size)} wide and are taken as 1, so "
            effect += f"each gradient is {figure(size)} times the true one"
            journal.warn("cell_size_ignored", site, effect, "pass the cell size to `gradient`")
        elif is_geographic and not converts and source.mentions("^(res|a)$") and has_spacing:
            effect = f"the cells of {read.name} are {figure(size)} degrees wide, which is about "
            effect += f"{figure(size * 111_200)} m north to south, and nothing converts that"
            fix = "reproject the raster to metres first"
            journal.warn("measured_in_degrees", site, effect, fix)


def _number(node: Any) -> float | None:
    """The value of a number, or of a product, a quotient or a power of numbers."""
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        return float(node.value)  # type: ignore[arg-type]
    if isinstance(node, ast.BinOp) and (a := _number(node.left)) and (b := _number(node.right)):
        if isinstance(node.op, ast.Pow):
            return float(a**b)
        return {ast.Mult: a * b, ast.Div: a / b}.get(type(node.op))
    return None


def _side_of_square(node: Any) -> float | None:
    """As in `30 * 30`, `cells * 30 * 30` or `30**2`."""
    right = _number(node.right)
    if isinstance(node.op, ast.Pow):
        return _number(node.left) if right == 2 else None
    is_product = isinstance(getattr(node.left, "op", None), ast.Mult)
    left = _number(node.left.right if is_product else node.left)
    return right if isinstance(node.op, ast.Mult) and left == right else None


def sides(read: RasterRead) -> tuple[float, float]:
    """A cell's width and height. Those of a grid in degrees are in metres."""
    width, height = abs(read.transform.a), abs(read.transform.e)
    if not (read.crs and read.crs.is_geographic):
        return width, height
    latitude = read.transform.f + read.transform.e * read.shape[0] / 2
    return width * 111_200 * math.cos(math.radians(latitude)), height * 111_200


def _is_size(value: float, read: RasterRead) -> bool:
    fits = (math.isclose(value, side, rel_tol=0.02) for side in sides(read))
    return all(fits) or math.isclose(value, abs(read.transform.a), rel_tol=0.02)


def _is_area(value: float, read: RasterRead) -> bool:
    width, height = sides(read)
    return any(math.isclose(value * x, width * height, rel_tol=0.03) for x in _SQUARE_METRES)


def typed_in(file: str, nodes: list[Any]) -> None:
    """A number that the code calls the cell size, and that is not that of any raster it read."""
    code = source.whole(file)
    has_own_grid = re.search(_MAKES_A_GRID, code) and not re.search(_ONTO_A_READ_GRID, code, re.S)
    if has_own_grid or any(not read.crs for read in cells.reads):
        return
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            name, value = node.targets[0].id, _number(node.value)
            fits = _is_area if _AREA.fullmatch(name) else None
            fits = _is_size if _SIZE.fullmatch(name) else fits
        elif source.called_name(node) == "gradient" and len(node.args) == 2:
            name, value, fits = "gradient", _number(node.args[1]), _is_size
        elif isinstance(node, ast.BinOp) and (side := _side_of_square(node)) in _USUAL_SIDES:
            line = source.parsed(file)[0][node.lineno - 1]
            is_of_cells = re.search(r"(?i)cell|pixel|px|count|sum\(", line) and "pi " not in line
            name, value, fits = source.segment(file, node), side, _is_size if is_of_cells else None
        else:
            continue
        if fits and value and not any(fits(value, read) for read in cells.reads):
            width, height = sides(cells.reads[0])
            effect = (
                f"the code has {figure(value)} for a cell, and those of {cells.reads[0].name} are "
                f"{figure(width)} by {figure(height)}"
            )
            fix = "take the size from the raster's `res`, in a CRS in metres"
            journal.warn("cell_size_ignored", Site(file, node.lineno, name), effect, fix)


@looking_back(ast.Assign)
def area_of_another_cell(node: Any, scope: Scope) -> None:
    """However the code works it out, it is not the area of the cells that it read."""
    name = getattr(node.targets[0], "id", "")
    if not cells.reads or not _AREA.fullmatch(name) or scope.frame is None:
        return
    value = scope.frame.f_locals.get(name)
    if _MAKES_OTHER_CELLS.search(source.whole(scope.file)):
        return
    if any(x.crs and x.crs.is_geographic for x in cells.reads) or not isinstance(value, float):
        return
    if not any(_is_area(value, x) or _is_area(value / 0.3048**2, x) for x in cells.reads):
        width, height = sides(cells.reads[0])
        effect = (
            f"it is {figure(value)}, and the cells that were read from {cells.reads[0].name} are "
            f"{figure(width)} by {figure(height)}"
        )
        fix = "multiply the width and the height of the cells that were read"
        scope.warn("cell_size_ignored", node, name, effect, fix)


@on("reproject")
def warped_to_a_distorting_crs(call: Call) -> None:
    values, transform = call.result
    if not isinstance(values, np.ndarray) or not call.get("dst_crs") or not transform:
        return
    is_measured = re.search(r"(gradient|sum|count\w*|unique)\(", source.after(call.site))
    if not is_measured or source.mentions("^cos$"):
        return
    from pyproj import CRS

    from ..shapes import earth

    crs = CRS.from_user_input(call.get("dst_crs"))
    x, y = transform * (values.shape[-1] / 2, values.shape[-2] / 2)
    if crs.is_projected and abs((area := earth.scales(crs, x, y)[1]) - 1) > 0.05:
        effect = f"where this raster lies, areas in {crs_name(crs)} are {area:.3g} times the true "
        fix = "warp it to a local or an equal-area CRS"
        call.warn("measured_in_distorting_crs", effect + "ones", fix)

"""The wrong cells are taken: rows for columns, or those outside a shape for those inside it."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np
import rasterio.features

from ... import journal, source
from ...calls import SAVING
from ...describing import out_of, plural
from ...journal import Site
from ...wrapping import Call, on
from ..looking_back import Scope, looking_back
from . import cells

_COLUMN_FIRST = re.compile(r"\(?(cols?|columns?)\b[^,]*, (rows?)\b[^,]*")
_ROW_FIRST = re.compile(r"\(?(rows?)\b[^,]*, (cols?|columns?)\b[^,]*")

_ROWS_THEN_COLUMNS = r"\b(nonzero|indices|center_of_mass)\((?!.*::-1)"

# The cells of a line's zones so far: those whose centres they hold, and those that they touch.
_covered: dict[Site, tuple[Any, Any]] = {}


def _exchanged(file: str, node: Any) -> Any:
    """The pair in this node that has its row and its column the wrong way round."""
    if isinstance(node, ast.Assign) and isinstance(pair := node.targets[0], ast.Tuple):
        if source.called_name(node.value) in ("index", "rowcol") or re.search(
            _ROWS_THEN_COLUMNS, source.segment(file, node.value)
        ):
            return _COLUMN_FIRST.fullmatch(source.segment(file, pair))
        if re.match(r"~[\w.]+ \* ", source.segment(file, node.value)):
            return _ROW_FIRST.fullmatch(source.segment(file, pair))
    elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple):
        return _COLUMN_FIRST.fullmatch(source.segment(file, node.slice))
    elif source.called_name(node) == "xy" and len(node.args) >= 2:
        pair_written = ", ".join(source.segment(file, x) for x in node.args[-2:])
        return _COLUMN_FIRST.fullmatch(pair_written)
    return None


@on(*SAVING)
def rows_taken_for_columns(call: Call) -> None:
    file = call.site.file
    found = [(x, pair) for x in source.nodes(file) if cells.reads and (pair := _exchanged(file, x))]
    # Names that are exchanged both where they are set and where they are used do no harm.
    if len({isinstance(node, ast.Assign) for node, _ in found}) == 1:
        (node, pair), (rows, columns) = found[0], cells.reads[0].shape
        effect = (
            f"`{pair[0]}` are in the wrong order, which mirrors each place about the diagonal of "
            f"the {rows:,} by {columns:,} cells"
        )
        fix = "an array, `index` and `xy` have the row first, and a transform has the column first"
        journal.warn("axes_swapped", Site(file, node.lineno, "cells"), effect, fix)


@on("geometry_mask")
def outside_taken_for_inside(call: Call) -> None:
    statement = source.statement(call.site)
    if call.get("invert") or not isinstance(statement, ast.Assign):
        return
    name = getattr(statement.targets[0], "id", "")
    if source.called_name(statement.value) != "geometry_mask" or not name:
        return
    words, code = source.words(name), source.whole(call.site.file)
    is_called_inside = bool({"in", "inside", "within"} & set(words)) and "not" not in words
    is_read = re.search(rf"\[{name}\](?!\s*=[^=])|\b{name} &|& {name}\b", code)
    is_negated = re.search(rf"~\s*{name}\b|logical_not\({name}", code)
    is_called_outside = re.search("out|not|off|excl|away|free|clear", name)
    if is_called_inside or (is_read and not is_negated and not is_called_outside):
        effect = (
            f"`{name}` is true in the {plural(int(np.count_nonzero(call.result)), 'cell')} "
            "outside the shapes, and is used as if it marked those inside"
        )
        call.warn("mask_inverted", effect, "pass `invert=True`")


@looking_back(ast.Subscript)
def places_off_the_raster_wrap_round(node: Any, scope: Scope) -> None:
    """NumPy counts a negative row or column from the other edge."""
    index = source.index_of(node)
    if not cells.reads or not isinstance(index, ast.Tuple):
        return
    if not _ROW_FIRST.fullmatch(", ".join(getattr(part, "id", "") for part in index.elts)):
        return
    places = [scope.value(part) for part in index.elts]
    if len(places) == 2 and all(isinstance(x, (list, np.ndarray)) for x in places):
        is_outside = (np.asarray(places) < 0).any(axis=0)
        if is_outside.any() and not re.search(
            r"(rows?|cols?) (>=|<) 0|0 <= ", source.whole(scope.file)
        ):
            effect = (
                f"{out_of(int(is_outside.sum()), is_outside.size, 'place')} lie above or left of "
                "the raster, and take a cell from its opposite edge"
            )
            fix = "leave out the places whose row or column is negative"
            scope.warn("grids_not_aligned", node, "cells", effect, fix)


@on("geometry_mask", "rasterize")
def cells_counted_in_several_zones(call: Call) -> None:
    """The call is in a loop over zones, and the script turns their cells into areas."""
    if not call.get("all_touched") or call.result.size > cells.MOST_CELLS // 10:
        return
    if not isinstance(call.subject, list) or "out" in call.given or call.get("fill"):
        return
    if not source.mentions("(cell|pixel|px)_?(area|km2|ha|m2)"):
        return
    touched = call.result != 0
    centres = getattr(rasterio.features, call.name)(**{**call.given, "all_touched": False}) != 0
    if call.name == "geometry_mask" and not call.get("invert"):
        touched, centres = ~touched, ~centres
    inside, met = _covered.get(call.site, (False, False))
    if np.shape(met) not in ((), touched.shape):
        return
    if (twice := int((met & touched).sum())) and not (inside & centres).any():
        effect = (
            f"with `all_touched`, a zone shares {plural(twice, 'cell')} with earlier zones that it "
            f"does not overlap, and has {touched.sum() / max(centres.sum(), 1):.3g} times its cells"
        )
        call.warn("repeated_rows_added", effect, "leave out `all_touched`, or use exactextract")
    _covered[call.site] = inside | centres, met | touched


@on("reproject", "zonal_stats")
def cells_turned_upside_down(call: Call) -> None:
    array = call.subject if call.name == "reproject" else call.get("raster")
    transform = call.get("src_transform", call.get("affine"))
    if not isinstance(array, np.ndarray):
        return
    for read in (x for x in cells.reads if x.shape == array.shape and x.transform == transform):
        as_given, turned = (
            np.mean(x.flat[read.spots] == read.values) for x in (array, array[::-1])
        )
        if turned > 0.95 and as_given < 0.8:
            effect = f"the {read.shape[0]:,} rows of {read.name} are reversed, and keep its "
            call.warn("grids_not_aligned", effect + "transform", "do not flip the array")

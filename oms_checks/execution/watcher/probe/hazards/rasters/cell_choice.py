"""The wrong cells are taken: rows for columns, or those outside a shape for those inside it."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np

from ... import journal, source
from ...calls import WRITERS
from ...describing import plural
from ...journal import Site
from ...wrapping import Call, on
from . import cells

_COLUMN_FIRST = re.compile(r"\(?(cols?|columns?)\b[^,]*, (rows?)\b[^,]*")
_ROW_FIRST = re.compile(r"\(?(rows?)\b[^,]*, (cols?|columns?)\b[^,]*")


def _exchanged(file: str, node: Any) -> Any:
    """The pair in this node that has its row and its column the wrong way round."""
    if isinstance(node, ast.Assign) and isinstance(pair := node.targets[0], ast.Tuple):
        if source.called_name(node.value) in ("index", "rowcol"):
            return _COLUMN_FIRST.fullmatch(source.segment(file, pair))
        if re.match(r"~[\w.]+ \* ", source.segment(file, node.value)):
            return _ROW_FIRST.fullmatch(source.segment(file, pair))
    elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple):
        return _COLUMN_FIRST.fullmatch(source.segment(file, node.slice))
    elif source.called_name(node) == "xy" and len(node.args) >= 2:
        pair_written = ", ".join(source.segment(file, x) for x in node.args[-2:])
        return _COLUMN_FIRST.fullmatch(pair_written)
    return None


@on("write", *WRITERS.split())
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

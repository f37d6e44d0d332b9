"""Arithmetic on bands. NumPy's operators cannot be wrapped, so it is found in the project's code.

When a result is written, the variables that the code has combined are looked up, and the effect is
worked out from their values. None of the project's code is evaluated.
"""

from __future__ import annotations

import ast
import operator
from typing import Any

import numpy as np

from ... import journal, source
from ...calls import SAVING
from ...describing import crs_name, figure, out_of
from ...journal import Site
from ...wrapping import Call, on
from .. import scopes
from . import cell_sizes, cells
from .cells import RasterRead

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
_CELL_BY_CELL = {"where", "astype", "filled", "nan_to_num", "isin", "logical_and", "logical_or"}


@on("zonal_stats", *SAVING)
def look_back_at_the_arithmetic(call: Call) -> None:
    if not cells.reads:
        return
    for file, frame, nodes in scopes.running_scopes(call.frame):
        _overflows(file, nodes, frame, None)
        _grids_combined(file, nodes)
        cell_sizes.warn_of_missing_cell_size(file, nodes)
        cell_sizes.typed_in(file, nodes)
        functions = {x.name: x for x in source.nodes(file) if isinstance(x, ast.FunctionDef)}
        for node in nodes:
            if function := functions.get(source.called_name(node)):
                given = zip(function.args.args, node.args)
                known = {
                    a.arg: scopes.value_of(x, frame)
                    for a, x in given
                    if scopes.is_settled(x, node, nodes)
                }
                _overflows(file, list(scopes.nodes_in_scope(function)), frame, known)


def _overflows(file: str, nodes: list[Any], frame: Any, known: dict[str, Any] | None) -> None:
    if known:
        known = {name: value for name, value in known.items() if not scopes.stores(nodes, name)}
    for node in nodes:
        if not isinstance(node, ast.BinOp) or type(node.op) not in _OPERATORS:
            continue
        site = Site(file, node.lineno, source.segment(file, node))
        sides = [scopes.value_of(side, frame, known) for side in (node.left, node.right)]
        arrays = [x for x in sides if isinstance(x, np.ndarray) and x.ndim >= 2]
        if not arrays or len(arrays) + sum(type(x) is int for x in sides) < 2:
            continue
        if any(x.dtype.kind not in "iu" or x.dtype.itemsize > 2 for x in arrays):
            continue
        if not scopes.is_settled(node, node, nodes) or _is_guarded(site, node):
            continue
        if arrays[0].shape != arrays[-1].shape or not journal.is_new(("maths", site)):
            continue
        apply = _OPERATORS[type(node.op)]
        taken = apply(*sides)
        true = apply(*(x if type(x) is int else x.astype(np.int64) for x in sides))
        wrong = np.ma.filled(taken != true, False)
        for nodata in {read.nodata for read in cells.reads} - {None}:
            for array in arrays:
                wrong &= np.ma.getdata(array) != nodata
        if wrong.any():
            effect = (
                f"the result does not fit in {taken.dtype} in "
                f"{out_of(int(wrong.sum()), wrong.size, 'cell')}: "
                f"{figure(true[wrong][0])} became {figure(taken[wrong][0])}"
            )
            fix = 'convert the bands with `astype("float32")` first'
            journal.warn("integer_overflow", site, effect, fix)


def _is_guarded(site: Site, node: Any) -> bool:
    """As in `where(a > b, a - b, 0)`."""
    sides = {ast.dump(node.left), ast.dump(node.right)}
    return any(
        isinstance(x, ast.Compare) and {ast.dump(x.left), ast.dump(x.comparators[0])} == sides
        for x in source.nodes(site.file)
    )


def _grids_combined(file: str, nodes: list[Any]) -> None:
    if source.mentions("reproject|WarpedVRT|roll|flip"):
        return
    grids: dict[str, list[RasterRead]] = {}

    def reads_in(node: Any) -> list[RasterRead]:
        if isinstance(node, ast.Name):
            return grids.get(node.id, [])
        if isinstance(node, ast.Call) and source.called_name(node) in _CELL_BY_CELL:
            parts = [getattr(node.func, "value", None), *node.args]
        elif isinstance(node, (ast.BinOp, ast.Compare, ast.UnaryOp, ast.Subscript)):
            parts = list(ast.iter_child_nodes(node))
        else:
            return []
        if isinstance(node, ast.Subscript) and ":" in source.segment(file, node):
            return []  # the script lines the grids up itself
        found = [read for part in parts for read in reads_in(part)]
        for other in found[1:]:
            _compare_grids(Site(file, node.lineno, source.segment(file, node)), found[0], other)
        return found[:1]

    for node in nodes:
        if isinstance(node, ast.Assign):
            target = node.targets[0]
            target = target.elts[0] if isinstance(target, ast.Tuple) else target
            lines = [(file, n) for n in range(node.lineno, (node.end_lineno or node.lineno) + 1)]
            here = [read for read in cells.reads if any(line in read.lines for line in lines)]
            if isinstance(target, ast.Name):
                grids[target.id] = here if len(here) == 1 else reads_in(node.value)
        elif isinstance(node, (ast.BinOp, ast.Subscript, ast.Call)):
            reads_in(node)


def _compare_grids(site: Site, one: RasterRead, another: RasterRead) -> None:
    if one.shape != another.shape or one.name == another.name:
        return
    if (shift := cells.shift(one.transform, another.transform, one.shape)) >= 0.5:
        effect = f"{one.name} and {another.name} are combined cell by cell, but their grids "
        if one.crs != another.crs:
            effect += f"are in {crs_name(one.crs)} and {crs_name(another.crs)}"
        else:
            effect += f"lie up to {figure(shift)} cells apart"
        fix = "resample one onto the other's grid with `rasterio.warp.reproject`"
        journal.warn("grids_not_aligned", site, effect, fix)

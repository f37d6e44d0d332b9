"""Arithmetic on bands. NumPy's operators cannot be wrapped, so it is found in the project's code.

When a result is written, the variables that the code has combined are looked up, and the effect is
worked out from their values. None of the project's code is evaluated.
"""

from __future__ import annotations

import ast
import operator
from typing import Any, Iterator

import numpy as np

from .. import journal, source
from ..calls import WRITERS
from ..describing import counted, crs_name, figure
from ..journal import Site
from ..wrapping import Call, on
from . import cell_sizes, cells
from .cells import Read

_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
_CELL_BY_CELL = {"where", "astype", "filled", "nan_to_num", "isin", "logical_and", "logical_or"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def value_of(node: Any, frame: Any, known: dict[str, Any] | None = None) -> Any:
    """The value of a name, a whole number or a band such as `bands[3]`; otherwise None."""
    if isinstance(node, ast.Name):
        if known is not None:
            return known.get(node.id)
        return frame.f_locals.get(node.id, frame.f_globals.get(node.id))
    if isinstance(node, ast.Constant) and type(node.value) is int:
        return node.value
    if isinstance(node, ast.Subscript):
        part: Any = node.slice
        index = value_of(part.value if type(part).__name__ == "Index" else part, frame, known)
        stack = value_of(node.value, frame, known)
        if isinstance(stack, np.ndarray) and stack.ndim == 3 and type(index) is int:
            return stack[index] if index < len(stack) else None
    return None


def _inside(scope: Any) -> Iterator[Any]:
    """The nodes of a module or a function, without those of the functions that it defines."""
    for node in ast.iter_child_nodes(scope):
        if not isinstance(node, _FUNCTIONS):
            yield node
            yield from _inside(node)


def _scopes(frame: Any) -> Iterator[tuple[str, Any, list[Any]]]:
    """For each running piece of the project's code: its file, its frame and its nodes so far."""
    while frame:
        if file := journal.own_files[frame.f_code.co_filename]:
            name, line = frame.f_code.co_name, frame.f_lineno
            scopes: list[Any] = [source.parsed(file)[1]] if name == "<module>" else []
            scopes += [
                node
                for node in source.nodes(file)
                if isinstance(node, ast.FunctionDef)
                if node.name == name and node.lineno <= line <= (node.end_lineno or line)
            ]
            for scope in scopes[:1]:
                yield file, frame, [x for x in _inside(scope) if getattr(x, "lineno", 1e9) <= line]
        frame = frame.f_back


@on("write", "zonal_stats", *WRITERS.split())
def look_back_at_the_arithmetic(call: Call) -> None:
    for file, frame, nodes in _scopes(call.frame) if cells.reads else ():
        _overflows(file, nodes, frame, None)
        _grids_combined(file, nodes)
        cell_sizes.left_out(file, nodes)
        cell_sizes.typed_in(file, nodes)
        functions = {x.name: x for x in source.nodes(file) if isinstance(x, ast.FunctionDef)}
        for node in nodes:
            if function := functions.get(source.called_name(node)):
                given = zip(function.args.args, node.args)
                known = {a.arg: value_of(x, frame) for a, x in given if _is_settled(x, node, nodes)}
                _overflows(file, list(_inside(function)), frame, known)


def _stores(nodes: list[Any], name: str) -> list[int]:
    """The lines that give this name a value, or change its cells."""
    targets = (x for x in nodes if isinstance(getattr(x, "ctx", None), ast.Store))
    return [x.lineno for x in targets if getattr(getattr(x, "value", x), "id", None) == name]


def _is_settled(operand: Any, user: Any, nodes: list[Any]) -> bool:
    """Whether it still has the value that it had there."""
    names = [x.id for x in ast.walk(operand) if isinstance(x, ast.Name)]
    return all(line < user.lineno for name in names for line in _stores(nodes, name))


def _overflows(file: str, nodes: list[Any], frame: Any, known: dict[str, Any] | None) -> None:
    if known:
        known = {name: value for name, value in known.items() if not _stores(nodes, name)}
    for node in nodes:
        if not isinstance(node, ast.BinOp) or type(node.op) not in _OPERATORS:
            continue
        site = Site(file, node.lineno, source.segment(file, node))
        sides = [value_of(side, frame, known) for side in (node.left, node.right)]
        arrays = [x for x in sides if isinstance(x, np.ndarray) and x.ndim >= 2]
        if not arrays or len(arrays) + sum(type(x) is int for x in sides) < 2:
            continue
        if any(x.dtype.kind not in "iu" or x.dtype.itemsize > 2 for x in arrays):
            continue
        if not _is_settled(node, node, nodes) or _is_guarded(site, node):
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
                f"the result does not fit in {taken.dtype} in {int(wrong.sum()):,} of "
                f"{counted(wrong.size, 'cell')}: {figure(true[wrong][0])} became "
                f"{figure(taken[wrong][0])}"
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
    grids: dict[str, list[Read]] = {}

    def reads_in(node: Any) -> list[Read]:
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


def _compare_grids(site: Site, one: Read, another: Read) -> None:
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

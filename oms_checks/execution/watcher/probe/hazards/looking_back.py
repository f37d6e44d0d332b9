"""Examine the code that has run, each time that the pipeline saves a result.

The operators of NumPy and the calls of compiled libraries cannot be wrapped. So we find them in the
project's code, and look up the variables that they name. None of that code is evaluated.
"""

from __future__ import annotations

import ast
import operator
from numbers import Real
from typing import Any, Callable, Iterator

import numpy as np

from .. import journal, source
from ..calls import SAVING
from ..describing import is_a, is_frame, is_table
from ..journal import Site
from ..wrapping import Call, on, run_silently
from . import scopes

_MOST_VALUES = 5_000_000
_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_SAME_VALUES = ("values", "to_numpy", "ravel", "flatten", "copy")


class Scope:
    """A module or a function of the project's code."""

    def __init__(self, file: str, frame: Any, nodes: list[Any]) -> None:
        self.file, self.nodes = file, nodes
        self.frame = frame  # None for a function that is not running, whose variables are gone
        self._changes: dict[str, list[tuple[int, str | None]]] = {}
        for node in nodes:
            for name, column in _changed_by(node):
                self._changes.setdefault(name, []).append((node.lineno, column))

    def text(self, node: Any) -> str:
        return source.segment(self.file, node)

    def warn(self, code: str, node: Any, call: str, effect: str, fix: str) -> None:
        source.warn_unless_reported(code, Site(self.file, node.lineno, call), effect, fix)

    def definition(self, node: Any) -> Any:
        """For a name, the expression that was last assigned to it. Any other node is its own."""
        if not isinstance(node, ast.Name):
            return node
        earlier = [line for line, _ in self._changes.get(node.id, ()) if line < node.lineno]
        found: Any = source.statement(Site(self.file, max(earlier), "")) if earlier else None
        is_plain = isinstance(found, ast.Assign) and isinstance(found.targets[0], ast.Name)
        return found.value if is_plain else node

    def value(self, node: Any) -> Any:
        """The value of a number, a variable or a column. None if it may have changed since."""
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            number = self.value(node.operand)
            return -number if isinstance(number, Real) else None
        if isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC:
            sides = self.value(node.left), self.value(node.right)
            are_numbers = all(isinstance(side, Real) and side for side in sides)
            return _ARITHMETIC[type(node.op)](*sides) if are_numbers else None
        inner = node.func if isinstance(node, ast.Call) else node
        if isinstance(inner, ast.Attribute) and inner.attr in _SAME_VALUES:
            return self.value(inner.value)
        if self.frame is None or not isinstance(node, (ast.Name, ast.Attribute, ast.Subscript)):
            return None
        return None if self._is_changed(node) else scopes.variable_or_column(node, self.frame)

    def numbers(self, node: Any) -> Any:
        """The same, as an array, if it is an array or a column of numbers."""
        found = self.value(node)
        if is_a(found, "DataArray") and not found.variable._in_memory:
            return None
        is_array = isinstance(found, np.ndarray) or is_a(found, "DataArray", "Series")
        if not is_array or found.dtype.kind not in "iuf" or not 0 < found.size <= _MOST_VALUES:
            return None
        if is_table(found):
            return found.to_numpy(dtype=float, na_value=np.nan)
        return None if is_a(found, "MaskedArray") else np.asarray(found)

    def _is_changed(self, node: Any) -> bool:
        holder = node if isinstance(node, ast.Name) else node.value
        if not isinstance(holder, ast.Name):
            return True
        column = source.column_in(node) or getattr(node, "attr", None)
        is_kept_whole = column is None and is_frame(scopes.value_of(holder, self.frame))
        later = [x for line, x in self._changes.get(holder.id, ()) if line >= node.lineno]
        return any(x is None or (x == column and not is_kept_whole) for x in later)


def _changed_by(node: Any) -> Iterator[tuple[str, str | None]]:
    """The variables that a node sets or changes, each with the column if it is only that."""
    targets = [node] if isinstance(getattr(node, "ctx", None), ast.Store) else []
    for item in node.keywords if isinstance(node, ast.Call) else ():
        if item.arg in ("out", "inplace"):
            targets.append(item.value if item.arg == "out" else node.func)
    for target in targets:
        holder = target
        while isinstance(holder, (ast.Subscript, ast.Attribute)):
            holder = holder.value
        if isinstance(holder, ast.Name):
            yield holder.id, source.column_in(target)


Examiner = Callable[[Any, Scope], None]
_examiners: list[tuple[tuple[type, ...], Examiner]] = []


def looking_back(*kinds: type) -> Callable[[Examiner], Examiner]:
    """Have a function examine each node of these kinds, once."""

    def register(examiner: Examiner) -> Examiner:
        _examiners.append((kinds, examiner))
        return examiner

    return register


@on(*SAVING)
def look_back(call: Call) -> None:
    found = [Scope(*running) for running in scopes.running_scopes(call.frame)]
    functions = (x for x in source.nodes(call.site.file) if isinstance(x, ast.FunctionDef))
    running = {scope.frame.f_code.co_name for scope in found}
    named = {x.id for x in source.nodes(call.site.file) if isinstance(x, ast.Name)}
    for function in (x for x in functions if x.name in named - running):
        nodes = [x for x in scopes.nodes_in_scope(function) if hasattr(x, "lineno")]
        found.append(Scope(call.site.file, None, nodes))
    for scope in found:
        for kinds, examiner in _examiners:
            for node in scope.nodes:
                if isinstance(node, kinds) and journal.is_new((examiner, node, not scope.frame)):
                    run_silently(examiner, node, scope)

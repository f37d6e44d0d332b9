"""Look up the variables that the project's running code names. None of that code is evaluated."""

from __future__ import annotations

import ast
from typing import Any, Iterator

import numpy as np

from .. import journal, source
from ..describing import is_a, is_frame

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
        index = value_of(source.index_of(node), frame, known)
        stack = value_of(node.value, frame, known)
        if isinstance(stack, np.ndarray) and stack.ndim == 3 and type(index) is int:
            return stack[index] if index < len(stack) else None
    return None


def nodes_in_scope(scope: Any) -> Iterator[Any]:
    """The nodes of a module or a function, without those of the functions that it defines."""
    for node in ast.iter_child_nodes(scope):
        if not isinstance(node, _FUNCTIONS):
            yield node
            yield from nodes_in_scope(node)


def running_scopes(frame: Any) -> Iterator[tuple[str, Any, list[Any]]]:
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
                so_far = [x for x in nodes_in_scope(scope) if getattr(x, "lineno", 1e9) <= line]
                yield file, frame, so_far
        frame = frame.f_back


def stores(nodes: list[Any], name: str) -> list[int]:
    """The lines that give this name a value, or change its cells."""
    targets = (x for x in nodes if isinstance(getattr(x, "ctx", None), ast.Store))
    return [x.lineno for x in targets if getattr(getattr(x, "value", x), "id", None) == name]


def is_settled(operand: Any, user: Any, nodes: list[Any]) -> bool:
    """Whether it still has the value that it had there."""
    names = [x.id for x in ast.walk(operand) if isinstance(x, ast.Name)]
    return all(line < user.lineno for name in names for line in stores(nodes, name))


def variable_or_column(node: Any, frame: Any) -> Any:
    """The value of `name`, `table.column` or `table["column"]`; otherwise None."""
    if isinstance(node, ast.Name):
        return value_of(node, frame)
    column = getattr(node, "attr", None) or source.column_in(node)
    if not isinstance(column, str) or not isinstance(node.value, ast.Name):
        return None
    table = value_of(node.value, frame)
    if is_a(table, "Dataset", "DataArray"):
        return (
            table[column] if column in {*table.coords, *getattr(table, "data_vars", ())} else None
        )
    return table.get(column) if is_frame(table) else None

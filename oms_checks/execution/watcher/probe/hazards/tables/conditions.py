"""A condition such as `a & b | c`, whose `|` lets rows or cells escape the other tests."""

from __future__ import annotations

import ast
import operator
from typing import Any

import numpy as np

from ... import journal, source
from ...calls import SAVING
from ...describing import is_table, plural
from ...journal import Site
from ...source import is_operation
from ...wrapping import Call, on
from .. import scopes

_OPERATORS: dict[Any, Any] = {ast.BitAnd: operator.and_, ast.BitOr: operator.or_}
_OPERATORS.update({ast.Lt: operator.lt, ast.LtE: operator.le, ast.Eq: operator.eq})
_OPERATORS.update({ast.Gt: operator.gt, ast.GtE: operator.ge, ast.NotEq: operator.ne})


@on("filter")
def filter_without_brackets(call: Call) -> None:
    if statement := source.statement(call.site):
        for node in ast.walk(statement):
            _examine(call.site.file, node, call.frame)


@on(*SAVING)
def look_back_at_the_conditions(call: Call) -> None:
    for file, frame, nodes in scopes.running_scopes(call.frame):
        for node in nodes:
            if is_operation(node, ast.BitOr) and scopes.is_settled(node, node, nodes):
                _examine(file, node, frame)


def _examine(file: str, node: Any, frame: Any) -> None:
    if not is_operation(node, ast.BitOr):
        return
    if is_operation(node.left, ast.BitAnd) == is_operation(node.right, ast.BitAnd):
        return
    if is_operation(node.left, ast.BitAnd):
        both, alone, others = node.left, node.right, node.left.left
        is_bracketed = (both.lineno, both.col_offset) != (node.lineno, node.col_offset)
    else:
        both, alone, others = node.right, node.left, node.right.right
        is_bracketed = both.end_col_offset != node.end_col_offset
    if is_bracketed or is_operation(alone, ast.BitOr):
        return
    passes, required = _value(alone, frame), _value(others, frame)
    if passes is None or required is None or np.shape(passes) != np.shape(required):
        return
    if escaped := int(np.count_nonzero(np.asarray(passes, bool) & ~np.asarray(required, bool))):
        things = plural(escaped, "cell" if np.ndim(passes) > 1 else "row")
        effect = (
            f"`&` is worked out before `|`, so `{source.segment(file, alone)}` lets in {things} "
            f"that fail `{source.segment(file, others)}`"
        )
        site = Site(file, node.lineno, "|")
        journal.warn("brackets_missing", site, effect, "put brackets round what belongs together")


def _value(node: Any, frame: Any) -> Any:
    """The value of comparisons of variables, columns and constants. Anything else gives None."""
    if isinstance(node, ast.Constant):
        return node.value
    kind: type
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        kind, sides = type(node.ops[0]), (node.left, node.comparators[0])
    elif isinstance(node, ast.BinOp):
        kind, sides = type(node.op), (node.left, node.right)
    else:
        found = scopes.variable_or_column(node, frame)
        return found if is_table(found) or isinstance(found, (np.ndarray, int, float)) else None
    left, right = (_value(side, frame) for side in sides)
    if kind not in _OPERATORS or left is None or right is None:
        return None
    return _OPERATORS[kind](left, right)

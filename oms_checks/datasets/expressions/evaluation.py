"""Evaluate a condition on whole columns, with SQL's three truth values.

Numbers and truths are floats in which NaN is null: 1 is true, 0 false and NaN unknown. Text is an
array of objects in which None is null. Division by zero gives null.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from oms_checks.core.errors import ColumnUnusable
from oms_checks.datasets import arrays, values
from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.expressions.syntax import COMPARISONS, Node

Column = Callable[[str], Any]
_NOISE = 1e-12  # relative: fractions this close are equal
_TESTS = dict(zip(COMPARISONS, ["eq", "ne", "lt", "le", "gt", "ge"], strict=True))
_ARITHMETIC: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": np.fmod,
}


def cells(column: Any) -> Any:
    """An Arrow array in the form that `truth` takes."""
    if (
        arrays.is_numeric(column.type)
        or pa.types.is_boolean(column.type)
        or pa.types.is_null(column.type)
    ):
        return arrays.floats(column)
    encoded = values.as_text(column).dictionary_encode()
    texts = arrays.objects([*encoded.dictionary.to_pylist(), None])
    return texts[np.where(arrays.nulls(column), -1, arrays.integers(encoded.indices))]


def truth(node: Node, column: Column, rows: int) -> Floats:
    """For each row: 1, 0, or NaN where nulls leave the condition unknown."""
    with np.errstate(all="ignore"):
        return np.broadcast_to(as_number(_value(node, column)), rows)


def _value(node: Node, column: Column) -> Any:
    kind, operands = node.operator, node.operands
    if kind == "column":
        return column(operands[0])
    if kind == "value":
        return np.array(operands, object if isinstance(operands[0], str) else float)
    parts = [_value(operand, column) for operand in operands]
    if kind in _TESTS:
        return _compare(kind, *parts)
    if kind == "IN":
        return reduce(_either, (_compare("=", parts[0], option) for option in parts[1:]))
    if kind == "IS NULL":
        return _is_null(parts[0]).astype(float)
    numbers = [as_number(part) for part in parts]
    if kind in _ARITHMETIC:
        result = _ARITHMETIC[kind](*numbers)
        return np.where(numbers[1] == 0, np.nan, result) if kind in "/%" else result
    if kind == "ABS":
        return np.abs(numbers[0])
    truths = [np.abs(np.sign(number)) for number in numbers]
    if kind == "OR":
        return reduce(_either, truths)
    return 1 - reduce(_either, truths if kind == "NOT" else [1 - item for item in truths])


def _either(first: Any, second: Any) -> Any:
    return np.where((first == 1) | (second == 1), 1.0, first + second)


def _compare(sign: str, left: Any, right: Any) -> Any:
    unknown = _is_null(left) | _is_null(right)
    if left.dtype == right.dtype == object:
        left, right = (np.where(_is_null(side), "", side) for side in (left, right))
    else:
        left, right = as_number(left), as_number(right)
        noise = (np.abs(left - right) <= _NOISE * np.abs(right)) & (
            (left % 1 != 0) | (right % 1 != 0)
        )
        left = np.where(noise & np.isfinite(right), right, left)
    return np.where(unknown, np.nan, getattr(operator, _TESTS[sign])(left, right).astype(float))


def _is_null(value: Any) -> Any:
    return np.equal(value, np.array(None)) if value.dtype == object else np.isnan(value)


def as_number(value: Any) -> Any:
    if value.dtype != object:
        return value
    spelt = {"true": 1, "false": 0, "True": 1, "False": 0, "TRUE": 1, "FALSE": 0}
    try:
        return np.array([spelt.get(item, item) for item in value.tolist()], float)
    except ValueError as error:
        fix = "quote the value to compare it as text, or store the column as numbers"
        raise ColumnUnusable(f"text is used as a number ({error})", fix=fix) from None

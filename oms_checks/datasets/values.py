"""Compare a column's values with one that a manifest states.

Numbers are compared as numbers, so 2 equals 2.0. Everything else is compared as text, so the code
"007" does not equal 7.
"""

import re
from collections.abc import Iterable
from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oms_checks.core.errors import ColumnUnusable
from oms_checks.core.jsonable import canonical_text
from oms_checks.core.text import parse_time
from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats, Mask

NUMBER = (
    r"^[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?$"  # no leading zeros: those mark a code
)


def as_text(column: pa.Array) -> pa.Array:
    """Any column as text. Nested values become JSON with sorted keys, and bytes hexadecimal."""
    kind = column.type
    if pa.types.is_nested(kind) or arrays.is_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return arrays.from_texts([_spell(value) for value in column.to_pylist()])
    return column.cast(pa.large_string())


def as_numbers(column: pa.Array, name: str) -> Floats:
    """A column of numbers, or of numbers stored as text. Nulls are NaN."""
    if arrays.is_numeric(column.type) or pa.types.is_null(column.type):
        return arrays.floats(column)
    if arrays.is_text(column.type):
        try:
            return arrays.floats(pc.utf8_trim_whitespace(column).cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    raise ColumnUnusable(f"column {name!r} holds {column.type} values that are not numbers")


def matches_any(column: pa.Array, options: Iterable[object]) -> Mask:
    return np.asarray(np.any([matches(column, value) for value in options], axis=0))


def matches(column: pa.Array, value: object) -> Mask:
    """Where the column holds `value`. None matches nulls."""
    if value is None:
        return arrays.nulls(column)
    if arrays.is_numeric(column.type):
        return _matches_number(column, value)
    if pa.types.is_temporal(column.type) and not pa.types.is_time(column.type):
        return _matches_time(column, value)
    text = as_text(column)
    if isinstance(value, bool) or pa.types.is_boolean(column.type):
        spelt = str(value).lower()
        if pa.types.is_boolean(column.type):
            spelt = {"1": "true", "0": "false"}.get(spelt, spelt)
        return _equal_text(pc.utf8_lower(text), spelt)
    if isinstance(value, datetime):  # stored as text, in any ISO 8601 spelling
        same = [
            item for item in pc.unique(text).to_pylist() if parse_time(item) == parse_time(value)
        ]
        return arrays.mask(pc.is_in(text, arrays.from_texts(same)))
    found = _equal_text(text, _spell(value) or "")
    if isinstance(value, int | float):
        numeric = np.flatnonzero(arrays.matching(text, NUMBER))
        numbers = arrays.floats(arrays.take(text, numeric))
        found[numeric[(numbers == value) & (abs(value) < 2**53)]] = True
    return found


def _matches_number(column: pa.Array, value: object) -> Mask:
    if isinstance(value, str) and re.match(NUMBER, value.strip()):
        value = int(value) if value.strip().lstrip("+-").isdigit() else float(value)
    if not isinstance(value, int | float):
        return np.zeros(len(column), bool)
    if isinstance(value, int) and abs(value) >= 2**53 and not pa.types.is_floating(column.type):
        return _equal_text(as_text(column), str(value))  # too long for a float to hold exactly
    return np.asarray(arrays.floats(column) == float(value))


def _matches_time(column: pa.Array, value: object) -> Mask:
    moment = parse_time(value)
    if moment is None or pa.types.is_duration(column.type):
        return np.zeros(len(column), bool)
    stamps = column.cast(pa.timestamp("us", getattr(column.type, "tz", None)), safe=False)
    wanted = round(moment.timestamp() * 1e6)
    return np.asarray((arrays.integers(stamps) == wanted) & ~arrays.nulls(column))


def _equal_text(text: pa.Array, value: str) -> Mask:
    return arrays.mask(pc.equal(text, arrays.from_texts([value])[0]))


def _spell(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, date | datetime):
        return value.isoformat()
    return canonical_text(value)

"""Compare numbers, cells and JSON documents. Numeric text is a number, and a Boolean is not."""

import math
import operator
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from typing import Any

from oms_checks.core.jsonable import canonical_text, jsonable
from oms_checks.core.text import brief, listing
from oms_checks.datasets.compare.documents import ABSENT, differing_values
from oms_checks.evaluation.bench.compare.rules import Item, JsonCheck, NumberTolerance, Strict

Number = int | float
_NUMERIC = re.compile(r"[+-]?(\d{1,300}+\.?\d*+|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_ORDER = {"<": operator.lt, "<=": operator.le, ">=": operator.ge, ">": operator.gt}


def number(value: Any) -> Number | None:
    if isinstance(value, str) and _NUMERIC.fullmatch(text := value.strip()):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    if isinstance(value, Decimal):
        return float(value)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def cell(value: Any) -> Any:
    """A table's value as None, a number or text, so that every format spells it alike."""
    if (found := number(value)) is not None:
        return None if found != found else found
    if isinstance(value, list | dict):
        return canonical_text(value)
    text = str(jsonable(value)).strip()
    word = text.lower()
    return (
        None if word in ("", "null", "none", "nan") else word if word in ("true", "false") else text
    )


def same(one: Any, other: Any, tolerance: NumberTolerance) -> bool:
    a, b = number(one), number(other)
    if a is None or b is None:
        return type(one) is type(other) and bool(one == other)
    if a == b or not all(abs(x) < math.inf and abs(x) < 1e300 for x in (a, b)):
        return a == b
    return abs(a - b) <= max(tolerance.absolute, tolerance.relative * max(abs(a), abs(b)))


def format_value(value: Any) -> str:
    return "absent" if value is ABSENT else brief(value)


def compare_json(candidate: Any, reference: Any, strict: Strict) -> Iterator[Item]:
    if strict.json_checks:
        yield from (_holds(candidate, check) for check in strict.json_checks)
        return
    tolerance = NumberTolerance(
        absolute=strict.absolute_tolerance, relative=strict.relative_tolerance
    )
    found = _differences(candidate, reference, tolerance)
    yield Item(
        "value", not found, listing(found, most=4, separator="; ") or "it is the reference's"
    )


def _differences(got: Any, wanted: Any, tolerance: NumberTolerance) -> list[str]:
    found = differing_values(got, wanted, partial(same, tolerance=tolerance), lambda a, b: b | a)
    return [f"${at} is {format_value(a)}, not {format_value(b)}" for at, a, b in found]


def _holds(document: Any, check: JsonCheck) -> Item:
    value = document
    try:
        for part in check.path.split("."):
            value = value[int(part)] if isinstance(value, list) else value[part]
    except (LookupError, TypeError, ValueError):
        value = ABSENT
    a, b = number(value), number(check.value)
    if check.operator in _ORDER:
        held = a is not None and b is not None and _ORDER[check.operator](a, b)
    else:
        equal = not _differences(value, check.value, NumberTolerance())
        held = value is not ABSENT and equal == (check.operator == "==")
    wanted = f"{check.operator} {format_value(check.value)}"
    said = f"{check.path} is {format_value(value)}, and must be {wanted}"
    return Item(f"json:{check.path}", bool(held), said)

"""Compare a table with its copy in another format: the same columns, and rows in the same order."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest

from oms_checks.core.text import listing, parse_time, shorten
from oms_checks.datasets import values
from oms_checks.datasets.model import Layer

_TOLERANCE = 1e-9
_TRUTHS = {"true": "1", "false": "0"}


def copy_difference(table: Layer, copy: Layer) -> str | None:
    """The first way in which `copy` differs. Formats differ in types, so text is compared."""
    if not table.columns or not copy.columns:  # JSON without rows has no columns either
        is_empty = not any(next(layer.batches(), None) for layer in (table, copy))
        return None if is_empty else "one of them has no columns"
    if sorted(table.columns) != sorted(copy.columns):
        return f"its columns are {listing(copy.columns)}, not {listing(table.columns)}"
    pairs = zip_longest(_rows(table, table.columns), _rows(copy, table.columns))
    for number, (ours, theirs) in enumerate(pairs):
        if ours is None or theirs is None:
            return f"it has {'more' if ours is None else 'fewer'} rows, from row {number} on"
        for name, first, second in zip(table.columns, ours, theirs, strict=True):
            if first != second and not _mean_the_same(first or "", second or ""):
                return (
                    f"row {number} has {name} {shorten(repr(second))}, not {shorten(repr(first))}"
                )
    return None


def _rows(layer: Layer, names: list[str]) -> Iterator[tuple[str | None, ...]]:
    for batch in layer.batches(names):
        yield from zip(
            *(values.as_text(batch.column(name)).to_pylist() for name in names), strict=True
        )


def _mean_the_same(*texts: str) -> bool:
    first, second = (_TRUTHS.get(text.lower(), text.strip()) for text in texts)
    if first == second or {first.lower(), second.lower()} == {"", "nan"}:
        return True
    if re.match(values.NUMBER, first) and re.match(values.NUMBER, second):
        if first.lstrip("-").isdigit() and second.lstrip("-").isdigit():
            return False  # long ids differ by less than any tolerance
        return math.isclose(float(first), float(second), rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    if first.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return bool(json.loads(first) == json.loads(second))
    moment = parse_time(first) if "-" in first else None
    return moment is not None and moment == parse_time(second)

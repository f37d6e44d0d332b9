"""Find the values of a column that are not of the type declared for it."""

import pyarrow.compute as pc

from oms_checks.core.text import parse_time
from oms_checks.datasets import arrays, values
from oms_checks.datasets.measures import Offenders
from oms_checks.datasets.model import Batch
from oms_checks.datasets.scanning import Measure

_DAY = r"\d{4}-\d\d-\d\d"
TYPES = {
    "string": r"(?s).*",
    "integer": r"[+-]?\d+(\.0*)?",
    "number": r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?",
    "boolean": r"(?i)true|false|0|1",
    "date": rf"{_DAY}([T ]00:00:00(\.0+)?)?",
    "datetime": rf"{_DAY}([T ]\d\d:\d\d.*)?",
}


def _mistyped(batch: Batch, name: str, kind: str) -> Offenders:
    column = batch.column(name)
    text = pc.utf8_trim_whitespace(values.as_text(column))
    fits = arrays.matching(text, f"^(?:{TYPES[kind]})$")
    if kind == "integer" and arrays.is_numeric(column.type):
        fits = arrays.floats(column) % 1 == 0
    if kind in ("date", "datetime"):  # the right shape may still be 30 February
        unreal = [value for value in pc.unique(text).to_pylist() if not parse_time(value)]
        fits &= ~arrays.mask(pc.is_in(text, arrays.from_texts(unreal)))
    blank = arrays.nulls(column) | arrays.matching(text, "^$")
    return Offenders.with_values(batch, ~fits & ~blank, name)


def mistyped(name: str, kind: str) -> Measure[Offenders]:
    return Measure(_mistyped, Offenders(), (name, kind), (name,))


def _summary_rows(batch: Batch, name: str) -> Offenders:
    labels = values.as_text(batch.column(name))
    found = arrays.matching(labels, r"(?i)^((grand |sub)?totals?|sum):?$")
    return Offenders.with_values(batch, found, name)


def summary_rows(name: str) -> Measure[Offenders]:
    """Rows that this column labels as a total of the others."""
    return Measure(_summary_rows, Offenders(), (name,), (name,))

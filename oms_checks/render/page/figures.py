"""The few figures that sum up a result: where it is highest, what is usual, and its total."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oms_checks.core.secrets import Redactor
from oms_checks.core.text import plural
from oms_checks.datasets.arrays import Floats
from oms_checks.render import columns
from oms_checks.render.layers import LayerSummary
from oms_checks.render.maps.shading import short_figure
from oms_checks.render.page.rows import PageTable

_FEW = 4  # rows, which their table shows better than a median does
_UNITS = {"m": "m", "km": "km", "m2": "m²", "km2": "km²", "ha": "ha", "ft": "ft", "pct": "%"}


@dataclass(frozen=True)
class Figure:
    title: str
    value: str
    note: str = ""


def extremes(numbers: dict[str, Floats]) -> set[int]:
    """The rows that the figures name."""
    known = [column for column in numbers.values() if not np.isnan(column).all()]
    return {int(find(column)) for column in known for find in (np.nanargmax, np.nanargmin)}


def figures_of(
    item: LayerSummary, table: PageTable, numbers: dict[str, Floats], hide: Redactor
) -> Iterator[Figure]:
    """A total is given only where the steps or the sources show that the column adds up."""
    size, sums = item.facts["rows"], item.totals.get("sums", {})
    noun = "feature" if item.address.is_vector else "row"
    if not numbers or not size:
        yield Figure(f"{noun.capitalize()}s", f"{size:,}")
    elif not item.address.is_vector and size <= _FEW:
        first, *_ = numbers
        words, unit = _words_and_unit(hide.text(first))
        for row in sorted(table.rows):
            value = table.rows[row][first]
            text = f"{value}{unit}" if value else "no value"
            yield Figure(_row_name(table, row, hide), text, words)
        return
    for name, column in numbers.items():
        known, (words, unit) = column[~np.isnan(column)], _words_and_unit(hide.text(name))
        among = f"of {plural(len(known), noun)}"
        if len(known):
            holder = _rows_with_value(known.max(), column, table, hide)
            yield Figure(f"Highest {words}", short_figure(known.max()) + unit, holder)
        if name in sums and len(known) > 1:
            yield Figure(f"Total {words}", short_figure(known.sum()) + unit, among)
        elif len(known) > _FEW:
            yield Figure(f"Median {words}", short_figure(np.median(known)) + unit, among)
        if len(known) > 1 and len(numbers) == 1:
            holder = _rows_with_value(known.min(), column, table, hide)
            yield Figure(f"Lowest {words}", short_figure(known.min()) + unit, holder)
        if len(known) < size:
            yield Figure(
                f"No value for {words}", f"{size - len(known):,}", f"of {plural(size, noun)}"
            )


def _words_and_unit(name: str) -> tuple[str, str]:
    """`street_length_m` gives "street length" and " m". In `cost_per_km`, km is not the unit."""
    words, _, last = name.replace("_", " ").rpartition(" ")
    if words and last in _UNITS and not {"per", "sq", "square"} & {*words.split()}:
        return words, f" {_UNITS[last]}"
    return name.replace("_", " "), ""


def _row_name(table: PageTable, row: int, hide: Redactor) -> str:
    """By its name or, without one, as in "pump 7"."""
    cells = table.rows.get(row, {})
    if not (known := [name for name in table.naming if cells.get(name)]):
        return table.label(row)
    if columns.is_name(known[0]):
        return str(cells[known[0]])
    return ", ".join(
        f"{re.sub('_id$', '', hide.text(x)).replace('_', ' ')} {cells[x]}" for x in known
    )


def _rows_with_value(value: float, column: Floats, table: PageTable, hide: Redactor) -> str:
    first, *tied = np.flatnonzero(column == value).tolist()
    return _row_name(table, first, hide) + (f", and {plural(len(tied), 'other')}" if tied else "")

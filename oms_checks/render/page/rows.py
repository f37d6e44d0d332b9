"""A layer's rows as text: as many as the page has room for, and an account of what is left out."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from oms_checks.core.text import listing, plural, shorten
from oms_checks.datasets import arrays, values
from oms_checks.datasets.arrays import Floats
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.render import columns
from oms_checks.render.layers import LayerSummary

_MOST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 2000, 60, 120
_CELL_BYTES = 15  # of markup

Cells = dict[str, str | None]  # by column; None for null


@dataclass(frozen=True)
class PageTable:
    names: list[str]  # those that identify a row come first, then the results
    naming: list[str]
    numeric: set[str]
    rows: dict[int, Cells]  # by number in the layer, in the order shown
    sorted_by: str | None
    left_out: list[str]  # sentences

    def label(self, row: int) -> str:
        """Its name and key. A row that has neither is known by its place, counted from 1."""
        cells = self.rows.get(row, {})
        parts = [
            str(cells[name]) if columns.is_name(name) else f"{name} {cells[name]}"
            for name in self.naming
            if cells.get(name)
        ]
        return ", ".join(parts) or f"Row {row + 1:,} (counted from 1)"

    def values(self, row: int, most: int = 6) -> list[tuple[str, str | None]]:
        cells = self.rows.get(row, {})
        return [(name, cells[name]) for name in cells if name not in self.naming][:most]


def numbers_of(address: Address, names: list[str]) -> dict[str, Floats]:
    if not names:
        return {}
    chunks: dict[str, list[Floats]] = {name: [np.empty(0)] for name in names}
    for batch in address.layer.batches(names):
        for name in names:
            chunks[name].append(arrays.floats(batch.column(name)))
    return {name: np.concatenate(parts) for name, parts in chunks.items()}


def table_of(
    project: Project,
    item: LayerSummary,
    numbers: dict[str, Floats],
    needed: Collection[int],
    budget: int,
) -> PageTable:
    """It is sorted by the first of `numbers`, highest first, and always has the `needed` rows."""
    address, size = item.address, item.facts["rows"]
    naming = columns.identifying_columns(project, address)
    computed = columns.computed_columns(project, address)
    wanted = [*naming, *numbers, *computed, *columns.readable_columns(address)]
    names = sorted(
        dict.fromkeys(wanted), key=lambda x: x == address.layer.row_id and x not in naming
    )
    names = names[:_MOST_COLUMNS]
    most = min(_MOST_ROWS, max(10, budget // (2 * _CELL_BYTES * max(1, len(names)))))
    by = next(iter(numbers), None)
    order = np.argsort(-numbers[by], kind="stable") if by else np.arange(size)
    extra = order[most:][np.isin(order[most:], list(needed))].tolist()
    candidates = [*order[:most].tolist(), *extra]
    cells = _read_cells(project, address, names, candidates)
    rows, first = {}, 0
    for row in candidates:
        budget -= sum(len(text or "") + _CELL_BYTES for text in cells[row].values())
        if fits := budget > 0 and first < most:
            first += 1
        if fits or row in needed:
            rows[row] = cells[row]
    left_out = []
    if len(rows) < size:
        which = f"the {first:,} with the highest {by}" if by else f"the first {first:,}"
        if len(rows) > first:
            which += f", and {len(rows) - first:,} named elsewhere on this page"
        left_out.append(
            f"Of {plural(size, 'row')}, the table holds {which}. "
            "Sorting, searching and choosing on the map reach only those."
        )
    if absent := [name for name in address.layer.columns if name not in names]:
        left_out.append(
            f"It leaves out {plural(len(absent), 'column')}: {listing(absent, most=20)}."
        )
    numeric = {field.name for field in address.layer.schema if arrays.is_numeric(field.type)}
    return PageTable(names, naming, numeric, rows, by, left_out)


def _read_cells(
    project: Project, address: Address, names: list[str], wanted: Iterable[int]
) -> dict[int, Cells]:
    rows = np.array(sorted(wanted), np.int64)
    found: dict[int, Cells] = {row: {} for row in rows.tolist()}
    amounts = columns.amount_columns(project, address, names)
    if not (names and len(rows)):
        return found
    for batch in address.layer.batches(names):
        here = rows[(rows >= batch.start) & (rows < batch.start + len(batch))]
        if not len(here):
            continue
        for name in names:
            cells = arrays.take(batch.column(name), here - batch.start)
            texts, nulls = _texts(cells), arrays.nulls(cells)
            for row, text, is_null in zip(here.tolist(), texts, nulls, strict=True):
                found[row][name] = None if is_null else _format_cell(project, text, name in amounts)
        if batch.start + len(batch) > rows[-1]:
            break
    return found


def _texts(cells: Any) -> list[str]:
    """A value may be one that Python cannot hold, such as text that is not UTF-8."""
    try:
        return list(values.as_text(cells).to_pylist())
    except (ValueError, OverflowError, NotImplementedError):
        if len(cells) == 1:
            return ["(cannot be shown)"]
        return [text for row in range(len(cells)) for text in _texts(cells[row : row + 1])]


def _format_cell(project: Project, text: str, is_amount: bool) -> str:
    """A secret is hidden before the text is cut, since half of one would not be recognised."""
    if is_amount and project.redactor.known_hidden(text) == text:
        return f"{int(text):,}" if text.lstrip("-").isdigit() else exact_figure(float(text))
    return shorten(project.redactor.text(text), _LONGEST_CELL)


def exact_figure(number: float) -> str:
    """To seven digits, or to the unit."""
    return f"{number:,.0f}" if 1e6 <= abs(number) < 1e15 else f"{number:,.7g}"

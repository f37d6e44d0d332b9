"""An Excel workbook: each sheet is a table, with its header below any titles as in a CSV file."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
import pyarrow as pa
import pyarrow.compute as pc

from oms_checks.core.errors import DatasetUnreadable, LimitExceeded
from oms_checks.core.limits import BATCH_ROWS, DOCUMENT_BYTES
from oms_checks.datasets import arrays
from oms_checks.datasets.formats import Format
from oms_checks.datasets.model import Dataset, Layer
from oms_checks.datasets.readers.json.records import infer_schema, to_columns
from oms_checks.datasets.readers.tables import csv_styles
from oms_checks.datasets.readers.tables.csv_dialect import header_index

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that it skips

_HEAD_ROWS = 200
_DAY, _MOMENT = re.compile(r"\d{4}-\d\d-\d\d"), re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+")
_DAMAGE = (zipfile.BadZipFile, zlib.error, LookupError, AttributeError, TypeError, SyntaxError)


def read(path: Path) -> Dataset:
    with _workbook(path, formulas=False) as book:
        sheets = sorted(book.worksheets, key=lambda sheet: sheet.sheet_state != "visible")
        return Dataset(path.name, Format.SPREADSHEET, tuple(_layer(path, s.title) for s in sheets))


@contextmanager
def _workbook(path: Path, *, formulas: bool) -> Iterator[Any]:
    try:
        with path.open("rb") as stream:
            if sum(item.file_size for item in zipfile.ZipFile(stream).infolist()) > DOCUMENT_BYTES:
                raise LimitExceeded("it unpacks to more than the limit")
            with closing(
                openpyxl.load_workbook(stream, read_only=True, data_only=not formulas)
            ) as book:
                yield book
    except _DAMAGE as error:
        raise DatasetUnreadable(f"it is not a sound workbook: {error}") from error


def _rows(path: Path, title: str) -> Iterator[list[Any]]:
    """Rows that are not blank. A formula that no program has calculated yet is its own text."""
    with ExitStack() as stack:
        sheets = [stack.enter_context(_workbook(path, formulas=f))[title] for f in (False, True)]
        for sheet in sheets:
            sheet.reset_dimensions()  # what the file states about its size is often wrong
        for results, formulas in zip(sheets[0].rows, sheets[1].values, strict=True):
            cells = [_plain(_value(*pair)) for pair in zip(results, formulas, strict=True)]
            while cells and cells[-1] is None:
                cells.pop()
            if cells:
                yield cells


def _value(cell: Any, formula: Any) -> Any:
    """A formula whose result is empty text has no value either, but it has the type `str`."""
    return formula if cell.value is None and cell.data_type != "str" else cell.value


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return value if value.strip() else None
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()  # a workbook has no type for a day alone
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value) if isinstance(value, timedelta) else getattr(value, "text", value)


def _layer(path: Path, title: str) -> Layer:
    @cache
    def head() -> tuple[int, dict[int, str]]:
        return _header(list(islice(_rows(path, title), _HEAD_ROWS)))

    @cache
    def table() -> Any:
        index, names = head()
        rows = list(islice(_rows(path, title), index + 1, None))
        used = sorted({*names, *(n for row in rows for n, x in enumerate(row) if x is not None)})
        cells = [[row[n] if n < len(row) else None for row in rows] for n in used]
        return pa.Table.from_arrays(_typed(cells), [names.get(n, _unnamed(n)) for n in used])

    def batches(_: Sequence[str]) -> Iterator[Any]:
        yield from table().to_batches(BATCH_ROWS)

    return Layer(title, batches, lambda: table().schema, read_header=lambda: [*head()[1].values()])


def _typed(columns: list[list[Any]]) -> list[Any]:
    """Numbers and dates that were typed as text are read as in a CSV file."""
    found = []
    for cells in map(_with_midnights, columns):
        records = [{"": cell} for cell in cells] or [{"": None}]
        found.append(to_columns(records, infer_schema([records]), [""])[""][: len(cells)])
    texts = {n: pc.utf8_trim_whitespace(x) for n, x in enumerate(found) if arrays.is_text(x.type)}
    styles = csv_styles.choose([list(texts.values())], len(texts), ",")
    for (number, text), style in zip(texts.items(), styles, strict=True):
        has_points = any(isinstance(cell, float) for cell in columns[number])
        if style and not (has_points and style in (csv_styles.COMMA, csv_styles.COMMA_GROUPED)):
            found[number] = style.read(text)
    return found


def _with_midnights(cells: list[Any]) -> list[Any]:
    """Among times of day, a day alone is that day's midnight."""
    if not any(isinstance(cell, str) and _MOMENT.fullmatch(cell) for cell in cells):
        return cells
    return [f"{x}T00:00:00" if isinstance(x, str) and _DAY.fullmatch(x) else x for x in cells]


def _header(rows: list[list[Any]]) -> tuple[int, dict[int, str]]:
    """Which of a sheet's first rows it is, and the name of each column that holds anything."""
    if not rows:
        return 0, {}
    texts = [["" if cell is None else str(cell).strip() for cell in row] for row in rows]
    texts = [row + [""] * (max(map(len, rows)) - len(row)) for row in texts]
    used = [n for n, column in enumerate(zip(*texts, strict=True)) if any(column)]
    index = header_index([[row[n] for n in used] for row in texts])
    used = [n for n in used if any(row[n] for row in texts[index:])]
    return index, {n: texts[index][n] or _unnamed(n) for n in used}


def _unnamed(number: int) -> str:
    return f"(column {number + 1})"

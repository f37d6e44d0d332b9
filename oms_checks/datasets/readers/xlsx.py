"""An Excel workbook: each sheet is a table whose first row names its columns."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import openpyxl
import pyarrow as pa

from oms_checks.core.errors import DatasetUnreadable, LimitExceeded
from oms_checks.core.limits import BATCH_ROWS, DOCUMENT_BYTES
from oms_checks.datasets.formats import Format
from oms_checks.datasets.model import Dataset, Layer
from oms_checks.datasets.readers.records import Record, infer_schema, to_columns

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions that it skips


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
    except (zipfile.BadZipFile, zlib.error, KeyError, IndexError, TypeError, SyntaxError) as error:
        raise DatasetUnreadable(f"it is not a sound workbook: {error}") from error


def _rows(path: Path, title: str) -> Iterator[list[Any]]:
    """Rows that are not blank. A formula that no program has calculated yet is its own text."""
    with ExitStack() as stack:
        sheets = [stack.enter_context(_workbook(path, formulas=f))[title] for f in (False, True)]
        for sheet in sheets:
            sheet.reset_dimensions()  # what the file states about its size is often wrong
        for values, formulas in zip(*(sheet.values for sheet in sheets), strict=True):
            cells = [_plain(f if v is None else v) for v, f in zip(values, formulas, strict=True)]
            while cells and cells[-1] in (None, ""):
                cells.pop()
            if cells:
                yield cells


def _plain(value: Any) -> Any:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()  # a workbook has no type for a day alone
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value) if isinstance(value, timedelta) else getattr(value, "text", value)


def _layer(path: Path, title: str) -> Layer:
    @cache
    def header() -> list[str]:
        return ["" if cell is None else str(cell).strip() for cell in next(_rows(path, title), [])]

    def records() -> Iterator[list[Record]]:
        rows = islice(_rows(path, title), 1, None)
        while batch := list(islice(rows, BATCH_ROWS)):
            if max(map(len, batch)) > len(header()):
                fix = "start the sheet with one row that names every column"
                raise DatasetUnreadable(f"sheet {title!r} has a row longer than its first", fix=fix)
            yield [dict(zip(header(), row, strict=False)) for row in batch]

    @cache
    def types() -> Any:
        return infer_schema(chain([[dict.fromkeys(header())]], records()))

    def batches(columns: Sequence[str]) -> Iterator[Any]:
        for batch in records():
            data = to_columns(batch, types(), columns) or {"": pa.nulls(len(batch))}
            yield pa.RecordBatch.from_arrays(list(data.values()), names=list(data))

    return Layer(
        title, batches, lambda: pa.schema(map(types().field, header())), read_header=header
    )

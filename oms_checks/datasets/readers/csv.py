"""A CSV table with a header row.

Cells are read as text. A column becomes numeric only if every value in it is a plain number, so a
code with a leading zero stays as it was written.
"""

import csv
import io
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from oms_checks.core.errors import DatasetUnreadable
from oms_checks.datasets.formats import Format
from oms_checks.datasets.model import Dataset, Layer
from oms_checks.datasets.readers.text import CHUNK, encoding_of, utf8_chunks
from oms_checks.datasets.values import NUMBER

_SEPARATORS = ",;\t|"
_WHOLE = r"^-?(0|[1-9]\d{0,17})$"
_LONG_CODE = r"^\d{19,}$"


def read(path: Path) -> Dataset:
    encoding = encoding_of(path)
    head = next(utf8_chunks(path, encoding), b"").decode("utf-8", "ignore")
    headers = {mark: _header(head, mark) for mark in _SEPARATORS}
    separator = max(headers, key=lambda mark: len(headers[mark]))
    names = headers[separator]
    if not names:
        raise DatasetUnreadable("it has no header row")

    def cells() -> Iterator[Any]:
        with arrow_csv.open_csv(
            path,
            arrow_csv.ReadOptions(block_size=CHUNK, encoding=encoding),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        ) as reader:
            yield from reader

    @cache
    def schema() -> Any:
        return pa.schema(list(zip(names, _types(cells(), len(names)), strict=True)))

    def batches(_: Sequence[str]) -> Iterator[Any]:
        for records in cells():
            yield records.cast(schema())

    return Dataset(path.name, Format.CSV, (Layer(path.stem, batches, schema),))


def _header(head: str, separator: str) -> list[str]:
    rows = csv.reader(io.StringIO(head, newline=""), delimiter=separator)
    try:
        return next((row for row in rows if row), [])
    except csv.Error:
        return []


def _types(batches: Iterator[Any], width: int) -> list[Any]:
    whole, numeric, filled = [True] * width, [True] * width, [False] * width
    for records in batches:
        for index, column in enumerate(records.columns):
            if numeric[index] and column.null_count < len(column):
                filled[index] = True
                whole[index] &= pc.all(pc.match_substring_regex(column, _WHOLE)).as_py()
                numeric[index] &= pc.all(pc.match_substring_regex(column, NUMBER)).as_py()
                numeric[index] &= not pc.any(pc.match_substring_regex(column, _LONG_CODE)).as_py()
    return [
        (pa.int64() if is_whole else pa.float64()) if is_numeric and is_filled else pa.string()
        for is_whole, is_numeric, is_filled in zip(whole, numeric, filled, strict=True)
    ]

"""A CSV table with a header row, as people and spreadsheets save it.

Cells are read as text, then as the one style of number or date that their whole column fits. So a
code with a leading zero stays as it was written.
"""

from collections.abc import Iterator, Sequence
from functools import cache, reduce
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from oms_checks.core import limits
from oms_checks.core.encodings import encoding_of
from oms_checks.core.errors import DatasetUnreadable, LimitExceeded
from oms_checks.datasets.formats import Format
from oms_checks.datasets.model import Dataset, Layer
from oms_checks.datasets.readers.tables import csv_styles
from oms_checks.datasets.readers.tables.csv_dialect import Dialect, sniff
from oms_checks.datasets.readers.text import utf8_chunks

_BLOCK_BYTES = 16 * 2**20  # also the longest row
_INDEX = "(index)"


def read(path: Path, declared: str | None) -> Dataset:
    encoding = encoding_of(path, declared)
    head = next(utf8_chunks(path, encoding.name), b"").decode("utf-8", "ignore")
    dialect = sniff(head)
    if len(dialect.names) > limits.COLUMNS:
        message = f"it has more than {limits.COLUMNS:,} columns"
        raise LimitExceeded(message, fix="check its line ends, or split it")
    names = [name or (f"(column {n + 1})" if n else _INDEX) for n, name in enumerate(dialect.names)]
    has_rows = any(line.strip() for line in head.splitlines()[dialect.lines :])

    def cells() -> Iterator[list[Any]]:
        return _cells(path, encoding.name, dialect) if has_rows else iter(())

    @cache
    def styles() -> list[csv_styles.Style | None]:
        return csv_styles.choose(cells(), len(names), dialect.separator)

    @cache
    def kept() -> list[int]:
        """A separator at the end of every line does not make a column."""
        unnamed = {index for index, name in enumerate(dialect.names) if not name}
        used = {
            i for row in (cells() if unnamed else ()) for i in unnamed if len(row[i].drop_null())
        }
        return [index for index in range(len(names)) if index not in unnamed - used]

    def schema() -> Any:
        kinds = [style.kind if style else pa.string() for style in styles()]
        return pa.schema([(names[index], kinds[index]) for index in kept()])

    def batches(_: Sequence[str]) -> Iterator[Any]:
        for columns in cells():
            typed = [s.read(c) if s else c for s, c in zip(styles(), columns, strict=True)]
            yield pa.RecordBatch.from_arrays([typed[index] for index in kept()], schema=schema())

    numbered = names[0] == _INDEX and styles()[0] is csv_styles.WHOLE  # as pandas and R write one
    layer = Layer(
        path.stem, batches, schema, row_id=_INDEX if numbered else None, read_header=lambda: names
    )
    return Dataset(path.name, Format.CSV, (layer,), encoding=encoding)


def _cells(path: Path, encoding: str, dialect: Dialect) -> Iterator[list[Any]]:
    """Trimmed text, with null for an empty cell, and without the rows that have only those."""
    ragged: list[Any] = []

    def odd_row(row: Any) -> str:
        if row.text.strip(f'{dialect.separator} \t\r"\x1a'):
            ragged.append(row)
        return "error" if ragged else "skip"

    columns = [str(number) for number in range(len(dialect.names))]
    try:
        with arrow_csv.open_csv(
            path,
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=_BLOCK_BYTES,
                skip_rows=dialect.lines,
                column_names=columns,
                encoding=encoding,
            ),
            arrow_csv.ParseOptions(
                delimiter=dialect.separator, newlines_in_values=True, invalid_row_handler=odd_row
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
        ) as reader:
            for records in reader:
                trimmed = [
                    csv_styles.blank_where(pc.utf8_trim_whitespace(c), "^$") for c in records
                ]
                filled = reduce(pc.or_, (column.is_valid() for column in trimmed))
                yield [column.filter(filled) for column in trimmed]
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        raise DatasetUnreadable(
            f"line {row.number} has {row.actual_columns} cells, but the header has {len(columns)}",
            fix=f"quote any cell that holds {dialect.separator!r}, and remove any notes below",
        ) from None

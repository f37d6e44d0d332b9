"""A JSON table: a list of objects, or an object that has one under `rows`."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from oms_checks.core.encodings import encoding_of
from oms_checks.core.errors import DatasetUnreadable
from oms_checks.datasets.formats import Format
from oms_checks.datasets.model import Dataset, Layer
from oms_checks.datasets.readers.json.json_stream import decode, find_list
from oms_checks.datasets.readers.json.records import Record, infer_schema, to_columns


def read(path: Path, declared: str | None) -> Dataset:
    encoding = encoding_of(path, declared)
    listed = find_list(path, "rows", encoding.name)
    not_a_table = DatasetUnreadable(
        "it is JSON, but neither GeoJSON nor a table",
        fix="write GeoJSON, a list of objects, or an object with such a list under `rows`",
    )

    def rows() -> Iterator[list[Record]]:
        for piece in listed.pieces():
            records = decode(piece)
            if not all(isinstance(record, dict) for record in records):
                raise not_a_table
            yield records

    @cache
    def schema() -> Any:
        return infer_schema(rows())

    def batches(columns: Sequence[str]) -> Iterator[Any]:
        for records in rows():
            data = to_columns(records, schema(), columns) or {"": pa.nulls(len(records))}
            yield pa.record_batch(data)

    if not listed.cuts:
        raise not_a_table
    schema()
    members = listed.envelope if isinstance(listed.envelope, dict) else {}
    return Dataset(
        path.name, Format.JSON, (Layer(path.stem, batches, schema),), members, encoding=encoding
    )

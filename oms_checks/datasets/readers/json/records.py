"""Turn JSON objects into Arrow columns, with one type per column for the whole file."""

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from oms_checks.core.jsonable import canonical_text
from oms_checks.datasets import arrays

Record = dict[str, Any]


def infer_schema(batches: Iterable[list[Record]]) -> Any:
    """Whole numbers, numbers, Booleans or text. A column of mixed or nested values is text."""
    seen: dict[str, set[type]] = {}
    for records in batches:
        for name in {name: None for record in records for name in record}:
            cells = [record.get(name) for record in records]
            kinds = seen.setdefault(name, set())
            kinds.update(map(type, cells))
            if int in kinds and any(type(cell) is int and abs(cell) >= 2**63 for cell in cells):
                kinds.add(str)
    return pa.schema([(name, _arrow_type(kinds - {type(None)})) for name, kinds in seen.items()])


def to_columns(records: list[Record], schema: Any, names: Sequence[str]) -> dict[str, Any]:
    columns = {}
    for name in names:
        kind, cells = schema.field(name).type, [record.get(name) for record in records]
        if kind == pa.large_string():
            cells = [c if c is None or type(c) is str else canonical_text(c) for c in cells]
        columns[name] = arrays.from_values(cells, kind)
    return columns


def _arrow_type(kinds: set[type]) -> Any:
    if kinds == {int}:
        return pa.int64()
    if kinds and kinds <= {int, float}:
        return pa.float64()
    return pa.bool_() if kinds == {bool} else pa.large_string()

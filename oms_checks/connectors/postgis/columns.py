"""How each PostgreSQL type reaches Parquet with nothing lost.

Values travel as the server's own text. A column whose type or values Parquet cannot hold exactly
stays that text.
"""

import binascii
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

SHAPES = ("geometry", "geography")
_MOST_DIGITS = 38
_EXACT = {
    "bool": pa.bool_(),
    "int2": pa.int16(),
    "int4": pa.int32(),
    "int8": pa.int64(),
    "oid": pa.int64(),
    "float4": pa.float32(),
    "float8": pa.float64(),
}
_TIMES = {
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
}


@dataclass(frozen=True)
class QueryColumn:
    name: str
    kind: str  # the type's name in pg_type
    modifier: int
    alias: str  # what our own SQL calls it

    @property
    def questions(self) -> list[str]:
        """The aggregates whose answers decide how the column is stored."""
        me = self.alias
        if self.kind in SHAPES:
            return [f"min(ST_SRID({me}))", f"max(ST_SRID({me}))"]
        if self.kind in _TIMES:
            return [f"min({me}) < '0001-01-01' OR max({me}) >= '10000-01-01'"]
        if self.kind == "numeric":  # NaN sorts above every number
            return [f"max(abs({me}))::text", f"max(scale({me}))"]
        return []

    def stored_as(self, answers: Sequence[Any]) -> Any:
        if self.kind in (*SHAPES, "bytea"):
            return pa.binary()
        if self.kind in _TIMES and not answers[0]:
            return _TIMES[self.kind]
        if self.kind == "numeric":
            return self._decimal(answers[0] or "0", answers[1] or 0)
        return _EXACT.get(self.kind, pa.string())

    def _decimal(self, largest: str, scale: int) -> Any:
        whole = largest.partition(".")[0]
        precision, declared = divmod(self.modifier - 4, 2**16)
        if whole.isdigit() and 0 < precision <= _MOST_DIGITS and declared <= precision:
            return pa.decimal128(precision, declared)
        fits = whole.isdigit() and len(whole.lstrip("0")) + scale <= _MOST_DIGITS
        return pa.decimal128(_MOST_DIGITS, scale) if fits else pa.string()

    @property
    def is_usually_typed(self) -> bool:
        return self.kind == "numeric" or self.kind in _TIMES

    def value(self, stored: Any) -> str:
        """The column in a form that sorts the same on every server."""
        if self.kind in SHAPES:
            return f"ST_AsBinary({self.alias}, 'NDR')"
        return f'{self.alias}::text COLLATE "C"' if stored == pa.string() else self.alias


def parse_copy_rows(chunk: bytearray, schema: Any) -> Any:
    """Rows of COPY's CSV, in which every value but NULL is quoted, as an Arrow table."""
    table = csv.read_csv(
        pa.py_buffer(chunk),
        csv.ReadOptions(column_names=schema.names, block_size=len(chunk) + 1, use_threads=False),
        csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=schema,
            null_values=[""],
            true_values=["t"],
            false_values=["f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    columns = [_from_hex(c.combine_chunks()) if c.type == pa.binary() else c for c in table.columns]
    return pa.Table.from_arrays(columns, schema=schema)


def _from_hex(texts: Any) -> Any:
    """Bytes from values written as \\x0a1b, all at once."""
    validity, ends, data = texts.buffers()
    ends = np.frombuffer(ends, np.int32, len(texts) + 1)
    marks = np.concatenate([[0], np.cumsum(np.diff(ends) > 0)])
    raw = binascii.unhexlify(data.to_pybytes()[: ends[-1]].translate(None, b"\\x"))
    offsets = (ends // 2 - marks).astype(np.int32)
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(raw)]
    return pa.Array.from_buffers(pa.binary(), len(texts), buffers)

"""Run SQL that we wrote on Arrow columns, in a DuckDB that can reach nothing else."""

import os
import tempfile
import threading
import uuid
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oms_checks.core import limits
from oms_checks.core.errors import ColumnUnusable, LimitExceeded
from oms_checks.core.text import shorten
from oms_checks.datasets import arrays, values
from oms_checks.datasets.expressions.binding import to_sql
from oms_checks.datasets.expressions.functions import ValueType
from oms_checks.datasets.expressions.syntax import Expression
from oms_checks.datasets.scanning import WORKERS

Columns = Mapping[str, Any]  # Arrow arrays of one length


@cache
def _connection(process: int) -> duckdb.DuckDBPyConnection:
    """One for each process, since a connection does not survive a fork."""
    spill = Path(tempfile.gettempdir(), f"oms-spill-{uuid.uuid4().hex}")  # made only if needed
    connection = duckdb.connect(
        config={
            "temp_directory": str(spill),
            "max_temp_directory_size": f"{limits.QUERY_SPILL_BYTES}B",
            "memory_limit": f"{limits.QUERY_MEMORY_BYTES}B",
            "threads": WORKERS,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "allow_community_extensions": False,
            "python_enable_replacements": False,
        }
    )
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")
    return connection


def widen_numbers(column: Any) -> Any:
    """Numbers as 64 bits and NaN as null, so that no result depends on how a file stores them."""
    column = arrays.plain(column)
    kind = column.type
    if pa.types.is_decimal(kind) and not kind.scale:
        return column.cast(pa.int64())
    if pa.types.is_integer(kind):
        return column.cast(pa.int64(), safe=False)
    if arrays.is_numeric(kind):
        return arrays.from_floats(arrays.floats(column))
    if pa.types.is_timestamp(kind):
        return column.cast(pa.timestamp("us", kind.tz), safe=False)
    if pa.types.is_temporal(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return column
    return column if arrays.is_text(kind) else values.as_text(column)


def row_numbers(rows: int) -> Any:
    return arrays.from_numpy(np.arange(rows))


def select(sql: str, seconds: float = limits.STEP_SECONDS, /, **tables: Columns) -> dict[str, Any]:
    """The columns of the result, by name. A repeated name gets a number."""
    with _connection(os.getpid()).cursor() as cursor:
        for name, columns in tables.items():
            cursor.register(name, pa.table({key: _on_the_clock(x) for key, x in columns.items()}))
        (timer := threading.Timer(seconds, cursor.interrupt)).start()
        try:
            table = _bounded(cursor.sql(sql).to_arrow_reader(limits.BATCH_ROWS * 8))
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            raise _explained(error, seconds) from None
        finally:
            timer.cancel()
    found: dict[str, Any] = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        found[f"{name}_{len(found)}" if name in found else name] = widen_numbers(column)
    return found


def numbers_from(formula: Expression, operands: Mapping[str, arrays.Floats]) -> arrays.Floats:
    """Its value in each row. `operands` has its columns, by their names in lower case."""
    names = {name: (f"c{index}", ValueType.NUMBER) for index, name in enumerate(formula.columns)}
    cells = {own: arrays.from_floats(operands[name.lower()]) for name, (own, _) in names.items()}
    found = select(f"SELECT {to_sql(formula.tree, names)} AS value FROM t", t=cells)
    return values.as_numbers(found["value"], formula.text)


def _on_the_clock(column: Any) -> Any:
    """The hour or the day of a time is that in its own zone."""
    has_zone = pa.types.is_timestamp(column.type) and column.type.tz
    return pc.local_timestamp(column) if has_zone else column


def _bounded(reader: Any) -> Any:
    batches, rows, size = [], 0, 0
    for batch in reader:
        batches.append(batch)
        rows, size = rows + batch.num_rows, size + batch.nbytes
        if rows > limits.STEP_ROWS or size > limits.QUERY_MEMORY_BYTES:
            most = f"{limits.STEP_ROWS:,} rows or {limits.QUERY_MEMORY_BYTES // 2**20:,} MB"
            raise LimitExceeded(f"it gives more than {most}", fix="make it give less")
    return pa.Table.from_batches(batches, reader.schema)


def _explained(error: Exception, seconds: float) -> Exception:
    text = str(error).partition("\n")[0]
    if "interrupt" in text.lower():
        return LimitExceeded(f"it takes more than {seconds:g} s", fix="make it simpler")
    if "out of memory" in text.lower():
        return LimitExceeded("it needs more memory than a query may use", fix="make it simpler")
    cause = text.rpartition("Error: ")[2].partition(" when casting")[0].partition(". You might")[0]
    fix = "quote a value to compare it as text, or convert the column first"
    return ColumnUnusable(f"it cannot be worked out: {shorten(cause, 200)}", fix=fix)


def group_numbers(columns: list[Any], rows: int) -> arrays.Rows:
    """The same number for rows with the same values, from 0 in order of appearance."""
    numbers = np.zeros(rows, np.int64)
    for column in columns:
        column = column.cast(pa.int8()) if pa.types.is_null(column.type) else column
        encoded = pc.dictionary_encode(column, null_encoding="encode")
        mixed = numbers * len(encoded.dictionary) + arrays.integers(encoded.indices)
        numbers = arrays.integers(arrays.from_numpy(mixed).dictionary_encode().indices)
    return numbers

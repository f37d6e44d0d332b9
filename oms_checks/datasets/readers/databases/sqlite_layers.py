"""A table or view of a GeoPackage or SpatiaLite file, as a layer."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NoReturn

import pyarrow as pa

from oms_checks.core import limits
from oms_checks.core.errors import DatasetUnreadable, UnsupportedFormat
from oms_checks.core.text import sql_name
from oms_checks.datasets import arrays
from oms_checks.datasets.model import GeometryColumn, Layer
from oms_checks.datasets.readers.databases.sqlite import Database, too_much
from oms_checks.datasets.readers.geometry import curves

FindGeometry = Callable[[list[str] | None], GeometryColumn]  # among these columns, if known

_AUTOMATIC_IDS = ("fid", "ogc_fid", "objectid")
_DATES = ("DATE", "DATETIME", "TIMESTAMP")

# SQLite lets a column hold values of any class, so the widest one found decides its type.
_CLASSES = ("integer", "real", "text", "blob")
_TYPES = (pa.int64(), pa.float64(), pa.large_string(), pa.large_binary())
_NARROWED = {("BOOLEAN", 0): pa.bool_(), ("FLOAT", 1): pa.float32()}


def stored_tables(database: Database) -> list[str]:
    """Without views and virtual tables."""
    query = "SELECT name FROM sqlite_master WHERE rootpage AND type = 'table'"
    return [name for (name,) in database.rows(query)]


def table_layer(
    database: Database,
    name: str,
    find_geometry: FindGeometry | None = None,
    to_wkb: Callable[[Any], Any] = arrays.plain,
    *,
    is_stored: bool = True,
) -> Layer:
    try:
        described = database.rows("SELECT name, type, pk, hidden FROM pragma_table_xinfo(?)", name)
    except UnsupportedFormat as error:
        return _unreadable(name, find_geometry, error)
    declared = {column: (str(sql).upper(), pk) for column, sql, pk, _ in described}
    if not declared:
        raise DatasetUnreadable(f"it lists a layer {name!r} that it does not have")
    geometry = find_geometry(list(declared)) if find_geometry else None
    shape = geometry.name if geometry else None
    keys = [column for column, (_, pk) in declared.items() if pk]
    computed = not is_stored or any(column["hidden"] for column in described)

    def select(*cells: str) -> Iterator[Sequence[Any]]:
        query = f"SELECT {', '.join(cells) or 1} FROM {sql_name(name)} NOT INDEXED"
        return database.batches(query, computed=computed)

    @cache
    def classes() -> dict[str, int]:
        """For each column, the index in `_CLASSES` that holds its declared type and its values."""
        plain = {column: sql for column, (sql, _) in declared.items() if column != shape}
        cases = " ".join(f"WHEN '{name}' THEN {rank}" for rank, name in enumerate(_CLASSES))
        widest = (f"max(CASE typeof({sql_name(column)}) {cases} END)" for column in plain)
        [[found]] = select(*widest, "count(*)")
        return {
            column: max(_declared_class(sql), rank or 0)
            for (column, sql), rank in zip(plain.items(), found, strict=False)
        }

    def type_of(column: str) -> Any:
        rank = classes()[column]
        return _NARROWED.get((declared[column][0], rank), _TYPES[rank])

    def schema() -> Any:
        return pa.schema([(column, type_of(column)) for column in classes()])

    def batches(columns: Sequence[str]) -> Iterator[Any]:
        wanted = {column: 3 if column == shape else classes()[column] for column in columns}
        casts = [f"CAST({sql_name(c)} AS {_CLASSES[n]})" for c, n in wanted.items()]
        room = max(limits.VIEW_RATIO * database.size, limits.DOCUMENT_BYTES)
        for rows in select(*casts):
            cells = list(zip(*rows, strict=True))
            data = {"": pa.nulls(len(rows))}
            for (column, rank), values in zip(wanted.items(), cells, strict=False):
                array = arrays.from_values(values, _TYPES[rank])
                if column == shape:
                    data[column] = curves.linearise(to_wkb(array))
                else:
                    data[column] = array.cast(type_of(column))
            if (room := room - sum(array.nbytes for array in data.values())) < 0:
                raise too_much()
            yield pa.record_batch(data)

    header = [column for column in declared if column != shape]
    row_id = next((key for key in keys if key.lower() in _AUTOMATIC_IDS), None)
    dates = tuple(column for column in header if declared[column][0] in _DATES)
    shapes = (geometry,) if geometry else ()
    return Layer(name, batches, schema, shapes, row_id, lambda: header, dates_as_text=dates)


def _unreadable(name: str, find_geometry: FindGeometry | None, error: UnsupportedFormat) -> Layer:
    """A layer that refuses whoever reads it, and leaves the others alone."""

    def refuse(*_: object) -> NoReturn:
        raise error

    shapes = (find_geometry(None),) if find_geometry else ()
    return Layer(name, refuse, refuse, shapes, read_header=list)


def _declared_class(sql: str) -> int:
    words = (("REAL", "FLOA", "DOUB"), ("TEXT", "CHAR", "CLOB", "DATE", "TIME"), ("BLOB",))
    return next((rank for rank, any_of in enumerate(words, 1) if any(w in sql for w in any_of)), 0)

"""GeoPackage: every table of features, attributes or tiles, read through SQLite.

GDAL is used only to draw curves as line segments. It reads a malformed geometry as a null one, and
pyogrio cannot open a layer of mixed 3D geometries. The file is opened as immutable, so no -wal or
-shm file appears beside it.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oms_checks.core import limits
from oms_checks.core.errors import DatasetUnreadable, LimitExceeded, UnsupportedFormat
from oms_checks.datasets import arrays
from oms_checks.datasets.formats import Format
from oms_checks.datasets.model import Dataset, GeometryColumn, Layer, stated_box
from oms_checks.datasets.readers import wkb

_ROW_TABLES = ("features", "attributes", "aspatial")
_GDAL_PLACEHOLDER = "ogr_empty_table"
_BOOKKEEPING = ("gpkg_", "gpkgext_", "rtree_", "sqlite_", "nga_", "st_", "spatial_ref_sys")
_AUTOMATIC_IDS = ("fid", "ogc_fid", "objectid")
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)
_FETCH_ROWS = 256
_STEPS_BETWEEN_LOOKS = 200_000
_REFUSALS = ("SQLITE_INTERRUPT", "SQLITE_TOOBIG", "SQLITE_AUTH")
_BATCH_BYTES = 32 * 2**20

# SQLite lets a column hold values of any class, so the widest one found decides its type.
_CLASSES = ("integer", "real", "text", "blob")
_TYPES = (pa.int64(), pa.float64(), pa.large_string(), pa.large_binary())
_NARROWED = {("BOOLEAN", 0): pa.bool_(), ("FLOAT", 1): pa.float32()}


def read(path: Path) -> Dataset:
    with _connect(path) as database:
        query = "SELECT table_name, lower(data_type) FROM gpkg_contents ORDER BY rowid"
        contents = [row for row in database.execute(query) if row[0] != _GDAL_PLACEHOLDER]
        if not contents:
            raise DatasetUnreadable("it lists no layers")
        if not any(kind in _ROW_TABLES for _, kind in contents):
            raise UnsupportedFormat("it holds only raster tiles")
        listed = {name.lower() for name, _ in contents} | {_GDAL_PLACEHOLDER}
        for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            if name.lower() not in listed and not name.lower().startswith(_BOOKKEEPING):
                contents.append((name, "attributes"))
        layers = tuple(_layer(path, database, *row) for row in contents)
    return Dataset(path.name, Format.GEOPACKAGE, layers)


@contextmanager
def _connect(path: Path) -> Iterator[sqlite3.Connection]:
    """A view is a program. It may not recurse, and its work is bounded by the file's size."""
    address, budget = f"{path.absolute().as_uri()}?immutable=1", _budget(path)
    steps = count(_STEPS_BETWEEN_LOOKS, _STEPS_BETWEEN_LOOKS)
    try:
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(path.stat().st_size + 2**16, 10**9))
            database.set_authorizer(lambda action, *_: int(action == sqlite3.SQLITE_RECURSIVE))
            database.set_progress_handler(lambda: next(steps) > budget, _STEPS_BETWEEN_LOOKS)
            yield database
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", None) in _REFUSALS or "not authorized" in str(error):
            raise _too_much() from error
        raise DatasetUnreadable(f"it is not a sound GeoPackage: {error}") from error


def _budget(path: Path) -> int:
    return limits.VIEW_RATIO * path.stat().st_size


def _too_much() -> LimitExceeded:
    message = "a view or a computed column in it recurses, or makes far more than the file holds"
    return LimitExceeded(message, fix="save its rows as a table")


def _layer(path: Path, database: sqlite3.Connection, name: str, kind: str) -> Layer:
    described = database.execute("SELECT name, type, pk FROM pragma_table_xinfo(?)", [name])
    declared = {column: (str(sql).upper(), pk) for column, sql, pk in described}
    if not declared:
        raise DatasetUnreadable(f"it lists a layer {name!r} that it does not have")
    geometry = _geometry_column(database, name, list(declared)) if kind == "features" else None
    shape = geometry.name if geometry else None
    keys = [column for column, (_, pk) in declared.items() if pk]

    @cache
    def classes() -> dict[str, int]:
        return _widest_classes(path, name, {c: t for c, (t, _) in declared.items() if c != shape})

    def schema() -> Any:
        types = {c: _NARROWED.get((declared[c][0], n), _TYPES[n]) for c, n in classes().items()}
        return pa.schema(list(types.items()))

    def batches(columns: Sequence[str]) -> Iterator[Any]:
        wanted = {column: 3 if column == shape else classes()[column] for column in columns}
        casts = [f"CAST({quoted(c)} AS {_CLASSES[n]})" for c, n in wanted.items()]
        select = f"SELECT {', '.join([*casts, *map(quoted, keys[:1])] or ['1'])}"
        room = _budget(path)
        for rows in _fetch(path, f"{select} FROM {quoted(name)} NOT INDEXED"):
            cells = list(zip(*rows, strict=True))
            data = {"": pa.nulls(len(rows))}
            for (column, rank), values in zip(wanted.items(), cells, strict=False):
                array = arrays.from_values(values, _TYPES[rank])
                if column == shape:
                    shapes = _without_headers(array)  # GDAL is given no view, which has no key
                    data[column] = _linear(shapes, path, name, cells[-1]) if keys else shapes
                else:
                    data[column] = array.cast(
                        _NARROWED.get((declared[column][0], rank), array.type)
                    )
            if (room := room - sum(array.nbytes for array in data.values())) < 0:
                raise _too_much()
            yield pa.RecordBatch.from_arrays(list(data.values()), names=list(data))

    header = [column for column in declared if column != shape]
    row_id = next((key for key in keys if key.lower() in _AUTOMATIC_IDS), None)
    return Layer(name, batches, schema, (geometry,) if geometry else (), row_id, lambda: header)


def _geometry_column(database: sqlite3.Connection, table: str, names: list[str]) -> GeometryColumn:
    cursor = database.execute(
        "SELECT g.column_name, g.geometry_type_name, min_x, min_y, max_x, max_y, s.* "
        "FROM gpkg_geometry_columns AS g "
        "LEFT JOIN gpkg_contents AS c ON lower(c.table_name) = lower(g.table_name) "
        "LEFT JOIN gpkg_spatial_ref_sys AS s ON s.srs_id = g.srs_id "
        "WHERE lower(g.table_name) = lower(?)",
        [table],
    )
    fields = [item[0].lower() for item in cursor.description]
    found = dict(zip(fields, cursor.fetchone() or (), strict=False))
    name = next((n for n in names if n.lower() == str(found.get("column_name")).lower()), None)
    if name is None:
        raise DatasetUnreadable(f"layer {table!r} lacks the geometry column that it should have")
    texts = (str(found.get(field) or "") for field in ("definition_12_063", "definition"))
    crs = next((text for text in texts if text and "undefined" not in text[:40].lower()), None)
    authority, code = str(found["organization"]).upper(), found["organization_coordsys_id"]
    if authority in ("EPSG", "ESRI") and isinstance(code, int) and code > 0:
        crs = f"{authority}:{code}"
    box = stated_box([found[side] for side in ("min_x", "min_y", "max_x", "max_y")])
    return GeometryColumn(name, wkb.decode, crs, box=box, types=(str(found["geometry_type_name"]),))


def _widest_classes(path: Path, table: str, declared: dict[str, str]) -> dict[str, int]:
    """For each column, the index in `_CLASSES` that holds its declared type and all its values."""
    cases = " ".join(f"WHEN '{name}' THEN {rank}" for rank, name in enumerate(_CLASSES))
    widest = [f"max(CASE typeof({quoted(column)}) {cases} END)" for column in declared]
    with _connect(path) as database:
        query = f"SELECT {', '.join([*widest, 'count(*)'])} FROM {quoted(table)}"
        found = database.execute(query).fetchone()
    return {
        column: max(_declared_class(sql), rank or 0)
        for (column, sql), rank in zip(declared.items(), found, strict=False)
    }


def _declared_class(sql: str) -> int:
    words = (("REAL", "FLOA", "DOUB"), ("TEXT", "CHAR", "CLOB", "DATE"), ("BLOB",))
    return next((rank for rank, any_of in enumerate(words, 1) if any(w in sql for w in any_of)), 0)


def _fetch(path: Path, query: str) -> Iterator[list[Any]]:
    """Rows in batches, which are smaller where the rows are large."""
    with _connect(path) as database:
        cursor = database.execute(query)
        while rows := cursor.fetchmany(_FETCH_ROWS):
            size = sum(len(c) if isinstance(c, bytes | str) else 32 for row in rows for c in row)
            room = min(limits.BATCH_ROWS, _BATCH_BYTES * len(rows) // max(size, 1)) - len(rows)
            yield rows + cursor.fetchmany(room) if room > 0 else rows


def _without_headers(blobs: Any) -> Any:
    """The WKB behind each blob's header. What has no such header is left, to be found malformed."""
    heads, stripped = pc.binary_slice(blobs, 0, 4), blobs
    for head in pc.unique(heads).drop_null():
        start = head.as_py()
        envelope = start[3] >> 1 & 7 if len(start) == 4 and start[:2] == b"GP" else 7
        if envelope < len(_ENVELOPE_BYTES):
            body = pc.binary_replace_slice(blobs, 0, 8 + _ENVELOPE_BYTES[envelope], b"")
            stripped = pc.if_else(pc.equal(heads, head), body, stripped)
    return stripped


def _linear(column: Any, path: Path, layer: str, fids: Sequence[Any]) -> Any:
    if not (wkb.is_nonlinear(column) and isinstance(fids[0], int)):
        return column
    from oms_checks.datasets.readers import gdal

    with gdal.spelt(path, ".gpkg") as source:
        return gdal.linearised(source, np.array(fids), layer=layer, IMMUTABLE="YES")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'

"""GeoPackage: every table of features, attributes or tiles, read through SQLite.

GDAL is used only to draw curves as line segments. It reads a malformed geometry as a null one, and
pyogrio cannot open a layer of mixed 3D geometries.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oms_checks.core import limits
from oms_checks.core.errors import DatasetUnreadable, UnsupportedFormat
from oms_checks.datasets import arrays
from oms_checks.datasets.formats import Format
from oms_checks.datasets.model import Dataset, GeometryColumn, Layer, stated_box
from oms_checks.datasets.readers import wkb
from oms_checks.datasets.readers.sqlite import Database, quoted, too_much

_ROW_TABLES = ("features", "attributes", "aspatial")
_GDAL_PLACEHOLDER = "ogr_empty_table"
_BOOKKEEPING = ("gpkg_", "gpkgext_", "rtree_", "sqlite_", "nga_", "st_", "spatial_ref_sys")
_AUTOMATIC_IDS = ("fid", "ogc_fid", "objectid")
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)

# SQLite lets a column hold values of any class, so the widest one found decides its type.
_CLASSES = ("integer", "real", "text", "blob")
_TYPES = (pa.int64(), pa.float64(), pa.large_string(), pa.large_binary())
_NARROWED = {("BOOLEAN", 0): pa.bool_(), ("FLOAT", 1): pa.float32()}


def read(path: Path) -> Dataset:
    database = Database(path)
    listed = database.rows("SELECT table_name, lower(data_type) FROM gpkg_contents ORDER BY rowid")
    contents = [(name, kind) for name, kind in listed if name != _GDAL_PLACEHOLDER]
    if not contents:
        raise DatasetUnreadable("it lists no layers")
    if not any(kind in _ROW_TABLES for _, kind in contents):
        raise UnsupportedFormat("it holds only raster tiles")
    known = {name.lower() for name, _ in contents} | {_GDAL_PLACEHOLDER}
    tables = [
        name
        for (name,) in database.rows(
            "SELECT name FROM sqlite_master WHERE rootpage AND type = 'table'"
        )
    ]
    for name in tables:
        if name.lower() not in known and not name.lower().startswith(_BOOKKEEPING):
            contents.append((name, "attributes"))
    stored = set(map(str.lower, tables))
    layers = (_layer(database, name, kind, name.lower() in stored) for name, kind in contents)
    return Dataset(path.name, Format.GEOPACKAGE, tuple(layers))


def _layer(database: Database, name: str, kind: str, is_stored: bool) -> Layer:
    try:
        described = database.rows("SELECT name, type, pk, hidden FROM pragma_table_xinfo(?)", name)
    except UnsupportedFormat as error:
        return _unreadable(database, name, kind, error)
    declared = {column: (str(sql).upper(), pk) for column, sql, pk, _ in described}
    if not declared:
        raise DatasetUnreadable(f"it lists a layer {name!r} that it does not have")
    geometry = _geometry_column(database, name, list(declared)) if kind == "features" else None
    shape = geometry.name if geometry else None
    keys = [column for column, (_, pk) in declared.items() if pk]
    computed = not is_stored or any(column["hidden"] for column in described)

    def select(*cells: str) -> Iterator[Sequence[Any]]:
        query = f"SELECT {', '.join(cells) or 1} FROM {quoted(name)} NOT INDEXED"
        return database.batches(query, computed=computed)

    @cache
    def classes() -> dict[str, int]:
        """For each column, the index in `_CLASSES` that holds its declared type and its values."""
        plain = {column: sql for column, (sql, _) in declared.items() if column != shape}
        cases = " ".join(f"WHEN '{name}' THEN {rank}" for rank, name in enumerate(_CLASSES))
        widest = (f"max(CASE typeof({quoted(column)}) {cases} END)" for column in plain)
        [[found]] = select(*widest, "count(*)")
        return {
            column: max(_declared_class(sql), rank or 0)
            for (column, sql), rank in zip(plain.items(), found, strict=False)
        }

    def schema() -> Any:
        types = {c: _NARROWED.get((declared[c][0], n), _TYPES[n]) for c, n in classes().items()}
        return pa.schema(list(types.items()))

    def batches(columns: Sequence[str]) -> Iterator[Any]:
        wanted = {column: 3 if column == shape else classes()[column] for column in columns}
        casts = [f"CAST({quoted(c)} AS {_CLASSES[n]})" for c, n in wanted.items()]
        room = max(limits.VIEW_RATIO * database.size, limits.DOCUMENT_BYTES)
        for rows in select(*casts, *map(quoted, keys[:1])):
            cells = list(zip(*rows, strict=True))
            data = {"": pa.nulls(len(rows))}
            for (column, rank), values in zip(wanted.items(), cells, strict=False):
                array = arrays.from_values(values, _TYPES[rank])
                if column == shape:
                    shapes = _without_headers(array)  # GDAL is given no view, which has no key
                    data[column] = (
                        _linear(shapes, database.path, name, cells[-1]) if keys else shapes
                    )
                else:
                    data[column] = array.cast(
                        _NARROWED.get((declared[column][0], rank), array.type)
                    )
            if (room := room - sum(array.nbytes for array in data.values())) < 0:
                raise too_much()
            yield pa.RecordBatch.from_arrays(list(data.values()), names=list(data))

    header = [column for column in declared if column != shape]
    row_id = next((key for key in keys if key.lower() in _AUTOMATIC_IDS), None)
    return Layer(name, batches, schema, (geometry,) if geometry else (), row_id, lambda: header)


def _unreadable(database: Database, name: str, kind: str, error: UnsupportedFormat) -> Layer:
    """A layer that refuses whoever reads it, and leaves the others alone."""

    def refuse(*_: object) -> NoReturn:
        raise error

    shapes = (_geometry_column(database, name, None),) if kind == "features" else ()
    return Layer(name, refuse, refuse, shapes, read_header=list)


def _geometry_column(database: Database, table: str, names: list[str] | None) -> GeometryColumn:
    stated = database.rows(
        "SELECT g.column_name, g.geometry_type_name, min_x, min_y, max_x, max_y, s.* "
        "FROM gpkg_geometry_columns AS g "
        "LEFT JOIN gpkg_contents AS c ON lower(c.table_name) = lower(g.table_name) "
        "LEFT JOIN gpkg_spatial_ref_sys AS s ON s.srs_id = g.srs_id "
        "WHERE lower(g.table_name) = lower(?)",
        table,
    )
    found = {field.lower(): cell for row in stated[:1] for field, cell in dict(row).items()}
    wanted = str(found.get("column_name"))
    name = next((n for n in names or [wanted] if n.lower() == wanted.lower()), None)
    if name is None or not found:
        raise DatasetUnreadable(f"layer {table!r} lacks the geometry column that it should have")
    texts = (str(found.get(field) or "") for field in ("definition_12_063", "definition"))
    crs = next((text for text in texts if text and "undefined" not in text[:40].lower()), None)
    authority, code = str(found["organization"]).upper(), found["organization_coordsys_id"]
    if authority in ("EPSG", "ESRI") and isinstance(code, int) and code > 0:
        crs = f"{authority}:{code}"
    box = stated_box([found[side] for side in ("min_x", "min_y", "max_x", "max_y")])
    return GeometryColumn(name, wkb.decode, crs, box=box, types=(str(found["geometry_type_name"]),))


def _declared_class(sql: str) -> int:
    words = (("REAL", "FLOA", "DOUB"), ("TEXT", "CHAR", "CLOB", "DATE"), ("BLOB",))
    return next((rank for rank, any_of in enumerate(words, 1) if any(w in sql for w in any_of)), 0)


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

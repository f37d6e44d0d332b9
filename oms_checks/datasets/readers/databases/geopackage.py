"""GeoPackage: every table of features, attributes or tiles, read through SQLite.

We have our own reader because GDAL silently drops a malformed geometry, and reads it as a null one.
pyogrio also cannot open a layer of mixed 3D geometries. GDAL is used only to draw curves as lines.
"""

import re
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.compute as pc

from oms_checks.core.errors import DatasetUnreadable, UnsupportedFormat
from oms_checks.datasets.formats import Format
from oms_checks.datasets.model import Dataset, GeometryColumn, Layer, stated_box
from oms_checks.datasets.readers.databases.sqlite import Database
from oms_checks.datasets.readers.databases.sqlite_layers import stored_tables, table_layer
from oms_checks.datasets.readers.geometry import wkb

_ROW_TABLES = ("features", "attributes", "aspatial")
_GDAL_PLACEHOLDER = "ogr_empty_table"
_BOOKKEEPING = re.compile(
    r"(?i)(gpkg|gpkgext|sqlite)_.+|rtree_.+_(node|parent|rowid)"
    r"|(st_)?(spatial_ref_sys|geometry_columns)|spatial_ref_sys_aux"
    r"|nga_(contents_id|(geometry|table)_index|feature_tile_link|tile_scaling|properties)"
    r"|nga_(style|icon)(_.+)?"
)
_ENVELOPE_BYTES = (0, 32, 48, 48, 64)


def read(path: Path) -> Dataset:
    database = Database(path)
    listed = database.rows("SELECT table_name, lower(data_type) FROM gpkg_contents ORDER BY rowid")
    contents = [(name, kind) for name, kind in listed if name != _GDAL_PLACEHOLDER]
    if not contents:
        raise DatasetUnreadable("it lists no layers")
    if not any(kind in _ROW_TABLES for _, kind in contents):
        raise UnsupportedFormat("it holds only raster tiles")
    known = {name.lower() for name, _ in contents} | {_GDAL_PLACEHOLDER}
    tables = stored_tables(database)
    for name in tables:
        if name.lower() not in known and not _BOOKKEEPING.fullmatch(name):
            contents.append((name, "attributes"))
    stored = set(map(str.lower, tables))
    layers = (_layer(database, name, kind, name.lower() in stored) for name, kind in contents)
    return Dataset(path.name, Format.GEOPACKAGE, tuple(layers))


def _layer(database: Database, name: str, kind: str, is_stored: bool) -> Layer:
    geometry = partial(_geometry_column, database, name) if kind == "features" else None
    return table_layer(database, name, geometry, _without_headers, is_stored=is_stored)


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

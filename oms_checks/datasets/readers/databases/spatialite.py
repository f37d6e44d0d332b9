"""SpatiaLite, and the SQLite files that GDAL writes with WKB or WKT in their place.

It is read through SQLite alone, with no extension loaded. So its virtual tables, which can name
other files, are never opened.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import shapely

from oms_checks.core.errors import DatasetUnreadable, UnsupportedFormat
from oms_checks.datasets import arrays
from oms_checks.datasets.formats import Format
from oms_checks.datasets.model import Dataset, GeometryColumn, Layer
from oms_checks.datasets.readers.databases import spatialite_blobs
from oms_checks.datasets.readers.databases.sqlite import Database
from oms_checks.datasets.readers.databases.sqlite_layers import stored_tables, table_layer
from oms_checks.datasets.readers.geometry import wkb

_BOOKKEEPING = re.compile(
    r"(?i)(views_|virts_)?geometry_columns(_auth|_field_infos|_statistics|_time)?"
    r"|(views_|virts_)?layer_(statistics|params|sub_classes|table_layout)|pattern_bitmaps"
    r"|spatial_ref_sys(_aux)?|spatialite_history|sql_statements_log|data_licenses|sqlite_.+"
    r"|idx_.+_(node|parent|rowid)|(raster|vector)_coverages(_srid|_keyword)?|wms_(getmap"
    r"|getcapabilities|settings|ref_sys)|stored_(procedures|variables)|topologies|networks"
    r"|rl2map_configurations|ISO_metadata(_reference)?|(?-i:SE_)(external_graphics|fonts|\w*style\w*)"
)
_TYPES = ("Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon")


def read(path: Path) -> Dataset:
    database = Database(path)
    listed = [_entry(row) for row in database.rows("SELECT * FROM geometry_columns")]
    tables = [name for name in stored_tables(database) if not _BOOKKEEPING.fullmatch(name)]
    layers = [_layer(database, name, listed) for name in tables]
    if not layers:
        raise UnsupportedFormat("it has no plain table", fix="save its rows as one")
    return Dataset(path.name, Format.SPATIALITE, tuple(layers))


def _entry(row: Any) -> dict[str, Any]:
    found = {name.lower(): cell for name, cell in dict(row).items()}
    return dict.fromkeys(("f_table_name", "f_geometry_column", "srid")) | found


def _layer(database: Database, table: str, listed: list[dict[str, Any]]) -> Layer:
    """Of several geometry columns, the first is the layer's, and the others are bytes."""
    entries = [item for item in listed if str(item["f_table_name"]).lower() == table.lower()]
    if not entries:
        return table_layer(database, table)
    stored_as = str(entries[0].get("geometry_format") or "SpatiaLite")
    if not (convert := _CONVERTERS.get(stored_as.lower())):
        raise UnsupportedFormat(f"table {table!r} stores its geometry as {stored_as}")

    def to_wkb(column: Any) -> Any:
        return arrays.from_bytes(list(map(convert, column.to_pylist())))

    return table_layer(database, table, partial(_geometry, database, table, entries[0]), to_wkb)


def _geometry(
    database: Database, table: str, entry: dict[str, Any], names: list[str] | None
) -> GeometryColumn:
    wanted = str(entry["f_geometry_column"])
    if not (name := next((n for n in names or [wanted] if n.lower() == wanted.lower()), None)):
        raise DatasetUnreadable(f"table {table!r} lacks the geometry column that it should have")
    kind = entry.get("geometry_type", entry.get("type"))  # a code; or a name, before version 4
    if isinstance(kind, int):
        kind = dict(enumerate(_TYPES, 1)).get(kind % 1000)
    return GeometryColumn(
        name, wkb.decode, _crs(database, entry["srid"]), types=(str(kind or "Geometry"),)
    )


def _crs(database: Database, srid: object) -> str | None:
    if not isinstance(srid, int) or srid <= 0:
        return None
    rows = database.rows("SELECT * FROM spatial_ref_sys WHERE srid = ?", srid)
    found = _entry(rows[0]) if rows else {}
    if (authority := str(found.get("auth_name")).upper()) in ("EPSG", "ESRI"):
        return f"{authority}:{found.get('auth_srid')}"
    texts = (str(found.get(name) or "") for name in ("srtext", "srs_wkt", "proj4text"))
    return next((text for text in texts if text and text != "Undefined"), None)


def _from_wkt(text: bytes | None) -> bytes | None:
    shape = text and shapely.from_wkt(text.decode(errors="replace"), on_invalid="ignore")
    return bytes(shape.wkb) if isinstance(shape, shapely.Geometry) else text


_CONVERTERS: dict[str, Callable[[bytes | None], bytes | None]] = {
    "spatialite": spatialite_blobs.to_wkb,
    "wkb": lambda blob: blob,
    "wkt": _from_wkt,
}

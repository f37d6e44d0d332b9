"""GeoPackage, edited through SQLite. Tables that are not named stay as they are."""

import shutil
import sqlite3
import struct
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
import shapely
from pyproj import CRS

from oms_checks.core.errors import CannotRewrite
from oms_checks.core.text import sql_name
from oms_checks.datasets.location import crs
from oms_checks.datasets.model import Dataset, Layer
from oms_checks.datasets.rewriting.edits import Edit

_OWN_SRS_ID = 987_654  # for a CRS without an EPSG code


def write(path: Path, dataset: Dataset, edits: Mapping[str, Edit], target: Path) -> None:
    shutil.copyfile(path, target)
    try:
        with closing(sqlite3.connect(target)) as database, database:
            database.execute("PRAGMA trusted_schema = OFF")
            for layer in (layer for layer in dataset.layers if layer.name in edits):
                edit = edits[layer.name]
                _drop_triggers_and_index(database, layer)
                if edit.move:
                    _move(database, layer, edit)
                _set_cells(database, layer, edit)
                if edit.rows is not None:
                    _choose_rows(database, layer, edit)
            database.commit()
            database.execute("VACUUM")  # or what was removed would stay in the file's free pages
    except (sqlite3.Error, OverflowError) as error:
        raise CannotRewrite(f"its table does not allow that: {error}") from error


def _drop_triggers_and_index(database: sqlite3.Connection, layer: Layer) -> None:
    """The triggers call functions that only GDAL has."""
    query = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE"
    for (name,) in database.execute(query, [layer.name]).fetchall():
        database.execute(f"DROP TRIGGER {sql_name(name)}")
    for column in layer.geometries:
        database.execute(f"DROP TABLE IF EXISTS {sql_name(f'rtree_{layer.name}_{column.name}')}")
    tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    mine = "table_name = ? COLLATE NOCASE"
    if "gpkg_extensions" in tables:
        index = "extension_name = 'gpkg_rtree_index'"
        database.execute(f"DELETE FROM gpkg_extensions WHERE {index} AND {mine}", [layer.name])
    if "gpkg_ogr_contents" in tables:
        database.execute(
            f"UPDATE gpkg_ogr_contents SET feature_count = NULL WHERE {mine}", [layer.name]
        )


def _row_ids(database: sqlite3.Connection, layer: Layer) -> list[int]:
    query = f"SELECT _rowid_ FROM {sql_name(layer.name)} ORDER BY _rowid_"
    return [number for (number,) in database.execute(query)]


def _set_cells(database: sqlite3.Connection, layer: Layer, edit: Edit) -> None:
    numbers = _row_ids(database, layer) if edit.cells else []
    for name, changes in edit.cells.items():
        database.executemany(
            f"UPDATE {sql_name(layer.name)} SET {sql_name(name)} = ? WHERE _rowid_ = ?",
            ((value, numbers[row]) for row, value in changes.items()),
        )


def _choose_rows(database: sqlite3.Connection, layer: Layer, edit: Edit) -> None:
    """A table is read in the order of its primary key, so another order needs new numbers."""
    described = database.execute("SELECT name, pk FROM pragma_table_info(?)", [layer.name])
    keys = dict(described.fetchall())
    own = [name for name, is_key in keys.items() if is_key and name != layer.row_id]
    if own and not edit.keeps_order:
        raise CannotRewrite(f"its primary key, {own[0]}, fixes its rows' order and forbids repeats")
    table = sql_name(layer.name)
    kept = ", ".join(sql_name(name) for name in keys if edit.keeps_order or name != layer.row_id)
    database.execute("CREATE TEMP TABLE oms_wanted (oms_id INTEGER)")
    chosen = edit.pick(_row_ids(database, layer))
    database.executemany("INSERT INTO oms_wanted VALUES (?)", ([number] for number in chosen))
    database.execute(
        f"CREATE TEMP TABLE oms_rows AS SELECT {kept} FROM oms_wanted "
        f"CROSS JOIN main.{table} AS t ON t._rowid_ = oms_id ORDER BY oms_wanted._rowid_"
    )
    database.execute(f"DELETE FROM main.{table}")
    database.execute(f"INSERT INTO main.{table} ({kept}) SELECT * FROM oms_rows ORDER BY _rowid_")
    for name in ("oms_wanted", "oms_rows"):
        database.execute(f"DROP TABLE temp.{name}")


def _move(database: sqlite3.Connection, layer: Layer, edit: Edit) -> None:
    mine = "WHERE table_name = ? COLLATE NOCASE"
    if edit.crs:
        number = _register(database, edit.crs)
        for table in ("gpkg_contents", "gpkg_geometry_columns"):
            database.execute(f"UPDATE {table} SET srs_id = ? {mine}", [number, layer.name])
    query = f"SELECT srs_id FROM gpkg_geometry_columns {mine}"
    [srs_id] = database.execute(query, [layer.name]).fetchone()
    parts = [edit.moved(batch.shapes()) for batch in layer.batches(geometry=True)]
    shapes = np.concatenate(parts or [np.empty(0, object)])
    encoded = shapely.to_wkb(shapes, flavor="iso", byte_order=1).tolist()
    headers = [struct.pack("<2sBBi", b"GP", 0, flags, srs_id) for flags in (0b1, 0b1_0001)]
    blobs = (
        body and headers[empty] + body
        for body, empty in zip(encoded, shapely.is_empty(shapes).tolist(), strict=True)
    )
    database.executemany(
        f"UPDATE {sql_name(layer.name)} SET {sql_name(layer.geometry.name)} = ? WHERE _rowid_ = ?",
        zip(blobs, _row_ids(database, layer), strict=True),
    )
    unknown = "min_x = NULL, min_y = NULL, max_x = NULL, max_y = NULL"
    database.execute(f"UPDATE gpkg_contents SET {unknown} {mine}", [layer.name])


def _register(database: sqlite3.Connection, system: CRS) -> int:
    authority, _, code = (crs.code(system) or "").partition(":")
    number = 4326 if code == "CRS84" else int(code) if authority == "EPSG" else _OWN_SRS_ID
    row = {
        "srs_name": system.name,
        "srs_id": number,
        "organization": "NONE" if number == _OWN_SRS_ID else "EPSG",
        "organization_coordsys_id": number,
        "definition": system.to_wkt("WKT1_GDAL"),
        "definition_12_063": system.to_wkt(),
    }
    known = database.execute("SELECT name FROM pragma_table_info('gpkg_spatial_ref_sys')")
    names = [name for (name,) in known if name in row]
    marks = ", ".join("?" * len(names))
    database.execute(
        f"INSERT OR IGNORE INTO gpkg_spatial_ref_sys ({', '.join(names)}) VALUES ({marks})",
        [row[name] for name in names],
    )
    return number

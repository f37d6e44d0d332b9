"""GeoPackage: every feature and attribute table."""

import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

from oms_checks.core.errors import DatasetUnreadable, UnsupportedFormat
from oms_checks.datasets.formats import Format
from oms_checks.datasets.model import Dataset
from oms_checks.datasets.readers import gdal

_ROW_TABLES = ("features", "attributes", "aspatial")


def read(path: Path) -> Dataset:
    contents = _contents(path)
    names = [name for name, kind in contents if kind in _ROW_TABLES]
    if not contents:
        raise DatasetUnreadable("it lists no layers")
    if not names:
        raise UnsupportedFormat("it holds only raster tiles")
    # Opened as immutable, SQLite leaves no -wal or -shm file in the project.
    opener = partial(gdal.spelt, path, ".gpkg")
    layers = (
        gdal.layer(opener, name, counted=False, layer=name, IMMUTABLE="YES") for name in names
    )
    return Dataset(path.name, Format.GEOPACKAGE, tuple(layers))


def _contents(path: Path) -> list[tuple[str, str]]:
    """The name and kind of each table, in the order in which they were added."""
    query = "SELECT table_name, lower(data_type) FROM gpkg_contents ORDER BY rowid"
    try:
        address = f"{path.absolute().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            return database.execute(query).fetchall()
    except sqlite3.Error as error:
        raise DatasetUnreadable(f"it is not a sound GeoPackage: {error}") from error

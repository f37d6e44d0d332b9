"""A GeoPackage keeps the layers of earlier runs. They are no part of this run's answer."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from oms_checks.core.errors import OmsError
from oms_checks.core.text import sql_name
from oms_checks.datasets.readers.databases.sqlite import Database


def drop_old_layers(copy: Path, original: Path) -> list[str]:
    """Remove from our copy the layers that the run left alone, unless that is all of them."""
    with suppress(OmsError, sqlite3.Error):
        now, before = _last_changes(copy), _last_changes(original)
        old = sorted(name for name, _ in now & before)
        if not 0 < len(old) < len(now):
            return []
        with closing(sqlite3.connect(copy)) as connection, connection:
            for name in old:
                connection.execute("DELETE FROM gpkg_contents WHERE table_name = ?", [name])
                with suppress(sqlite3.OperationalError):  # a file of plain tables has no such list
                    query = "DELETE FROM gpkg_geometry_columns WHERE table_name = ?"
                    connection.execute(query, [name])
                connection.execute(f"DROP TABLE IF EXISTS {sql_name(name)}")
        return old
    return []


def _last_changes(path: Path) -> set[tuple[str, str]]:
    rows = Database(path).rows("SELECT table_name, last_change FROM gpkg_contents")
    return {(name, changed) for name, changed in rows}

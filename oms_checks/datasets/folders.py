"""Datasets that are folders: a File Geodatabase, and Parquet that is written in parts."""

import os
from pathlib import Path, PurePosixPath

from oms_checks.core.clutter import is_clutter_name

GEODATABASE_CATALOG = "a00000001.gdbtable"
_PARQUET_SUFFIXES = (".parquet", ".geoparquet", ".parq")
_NOTES = (".md", ".txt", ".html", ".pdf")


def members(folder: Path) -> dict[str, Path]:
    """Its files at any depth, without clutter, sorted by their names inside it."""
    paths = (Path(top, name) for top, _, names in os.walk(folder) for name in names)
    named = ((path.relative_to(folder).as_posix(), path) for path in paths if path.is_file())
    return {name: path for name, path in sorted(named) if not is_clutter_name(name)}


def parquet_parts(folder: Path) -> dict[str, Path]:
    """Empty if the folder holds other data too. As in Arrow, `.x` and `_x` are not parts."""
    shown = {
        name: path
        for name, path in members(folder).items()
        if not any(part.startswith((".", "_")) for part in PurePosixPath(name).parts)
        and path.suffix.lower() not in _NOTES
    }
    return shown if all(map(_is_parquet, shown.values())) else {}


def _is_parquet(path: Path) -> bool:
    if path.suffix or path.is_symlink():
        return path.suffix.lower() in _PARQUET_SUFFIXES
    with path.open("rb") as stream:  # Hive and Athena give their parts no suffix
        return stream.read(4) == b"PAR1"

"""Esri's File Geodatabase, as a folder or in a zip archive. GDAL reads its tables."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

from oms_checks.core.clutter import is_clutter_name
from oms_checks.core.errors import DatasetUnreadable, UnsupportedFormat
from oms_checks.datasets.folders import members
from oms_checks.datasets.formats import Format, zipped_geodatabases
from oms_checks.datasets.model import Dataset
from oms_checks.datasets.readers import gdal
from oms_checks.datasets.readers.archives import opened_archive

_HEADER, _SIZE_AT = 40, slice(24, 32)  # of a table, and where that states the file's size
# With any other file in the folder, GDAL might take it for another format.
_OWN_FILE = re.compile(
    r"(?i)a[0-9a-f]{8}\.(.+\.)?(gdbtabl[ex]|gdbindexes|freelist|spx|atx|horizon|cdf|sdc)"
    r"|gdb|timestamps|"
)


def read(path: Path) -> Dataset:
    opener: gdal.Opener
    if path.is_dir():
        own = {name: file for name, file in members(path).items() if _OWN_FILE.fullmatch(name)}
        _check_tables(
            {x: file.stat().st_size for x, file in own.items()}, lambda x: own[x].open("rb")
        )
        opener = partial(gdal.set_apart, {f"data.gdb/{x}": own[x] for x in own}, "data.gdb")
    else:
        opener = partial(gdal.opening, path, ".zip", _zipped_folder(path))
    return Dataset(path.name, Format.GEODATABASE, tuple(gdal.layers(opener)))


def _zipped_folder(path: Path) -> str:
    with opened_archive(path) as archive:
        folder, *others = zipped_geodatabases(archive)
        inside = (item for item in archive.infolist() if item.filename.startswith(folder))
        sizes = {item.filename.removeprefix(folder): item.file_size for item in inside}
        _check_tables(sizes, lambda name: archive.open(folder + name))
    if others or not all(_OWN_FILE.fullmatch(name) or is_clutter_name(name) for name in sizes):
        raise UnsupportedFormat("it is not one plain geodatabase", fix="unpack it")
    return folder.removesuffix("/")


def _check_tables(sizes: dict[str, int], open_file: Callable[[str], IO[bytes]]) -> None:
    """GDAL reads a table that is cut short as an empty one, and leaves out one that is missing."""
    tables = {name[:-1] + "e" for name in sizes if re.fullmatch(r"a\w{8}\.gdbtabl[ex]", name)}
    for name in sorted(tables):
        if name not in sizes:
            raise DatasetUnreadable(f"its {name} is missing", fix="copy the whole folder again")
        with open_file(name) as stream:
            stated = int.from_bytes(stream.read(_HEADER)[_SIZE_AT], "little")
        if sizes[name] < max(stated, _HEADER):
            raise DatasetUnreadable(f"its {name} is cut short, at {sizes[name]:,} bytes")

"""Shapefile: a `.shp` with its sidecars, or a zip archive of one or more such sets.

GDAL reads a cut-off Shapefile as null geometries or fewer rows, so the parts' own sizes and counts
are compared first.
"""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from oms_checks.core import limits
from oms_checks.core.errors import DatasetUnreadable, LimitExceeded
from oms_checks.datasets.formats import INDEXES, SIDECARS, Format, companions, zipped_shapefiles
from oms_checks.datasets.model import Dataset, Layer
from oms_checks.datasets.readers import gdal

_HEADER = 100
Parts = dict[str, tuple[bytes, int]]  # suffix -> first bytes, size


def read(path: Path) -> Dataset:
    with path.open("rb") as stream:
        zipped = stream.read(2) == b"PK"
    if zipped:
        layers = tuple(_zipped_layers(path))
        with zipfile.ZipFile(path) as archive:
            ours = (".shp", *SIDECARS, *INDEXES, "/")
            rest = {
                m.filename: m.CRC
                for m in archive.infolist()
                if not m.filename.lower().endswith(ours)
            }
        return Dataset(path.name, Format.ZIPPED_SHAPEFILE, layers, unread=rest)
    files = {**companions(path), ".shp": path}
    _check({end: (_head(part.open("rb")), part.stat().st_size) for end, part in files.items()})
    layer = gdal.layer(partial(gdal.spelt, path, ".shp"), path.stem, counted=False)
    return Dataset(path.name, Format.SHAPEFILE, (layer,))


def _zipped_layers(path: Path) -> Iterator[Layer]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = {item.filename.lower(): item for item in archive.infolist()}
            unpacked, ratio = sum(x.file_size for x in archive.infolist()), limits.ARCHIVE_RATIO
            if unpacked > max(limits.DOCUMENT_BYTES, ratio * path.stat().st_size):
                raise LimitExceeded(f"it unpacks to over {ratio} times its size", fix="unpack it")
            names = zipped_shapefiles(archive)
            for name in names:
                found = {
                    end: members.get(name[:-4].lower() + end) for end in (".shp", ".shx", ".dbf")
                }
                _check({e: (_head(archive.open(m)), m.file_size) for e, m in found.items() if m})
    except (zipfile.BadZipFile, zlib.error) as error:
        raise DatasetUnreadable(f"the archive is damaged: {error}") from error
    stems = [PurePosixPath(name).stem for name in names]
    for name, stem in zip(names, stems, strict=True):
        label = stem if stems.count(stem) == 1 else name[:-4]
        yield gdal.layer(partial(_member, path, name), label, counted=False)


@contextmanager
def _member(path: Path, name: str) -> Iterator[str]:
    with gdal.spelt(path, ".zip") as archive:
        yield f"/vsizip/{{{archive}}}/{name}"


def _head(stream: IO[bytes]) -> bytes:
    with stream:
        return stream.read(_HEADER)


def _check(parts: Parts) -> None:
    for end in (".shx", ".dbf"):
        if end not in parts:
            fix = "keep the .shp, .shx, .dbf and .prj files together"
            raise DatasetUnreadable(f"its {end} file is missing", fix=fix)
    if not parts[".shp"][0].startswith(b"\0\0\x27\x0a"):  # GDAL would try it as another format
        raise DatasetUnreadable("its .shp file is not one")
    table = parts[".dbf"][0]
    rows, start, width = (
        int.from_bytes(table[a:b], "little") for a, b in ((4, 8), (8, 10), (10, 12))
    )
    stated = {end: 2 * int.from_bytes(parts[end][0][24:28], "big") for end in (".shp", ".shx")}
    for end, size in {**stated, ".dbf": start + rows * width}.items():
        if parts[end][1] < max(size, 32):
            raise DatasetUnreadable(f"its {end} file is cut short, at {parts[end][1]:,} bytes")
    shapes = (stated[".shx"] - _HEADER) // 8
    if shapes != rows:
        raise DatasetUnreadable(f"it has {shapes:,} shapes but {rows:,} rows in its .dbf file")

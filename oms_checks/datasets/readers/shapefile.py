"""Shapefile: a `.shp` with its sidecars, or a zip archive of one or more such sets.

GDAL reads a cut-off Shapefile as null geometries or fewer rows, so the parts' own sizes and counts
are compared first.
"""

from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from oms_checks.core.encodings import Encoding
from oms_checks.core.errors import DatasetUnreadable, UnsupportedFormat
from oms_checks.datasets.formats import INDEXES, SIDECARS, Format, companions, zipped_shapefiles
from oms_checks.datasets.model import Dataset, Layer
from oms_checks.datasets.readers import gdal
from oms_checks.datasets.readers.archives import opened_archive
from oms_checks.datasets.readers.dbase_text import table_encoding

_HEADER = 100
Parts = dict[str, tuple[bytes, int]]  # suffix -> first bytes, size


def read(path: Path, declared: str | None) -> Dataset:
    with path.open("rb") as stream:
        if stream.read(2) == b"PK":
            return _zipped(path, declared)
    files = {**companions(path), ".shp": path}
    _check({end: (_head(part.open("rb")), part.stat().st_size) for end, part in files.items()})
    with files[".dbf"].open("rb") as table:
        opener = partial(gdal.opening, path, ".shp")
        layer, encoding = _layer(opener, path.stem, table, ".cpg" in files, declared)
    return Dataset(path.name, Format.SHAPEFILE, (layer,), encoding=encoding)


def _layer(
    opener: gdal.Opener, name: str, table: IO[bytes], has_cpg: bool, declared: str | None
) -> tuple[Layer, Encoding]:
    is_known = not declared and gdal.knows_encoding(opener)
    encoding = table_encoding(table, declared, has_cpg=has_cpg, is_known_to_gdal=is_known)
    if not encoding:
        return gdal.layer(opener, name, counted=False), Encoding("utf-8")
    recoded = encoding.name.replace("euc_", "euc-").removesuffix("-sig").upper()  # as iconv has it
    if declared and not gdal.knows_encoding(opener, ENCODING=recoded):
        fix = "correct its `encoding`, or convert the file to UTF-8"
        raise UnsupportedFormat(f"GDAL cannot read text in {declared}", fix=fix)
    return gdal.layer(opener, name, counted=False, ENCODING=recoded), encoding


def _zipped(path: Path, declared: str | None) -> Dataset:
    found = []
    with opened_archive(path) as archive:
        members = {item.filename.lower(): item for item in archive.infolist()}
        names = zipped_shapefiles(archive)
        stems = [PurePosixPath(name).stem for name in names]
        for name, stem in zip(names, stems, strict=True):
            ends = (".shp", ".shx", ".dbf", ".cpg")
            own = {end: item for end in ends if (item := members.get(name[:-4].lower() + end))}
            _check({end: (_head(archive.open(item)), item.file_size) for end, item in own.items()})
            label = stem if stems.count(stem) == 1 else name[:-4]
            with archive.open(own[".dbf"]) as table:
                opener = partial(gdal.opening, path, ".zip", name)
                found.append(_layer(opener, label, table, ".cpg" in own, declared))
        ours = (".shp", *SIDECARS, *INDEXES, "/")
        rest = {
            item.filename: item.CRC for name, item in members.items() if not name.endswith(ours)
        }
    layers, encodings = zip(*found, strict=True)
    encoding = max(encodings, key=lambda item: bool(item.assumed_for))
    return Dataset(path.name, Format.ZIPPED_SHAPEFILE, layers, unread=rest, encoding=encoding)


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

"""Open a dataset by its content. Readers raise typed errors, and never return part of a file."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from oms_checks.core import crashes
from oms_checks.core.errors import DatasetUnreadable, FileMissing, OmsError, UnsupportedFormat
from oms_checks.core.findings import Place
from oms_checks.datasets.folders import members
from oms_checks.datasets.formats import (
    ANY_ENCODING,
    FORMATS_READ,
    READABLE,
    Format,
    by_name,
    identify,
    is_broken_archive,
)
from oms_checks.datasets.model import Dataset, Layer
from oms_checks.datasets.unsaved import refuse_unsaved

# Each module is imported only when needed: GDAL alone takes longer to load than a small project.
_READERS = {
    Format.PARQUET: "parquet",
    Format.GEOPACKAGE: "databases.geopackage",
    Format.GEOJSON: "json.geojson",
    Format.FLATGEOBUF: "gdal",
    Format.SHAPEFILE: "shapefile",
    Format.ZIPPED_SHAPEFILE: "shapefile",
    Format.GEODATABASE: "geodatabase",
    Format.SPATIALITE: "databases.spatialite",
    Format.GEOJSON_LINES: "json.geojson_lines",
    Format.GML: "xml.gml",
    Format.KML: "xml.kml",
    Format.KMZ: "xml.kml",
    Format.GPX: "xml.gpx",
    Format.PARQUET_PARTS: "parquet_parts",
    Format.CSV: "tables.csv",
    Format.JSON: "json.json_table",
    Format.SPREADSHEET: "tables.xlsx",
}
# What the libraries raise on bad bytes. GDAL's errors are RuntimeErrors, and Arrow's ValueErrors.
_CORRUPTION = (OSError, ValueError, RuntimeError, EOFError)


def open_dataset(path: Path, name: str | None = None, encoding: str | None = None) -> Dataset:
    """The layers of the file at `path`, which messages will call `name`.

    `encoding` is the one declared for it. Formats that fix or state their own ignore it.
    """
    name = name or str(path)
    with naming_errors(name, "a dataset"):
        kind = _format(path)
    refuse_unsaved(path, name)
    reader = import_module(f"{__name__}.{_READERS[kind]}")
    with naming_errors(name, kind.value):
        dataset: Dataset = (
            reader.read(path, encoding) if kind in ANY_ENCODING else reader.read(path)
        )
    if not dataset.layers:
        fix = "if they are behind a link or in a service, save a copy that holds them"
        raise UnsupportedFormat(f"{name} holds no rows of its own", fix=fix, place=Place(name))
    size = sum(x.stat().st_size for x in (members(path).values() if path.is_dir() else [path]))
    layers = tuple(
        _guarded(replace(layer, file_bytes=size), name, kind) for layer in dataset.layers
    )
    return replace(dataset, name=name, layers=layers)


def _format(path: Path) -> Format:
    if path.is_dir():
        if (kind := identify(path)) in READABLE:
            return kind
        raise UnsupportedFormat(
            "it is a folder, but neither a File Geodatabase nor Parquet in parts",
            fix="name the data files in it one by one",
        )
    if not path.is_file():
        raise FileMissing("it is not a regular file" if path.exists() else "it does not exist")
    if not path.stat().st_size:
        raise DatasetUnreadable("the file is empty")
    kind, named = identify(path), by_name(path.name)
    is_workbook = kind is Format.SPREADSHEET and path.suffix.lower() not in (".xls", ".ods")
    if kind in READABLE or is_workbook:
        return kind
    if is_broken_archive(path):
        raise DatasetUnreadable("it is a zip archive that is cut short or corrupt")
    if named is Format.CSV and kind is Format.UNKNOWN:
        raise DatasetUnreadable("it has NUL bytes, which text does not", fix="export it again")
    if named in READABLE:
        raise DatasetUnreadable(
            f"its content is not {named.value}, nor another format we read",
            fix=f"write it again, as one of {FORMATS_READ}",
        )
    fix = f"convert it to one of {FORMATS_READ}"
    raise UnsupportedFormat(f"its format ({kind.value}) is not one that we read", fix=fix)


@contextmanager
def naming_errors(name: str, kind: str) -> Iterator[None]:
    """Give every error the file's name, and a library's error one of our types."""
    try:
        crashes.about_to_read(name)
        yield
    except OmsError as error:
        raise type(error)(f"{name}: {error}", fix=error.fix, place=Place(name)) from error
    except PermissionError as error:
        message = f"{name}: {error.strerror}"
        raise DatasetUnreadable(message, fix="check its permissions", place=Place(name)) from error
    except _CORRUPTION as error:
        cause = " ".join(str(error).split())[:300]
        if isinstance(error, UnicodeError) or re.search(r"(?i)invalid utf-?8", cause):
            raise DatasetUnreadable(
                f"{name} has text that does not fit its encoding: {cause}",
                fix="declare its `encoding`, such as windows-1257, or save all of it as UTF-8",
                place=Place(name),
            ) from error
        raise DatasetUnreadable(
            f"{name} is not sound {kind}: {cause}", place=Place(name)
        ) from error


def _guarded(layer: Layer, name: str, kind: Format) -> Layer:
    def read(columns: Sequence[str]) -> Iterator[Any]:
        with naming_errors(name, kind.value):
            yield from layer.read(columns)

    guard: Callable[[Any], Any] = naming_errors(name, kind.value)
    columns = tuple(replace(column, decode=guard(column.decode)) for column in layer.geometries)
    layer = replace(layer, read_header=layer.read_header and guard(layer.read_header))
    return replace(layer, read=read, read_schema=guard(layer.read_schema), geometries=columns)

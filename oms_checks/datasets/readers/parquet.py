"""Parquet: GeoParquet of every version, Parquet's own geometry types, and plain tables."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from oms_checks.core.errors import DatasetUnreadable, UnsupportedFormat
from oms_checks.core.limits import BATCH_ROWS
from oms_checks.datasets import arrays
from oms_checks.datasets.formats import Format
from oms_checks.datasets.model import Dataset, GeometryColumn, Layer, stated_box
from oms_checks.datasets.readers.geometry import geoarrow, wkb

DEFAULT_CRS = "OGC:CRS84"
USUAL_NAMES = ("geom", "geometry", "geometry_col", "the_geom", "wkb_geometry", "shape")
_PANDAS_INDEX = "__index_level_0__"
_BATCH_BYTES = 32 * 2**20


def read(path: Path) -> Dataset:
    with _open(path) as file:
        schema, metadata = file.schema_arrow, file.metadata.metadata or {}
        declared = [*_geoparquet(metadata, schema), *_typed(file, metadata), *_tagged(schema)]
    by_name: dict[str, GeometryColumn] = {}
    for column in declared or _plain_wkb(schema):
        by_name.setdefault(column.name, column)
    is_numbered = any(x.name == _PANDAS_INDEX and pa.types.is_integer(x.type) for x in schema)
    row_id = _PANDAS_INDEX if is_numbered else None
    layer = Layer(path.stem, partial(_batches, path), lambda: schema, (*by_name.values(),), row_id)
    # pandas keeps a named range, such as years, in the metadata and not as a column.
    indexes = (schema.pandas_metadata or {}).get("index_columns", [])
    ranges = {item["name"]: item for item in indexes if isinstance(item, dict) and item.get("name")}
    return Dataset(path.name, Format.PARQUET, (layer,), ranges)


def _open(path: Path) -> Any:
    # A buffer, so that a large row group is streamed and not read whole.
    return pq.ParquetFile(
        path, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True
    )


def _batches(path: Path, columns: Sequence[str]) -> Iterator[Any]:
    with _open(path) as file:
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        widest = max((g.total_byte_size // g.num_rows for g in groups if g.num_rows), default=1)
        size = max(1, min(BATCH_ROWS, _BATCH_BYTES // max(widest, 1)))
        if not columns:  # rows are counted by reading them: the footer's count is only a claim
            columns = file.schema_arrow.names[:1]
        yield from file.iter_batches(size, columns=columns, use_threads=False)


def _geoparquet(metadata: dict[bytes, bytes], schema: Any) -> Iterator[GeometryColumn]:
    if b"geo" not in metadata:
        return
    geo = json.loads(metadata[b"geo"])
    columns = geo.get("columns") if isinstance(geo, dict) else None
    if not isinstance(columns, dict) or not all(isinstance(c, dict) for c in columns.values()):
        raise DatasetUnreadable("its `geo` metadata does not describe its columns")
    for name in sorted(columns, key=lambda name: name != geo.get("primary_column")):
        if name in schema.names:
            entry = columns[name]
            decode = _decoder(str(entry.get("encoding", "WKB")), schema.field(name))
            spherical = entry.get("edges", "planar") != "planar"
            types = entry.get("geometry_types") or entry.get("geometry_type") or []
            listed = tuple(map(str, types if type(types) is list else [types]))
            crs, box = entry.get("crs", DEFAULT_CRS), stated_box(entry.get("bbox"))
            yield GeometryColumn(name, decode, crs, spherical, box, listed)


def _typed(file: Any, metadata: dict[bytes, bytes]) -> Iterator[GeometryColumn]:
    """Columns of Parquet's GEOMETRY and GEOGRAPHY types."""
    for column in file.schema:
        logical = json.loads(column.logical_type.to_json()) if column.path == column.name else {}
        if logical.get("Type") in ("Geometry", "Geography"):
            crs = logical.get("crs") or DEFAULT_CRS
            if isinstance(crs, str) and crs.startswith("projjson:"):
                crs = metadata.get(crs.removeprefix("projjson:").encode(), crs.encode()).decode()
            elif isinstance(crs, str) and crs.startswith("srid:"):
                crs = None if crs == "srid:0" else crs.replace("srid:", "EPSG:")
            yield GeometryColumn(column.name, wkb.decode, crs, logical["Type"] == "Geography")


def _tagged(schema: Any) -> Iterator[GeometryColumn]:
    """Columns that only GeoArrow's field metadata marks as geometry."""
    for field in schema:
        tags = field.metadata or {}
        family, _, encoding = tags.get(b"ARROW:extension:name", b"").decode().partition(".")
        if family == "geoarrow" and encoding in ("wkb", *geoarrow.ENCODINGS):
            options: Any = {}
            with suppress(ValueError):
                options = dict(json.loads(tags.get(b"ARROW:extension:metadata", b"{}")))
            spherical = options.get("edges", "planar") != "planar"
            yield GeometryColumn(
                field.name, _decoder(encoding, field), options.get("crs"), spherical
            )


def _plain_wkb(schema: Any) -> list[GeometryColumn]:
    binary = {field.name.lower(): field.name for field in schema if arrays.is_binary(field.type)}
    return [GeometryColumn(binary[name], wkb.decode) for name in USUAL_NAMES if name in binary][:1]


def _decoder(encoding: str, field: Any) -> Any:
    kind = getattr(field.type, "storage_type", field.type)
    if encoding.lower() in geoarrow.ENCODINGS and kind.num_fields:
        return partial(geoarrow.decode, encoding.lower())
    if encoding.lower() == "wkb" and arrays.is_binary(kind):
        return wkb.decode
    if encoding.lower() in ("wkb", *geoarrow.ENCODINGS):
        raise DatasetUnreadable(f"column {field.name!r} is said to be {encoding}, but is {kind}")
    raise UnsupportedFormat(f"column {field.name!r} has the unknown encoding {encoding!r}")

"""GeoJSON: a feature collection, one feature, or a bare geometry.

We have our own reader because GDAL silently drops or alters malformed features, which would hide
them from the checks. Here a malformed feature makes the file unreadable, and a malformed geometry
makes its row invalid.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import msgspec
import pyarrow as pa
import shapely

from oms_checks.core.encodings import encoding_of
from oms_checks.core.errors import DatasetUnreadable
from oms_checks.datasets import arrays
from oms_checks.datasets.formats import GEOJSON_TYPES, Format
from oms_checks.datasets.model import Dataset, GeometryColumn, Layer, Shapes, stated_box
from oms_checks.datasets.readers.geometry import wkb
from oms_checks.datasets.readers.json.json_stream import JsonList, decode, find_list
from oms_checks.datasets.readers.json.records import Record, infer_schema, to_columns

GEOMETRY = "(geometry)"  # no clash with a property called "geometry"
_DESCRIBED_ELSEWHERE = ("type", "features", "crs", "bbox")


class Feature(msgspec.Struct, gc=False):
    type: Literal["Feature"]
    geometry: msgspec.Raw = msgspec.Raw(b"null")
    properties: Record | list[None] | None = None  # PHP writes an empty object as []
    id: Any = None

    def record(self) -> Record:
        record = self.properties if isinstance(self.properties, dict) else {}
        if self.id is not None:
            record["feature_id" if "id" in record else "id"] = self.id
        return record


def read(path: Path, declared: str | None) -> Dataset:
    encoding = encoding_of(path, declared)
    listed = find_list(path, "features", encoding.name)
    document = listed.envelope
    kind = document.get("type") if isinstance(document, dict) else None
    if not isinstance(kind, str) or kind not in GEOJSON_TYPES:
        raise DatasetUnreadable("its top level has no GeoJSON `type`")
    collection = kind == "FeatureCollection"
    if collection and not listed.cuts:
        raise DatasetUnreadable("it is a FeatureCollection without a list of `features`")
    members = {k: v for k, v in document.items() if collection and k not in _DESCRIBED_ELSEWHERE}
    layer = layer_of(path.stem, partial(_features, listed), document)
    return Dataset(path.name, Format.GEOJSON, (layer,), members, encoding=encoding)


def layer_of(name: str, pieces: Callable[[], Iterator[list[Feature]]], document: Record) -> Layer:
    """`document` is what stands around the features, which may state their CRS and box."""

    @cache
    def schema() -> Any:
        return infer_schema([item.record() for item in piece] for piece in pieces())

    def batches(columns: Sequence[str]) -> Iterator[Any]:
        names = [name for name in columns if name != GEOMETRY]
        for features in pieces():
            data = {GEOMETRY: pa.nulls(len(features))}
            if GEOMETRY in columns:
                texts = (bytes(feature.geometry) for feature in features)
                data[GEOMETRY] = arrays.from_bytes([None if t == b"null" else t for t in texts])
            if names:
                data |= to_columns([feature.record() for feature in features], schema(), names)
            yield pa.record_batch(data)

    geometry = GeometryColumn(
        GEOMETRY, _shapes, _crs(document), box=stated_box(document.get("bbox"))
    )

    def header() -> list[str]:
        return list({name: None for item in next(pieces(), []) for name in item.record()})

    return Layer(name, batches, schema, (geometry,), read_header=header)


def _features(listed: JsonList) -> Iterator[list[Feature]]:
    document = listed.envelope
    pieces = listed.pieces()
    if document["type"] != "FeatureCollection":
        alone = document["type"] == "Feature"
        feature = document if alone else {"type": "Feature", "geometry": document}
        pieces = iter([msgspec.json.encode([feature])])
    before = 0
    for piece in pieces:
        try:
            features = decode(piece, list[Feature])
        except msgspec.ValidationError as error:
            cause, _, where = str(error).partition(" - at `$[")
            row = before + int(where.partition("]")[0] or 0)
            raise DatasetUnreadable(f"feature {row} is not a GeoJSON feature: {cause}") from None
        before += len(features)
        yield features


def _crs(document: Record) -> str:
    """The `crs` member of GeoJSON 2008, or longitude and latitude as RFC 7946 has it."""
    member = document.get("crs")
    properties = member.get("properties") if isinstance(member, dict) else None
    if isinstance(properties, dict) and "code" in properties:
        return f"EPSG:{properties['code']}"
    name = properties.get("name") if isinstance(properties, dict) else None
    return str(name or member or "OGC:CRS84")


def _shapes(column: Any) -> Shapes:
    texts = arrays.objects(column.to_pylist())
    # GEOS would unwrap a feature that stands where a geometry should.
    texts[arrays.matching(column, r'"type"\s*:\s*"Feature')] = b"{}"
    shapes = wkb.parse(texts, shapely.from_geojson)
    if not shapes.broken:
        return shapes
    for row in shapes.broken:  # GEOS refuses a fourth number in a position, which GeoJSON allows
        with suppress(ValueError):
            texts[row] = msgspec.json.encode(_three_dimensional(msgspec.json.decode(texts[row])))
    return wkb.parse(texts, shapely.from_geojson)


def _three_dimensional(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _three_dimensional(item) for name, item in value.items()}
    if isinstance(value, list):
        is_position = all(isinstance(item, int | float) for item in value)
        return value[:3] if is_position else [_three_dimensional(item) for item in value]
    return value

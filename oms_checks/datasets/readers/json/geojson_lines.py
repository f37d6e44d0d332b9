"""GeoJSONSeq: one feature on each line, or after each record separator as in RFC 8142."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec

from oms_checks.core.encodings import encoding_of
from oms_checks.core.errors import DatasetUnreadable
from oms_checks.core.limits import BATCH_ROWS
from oms_checks.datasets.formats import GEOJSON_TYPES, Format
from oms_checks.datasets.model import Dataset
from oms_checks.datasets.readers.json.geojson import Feature, layer_of
from oms_checks.datasets.readers.json.json_stream import decode
from oms_checks.datasets.readers.text import utf8_chunks

_SEPARATOR = b"\x1e"


class _Typed(msgspec.Struct):
    type: str


def read(path: Path, declared: str | None) -> Dataset:
    encoding = encoding_of(path, declared)

    def features() -> Iterator[list[Feature]]:
        records = enumerate(_records(path, encoding.name))
        while batch := [_feature(*item) for item in islice(records, BATCH_ROWS)]:
            yield batch

    layer = layer_of(path.stem, features, {})
    return Dataset(path.name, Format.GEOJSON_LINES, (layer,), encoding=encoding)


def _records(path: Path, encoding: str) -> Iterator[bytes]:
    rest, separator = b"", None
    for chunk in utf8_chunks(path, encoding):
        separator = separator or (_SEPARATOR if chunk.startswith(_SEPARATOR) else b"\n")
        *whole, rest = (rest + chunk).split(separator)
        yield from filter(bytes.strip, whole)
    if rest.strip():
        yield rest


def _feature(row: int, text: bytes) -> Feature:
    """A bare geometry is a feature with no properties."""
    try:
        if decode(text, _Typed).type in GEOJSON_TYPES - {"Feature", "FeatureCollection"}:
            return Feature("Feature", msgspec.Raw(text))
        found: Feature = decode(text, Feature)
    except (msgspec.ValidationError, DatasetUnreadable) as error:
        raise DatasetUnreadable(f"feature {row} is not a GeoJSON feature: {error}") from None
    return found

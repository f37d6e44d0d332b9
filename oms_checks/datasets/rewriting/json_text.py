"""GeoJSON and JSON tables. Members that we do not know are kept."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from oms_checks.core.errors import CannotRewrite
from oms_checks.datasets.formats import Format
from oms_checks.datasets.location import crs
from oms_checks.datasets.model import Dataset
from oms_checks.datasets.rewriting.edits import Edit


def write(path: Path, dataset: Dataset, edits: Mapping[str, Edit], target: Path) -> None:
    [edit], encoding = edits.values(), dataset.encoding.name
    document = json.loads(path.read_text(encoding))
    if dataset.format is Format.JSON:
        rows = document["rows"] if isinstance(document, dict) else document
    else:
        document = _as_collection(document)
        rows = document["features"]
    if edit.move:
        _move(document, edit)
    for name, changes in edit.cells.items():
        for row, value in changes.items():
            members = rows[row] if dataset.format is Format.JSON else rows[row].get("properties")
            (members if name in (members or ()) else rows[row])[name] = value  # or a feature's id
    rows[:] = edit.pick(rows)
    target.write_text(json.dumps(document, ensure_ascii=False), encoding, "backslashreplace")


def _as_collection(document: Any) -> Any:
    if document["type"] == "FeatureCollection":
        return document
    stated = {"crs": document.pop("crs")} if "crs" in document else {}
    if document["type"] != "Feature":
        document = {"type": "Feature", "properties": {}, "geometry": document}
    return {"type": "FeatureCollection", **stated, "features": [document]}


def _move(collection: Any, edit: Edit) -> None:
    assert edit.move
    if positions := list(_positions(collection)):
        moved = edit.move(np.array([position[:2] for position in positions], float))
        for position, place in zip(positions, moved.tolist(), strict=True):
            position[:2] = place
    if edit.crs:
        authority, _, code = (crs.code(edit.crs) or "").partition(":")
        if not code:
            raise CannotRewrite("GeoJSON cannot state a CRS that has no code", fix="name another")
        collection.pop("crs", None)
        if code not in ("4326", "CRS84"):
            name = {"name": f"urn:ogc:def:crs:{authority}::{code}"}
            collection["crs"] = {"type": "name", "properties": name}
            collection["features"] = collection.pop("features")  # some readers need the CRS first


def _positions(value: Any) -> Iterator[list[float]]:
    """Every position below a GeoJSON object. The boxes that it passes are removed, as stale."""
    if isinstance(value, dict):
        value.pop("bbox", None)
        for name in ("features", "geometry", "geometries", "coordinates"):
            yield from _positions(value.get(name))
    elif isinstance(value, list) and len(value) > 1 and isinstance(value[0], int | float):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _positions(item)

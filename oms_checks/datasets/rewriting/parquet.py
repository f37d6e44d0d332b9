"""Parquet, with its GeoParquet metadata brought up to date."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from oms_checks.core.errors import CannotRewrite
from oms_checks.core.findings import Json
from oms_checks.datasets import arrays
from oms_checks.datasets.location import crs
from oms_checks.datasets.model import Dataset, GeometryColumn
from oms_checks.datasets.readers.geometry import wkb
from oms_checks.datasets.rewriting.edits import Edit

_SIDES = ("xmin", "ymin", "xmax", "ymax")


def write(path: Path, dataset: Dataset, edits: Mapping[str, Edit], target: Path) -> None:
    [layer], [edit] = dataset.layers, edits.values()
    with pq.ParquetFile(path) as file:
        table, stored = file.read(), file.metadata.metadata or {}
    metadata = {k: v for k, v in stored.items() if k != b"ARROW:schema"}
    if edit.rows is not None or edit.cells:
        table = edit.with_cells(_with_index_columns(table, dataset, metadata))
    if edit.rows is not None:
        table = arrays.take(table, edit.rows)
    geo = json.loads(metadata[b"geo"]) if b"geo" in metadata else _geo(layer.geometries)
    if edit.move:
        if len(layer.geometries) > 1:
            raise CannotRewrite("it has several geometry columns")
        table = _moved(table, layer.geometry, edit, geo["columns"].get(layer.geometry.name, {}))
    if geo["columns"]:
        metadata[b"geo"] = json.dumps(geo).encode()
    pq.write_table(table.replace_schema_metadata(metadata), target)


def _with_index_columns(table: Any, dataset: Dataset, metadata: dict[bytes, bytes]) -> Any:
    """pandas keeps a named range in the metadata. As a column it stays with its rows."""
    if not dataset.members:
        return table
    described = json.loads(metadata[b"pandas"])
    for name, item in dataset.members.items():
        numbers = range(item["start"], item["stop"], item["step"])
        table = table.append_column(name, arrays.from_values(numbers, pa.int64()))
        kinds = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
        described["columns"].append({"name": name, "field_name": name, **kinds})
    described["index_columns"] = list(dataset.members)
    metadata[b"pandas"] = json.dumps(described).encode()
    return table


def _geo(columns: tuple[GeometryColumn, ...]) -> Json:
    """pyarrow does not write Parquet's own geometry types back, so say the same as GeoParquet."""
    described: Json = {
        column.name: {
            "encoding": "WKB",
            "geometry_types": [],
            "crs": system.to_json_dict(),
            "edges": "spherical" if column.spherical else "planar",
        }
        for column in columns
        if (system := crs.from_file(column.crs))
    }
    return {"version": "1.1.0", "primary_column": next(iter(described), ""), "columns": described}


def _moved(table: Any, column: GeometryColumn, edit: Edit, described: Json) -> Any:
    shapes = edit.moved(column.decode(arrays.plain(table[column.name])))
    encoded = wkb.encode(shapes, flavor="iso").cast(pa.binary())
    table = table.set_column(table.schema.get_field_index(column.name), column.name, encoded)
    described["encoding"] = "WKB"
    described.pop("bbox", None)
    if edit.crs:
        described["crs"] = edit.crs.to_json_dict()
    covering = described.get("covering", {}).get("bbox", {}).get("xmin", [None])[0]
    if covering in table.schema.names:
        sides = [arrays.from_numpy(side) for side in shapely.bounds(shapes).T]
        boxes = pa.StructArray.from_arrays(sides, names=_SIDES)
        table = table.set_column(table.schema.get_field_index(covering), covering, boxes)
    return table

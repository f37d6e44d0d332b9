"""A folder of Parquet files that are parts of one table, as Spark, Dask and DuckDB write them.

A folder named like `year=2026` gives its parts a column, with the type that Arrow infers.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from oms_checks.core.errors import DatasetUnreadable
from oms_checks.datasets import arrays
from oms_checks.datasets.folders import parquet_parts
from oms_checks.datasets.formats import Format
from oms_checks.datasets.location import crs
from oms_checks.datasets.model import Dataset, GeometryColumn, Layer
from oms_checks.datasets.readers import naming_errors, parquet

_ONE_BY_ONE = "name its files one by one, if they are not parts of one table"


def read(path: Path) -> Dataset:
    files, parts = parquet_parts(path), {}
    for name, file in files.items():
        with naming_errors(name, "Parquet"):
            parts[name] = parquet.read(file).layers[0]
    (first_name, first), *others = parts.items()
    for name, part in others:
        if differs := _difference(first, part):
            message = f"its parts {first_name} and {name} have different {differs}"
            raise DatasetUnreadable(message, fix=_ONE_BY_ONE)
    try:
        stored = pa.unify_schemas([x.schema for x in parts.values()], promote_options="permissive")
    except (pa.ArrowTypeError, pa.ArrowInvalid) as error:
        raise DatasetUnreadable(f"its parts do not agree: {error}", fix=_ONE_BY_ONE) from None
    fields, keys = _partitions(path, files, stored.names)
    schema = pa.schema([*stored, *fields])

    def batches(columns: Sequence[str]) -> Iterator[Any]:
        for name, part in parts.items():
            for records in part.read([x for x in columns if x not in fields.names]):
                data = {"": pa.nulls(records.num_rows)}
                for column in columns:
                    if column in fields.names:
                        value = pa.scalar(keys[name].get(column), fields.field(column).type)
                        data[column] = pa.repeat(value, records.num_rows)
                    elif column in stored.names:
                        data[column] = records.column(column).cast(stored.field(column).type)
                    else:
                        data[column] = arrays.plain(records.column(column))
                yield pa.record_batch(data)

    shapes = zip(*(part.geometries for part in parts.values()), strict=True)
    layer = Layer(path.stem, batches, lambda: schema, tuple(map(_joined, shapes)), first.row_id)
    return Dataset(path.name, Format.PARQUET_PARTS, (layer,))


def _difference(one: Layer, other: Layer) -> str | None:
    layouts = [
        [(x.name, x.spherical, getattr(x.decode, "args", ())) for x in part.geometries]
        for part in (one, other)
    ]
    if layouts[0] != layouts[1] or set(one.columns) != set(other.columns):
        return "columns"
    pairs = zip(one.geometries, other.geometries, strict=True)
    return None if all(crs.defined_alike(a.crs, b.crs) for a, b in pairs) else "CRSs"


def _joined(columns: Sequence[GeometryColumn]) -> GeometryColumn:
    """What the headers of all the parts state together."""
    boxes, box = [column.box for column in columns if column.box], None
    if len(boxes) == len(columns) and all(west <= east for west, _, east, _ in boxes):
        west, south, east, north = zip(*boxes, strict=True)
        box = min(west), min(south), max(east), max(north)
    types = {name for column in columns for name in column.types}
    is_stated = all(column.types for column in columns)
    return replace(columns[0], box=box, types=tuple(sorted(types)) if is_stated else ())


def _partitions(folder: Path, files: dict[str, Path], stored: list[str]) -> tuple[Any, Any]:
    """The columns that are only in the names of folders, and their values for each part."""
    if not any("=" in name for name in files):
        return pa.schema([]), {}
    from pyarrow import dataset

    found = dataset.dataset(
        [path.absolute().as_posix() for path in files.values()],
        partitioning="hive",
        partition_base_dir=folder.absolute().as_posix(),
    )
    keys = (dataset.get_partition_keys(x.partition_expression) for x in found.get_fragments())
    by_part = dict(zip(files, keys, strict=True))
    names = {name for values in by_part.values() for name in values}.difference(stored)
    return pa.schema([field for field in found.schema if field.name in names]), by_part

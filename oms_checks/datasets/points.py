"""A table whose two columns are coordinates, seen as a layer of points."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from oms_checks.datasets import arrays, values
from oms_checks.datasets.model import GeometryColumn, Layer, Shapes

_NAME = "(point)"


def as_points(table: Layer, x: str, y: str) -> Layer:
    """A row that lacks a coordinate has no geometry."""
    pair = [table.spelling(name) or name for name in (x, y)]

    def read(columns: Sequence[str]) -> Iterator[Any]:
        plain, wanted = [name for name in columns if name != _NAME], _NAME in columns
        for records in table.read(list(dict.fromkeys(plain + pair * wanted))):
            if wanted:
                both = [arrays.plain(records.column(name)) for name in pair]
                records = records.append_column(_NAME, pa.StructArray.from_arrays(both, ["x", "y"]))
            yield records

    def decode(column: Any) -> Shapes:
        xy = np.column_stack(
            [values.as_numbers(column.field(n), name) for n, name in enumerate(pair)]
        )
        points = shapely.points(xy)
        points[~np.isfinite(xy).all(axis=1)] = None
        return Shapes(points)

    return replace(table, read=read, geometries=(GeometryColumn(_NAME, decode, types=("Point",)),))

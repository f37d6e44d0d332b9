"""A layer as a pandas or GeoPandas frame, for pipelines. Checks never use this."""

from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from oms_checks.core.errors import DatasetUnreadable
from oms_checks.datasets import values
from oms_checks.datasets.arrays import Objects
from oms_checks.datasets.model import Batch, Layer


def points(batch: Batch, x: str, y: str) -> Objects:
    """None where a coordinate is missing."""
    xy = np.column_stack([values.as_numbers(batch.column(name), name) for name in (x, y)])
    made: Objects = shapely.points(xy)
    made[~np.isfinite(xy).all(axis=1)] = None
    return made


def to_frame(layer: Layer, system: Any, coordinates: tuple[str, str] | None) -> Any:
    """With geometry if the layer has any, or if `coordinates` names its x and y columns."""
    import geopandas

    names = [name for name in layer.columns if name != layer.row_id]
    tables, shapes = [], [np.empty(0, object)]
    for batch in layer.batches(layer.columns, geometry=True):
        tables.append(pa.table({name: batch.column(name) for name in names}))
        if layer.geometries:
            for row, reason in batch.shapes().broken.items():
                raise DatasetUnreadable(f"row {batch.start + row} of {layer.name} has a {reason}")
            shapes.append(batch.geometry)
        elif coordinates:
            shapes.append(points(batch, *coordinates))
    frame = (
        pa.concat_tables(tables) if tables else layer.schema.empty_table().select(names)
    ).to_pandas()
    if not (layer.geometries or coordinates):
        return frame
    frame = frame.rename(columns={"geometry": "geometry_text"})
    return geopandas.GeoDataFrame(
        frame if names else None, geometry=np.concatenate(shapes), crs=system
    )

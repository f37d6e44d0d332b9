"""A layer as a pandas or GeoPandas frame, for pipelines. Checks never use this."""

from typing import Any

import numpy as np
import pyarrow as pa

from oms_checks.core.errors import DatasetUnreadable
from oms_checks.datasets.model import Layer


def to_frame(layer: Layer, system: Any) -> Any:
    """With geometry, in `system`, if the layer has any."""
    import geopandas

    names = [name for name in layer.columns if name != layer.row_id]
    tables, shapes = [], [np.empty(0, object)]
    for batch in layer.batches(layer.columns, geometry=True):
        tables.append(pa.table({name: batch.column(name) for name in names}))
        if layer.geometries:
            for row, reason in batch.shapes().broken.items():
                raise DatasetUnreadable(f"row {batch.start + row} of {layer.name} has a {reason}")
            shapes.append(batch.geometry)
    frame = (
        pa.concat_tables(tables) if tables else layer.schema.empty_table().select(names)
    ).to_pandas()
    if not layer.geometries:
        return frame
    frame = frame.rename(columns={"geometry": "geometry_text"})
    return geopandas.GeoDataFrame(
        frame if names else None, geometry=np.concatenate(shapes), crs=system
    )

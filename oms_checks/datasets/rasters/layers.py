"""A raster as a layer, so that what is said of layers can be said of it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from oms_checks.datasets import arrays
from oms_checks.datasets.formats import Format, identify
from oms_checks.datasets.model import Dataset, GeometryColumn, Layer
from oms_checks.datasets.readers import open_dataset
from oms_checks.datasets.readers.geometry import wkb

if TYPE_CHECKING:
    from oms_checks.datasets.rasters.reading import Raster


def open_any(path: Path, name: str) -> Dataset:
    """A file's layers and tables, or else the outlines of its rasters."""
    is_raster = path.is_file() and os.access(path, os.R_OK) and identify(path) is Format.RASTER
    return outlines(path, name) if is_raster else open_dataset(path, name)


def outlines(path: Path, name: str) -> Dataset:
    """For each raster of the file, a layer with one feature: its outline."""
    from oms_checks.datasets.rasters.reading import open_rasters

    return Dataset(name, Format.RASTER, tuple(map(_outline, open_rasters(path, name))))


def _outline(raster: "Raster") -> Layer:
    system = raster.grid.system
    shapes = GeometryColumn("geometry", wkb.decode, system and system.to_wkt())
    cells = arrays.from_bytes([raster.grid.outline.wkb])
    batch = pa.RecordBatch.from_arrays([cells], names=["geometry"])
    name = raster.variable or raster.path.stem
    return Layer(name, lambda _: iter([batch]), lambda: batch.schema, (shapes,), raster=raster)


def cells(outline: Layer) -> Layer:
    """A table with a row for each cell that has data: `x` and `y` of its centre, and its bands."""
    raster = outline.raster
    assert raster
    names = ["x", "y", *(band.name for band in raster.bands)]

    def read(_: Sequence[str]) -> Iterator[Any]:
        for window in raster.grid.whole.tiles():
            values = np.array([raster.read(band, window) for band in raster.bands])
            rows, columns = np.nonzero(~np.isnan(values).all(axis=0))
            xy = raster.grid.part(window).centres(rows.astype(float), columns.astype(float))
            parts = [arrays.from_floats(x.copy()) for x in (*xy.T, *values[:, rows, columns])]
            yield pa.RecordBatch.from_arrays(parts, names=names)

    return Layer(outline.name, read, lambda: pa.schema([(name, pa.float64()) for name in names]))

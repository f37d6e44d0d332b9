"""The ways in which we spoil a raster."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from oms_checks.core import limits
from oms_checks.datasets.formats import companions
from oms_checks.evaluation.regression.defects import FACTOR, NotApplicable
from oms_checks.project.addresses import Address


@dataclass(frozen=True)
class RasterDefect:
    what: str
    change: Callable[[Any], Any] = np.ma.copy  # of the stored values: bands, rows and columns
    cells_east: int = 0


def _one_cell(values: Any) -> Any:
    """The cell with the lowest value gets the highest."""
    values[0][np.unravel_index(values[0].argmin(), values[0].shape)] = values[0].max()
    return values


DEFECTS = {
    "shift": RasterDefect("the grid lies one cell further east", cells_east=1),
    "flip": RasterDefect("it is upside down", lambda values: values[:, ::-1]),
    "scale": RasterDefect(f"each value is multiplied by {FACTOR}", lambda values: values * FACTOR),
    "overwrite": RasterDefect("one cell has another value", _one_cell),
}


def defect(address: Address, name: str) -> RasterDefect:
    raster = address.layer.raster
    assert raster
    if raster.format != "GeoTIFF" or raster.grid.whole.size > limits.RASTER_CELLS_HELD:
        raise NotApplicable(f"{address} is not a GeoTIFF that is small enough to rewrite")
    return DEFECTS[name]


def plant(path: Path, defect: RasterDefect) -> None:
    import rasterio

    from oms_checks.datasets.rasters.reading import open_with_rasterio

    with open_with_rasterio(path, None, companions(path)) as file:
        values, profile = np.ma.masked_invalid(file.read(masked=True)), file.meta
        scales, offsets, names = file.scales, file.offsets, file.descriptions
    changed = defect.change(values.copy())
    if not defect.cells_east and changed.tolist() == values.tolist():
        raise NotApplicable("that would change no cell")
    profile["transform"] @= profile["transform"].translation(defect.cells_east, 0)
    with rasterio.MemoryFile() as memory:
        with memory.open(**profile) as file:
            file.write(changed if np.ma.is_masked(changed) else changed.data)
            file.scales, file.offsets, file.descriptions = scales, offsets, names
        path.unlink()  # it may be a link to the original
        path.write_bytes(memory.read())

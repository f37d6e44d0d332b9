"""The ways in which a raster is a spoilt copy of another."""

import numpy as np

from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.rasters.census import census
from oms_checks.datasets.rasters.grid import Window
from oms_checks.datasets.rasters.reading import Raster

_SAMPLE = 1024  # cells, along each side


def _middle(raster: Raster) -> Floats:
    """A window that is its own mirror image."""
    sizes = [side if side <= _SAMPLE else _SAMPLE - side % 2 for side in raster.grid.whole.shape]
    top, left = (raster.grid.height - sizes[0]) // 2, (raster.grid.width - sizes[1]) // 2
    return raster.read(raster.bands[0], Window(top, left, *sizes))


def _likeness(one: Floats, other: Floats) -> float:
    both = np.isfinite(one) & np.isfinite(other)
    if not both.any() or not (np.ptp(one[both]) and np.ptp(other[both])):
        return 0
    return float(np.corrcoef(one[both], other[both])[0, 1])


def shift(source: Raster, output: Raster) -> tuple[float, float] | None:
    """In rows and columns, if it has the source's size and cells, and lies elsewhere."""
    one, other = source.grid, output.grid
    is_like = one.whole == other.whole and one.system == other.system and output.is_placed
    return one.shift_of(other) if is_like and one.place_of(other) != one.whole else None


def mirroring(source: Raster, output: Raster) -> str | None:
    """A plane's mirror image is also its negative, so a fit the other way up has to be close."""
    if source.grid.whole != output.grid.whole:
        return None
    ours, theirs = _middle(source), _middle(output)
    upright = _likeness(ours, theirs)
    for name, axis in (("upside down", 0), ("mirrored from east to west", 1)):
        mirrored = np.flip(ours, axis)
        if np.array_equal(mirrored, theirs, equal_nan=True) and upright < 0.999:
            return name if len(np.unique(theirs)) > 2 or theirs.size > 100 else None
        if theirs.size > 100 and abs(upright) + 0.2 < _likeness(mirrored, theirs) > 0.8:
            return name
    return None


def blended_classes(source: Raster, output: Raster) -> list[float]:
    """Some values between the source's, in a raster that still has mostly those of the source."""
    classes, own = (census(item, item.bands[0]).classes for item in (source, output))
    is_resampled = source.grid.place_of(output.grid) is None
    if not classes or any(value % 1 for value in classes) or not is_resampled:
        return []
    values = _middle(output)
    values = values[np.isfinite(values)]
    is_known = np.isin(values, list(classes))
    between = np.unique(values[~is_known & (values > min(classes)) & (values < max(classes))])
    is_categorical = census(source, source.bands[0]).count >= 4 * len(classes)
    is_kept = len(values) and is_known.mean() > 0.3 and not (own and own <= classes)
    return between[:5].tolist() if is_categorical and is_kept else []

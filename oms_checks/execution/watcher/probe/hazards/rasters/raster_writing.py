"""Rasters that are written in the wrong place, in too small a type, or with their gaps as data."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np

from ... import source
from ...describing import figure, is_a, out_of, plural
from ...wrapping import Call, on
from ..scopes import value_of
from . import cells
from .raster_reading import is_threshold, note_raw_values

_FILLS = (-9999, -99999, -32768, -32767)


def _band(call: Call) -> Any:
    """The first band that is written, unless it is a part of the raster or very large."""
    array = call.get("arr")
    if not isinstance(array, np.ndarray) or call.get("window") is not None:
        return None
    return cells.first_band(array) if array.size <= cells.MOST_CELLS else None


@on("write")
def written_with_the_old_transform(call: Call) -> None:
    if (band := _band(call)) is None:
        return
    dataset, alike = call.subject, [x for x in cells.reads if x.shape == band.shape]
    if not (stale := [x for x in alike if x.file_transform == dataset.transform]):
        return
    written, compared = dataset.transform, alike
    if band.shape != dataset.shape:  # GDAL stretches the array over the raster
        factors = dataset.width / band.shape[1], dataset.height / band.shape[0]
        written, compared = written * written.scale(*factors), stale[:1]
    if any(cells.shift(x.transform, written, band.shape) < 0.5 for x in compared):
        return
    shift = cells.shift(stale[0].transform, written, band.shape)
    effect = (
        f"the cells were cropped or resampled on line {stale[0].site.line} and are written with "
        f"the transform of the whole file, which moves them by up to {figure(shift)} cells"
    )
    call.warn("stale_transform", effect, "write the transform and size of the cells that were read")


@on("write")
def written_off_its_own_coordinates(call: Call) -> None:
    """Against the grids of x and y, as from `meshgrid`, for which the cells were worked out."""
    band, transform = _band(call), call.subject.transform
    if band is None or min(band.shape) < 3 or not source.mentions("^meshgrid$"):
        return
    code = source.whole(call.site.file)
    for name, grid in list(call.frame.f_locals.items()):
        if type(grid) is not np.ndarray or grid.dtype.kind not in "iuf":
            continue
        if grid.shape not in (band.shape, (band.size,)):
            continue
        grid = grid.reshape(band.shape)
        if not (grid == grid[:, :1]).all():
            continue
        rows = (grid[:, 0] - transform.f) / transform.e  # in which the transform puts each y
        steps = np.arange(len(rows))
        if np.allclose(rows[::-1], steps + 0.5, atol=1.01) and not re.search("flip|::-1", code):
            effect = f"the rows of `{name}` run the other way than the transform's, so the raster "
            fix = "reverse the rows, or make the coordinates from north to south"
            call.warn("grids_not_aligned", effect + "is upside down", fix)
        elif np.allclose(rows, steps, atol=0.01) and not re.search(rf"\b{name} [-+]", code):
            effect = (
                f"the transform puts `{name}` on the cells' edges and not at their centres, which "
                f"moves the raster by {figure(abs(transform.e) / 2)}, half a cell"
            )
            call.warn("grids_not_aligned", effect, "start the transform half a cell further out")


@on("write")
def written_with_rows_and_columns_mixed(call: Call) -> None:
    """The values were listed column by column, and are cut into rows."""
    band = _band(call)
    if band is None or min(band.shape) < 8 or band.shape[0] == band.shape[1] or band.size > 4e6:
        return
    if not source.mentions("^reshape$"):
        return
    values = np.ma.filled(band.astype(float), np.nan)
    values[values == call.subject.nodata] = np.nan
    written, meant = map(_roughness, (values, values.reshape(values.shape[::-1])))
    if written > 3 * meant > 0:
        effect = (
            f"neighbouring cells differ {figure(written / meant)} times as much as they would if "
            "the values were laid out column by column, so the raster is scrambled"
        )
        fix = "reshape the values in the order in which their coordinates were listed"
        call.warn("grids_not_aligned", effect, fix)


def _roughness(values: Any) -> float:
    return float(np.nanmean(np.abs(np.diff(values, axis=0))))


@on("write")
def gaps_written_as_data(call: Call) -> None:
    band, nodata = _band(call), call.subject.nodata
    if band is None or call.get("masked") or source.mentions("write_mask"):
        return
    if is_a(band, "MaskedArray"):
        if nodata is not None or not (count := int(np.count_nonzero(band.mask))):
            return
        effect = f"{plural(count, 'masked cell')} are written as numbers, and no nodata is declared"
        call.warn("nodata_not_declared", effect, "set `nodata` in the profile")
        return
    declared = "no nodata is declared" if nodata is None else f"nodata is {figure(nodata)}"
    holes = [x.nodata for x in cells.reads if x.hole_count and abs(x.nodata or 0) >= 999]
    lowest = float(np.fmin.reduce(band, axis=None))
    for fill in (np.nan, *(x for x in {*_FILLS, *holes} if x == lowest or x > 0)):
        is_fill = band != band if fill != fill else band == fill
        is_declared = nodata is not None and np.isclose(fill, nodata, equal_nan=True)
        if not is_declared and (count := int(np.count_nonzero(is_fill))):
            effect = f"{out_of(count, band.size, 'cell')} hold {figure(fill)}, but {declared}"
            fix = "set `nodata` to the value that fills the gaps"
            call.warn("nodata_not_declared", effect, fix)
            return
    for read in [x for x in cells.reads if x.shape == band.shape]:
        note_raw_values(read, band.flat[read.spots])
        if read.hole_count and len(read.spots) and (seen := _filled(read, band, nodata)):
            fix = "read with `masked=True`, and write nodata where the input has none"
            call.warn("nodata_used_as_data", seen, fix)


@on("write")
def class_declared_as_nodata(call: Call) -> None:
    band, nodata = _band(call), call.subject.nodata
    if band is None or nodata is None or is_a(band, "MaskedArray"):
        return
    for read in [x for x in cells.reads if x.shape == band.shape and len(x.gaps)][:1]:
        fills, elsewhere = np.unique(band.flat[read.gaps]), band.flat[read.spots]
        is_a_fill = len(fills) == 1 and np.mean(elsewhere == fills[0]) < 0.05
        if is_a_fill and fills[0] not in (nodata, 0) and (hidden := int((band == nodata).sum())):
            effect = (
                f"nodata is {figure(nodata)}, which hides {plural(hidden, 'cell')} that have "
                f"data, while the gaps of {read.name} hold {figure(fills[0])}"
            )
            call.warn("nodata_not_declared", effect, f"set `nodata` to {figure(fills[0])}")


def _filled(read: cells.RasterRead, band: Any, nodata: float | None) -> str | None:
    at_holes, elsewhere = band.flat[read.holes].astype(float), band.flat[read.spots].astype(float)
    is_declared = nodata is not None and np.isclose(at_holes, nodata).any()
    if is_declared or not np.isfinite(at_holes).all():
        return None
    value, low, high = float(np.median(at_holes)), np.nanmin(elsewhere), np.nanmax(elsewhere)
    is_extreme = max(low - value, value - high) > 3 * (high - low) > 0 and abs(value) > 1
    is_class = (at_holes == value).all() and is_threshold(read, band == value)
    is_handled = source.mentions("nodata|mask|isnan|isfinite|fill")
    is_unaware = not (is_handled or source.has_number(read.nodata or 0))
    if (value and is_class) or (is_unaware and at_holes.any()) or (is_extreme and value % 1):
        return (
            f"{plural(read.hole_count, 'nodata cell')} of {read.name}, read on line "
            f"{read.site.line}, are written as data, such as {figure(at_holes[at_holes != 0][0])}"
        )
    return None


@on("write")
def written_in_too_small_a_type(call: Call) -> None:
    array, kind = call.get("arr"), np.dtype(call.subject.dtypes[0])
    node = source.call_node(call.site)
    if node and node.args and source.called_name(node.args[0]) == "astype":
        if isinstance(cast := node.args[0].func, ast.Attribute):
            found = value_of(cast.value, call.frame)
            array = found if isinstance(found, np.ndarray) else array
    if kind.kind not in "iu" or not isinstance(array, np.ndarray) or array.dtype == kind:
        return
    if array.dtype.kind not in "iuf" or array.size > cells.MOST_CELLS:
        return
    values = np.ma.compressed(array)
    values = values[np.isfinite(values) & (values != call.subject.nodata)]
    if not values.size:
        return
    limits = np.iinfo(kind)
    if count := int(np.count_nonzero((values <= limits.min - 1) | (values >= limits.max + 1))):
        effect = (
            f"{kind} is too small for {plural(count, 'cell')}: the values run from "
            f"{figure(values.min())} to {figure(values.max())}"
        )
        call.warn("integer_overflow", effect, "set a wider `dtype` in the profile")
    elif values.dtype.kind == "f" and np.abs(np.modf(values)[0]).mean() > 0.05 * np.ptp(values):
        effect = (
            f"values from {figure(values.min())} to {figure(values.max())} are written as {kind}, "
            f"so {plural(int(np.count_nonzero(values % 1)), 'cell')} lose their fractions"
        )
        call.warn("values_truncated", effect, 'set `dtype="float32"` in the profile')

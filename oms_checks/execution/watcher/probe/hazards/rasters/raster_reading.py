"""Rasters that are read without their mask or scale, interpolated, or missed by their zones."""

from __future__ import annotations

import os
import re
import sys
from typing import Any

import numpy as np
import rasterio

from ... import journal, source
from ...describing import crs_name, figure, is_a, out_of, plural, shapes_of
from ...wrapping import Call, WatchedFunction, on, wrap_in_place
from . import cells
from .cells import RasterRead

_BLENDING = ("bilinear", "cubic", "cubic_spline", "lanczos", "average", "gauss")
_CLASSES = re.compile(r"class|cover|land.?use|lulc|nlcd|corine|clc|soil|zon(e|ing)|categor", re.I)
_REDUCING = ("sum", "mean", "average", "nansum", "nanmean", "_wrapreduction")
_MASK = "read with `masked=True`, or pass `filled=False` to `mask`"


@on("read")
def remember_read(call: Call) -> None:
    dataset, window, shape = call.subject, call.get("window"), call.result.shape[-2:]
    if isinstance(window, tuple):
        window = rasterio.windows.Window.from_slices(*window, *dataset.shape, boundless=True)
    if window is not None and not call.get("boundless"):
        window = window.crop(*dataset.shape)
    height, width = (window.height, window.width) if window is not None else dataset.shape
    if not (height and width and call.result.size):
        return
    transform = dataset.transform if window is None else dataset.window_transform(window)
    if call.get("out_shape") is not None or call.get("out") is not None:
        transform = transform * rasterio.Affine.scale(width / shape[1], height / shape[0])
    cells.remember(call, call.result, transform, dataset.nodata)
    _watch_reductions()


@on("mask")
def remember_masked(call: Call) -> None:
    values, transform = call.result
    nodata, empty = call.get("nodata", call.subject.nodata), None
    if nodata is None and call.get("filled", True) and hasattr(call.other, "__len__"):
        options = {name: bool(call.get(name)) for name in ("all_touched", "invert")}
        empty = rasterio.features.geometry_mask(call.other, values.shape[-2:], transform, **options)
        nodata = 0
    cells.remember(call, values, transform, nodata, empty)
    _watch_reductions()


@on("reproject")
def remember_reprojected(call: Call) -> None:
    values, transform = call.result
    if hasattr(call.subject, "ds") and isinstance(values, np.ndarray) and transform:
        cells.remember(call, values, transform, fill_of_reprojection(call))


def fill_of_reprojection(call: Call) -> Any:
    """rasterio takes a `dst_nodata` of 0 as not given, and then fills with the source's nodata."""
    given = call.get("src_nodata", getattr(getattr(call.subject, "ds", None), "nodata", None))
    return call.get("dst_nodata") or given or 0


def _watch_reductions() -> None:
    """NumPy's sums and means are watched only once there is something for them to get wrong."""
    has_gaps = any(len(x.gaps) for x in cells.reads) and source.mentions("^mean$")
    is_needed = has_gaps or any(x.hole_count or x.unapplied for x in cells.reads)
    if is_needed and journal.is_new("reductions"):
        core = "numpy._core" if "numpy._core.fromnumeric" in sys.modules else "numpy.core"
        for module, name, call in (
            ("_methods", "_sum", "array.sum"),
            ("_methods", "_mean", "array.mean"),
            ("fromnumeric", "_wrapreduction", "array.sum"),
        ):
            function = getattr(sys.modules[f"{core}.{module}"], name)
            wrap_in_place(function, WatchedFunction("numpy", call, (), _REDUCING))


@on("array.sum", "array.mean")
def nodata_in_a_statistic(call: Call) -> None:
    array = call.subject
    if not isinstance(array, np.ndarray) or call.get("ufunc", np.add) is not np.add:
        return
    if is_a(array, "MaskedArray") or np.ndim(call.result) > 1 or not array.size:
        return
    if isinstance(call.get("where"), np.ndarray) or array.dtype.kind not in "biuf":
        return
    is_mean = call.name == "array.mean" or "mean(" in source.text(call.site)
    for read in list(cells.reads):
        note_raw_values(read, array)
        if read.hole_count and (effect := _nodata_taken(read, array, is_mean)):
            site = call.site._replace(call="mean" if is_mean else "sum")
            source.warn_unless_reported("nodata_used_as_data", site, effect, _MASK)
            return


def _nodata_taken(read: RasterRead, array: Any, is_mean: bool) -> str | None:
    is_same_grid = array.shape[-2:] == read.shape and array.size == np.prod(read.shape)
    origin = f"of {read.name}, read on line {read.site.line},"
    if array.dtype.kind == "b":
        if is_same_grid and array.flat[read.holes].all() and is_threshold(read, array):
            total = plural(int(np.count_nonzero(array)), "cell")
            return f"{read.hole_count:,} nodata cells {origin} pass the test, among {total} counted"
        return None
    nodata = read.nodata or 0
    if abs(nodata) >= 999 and not read.low <= nodata <= read.high:
        extreme = float(np.nanmin(array) if nodata < 0 else np.nanmax(array))
        power = np.log10(extreme / nodata) if extreme / nodata > 0 else 0.5  # it may be rescaled
        is_rescaled = is_same_grid and (array.flat[read.holes] == extreme).all()
        if not (abs(power) < 1e-6 or (is_rescaled and _is_proportional(read, array))):
            return None
        is_hole = array == extreme
    elif is_same_grid and np.array_equal(array.flat[read.spots], read.values):
        if not (array.flat[read.holes] == nodata).all() or not (nodata or is_mean):
            return None
        is_hole = array == nodata
    else:
        return None
    function, others = (np.nanmean if is_mean else np.nansum), array[~is_hole].astype(float)
    true = figure(function(others)) if others.size else "undefined"
    return (
        f"{out_of(int(is_hole.sum()), array.size, 'cell')} {origin} hold the fill value "
        f"{figure(nodata)}; the {'mean' if is_mean else 'sum'} is "
        f"{figure(function(array.astype(float)))} with them and {true} without"
    )


def _is_proportional(read: RasterRead, array: Any) -> bool:
    """Whether the array is the raster in another unit, nodata and all."""
    was, now = read.values.astype(float), array.flat[read.spots].astype(float)
    if len(was) < 2 or not np.ptp(was) or not np.ptp(now):
        return False
    factor = (now[was.argmax()] - now[was.argmin()]) / np.ptp(was)
    expected = now[0] + factor * (np.append(was, read.nodata) - was[0])
    return bool(np.allclose(np.append(now, array.flat[read.holes[0]]), expected, rtol=1e-3))


def is_threshold(read: RasterRead, chosen: Any) -> bool:
    """Whether the chosen cells are those on nodata's side of some value, and not all of them."""
    is_chosen = chosen.flat[read.spots]
    inside, outside = read.values[is_chosen], read.values[~is_chosen]
    if not len(inside) or not len(outside) or source.tests_for(read.nodata):
        return False
    if (read.nodata or 0) < read.low:
        return bool(inside.max() < outside.min())
    return bool(inside.min() > outside.max())


def note_raw_values(read: RasterRead, values: Any) -> None:
    """Warn if these values are still in the range of the stored numbers, not of what they mean."""
    if read.unapplied and values.dtype.kind in "iuf":
        scale, offset = read.unapplied
        middle = float(np.nanmedian(values[values != read.nodata]))
        low, high = sorted(value * scale + offset for value in (read.low, read.high))
        if read.low <= middle <= read.high and not low <= middle <= high:
            _warn_of_scale(read.site, read.name, read.unapplied, middle)


def _warn_of_scale(site: journal.Site, name: str, scaling: tuple[float, float], raw: float) -> None:
    scale, offset = scaling
    effect = (
        f"{name} has the scale {figure(scale)} and the offset {figure(offset)}, which nothing "
        f"applies: the stored {figure(raw)} means {figure(raw * scale + offset)}"
    )
    journal.warn("scale_ignored", site, effect, "multiply by `scales[0]` and add `offsets[0]`")


@on("assign")
def raw_values_in_a_column(call: Call) -> None:
    for read in [read for read in cells.reads if read.unapplied]:
        if is_a(call.get("value"), "ndarray", "list", "Series"):
            note_raw_values(read, call.subject[call.other].to_numpy())


@on("sample")
def remember_sampled(call: Call) -> None:
    dataset = call.subject
    if cells.unapplied_scale(dataset) and dataset.width * dataset.height <= cells.MOST_CELLS:
        cells.remember(call, dataset.read(1, masked=True), dataset.transform, dataset.nodata)


@on("sample", "index")
def points_off_the_raster(call: Call) -> None:
    points = call.other if call.name == "sample" else [call.args[1:3]]
    if is_a(points, "list", "tuple", "ndarray") and len(points):
        places = np.asarray(points[:1000], dtype=float)
        if places.ndim == 2:
            box = [*places[:, :2].min(0), *places[:, :2].max(0)]
            _compare_boxes(call, box, call.subject.bounds)


@on("rasterize", "geometry_mask", "mask")
def shapes_off_the_raster(call: Call) -> None:
    shapes = call.other if call.name == "mask" else call.subject
    if call.name == "mask":
        box = call.subject.bounds
    elif call.get("transform") is not None:
        box = rasterio.transform.array_bounds(*call.result.shape[-2:], call.get("transform"))
    else:
        return
    if is_a(shapes, "list", "GeoSeries", "GeometryArray") and len(shapes):
        first = next(iter(shapes))
        first = first[0] if isinstance(first, tuple) else first
        _compare_boxes(call, rasterio.features.bounds(first), box)
    if call.name == "mask":
        _compare_systems(call, shapes, call.subject)


def _compare_boxes(call: Call, shapes: Any, raster: Any) -> None:
    for small, large in ((shapes, raster), (raster, shapes)):
        is_far = max(large[0], large[1], -large[2], -large[3]) > 20_000
        if is_far and np.abs(small[::2]).max() <= 360 and np.abs(small[1::2]).max() <= 90:
            effect = (
                f"the shapes lie near ({figure(shapes[0])}, {figure(shapes[1])}) and the raster "
                f"near ({figure(raster[0])}, {figure(raster[1])}), so only one is in degrees"
            )
            call.warn("crs_mismatch", effect, "reproject the shapes with `to_crs(raster.crs)`")


def _compare_systems(call: Call, layer: Any, dataset: Any) -> None:
    shapes = shapes_of(layer)
    if shapes is not None and shapes.crs and dataset.crs and len(shapes):
        from ..shapes import earth

        system = type(shapes.crs).from_wkt(dataset.crs.to_wkt())
        apart = earth.displacement(*earth.centres(shapes), shapes.crs, system)
        if apart > 5:
            effect = (
                f"shapes in {crs_name(shapes.crs)} are laid over a raster in "
                f"{crs_name(dataset.crs)}, which moves them {earth.how_far(apart)}"
            )
            call.warn("crs_mismatch", effect, "reproject the shapes with `to_crs(raster.crs)`")


@on("zonal_stats", "point_query")
def zones_against_the_raster(call: Call) -> None:
    zones, raster = call.get("vectors"), call.get("raster")
    if isinstance(raster, (str, os.PathLike)) and os.path.isfile(raster):
        with rasterio.open(raster) as dataset:
            _compare_systems(call, zones, dataset)
            if (scaling := cells.unapplied_scale(dataset)) and not call.get("categorical"):
                raw = np.median(dataset.read(1, masked=True, out_shape=(64, 64)).compressed())
                _warn_of_scale(call.site, cells.name_of(dataset), scaling, float(raw))
    elif type(raster) is np.ndarray and call.get("nodata") is None:
        results = [x for x in call.result if isinstance(x, dict)]
        lows = [x.get("min", x.get("mean", x.get("sum"))) for x in results]
        for read in [x for x in cells.reads if x.hole_count and x.shape == raster.shape]:
            is_unmasked = (raster.flat[read.holes] == read.nodata).all() and read.nodata != -999
            if is_unmasked and (wrong := sum(x is not None and x < min(read.low, 0) for x in lows)):
                effect = (
                    f"the nodata value {figure(read.nodata or 0)} of {read.name} is in the "
                    f"statistics of {out_of(wrong, len(lows), 'zone')}"
                )
                call.warn("nodata_used_as_data", effect, "pass `nodata=`, or the raster's path")


@on("zonal_stats")
def gaps_counted_as_a_class(call: Call) -> None:
    """As after `elevation >= 400`, which gives an answer even where there is no elevation."""
    grid, transform = call.get("raster"), call.get("affine")
    if type(grid) is not np.ndarray or (zones := shapes_of(call.get("vectors"))) is None:
        return
    stats = call.get("stats") or "mean"
    for read in [x for x in cells.reads if x.shape == grid.shape and len(x.gaps)][:1]:
        fills = np.unique(grid.flat[read.gaps])
        if len(fills) != 1 or fills[0] != fills[0] or fills[0] in (call.get("nodata"), read.nodata):
            continue
        if (fills[0] or "mean" in stats or "count" in stats) and fills[0] != -999:
            covered = rasterio.features.geometry_mask(zones, grid.shape, transform, invert=True)
            if (share := covered.flat[read.gaps].mean()) > 0:
                effect = (
                    f"the cells where {read.name} has no data hold {figure(float(fills[0]))} here, "
                    f"and {share:.1%} of them lie in the zones, where they count as data"
                )
                call.warn("nodata_used_as_data", effect, "keep nodata there, and pass `nodata=`")


@on("read", "reproject")
def classes_blended(call: Call) -> None:
    method = getattr(call.get("resampling"), "name", None)
    if method not in _BLENDING:
        return
    if call.name == "read":
        name, before, after = call.subject.name, _band(call.subject), call.result
    else:
        given = call.subject
        name = given.ds.name if hasattr(given, "ds") else source.text(call.site)
        before, after = _band(given), call.result[0]
    is_named = bool(_CLASSES.search(os.path.basename(name)))
    is_of_codes = np.dtype(after.dtype).kind in "iu" or (is_named and hasattr(call.subject, "ds"))
    if before is None or before.dtype.kind not in "iu" or not is_of_codes:
        return
    classes = np.unique(np.ma.compressed(before))
    if not 2 <= len(classes) <= 50 or not (is_named or before.size >= 20 * len(classes)):
        return
    if isinstance(after, np.ndarray):
        fills = [call.get("dst_nodata"), call.get("src_nodata"), 0]
        known = [*np.unique(np.ma.getdata(before)), *(x for x in fills if x is not None)]
        invented = int((~np.isin(np.ma.masked_invalid(after).compressed(), known)).sum())
    else:  # a band that is being written cannot be read
        invented = int(np.count_nonzero(np.abs(np.diff(before.astype(int))) > 1)) * is_named
    if not invented and is_named and call.name == "read":
        plain = {key: value for key, value in call.given.items() if key not in ("self", "out")}
        nearest = call.subject.read(**{**plain, "resampling": rasterio.enums.Resampling.nearest})
        invented = int(np.count_nonzero(nearest != after)) if len(classes) > 2 else 0
    if invented and (is_named or (np.diff(classes.astype(int)).max() > 1 and len(classes) <= 20)):
        effect = (
            f"`{method}` resampling blends the codes of {len(classes)} classes, so "
            f"{plural(invented, 'cell')} get a mixture of their neighbours' codes"
        )
        call.warn("classes_interpolated", effect, "resample with `nearest` or `mode`")


def _band(given: Any) -> Any:
    if isinstance(given, np.ndarray):
        return given
    dataset = getattr(given, "ds", given)
    is_small = dataset.width * dataset.height <= cells.MOST_CELLS
    is_whole = np.dtype(dataset.dtypes[0]).kind in "iu"
    return dataset.read(1, masked=True) if is_small and is_whole and dataset.mode == "r" else None

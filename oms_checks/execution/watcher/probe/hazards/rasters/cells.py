"""Remember a little about each raster that is read, to recognise its cells later."""

from __future__ import annotations

import os
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from ... import journal, source
from ...describing import example
from ...journal import Site
from ...wrapping import Call

MOST_CELLS, _SAMPLE = 50_000_000, 4000


class RasterRead(NamedTuple):
    site: Site
    lines: list[tuple[str, int]]  # every line of the project's code that led to it
    name: str
    shape: tuple[int, int]
    dtype: Any
    crs: Any
    transform: Any  # that of the cells that were read
    file_transform: Any
    nodata: Any  # a number, or None
    hole_count: int  # the cells that hold nodata with no mask over them
    holes: Any  # the flat positions of some of them
    gaps: Any  # those of some cells with no data, masked or not
    spots: Any  # the flat positions of some cells that hold data
    values: Any  # and their values
    low: float
    high: float
    unapplied: tuple[float, float] | None  # a scale and an offset that the script never mentions


reads: deque[RasterRead] = deque(maxlen=12)


def first_band(cells: Any) -> Any:
    return cells[0] if cells.ndim == 3 else cells


def _some(chosen: Any) -> Any:
    """The flat positions of evenly spaced true cells."""
    step = int(np.count_nonzero(chosen)) // _SAMPLE // 2 * 2 + 1
    found = np.flatnonzero(chosen.ravel()[::step]) * step
    return found if len(found) or step == 1 else np.flatnonzero(chosen)[:_SAMPLE]


def unapplied_scale(dataset: Any) -> tuple[float, float] | None:
    scale, offset = dataset.scales[0], dataset.offsets[0]
    if (scale, offset) == (1, 0) or not scale or source.mentions("scale|offset"):
        return None
    factors = [offset] if scale == 1 else [scale, 1 / scale]
    return None if source.computes_with(*factors) else (scale, offset)


def name_of(dataset: Any) -> str:
    return "a raster" if "/vsimem/" in dataset.name else example(os.path.basename(dataset.name))


def remember(call: Call, cells: Any, transform: Any, nodata: Any, empty: Any = None) -> None:
    """`empty` marks the cells that hold no data, where their value does not tell."""
    band, dataset = first_band(cells), getattr(call.subject, "ds", call.subject)
    if band.ndim != 2 or not 0 < band.size <= MOST_CELLS or band.dtype.kind not in "iuf":
        return
    data, masked = np.ma.getdata(band), np.ma.getmaskarray(band)
    if empty is None and nodata is None:
        empty = np.zeros(data.shape, bool)
    elif empty is None:
        empty = data == np.array(nodata, data.dtype)
    holes, valid = empty & ~masked, ~empty & ~masked & (data == data)
    spots = _some(valid)
    lines, frame = [], call.frame
    while frame:
        lines.append((journal.own_files[frame.f_code.co_filename], frame.f_lineno))
        frame = frame.f_back  # type: ignore[assignment]
    from rasterio.crs import CRS

    known = data if valid.all() else data[valid]
    read = RasterRead(
        site=call.site,
        lines=lines,
        name=name_of(dataset),
        shape=data.shape,
        dtype=data.dtype,
        crs=CRS.from_user_input(call.get("dst_crs")) if call.get("dst_crs") else dataset.crs,
        transform=transform,
        file_transform=dataset.transform,
        nodata=nodata,
        hole_count=int(np.count_nonzero(holes)),
        holes=_some(holes),
        gaps=_some(~valid),
        spots=spots,
        values=data.flat[spots],
        low=float(known.min()) if known.size else np.nan,
        high=float(known.max()) if known.size else np.nan,
        unapplied=unapplied_scale(dataset),
    )
    reads.appendleft(read)


def shift(one: Any, another: Any, shape: tuple[int, ...]) -> float:
    """How far apart two transforms put the corners of a grid, in cells of the first."""
    corners = [(0, 0), (shape[1], shape[0])]
    return max(float(np.hypot(*np.subtract(~one * (another * at), at))) for at in corners)

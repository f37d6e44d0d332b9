"""Where coordinates lie on the earth, and how true a CRS is there."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import pyproj

from ...describing import metres

GEOD = pyproj.Geod(ellps="WGS84")
_SAMPLE = 200


def sample(rows: Any, most: int = _SAMPLE) -> Any:
    """Evenly spaced rows."""
    return rows.iloc[:: len(rows) // most + 1]


def centres(shapes: Any) -> tuple[Any, Any]:
    """The middles of some of the shapes' boxes."""
    boxes = np.asarray(sample(shapes).bounds, dtype=float)
    boxes = boxes[np.isfinite(boxes).all(axis=1)]
    return (boxes[:, 0] + boxes[:, 2]) / 2, (boxes[:, 1] + boxes[:, 3]) / 2


@functools.lru_cache(maxsize=16)
def _projection(text: str) -> Any:
    return pyproj.Proj(text)


def lonlat(crs: Any, x: Any, y: Any) -> tuple[Any, Any]:
    """In degrees on the system's own datum, for which no grid file is needed."""
    return (x, y) if crs.is_geographic else _projection(crs.srs)(x, y, inverse=True)


def metres_per_unit(crs: Any) -> float:
    return float(crs.axis_info[0].unit_conversion_factor)


def scales(crs: Any, x: Any, y: Any) -> tuple[float, float]:
    """How many times too large a length and an area are, typically, in a projected system."""
    step = 100 / metres_per_unit(crs)
    here = lonlat(crs, x, y)
    east, _, across = GEOD.inv(*here, *lonlat(crs, x + step, y))
    north, _, up = GEOD.inv(*here, *lonlat(crs, x, y + step))
    lengths = [float(np.nanmedian(100 / side)) for side in (across, up)]
    areas = 100**2 / np.abs(across * up * np.sin(np.radians(east - north)))
    return max(lengths, key=lambda scale: abs(scale - 1)), float(np.nanmedian(areas))


def displacement(x: Any, y: Any, one: Any, another: Any) -> float:
    """How far apart, in metres, two systems put the same numbers. Infinite if one cannot."""
    apart = GEOD.inv(*lonlat(one, x, y), *lonlat(another, x, y))[2]
    return float(np.median(np.where(np.isfinite(apart), apart, np.inf)))


def how_far(apart: float) -> str:
    return f"by {metres(apart)}" if np.isfinite(apart) else "off the earth"


def are_degrees(x: Any, y: Any) -> bool:
    return bool(len(x) and np.all((np.abs(x) <= 360) & (np.abs(y) <= 90)))


def fits(crs: Any, x: Any, y: Any, margin: float | None = None) -> bool:
    """Whether most of these coordinates lie within some degrees of the system's area."""
    longitude, latitude = lonlat(crs, x, y)
    inside = (np.abs(longitude) <= 360) & (np.abs(latitude) <= 90)
    if area := crs.area_of_use:
        margin = (3 if crs.is_projected else 10) if margin is None else margin
        width = (area.east - area.west) % 360 or 360
        inside &= (latitude >= area.south - margin) & (latitude <= area.north + margin)
        inside &= (longitude - area.west + margin) % 360 <= width + 2 * margin
    return bool(inside.mean() >= 0.5)

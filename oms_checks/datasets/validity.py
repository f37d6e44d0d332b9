"""Which geometries are invalid under OGC Simple Features, on a plane or on a sphere."""

import re

import numpy as np
import shapely

from oms_checks.datasets.arrays import Mask, Objects

_LOCATION = re.compile(r"\[(\S+) (\S+)[^\]]*\]$")
_HORIZON = 0.02  # the cosine of the farthest a vertex may be from a shape's centre, about 89°


def invalid(geometries: Objects, valid: Mask, *, spherical: bool) -> tuple[Mask, Mask]:
    """Masks of the invalid geometries, and of those that could not be judged.

    `valid` is the planar verdict. Null and empty geometries are in neither.
    With spherical edges a shape is judged in a
    projection that makes great circles straight, which only works within a hemisphere. It is
    called invalid only if a planar test agrees, since shapes cut at 180° touch themselves there.
    """
    present = shapely.is_geometry(geometries)
    planar: Mask = present & ~valid
    if not spherical:
        return planar, np.zeros(len(geometries), bool)
    projected, too_wide = _gnomonic(geometries)
    curved = present & ~shapely.is_valid(projected)
    too_wide &= shapely.get_dimensions(geometries) == 2
    doubtful = too_wide | (curved & ~planar & (shapely.get_dimensions(geometries) == 2))
    return planar & curved & ~doubtful, doubtful


def explain(geometry: object) -> tuple[str, list[float] | None]:
    """Why one geometry is invalid, and the coordinate at which it is."""
    reason = str(shapely.is_valid_reason(geometry))
    found = _LOCATION.search(reason)
    return reason, [float(found[1]), float(found[2])] if found else None


def _gnomonic(geometries: Objects) -> tuple[Objects, Mask]:
    """Each geometry seen from the Earth's centre, on the plane that touches its own middle."""
    lonlat, owner = shapely.get_coordinates(geometries, return_index=True)
    lon, lat = np.radians(lonlat).T
    unit = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    sums = np.column_stack([np.bincount(owner, axis, len(geometries)) for axis in unit.T])[owner]
    with np.errstate(all="ignore"):
        centre = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        east = np.cross(np.where(abs(centre[:, 2:]) < 0.9, [[0, 0, 1]], [[1, 0, 0]]), centre)
        east /= np.linalg.norm(east, axis=1, keepdims=True)
        height = (unit * centre).sum(axis=1)
        plane = np.column_stack(
            [(unit * axis).sum(axis=1) for axis in (east, np.cross(centre, east))]
        )
        plane /= height[:, None]
    too_wide = np.bincount(owner, ~(height > _HORIZON), len(geometries)) > 0
    plane[too_wide[owner]] = lonlat[too_wide[owner]]
    return shapely.set_coordinates(shapely.force_2d(geometries), plane), too_wide

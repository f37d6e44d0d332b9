"""Move geometries between systems, and measure them on the plane and on the ellipsoid."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from pyproj import CRS, Geod, Transformer
from pyproj.exceptions import ProjError

from oms_checks.core.errors import CrsUnresolved
from oms_checks.datasets.arrays import Floats, Objects
from oms_checks.datasets.location import crs

LONLAT = CRS("OGC:CRS84")
GEOD = Geod(ellps="WGS84")
_TURNED = re.compile("Transverse|Oblique")
_ROUNDING = 1e-5  # degrees; world maps often end at 180.0000004 or at 179.999999
_PIECES = 3600  # of an edge that follows the map
Move = Callable[[Objects], Objects]


def transformer(source: CRS, target: CRS) -> Transformer:
    try:
        return _transformer(source.srs, target.srs)
    except ProjError as error:
        raise CrsUnresolved(f"{source.name} cannot be transformed to {target.name}") from error


@lru_cache(maxsize=256)
def _transformer(source: str, target: str) -> Transformer:
    ends = crs.with_shift(CRS(source)), crs.with_shift(CRS(target))
    return Transformer.from_crs(*ends, always_xy=True)


def degrees_of(system: CRS) -> CRS:
    """Longitude and latitude on a system's own datum.

    That is within a few hundred metres of WGS 84, and spares PROJ a slow search for the shift.
    """
    base = crs.horizontal(system).geodetic_crs
    usual = base and base.is_geographic and base.axis_info[0].unit_name.lower() == "degree"
    from_greenwich = base and usual and base.prime_meridian and not base.prime_meridian.longitude
    return base if base and from_greenwich else LONLAT


def needs_moving(source: CRS, target: CRS) -> bool:
    return not crs.equivalent(source, target) or crs.is_shifted_between(source, target)


def mover(source: CRS, target: CRS) -> Move:
    """A function that takes whole arrays of geometries from one system to the other."""
    if not needs_moving(source, target):
        return lambda geometries: geometries
    move = transformer(source, target).transform
    return lambda geometries: shapely.transform(geometries, lambda xy: np.column_stack(move(*xy.T)))


def slack_m(*systems: CRS) -> float:
    """How far apart two honest transformations between these systems may put a point.

    Degrees are often written to six places, and a datum shift has several published versions.
    """
    if any(crs.is_shifted_between(systems[0], other) for other in systems[1:]):
        return 10.0
    first, *others = map(crs.horizontal, systems)
    shifted = [other for other in others if not crs.same_datum(first, other)]
    radii = [item.ellipsoid.semi_major_metre for item in (first, *shifted) if item.ellipsoid]
    if shifted:
        return 2.0 if radii and max(radii) - min(radii) < 1 else 10.0
    return 0.15 if any(item.is_geographic for item in systems) else 0.01


def plane_size(geometries: Objects, system: CRS, dimension: int) -> Floats:
    """Lengths (dimension 1) or areas (2) in metres, in a projected system."""
    measure = shapely.area if dimension == 2 else shapely.length
    return np.asarray(measure(geometries) * crs.metres_per_unit(system) ** dimension)


def is_fit_to_measure_in(system: CRS) -> bool:
    """Whether it is neither in degrees nor a Mercator map of the world."""
    system = crs.horizontal(system)
    method = system.coordinate_operation.method_name if system.coordinate_operation else ""
    return not (system.is_geographic or ("Mercator" in method and not _TURNED.search(method)))


def size(geometries: Objects, system: CRS, dimension: int) -> Floats:
    """Lengths or areas in metres: on the plane, unless that is in degrees or a Mercator map."""
    if not is_fit_to_measure_in(system):
        return true_size(mover(system, degrees_of(system))(geometries), dimension)
    return plane_size(geometries, system, dimension)


def true_size(lonlat: Objects, dimension: int) -> Floats:
    """Lengths or areas on the ellipsoid. Edges are geodesics, also across 180° or a pole."""
    parts, owner = shapely.get_parts(lonlat, return_index=True)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, whole = shapely.get_parts(parts, return_index=True)
        owner = owner[whole]
    rings, part = shapely.get_rings(parts, return_index=True)
    if dimension == 2:
        sign = np.where(np.diff(part, prepend=-1) > 0, 1, -1)  # a polygon's first ring is its shell
        return np.bincount(owner[part], sign * _ring_areas(rings), len(lonlat)).astype(float)
    is_line = shapely.get_dimensions(parts) == 1
    lines = np.concatenate([parts[is_line], rings])
    owner = np.concatenate([owner[is_line], owner[part]])
    xy, line = _vertices(lines)
    edge = np.flatnonzero(np.diff(line) == 0)
    lengths = GEOD.inv(*xy[edge].T, *xy[edge + 1].T)[2]
    return np.bincount(owner[line[edge]], lengths, len(lonlat)).astype(float)


def _vertices(lines: Objects) -> tuple[Floats, Any]:
    """With the line that each is of. An edge that cannot be a geodesic follows the map instead.

    That is an edge of exactly 180°, and a longer one in a shape that was cut along the 180th
    meridian, such as the box from -180 to 180, or along the 360th.
    """
    xy, line = shapely.get_coordinates(lines, return_index=True)
    east, is_edge = np.abs(np.diff(xy[:, 0])), np.diff(line) == 0
    if not (is_edge & (east >= 180)).any():
        return xy, line
    is_at_cut = (np.abs(np.abs(xy[:, :1]) - [180, 360]) < _ROUNDING).any(axis=1)
    is_seam = is_edge & is_at_cut[1:] & is_at_cut[:-1] & (east < 180) & (np.diff(xy[:, 1]) != 0)
    is_cut = np.isin(line[1:], line[1:][is_seam])
    is_long = is_edge & ((east == 180) | (is_cut & (east > 180)))
    edges = np.repeat(np.flatnonzero(is_long), _PIECES - 1)
    along = np.tile(np.arange(1, _PIECES) / _PIECES, int(is_long.sum()))[:, None]
    added = xy[edges] + along * (xy[edges + 1] - xy[edges])
    return np.insert(xy, edges + 1, added, axis=0), np.insert(line, edges + 1, line[edges])


def _ring_areas(rings: Objects) -> Any:
    """The spherical excess on the sphere of equal area, summed edge by edge."""
    xy, ring = _vertices(rings)
    eccentricity = np.sqrt(GEOD.es)

    def q(sine: Any) -> Any:
        return sine / (1 - GEOD.es * sine**2) + np.arctanh(eccentricity * sine) / eccentricity

    half = np.tan(np.arcsin(np.clip(q(np.sin(np.radians(xy[:, 1]))) / q(1), -1, 1)) / 2)
    edge = np.flatnonzero(np.diff(ring) == 0)
    turn = np.radians((np.diff(xy[:, 0])[edge] + 180) % 360 - 180)
    one, other = half[edge], half[edge + 1]
    excess = 2 * np.arctan2(np.tan(turn / 2) * (one + other), 1 + one * other)
    total = np.abs(np.bincount(ring[edge], excess, len(rings)))
    around_a_pole = np.abs(np.bincount(ring[edge], turn, len(rings))) > np.pi
    return np.where(around_a_pole, 2 * np.pi - total, total) * GEOD.a**2 * (1 - GEOD.es) * q(1) / 2


def distortion(system: CRS, lonlat: Floats, dimension: int) -> Floats:
    """At each point, what a unit of true area, or of length in the worst direction, measures."""
    base = degrees_of(system)
    move, geod, step = transformer(base, system).transform, base.get_geod() or GEOD, 100.0
    lon, lat = lonlat[:, 0], lonlat[:, 1].clip(-89.99, 89.99)
    towards = [np.where(lon > 0, 270.0, 90.0), np.where(lat > 0, 180.0, 0.0)]  # clear of any seam
    ends = (geod.fwd(lon, lat, azimuth, np.full(len(lon), step))[:2] for azimuth in towards)
    with np.errstate(invalid="ignore"):
        edges = [np.column_stack(move(*end)) - np.column_stack(move(lon, lat)) for end in ends]
    jacobian = np.stack(edges, axis=2) * crs.metres_per_unit(system) / step
    scales = np.linalg.svd(jacobian[np.isfinite(jacobian).all(axis=(1, 2))], compute_uv=False)
    if dimension == 2:
        return np.asarray(scales.prod(axis=1))
    return np.where(scales[:, 0] - 1 > 1 - scales[:, 1], scales[:, 0], scales[:, 1])

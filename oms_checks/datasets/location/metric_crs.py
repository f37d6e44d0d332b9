"""Propose a CRS in which to measure a place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from pyproj import CRS
from pyproj.aoi import AreaOfInterest
from pyproj.database import query_crs_info
from pyproj.enums import PJType

from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.location import crs, earth

_GOOD_ENOUGH = 0.005  # the error of a length that needs no better system
USABLE = 0.05  # beyond which lengths are better measured on the ellipsoid
_WIDEST = 0.25  # beyond which the place is no single region
_POLAR, _WORLD = ("EPSG:3995", "EPSG:3031"), "EPSG:6933"
_EQUAL_AREA = ("Albers Equal Area", "Lambert Azimuthal Equal Area")


@dataclass(frozen=True)
class Proposal:
    code: str
    name: str
    error: float  # the largest relative error of a length in that place


def lonlat_grid(box: Sequence[float], system: CRS) -> Floats:
    """Points all over a box, in degrees."""
    x, y = (
        side.ravel() for side in np.meshgrid(*(np.linspace(box[n], box[n + 2], 5) for n in (0, 1)))
    )
    found = np.column_stack(earth.transformer(system, earth.degrees_of(system)).transform(x, y))
    return np.asarray(found[np.isfinite(found).all(axis=1) & (np.abs(found[:, 1]) <= 90)])


def propose(lonlat: Floats, preferred: Sequence[CRS], chosen: Sequence[CRS] = ()) -> Proposal:
    """The first that is fit of: those that the analyst has chosen, the data's own, the UTM zone.

    Failing those, it is the equal-area system that is truest there.
    """
    for system in (*chosen, *preferred, utm(lonlat)):
        code = crs.code(system) if system.is_projected else None
        if code and earth.is_fit_to_measure_in(system):
            found = rate_crs(code, lonlat)
            if system in chosen and (found.error <= USABLE or _keeps_areas(system)):
                return found
            is_usual = code.startswith("EPSG:") and crs.metres_per_unit(system) == 1
            if is_usual and found.error <= _GOOD_ENOUGH:
                return found
    best = min((rate_crs(code, lonlat) for code in _wide(lonlat)), key=_cost)
    return best if best.error <= _WIDEST else rate_crs(_WORLD, lonlat)


def _cost(found: Proposal) -> float:
    """Of two that are about as true, one on an old datum such as NAD27 is the worse."""
    is_old = earth.slack_m(CRS(found.code), earth.LONLAT) > 2
    return found.error + _GOOD_ENOUGH * is_old


def _keeps_areas(system: CRS) -> bool:
    operation = crs.horizontal(system).coordinate_operation
    return bool(operation and "Equal Area" in operation.method_name)


def rate_crs(code: str, lonlat: Floats) -> Proposal:
    scales = earth.distortion(system := CRS(code), lonlat, 1)
    error = float(np.abs(scales - 1).max()) if len(scales) == len(lonlat) else np.inf
    return Proposal(code, system.name, error)


def utm(lonlat: Floats) -> CRS:
    middle = np.degrees(np.angle(np.exp(1j * np.radians(lonlat[:, 0])).mean()))  # also across 180°
    zone = int((middle + 180) // 6) % 60 + 1
    return CRS((32600 if lonlat[:, 1].mean() >= 0 else 32700) + zone)


def _wide(lonlat: Floats) -> Iterator[str]:
    yield _WORLD
    if np.abs(lonlat[:, 1]).min() > 70:
        yield _POLAR[int(lonlat[0, 1] < 0)]
    west, south, east, north = np.quantile(lonlat, [0.3, 0.7], axis=0).ravel().tolist()
    area = AreaOfInterest((west + 180) % 360 - 180, south, (east + 180) % 360 - 180, north)
    for item in query_crs_info("EPSG", PJType.PROJECTED_CRS, area, contains=True):
        use = item.area_of_use
        if (
            (item.projection_method_name or "").startswith(_EQUAL_AREA)
            and not (use and use.east - use.west == 360)  # it is centred on a pole
            and crs.metres_per_unit(CRS(f"EPSG:{item.code}")) == 1
        ):
            yield f"EPSG:{item.code}"

"""Propose a CRS in which to measure a place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from pyproj import CRS
from pyproj.aoi import AreaOfInterest
from pyproj.database import query_crs_info
from pyproj.enums import PJType

from oms_checks.datasets import crs, earth
from oms_checks.datasets.arrays import Floats

_GOOD_ENOUGH = 0.005  # the error of a length that needs no better system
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


def propose(lonlat: Floats, preferred: Sequence[CRS]) -> Proposal:
    """One of the data's own systems if it is fit; else the UTM zone; else an equal-area system."""
    for system in (*preferred, utm(lonlat)):
        code = crs.code(system) if system.is_projected else None
        if code and code.startswith("EPSG:") and crs.metres_per_unit(system) == 1:
            found = rated(code, lonlat)
            if found.error <= _GOOD_ENOUGH and not crs.equivalent(system, CRS(3857)):
                return found
    return min((rated(code, lonlat) for code in _wide(lonlat)), key=lambda found: found.error)


def rated(code: str, lonlat: Floats) -> Proposal:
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
        if (
            item.projection_method_name in _EQUAL_AREA
            and crs.metres_per_unit(CRS(f"EPSG:{item.code}")) == 1
        ):
            yield f"EPSG:{item.code}"

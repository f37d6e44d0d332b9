"""Where on Earth a layer lies, how far that is from where it should, and what would explain it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.location import aoi, crs, earth
from oms_checks.datasets.measures import Box, Offenders, Summed
from oms_checks.datasets.model import Batch
from oms_checks.datasets.scanning import Measure

_KM_PER_DEGREE = crs.METRES_PER_DEGREE / 1000
_BEYOND_ANY_MAP_M = 1e8
_FOOT = 0.3048


@dataclass(frozen=True)
class ExpectedArea:
    """Boxes of longitude and latitude, and how far from all of them counts as far."""

    name: str
    boxes: tuple[Box, ...]
    whole_km: float  # for a layer that is entirely that far away
    stray_km: float  # for single features of a layer that is otherwise near

    def gaps_km(self, lonlat: Floats) -> Floats:
        """The distance from each point to the nearest box. Infinite for a point that is nowhere."""
        lon, lat = lonlat.T
        gaps = []
        with np.errstate(invalid="ignore"):
            for west, south, east, north in self.boxes:
                past = (lon - west) % 360
                nearer_east = past - (east - west) < 360 - past
                edge = np.where(past <= east - west, lon, np.where(nearer_east, east, west))
                metres = earth.GEOD.inv(lon, lat, edge, lat.clip(south, north))[2]
                gaps.append(np.nan_to_num(metres / 1000, nan=np.inf))
        return np.asarray(np.min(gaps, axis=0))


def lonlat_box(box: Box, system: CRS) -> Box | None:
    """The box in degrees, if it is a possible one. Across 180°, its east is above 180."""
    found = aoi.transform_box(box, crs.horizontal(system), earth.degrees_of(system))
    return found if found and max(map(abs, found[1::2])) <= 90.001 else None


def size_km(box: Box) -> float:
    widest = np.cos(np.radians(np.clip(0, box[1], box[3])))
    return float(max((box[2] - box[0]) * widest, box[3] - box[1]) * _KM_PER_DEGREE)


def to_lonlat(points: Any, system: CRS) -> Floats:
    xy = np.array(points, float).reshape(-1, 2)
    lonlat = np.column_stack(earth.transformer(system, earth.degrees_of(system)).transform(*xy.T))
    possible = (np.abs(xy) * crs.metres_per_unit(system) < _BEYOND_ANY_MAP_M).all(axis=1)
    return np.where((possible & (np.abs(lonlat[:, 1]) <= 90.001))[:, None], lonlat, np.nan)


def corners(box: Box) -> list[tuple[float, float]]:
    return [(x, y) for x in box[::2] for y in box[1::2]]


@dataclass(frozen=True)
class Remoteness(Summed):
    placed: int = 0
    nowhere: Offenders = Offenders()
    far: Offenders = Offenders()  # beyond `whole_km`
    stray: Offenders = Offenders()  # beyond `stray_km`


def remoteness(system: CRS, reference: ExpectedArea) -> Measure[Remoteness]:
    """Each feature is judged by its middle, less its own radius, so a wide buffer is not far."""

    def take(batch: Batch) -> Remoteness:
        bounds = shapely.bounds(batch.geometry)
        placed = np.isfinite(bounds).all(axis=1)
        middles = np.nan_to_num((bounds[:, :2] + bounds[:, 2:]) / 2)
        radius = np.hypot(*(bounds[:, 2:] - bounds[:, :2]).T) * crs.metres_per_unit(system) / 2000
        gaps = reference.gaps_km(to_lonlat(middles, system)) - radius

        def those(mask: Any) -> Offenders:
            def reason(row: int) -> str:
                away = f", {gaps[row]:,.0f} km away" if np.isfinite(gaps[row]) else ""
                return "at {:.9g} {:.9g}".format(*middles[row]) + away

            return Offenders.of(batch, placed & mask, reason, at=middles)

        beyond = (those(gaps > km) for km in (reference.whole_km, reference.stray_km))
        return Remoteness(int(placed.sum()), those(np.isinf(gaps)), *beyond)

    return Measure(take, Remoteness(), geometry=True, reusable=False)


def diagnose(
    points: Sequence[Any], system: CRS, reference: ExpectedArea, others: Sequence[CRS]
) -> tuple[str, str] | None:
    """The likeliest mistake, as a code and a phrase, that explains where these points lie."""
    for code, phrase, xy, reading in _mistakes(np.array(points, float), system, others):
        if (reference.gaps_km(to_lonlat(xy, reading)) <= min(reference.whole_km, 50)).all():
            return code, phrase
    return None


def _mistakes(
    xy: Floats, system: CRS, others: Sequence[CRS]
) -> Iterator[tuple[str, str, Floats, CRS]]:
    yield "axis_swap_suspected", "with x and y exchanged", xy[:, ::-1], system
    if system.is_projected:
        yield "degrees_labelled_as_metres", "read as longitude and latitude", xy, earth.LONLAT
    if zone := system.utm_zone:
        for number in sorted(range(1, 61), key=lambda number: abs(number - int(zone[:-1]))):
            for half, base in (("N", 32600), ("S", 32700)):
                phrase = f"read as UTM zone {number}{half}"
                yield "wrong_zone_suspected", phrase, xy, CRS(base + number)
    for other in (*others, CRS(3857)):
        yield "crs_mislabelled", f"read as {crs.label(other)}", xy, other
    if system.is_projected:
        yield "crs_mislabelled", "read as feet", xy * _FOOT, system
        yield "crs_mislabelled", "read as metres", xy * (1 / _FOOT), system


@dataclass(frozen=True)
class Oddities(Summed):
    heights: Offenders = Offenders()
    across_180: Offenders = Offenders()


def _oddities(batch: Batch, in_degrees: bool) -> Oddities:
    geometries = batch.geometry
    bad_height, jumps = np.zeros(len(batch), bool), np.zeros(len(batch), bool)
    if (solid := np.flatnonzero(shapely.has_z(geometries))).size:
        xyz, owner = shapely.get_coordinates(geometries[solid], include_z=True, return_index=True)
        bad_height[solid[owner[~np.isfinite(xyz[:, 2])]]] = True
    if in_degrees and not batch.layer.geometry.spherical:
        bounds = shapely.bounds(geometries)
        wide = np.flatnonzero(bounds[:, 2] - bounds[:, 0] > 300)
        parts, owner = shapely.get_parts(geometries[wide], return_index=True)
        xy, part = shapely.get_coordinates(parts, return_index=True)
        step = np.abs(np.diff(xy[:, 0]))  # an edge from exactly -180 to 180 is meant
        jumps[wide[owner[part[1:][(step > 300) & (step < 359.99) & (np.diff(part) == 0)]]]] = True
    return Oddities(
        Offenders.of(batch, bad_height, "a height is NaN or infinite"),
        Offenders.of(batch, jumps, "an edge runs the long way round the globe"),
    )


def oddities(system: CRS | None) -> Measure[Oddities]:
    return Measure(_oddities, Oddities(), (bool(system and system.is_geographic),), geometry=True)

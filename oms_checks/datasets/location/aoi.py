"""An area of interest, and where a layer's features lie in relation to it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from pyproj import CRS
from pyproj.exceptions import ProjError

from oms_checks.core.errors import CrsUnresolved
from oms_checks.datasets.arrays import Floats, Mask
from oms_checks.datasets.location import crs, earth
from oms_checks.datasets.measures import Box, Offenders, Summed
from oms_checks.datasets.model import Batch
from oms_checks.datasets.scanning import Measure

_LEAST_GAP = 60  # degrees of longitude that a box across 180° leaves out


@dataclass(frozen=True)
class AreaOfInterest:
    box: Box
    system: CRS


@dataclass(frozen=True)
class Placement(Summed):
    checked: int = 0
    outside: Offenders = Offenders()
    swapped: int = 0  # of those outside, how many are inside with x and y exchanged


def parse(bbox: Any, written_crs: Any) -> AreaOfInterest | str:
    """The area, or what is wrong with its declaration."""
    numbers = isinstance(bbox, list | tuple) and all(type(value) in (int, float) for value in bbox)
    if not numbers or len(bbox) != 4 or not all(map(math.isfinite, bbox)):
        return "the AOI's bbox is not four numbers"
    try:
        system = crs.from_text(written_crs)[0]
    except CrsUnresolved as error:
        return f"the AOI's crs is not usable: {error}" if written_crs else "the AOI has no crs"
    west, south, east, north = bbox
    # As in RFC 7946. One that would nearly circle the earth has its two sides exchanged.
    across_180 = system.is_geographic and -180 <= east <= west - _LEAST_GAP <= 180 - _LEAST_GAP
    if south >= north or (west >= east and not across_180):
        return "the AOI's bbox is not in the order xmin, ymin, xmax, ymax"
    if system.is_geographic:
        inside = max(abs(west), abs(east)) <= 360 and max(abs(south), abs(north)) <= 90
    else:
        inside = transform_box((west, south, east, north), system, system.geodetic_crs) is not None
    if not inside:
        return "the AOI is outside its CRS's domain"
    return AreaOfInterest((west, south, east, north), system)


def transform_box(box: Box, source: CRS, target: CRS | None) -> Box | None:
    """The box around `box` in another CRS. In degrees across 180°, east is above 180."""
    if target is None:
        return None
    is_near = source.is_geographic and earth.slack_m(source, target) <= 2
    if is_near and earth.degrees_of(source) == source:
        source = earth.degrees_of(target)  # the same to a metre or two, and much faster to set up
    try:
        transformer = earth.transformer(source, target)
        west, south, east, north = transformer.transform_bounds(*box, densify_pts=21)
    except (ProjError, CrsUnresolved):
        return None
    if target.is_geographic and east < west:
        east += 360
    return (west, south, east, north) if np.isfinite([west, south, east, north]).all() else None


def placement(
    area: AreaOfInterest, system: CRS, margin: float | None, share: float = 0.5
) -> Measure[Placement]:
    """Without a margin, the box is widened by `share` of its longer side."""
    box = transform_box(area.box, area.system, crs.horizontal(system))
    if box is None:
        fix = "check the AOI and the layer's CRS"
        raise CrsUnresolved(f"the AOI cannot be transformed to {crs.label(system)}", fix=fix)
    west, south, east, north = box
    pad = share * max(east - west, north - south) if margin is None else margin
    widened = (west - pad, south - pad, east + pad, north + pad)
    return Measure(_placement, Placement(), (widened, system.is_geographic), geometry=True)


def _placement(batch: Batch, box: Box, geographic: bool) -> Placement:
    bounds = shapely.bounds(batch.geometry)
    placed = ~np.isnan(bounds).any(axis=1)
    outside = placed & ~touches(bounds, box, geographic)
    swapped = outside & touches(bounds[:, [1, 0, 3, 2]], box, geographic)
    offenders = Offenders.of(batch, outside, lambda row: "at {:.9g} {:.9g}".format(*bounds[row]))
    return Placement(int(placed.sum()), offenders, int(swapped.sum()))


def touches(bounds: Floats, box: Box, geographic: bool) -> Mask:
    west, south, east, north = bounds.T
    turns = (-360, 0, 360) if geographic else (0,)
    across = np.any([(east + turn >= box[0]) & (west + turn <= box[2]) for turn in turns], axis=0)
    return np.asarray(across & (north >= box[1]) & (south <= box[3]))

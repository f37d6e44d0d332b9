"""Whether two shapes are the same, or alike but for the tool that drew them."""

import numpy as np
import shapely

from oms_checks.datasets.arrays import Floats, Mask, Objects, Rows
from oms_checks.datasets.location import earth
from oms_checks.steps.replay.table import Geometry

_METRES_IN_A_DEGREE = 111_320


def slack_of(own: Geometry, other: Geometry) -> float:
    """By how much storing or transforming may move a vertex, in the unit of the first."""
    if not own.system:
        return 1e-6
    unit = _METRES_IN_A_DEGREE if own.system.is_geographic else own.metres
    return max(earth.slack_m(own.system, other.system or own.system), other.drift_m) / unit


def _plain(found: Objects) -> Objects:
    """A format may have made a multipart shape of one part, or turned its rings."""
    is_wrapped = (shapely.get_type_id(found) > 3) & (shapely.get_num_geometries(found) == 1)
    return np.asarray(np.where(is_wrapped, shapely.get_geometry(found, 0), found))


def same(own: Geometry, other: Geometry) -> Mask:
    """Row by row, vertex for vertex. Both are in one CRS."""
    slack = slack_of(own, other)
    neither = ~(own.is_present | other.is_present)
    if own.xy is not None and other.xy is not None:
        return np.asarray(neither | (np.abs(own.xy - other.xy).max(axis=1) <= slack))

    def compare(found: Objects, rows: Rows) -> Mask:
        first, second = _plain(found), _plain(other.get(rows))
        equal = shapely.equals_exact(first, second, slack)
        rest = np.flatnonzero(~equal)
        turned = (shapely.normalize(side[rest]) for side in (first, second))
        equal[rest] = shapely.equals_exact(*turned, slack)
        return np.asarray(equal)

    return np.asarray(neither | np.concatenate(list(own.each(compare))))


def outline_figures(geometry: Geometry) -> Floats:
    """For each shape: its box, its centroid, and the side of a square of its area or its length."""
    if (xy := geometry.xy) is not None:
        return np.column_stack([xy, xy, xy, np.zeros(len(xy))])

    def figures(found: Objects) -> Floats:
        area = shapely.area(found)
        size = np.where(area > 0, np.sqrt(area), shapely.length(found))
        middle = shapely.bounds(shapely.centroid(found))[:, :2]
        return np.column_stack([shapely.bounds(found), middle, size])

    return np.asarray(geometry.measured(figures))


def alike(own: Floats, other: Floats, slack: float, share: float) -> Mask:
    """Of `outline_figures`. They may differ by that share of the shape's extent."""
    room = 2 * slack + share * (other[:, 2:4] - other[:, :2]).max(axis=1)
    neither = np.isnan(own[:, 0]) & np.isnan(other[:, 0])
    return np.asarray(neither | (np.abs(own - other).max(axis=1) <= room))

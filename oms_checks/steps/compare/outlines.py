"""Compare two columns of shapes by distance and area, and not by their vertices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow.compute as pc
import shapely

from oms_checks.core.limits import BATCH_ROWS
from oms_checks.datasets import arrays, keyed
from oms_checks.datasets.arrays import Floats, Mask, Objects, Rows
from oms_checks.datasets.location import crs, earth
from oms_checks.datasets.scanning import side_by_side
from oms_checks.steps.replay import shapes
from oms_checks.steps.replay.table import Geometry

_LEAST_M = 0.01
_COARSEST_M = 0.6  # coordinates rounded to the metre, or degrees to five places


@dataclass(frozen=True, eq=False)
class ShapePair:
    """Both are in the delivered layer's CRS."""

    expected: Geometry
    delivered: Geometry
    tolerance: float  # in the unit of that CRS

    @classmethod
    def of(cls, expected: Geometry, delivered: Geometry) -> Self:
        expected = expected.to(delivered.system)
        metres = crs.metres_per_unit(s) if (s := delivered.system or expected.system) else 1
        slack_m = max(expected.drift_m, earth.slack_m(s) if s else _LEAST_M) + expected.outline_m
        sample = delivered.get(np.arange(min(len(delivered), 50)))
        rounding = keyed.rounding_error(shapely.get_coordinates(sample)[:1000])
        rounding = rounding if rounding * metres <= _COARSEST_M else 0
        return cls(expected, delivered, slack_m / metres + 1.5 * rounding)

    @cached_property
    def middles(self) -> tuple[Floats, Floats]:
        return self.expected.middles, self.delivered.middles

    def agrees(self, ours: Rows, theirs: Rows, share: float = 1) -> Mask:
        """Within that share of the tolerance."""
        tolerance = self.tolerance * share
        first, second = self.expected.take(ours), self.delivered.take(theirs)

        def batch(rows: Rows) -> Mask:
            if first.store.xy is not None and second.store.xy is not None:
                one, other = (np.asarray(item.take(rows).xy) for item in (first, second))
                is_absent = ~np.isfinite(one).all(axis=1) & ~np.isfinite(other).all(axis=1)
                return np.asarray((np.hypot(*(one - other).T) <= tolerance) | is_absent)
            same = np.zeros(len(rows), bool)
            if first.store.is_encoded and second.store.is_encoded:
                encoded = (item.store.wkb(item.stored_rows(rows)) for item in (first, second))
                same = arrays.mask(pc.equal(*encoded))
            rest = rows[~same]
            same[~same] = same_shapes(first.get(rest), second.get(rest), tolerance)
            return same

        starts = range(0, max(len(ours), 1), BATCH_ROWS // 2)
        batches = (np.arange(n, min(n + BATCH_ROWS // 2, len(ours))) for n in starts)
        same = np.concatenate(list(side_by_side(batch, batches)))
        rows = np.flatnonzero(first.is_open)
        same[rows] = True
        if first.judge and len(rows):
            faults = first.judge(first.stored_rows(rows), second.take(rows))
            same[rows] = [not fault for fault in faults]
        return np.asarray(same)


def same_shapes(first: Objects, second: Objects, tolerance: float) -> Mask:
    with np.errstate(all="ignore"):
        absent = [shapely.is_missing(x) | shapely.is_empty(x) for x in (first, second)]
        same = (absent[0] & absent[1]) | shapely.equals_exact(first, second, tolerance)
        rest = np.flatnonzero(~same & ~absent[0] & ~absent[1])
        ordered = [shapely.normalize(side[rest]) for side in (first, second)]
        same[rest] = shapely.equals_exact(*ordered, tolerance)
        rest = rest[~same[rest]]
        same[rest] = _same_extent(first[rest], second[rest], tolerance)
        high = np.flatnonzero(same & shapely.has_z(first) & shapely.has_z(second))
        same[high] = np.abs(_mean_height(first[high]) - _mean_height(second[high])) <= 0.51
    return np.asarray(same)


def _mean_height(found: Objects) -> Floats:
    """Halfway between the lowest and the highest, which added vertices do not change."""
    xyz, owner = shapely.get_coordinates(found, include_z=True, return_index=True)
    low, high = np.full(len(found), np.inf), np.full(len(found), -np.inf)
    np.fmin.at(low, owner, xyz[:, 2])
    np.fmax.at(high, owner, xyz[:, 2])
    return np.asarray(np.nan_to_num((low + high) / 2))


def _same_extent(first: Objects, second: Objects, tolerance: float) -> Mask:
    """Polygons agree if no part of their difference is thicker than the tolerance.

    Lines and points agree if each lies within the tolerance of the other. What is left of a lower
    dimension, where an overlay's shapes only touched, does not count.
    """
    first, second = shapes.repair_shapes(first), shapes.repair_shapes(second)
    dimensions = shapely.get_dimensions(first)
    is_alike = dimensions == shapely.get_dimensions(second)
    first, second = (shapes.of_dimension(side, dimensions) for side in (first, second))
    same = np.zeros(len(first), bool)
    lengths = np.maximum(shapely.length(first), shapely.length(second))
    is_near = np.abs(shapely.area(first) - shapely.area(second)) <= tolerance * lengths
    rows = np.flatnonzero(is_alike & is_near & (dimensions == 2))
    is_meeting = shapely.dwithin(first[rows], second[rows], tolerance)
    rows = rows[is_meeting]
    difference = shapely.symmetric_difference(first[rows], second[rows])
    same[rows] = shapely.is_empty(shapely.buffer(difference, -0.51 * tolerance, quad_segs=1))
    is_boxed = (np.abs(shapely.bounds(first) - shapely.bounds(second)) <= tolerance).all(axis=1)
    rows = np.flatnonzero(is_alike & is_boxed & (dimensions < 2))
    one, other = first[rows], second[rows]
    same[rows] = shapely.covers(shapely.buffer(one, 1.01 * tolerance), other)
    same[rows] &= shapely.covers(shapely.buffer(other, 1.01 * tolerance), one)
    return same

"""Pair each row with an equal row of the other table, and return the rows left over.

Identical rows cancel first. Each remaining row gets a position on a line, such that equal rows are
close together, and is then tested in full against its neighbours only.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from oms_checks.core.errors import LimitExceeded
from oms_checks.datasets import arrays, pairing
from oms_checks.datasets.arrays import Floats, Mask, Objects, Rows
from oms_checks.datasets.compare.rows import RowLayout
from oms_checks.datasets.compare.terms import ComparisonRules
from oms_checks.datasets.location import crs
from oms_checks.datasets.readers.geometry import wkb

_ROUNDS = 256  # and the most neighbours that a row may have, for its lack of a partner to count


@dataclass(frozen=True)
class Side:
    """The inexact values of some rows, decoded."""

    numbers: Floats  # rows by columns
    shapes: list[Objects]
    malformed: list[Mask]

    @classmethod
    def of(cls, table: Any, layout: RowLayout) -> Self:
        numbers = np.empty((table.num_rows, len(layout.numbers)))
        for index in range(len(layout.numbers)):
            numbers[:, index] = arrays.floats(arrays.plain(table[f"number{index}"]))
        decoded = [wkb.decode(arrays.plain(table[f"shape{i}"])) for i in range(len(layout.shapes))]
        return cls(
            numbers,
            [shapely.normalize(shapes.geometries) for shapes in decoded],
            [np.isin(np.arange(table.num_rows), list(shapes.broken)) for shapes in decoded],
        )

    def metres_per_unit(self, layout: RowLayout) -> float:
        """With no CRS, small coordinates might be degrees, which is the stricter reading."""
        if layout.metres_per_unit:
            return layout.metres_per_unit
        large = any((np.abs(shapely.bounds(shapes)) > 360).any() for shapes in self.shapes)
        return 1 if large else crs.METRES_PER_DEGREE


def unmatched_rows(
    before: Any, after: Any, layout: RowLayout, terms: ComparisonRules
) -> tuple[Rows, Rows]:
    old, new = pairing.left_over(*_codes(_identity(before), _identity(after)))
    if not (len(old) and len(new) and (layout.numbers or layout.shapes)):
        return old, new
    tables = arrays.take(before, old), arrays.take(after, new)
    groups = _codes(*(arrays.plain(table["key"]) for table in tables))
    first, second = (Side.of(table, layout) for table in tables)
    tolerance = terms.metres / first.metres_per_unit(layout)

    def are_equal(rows: Rows, others: Rows) -> Mask:
        equal: Mask = terms.close(first.numbers[rows], second.numbers[others]).all(axis=1)
        for index, shapes in enumerate(first.shapes):
            equal &= ~first.malformed[index][rows] & ~second.malformed[index][others]
            pair = shapes[rows[equal]], second.shapes[index][others[equal]]
            equal[equal] = same_shapes(*pair, tolerance)
        return equal

    here, reach = _positions(first, groups[0], tolerance, terms)
    there, _ = _positions(second, groups[1], tolerance, terms)
    paired, partners, is_complete = pairing.pair_nearby(here, there, reach, are_equal, _ROUNDS)
    if len(paired) < len(old) == len(new):
        if pairing.agree_in_order(here, there, are_equal):
            return old[:0], new[:0]
        _, crowds = here.in_order().near(there.without(partners), reach)
        if crowds.max() > _ROUNDS or not is_complete:
            fix = "add a column that identifies each row"
            raise LimitExceeded("too many rows are almost alike to be paired", fix=fix)
    return np.delete(old, paired), np.delete(new, partners)


def same_shapes(first: Objects, second: Objects, tolerance: float) -> Mask:
    """Whether normalised geometries have the same vertices, heights and measures included."""
    same: Mask = shapely.is_missing(first) & shapely.is_missing(second)
    alike = shapely.is_geometry(first)
    for trait in (shapely.get_type_id, shapely.get_num_coordinates, shapely.has_z, shapely.has_m):
        alike &= trait(first) == trait(second)
    rows = np.flatnonzero(alike)
    first, second = first[rows], second[rows]
    (one, owner), (other, _) = (_vertices(shapes) for shapes in (first, second))
    in_step = _all_within(one, other, owner, len(rows), tolerance)
    in_step &= shapely.equals_exact(first, second, 2 * tolerance)  # the same rings and parts too
    same[rows] = in_step
    # Noise can change which vertex or part is the smallest, and so where normalising starts.
    for row, mine, theirs in zip(rows[~in_step], first[~in_step], second[~in_step], strict=True):
        same[row] = _same_from_any_start(mine, theirs, tolerance)
    return same


def _same_from_any_start(first: Any, second: Any, tolerance: float) -> bool:
    if not np.allclose(first.bounds, second.bounds, rtol=0, atol=tolerance):
        return False
    if isinstance(first, shapely.geometry.base.BaseMultipartGeometry):
        return _all_paired(list(first.geoms), list(second.geoms), tolerance)
    if isinstance(first, shapely.Polygon):
        shells = _same_from_any_start(first.exterior, second.exterior, tolerance)
        return shells and _all_paired(list(first.interiors), list(second.interiors), tolerance)
    one, other = (np.nan_to_num(_vertices(shape)[0]) for shape in (first, second))
    if one.shape != other.shape:
        return False
    closed = len(one) > 2 and first.is_closed and second.is_closed
    one, other = (one[:-1], other[:-1]) if closed else (one, other)
    for turned in (other, other[::-1]):
        starts = np.flatnonzero(np.abs(turned - one[0]).max(axis=1) <= tolerance) if closed else [0]
        gaps = (np.abs(np.roll(turned, -start, axis=0) - one).max() for start in starts)
        if any(gap <= tolerance for gap in gaps):
            return True
    return False


def _all_paired(parts: list[Any], others: list[Any], tolerance: float) -> bool:
    if len(parts) != len(others):
        return False
    free = np.ones(len(others), bool)
    boxes = shapely.bounds(arrays.objects(others)).reshape(-1, 4)
    for part in parts:
        near = np.flatnonzero(free & (np.abs(boxes - part.bounds).max(axis=1) <= tolerance))
        alike = (index for index in near if others[index].geom_type == part.geom_type)
        match = next((i for i in alike if _same_from_any_start(part, others[i], tolerance)), None)
        if match is None:
            return False
        free[match] = False
    return True


def _vertices(shapes: Any) -> tuple[Floats, Rows]:
    found: tuple[Floats, Rows] = shapely.get_coordinates(
        shapes, include_z=True, include_m=True, return_index=True
    )
    return found


def _all_within(one: Floats, other: Floats, owner: Rows, size: int, tolerance: float) -> Mask:
    limits = np.array([tolerance, tolerance, max(tolerance, 1e-6), max(tolerance, 1e-6)])
    near = (np.abs(one - other) <= limits) | (np.isnan(one) & np.isnan(other))
    return ~np.bincount(owner, ~near.all(axis=1), size).astype(bool)


def _identity(table: Any) -> Any:
    """All of a row's values as one string of bytes."""
    columns = [arrays.plain(table[name]) for name in table.column_names[1:]]
    parts = [
        column.view(pa.binary(8)).cast(pa.large_binary()) if column.type == pa.float64() else column
        for column in columns
    ]
    return pc.binary_join_element_wise(
        *parts, arrays.from_bytes([b"|"])[0], null_handling="replace"
    )


def _codes(first: Any, second: Any) -> tuple[Rows, Rows]:
    """Numbers that are equal exactly where the values are."""
    codes = arrays.integers(pa.concat_arrays([first, second]).dictionary_encode().indices)
    return codes[: len(first)], codes[len(first) :]


def _positions(
    side: Side, groups: Rows, tolerance: float, terms: ComparisonRules
) -> tuple[pairing.Positions, float]:
    """A sortable position for each row, and how far apart the positions of equal rows can be."""
    scale = terms.absolute / terms.relative
    with np.errstate(over="ignore"):
        axes = [np.arcsinh(side.numbers / scale) / terms.relative]
    axes += [shapely.bounds(shapes).reshape(-1, 4) / tolerance for shapes in side.shapes]
    spread = np.nan_to_num(np.hstack(axes), nan=0, posinf=0, neginf=0).clip(-1e15, 1e15)
    weights = 0.5 + np.sqrt(np.arange(2, spread.shape[1] + 2) * np.pi) % 0.5  # no simple ratios
    places = spread @ weights
    return pairing.Positions(np.arange(len(groups)), groups, places, places), 3.0 * spread.shape[1]

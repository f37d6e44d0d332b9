"""Replay clips, overlays and areal interpolation."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np
import shapely

from oms_checks.datasets import values
from oms_checks.datasets.arrays import Floats, Objects, Rows
from oms_checks.steps.operations.geometry import Buffer
from oms_checks.steps.operations.layers import (
    Clip,
    Difference,
    Interpolate,
    Intersection,
    Overlay,
    SpatialJoin,
    Union,
)
from oms_checks.steps.replay import measures, relating, shapes, summaries
from oms_checks.steps.replay.geometry import on_plane
from oms_checks.steps.replay.joining import join
from oms_checks.steps.replay.relating import Pairs
from oms_checks.steps.replay.rows import stack_tables
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.shapes import ShapeStore
from oms_checks.steps.replay.table import Geometry, Table

T = TypeVar("T")
_SLIVER_M = 0.01  # a piece that is no wider may be there or not
_OVERLAP = 0.01  # of the zones' area; real zones overlap a little along their borders
_ALL_MATCHES = SpatialJoin(how="inner", keep="all")


def aligned(run: StepContext, left: Geometry, right: Geometry) -> tuple[Geometry, Geometry]:
    plane = run.plane(left, right)
    return left.to(plane), right.to(plane)


def _pieces(
    run: StepContext, left: Geometry, right: Geometry, pairs: Pairs, finish: Callable[[Objects], T]
) -> Iterator[T]:
    """`finish` of each batch of the pairs' overlaps. A shape that lies wholly inside is not cut."""
    used, at = np.unique(pairs.right, return_inverse=True)
    held = shapes.repair_shapes(right.get(used))
    prepared, may_be_inside = shapes.Prepared(held), np.bincount(pairs.left)[pairs.left] == 1
    may_be_inside |= shapely.get_num_coordinates(held)[at] > 30  # then the test costs far less

    def cut_out(own: Objects, rows: Rows) -> T:
        run.spend()
        is_cut, asked = np.ones(len(rows), bool), may_be_inside[rows]
        is_cut[asked] = ~shapely.contains_properly(prepared[at[rows[asked]]], own[asked])
        found = own.copy()
        repaired = shapes.repair_shapes(own[is_cut])
        found[is_cut] = shapely.intersection(repaired, held[at[rows[is_cut]]])
        return finish(found)

    return left.take(pairs.left).each(cut_out, 4096)


def cut(
    run: StepContext, left: Geometry, right: Geometry, pairs: Pairs, same_kind: bool = False
) -> Geometry:
    """The part of each pair's first shape that is in its second."""
    lowest = min(left.dimension, right.dimension)

    def packed(found: Objects) -> shapes.Packed:
        return shapes.pack(shapes.of_dimension(found, lowest) if same_kind else found)

    return _made(run, left, right, ShapeStore.of(_pieces(run, left, right, pairs, packed)))


def _made(run: StepContext, left: Geometry, right: Geometry, store: ShapeStore) -> Geometry:
    return left.with_store(
        store,
        trail=run.trail(left.trail, right.trail),
        drift_m=max(left.drift_m, right.drift_m),
        outline_m=max(left.outline_m, right.outline_m),
    )


def overlap_sizes(run: StepContext, left: Geometry, right: Geometry, pairs: Pairs) -> Floats:
    measure = shapely.area if min(left.dimension, right.dimension) == 2 else shapely.length
    return np.concatenate(list(_pieces(run, left, right, pairs, measure)))


def largest_overlaps(run: StepContext, left: Geometry, right: Geometry) -> Pairs:
    pairs = relating.related_pairs(run, left, right, "intersects")
    order = np.lexsort((-overlap_sizes(run, left, right, pairs), pairs.left))
    return pairs.where(order[np.diff(pairs.left[order], prepend=-1) != 0])


def _with_shapes(run: StepContext, table: Table, geometry: Geometry) -> Table:
    """Without the rows that have nothing left. A sliver may be there or not."""
    table = replace(table, geometry=geometry)
    trail = run.trail(table.trail, geometry.trail)
    if not run.is_tolerant or geometry.dimension == 0:
        return table.where(geometry.is_present, trail)
    room = max(_SLIVER_M, geometry.outline_m) / geometry.metres
    area, length = (geometry.measured(measure) for measure in (shapely.area, shapely.length))
    is_thin = area <= room * length / 2 if geometry.dimension == 2 else length <= room
    return table.where(geometry.is_present, trail, is_thin)


def _keeps_kind(operation: Overlay, run: StepContext) -> bool:
    if run.stated("keep_geom_type") is None:
        run.usual("where shapes only touch, the line or point is kept", keep_geom_type=False)
    return operation.keep_geom_type is not False


def _around(run: StepContext, left: Geometry, right: Geometry) -> tuple[Rows, Geometry]:
    """The rows that meet the target, and for each the union of what it meets."""
    pairs = relating.related_pairs(run, left, right, "intersects")
    rows, groups, counts = np.unique(pairs.left, return_inverse=True, return_counts=True)
    if not len(rows) or counts.max() == 1:
        return rows, right.take(pairs.right)
    if len(pairs.left) > 2 * len(right):
        whole = summaries.union_by_group(run, right.take(np.unique(pairs.right)))
        return rows, whole.take(np.zeros(len(rows), np.int64))
    return rows, summaries.union_by_group(run, right.take(pairs.right), groups, len(rows))


@executes
def _clip(operation: Clip, run: StepContext, table: Table) -> Table:
    left, right = aligned(run, table.shapes, run.others[0].shapes)
    run.mistake("whole features were selected, and not cut", whole=True)
    rows, masks = _around(run, left, right)
    chosen = table.take(rows, run.trail(table.trail, left.trail, right.trail))
    if run.options.get("whole"):
        return chosen
    pairs, held = Pairs(rows, masks.stored_rows()), replace(masks, rows=None)
    return _with_shapes(run, chosen, cut(run, left, held, pairs, _keeps_kind(operation, run)))


def _outside(run: StepContext, table: Table, left: Geometry, right: Geometry) -> Table:
    rows, masks = _around(run, left, right)
    at = np.full(len(left), -1)
    at[rows] = np.arange(len(rows))

    def rest(own: Objects, batch: Rows) -> shapes.Packed:
        run.spend()
        found, met = own.copy(), at[batch] >= 0
        others = shapes.repair_shapes(masks.get(at[batch][met]))
        found[met] = shapely.difference(shapes.repair_shapes(own[met]), others)
        return shapes.pack(shapes.of_dimension(found, shapely.get_dimensions(own)))

    return _with_shapes(run, table, _made(run, left, right, ShapeStore.of(left.each(rest, 4096))))


@executes
def _difference(operation: Difference, run: StepContext, table: Table) -> Table:
    return _outside(run, table, *aligned(run, table.shapes, run.others[0].shapes))


def _overlaps(
    operation: Overlay, run: StepContext, table: Table, left: Geometry, right: Geometry
) -> Table:
    pairs = relating.related_pairs(run, left, right, "intersects")
    trail = run.trail(left.trail, right.trail)
    offered = len(run.variants)
    joined, _ = join(run, _ALL_MATCHES, table, run.others[0], pairs, trail)
    run.variants[offered:] = [x for x in run.variants[offered:] if "prefers_right" in x.changes]
    return _with_shapes(run, joined, cut(run, left, right, pairs, _keeps_kind(operation, run)))


def _warn_of_overlaps(run: StepContext, zones: Geometry) -> None:
    """Buffers overlap by their nature, so they are spared."""
    made_by = (item.operation for item in (zones.trail, *zones.trail.ancestors))
    if run.stated("overlap") or zones.dimension < 2 or any(isinstance(x, Buffer) for x in made_by):
        return
    sample = np.arange(0, len(zones), max(1, len(zones) // 200))
    pairs = relating.related_pairs(run, zones.take(sample), zones, "intersects")
    pairs = pairs.where(sample[pairs.left] != pairs.right)
    shared = overlap_sizes(run, zones.take(sample), zones, pairs).sum()
    whole = np.nansum(shapely.area(zones.get(sample)))
    if shared > _OVERLAP * whole:
        message = (
            f"about {min(shared / whole, 1):.0%} of the area of {run.names[1]} is in more than "
            "one of its features, so what lies there counts twice"
        )
        run.warn("double_counted", message, "dissolve them first, or declare `overlap: intended`")


@executes
def _intersection(operation: Intersection, run: StepContext, table: Table) -> Table:
    left, right = aligned(run, table.shapes, run.others[0].shapes)
    _warn_of_overlaps(run, right)
    return _overlaps(operation, run, table, left, right)


@executes
def _union(operation: Union, run: StepContext, table: Table) -> Table:
    [other] = run.others
    left, right = aligned(run, table.shapes, other.shapes)
    both = _overlaps(operation, run, table, left, right)
    parts = [both.take(np.arange(both.size * (operation.how != "symmetric_difference")))]
    parts.append(_outside(run, table, left, right))
    if operation.how != "identity":
        rest = _outside(run, other, right, left)
        names = {item.home_name: name for name, item in both.columns.items() if item.home is other}
        columns = {names[name]: item for name, item in rest.columns.items() if name in names}
        parts.append(replace(rest, columns=columns))
    return replace(stack_tables(run, parts), key=both.key)


@executes
def _interpolate(operation: Interpolate, run: StepContext, table: Table) -> Table:
    zones, *masks = run.others
    left, right, *weights = on_plane(run, table.shapes, *(item.shapes for item in run.others))
    _warn_of_overlaps(run, right)
    owner, density = np.arange(table.size), np.ones(table.size)
    trails = [table.trail, left.trail, right.trail, *(item.trail for item in weights)]
    if weights:
        mask = weights[0] if operation.weight_field else summaries.union_by_group(run, weights[0])
        inside = relating.related_pairs(run, left, mask, "intersects")
        left = cut(run, left, mask, inside, True)
        owner = inside.left
        density = np.ones(len(inside.left))
        if operation.weight_field:
            given = masks[0][operation.weight_field].values
            density = values.as_numbers(given, operation.weight_field)[inside.right]
    measure = shapely.area if left.dimension == 2 else shapely.length
    whole = _totals(owner, np.nan_to_num(left.measured(measure)) * density, table.size)
    pairs = relating.related_pairs(run, left, right, "intersects")
    sizes = overlap_sizes(run, left, right, pairs) * density[pairs.left]
    pairs, sizes = Pairs(owner[pairs.left], pairs.right).where(sizes > 0), sizes[sizes > 0]
    shares = _shares(run, pairs, sizes, whole)
    has_some = np.bincount(pairs.right, minlength=zones.size) > 0
    if not has_some.all():
        run.usual("a zone that gets nothing is null", empty=np.nan)
        if run.stated("keep_empty") is None:
            run.usual("zones that get nothing are left out", keep_empty=False)
    columns = {}
    for field, name in zip((*operation.field, *operation.intensive), operation.writes, strict=True):
        own = np.nan_to_num(values.as_numbers(table[field].values, field))[pairs.left]
        own *= sizes if field in operation.intensive else shares
        total = _totals(pairs.right, own, zones.size)
        if field in operation.intensive:
            total /= np.where(has_some, np.bincount(pairs.right, sizes, zones.size), 1)
        total = np.where(has_some, total, run.options.get("empty", 0))
        trail = run.trail(table[field].trail, *trails)
        column = measures.measurement_column(run, total, 0, trail, 1e-5, 1e-6)
        columns[name] = column.named(operation.output_field)
    trail = run.trail(zones.trail, *trails)
    is_sliver = np.bincount(pairs.right, shares, zones.size) < 1e-6
    maybe = is_sliver & (operation.keep_empty is False and run.is_tolerant)
    kept = has_some | (operation.keep_empty is not False)
    return zones.with_columns(columns).where(kept, trail, maybe)


def _totals(groups: Rows, amounts: Floats, size: int) -> Floats:
    return np.bincount(groups, amounts, size).astype(float)


def _shares(run: StepContext, pairs: Pairs, sizes: Floats, whole: Floats) -> Floats:
    run.mistake("each feature is shared equally among its pieces, not by area", shares="equal")
    run.mistake("each piece gets its feature's whole value", shares="whole")
    sentence = "what lies outside all zones is shared among them too"
    fix = "divide by each feature's whole area, or clip the features to the zones in a step"
    run.undeclared(sentence, "total_not_conserved", fix, shares="covered")
    how = run.options.get("shares")
    if how in ("equal", "whole"):
        return 1 / np.bincount(pairs.left)[pairs.left] if how == "equal" else np.ones(len(sizes))
    found: Floats = sizes / (np.bincount(pairs.left, sizes) if how else whole)[pairs.left]
    return found

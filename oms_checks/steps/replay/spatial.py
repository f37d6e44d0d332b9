"""Replay spatial joins, selections, nearest features and summaries within zones."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from oms_checks.core.text import plural
from oms_checks.datasets import keyed
from oms_checks.datasets.arrays import Floats, Rows
from oms_checks.datasets.location import earth
from oms_checks.datasets.pairing import Index, positions_in_groups
from oms_checks.steps.operations.layers import (
    Nearest,
    Relating,
    SelectByLocation,
    SpatialJoin,
    SummariseWithin,
    WithinDistance,
)
from oms_checks.steps.replay import measures, overlays, relating, summaries
from oms_checks.steps.replay.geometry import in_units, on_plane
from oms_checks.steps.replay.joining import join
from oms_checks.steps.replay.relating import Pairs
from oms_checks.steps.replay.rows import one_of_each
from oms_checks.steps.replay.run import APPROXIMATE, Leeway, StepContext, executes
from oms_checks.steps.replay.shapes import unit_of
from oms_checks.steps.replay.table import SOURCE_ROW, Doubt, Geometry, Table, Trail

_CONFUSED = ("intersects", "within", "contains", "centroid_within")
_ONE_ZONE = "give each such point to one zone, or declare `overlap: intended`"
_EARTH_RADII = (6_371_008.8, 6_371_000.0, 6_378_137.0)


class SpatialRelation(NamedTuple):
    left: Geometry
    right: Geometry
    predicate: str
    distance: float | None  # in the unit of the coordinates
    slack: float  # so near to a border or a limit, a pair may go either way
    trail: Trail


def _relation(
    run: StepContext, operation: Relating, left: Geometry, right: Geometry
) -> SpatialRelation:
    predicate, distance = str(operation.predicate or "intersects"), None
    trail = run.trail(left.trail, right.trail)
    if operation.distance:
        left, right = on_plane(run, left, right)
        predicate, distance = "dwithin", in_units(run, operation.distance, unit_of(left.system))
    else:
        left, right = overlays.aligned(run, left, right)
        for other in (name for name in _CONFUSED if name != predicate):
            run.mistake(f"the predicate is {other}, not {predicate}", predicate=other)
    if predicate == "centroid_within":
        left, predicate = left.centroids(), "intersects"
    if predicate in ("within", "covered_by") and left.dimension > right.dimension:
        predicate = relating.CONVERSE[predicate]  # "the points within", said of the zones
    elif predicate in ("contains", "covers") and left.dimension < right.dimension:
        predicate = relating.CONVERSE[predicate]
    slack_m = 0.0
    if run.is_tolerant:
        drifts = (left.drift_m, right.drift_m)
        slack_m = max(abs(drifts[0] - drifts[1]), 0.01 * any(drifts), 1e-6 * bool(distance))
    if run.leeway is Leeway.PROJECTION:
        slack_m += APPROXIMATE * (distance or 0) * left.metres + left.outline_m + right.outline_m
    return SpatialRelation(left, right, predicate, distance, slack_m / left.metres, trail)


def _shifted(relation: SpatialRelation, sign: int) -> SpatialRelation:
    """With its limit, or the outline of its polygons, moved by the slack."""
    slack = sign * relation.slack
    if relation.distance is not None:
        return relation._replace(distance=max(relation.distance + slack, 0))
    side = "left" if relation.left.dimension > relation.right.dimension else "right"
    own = getattr(relation, side)
    moved = own.changed(lambda found, _: shapely.buffer(found, slack, quad_segs=2))
    return relation._replace(**{side: moved})


def _pairs(run: StepContext, relation: SpatialRelation) -> tuple[Pairs, Doubt | None]:
    left, right = relation.left, relation.right
    if relation.predicate == "largest_overlap":
        return overlays.largest_overlaps(run, left, right), None
    if not relation.slack:
        return _exact_pairs(run, relation)
    found = [relating.related_pairs(run, *_shifted(relation, sign)[:4]) for sign in (-1, 1)]
    codes = np.concatenate([pairs.codes(len(right)) for pairs in found])
    either, times = np.unique(codes, return_counts=True)
    return Pairs(*np.divmod(either, max(len(right), 1))), Doubt.either_way(times == 1)


def _exact_pairs(run: StepContext, relation: SpatialRelation) -> tuple[Pairs, Doubt | None]:
    left, right, predicate = relation[:3]
    dimensions = (left.dimension, right.dimension)
    is_plain = predicate in ("intersects", "within", "contains", "covers", "covered_by")
    if not is_plain or sorted(dimensions) != [0, 2]:
        return relating.related_pairs(run, *relation[:4]), None
    if dimensions[0] == 0:
        return _points_in_zones(run, left, right, predicate in ("within", "contains"))
    pairs, doubt = _points_in_zones(run, right, left, predicate in ("within", "contains"))
    order = np.argsort(pairs.right, kind="stable")
    return pairs.flipped(), doubt and doubt.take(order)


def _points_in_zones(
    run: StepContext, points: Geometry, zones: Geometry, inside_only: bool
) -> tuple[Pairs, Doubt | None]:
    """A point on the border between two zones is in one of them, whatever the predicate."""
    pairs = relating.related_pairs(run, points, zones, "intersects")
    if not run.stated("predicate"):
        run.usual("a point on the outer border is outside", about_ties=True, inside_only=True)
    inside_only = inside_only or bool(run.options.get("inside_only"))
    times = np.bincount(pairs.left, minlength=len(points))[pairs.left]
    asked = np.flatnonzero((times > 1) | inside_only)
    on_border = np.zeros(len(times), bool)
    on_border[asked] = ~relating.is_inside(points, zones, pairs.where(asked))
    is_shared = on_border & (np.bincount(pairs.left, on_border, len(points))[pairs.left] == times)
    is_shared &= times > 1
    kept = ~(on_border & inside_only) | is_shared
    if not is_shared.any() or getattr(run.operation, "overlap", None):
        return pairs.where(~(on_border & inside_only)), None
    shared = np.unique(pairs.left[is_shared])
    about = f"{plural(len(shared), 'point')} on the border between two zones"
    at = points.take(shared[:50]).boxes[:, :2].tolist()
    is_count = not isinstance(run.operation, SpatialJoin)
    lost = "join_disagrees" if run.stated("how") == "left" else "features_missing"
    for option, text, code in (
        ("both", "in both", "double_counted" if is_count else "rows_multiplied"),
        ("neither", "in neither", "total_not_conserved" if is_count else lost),
    ):
        sentence = f"{about} {'is' if len(shared) == 1 else 'are'} {text}"
        run.undeclared(sentence, code, _ONE_ZONE, border=option, at=at)
    run.usual("a point on a border is in the last zone", about_ties=True, border="last")
    border = run.options.get("border")
    if border in ("both", "neither"):
        return pairs.where(kept & ~(is_shared & (border == "neither"))), None
    if run.is_tolerant:
        groups = np.where(is_shared, pairs.left, len(points) + np.arange(len(times)))
        return pairs.where(kept), one_of_each(groups[kept])
    place = positions_in_groups(pairs.left)
    return pairs.where(kept & ~(is_shared & (place != (times - 1) * (border == "last")))), None


def _same_rows(left: Table, right: Table) -> Rows | None:
    """Where both hold rows of one source: each left row's number in the right table, or -1."""
    one, other = (table.dropped.get(SOURCE_ROW) for table in (left, right))
    if not (one and other and one.trail.source == other.trail.source):
        return None
    return Index(keyed.fingerprints(other.values)).first_row(keyed.fingerprints(one.values))


def _matches(
    operation: Relating, run: StepContext, left: Table, right: Table
) -> tuple[SpatialRelation, Pairs, Doubt | None]:
    relation = _relation(run, operation, left.shapes, right.shapes)
    pairs, doubt = _pairs(run, relation)
    if (own := _same_rows(left, right)) is None:
        return relation, pairs, doubt
    is_included = operation.include_self is not False
    offer = run.usual if run.stated("include_self") is None else run.mistake
    sentence = f"a feature {'does not meet' if is_included else 'meets'} itself"
    offer(sentence, include_self=not is_included)
    rows = np.flatnonzero(is_included | (own[pairs.left] != pairs.right))
    return relation, pairs.where(rows), doubt and doubt.take(rows)


@executes
def _spatial_join(operation: SpatialJoin, run: StepContext, table: Table) -> Table:
    [right] = run.others
    relation, pairs, doubt = _matches(operation, run, table, right)
    is_spread = run.options.get("border") == "both" or (doubt and doubt.fewest.any())
    all_matches = True if is_spread else None
    return join(
        run, operation, table, right, pairs, relation.trail,
        is_spatial=True, doubt=doubt, all_matches=all_matches,
    )[0]  # fmt: skip


@executes
def _select(operation: SelectByLocation, run: StepContext, table: Table) -> Table:
    [right] = run.others
    run.mistake("the other rows were kept", invert=not operation.invert)
    relation = _relation(run, operation, table.shapes, right.shapes)
    invert = operation.invert != (relation.predicate == "disjoint")
    if relation.predicate in ("disjoint", "largest_overlap"):
        relation = relation._replace(predicate="intersects")
    if relation.predicate in ("within", "covered_by") and right.size > 1:
        run.usual("the target's features count as one", merged=True)
    if run.options.get("merged") and not right.doubt:
        relation = relation._replace(right=summaries.union_by_group(run, relation.right))
    elif not run.stated("predicate") and relation.left.dimension == 0:
        run.usual("a point on the border is outside", about_ties=True, predicate="within")
    readings = [_shifted(relation, sign) for sign in (-1, 1)] if relation.slack else [relation]
    if right.doubt:
        certain = relation.right.take(np.flatnonzero(~right.optional))
        readings.append(relation._replace(right=certain))
    found = [relating.has_any(run, *reading[:4]) for reading in readings]
    maybe = np.any(found, axis=0) & ~np.all(found, axis=0)
    return table.where(found[0] != invert, run.trail(table.trail, relation.trail), maybe)


@executes
def _summarise_within(operation: SummariseWithin, run: StepContext, table: Table) -> Table:
    zones, features = table, run.others[0]
    if zones.shapes.dimension < features.shapes.dimension and not operation.distance:
        zones, features = features, zones
    relation, pairs, doubt = _matches(operation, run, features, zones)
    inside = features.take(pairs.left, run.trail(features.trail, relation.trail)).doubting(doubt)
    if any(re.search("(?i)[$]|geom|area|length", item.text) for item in operation.formulas):
        run.mistake("whole features were measured, not their parts inside", whole=True)
        if not run.options.get("whole"):
            parts = overlays.cut(run, relation.left, relation.right, pairs)
            inside = replace(inside, geometry=parts)
    columns = summaries.statistics(run, operation, inside, pairs.right, zones.size, count=True)
    found = zones.with_columns(columns)
    has_some = np.bincount(pairs.right, minlength=zones.size) > 0
    if operation.keep_empty and not has_some.all():
        run.mistake("the zones with no feature are dropped", keep_empty=False)
    return found.where(has_some | operation.keep_empty, run.trail(zones.trail, relation.trail))


class Near(NamedTuple):
    pairs: Pairs
    metres: Floats
    share: float  # by which another honest measurement may differ
    margin_m: float
    unit_m: float


def _near(
    operation: Nearest, run: StepContext, left: Geometry, right: Geometry, own: Rows | None
) -> Near:
    """Each row's nearest, with those that tie. `own` is each row's number in the target, or -1."""
    k = operation.k + (own is not None)
    plane = run.plane(left, right, measuring=True)
    on_earth = measures.is_geodesic(run, operation.method, left, plane)
    is_thorough = run.is_tolerant or operation.keep or operation.repeats_rows
    if on_earth and left.xy is not None and right.xy is not None:
        for radius in _EARTH_RADII:
            run.usual(f"the Earth is a sphere of radius {radius / 1000:,} km", sphere=radius)
        starts, ends = (np.asarray(item.to(earth.LONLAT).xy) for item in (left, right))
        (pairs, metres), unit = relating.nearest_on_earth(run, starts, ends, k), 1.0
    else:
        left, right = on_plane(run, left, right)
        unit = unit_of(left.system)
        if k > 1:
            pairs = relating.several_nearest(run, left, right, k)
        else:
            pairs, far = relating.nearest(run, left, right)
        if k == 1 and is_thorough:
            reach = np.full(len(left), np.nan)
            reach[pairs.left] = far + _margin_m(run, left, right, far * unit) / unit
            pairs = relating.within_own_distance(run, left, right, reach)
        metres = unit * (relating.distances(left, right, pairs) if k > 1 or is_thorough else far)
    if own is not None:
        others = pairs.right != own[pairs.left]
        pairs, metres = pairs.where(others), metres[others]
    share = APPROXIMATE if on_earth and left.xy is None else 0.0
    return Near(pairs, metres, share, float(_margin_m(run, left, right, np.zeros(1))[0]), unit)


def _margin_m(run: StepContext, left: Geometry, right: Geometry, metres: Floats) -> Floats:
    drift = abs(left.drift_m - right.drift_m) if run.leeway is Leeway.PROJECTION else 0
    margin = drift + (1e-3 if left.drift_m or right.drift_m else 1e-6)
    return margin + metres * (2 * APPROXIMATE if run.leeway is Leeway.PROJECTION else 1e-9)


def _own_rows(operation: Nearest, run: StepContext, left: Table, right: Table) -> Rows | None:
    """Where both inputs are one layer, a feature's nearest is usually meant to be another."""
    own = _same_rows(left, right)
    if own is None or (own < 0).all() or operation.exclude_self is False:
        return None
    if operation.exclude_self is None and (own < 0).any():
        run.usual("a feature is not its own nearest", exclude_self=True)
        return None
    run.mistake("each feature is its own nearest", exclude_self=False)
    return own


def _closest(operation: Nearest, run: StepContext, near: Near) -> tuple[Near, Doubt | None]:
    """The `k` nearest of each row. Those that tie with the last are left for the join to choose."""
    if not (np.diff(near.pairs.left) == 0).any():
        return near, None
    order = np.lexsort((near.metres, near.pairs.left))
    pairs, metres = near.pairs.where(order), near.metres[order]
    place, last = positions_in_groups(pairs.left), np.zeros(pairs.left.max() + 1)
    is_near = place < operation.k
    np.maximum.at(last, pairs.left[is_near], metres[is_near])
    share = 2 * APPROXIMATE if run.leeway is Leeway.PROJECTION else 1e-9
    is_tied = np.abs(metres - last[pairs.left]) <= near.margin_m + share * metres
    kept, doubt = is_near | (is_tied & (operation.k == 1 or run.is_tolerant)), None
    if operation.k > 1 and (kept & ~is_near).any():
        needed = np.bincount(pairs.left, is_near & is_tied).astype(int)[pairs.left]
        doubt = Doubt(np.where(is_tied, pairs.left, -1), needed, needed)
    rows = np.flatnonzero(kept)
    rows = rows[np.lexsort((pairs.right[rows], pairs.left[rows]))] if operation.k == 1 else rows
    return near._replace(pairs=pairs.where(rows), metres=metres[rows]), doubt and doubt.take(rows)


@executes
def _nearest(operation: Nearest, run: StepContext, table: Table) -> Table:
    targets = run.others or (table,)
    names = [*operation.writes, *[None] * len(targets)]
    for index, right in enumerate(targets):
        own = operation.but(output_field=names[index], output_fields=())
        table = _with_nearest(own, run, table, right, f"(distance {index})")
    return table


def _with_nearest(
    operation: Nearest, run: StepContext, table: Table, right: Table, label: str
) -> Table:
    left, trail = table.shapes, run.trail(table.shapes.trail, right.shapes.trail, right.trail)
    if left.dimension > 0 and operation.measure_from == "edge":
        run.mistake("it was measured from the centroid", measure_from="centroid")
    if operation.measure_from == "centroid":
        run.mistake("it was measured from the edge", measure_from="edge")
        left = on_plane(run, left)[0].centroids()
    if not (run.stated("keep") or run.stated("cardinality")) and operation.k == 1:
        run.usual("of equally near features, the first is taken", about_ties=True, keep="first")
        fix = "keep one of them, or declare `keep: all`"
        sentence = "a row is repeated for each of its equally near features"
        run.undeclared(sentence, "rows_multiplied", fix, keep="all")
    near = _near(operation, run, left, right.shapes, _own_rows(operation, run, table, right))
    near, doubt = _closest(operation, run, near)
    column = measures.measurement_column(run, near.metres, 1, trail, near.share, near.margin_m)
    pairs, numbers = near.pairs, np.arange(len(near.metres))
    if operation.max_distance:
        limit_m = in_units(run, operation.max_distance, near.unit_m) * near.unit_m
        low, high = column.limits or (near.metres, near.metres)
        inside, maybe = near.metres <= limit_m, (low <= limit_m) & (high > limit_m)
        if isinstance(operation, WithinDistance):
            run.mistake("the other rows were kept", invert=not operation.invert)
            inside = inside != operation.invert
            operation = operation.but(how=operation.how or "inner")
        numbers = np.flatnonzero(inside | maybe)
        if maybe.any():
            doubt = Doubt.either_way(maybe | (False if doubt is None else doubt.group >= 0))
        pairs, doubt = pairs.where(numbers), doubt and doubt.take(numbers)
    joined, chosen = join(
        run, operation, table, right, pairs, trail, all_matches=operation.k > 1, doubt=doubt
    )
    column = measures.in_stated_unit(run, operation, column)
    column = column.take(np.append(numbers, -1)[chosen])
    return joined.with_columns({operation.output_field or label: column})

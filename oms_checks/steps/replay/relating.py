"""Find the pairs of features of two layers that have a spatial relation, or are nearest."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from oms_checks.core.limits import BATCH_ROWS
from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats, Mask, Objects, Rows
from oms_checks.datasets.expressions.database import group_numbers
from oms_checks.datasets.location import earth
from oms_checks.datasets.readers.geometry import wkb
from oms_checks.steps.replay import shapes
from oms_checks.steps.replay.run import StepContext
from oms_checks.steps.replay.table import Geometry

CONVERSE = {"within": "contains", "contains": "within", "covers": "covered_by"}
CONVERSE |= {"covered_by": "covers"}
_PAIRS_AT_ONCE = 1_000_000
_SAMPLE = 200
_FEW_SHAPES = 256
_KD_TREE_ROWS = 50_000  # below this, importing SciPy costs more than it saves


class Pairs(NamedTuple):
    """Rows of the first layer and of the second, in the order of the first and then the second."""

    left: Rows
    right: Rows

    def where(self, kept: Mask | Rows) -> "Pairs":
        return Pairs(self.left[kept], self.right[kept])

    def flipped(self) -> "Pairs":
        order = np.argsort(self.right, kind="stable")
        return Pairs(self.right[order], self.left[order])

    def codes(self, size: int) -> Rows:
        return self.left * size + self.right


def _joined(parts: list[Any]) -> Pairs:
    left, right = (np.concatenate([np.empty(0, np.int64), *(p[n] for p in parts)]) for n in (0, 1))
    return Pairs(left, right)


def _candidates(tree: Any, found: Objects, distance: float | None) -> Any:
    """The pairs whose boxes meet, in order."""
    if distance is not None:
        found = shapely.box(*(shapely.bounds(found) + np.multiply(distance, [-1, -1, 1, 1])).T)
    row, other = tree.query(found)
    order = np.argsort(row * len(tree.geometries) + other)
    return row[order], other[order]


def _density(tree: Any, geometry: Geometry, distance: float | None) -> float:
    """About how many candidates a row has."""
    sample = np.arange(0, len(geometry), max(1, len(geometry) // _SAMPLE))
    return len(_candidates(tree, geometry.get(sample), distance)[0]) / max(len(sample), 1)


def _holds(first: Objects, second: Objects, predicate: str, distance: float | None) -> Mask:
    if distance is not None:
        return np.asarray(shapely.dwithin(first, second, distance))
    return np.asarray(getattr(shapely, predicate)(first, second))


def related_pairs(
    run: StepContext, left: Geometry, right: Geometry, predicate: str, distance: float | None = None
) -> Pairs:
    """Both are in one CRS. The smaller layer is held whole, and the other passes by in batches."""
    if len(right) > len(left):
        converse = CONVERSE.get(predicate, predicate)
        return related_pairs(run, right, left, converse, distance).flipped()
    held = right.get()
    if len(held) <= _FEW_SHAPES and len(left) > _SAMPLE and (xy := left.xy) is not None:
        rows = _in_line_with(xy, held, distance or 0)
        pairs = _joined(list(_related(run, left.take(rows), held, predicate, distance)))
        return Pairs(rows[pairs.left], pairs.right)
    return _joined(list(_related(run, left, held, predicate, distance)))


def _in_line_with(xy: Floats, held: Objects, distance: float) -> Rows:
    """The points that some shape reaches along each axis. No others need be made into shapes."""
    boxes, margin = shapely.bounds(held), distance * (1 + 1e-6)
    rows = np.arange(len(xy))
    for axis in (0, 1):
        starts, ends = np.sort(boxes[:, axis] - margin), np.sort(boxes[:, axis + 2] + margin)
        along = xy[rows, axis]
        rows = rows[np.searchsorted(starts, along, "right") > np.searchsorted(ends, along)]
    return rows


def _related(
    run: StepContext, left: Geometry, held: Objects, predicate: str, distance: float | None
) -> Iterator[tuple[Rows, Rows]]:
    tree = shapely.STRtree(held)
    density = _density(tree, left, distance)
    run.spend(density * len(left), "pairs")
    size = int(np.clip(_PAIRS_AT_ONCE / max(density, 1), 16, BATCH_ROWS))
    vertices, prepared = shapely.get_num_coordinates(held), shapes.Prepared(held)
    converse, xy = CONVERSE.get(predicate, predicate), left.xy
    quick = {"intersects": shapely.intersects_xy, "contains": shapely.contains_xy}.get(converse)

    def search(found: Objects, rows: Rows) -> tuple[Rows, Rows, int]:
        row, other = _candidates(tree, found, distance)
        if quick and xy is not None and distance is None:
            holds = quick(prepared[other], *xy[rows[row]].T)
        else:  # of each pair, the one with more vertices is prepared
            is_large = shapely.get_num_coordinates(found)[row] > vertices[other]
            holds, small = np.zeros(len(row), bool), ~is_large
            holds[small] = _holds(prepared[other[small]], found[row[small]], converse, distance)
            own = shapes.Prepared(found)[row[is_large]]
            holds[is_large] = _holds(own, held[other[is_large]], predicate, distance)
        return rows[row[holds]], other[holds], len(row)

    spent = 0
    for rows, others, tested in left.each(search, size):
        run.spend(spent := spent + tested, "pairs")
        yield rows, others


def is_inside(points: Geometry, zones: Geometry, pairs: Pairs) -> Mask:
    """Whether each pair's point is inside its zone, and not on its border."""
    used, at = np.unique(pairs.right, return_inverse=True)
    held = shapes.Prepared(zones.get(used))
    own = points.take(pairs.left)
    if (xy := own.xy) is not None:
        return np.asarray(shapely.contains_xy(held[at], *xy.T))
    return np.asarray(shapely.contains(held[at], own.get()))


def has_any(
    run: StepContext, left: Geometry, right: Geometry, predicate: str, distance: float | None = None
) -> Mask:
    """Whether each row has the relation to some feature, without listing all that it has it to."""
    found, rest = np.zeros(len(left), bool), np.arange(len(left))
    if len(right) > 50:
        held = right.get()
        if _density(shapely.STRtree(held), left, distance) > 4:  # the nearest settles most rows
            centres = shapely.bounds(shapely.centroid(held))[:, :2]
            nearest, _ = _nearest_points(left.middles, centres, 1)
            prepared = shapes.Prepared(np.append(held, shapes.NONE))
            converse = CONVERSE.get(predicate, predicate)
            tests = left.each(
                lambda own, rows: _holds(prepared[nearest[rows, 0]], own, converse, distance)
            )
            found = np.concatenate(list(tests))
            rest = np.flatnonzero(~found)
    found[rest[related_pairs(run, left.take(rest), right, predicate, distance).left]] = True
    return found


def _nearest_points(points: Floats, targets: Floats, k: int) -> tuple[Rows, Floats]:
    """For each point the `k` nearest targets, or -1, and their distances."""
    known = np.flatnonzero(np.isfinite(targets).all(axis=1))
    placed = np.isfinite(points).all(axis=1)
    rows, distances = np.full((len(points), k), -1), np.full((len(points), k), np.nan)
    if 0 < len(known) <= _KD_TREE_ROWS and len(points) <= _FEW_SHAPES:
        axes = targets[known].T.copy()
        for row in np.flatnonzero(placed):
            squares = ((axes - points[row, :, None]) ** 2).sum(axis=0)
            at = np.argpartition(squares, min(k, len(known)) - 1)[:k]
            at = at[np.argsort(squares[at])]
            rows[row, : len(at)], distances[row, : len(at)] = known[at], np.sqrt(squares[at])
    elif len(known):
        from scipy.spatial import cKDTree

        tree = cKDTree(targets[known], balanced_tree=False)
        far, at = tree.query(points[placed], list(range(1, k + 1)), workers=-1)
        rows[placed], distances[placed] = np.append(known, -1)[at], far
    return rows, np.where(rows < 0, np.nan, distances)


def _distinct(geometry: Geometry) -> tuple[Rows, Rows]:
    """The first row of each different place, and for each row which place it has."""
    if (xy := geometry.xy) is not None:
        cells = [arrays.from_numpy(xy[:, axis].copy()) for axis in (0, 1)]
    else:
        cells = [wkb.encode(geometry.get())]
    place = group_numbers(cells, len(geometry))
    return np.unique(place, return_index=True)[1], place


def nearest(run: StepContext, left: Geometry, right: Geometry) -> tuple[Pairs, Floats]:
    """One nearest feature for each row that has a shape, and its distance."""
    firsts, _ = _distinct(right)
    targets, xy = right.take(firsts), left.xy
    if xy is not None and targets.xy is not None and len(left) > _KD_TREE_ROWS:
        at, far = _nearest_points(xy, targets.xy, 1)
        rows = np.flatnonzero(at[:, 0] >= 0)
        return Pairs(rows, firsts[at[rows, 0]]), far[rows, 0]
    held = targets.get()
    pieces, owner = _short_pieces(held)
    tree = shapely.STRtree(pieces)

    def search(found: Objects, rows: Rows) -> tuple[Rows, Rows, Floats]:
        run.spend()
        (row, piece), far = tree.query_nearest(found, return_distance=True, all_matches=False)
        return rows[row], owner[piece], far

    parts = list(left.each(search, 4096))
    pairs, far = _joined(parts), np.concatenate([part[2] for part in parts])
    if len(pieces) > len(held) and targets.dimension == 2:  # only their outlines were searched
        inside = related_pairs(run, left, targets, "intersects")
        at = np.searchsorted(pairs.left, inside.left)
        pairs.right[at], far[at] = inside.right, 0
    return Pairs(pairs.left, firsts[pairs.right]), far


def _short_pieces(held: Objects, most: int = 64) -> tuple[Objects, Rows]:
    """An index cannot help within one long outline, so such a one is cut up."""
    is_long = (shapely.get_num_coordinates(held) > 8 * most) & (shapely.get_dimensions(held) > 0)
    is_long &= shapely.get_type_id(held) != 7
    pieces, owners = list(held[~is_long]), np.flatnonzero(~is_long).tolist()
    for row in np.flatnonzero(is_long).tolist():
        outline = held[row].boundary if shapely.get_dimensions(held[row]) == 2 else held[row]
        for line in shapely.get_parts(outline):
            xy = shapely.get_coordinates(line)
            cut = [shapely.LineString(xy[n : n + most + 1]) for n in range(0, len(xy) - 1, most)]
            pieces, owners = pieces + cut, owners + [row] * len(cut)
    return arrays.objects(pieces), np.array(owners, np.int64)


def within_own_distance(run: StepContext, left: Geometry, right: Geometry, reach: Floats) -> Pairs:
    """Each row's features within its own distance. NaN is for a row that needs none."""
    tree, parts, spent = shapely.STRtree(right.get()), [], 0

    def search(found: Objects, rows: Rows) -> tuple[Rows, Rows]:
        asked = np.where(np.isnan(reach[rows]), shapes.NONE, found)
        row, other = tree.query(asked, "dwithin", distance=np.nan_to_num(reach[rows]))
        order = np.lexsort((other, row))
        return rows[row[order]], other[order]

    for part in left.each(search, int(np.clip(8 * _PAIRS_AT_ONCE / max(len(right), 1), 16, 4096))):
        parts.append(part)
        run.spend(spent := spent + len(part[0]))
    return _joined(parts)


def distances(left: Geometry, right: Geometry, pairs: Pairs) -> Floats:
    others = right.take(pairs.right)
    parts = left.take(pairs.left).each(lambda own, rows: shapely.distance(own, others.get(rows)))
    return np.concatenate(list(parts))


def several_nearest(run: StepContext, left: Geometry, right: Geometry, k: int) -> Pairs:
    """At least the `k` nearest of each row, in no order."""
    run.spend(len(left) * k)
    at, _ = _nearest_points(left.middles, right.middles, k)
    row, column = np.nonzero(at >= 0)
    some = Pairs(row, at[row, column])
    reach = np.full(len(left), np.nan)
    np.fmax.at(reach, row, distances(left, right, some))
    return within_own_distance(run, left, right, reach * (1 + 1e-9) + 1e-6)


def nearest_on_earth(run: StepContext, left: Floats, right: Floats, k: int) -> tuple[Pairs, Floats]:
    """For longitudes and latitudes: a few more than the `k` nearest, and their metres."""

    def on_sphere(lonlat: Floats) -> Floats:
        lon, lat = np.radians(lonlat.T)
        return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])

    run.spend(len(left) * (k + 3))
    at, chords = _nearest_points(on_sphere(left), on_sphere(right), k + 3)
    row, column = np.nonzero(at >= 0)
    pairs = Pairs(row, at[row, column])
    if radius := run.options.get("sphere"):
        return pairs, 2 * radius * np.arcsin(np.minimum(chords[row, column] / 2, 1))
    return pairs, np.asarray(earth.GEOD.inv(*left[pairs.left].T, *right[pairs.right].T)[2])

"""Which features of another layer each row of an output meets, or is nearest to."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from oms_checks.datasets.arrays import Floats, Mask, Rows
from oms_checks.datasets.location import earth
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.subject import Link, RowSelection, RowShapes, Subject
from oms_checks.steps.explanation.tables import NamedTable, weight_of
from oms_checks.steps.graph import graph_of
from oms_checks.steps.operations.layers import Custom
from oms_checks.steps.replay import overlays, relating
from oms_checks.steps.replay.relating import Pairs
from oms_checks.steps.replay.run import Leeway, StepContext
from oms_checks.steps.replay.table import Geometry


def run_for(subject: Subject) -> StepContext:
    """Replay's functions take one, to hold them to its limits."""
    project = subject.product.graph.project
    node = graph_of(project).nodes[0]
    return StepContext(project, node, 0, Custom(), {}, Leeway.NONE, (), subject.table)


def placed_pairs(
    subject: Subject, others: Sequence[NamedTable]
) -> Iterator[tuple[RowShapes, NamedTable]]:
    layers = [item for item in others if item.geometry is not None and item.size]
    layers = [item for item in layers if not _is_twin(subject, item)]
    return ((frame, other) for frame in subject.frames for other in layers if subject.open)


def _is_twin(subject: Subject, other: NamedTable) -> bool:
    """Whether it is another output that has all the shapes of this one's origin."""
    link = other.origin if isinstance(other, Subject) and other.is_unchanged else None
    is_whole = link is not None and link.other.size == other.size
    return bool(link and is_whole and subject.origin and subject.origin.other is link.other)


def met(
    subject: Subject,
    left: Geometry,
    right: Geometry,
    predicate: str = "intersects",
    distance: float | None = None,
) -> Pairs:
    """Both are in one CRS."""
    subject.budget.spend(len(left) + len(right), WorkCost.PAIR)
    pairs = relating.related_pairs(run_for(subject), left, right, predicate, distance)
    subject.budget.spend(len(pairs.left), WorkCost.VALUE)
    return pairs


def part_sizes(subject: Subject, left: Geometry, right: Geometry, pairs: Pairs) -> Floats:
    """The area or the length that each pair has in common, in the unit of their CRS."""
    subject.budget.spend(len(pairs.left), WorkCost.OVERLAY)
    subject.budget.spend(len(pairs.left) * (weight_of(left) + weight_of(right)), WorkCost.VERTICES)
    return overlays.overlap_sizes(run_for(subject), left, right, pairs)


def containment_link(subject: Subject, frame: RowShapes, other: NamedTable, predicate: str) -> Link:
    def find(view: RowSelection) -> Rows:
        zones = other.table.shapes
        own = frame.shapes(view, zones.system)
        own = own.centroids() if predicate == "centroid_within" else own
        pairs, rows = met(subject, own, zones), np.full(len(view), -1)
        if predicate == "largest_overlap":
            pairs = pairs.where(np.argsort(-part_sizes(subject, own, zones, pairs)))
        rows[pairs.left[::-1]] = pairs.right[::-1]
        return rows

    return Link(other, find)


def nearest(
    subject: Subject, own: Geometry, targets: Geometry, themselves: Rows | None = None
) -> tuple[Rows, Floats]:
    """Each row's nearest target and its distance, in the unit of their CRS.

    `themselves` has, for each row, the target that is the row itself, and so does not count.
    """
    is_quick = own.xy is not None and targets.xy is not None and len(own) > 50_000
    subject.budget.spend(len(own), WorkCost.PAIR if is_quick else WorkCost.NEAREST)
    subject.budget.spend(len(targets), WorkCost.NEAREST if targets.xy is None else WorkCost.PAIR)
    if own.xy is None:
        vertices = len(own) * weight_of(own) * math.log2(weight_of(targets) + 1)
        subject.budget.spend(vertices, WorkCost.VERTICES)
    subject.budget.spend(len(targets) * (weight_of(targets) - 1), WorkCost.PAIR)
    run = run_for(subject)
    if themselves is None:
        pairs, far = relating.nearest(run, own, targets)
    else:
        subject.budget.spend(len(own) + len(targets), WorkCost.NEAREST)
        pairs = relating.several_nearest(run, own, targets, 2)
        pairs = pairs.where(pairs.right != themselves[pairs.left])
        far = relating.distances(own, targets, pairs)
    return _closest(len(own), pairs, far)


def nearest_on_earth(
    subject: Subject, own: Geometry, targets: Geometry, themselves: Rows | None
) -> tuple[Rows, Floats]:
    """For points, in metres on the ellipsoid."""
    subject.budget.spend(len(own), WorkCost.NEAREST)
    subject.budget.spend(len(targets), WorkCost.PAIR)
    starts, ends = (np.asarray(item.to(earth.LONLAT).xy) for item in (own, targets))
    pairs, far = relating.nearest_on_earth(run_for(subject), starts, ends, 1)
    kept = np.ones(len(far), bool) if themselves is None else pairs.right != themselves[pairs.left]
    return _closest(len(own), pairs.where(kept), far[kept])


def _closest(size: int, pairs: Pairs, far: Floats) -> tuple[Rows, Floats]:
    has_rivals = (np.diff(pairs.left) == 0).any()
    order = np.argsort(far, kind="stable")[::-1] if has_rivals else slice(None)
    rows, distances = np.full(size, -1), np.full(size, np.nan)
    rows[pairs.left[order]], distances[pairs.left[order]] = pairs.right[order], far[order]
    return rows, distances


def distances_to(subject: Subject, own: Geometry, targets: Geometry, rows: Rows) -> Floats:
    """From each shape to the target in that row, in metres."""
    subject.budget.spend(len(own), WorkCost.PAIR)
    return relating.distances(own, targets, Pairs(np.arange(len(own)), rows)) * own.metres


def only(geometry: Geometry, kept: Mask) -> Geometry:
    """With no shape in the other rows, so that the rows keep their numbers."""
    return replace(geometry, rows=np.where(kept, geometry.stored_rows(), -1))

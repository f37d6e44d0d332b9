"""Find the table that an output's rows come from, whatever its columns are called."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import shapely

from oms_checks.core.text import spelling
from oms_checks.datasets import keyed
from oms_checks.datasets.arrays import Floats, Rows
from oms_checks.datasets.pairing import neighbours, positions_in_groups
from oms_checks.steps.explanation import likeness, relations
from oms_checks.steps.explanation.budget import OutOfBudget, WorkCost
from oms_checks.steps.explanation.rules.copies import key_links
from oms_checks.steps.explanation.subject import Link, RowSelection, Subject
from oms_checks.steps.explanation.tables import MOST_COLUMNS, NamedTable

ANY_ID = re.compile(r"(?i)(ogc_)?f?id|object_?id|index|level_0|unnamed.*|gid|")
_ENOUGH = 9  # bits of evidence
_MOST = 12  # that one column, or the shapes, may give
_BITS_OF_A_NAME = 3
_MOST_ROWS = 0.9  # that must agree


def origin_of(subject: Subject, others: Sequence[NamedTable]) -> Link | None:
    """The link with the most evidence. The costly search by shape is made only if it is needed."""
    tables = [item for item in others if item.size and not item.table.raster]
    scored: list[tuple[float, Link]] = []
    for finder in (_by_position, _by_key, _by_shape):
        for other in tables:
            with suppress(OutOfBudget):
                scored += [(_evidence(subject, x), x) for x in finder(subject, other)]
        best = max(scored, key=lambda item: item[0], default=None)
        link = best[1] if best and best[0] >= _ENOUGH else None
        if finder is _by_key and link and (not subject.own or _of_shapes(subject, link) > 0):
            break
    return link


def _by_position(subject: Subject, other: NamedTable) -> Iterator[Link]:
    if other.size == subject.size:
        yield Link(other, lambda view: view.rows)


def _by_key(subject: Subject, other: NamedTable) -> Iterator[Link]:
    return key_links(subject, other, _MOST_ROWS)


def _by_shape(subject: Subject, other: NamedTable) -> Iterator[Link]:
    """Each row to the feature with the nearest centroid, which a buffer leaves where it was."""
    own = subject.own
    if not (own and other.geometry is not None and other.geometry.is_present.any()):
        return

    def find(view: RowSelection) -> Rows:
        theirs = other.shapes_in(own.geometry.system)
        subject.budget.spend(other.size * other.weight + len(view) * own.weight, WorkCost.SHAPE)
        ends = [x if x.xy is not None else x.centroids() for x in (own.shapes(view), theirs)]
        return _spread(relations.nearest(subject, ends[0], ends[1])[0], ends[1].boxes[:, :2])

    yield Link(other, find)


def _spread(rows: Rows, places: Floats) -> Rows:
    """Rows that found one of several features at the same place get those features in turn."""
    if len(np.unique(rows)) == len(rows):
        return rows
    prints = keyed.combine_fingerprints(list(np.nan_to_num(places).view(np.int64).T))
    order = np.argsort(prints, kind="stable")
    first, counts = neighbours(prints[order], prints[rows])
    turns = np.minimum(positions_in_groups(first), counts - 1)
    return np.where(rows < 0, -1, order[first + turns])


def _evidence(subject: Subject, link: Link) -> float:
    """Rows that share a row of the other table come from it only if their shapes do too."""
    rows = link.rows(subject.sample)
    shapes = _of_shapes(subject, link)
    distinct = len(np.unique(rows)) / len(rows)
    is_lookup = distinct < _MOST_ROWS or link.other.size < _MOST_ROWS * subject.size
    if is_lookup and not shapes:
        return 0
    is_own_shape = subject.own and link.other.geometry is not None
    penalty = _MOST / 2 if is_own_shape and not shapes and not link.key else 0
    found = shapes + _of_key(subject, link) + _of_columns(subject, link) - penalty
    return found * (1 + distinct) / 2 if found < 2 * _ENOUGH else found + _MOST * distinct


def _of_key(subject: Subject, link: Link) -> float:
    if not link.key:
        return 0
    name, key = link.key
    if (spelling(name, [key]) and not ANY_ID.fullmatch(key)) or not subject.is_numeric(name):
        return _ENOUGH + 1
    values = np.unique(link.other.probed[key])
    is_sparse = len(values) > 2 and np.ptp(values) > 4 * len(values)
    return _ENOUGH if is_sparse and subject.size > 4 else 0


def _of_columns(subject: Subject, link: Link) -> float:
    view, other, found = subject.sample, link.other, 0.0
    names = [x for x in other.usable[: 4 * MOST_COLUMNS] if not link.key or x != link.key[1]]
    if not names:
        return 0
    theirs = np.array([other.numbers(name, link.rows(view)) for name in names])
    for name in subject.columns[:MOST_COLUMNS]:
        values = subject.values(name, view)
        is_equal = np.isclose(theirs, values, rtol=1e-6, atol=0, equal_nan=True)
        equal = [names[n] for n in np.flatnonzero(is_equal.mean(axis=1) >= _MOST_ROWS)]
        distinct = np.unique(values)
        is_named = bool(spelling(name, equal)) and not ANY_ID.fullmatch(name)
        is_numbering = len(distinct) == len(values) and (np.diff(distinct) == 1).all()
        if equal and (is_named or not is_numbering):
            bits = len(values) * math.log2(len(distinct))
            found += min(bits + _BITS_OF_A_NAME * is_named, _MOST)
    return found


def _of_shapes(subject: Subject, link: Link) -> float:
    """For the same shapes, or for a buffer, a centroid or a part of each."""
    if not subject.own or link.other.geometry is None:
        return 0

    def weighed() -> float:
        assert subject.own
        own, other = subject.own.shapes(subject.sample), link.other
        subject.budget.spend(len(own) * (other.weight + subject.own.weight), WorkCost.SHAPE)
        theirs = other.table.shapes.take(link.rows(subject.sample)).to(own.system)
        if likeness.same(own, theirs).mean() > 0.5:
            return 2 * _MOST
        ours, its = (likeness.outline_figures(side) for side in (own, theirs))
        extent = np.fmax(*((x[:, 2:4] - x[:, :2]).max(axis=1) for x in (ours, its)))
        room = 2 * likeness.slack_of(own, theirs) + 0.002 * extent
        if (np.abs(ours[:, 4:6] - its[:, 4:6]).max(axis=1) <= room).mean() > 0.5:
            return 1.5 * _MOST
        is_alike = own.dimension >= max(theirs.dimension, 1) or other.size == subject.size
        meets = shapely.intersects(own.get(), theirs.get()).mean() >= _MOST_ROWS
        return min(len(own) * math.log2(other.size), _MOST / 2) + 1 if is_alike and meets else 0

    return subject.sample.once((link, "shapes"), weighed)

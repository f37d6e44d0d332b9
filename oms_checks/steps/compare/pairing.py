"""Pair each delivered row with a replayed one: by key, else by geometry, else as a multiset."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from oms_checks.datasets import keyed
from oms_checks.datasets.arrays import Floats, Mask, Rows
from oms_checks.datasets.pairing import Index, Positions, RowsAgree, pair_nearby
from oms_checks.steps.compare.cells import ColumnPair
from oms_checks.steps.compare.outlines import ShapePair
from oms_checks.steps.replay.table import Table

_ROUNDS = 24
_LIKE_A_KEY = re.compile(r"(?i)id$|^id|key|code|fips|name|(^|_)(nr|no|number)$")
_SLANT = np.array([0.8191520442889918, 0.573576436351046])  # gives a grid's rows distinct places


@dataclass
class Pairing:
    partner: Rows  # for each delivered row, the replayed one, or -1
    is_free: Mask  # the replayed rows with no partner
    is_equal: Mask  # the delivered rows that are known to agree in every part
    is_identified: Mask  # those whose partner has their key or their shape
    key: Sequence[ColumnPair]


def pair_rows(
    expected: Table, delivered: Table, columns: Sequence[ColumnPair], shapes: ShapePair | None
) -> Pairing:
    exact = [item for item in columns if item.is_exact and not item.is_guess]
    key, size = _key(expected, delivered, columns), delivered.size
    found = Pairing(
        np.full(size, -1),
        np.ones(expected.size, bool),
        np.zeros(size, bool),
        np.zeros(size, bool),
        key,
    )
    if key:
        is_settled = np.all([item.is_settled for item in key], axis=0)
        _pair_unique(found, *_groups(key, expected.size, size), is_settled)
        found.is_identified = found.partner >= 0
    if (found.partner >= 0).all() or not found.is_free.any():
        return found

    def all_agree(ours: Rows, theirs: Rows) -> Mask:
        same = np.ones(len(ours), bool)
        parts: list[ColumnPair | ShapePair] = [*columns, *([shapes] if shapes else [])]
        for part in parts:
            same[same] = part.agrees(ours[same], theirs[same])
        return same

    places, reach = _places(columns, shapes, expected.size, size)
    is_optional = expected.optional

    def attempt(parts: Sequence[ColumnPair], reach: float, test: RowsAgree | None) -> Rows:
        """Pair the rows that are still free, within groups of these parts. Return the new ones."""
        groups, before = _groups(parts, expected.size, size), found.partner >= 0
        ours, theirs = (
            Positions(np.arange(len(own)), own, *axes)
            for own, axes in zip(groups, places, strict=True)
        )
        # Without a test, the rows that must be there come first.
        for is_offered in (True,) if test else (~is_optional, True):
            free = ours.only(found.is_free & is_offered), theirs.only(found.partner < 0)
            partners, rows, _ = pair_nearby(*free, reach, test, _ROUNDS)
            found.partner[rows], found.is_free[partners] = partners, False
        return np.flatnonzero((found.partner >= 0) & ~before)

    equal = attempt(exact, reach, all_agree)
    found.is_equal[equal], found.is_identified[equal] = True, bool(key or shapes)
    if key:
        found.is_identified[attempt(key, np.inf, None)] = True
    if shapes:
        for share in (0.01, 0.1, 1):  # the closest first, where several are in reach
            close = partial(shapes.agrees, share=share)
            found.is_identified[attempt((), reach * share, close)] = True
    if not key and not expected.trail.is_presumed:
        if exact:
            attempt(exact, np.inf, None)
        if (found.partner < 0).sum() == (found.is_free & ~is_optional).sum():
            attempt((), np.inf, None)
    return found


def _key(expected: Table, delivered: Table, columns: Sequence[ColumnPair]) -> list[ColumnPair]:
    """The output's declared key, or the steps'. Failing that, a column with no repeats."""
    whole = [item for item in columns if item.is_whole and not item.is_guess]
    own = [item for item in whole if item.name in delivered.key]
    if own and len(own) == len(delivered.key):
        return own
    declared = [item for item in whole if item.expected_name in expected.key]
    if declared and len(declared) == len(expected.key):
        return declared
    named = [item for item in whole if _LIKE_A_KEY.search(item.name)]
    carried = [item for item in whole if item.expected.trail.source and expected.size > 20]
    for item in [*dict.fromkeys(named + carried)][:4]:
        ordered = np.sort(item.prints[0][~expected.optional])
        if len(ordered) > expected.size / 2 and np.diff(ordered).all():
            return [item]
    return declared


def _groups(parts: Sequence[ColumnPair], ours: int, theirs: int) -> tuple[Rows, Rows]:
    if not parts:
        return np.zeros(ours, np.int64), np.zeros(theirs, np.int64)
    first, second = zip(*(item.prints for item in parts), strict=True)
    return keyed.combine_fingerprints(first), keyed.combine_fingerprints(second)


def _pair_unique(found: Pairing, ours: Rows, theirs: Rows, is_settled: Mask) -> None:
    """The rows whose key occurs once on each side."""
    if not len(ours):
        return
    if np.array_equal(ours, theirs) and is_settled.all() and np.diff(np.sort(ours)).all():
        found.partner, found.is_free = np.arange(len(ours)), ~is_settled  # the commonest case
        return
    first, times = Index(ours).find(theirs)
    is_single = (times == 1) & is_settled[first]
    is_single &= np.bincount(first[is_single], minlength=len(ours))[first] == 1
    found.partner[is_single] = first[is_single]
    found.is_free[first[is_single]] = False


def _places(
    columns: Sequence[ColumnPair], shapes: ShapePair | None, ours: int, theirs: int
) -> tuple[list[list[Floats]], float]:
    """For each side two numbers to sort rows by; and how far apart equal rows may be."""
    inexact = [x for x in columns if x.is_numeric and not x.is_exact and not x.is_guess]
    axes = [[np.nan_to_num(side[0], posinf=0, neginf=0) for side in x.numbers] for x in inexact[:2]]
    reach = 0.0
    if shapes and shapes.expected.unknown is None:
        axes.insert(0, [np.nan_to_num(x @ _SLANT, posinf=0, neginf=0) for x in shapes.middles])
        reach = 2 * shapes.tolerance
    elif inexact:
        largest = np.abs(axes[0][0]).max(initial=0)
        reach = np.inf if inexact[0].bounds else inexact[0].rounding + 1e-6 * largest
    axes += [[np.zeros(ours), np.zeros(theirs)]] * 2
    return [[axis[side] for axis in axes[:2]] for side in (0, 1)], reach

"""Match the rows of two tables. Reruns, replay, relations and grading all pair their rows here.

A row is given as a whole number: a fingerprint of its key (see `keyed`), or its group. What counts
as equal, and what is said about a difference, is up to each caller.

This is NumPy and not DuckDB. A keyed join of a million rows took 0.75 s of CPU time in either. But
DuckDB takes 0.14 s and 54 MB to start, and 10 ms for a join of 1,000 rows that takes 0.5 ms here.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from oms_checks.datasets.arrays import Floats, Mask, Rows

RowsAgree = Callable[[Rows, Rows], Mask]  # whether each row agrees with one of the other side
BLANK = np.iinfo(np.int64).min  # the key of a row that has none


class Index:
    """Where each key is in an array of keys, and how often. BLANK matches none."""

    def __init__(self, keys: Rows) -> None:
        self._order = np.argsort(keys, kind="stable")
        self._sorted = keys[self._order]

    def find(self, keys: Rows) -> tuple[Rows, Rows]:
        """The first row with each key, and the number of rows that have it."""
        first, counts = neighbours(self._sorted, keys)
        rows = self._order.take(first, mode="clip") if len(self._order) else first
        return rows, np.where(keys == BLANK, 0, counts)

    def first_row(self, keys: Rows) -> Rows:
        """The first row with each key, or -1."""
        first, counts = self.find(keys)
        return np.where(counts > 0, first, -1)

    def only_row(self, keys: Rows) -> Rows:
        """The row with each key, or -1 if none or several have it."""
        first, counts = self.find(keys)
        return np.where(counts == 1, first, -1)


def neighbours(ordered: Any, places: Any, reach: complex = 0) -> tuple[Rows, Rows]:
    """For each place: the first item of a sorted array that is within reach, and how many are.

    Complex numbers sort by their real part first. So that part can be a group, with the place in
    the group and the reach as imaginary parts.
    """
    first = np.searchsorted(ordered, places - reach)
    return first, np.searchsorted(ordered, places + reach, "right") - first


def positions_in_groups(groups: Rows) -> Rows:
    """For each row, how many earlier ones are in its group."""
    order = np.argsort(groups, kind="stable")
    found = np.empty(len(groups), np.int64)
    found[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return found


def left_over(first: Rows, second: Rows) -> tuple[Rows, Rows]:
    """The rows of each side that are left when equal groups cancel one for one."""
    size = len(first) + len(second)
    return (
        np.flatnonzero(positions_in_groups(first) >= np.bincount(second, minlength=size)[first]),
        np.flatnonzero(positions_in_groups(second) >= np.bincount(first, minlength=size)[second]),
    )


def absent_from(keys: Rows, others: Rows) -> Rows:
    """The rows whose key is not among the others."""
    return np.flatnonzero(~np.isin(keys, others))


def key_numbers(first: Iterable[Hashable], second: Iterable[Hashable]) -> tuple[Rows, Rows]:
    """Small numbers for two sides' values, which are equal exactly where the values are."""
    numbers: dict[Hashable, int] = {}
    one, other = ([numbers.setdefault(x, len(numbers)) for x in side] for side in (first, second))
    return np.array(one, np.int64), np.array(other, np.int64)


def pair_by_key(first: Rows, second: Rows) -> tuple[Rows, Rows]:
    """The rows of the first side whose key the second has, and the first row that has it there."""
    partners = Index(second).first_row(first)
    return np.flatnonzero(partners >= 0), partners[partners >= 0]


class Positions(NamedTuple):
    """Some rows of one side, each with a group and a place on a line. `ties` sorts equal places."""

    rows: Rows
    groups: Rows
    places: Floats
    ties: Floats

    def near(self, others: "Positions", reach: float) -> tuple[Rows, Rows]:
        """The `neighbours` of each of the others among these rows, which must be in order."""
        here, there = (side.groups + 1j * side.places for side in (self, others))
        return neighbours(here, there, 1j * min(reach, 1e300))

    def in_order(self) -> "Positions":
        return self.only(np.lexsort((self.ties, self.places, self.groups)))

    def without(self, gone: Rows) -> "Positions":
        return self.only(np.delete(np.arange(len(self.rows)), gone))

    def only(self, kept: Mask | Rows) -> "Positions":
        return Positions(self.rows[kept], self.groups[kept], self.places[kept], self.ties[kept])


def agree_in_order(first: Positions, second: Positions, test: RowsAgree) -> bool:
    """Whether the rows pair off one for one when both sides are sorted.

    In a long run of rows that are almost alike, `pair_nearby` can take a row's only partner.
    """
    first, second = first.in_order(), second.in_order()
    return np.array_equal(first.groups, second.groups) and bool(test(first.rows, second.rows).all())


def pair_nearby(
    offered: Positions, asking: Positions, reach: float, test: RowsAgree | None, rounds: int
) -> tuple[Rows, Rows, bool]:
    """Pair rows of one group that are within reach and pass the test, each with at most one other.

    Return the paired rows of both sides, and whether the rounds were enough to try every candidate.
    """
    groups = np.unique(np.concatenate([offered.groups, asking.groups]), return_inverse=True)[1]
    offered = offered._replace(groups=groups[: len(offered.rows)]).in_order()
    asking = asking._replace(groups=groups[len(offered.rows) :]).in_order()
    pairs, idle_rounds = [(offered.rows[:0], asking.rows[:0])], 0
    for attempt in range(rounds + 1):
        first, width = offered.near(asking, reach)
        waiting = np.flatnonzero(width > idle_rounds)  # the others have tried all their neighbours
        if not len(waiting) or attempt == rounds:
            break
        # Rows with the same neighbours start at different ones, and move on by one in each round.
        turns = positions_in_groups(first) + attempt * bool(test)
        wanted = first[waiting] + turns[waiting] % width[waiting]
        passed = test(offered.rows[wanted], asking.rows[waiting]) if test else slice(None)
        taken, winners = np.unique(wanted[passed], return_index=True)
        winners = waiting[passed][winners]
        pairs.append((offered.rows[taken], asking.rows[winners]))
        idle_rounds = 0 if len(taken) else idle_rounds + 1
        offered, asking = offered.without(taken), asking.without(winners)
    partners, rows = zip(*pairs, strict=True)
    return np.concatenate(partners), np.concatenate(rows), not len(waiting)


def unpaired_in_best_pairing(fits: Mask) -> Rows:
    """The rows that the largest pairing leaves out, where `fits` says which pairs are allowed."""
    from scipy.sparse import csgraph, csr_matrix

    return np.flatnonzero(csgraph.maximum_bipartite_matching(csr_matrix(fits), "column") < 0)

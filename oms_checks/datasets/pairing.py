"""Match the rows of two tables. Reruns, replay and relations all pair their rows with these.

A row is given as a whole number: a fingerprint of its key (see `keyed`), or its group. What counts
as equal, and what is said about a difference, is up to each caller.

This is NumPy and not DuckDB. A keyed join of a million rows took 0.75 s of CPU time in either. But
DuckDB takes 0.14 s and 54 MB to start, and 10 ms for a join of 1,000 rows that takes 0.5 ms here.
"""

from typing import Any

import numpy as np

from oms_checks.datasets.arrays import Rows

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


def one_to_one(asking: Rows, asked: Rows) -> tuple[Rows, Rows]:
    """Of the pairs that ask for the same row, the first gets it."""
    taken, winners = np.unique(asked, return_index=True)
    return asking[winners], taken

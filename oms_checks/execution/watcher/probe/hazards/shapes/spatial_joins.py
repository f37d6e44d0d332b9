"""Totals after a spatial join or an overlay that take in the wrong rows, or the wrong shares."""

from __future__ import annotations

import re
from collections import deque
from typing import Any

import numpy as np
import pandas as pd

from ... import source
from ...describing import example, figure, out_of, shapes_of
from ...journal import Site
from ...wrapping import Call, on
from .. import names
from ..tables import origins, summaries
from ..tables.summaries import numbers
from .pieces import cuts

_MOST_ROWS = 200_000
_ABOUT_NEIGHBOURS = "neighbo|adjacen|(^|_)(lag|nbrs?|nb|others?)(_|$)|competitor|surround"

_with_itself: deque[tuple[Site, Any]] = deque(maxlen=1)
_whole_sizes: deque[tuple[Site, Any, Any]] = deque(maxlen=2)


@on("sjoin")
def remember_join_with_itself(call: Call) -> None:
    left, right = shapes_of(call.subject), shapes_of(call.other)
    if not 2 < len(call.result) <= _MOST_ROWS or not left.index.equals(right.index):
        return
    is_same = left.iloc[:50].covers(right.iloc[:50]) | left.iloc[:50].within(right.iloc[:50])
    if origins.joins and origins.joins[0].site == call.site and is_same.all():
        join = origins.joins[0]
        _with_itself.append((call.site, (join.index, join.left.origin == join.right.origin)))


@on("groupby.size", "groupby.count", "groupby.sum", "groupby.mean", "groupby.agg")
def row_among_its_own_neighbours(call: Call) -> None:
    if not _with_itself or not (found := summaries.summary(call)):
        return
    site, (index, is_itself) = _with_itself[0]
    later = "\n".join(source.parsed(site.file)[0][call.site.line - 1 :][:8])
    summed = "|".join(re.escape(str(x.column.name)) for x in found.totals if x.column is not None)
    is_taken_off = re.search(rf"- ?1\b|-=|\.sub\(| - \S*({summed or 'size'}|own|self)", later)
    if found.table.index.equals(index) and is_itself.any() and not is_taken_off:
        if source.mentions(_ABOUT_NEIGHBOURS) and not source.mentions("inclu.*self|with_self"):
            effect = (
                f"the `sjoin` on line {site.line} pairs a layer with itself, and in "
                f"{out_of(int(is_itself.sum()), len(index), 'pair')} a row is its own neighbour"
            )
            call.warn("nearest_is_itself", effect, "drop the pairs whose two ids are equal")


@on("area", "length")
def remember_whole_sizes(call: Call) -> None:
    """Of shapes that a join has repeated, once for each zone that they reach into."""
    for join in origins.joins:
        if join.is_split and call.subject.index.equals(join.index):
            _whole_sizes.append((join.site, join.left.origin, call.result.to_numpy(copy=True)))
            return


@on("sum", "groupby.sum", "groupby.agg", "dissolve")
def whole_sizes_added(call: Call) -> None:
    if not _whole_sizes or ".intersection(" in source.whole(call.site.file):
        return
    for site, origin, sizes in _whole_sizes:
        if pd.Series(sizes).groupby(origin).nunique().max() > 1:  # they were cut after the join
            continue
        for name, values in summaries.sums_of(call, sizes):
            again = pd.Series(origin).duplicated().to_numpy()
            if values[again].sum() > 0.02 * values.sum():
                effect = (
                    f"the `sjoin` on line {site.line} gives each zone all of every shape that "
                    f"reaches into it, so {example(name)} adds up to "
                    f"{figure(values.sum())}; with each shape once it is "
                    f"{figure(values[~again].sum())}"
                )
                call.warn("repeated_rows_added", effect, "cut the shapes with `overlay` instead")


@on("drop_duplicates")
def repeats_of_a_join_not_dropped(call: Call) -> None:
    table = call.subject
    if call.get("subset") is not None or call.result is None or len(call.result) < len(table):
        return
    for join in (x for x in origins.joins if x.site.call.startswith("sjoin")):
        if len(join.index) == len(table) and "index_right" in table.columns:
            if again := int(table.index.duplicated().sum()):
                effect = (
                    f"no row is dropped, since each names its own match: the `{join.site.call}` on "
                    f"line {join.site.line} left {out_of(again, len(table))} as repeats"
                )
                call.warn("duplicate_rows_kept", effect, "name the id column in `subset`")


@on("assign")
def amount_shared_by_the_wrong_whole(call: Call) -> None:
    """An amount is shared by each piece's part of another shape than the one it belongs to."""
    if not cuts or not call.subject.index.equals((cut := cuts[0]).index):
        return
    if (values := numbers(call.subject[call.other])) is None or names.is_rate(call.other):
        return
    code = source.text(call.site)
    for name in filter(names.is_amount, cut.values):
        own, whole = cut.shares[name], cut.values[name]
        shares = [(x, "each piece's share of the other layer's shape") for x in cut.sides]
        if "*" in code and str(name) in code:
            shares.append((1, "a share that is 1 in every piece"))
            shares += [(x, "each piece's share of its zone's pieces") for x in cut.of_pieces]
        for share, said in shares:
            is_so = np.allclose(values, whole * share, 1e-3, equal_nan=True)
            if is_so and not np.isclose(np.nansum(values), np.nansum(whole * own), 0.02):
                effect = (
                    f"{example(name)} is multiplied by {said}, which makes "
                    f"{figure(np.nansum(values))}; by each piece's share of its own shape it is "
                    f"{figure(np.nansum(whole * own))}"
                )
                fix = "divide by the area that the amount's own shape had before it was cut"
                call.warn("split_amounts_added", effect, fix)

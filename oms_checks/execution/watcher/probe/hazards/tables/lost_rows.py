"""Rows that are dropped as duplicates though they differ, and places dropped for a count of 0."""

from __future__ import annotations

import re
from collections import deque
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ... import journal, source
from ...calls import READERS
from ...describing import example, figure, is_frame, is_table, out_of, plural, shapes_of
from ...journal import Site
from ...wrapping import Call, on
from .. import names, prose
from . import origins, summaries
from .filters import is_sorted, latest_sort
from .keys import join_keys
from .summaries import as_list, numbers

_MOST_ROWS = 200_000
_FEW_DROPPED = 0.25  # with more, the script is taking one row for each group
_MOST_EMPTY = 0.5  # with more, the join is a way to choose places
_ONE_EACH = "co-?located|coincident|same (place|location|coordinates|site|point)|krig|voronoi"
_EXPECTS_EMPTY = re.compile(r"fillna\(0|\] == 0\b")


class Thinned(NamedTuple):
    """A table from which `drop_duplicates` took rows that had amounts of their own."""

    site: Site
    index: Any
    kept: dict[Any, Any]
    totals_before: dict[Any, float]
    dropped: int


_thinned: deque[Thinned] = deque(maxlen=4)
_read_sizes: deque[int] = deque(maxlen=20)
_zone_counts: deque[int] = deque(maxlen=20)  # the sizes of the layers of areas that were read
_counts: deque[Any] = deque(maxlen=24)
_unmatched: deque[tuple[Site, Any, set[Any], int]] = deque(maxlen=2)


@on(*READERS.split())
def remember_size(call: Call) -> None:
    if is_table(call.result):
        _read_sizes.append(len(call.result))
        if (shapes := shapes_of(call.result)) is not None and shapes.iloc[:50].area.any():
            _zone_counts.append(len(shapes))


def _undoes_a_join(call: Call) -> bool:
    index = call.subject.index
    return len(index) > max(_read_sizes, default=0) or any(
        join.index.equals(index) and pd.Series(join.left.origin).duplicated().any()
        for join in origins.joins
    )


@on("drop_duplicates")
def different_rows_dropped(call: Call) -> None:
    table, subset = call.subject, as_list(call.get("subset"))
    if not subset or call.result is None or not len(call.result) < len(table) <= _MOST_ROWS:
        return
    if not table.columns.is_unique or all(map(names.is_cell_number, subset)):
        return
    is_by_track_and_time = all(names.is_time(x) or names.is_track(x) for x in latest_sort.keys)
    if is_sorted(table) and not is_by_track_and_time:  # it keeps the best of each
        return
    _farther_match_kept(call, subset)
    if not table.index.is_unique or _undoes_a_join(call):
        return
    dropped = len(table) - len(call.result)
    groups = table.groupby(subset, dropna=False, sort=False)
    kept, totals = {}, {}
    for name in table.columns.difference(subset, sort=False):
        if (values := numbers(table[name])) is not None and not names.is_rate(name):
            if groups[name].nunique().max() > 1:
                kept[name], totals[name] = numbers(call.result[name]), float(np.nansum(values))
    _thinned.appendleft(Thinned(call.site, call.result.index, kept, totals, dropped))
    tracks = [x for x in table.columns if names.is_track(x)][:1]
    is_of_tracks = all(map(names.is_time, subset)) and groups[tracks].nunique().gt(1).any(axis=None)
    is_few = dropped <= _FEW_DROPPED * len(table) or all(map(names.axis_of, map(str, subset)))
    if is_of_tracks or _has_parts(call) or (is_few and not any(map(names.is_identifier, subset))):
        _other_features_dropped(call, subset, dropped)


def _has_parts(call: Call) -> bool:
    """Lines or areas with one name are parts of one thing, which `dissolve` would keep."""
    shapes = shapes_of(call.subject)
    is_measured = re.search(r"\.(length|area|buffer)\b", source.after(call.site))
    return shapes is not None and bool(is_measured and shapes.iloc[:50].length.all())


def _farther_match_kept(call: Call, subset: list[Any]) -> None:
    table = call.subject.reset_index(drop=True)
    later = source.after(call.site)
    is_kept = ~table.duplicated(subset, keep=call.get("keep", "first"))
    for name in (x for x in table.columns if re.search("(?i)(^|_)dist(ance)?(_|$)", str(x))):
        is_used = name in later or source.mentions("near|closest")
        if table[name].dtype.kind == "f" and name not in subset and is_used:
            least = table.groupby(subset, dropna=False)[name].transform("min")[is_kept]
            if wrong := int((table[name][is_kept] > 1.001 * least).sum()):
                effect = (
                    f"the rows are not sorted, so {wrong:,} of the {len(least):,} that are kept do "
                    f"not have the least {example(name)} of their group"
                )
                call.warn("different_rows_dropped", effect, f"sort by {example(name)} first")


def _other_features_dropped(call: Call, subset: list[Any], dropped: int) -> None:
    table = call.subject
    places = [x for x in table.columns if re.fullmatch("(?i)lat(itude)?|lon(gitude)?|lng", str(x))]
    if (shapes := shapes_of(table)) is not None:
        places = [shapes.name]
        table = pd.DataFrame(table).assign(**{shapes.name: shapes.to_wkb()})
    if set(places) & set(subset):
        _others_at_one_place_dropped(call, dropped)
        return
    if not places:
        return
    if elsewhere := dropped - int(table.duplicated([*subset, *places]).sum()):
        effect = (
            f"{out_of(elsewhere, len(table))} are dropped for having the same "
            f"{' and '.join(map(example, subset))} as another, though they lie elsewhere"
        )
        call.warn("different_rows_dropped", effect, "look for duplicates by an id, or by place too")


def _others_at_one_place_dropped(call: Call, dropped: int) -> None:
    """Straight after reading, so that it is not a way to list the places of a table."""
    table = call.subject
    ids = [x for x in table.columns if names.is_identifier(x) and table[x].is_unique]
    is_summarised = re.search(r"groupby|\.(mean|median|sum)\(", source.after(call.site))
    is_at_reading = "read_" in source.text(call.site)
    if ids and is_at_reading and is_summarised and not prose.find(call.site.file, _ONE_EACH):
        effect = (
            f"{out_of(dropped, len(table))} are dropped for lying at the same place as another, "
            f"though each has its own {example(ids[0])}"
        )
        call.warn("different_rows_dropped", effect, "look for duplicates by their id")


@on(*summaries.CALLS)
def thinned_amounts_added(call: Call) -> None:
    if not _thinned:
        return
    for total in summaries.totals(call):
        if total.function == "sum" and total.is_chosen:
            _warn_of_lost_amount(total.column)


@on("merge", "to_csv", "to_file", "to_parquet")
def thinned_amounts_passed_on(call: Call) -> None:
    if not _thinned:
        return
    for table in filter(is_frame, (call.subject, call.other)):
        for name, column in table.items():
            if names.is_amount(name):
                _warn_of_lost_amount(column)


def _warn_of_lost_amount(column: Any) -> None:
    for thinned in list(_thinned):
        name, rows = origins.find(thinned.index, thinned.kept, column)
        if rows is None:
            continue
        before, after = thinned.totals_before[name], float(np.nansum(thinned.kept[name]))
        if abs(before - after) > 0.001 * abs(before):
            effect = (
                f"{plural(thinned.dropped, 'row')} are dropped though their {example(name)} "
                f"differs from that of the row kept, so its total falls from {figure(before)} to "
                f"{figure(after)}"
            )
            fix = "add the rows up with `groupby`, or sort them first to choose the one to keep"
            journal.warn("different_rows_dropped", thinned.site, effect, fix)


@on("groupby.size", "groupby.count", "groupby.sum", "groupby.agg", "value_counts")
def remember_counts(call: Call) -> None:
    result = call.result
    if not is_table(result) or len(result) > _MOST_ROWS:
        return
    if any(x.function in ("size", "count", "nunique", "sum") for x in summaries.totals(call)):
        _counts.extend(_columns_of_numbers(result)[:8])


def _columns_of_numbers(table: Any) -> list[Any]:
    columns = [table] if table.ndim == 1 else [column for _, column in table.items()]
    return [found for found in map(numbers, columns[:20]) if found is not None]


def _is_of_counts(table: Any) -> bool:
    """They may have been rescaled since, as from metres to kilometres."""
    return any(
        len(column) == len(counts) and np.allclose(column * counts.sum(), counts * column.sum())
        for column in _columns_of_numbers(table)
        for counts in _counts
    )


@on("merge", "join")
def places_without_a_count_dropped(call: Call) -> None:
    how = call.get("how", "left" if call.name == "join" else "inner")
    if how != "inner" or not _counts or not (keys := join_keys(call)):
        return
    sides = [(call.subject, call.other, keys[0]), (call.other, call.subject, keys[1])]
    for places, counts, own_keys in sides:
        are_places = shapes_of(places) is not None or len(places) in _zone_counts
        if not are_places or own_keys.duplicated().any() or not _is_of_counts(counts):
            continue
        # A grid that the script made may lose its empty cells, unless the script looks for them.
        if len(places) not in _read_sizes and not _EXPECTS_EMPTY.search(source.after(call.site)):
            continue
        lost = len(places) - len(call.result)
        is_complete = len(call.result) == len(counts)
        if is_complete and 0 < lost <= _MOST_EMPTY * len(places) and not _is_filtered_so(call):
            effect = (
                f"{out_of(lost, len(places), 'place')} have nothing to add up, and the "
                "inner join drops them instead of giving them 0"
            )
            call.warn("empty_places_dropped", effect, 'join with `how="left"`, and `fillna(0)`')


@on("merge")
def remember_rows_without_a_match(call: Call) -> None:
    if call.get("how", "inner") == "inner" and is_frame(call.other):
        if (lost := len(call.subject) - len(call.result)) > 0:
            brought = set(call.other.columns) - set(call.subject.columns)
            _unmatched.append((call.site, call.result.index, brought, lost))


@on("assign")
def match_tested_after_an_inner_join(call: Call) -> None:
    tested = re.search(r"""(\w+)["']?\]?\.(?:not|is)(?:na|null)\(\)$""", source.text(call.site))
    for site, index, brought, lost in _unmatched:
        if tested and tested[1] in brought and call.subject.index.equals(index):
            if tested[1] in call.subject and call.subject[tested[1]].notna().all():
                effect = (
                    f"the inner join drops {plural(lost, 'row')} without a match, so "
                    f"{example(call.other)}, on line {call.site.line}, is the same in every row"
                )
                journal.warn("empty_places_dropped", site, effect, 'join with `how="left"`')


def _is_filtered_so(call: Call) -> bool:
    """The script goes on to keep only the places with enough, so it would drop those anyway."""
    later = source.after(call.site)
    return bool(re.search(r"""(count|\bn_\w+|\bn|total)\w*["']?\]?\s*>""", later))

"""Totals that count a row twice, count a row that is not there, or leave rows out."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from ... import source
from ...describing import example, figure, is_table, out_of, plural
from ...wrapping import Call, on
from .. import names
from . import origins, summaries
from .keys import groups_that_nearly_match
from .origins import JoinSide, RecordedJoin
from .summaries import ColumnTotal, Summary

_CHECKING = re.compile(r"[>=]=?\s*[12]\b|\.(max|gt|eq)\(")  # it is looking for the repeats


@on(*summaries.CALLS)
def totals_after_a_join(call: Call) -> None:
    if not origins.joins or "is_of_pieces" in call.notes or not (found := summaries.summary(call)):
        return
    for join in list(origins.joins):
        for total in found.totals:
            if total.function == "sum" and (total.is_chosen or names.is_amount(total.column.name)):
                for side in (join.left, join.right):
                    _repeats_added(call, found, total, join, side)
            elif total.function in ("size", "count") and total.is_chosen:
                _rows_counted(call, found, total, join)
            elif total.function == "mean" and total.is_chosen and join.is_accidental:
                _repeats_added(call, found, total, join, join.left)


def _repeats_added(
    call: Call, found: Summary, total: ColumnTotal, join: RecordedJoin, side: JoinSide
) -> None:
    if total.column.dtype.kind not in "iuf":
        return
    name, rows = origins.find(join.index, side.values, total.column)
    is_left = side is join.left
    if rows is None or not (names.is_amount(name) or (is_left and join.is_accidental)):
        return
    if call.name == "groupby.transform" or (not total.is_chosen and _has_new_numbers(found, join)):
        return
    origin, values, groups = side.origin[rows], side.values[name][rows], found.groups()
    # A row may rightly count in each of several groups, unless those are meant to share it out.
    is_shared_out = is_left and (join.is_split or (join.is_accidental and _is_spatial(join)))
    pairs = pd.DataFrame({"origin": origin, "group": 0 if is_shared_out else groups})
    used = (origin >= 0) & (groups >= 0)
    again = pairs.duplicated().to_numpy() & used
    function = np.nansum if total.function == "sum" else np.nanmean
    taken, once = function(values[used]), function(values[used & ~again])
    if abs(taken - once) > 0.001 * abs(once):
        effect = (
            f"the `{join.site.call}` on line {join.site.line} repeated rows, so the "
            f"{total.function} of {example(total.column.name)} takes in "
            f"{plural(int(again.sum()), 'repeat')} and is {figure(taken)}; "
            f"with each row once it is {figure(once)}"
        )
        fix = "total before the join, drop the repeats, or share each value among its rows"
        call.warn("repeated_rows_added", effect, fix)


def _is_spatial(join: RecordedJoin) -> bool:
    return join.site.call.startswith("sjoin")


def _has_new_numbers(found: Summary, join: RecordedJoin) -> bool:
    """Then the script has worked out shares, and the old columns only came along."""
    columns = (total.column for total in found.totals if total.column is not None)
    return not all(_is_among(x.name, *join.left.columns, *join.right.columns) for x in columns)


def _is_among(name: Any, *columns: Any) -> bool:
    """A join may have given it a suffix, or made it from an index."""
    return str(name).startswith((*map(str, columns), "index_"))


def _rows_counted(call: Call, found: Summary, total: ColumnTotal, join: RecordedJoin) -> None:
    if not found.table.index.equals(join.index) or _CHECKING.search(source.text(call.site)):
        return
    known = [*join.left.columns, *join.right.columns]
    columns = found.table.columns if found.table.ndim == 2 else [found.table.name]
    if call.name == "groupby.transform" or not any(_is_among(x, *known) for x in columns):
        return
    left, right, groups = join.left.origin, join.right.origin, found.groups()
    used = (groups >= 0) & (True if total.column is None else total.column.notna().to_numpy())
    pairs = pd.DataFrame({"left": left, "group": groups})[used]
    distinct = len(pairs.drop_duplicates())
    is_per_left_row = pairs["group"].nunique() == pairs["left"].nunique() == distinct
    where = f"the `{join.site.call}` on line {join.site.line}"
    if is_per_left_row and pairs["left"].duplicated().any():
        if empty := int((used & (right < 0)).sum()):
            effect = f"{where} keeps {plural(empty, 'row')} with no match, each counted as 1, not 0"
            fix = 'count a column of the other side, as in `["index_right"].count()`'
            call.warn("unmatched_rows_counted", effect, fix)
    elif join.is_accidental:
        again = int(pairs.duplicated("left" if _is_spatial(join) else None).sum())
        if again > 0.001 * len(pairs):
            effect = (
                f"{where} gave some rows more than one match, so {len(pairs) - again:,} rows are "
                f"counted as {len(pairs):,}"
            )
            call.warn("repeated_rows_added", effect, "keep one match for each row before counting")


@on(*(name for name in summaries.CALLS if name.startswith("groupby.")), "dissolve", "pivot_table")
def rows_without_a_key(call: Call) -> None:
    if not (found := summaries.summary(call)) or found.grouped is None:
        return
    for key in summaries.keys_of(call):
        column = _key_column(found, key)
        if column is None:
            continue
        groups_that_nearly_match(call, column)
        keeps_nulls = call.get("dropna", getattr(found.grouped, "dropna", True)) is False
        nulls = int(column.isna().sum())
        if nulls and not keeps_nulls and not _is_unmatched(column.name, nulls):
            if call.name != "groupby.transform" and not _looks_at_nulls(call, column.name):
                effect = (
                    f"{out_of(nulls, len(column))} have no {example(column.name)}, "
                    "and are left out of every group"
                )
                fix = "pass `dropna=False`, fill the key, or drop those rows in so many words"
                call.warn("null_keys_dropped", effect, fix)


def _key_column(found: Summary, key: Any) -> Any:
    if is_table(key):
        return key if key.ndim == 1 else None
    if not isinstance(key, str):
        return None
    if found.table.ndim == 2:
        return found.table[key] if key in found.table.columns else None
    frames = summaries.grouped_tables(found)
    return next((x[key] for x in frames if getattr(x, "ndim", 1) == 2 and key in x.columns), None)


def _is_unmatched(name: Any, nulls: int) -> bool:
    """Grouping a left join by a column of the other side only makes it an inner join."""
    return any(
        _is_among(name, *side.columns)
        and name not in other.columns
        and nulls <= (side.origin < 0).sum()
        for join in origins.joins
        for side, other in ((join.left, join.right), (join.right, join.left))
    )


def _looks_at_nulls(call: Call, name: Any) -> bool:
    """The script counts or reports those rows itself."""
    pattern = rf"""{re.escape(str(name))}["']?\]?\.is(na|null)\("""
    return bool(re.search(pattern, source.whole(call.site.file)))

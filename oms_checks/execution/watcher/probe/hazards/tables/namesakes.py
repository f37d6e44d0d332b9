"""Keys that do not tell places apart, and a join on the wrong one of two keys."""

from __future__ import annotations

import re
from typing import Any

from ... import source
from ...describing import example, is_frame, out_of, plural
from ...wrapping import Call, on
from .. import names
from . import summaries
from .keys import join_keys

_A_NAME = re.compile(r"(?i)name|county|city|town|municipal|district|station|place|village")
_FEW = 0.45  # of places share their name; with more, the name is that of a group of them
_MOST_ROWS = 200_000


@on("groupby.sum", "groupby.size", "groupby.count", "groupby.mean", "groupby.agg", "dissolve")
def namesakes_grouped_as_one(call: Call) -> None:
    keys, found = summaries.keys_of(call), summaries.summary(call)
    if not found or len(keys) != 1 or not isinstance(keys[0], str) or not _A_NAME.search(keys[0]):
        return
    tables = (found.table, *summaries.grouped_tables(found))
    table = next((x for x in tables if is_frame(x) and keys[0] in x.columns), None)
    if table is None or len(table) > _MOST_ROWS or not table.columns.is_unique:
        return
    for other in [x for x in table.columns if _is_of_places(x) and x != keys[0]][:8]:
        places = table[[keys[0], other]].dropna().drop_duplicates()
        shared = places[keys[0]].duplicated()
        is_finer = places[other].is_unique or not names.is_identifier(other)
        # A code of 10 or more digits is a tract's or a block's, and many of those make a county.
        is_finer = is_finer and not places[other].astype(str).str.fullmatch(r"\d{10,15}").any()
        if len(places) >= 20 and is_finer and 0 < shared.mean() <= _FEW:
            effect = (
                f"{plural(len(places), 'place')} become {places[keys[0]].nunique():,} groups: "
                f"some with a different {example(other)} have the same name, such as "
                f"{example(places[keys[0]][shared].iloc[0])}"
            )
            call.warn("namesakes_merged", effect, f"group by {example(other)} too")
            return


def _is_of_places(name: Any) -> bool:
    return bool(re.fullmatch(r"(?i)(\w*fips|geoid\d*|state\w*|country\w*|province\w*)", str(name)))


@on("merge", "join")
def namesakes_paired_with_each_other(call: Call) -> None:
    if not (keys := join_keys(call)) or max(map(len, keys)) > _MOST_ROWS:
        return
    left, right = (side.dropna() for side in keys)
    if left.equals(right) or not all(0 < x.duplicated().mean() <= _FEW for x in (left, right)):
        return
    repeated = [side[side.duplicated()].drop_duplicates() for side in (left, right)]
    if len(both := repeated[0].merge(repeated[1])) and len(call.result) > len(left):
        effect = (
            f"both sides repeat {plural(len(both), 'key')}, such as {example(both.iloc[0, 0])}, "
            f"and each is paired with each: {len(left):,} rows become {len(call.result):,}"
        )
        call.warn("namesakes_merged", effect, "join on an id, or add a second key")


@on("merge", "join")
def another_key_would_match_all(call: Call) -> None:
    if not (keys := join_keys(call)) or keys[0].shape[1] != 1 or len(keys[1]) > _MOST_ROWS:
        return
    wanted, offered = keys[0][0].dropna(), keys[1][0]
    lost = ~wanted.isin(offered)
    if wanted.dtype.kind != "O" or wanted.nunique() < 10 or not 0 < lost.mean() < 0.5:
        return
    tables = [
        x for x in list(call.frame.f_locals.values()) if is_frame(x) and len(x) == len(offered)
    ]
    for table in (x for x in tables if x is not call.subject and len(x) != len(call.subject)):
        for name, column in list(table.items())[:40]:
            is_text = column.dtype.kind == "O" and str(column.dtype) != "geometry"
            if is_text and not source.has_text(name) and wanted.isin(column).all():
                effect = (
                    f"{out_of(int(lost.sum()), len(wanted))} find no match, such as "
                    f"{example(wanted[lost].iloc[0])}, and all would match {example(name)}"
                )
                call.warn("join_keys_differ", effect, f"join on {example(name)}")
                return

"""Steps from one row to the next, where the rows are out of order or of several tracks."""

from __future__ import annotations

import ast
import re
from typing import Any

import pandas as pd

from ... import source
from ...describing import example, is_frame, out_of
from ...wrapping import Call, on
from .. import names, scopes

_MOST_ROWS = 500_000


@on("shift", "diff", "groupby.shift", "groupby.diff")
def steps_between_rows(call: Call) -> None:
    is_grouped = call.name.startswith("groupby.")
    rows = call.subject.obj if is_grouped else call.subject
    statement = source.statement(call.site)
    named = (scopes.value_of(node, call.frame) for node in ast.walk(statement or ast.Pass()))
    table = next((x for x in (rows, *named) if is_frame(x) and x.index.equals(rows.index)), None)
    if table is None or not 5 <= len(table) <= _MOST_ROWS or not table.columns.is_unique:
        return
    if rows.ndim == 1 and (rows.is_monotonic_decreasing and rows.nunique() > 2):
        return  # they are ranked on purpose
    if is_grouped:
        _out_of_order(call, table, call.subject.ngroup().to_numpy())
    elif not _across_tracks(call, table):
        _out_of_order(call, table, None)


def _across_tracks(call: Call, table: Any) -> bool:
    """Whether the table has several tracks. It is a fault if nothing parts them."""
    for name in (x for x in table.columns if names.is_track(x)):
        changes = int((table[name] != table[name].shift()).sum()) - 1
        if 0 < changes == table[name].nunique() - 1 < len(table) / 3:
            parted = rf"""{re.escape(str(name))}\W*(shift|diff|ne|eq|duplicated)\(|cumcount"""
            parted += rf"""|{re.escape(str(name))}\W* [=!]= \w+\W+{re.escape(str(name))}"""
            parted += r"|head\(1\)|< 0"
            is_one_journey = any(table[x].is_monotonic_increasing for x in _times(table))
            if not is_one_journey and not re.search(parted, source.whole(call.site.file)):
                effect = (
                    f"{out_of(changes, len(table) - 1, 'step')} lead from the last row of one "
                    f"{example(name)} to the first of the next"
                )
                call.warn("values_out_of_order", effect, f"group by {example(name)} first")
            return True
    return False


def _times(table: Any) -> list[Any]:
    return [x for x in table.columns if names.is_time(x) and table[x].dtype.kind in "iufM"]


def _out_of_order(call: Call, table: Any, groups: Any) -> None:
    times, backwards = _times(table), {}
    for name in times:
        order = pd.Series(table[name].rank().to_numpy())
        steps = (order if groups is None else order.groupby(groups)).diff()
        backwards[name] = min(int((steps < 0).sum()), int((steps > 0).sum()))
    if backwards and min(backwards.values()) > 0.1 * len(table):
        effect = (
            f"the rows are not in the order of {example(times[0])}, so "
            f"{out_of(backwards[times[0]], len(table), 'step')} run the other way"
        )
        call.warn("values_out_of_order", effect, f"sort by {example(times[0])} first")

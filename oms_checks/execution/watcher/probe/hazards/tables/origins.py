"""Remember where the rows of a join came from, and recognise those rows in a later total.

Rows are recognised by their labels and values, so nothing is attached to the pipeline's own tables.
"""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...describing import shapes_of
from ...journal import Site
from ...wrapping import Call, on
from .keys import join_keys
from .summaries import MOST_ROWS, numbers

_MOST_VALUES = 4_000_000


class JoinSide(NamedTuple):
    origin: Any  # for each row of the result, its row in this input; -1 if it has none
    values: dict[Any, Any]  # this input's columns of numbers, row by row of the result
    columns: list[Any]


class RecordedJoin(NamedTuple):
    site: Site
    index: Any
    left: JoinSide
    right: JoinSide
    is_accidental: bool  # each left row was meant to have one match, and a few have more
    is_split: bool  # the left rows are areas or lines, and the right ones areas that tile


joins: deque[RecordedJoin] = deque(maxlen=4)


def _side(table: Any, origin: Any) -> JoinSide:
    table = table.to_frame() if table.ndim == 1 else table
    values: dict[Any, Any] = {}
    for name, column in table.items():
        if len(values) * len(origin) < _MOST_VALUES and (found := numbers(column)) is not None:
            values[name] = np.append(found, np.nan)[origin]
    return JoinSide(origin, values, list(table.columns))


def _repeats(origin: Any) -> int:
    matched = origin[origin >= 0]
    return len(matched) - len(pd.unique(matched))


def _remember(call: Call, left: Any, right: Any, is_accidental: bool, is_split: bool) -> None:
    sides = _side(call.subject, left), _side(call.other, right)
    joins.appendleft(RecordedJoin(call.site, call.result.index, *sides, is_accidental, is_split))


@on("merge", "join")
def remember_merge(call: Call) -> None:
    keys = join_keys(call)
    how = call.get("how", "left" if call.name == "join" else "inner")
    if not keys or not 0 < len(call.result) <= MOST_ROWS or "anti" in how:
        return
    doubled = [int(side.duplicated().sum()) for side in keys]
    if how == "inner" and not any(doubled):
        return
    left, right = (side.assign(row=np.arange(len(side))) for side in keys)
    pairs = left.merge(right, on=list(keys[0].columns), how=how, sort=bool(call.get("sort")))
    if len(pairs) == len(call.result):
        rows = [pairs[name].fillna(-1).to_numpy(dtype=int) for name in ("row_x", "row_y")]
        # A lookup table: nearly every key is there once, and the other side uses keys many times.
        is_lookup = 0 < doubled[1] <= 0.25 * len(right) and doubled[0] > doubled[1]
        is_copied = doubled[1] > 0 and _copies(call.other) == doubled[1] and call.other.shape[1] > 2
        _remember(call, rows[0], rows[1], is_lookup or is_copied, False)


def _copies(table: Any) -> int:
    try:
        return int(table.duplicated().sum()) if table.ndim == 2 else 0
    except TypeError:  # its cells hold lists
        return 0


@on("sjoin", "sjoin_nearest")
def remember_spatial_join(call: Call) -> None:
    left, right, result = call.subject, call.other, call.result
    name = right.index.name or f"index_{call.get('rsuffix', 'right')}"
    if call.get("how") == "right" or name not in result or not 0 < len(result) <= MOST_ROWS:
        return
    if not (left.index.is_unique and right.index.is_unique):
        return
    rows = left.index.get_indexer(result.index), right.index.get_indexer(result[name])
    is_accidental = is_split = False
    if _repeats(rows[0]):
        are_points = set(shapes_of(left).iloc[:200].geom_type) == {"Point"}
        tiles = call.name == "sjoin" and not call.get("distance") and are_tiles(shapes_of(right))
        is_accidental = call.name == "sjoin_nearest" or (are_points and tiles)
        is_split = tiles and not are_points
    _remember(call, rows[0], rows[1], is_accidental, is_split)


def are_tiles(shapes: Any) -> bool:
    """Whether they are areas that meet without overlapping, as districts do."""
    if len(shapes) > 5000 or not (shapes.area > 0).all():
        return False
    few = shapes.iloc[:: len(shapes) // 50 + 1]
    these, those = shapes.sindex.query(few, predicate="intersects")
    shared = few.iloc[these].make_valid().intersection(shapes.iloc[those].make_valid(), align=False)
    return bool(len(these) > len(few) and shared.area.sum() < 1.01 * few.area.sum())


def positions(index: Any, known: Any, column: Any) -> Any:
    """The rows of a remembered column that this one holds; None if it is another column."""
    if (values := numbers(column)) is None:
        return None
    if len(values) == len(known) and _agree(known, values):
        return np.arange(len(known))
    if len(values) <= len(known) and index.is_unique and index.dtype == column.index.dtype:
        rows = index.get_indexer(column.index)
        if (rows >= 0).all() and _agree(known[rows], values):
            return rows
    return None


def _agree(known: Any, values: Any) -> bool:
    """Nulls may have been filled since."""
    is_null = np.isnan(known)
    return bool(not is_null.all() and ((known == values) | is_null).all())


def find(index: Any, columns: dict[Any, Any], column: Any) -> tuple[Any, Any]:
    """The remembered name of a column, which may have been renamed since, and its rows."""
    is_varied = column.iloc[:1000].nunique() >= 3
    for name, known in columns.items():
        if is_varied or str(column.name).startswith(str(name)):
            if (rows := positions(index, known, column)) is not None:
                return name, rows
    return None, None

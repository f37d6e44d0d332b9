"""A column whose values land on the wrong rows, or on none."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from .. import source
from ..describing import counted, example, is_a
from ..wrapping import Call, on

_MOST_ROWS = 2_000_000
_stripped: list[Any] = [None, None, None]  # the latest labels that were taken off, with the values


@on("assign")
def labels_do_not_line_up(call: Call) -> None:
    table, value = call.subject, call.get("value")
    if not is_a(value, "Series") or not 0 < len(table) <= _MOST_ROWS or not len(value):
        return
    labels = value.index
    if labels.equals(table.index) or labels.nlevels > 1 or table.index.nlevels > 1:
        return
    key = _key(table, labels)
    if key is not None and labels.isin(key).all():
        if not (wrong := int((key.to_numpy() != table.index.to_numpy()).sum())):
            return
        effect = (
            f"the values are labelled by {example(labels.name)} and are placed by the table's "
            f"index, which differs from that column in {wrong:,} of {counted(len(table), 'row')}"
        )
        fix = f"use `table[{labels.name!r}].map(values)`"
    else:
        lost, empty = (~labels.isin(table.index)).sum(), (~table.index.isin(labels)).sum()
        if not (lost and empty and (len(value) == len(table) or lost == len(value))):
            return
        effect = (
            f"the labels do not line up, so {empty:,} of {counted(len(table), 'row')} get no "
            f"{example(call.other)}, with {counted(int(lost), 'value')} lost"
        )
        fix = "give both the same index, or join on a key"
    call.warn("index_misaligned", effect, fix)


def _key(table: Any, labels: Any) -> Any:
    """The table's column after which the labels are named, if it tells the rows apart."""
    if labels.name is None or labels.name == table.index.name or labels.name not in table.columns:
        return None
    key = table[labels.name]
    return key if key.ndim == 1 and key.is_unique and key.notna().all() else None


@on("values", "to_numpy", "tolist")
def remember_labels(call: Call) -> None:
    if len(call.subject) <= _MOST_ROWS:
        _stripped[:] = source.statement(call.site), call.subject.index, id(call.result)


@on("assign")
def order_differs(call: Call) -> None:
    statement, labels, identity = _stripped
    table = call.subject
    if identity != id(call.get("value")) or statement is not source.statement(call.site):
        return
    if len(labels) != len(table) or labels.nlevels > 1 or not labels.is_unique:
        return
    key = _key(table, labels)
    is_renumbered = labels.dtype.kind == "i" and np.array_equal(labels, np.arange(len(labels)))
    if key is None and (is_renumbered or labels.name != table.index.name):
        return
    if re.search(r"sample|shuffle|permut|i?loc\[|take\(|reindex", source.text(call.site)):
        return  # the order was chosen
    rows = table.index if key is None else key
    if labels.isin(rows).all() and (wrong := int((labels.to_numpy() != rows.to_numpy()).sum())):
        effect = (
            f"the values are in another order than the table, so {wrong:,} of "
            f"{counted(len(table), 'row')} get another row's {example(call.other)}"
        )
        call.warn("values_out_of_order", effect, "assign the Series itself, or `map` it by its key")

"""A column whose values land on the wrong rows, or on none."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np

from ... import source
from ...describing import example, is_a, is_table, out_of, plural
from ...wrapping import Call, on
from ..scopes import variable_or_column

_MOST_ROWS = 2_000_000
_LOOKS_UP = re.compile(r"index|enumerate|searchsorted|rank|Categorical|digitize|interp|cut\(|\)\[")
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
            f"index, which differs from that column in {out_of(wrong, len(table))}"
        )
        fix = f"use `table[{labels.name!r}].map(values)`"
    else:
        lost, empty = (~labels.isin(table.index)).sum(), (~table.index.isin(labels)).sum()
        if not (lost and empty and (len(value) == len(table) or lost == len(value))):
            return
        effect = (
            f"the labels do not line up, so {out_of(empty, len(table))} get no "
            f"{example(call.other)}, with {plural(int(lost), 'value')} lost"
        )
        fix = "give both the same index, or join on a key"
    call.warn("index_misaligned", effect, fix)


@on("join")
def joined_to_the_wrong_labels(call: Call) -> None:
    table, other = call.subject, call.other
    if call.get("on") is not None or not is_table(other) or len(table) > _MOST_ROWS:
        return
    if other.index.nlevels == table.index.nlevels == 1:
        key = _key(table, other.index)
        if key is not None and (wrong := int((key.to_numpy() != table.index.to_numpy()).sum())):
            effect = (
                f"the other table is labelled by {example(key.name)} and is joined to this one's "
                f"index, which is not that column in {out_of(wrong, len(table))}"
            )
            call.warn("index_misaligned", effect, f"pass `on={key.name!r}`")


@on("join")
def joined_by_position(call: Call) -> None:
    """As in `table.join(other[names])`, where both tables have a key."""
    node, table = source.call_node(call.site), call.subject
    if node and node.args and call.get("on") is None:
        other = variable_or_column(getattr(node.args[0], "value", node.args[0]), call.frame)
        if is_table(other) and other.index.equals(table.index):
            _compare_keys(call, table, other)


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
    are_names = labels.dtype.kind == "O" and table.index.dtype.kind == "O"
    if key is None and (is_renumbered or not (are_names or labels.name == table.index.name)):
        return
    if re.search(r"sample|shuffle|permut|i?loc\[|take\(|reindex", source.text(call.site)):
        return  # the order was chosen
    rows = table.index if key is None else key
    if labels.isin(rows).all() and (wrong := int((labels.to_numpy() != rows.to_numpy()).sum())):
        effect = f"the values are in another order than the table, so {out_of(wrong, len(table))} "
        effect += f"get another row's {example(call.other)}"
        call.warn("values_out_of_order", effect, "assign the Series itself, or `map` it by its key")


@on("assign")
def paired_by_position(call: Call) -> None:
    """As in `table[names] = other[names].values`, where both tables have a key."""
    statement = source.statement(call.site)
    if not isinstance(statement, ast.Assign) or not isinstance(statement.targets[0], ast.Subscript):
        return
    node, is_stripped = statement.value, False
    if source.called_name(node) in ("to_numpy", "tolist", "to_list"):
        node, is_stripped = node.func.value, True  # type: ignore[attr-defined]
    elif isinstance(node, ast.Attribute) and node.attr == "values":
        node, is_stripped = node.value, True
    holder = node.value if isinstance(node, (ast.Subscript, ast.Attribute)) else node
    if isinstance(holder, ast.Name):
        other = variable_or_column(holder, call.frame)
        if is_table(other) and (is_stripped or other.index.equals(call.subject.index)):
            _compare_keys(call, call.subject, other)


@on("assign")
def values_of_a_sorted_column(call: Call) -> None:
    """As in `table["far"] = distance_to(sorted(table["id"]))`."""
    statement = source.statement(call.site)
    is_lookup = _LOOKS_UP.search(source.text(call.site))
    if is_lookup or not isinstance(statement, ast.Assign):
        return
    for node in ast.walk(statement.value):
        if source.called_name(node) not in ("sorted", "sort") or not getattr(node, "args", None):
            continue
        column = variable_or_column(node.args[0], call.frame)  # type: ignore[attr-defined]
        if is_a(column, "Series") and column.index.equals(call.subject.index):
            wrong = int((column.to_numpy() != np.sort(column.to_numpy())).sum())
            if wrong and not is_a(call.get("value"), "Series"):
                effect = (
                    f"the values are in the sorted order of {example(column.name)}, so "
                    f"{out_of(wrong, len(column))} get another row's {example(call.other)}"
                )
                call.warn("values_out_of_order", effect, "sort the table, and not the one column")


@on("concat")
def set_side_by_side(call: Call) -> None:
    tables = call.subject
    if call.get("axis") in (1, "columns") and isinstance(tables, (list, tuple)):
        for other in tables[1:5]:
            if other.index.equals(tables[0].index):
                _compare_keys(call, tables[0], other)


def _named_columns(table: Any) -> dict[Any, Any]:
    columns = dict(list(table.items())[:60]) if table.ndim == 2 else {}
    if table.index.nlevels == 1 and table.index.name is not None:
        columns.setdefault(table.index.name, table.index.to_series())
    return columns


def _compare_keys(call: Call, table: Any, other: Any) -> None:
    if other is table or len(other) != len(table) or len(table) > _MOST_ROWS:
        return
    theirs = _named_columns(other)
    for name, key in _named_columns(table).items():
        if name not in theirs or name == call.get("key") or key.dtype.kind not in "Oiu":
            continue
        if str(key.dtype) == "geometry" or not key.is_unique or not theirs[name].is_unique:
            continue
        if theirs[name].isin(key).all() and not re.search("rank|order|index", str(name), re.I):
            if wrong := int((key.to_numpy() != theirs[name].to_numpy()).sum()):
                effect = (
                    f"the rows are paired by position, and {example(name)} is in another order in "
                    f"the two tables, so {out_of(wrong, len(table))} get another row's values"
                )
                call.warn("values_out_of_order", effect, f"`merge` the tables on {example(name)}")
            return

"""Read the many ways to sum, average or count a table as one thing: a `Summary`."""

from __future__ import annotations

import ast
from typing import Any, Iterator, NamedTuple

import numpy as np

from ... import source
from ...describing import figure, is_a, is_frame, is_table
from ...wrapping import Call
from ..scopes import value_of

_PLAIN = ("sum", "mean", "median", "std", "min", "max")
CALLS = (
    *_PLAIN,
    *(f"groupby.{name}" for name in (*_PLAIN, "size", "count", "agg", "transform")),
    *("dissolve", "pivot_table", "value_counts"),
)
MOST_ROWS = 1_000_000


class ColumnTotal(NamedTuple):
    column: Any  # a Series; None for a count of rows
    function: str
    is_chosen: bool  # False if it was swept up with every other column


class Summary(NamedTuple):
    table: Any
    totals: list[ColumnTotal]
    grouped: Any  # a pandas GroupBy, or None

    def groups(self) -> Any:
        """A number for each row's group; -1 for a row that is in none."""
        if self.grouped is None:
            return np.zeros(len(self.table), dtype=int)
        return self.grouped.ngroup().fillna(-1).to_numpy(dtype=int)


def summary(call: Call) -> Summary | None:
    if "summary" not in call.notes:
        table = call.subject if is_table(call.subject) else call.subject.obj
        is_read = 0 < len(table) <= MOST_ROWS and not call.get("axis")
        call.notes["summary"] = _read(call, table) if is_read else None
    found: Summary | None = call.notes["summary"]
    return found


def totals(call: Call) -> list[ColumnTotal]:
    found = summary(call)
    return found.totals if found else []


def sums_of(call: Call, sizes: Any) -> Iterator[tuple[Any, Any]]:
    """The name and the values of each column that is added up and has these sizes, in any unit."""
    for total in totals(call):
        values = numbers(total.column) if total.function == "sum" and total.is_chosen else None
        if is_proportional(values, sizes):
            yield total.column.name, values


def is_proportional(values: Any, sizes: Any) -> bool:
    """Whether the values are these sizes, in any unit."""
    if values is None or len(values) != len(sizes) or not np.nansum(values):
        return False
    return bool(np.allclose(values / values.sum(), sizes / sizes.sum(), rtol=1e-3, atol=0))


def as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, (list, tuple)) else [value]


def keys_of(call: Call) -> list[Any]:
    if call.name == "pivot_table":
        return as_list(call.get("index")) + as_list(call.get("columns"))
    if not call.name.startswith("groupby."):
        return as_list(call.get("by"))
    grouped = call.subject
    if grouped.keys is None and "grouper" in vars(grouped):  # pandas 1, after a column is chosen
        return [item.name for item in grouped.grouper.groupings if item.in_axis]
    return as_list(grouped.keys)


def _read(call: Call, table: Any) -> Summary:
    name, grouped, chosen = call.name.rpartition(".")[2], None, None
    how: Any = name
    if call.name.startswith("groupby."):
        grouped, chosen = call.subject, getattr(call.subject, "_selection", None)
        if name in ("agg", "transform"):
            named = {key: value for key, value in call.given.items() if key != "self"}
            how = call.get("func") or list(named.values())
    elif name == "value_counts":
        grouped, how = table.groupby(table.to_numpy()), "size"
    elif name in ("dissolve", "pivot_table"):
        grouped = table.groupby(keys_of(call)) if keys_of(call) else None
        how = call.get("aggfunc", "first" if name == "dissolve" else "mean")
        chosen = call.get("values")
    keys = [key for key in keys_of(call) if isinstance(key, str)]
    return Summary(table, list(_totals(table, how, as_list(chosen), keys))[:60], grouped)


def _totals(table: Any, how: Any, chosen: list[Any], keys: list[str]) -> Iterator[ColumnTotal]:
    if isinstance(how, dict) and table.ndim == 2:
        for name, functions in how.items():
            yield from _totals(table, functions, [name], keys)
    elif hasattr(how, "aggfunc") or (isinstance(how, tuple) and table.ndim == 2):
        name, function = (how.column, how.aggfunc) if hasattr(how, "aggfunc") else how
        yield from _totals(table, function, [name], keys)
    elif isinstance(how, list):
        for function in how:
            yield from _totals(table, function, chosen, keys)
    elif (function := getattr(how, "__name__", how)) in ("size", "len"):
        yield ColumnTotal(None, "size", True)
    elif isinstance(function, str) and table.ndim == 1:
        yield ColumnTotal(table, function, True)
    elif isinstance(function, str):
        for name in chosen or [name for name in table.columns if name not in keys]:
            if name in table.columns and is_a(column := table[name], "Series"):
                yield ColumnTotal(column, function, bool(chosen))


def numbers(column: Any) -> Any:
    """The column as floats with NaN for null, or None if it does not hold numbers."""
    if column is None or getattr(column.dtype, "kind", "O") not in "iuf":
        return None
    return column.to_numpy(dtype=float, na_value=np.nan, copy=True)


def table_of(call: Call, found: Summary, column: Any) -> Any:
    """The table that a summarised column is of, if it can be found."""
    if found.table.ndim == 2:
        return found.table
    statement = source.statement(call.site)
    named = [x for x in ast.walk(statement) if isinstance(x, ast.Name)] if statement else []
    for table in (*grouped_tables(found), *(value_of(x, call.frame) for x in named)):
        if is_frame(table) and column.equals(table.get(column.name)):
            return table
    return None


def grouped_tables(found: Summary) -> list[Any]:
    """The tables from which the groups' keys were taken."""
    if found.grouped is None:
        return []
    grouper = getattr(found.grouped, "_grouper", None) or found.grouped.grouper
    return [getattr(item, "obj", None) for item in grouper.groupings]


def unlike_weighted_mean(
    found: Summary, values: Any, weights: Any, function: str = "mean"
) -> tuple[str, str] | None:
    """A group's plain figure and its weighted mean, where they differ most, if that is over 2%."""
    import pandas as pd  # not at the top, since a script of only rasters loads this module too

    rows = pd.DataFrame({"value": values, "weight": weights, "group": found.groups()}).dropna()
    groups = rows.assign(part=rows["value"] * rows["weight"]).groupby("group")
    taken, true = groups["value"].agg(function), groups["part"].sum() / groups["weight"].sum()
    if not (errors := (taken / true - 1).abs()).max() > 0.02:
        return None
    return figure(taken[errors.idxmax()]), figure(true[errors.idxmax()])

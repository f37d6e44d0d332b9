"""Replay the operations that write, keep and rename columns."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from oms_checks.core.errors import ColumnUnusable, ExpressionRefused
from oms_checks.core.text import sql_name
from oms_checks.datasets import arrays, values
from oms_checks.datasets.arrays import Rows
from oms_checks.datasets.expressions import database
from oms_checks.datasets.expressions.functions import GEOMETRY_NAMES
from oms_checks.steps.operations.columns import (
    Calculate,
    Cast,
    Classify,
    FillNulls,
    Normalise,
    Rename,
    Round,
    Select,
)
from oms_checks.steps.operations.formulas import literal
from oms_checks.steps.replay.formulas import evaluate
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.table import Column, Table, Unknowable

_CASTS = {
    "text": "CAST({} AS TEXT)",
    "integer": "to_int(TRY_CAST({} AS DOUBLE))",
    "number": "TRY_CAST({} AS DOUBLE)",
    "boolean": "TRY_CAST({} AS BOOLEAN)",
    "date": "TRY_CAST({} AS TIMESTAMP)",
}


def groups_of(table: Table, names: tuple[str, ...]) -> Rows:
    return database.group_numbers([table[name].values for name in names], table.size)


def of_known_groups(
    run: StepContext, table: Table, keys: tuple[str, ...], column: Column
) -> Column:
    is_null = np.any([arrays.nulls(table[name].values) for name in keys], axis=0)
    if is_null.any():
        run.usual("a row whose group is null gets null, as in pandas", null_groups=True)
    if not (is_null.any() and run.options.get("null_groups")):
        return column
    return column.take(np.where(is_null, -1, np.arange(table.size)))


def write_column(table: Table, name: str | None, column: Column, default: str = "value") -> Table:
    return table.with_columns({name or f"({default} {len(table.columns)})": column.named(name)})


@executes
def _calculate(operation: Calculate, run: StepContext, table: Table) -> Table:
    groups = groups_of(table, operation.group_by) if operation.group_by else None
    for formula in operation.formulas:
        try:
            column = evaluate(run, table, formula.text, groups)
            if table.trail in column.trail.ancestors:
                column = of_known_groups(run, table, operation.group_by, column)
        except Unknowable as error:
            column = Column(None, replace(run.trail(), obstacle=error.obstacle))
        table = write_column(table, formula.name, column)
    return table


def _is_geometry(table: Table, name: str) -> bool:
    return name.lower() in GEOMETRY_NAMES and not table.find(name)


@executes
def _select(operation: Select, run: StepContext, table: Table) -> Table:
    def known(names: tuple[str, ...]) -> list[str]:
        there = (n for n in names if table.find(n) or not table.more_columns)
        return [table.name_of(name) for name in there if not _is_geometry(table, name)]

    kept = known(operation.columns) if operation.columns else list(table.columns)
    gone = [table.find(name) for name in operation.drop]
    columns = {name: table.columns[name] for name in kept if name not in gone}
    if operation.columns:
        columns = {name: replace(item, is_declared=True) for name, item in columns.items()}
    dropped = {name: item for name, item in table.columns.items() if name not in columns}
    return replace(table, columns=columns, dropped={**table.dropped, **dropped})


@executes
def _rename(operation: Rename, run: StepContext, table: Table) -> Table:
    pairs = [
        (b, a) if table.find(b) and not table.find(a) else (a, b)
        for a, b in operation.columns.items()
    ]
    new = {table.name_of(a): b for a, b in pairs if table.find(a) or not table.more_columns}
    columns = {name: item for name, item in table.columns.items() if name not in new}
    columns |= {new[old]: replace(table.columns[old], is_unnamed=False) for old in new}
    key = tuple(new.get(name, name) for name in table.key)
    order = tuple((new.get(name, name), down) for name, down in table.order)
    return replace(table, columns=columns, key=key, order=order)


def _rewritten(run: StepContext, table: Table, name: str, formula: str) -> Table:
    """A column changed in place. One that a step has made is still that step's."""
    name = table.name_of(name)
    old = table.columns[name]
    new = evaluate(run, table, formula.replace("{}", sql_name(name), 1))
    made_by = old.trail if old.trail.node else new.trail
    trail = new.trail.but(node=made_by.node, operation=made_by.operation)
    changed = replace(old, array=new.array, rows=None, limits=new.limits, trail=trail, choices=None)
    return replace(table, columns={**table.columns, name: changed})


def _chosen(run: StepContext, table: Table, named: tuple[str, ...]) -> list[str]:
    """Without names: what the same step has made or brought, or all if there is no such."""
    if named:
        return list(named)
    known = {name: item for name, item in table.columns.items() if item.array is not None}
    own = [name for name, item in known.items() if item.trail.node is run.node]
    return own if own and run.place else list(known)


@executes
def _cast(operation: Cast, run: StepContext, table: Table) -> Table:
    for name, kind in operation.types.items():
        table = _rewritten(run, table, name, _CASTS[kind])
    return table


@executes
def _fill(operation: FillNulls, run: StepContext, table: Table) -> Table:
    value = operation.value
    fills = value if isinstance(value, dict) else None
    for name in fills or _chosen(run, table, operation.columns):
        fill, cells = fills[name] if fills else value, table[name].values
        is_text = arrays.is_text(cells.type)
        if cells.null_count and (fills or operation.columns or is_text == isinstance(fill, str)):
            own = "CAST({} AS TEXT)" if isinstance(fill, str) else "{}"
            spelt = literal(str(fill) if is_text else fill)
            table = _rewritten(run, table, name, f"coalesce({own}, {spelt})")
    return table


@executes
def _round(operation: Round, run: StepContext, table: Table) -> Table:
    decimals = operation.decimals
    places = decimals if isinstance(decimals, dict) else None
    for name in places or _chosen(run, table, operation.columns):
        if pa.types.is_floating(table[name].values.type):
            own = decimals[name] if isinstance(decimals, dict) else decimals
            table, name = round_column(run, table, name, own), table.name_of(name)
            columns = {**table.columns, name: replace(table.columns[name], decimals=own)}
            table = replace(table, columns=columns)
    return table


def round_column(run: StepContext, table: Table, name: str, decimals: object) -> Table:
    return _rewritten(run, table, name, f"round({{}}, {decimals})")


@executes
def _classify(operation: Classify, run: StepContext, table: Table) -> Table:
    field = sql_name(table.name_of(operation.field))
    if operation.mapping:
        tests = [(f"{field} = {literal(key)}", label) for key, label in operation.mapping.items()]
        otherwise = literal(operation.default)
        if operation.default is None:
            run.usual("a value that is not in the mapping stays", keeps_others=True)
        if run.options.get("keeps_others"):
            otherwise = f"CAST({field} AS TEXT)"
    else:
        tests, otherwise = classes(operation, run, table, field), literal(operation.default)
    cases = " ".join(f"WHEN {test} THEN {literal(label)}" for test, label in tests)
    column = evaluate(run, table, f"CASE {cases} ELSE {otherwise} END")
    if operation.method != "breaks":
        column = replace(column, trail=run.trail(column.trail, table.trail))
    return write_column(table, operation.output_field, column, "class")


def offer_other_side(run: StepContext, is_left: bool) -> None:
    sentence = f"a value on a break is in the class {'below' if is_left else 'above'} it"
    run.alternative("closed", sentence, closed="right" if is_left else "left")


def classes(
    operation: Classify, run: StepContext, table: Table, field: str
) -> list[tuple[str, Any]]:
    edges, labels = list(operation.breaks), list(operation.labels)
    if operation.method != "breaks" and not edges:
        count = min(operation.classes or len(labels), 100)
        numbers = values.as_numbers(table[operation.field].values, operation.field)
        if count < 2 or np.isnan(numbers).all():
            raise ColumnUnusable("it needs a number of `classes`, and values to classify")
        shares = np.linspace(0, 1, count + 1)[1:-1]
        even = np.nanmin(numbers) + shares * (np.nanmax(numbers) - np.nanmin(numbers))
        found = np.nanquantile(numbers, shares) if operation.method == "quantiles" else even
        edges = found.tolist()
    if not edges or edges != sorted(edges):
        raise ExpressionRefused("it needs rising `breaks`, or a `mapping`", fix="give one of them")
    if not labels:
        run.usual("the classes are numbered from 0", first_class=0)
        if operation.breaks:
            run.usual("the breaks include both ends", has_ends=True)
        first = run.options.get("first_class", 1)
        count = len(edges) + (-1 if run.options.get("has_ends") else 1)
        labels = list(range(first, first + count))
    if len(labels) == len(edges):
        run.usual("each break is its class's upper end", upper_ends=True)
        edges = [-np.inf, *edges] if run.options.get("upper_ends") else [*edges, np.inf]
    elif len(labels) == len(edges) + 1:
        edges = [-np.inf, *edges, np.inf]
    if len(labels) != len(edges) - 1:
        raise ExpressionRefused(
            "its `labels` do not fit its `breaks`", fix="give one for each class"
        )
    is_left = operation.closed == "left"
    offer_other_side(run, is_left)
    run.usual("a value on the outer break has no class", open_end=True)
    tests = []
    for index, (low, high) in enumerate(pairwise(edges)):
        is_outer = index == (len(labels) - 1 if is_left else 0) and not run.options.get("open_end")
        signs = (">=" if is_left or is_outer else ">", "<" if is_left and not is_outer else "<=")
        ends = zip(signs, (low, high), strict=True)
        parts = [f"{field} {sign} {end!r}" for sign, end in ends if np.isfinite(end)]
        tests.append((" AND ".join(parts) or f"{field} IS NOT NULL", labels[index]))
    return tests


@executes
def _normalise(operation: Normalise, run: StepContext, table: Table) -> Table:
    groups = groups_of(table, operation.group_by) if operation.group_by else None
    if operation.method == "z_score":
        run.usual("the standard deviation is the population's", deviation="stddev_pop")
    run.mistake("the scale is the wrong way up", invert=not operation.invert)
    names = [*operation.output_field, *[None] * len(operation.field)]
    for field, name in zip(operation.field, names, strict=False):
        x = sql_name(table.name_of(field))
        formula = {
            "min_max": f"({x} - min({x})) / (max({x}) - min({x}))",
            "z_score": f"({x} - mean({x})) / {run.options.get('deviation', 'std')}({x})",
            "max": f"{x} / max({x})",
            "sum": f"{x} / sum({x})",
        }[operation.method]
        if operation.invert:
            formula = f"{0 if operation.method == 'z_score' else 1} - {formula}"
        column = evaluate(run, table, f"({formula}) * {operation.scale!r}", groups)
        column = of_known_groups(run, table, operation.group_by, column)
        if name is None:
            run.usual(f"{field} is rescaled in place", in_place=True)
        table = write_column(table, field if run.options.get("in_place") else name, column, field)
    return table

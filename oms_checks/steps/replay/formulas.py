"""Work out formulas and statistics on a table, and how far uncertain inputs may move them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from sqlglot import exp

from oms_checks.core.errors import ExpressionRefused
from oms_checks.core.findings import Json
from oms_checks.datasets import arrays, keyed
from oms_checks.datasets.arrays import Floats, Mask, Rows
from oms_checks.datasets.expressions import binding, database, syntax
from oms_checks.datasets.expressions.functions import GEOMETRY_NAMES
from oms_checks.datasets.expressions.spelling import TESTS, call
from oms_checks.datasets.expressions.syntax import Expression
from oms_checks.steps.replay import measures
from oms_checks.steps.replay.run import StepContext
from oms_checks.steps.replay.table import Column, Table, Trail, open_where
from oms_checks.steps.units import unit_in

_NUDGE = 1e-12
_MONOTONE = ("count", "count_if", "count_distinct", "sum", "min", "max")
_MEASURE = re.compile(r"(?i)(?:\$|geom_|geometry_|piece_)?(area|length|perimeter)(?:_(\w+))?")
_GROUP = "(group)"


def bound(
    run: StepContext, table: Table, text: str | Expression
) -> tuple[Expression, dict[str, Column]]:
    """The formula with its columns spelt as the table has them, and those columns."""
    try:
        written = syntax.formula(text) if isinstance(text, str) else text
    except ExpressionRefused as error:
        raise run.cannot_follow(str(error)) from None
    tree = exp.Paren(this=written.tree)
    may_have_more = table.more_columns or table.has_unnamed_columns
    for node in list(tree.find_all(exp.Column)):
        owned = f"{node.name}_right" if node.meta.get("owner") in run.names[1:] else node.name
        if name := table.find(owned) or table.find(node.name):
            node.replace(exp.column(name, quoted=True))
        elif node.name.lower() in GEOMETRY_NAMES and table.geometry is not None:
            node.replace(exp.column("$geometry"))
        elif table.geometry is not None and (measure := _MEASURE.fullmatch(node.name)):
            node.replace(_measure(table, node.name, *measure.groups()))
        elif may_have_more and not (node.name.startswith("$") or binding.is_text(node)):
            table.name_of(node.name)
    found = binding.resolve_columns(Expression(written.text, tree.this), list(table.columns))
    return found, {
        name: table.columns.get(name) or measures.operand(run, table.shapes, name)
        for name in found.columns
    }


def _measure(table: Table, name: str, kind: str, unit_name: str | None) -> Any:
    """`area` or `length_km`, where no column has that name, is a measure of the geometry."""
    unit, dimension = unit_in(unit_name), 2 if kind.lower() == "area" else 1
    has_other_unit = unit_name and not (unit and unit.dimension == dimension)
    if has_other_unit or (table.more_columns and name[0] != "$"):
        table.name_of(name)
    column = exp.column("$area" if dimension == 2 else "$length")
    return exp.Paren(this=column / unit.metres) if unit else column


def as_tried(run: StepContext, tree: Any) -> Any:
    """With the change that `offer_variants` has offered, if one is being tried."""
    if run.options.get("log10"):
        tree = tree.transform(lambda n: call("log10", *n.expressions) if _is(n, "log") else n)
    if run.options.get("swap") is not None:
        tree = _with_operands_swapped(tree, run.options["swap"])
    return tree


def _sql(run: StepContext, tree: Any, cells: Mapping[str, Any], nudge: float = 0) -> str:
    names = {
        name: (f"c{index}", binding.kind_of(cell.type))
        for index, (name, cell) in enumerate(cells.items())
    }
    habits = {x: bool(run.options.get(x)) for x in ("nulls_as_in_pandas", "numbers_as_in_pandas")}
    return binding.to_sql(as_tried(run, tree), names, nudge=nudge, **habits)


def _is(node: Any, *functions: str) -> bool:
    return isinstance(node, exp.Anonymous) and node.name in functions


def _with_operands_swapped(tree: Any, position: int) -> Any:
    tree = tree.copy()
    for node in list(tree.find_all(exp.Div, exp.Sub))[position : position + 1]:
        left, right = node.this, node.expression
        node.set("this", exp.Paren(this=right))
        node.set("expression", exp.Paren(this=left))
    return tree


def _registered(cells: Mapping[str, Any], size: int) -> dict[str, Any]:
    found = {f"c{index}": cell for index, cell in enumerate(cells.values())}
    return found | {"#": database.row_numbers(size)}


def _over_all_rows(tree: Any, is_grouped: bool) -> Any:
    """`x / sum(x)` means the sum of the whole table, or of the row's group."""
    top = exp.Paren(this=tree.copy())
    for node in syntax.aggregate_calls(top):
        groups = [exp.column(_GROUP)] if is_grouped else []
        node.replace(exp.Window(this=node.copy(), partition_by=groups, over="OVER"))
    return top.this


def evaluate(
    run: StepContext, table: Table, text: str | Expression, groups: Rows | None = None
) -> Column:
    expression, operands = bound(run, table, text)
    offer_variants(run, expression, of_columns=bool(operands))
    trails = [item.trail for item in operands.values()]
    if not expression.is_row_by_row:
        trails.append(table.trail)
    found = _evaluate(run, expression, operands, table.size, groups, run.trail(*trails))
    if not expression.is_row_by_row and table.doubt:
        return replace(found, limits=open_where(np.ones(table.size, bool)))
    return found


def offer_variants(run: StepContext, expression: Expression, *, of_columns: bool) -> None:
    tree = expression.tree
    is_affected = tree.find(exp.NEQ, exp.Not) or (tree.find(*TESTS) and run.operation.writes)
    if is_affected and of_columns:  # nulls may reach it only once an earlier step keeps them
        run.usual("a comparison with null is false, as in pandas", nulls_as_in_pandas=True)
    if any(_is(node, "log") for node in tree.find_all(exp.Anonymous)):
        run.usual("log is to base 10, as in SQL", log10=True)
    for position, node in enumerate(list(tree.find_all(exp.Div, exp.Sub))[:3]):
        what = "division" if isinstance(node, exp.Div) else "subtraction"
        run.mistake(f"a {what} in {expression.text} is the wrong way round", swap=position)


def _evaluate(
    run: StepContext,
    expression: Expression,
    operands: Mapping[str, Column],
    size: int,
    groups: Rows | None,
    trail: Trail,
) -> Column:
    cells = {name: item.values for name, item in operands.items()}
    tree = _over_all_rows(expression.tree, groups is not None)
    if groups is not None:
        cells[_GROUP] = arrays.from_numpy(groups)

    def result(cells: Mapping[str, Any], nudge: float = 0) -> Any:
        order = ' ORDER BY "#"' if tree.find(exp.Window) else ""
        sql = f"SELECT {_sql(run, tree, cells, nudge)} AS value FROM cells{order}"
        return database.select(sql, cells=_registered(cells, size))["value"]

    nominal = result(cells)
    if tree.find(exp.Mod) or (tree.find(exp.Div) and nominal.null_count):
        sentence = "a division by zero or a negative remainder is as in pandas"
        run.usual(sentence, numbers_as_in_pandas=True)
    others, is_open = _at_limits(result, cells, operands, size)
    if run.is_tolerant and any(_is(node, "round") for node in tree.find_all(exp.Anonymous)):
        others.append([result(cells, nudge) for nudge in (-_NUDGE, _NUDGE)])
    return Column(nominal, trail, limits=_limits(nominal, others, is_open))


def _at_limits(
    result: Callable[[Json], Any], cells: Json, operands: Mapping[str, Column], size: int
) -> tuple[list[list[Any]], Mask]:
    """The results with each uncertain operand at its two limits, and where one may be anything."""
    others, is_open = [], np.zeros(size, bool)
    for name, item in operands.items():
        if bounds := item.bounds:
            is_open |= item.is_open
            if arrays.is_numeric(cells[name].type):
                ends = (np.where(np.isfinite(x), x, arrays.floats(cells[name])) for x in bounds)
                others.append([result(cells | {name: arrays.from_floats(end)}) for end in ends])
    return others, is_open


def _limits(nominal: Any, others: list[list[Any]], is_open: Mask) -> tuple[Floats, Floats] | None:
    """Each list in `others` has the results of moving one input. Their effects add up."""
    if not arrays.is_numeric(nominal.type):
        prints = keyed.fingerprints(nominal) if others else None
        for other in (item for results in others for item in results):
            is_open = is_open | (keyed.fingerprints(other) != prints)
        return open_where(is_open)
    if not others:
        return open_where(is_open)
    low = high = middle = arrays.floats(nominal)
    for results in others:
        moved = np.array([arrays.floats(item) for item in results])
        is_open = is_open | (np.isnan(moved) != np.isnan(middle)).any(axis=0)
        with np.errstate(invalid="ignore"):
            low = low + np.minimum(moved.min(axis=0) - middle, 0)
            high = high + np.maximum(moved.max(axis=0) - middle, 0)
    return np.where(is_open, -np.inf, low), np.where(is_open, np.inf, high)


def truth(run: StepContext, table: Table, text: str) -> tuple[Mask, Mask | None, Trail]:
    """Where a condition holds, and where it may go either way."""
    found = evaluate(run, table, text)
    if not (pa.types.is_boolean(found.array.type) or pa.types.is_null(found.array.type)):
        raise ExpressionRefused(f"{text!r} is not a condition", fix="compare it with a value")
    return arrays.mask(found.array.cast(pa.bool_())), found.is_open, found.trail


def summarise(run: StepContext, table: Table, text: str, groups: Rows, count: int) -> Column:
    """A formula of statistics, for each of `count` groups. A group may have no rows."""
    expression, operands = bound(run, table, text)
    offer_variants(run, expression, of_columns=bool(operands))
    top = exp.Paren(this=expression.tree.copy())
    trail = run.trail(table.trail, *(item.trail for item in operands.values()))
    statistics = {}
    for index, node in enumerate(syntax.aggregate_calls(top)):
        statistics[f"({index})"] = _statistic(run, table, node.copy(), operands, groups, count)
        node.replace(exp.column(f"({index})"))
    outer = Expression(text, top.this)
    for name in (name for name in outer.columns if name not in statistics):
        first = call("first", exp.column(name))  # a key, or a value that is the same in the group
        statistics[name] = _statistic(run, table, first, operands, groups, count)
    if isinstance(top.this, exp.Column):
        return replace(statistics[top.this.name], trail=trail)
    return _evaluate(run, outer, statistics, count, None, trail)


def _statistic(
    run: StepContext,
    table: Table,
    node: Any,
    operands: Mapping[str, Column],
    groups: Rows,
    count: int,
) -> Column:
    called = node.this if isinstance(node, exp.Filter) else node
    used = {name: operands[name] for name in Expression("", node).columns}
    function = chosen_function(run, called)
    cells = {name: item.values for name, item in used.items()}
    cells[_GROUP] = arrays.from_numpy(groups)
    is_zero_when_empty = function.startswith("count") or (
        function == "sum" and not run.options.get("empty_sum_is_null")
    )

    def result(cells: Mapping[str, Any], rows: Rows | None = None) -> Any:
        if rows is not None:
            cells = {name: arrays.take(cell, rows) for name, cell in cells.items()}
        sql = f"SELECT c{len(used)} AS g, {_sql(run, node, cells)} AS value FROM cells GROUP BY 1"
        found = database.select(sql, cells=_registered(cells, len(cells[_GROUP])))
        at = np.full(count, -1)
        at[arrays.integers(found["g"])] = np.arange(len(found["g"]))
        values = arrays.take_or_null(found["value"], at)
        if function == "sum" and values.null_count and is_zero_when_empty:
            run.usual("the sum of no values is null", empty_sum_is_null=True)
        if is_zero_when_empty and values.null_count:
            return arrays.from_numpy(np.nan_to_num(arrays.floats(values))).cast(values.type)
        return values

    nominal = result(cells)
    others, is_open = _at_limits(result, cells, used, table.size)
    if table.doubt and function in _MONOTONE:
        others.append([result(cells, np.flatnonzero(~table.optional))])
    elif table.doubt:
        is_open |= table.optional
    open_groups = np.bincount(groups[is_open], minlength=count) > 0
    return Column(nominal, Trail(), limits=_limits(nominal, others, open_groups))


def chosen_function(run: StepContext, called: Any) -> str:
    """Offer the statistics that are easily taken for this one, and apply the one being tried."""
    name: str = called.name
    if name == "std":
        run.usual("the standard deviation is the population's", function=(name, "stddev_pop"))
    confused = {
        "sum": ("mean", "count", "first", "max"),
        "mean": ("sum", "median"),
        "median": ("mean",),
        "weighted_mean": ("mean",),
        "count_distinct": ("count",),
        "min": ("max",),
        "max": ("min", "sum"),
    }
    for other in confused.get(name, ()):
        run.mistake(f"it is the {other}, not the {name.replace('_', ' ')}", function=(name, other))
    before, after = run.options.get("function", ("", ""))
    if name == before:
        called.set("this", after)
        called.set("expressions", called.expressions[:1])
    return str(called.name)

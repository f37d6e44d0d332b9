"""Replay aggregation, dissolving, pivots and queries."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise, takewhile
from typing import Any

import numpy as np
import pyarrow as pa
import shapely
from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

from oms_checks.core import limits
from oms_checks.core.errors import ExpressionRefused, LimitExceeded
from oms_checks.core.text import listing, plural, spelling, sql_name
from oms_checks.datasets import arrays, values
from oms_checks.datasets.arrays import Mask, Rows
from oms_checks.datasets.expressions import binding, database, syntax
from oms_checks.steps.operations.formulas import Formula, statistic_named
from oms_checks.steps.operations.layers import Dissolve
from oms_checks.steps.operations.tables import Aggregate, Pivot, Sql, Summarising
from oms_checks.steps.replay import formulas, measures, shapes
from oms_checks.steps.replay.columns import groups_of
from oms_checks.steps.replay.joining import key_pairs
from oms_checks.steps.replay.rows import concatenate
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.shapes import ShapeStore
from oms_checks.steps.replay.table import (
    Column,
    Doubt,
    Geometry,
    Table,
    Trail,
    Unknowable,
    choice_prints,
    open_where,
)

_MOST_PIVOTED = 1000  # columns


def statistics(
    run: StepContext,
    operation: Summarising,
    table: Table,
    groups: Rows,
    size: int,
    *,
    count: bool = False,
    keys: tuple[str, ...] = (),
) -> dict[str, Column]:
    """The step's statistics. With `count`, one that names none counts the rows."""
    found: dict[str, Column] = {}
    stated = [x for item in operation.formulas for x in _spelt_out(item, table, keys)]
    if count and not stated:
        stated = [Formula(None, "count()")]
    for item in stated:
        try:
            if _is_of_results(item, found):
                column = formulas.evaluate(run, Table(size, found, None, table.trail), item.text)
            else:
                column = formulas.summarise(run, table, item.text, groups, size)
        except Unknowable as error:
            column = Column(None, replace(run.trail(), obstacle=error.obstacle))
        name = item.name if item.name and item.name not in (*found, *keys) else None
        label = name or re.sub(r"\W+", "_", item.text).strip("_")
        found[label] = replace(column.named(item.name and item.is_declared), meaning=item.text)
    return found


def _is_of_results(item: Formula, earlier: dict[str, Column]) -> bool:
    """Whether it is a formula of the step's earlier statistics."""
    with suppress(ExpressionRefused):
        used = syntax.formula(item.text)
        return used.is_row_by_row and bool(set(used.columns) & set(earlier))
    return False


def _spelt_out(item: Formula, table: Table, keys: tuple[str, ...]) -> list[Formula]:
    if every := re.fullmatch(r"((?!count\()\w+)\(\*\)", item.text):
        return [
            Formula(name, f"{every[1]}({sql_name(name)})", False)
            for name, column in table.columns.items()
            if name not in keys
            and column.array is not None
            and arrays.is_numeric(column.array.type)
        ]
    if item.name and item.text == f"count({sql_name(item.name)})" and not table.find(item.name):
        return [Formula(item.name, "count()")]  # as in {n: count}
    return [item]


def _group_keys(
    operation: Aggregate, run: StepContext, table: Table
) -> tuple[tuple[str, ...], bool]:
    """The keys, and whether they are a guess: unless the step names them, what the output keeps."""
    if operation.group_by:
        return tuple(map(table.name_of, operation.group_by)), False
    used = {name for item in operation.formulas for name in re.findall(r"\w+", item.text)}
    kept = tuple(
        name
        for name in table.columns
        if spelling(name, run.delivered.columns) and name not in (*used, *operation.writes, "fid")
    )
    if kept and not isinstance(operation, Dissolve) and run.delivered.size > 1:
        return kept, True
    return (), False


@executes
def _aggregate(operation: Aggregate, run: StepContext, table: Table) -> Table:
    keys, is_guess = _group_keys(operation, run, table)
    trail = run.trail(table.trail, *(table[name].trail for name in keys), is_guess=is_guess)
    if any((mask := table[name].is_open) is not None and mask.any() for name in keys):
        reason = "some rows lie on the border between two of its groups"
        raise run.cannot_follow(reason)
    table = replace(table, trail=trail)
    if run.others:
        return _onto_target(operation, run, table, keys)
    is_null = np.any([arrays.nulls(table[name].values) for name in keys], axis=0)
    if is_null.any() and operation.dropna:
        table = table.where(~is_null, trail)
    elif is_null.any():
        rows = plural(int(is_null.sum()), "row")
        run.mistake(f"it drops the {rows} whose {listing(keys)} is null", dropna=True)
    groups = groups_of(table, keys)
    firsts = np.unique(groups, return_index=True)[1]
    columns = {name: replace(table.columns[name].take(firsts), is_declared=False) for name in keys}
    size = len(firsts) if keys else 1
    if unused := _empty_groups(run, table, keys):
        columns = {
            name: replace(item, array=concatenate([item.values, more]), rows=None, limits=None)
            for (name, item), more in zip(columns.items(), unused, strict=True)
        }
        size += len(unused[0])
    is_dissolve = isinstance(operation, Dissolve)
    columns |= statistics(run, operation, table, groups, size, count=not is_dissolve, keys=keys)
    is_sure = np.bincount(groups, ~table.optional, size) > 0
    doubt = Doubt.either_way(~is_sure & (np.arange(size) < len(firsts)) & bool(keys) & (not unused))
    dropped = _firsts(run, table, groups, size, columns)
    found = Table(size, columns, None, trail, keys, doubt, dropped=dropped)
    if not is_dissolve:
        return found
    geometry = union_by_group(run, table.shapes.to(run.plane(table.shapes)), groups, size)
    has_doubt = np.bincount(groups, table.optional, size) > 0
    unknown = has_doubt if has_doubt.any() else None
    geometry = replace(geometry, trail=run.trail(geometry.trail, trail), unknown=unknown)
    return replace(found, geometry=geometry, columns={**found.dropped, **columns}, dropped={})


def _firsts(
    run: StepContext, table: Table, groups: Rows, size: int, taken: dict[str, Column]
) -> dict[str, Column]:
    """The other columns' first values, which an output may keep. Any of a group's may do."""
    found = {}
    wanted = " ".join(map(str, run.later)) + " " + " ".join(run.delivered.columns)
    for name, column in table.columns.items():
        if name in taken or column.array is None or name.lower() not in wanted.lower():
            continue
        known = np.flatnonzero(~arrays.nulls(column.values))
        rows = np.full(size, -1)
        rows[groups[known[::-1]]] = known[::-1]
        distinct = database.group_numbers([arrays.from_numpy(groups), column.values], table.size)
        firsts = np.unique(distinct[known], return_index=True)[1]
        is_mixed = np.bincount(groups[known][firsts], minlength=size) > 1
        trail = run.trail(column.trail, table.trail, is_guess=bool(is_mixed.any()))
        first = column.take(rows)
        found[name] = Column(first.values, trail, limits=first.bounds)
        if run.is_tolerant and is_mixed.any() and not first.bounds:
            found[name] = _any_of_group(found[name], column.values, groups, is_mixed)
    return found


def _any_of_group(first: Column, cells: pa.Array, groups: Rows, is_mixed: Mask) -> Column:
    """Fractions may be delivered rounded, so they only have to lie within their group's range."""
    if not pa.types.is_floating(cells.type):
        return replace(first, limits=open_where(is_mixed), choices=choice_prints(groups, cells))
    low, high = np.full((2, len(is_mixed)), np.nan)
    np.fmin.at(low, groups, arrays.floats(cells))
    np.fmax.at(high, groups, arrays.floats(cells))
    return replace(first, limits=(low, high))


def _empty_groups(run: StepContext, table: Table, keys: tuple[str, ...]) -> list[pa.Array]:
    """The keys of the zones that a join matched with nothing, if they are to be listed."""
    columns = [table.columns[name] for name in keys]
    home = columns[0].home if columns else None
    if home is None or any(item.home is not home for item in columns):
        return []
    names = tuple(item.home_name for item in columns)
    rows = np.unique(groups_of(home, names), return_index=True)[1]
    used = np.unique(groups_of(table, keys), return_index=True)[1]
    unused = np.delete(rows, key_pairs(run, home.take(rows), table.take(used), names, keys).left)
    if len(unused):
        run.usual("groups with no rows are listed too", with_empty_groups=True)
    if not (len(unused) and run.options.get("with_empty_groups")):
        return []
    return [home[name].take(unused).values for name in names]


def _onto_target(
    operation: Aggregate, run: StepContext, table: Table, keys: tuple[str, ...]
) -> Table:
    [target] = run.others
    pairs = key_pairs(run, table, target, keys, keys)
    members = table.take(pairs.left)
    columns = statistics(run, operation, members, pairs.right, target.size, count=True, keys=keys)
    return replace(target.with_columns(columns), trail=run.trail(target.trail), key=keys)


def union_by_group(
    run: StepContext, geometry: Geometry, groups: Rows | None = None, size: int = 1
) -> Geometry:
    """The union of each group's shapes."""
    groups = np.zeros(len(geometry), np.int64) if groups is None else groups
    order = np.argsort(groups, kind="stable")
    edges = np.searchsorted(groups[order], np.arange(size + 1))
    store = ShapeStore()
    for start in range(0, size, 1024):
        own = edges[start : start + 1025]
        found = shapes.repair_shapes(geometry.get(order[own[0] : own[-1]]))
        unions = []
        for first, end in pairwise((own - own[0]).tolist()):
            run.spend()
            unions.append(shapely.union_all(found[first:end]) if end > first else None)
        store.add(shapes.pack(arrays.objects(unions)))
    return geometry.with_store(store.open())


@executes
def _pivot(operation: Pivot, run: StepContext, table: Table) -> Table:
    keys = tuple(map(table.name_of, operation.index))
    trail = run.trail(table.trail, *(table[name].trail for name in (*keys, operation.columns)))
    table = replace(table, trail=trail)
    groups, classes = groups_of(table, keys), groups_of(table, (operation.columns,))
    firsts, examples = (np.unique(item, return_index=True)[1] for item in (groups, classes))
    if len(examples) > _MOST_PIVOTED:
        message = f"it gives {len(examples):,} columns, and the limit is {_MOST_PIVOTED:,}"
        raise LimitExceeded(message, fix="pivot on a column with fewer values")
    run.spend(len(firsts) * len(examples))
    function = statistic_named(operation.aggfunc) or ("sum" if operation.values else "count")
    text = f"{function}({sql_name(operation.values) if operation.values else ''})"
    cell = groups * len(examples) + classes
    size = len(firsts) * len(examples)
    cells = formulas.summarise(run, table, text, cell, size)
    is_empty = np.bincount(cell, minlength=size) == 0
    if run.stated("fill_value") is None:
        run.usual("a combination with no rows is 0", fill_value=0)
    fill = np.nan if operation.fill_value is None else float(operation.fill_value)
    numbers = np.where(is_empty, fill, values.as_numbers(cells.values, operation.values or text))
    cells = replace(cells, array=arrays.from_floats(numbers))
    columns = {name: table.columns[name].take(firsts) for name in keys}
    labels = values.as_text(table[operation.columns].take(examples).values).to_pylist()
    for index, label in enumerate(labels):
        column = cells.take(np.arange(len(firsts)) * len(examples) + index)
        columns[str(label)] = replace(column, is_unnamed=True)
    return Table(len(firsts), columns, None, trail, keys)


@executes
def _sql(operation: Sql, run: StepContext, table: Table) -> Table:
    """A shape passes through the query as a number: its input's, and its row's there."""
    if run.node.obstacle:
        raise run.cannot_follow(run.node.obstacle)
    tree, inputs = syntax.query(operation.query).tree, [table, *run.others]
    if others := [x for x in _tables_read(tree) if x.lower() not in map(str.lower, run.names)]:
        fix = f"read only the step's inputs: {listing(run.names)}"
        raise ExpressionRefused(f"it reads {others[0]!r}, which is not one of its inputs", fix=fix)
    named = {item.name.lower() for item in tree.find_all(exp.Identifier)}
    tables, trails = {}, list[Trail]()
    for index, (name, item) in enumerate(zip(run.names, inputs, strict=True)):
        if item.more_columns:
            raise Unknowable(item.more_columns)
        used = {n: c for n, c in item.columns.items() if n.lower() in named or tree.find(exp.Star)}
        cells = {n: column.values for n, column in used.items()}
        numbers = arrays.from_numpy(np.arange(item.size) * len(inputs) + index)
        if item.geometry is not None:
            cells |= dict.fromkeys(("geometry", *named & {"geom"}), numbers)
            for measure in sorted(name for name in named if name.startswith("$")):
                used[measure] = measures.operand(run, item.geometry, measure)
                cells[measure] = used[measure].values
        tables[name] = cells or {"#": numbers}
        trails += [item.trail, *(column.trail for column in used.values())]
    found = database.select(binding.to_sql(tree, None), limits.SQL_STEP_SECONDS, **tables)
    size = len(next(iter(found.values())))
    is_guess = bool(tree.find(exp.Limit)) or any(item.doubt for item in inputs)
    trail, geometry = run.trail(*trails, is_guess=is_guess), None
    for name in found.keys() & {"geometry", "geom"}:
        cells = found.pop(name)
        numbers = np.where(arrays.nulls(cells), -1, arrays.integers(cells))
        owners = np.unique(numbers[numbers >= 0] % len(inputs))
        if len(owners) < 2:
            owner = inputs[owners[0] if len(owners) else 0].geometry
            geometry = None if owner is None else owner.take(numbers // len(inputs))
    columns = {
        name: Column(cells, trail, is_declared=not tree.is_star and name in tree.named_selects)
        for name, cells in found.items()
        if name[:1] not in "$#"
    }
    key = tuple(name for name in table.key if name in columns)
    return Table(size, columns, geometry, trail, key, order=_order_of(tree, columns))


def _tables_read(tree: Any) -> list[str]:
    """The names that no WITH defines where they stand."""
    own = {
        id(item)
        for scope in traverse_scope(tree)
        for item in scope.tables
        if item.name.lower() in map(str.lower, scope.cte_sources)
    }
    return [item.name for item in tree.find_all(exp.Table) if id(item) not in own]


def _order_of(tree: Any, columns: dict[str, Column]) -> tuple[tuple[str, bool], ...]:
    """Its ORDER BY, as far as that names columns of the result."""
    keys = tree.args["order"].expressions if tree.args.get("order") else []
    named = takewhile(lambda key: isinstance(key.this, exp.Column) and key.name in columns, keys)
    return tuple((key.name, bool(key.args.get("desc"))) for key in named)

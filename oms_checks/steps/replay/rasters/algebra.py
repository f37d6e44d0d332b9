"""Replay what works cell by cell: reading, formulas and classes."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sqlglot import exp

from oms_checks.core.errors import ColumnMissing, ExpressionRefused
from oms_checks.core.text import listing, spelling
from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.expressions import binding, database, syntax
from oms_checks.datasets.expressions.functions import ValueType
from oms_checks.datasets.expressions.spelling import ORDERINGS, TESTS
from oms_checks.datasets.rasters.grid import Grid, Window
from oms_checks.steps.operations.formulas import literal
from oms_checks.steps.operations.rasters import RasterCalculate, ReadRaster, Reclassify
from oms_checks.steps.replay import columns, formulas
from oms_checks.steps.replay.rasters import warping
from oms_checks.steps.replay.rasters.cells import Cells, Reader, alike, as_read, as_result
from oms_checks.steps.replay.rasters.tallies import Tally, needs_values, tally_of
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.table import Table
from oms_checks.steps.units import unit_in

_SINGLE = 2e-7  # pipelines often work in single precision
_BAND = re.compile(r"(?i)(?:(\w+)[@_]|)(?:b|band_?|(?<=@))(\d+)")


@executes
def _read(operation: ReadRaster, run: StepContext, table: Table) -> Table:
    if not table.raster and not operation.model_fields_set:
        return table
    cells = as_read(run, table.cells)
    return as_result(run, replace(cells, trail=run.trail(cells.trail)))


def cell_area(grid: Grid, name: str) -> Reader | None:
    """`cell_area` is in square metres, and `cell_area_ha` in hectares."""
    if not re.match("(?i)(cell|pixel)_area", name):
        return None
    size = unit.metres if (unit := unit_in(name)) else 1

    def read(window: Window, _: bool) -> Floats:
        width, height = grid.true_cell_m(window.row + np.arange(window.height, dtype=float))
        return np.broadcast_to((width * height / size)[None, :, None], (1, *window.shape))

    return read


def formula_reader(run: StepContext, tree: Any, operands: Mapping[str, Reader]) -> Reader:
    """A cell has no value where an operand has none, unless the formula says what it has then."""
    if isinstance(tree, exp.Column):
        return operands[tree.name]
    names = {name: (f"c{index}", ValueType.NUMBER) for index, name in enumerate(operands)}
    calls = {node.name for node in tree.find_all(exp.Anonymous)}
    minds_nulls = bool(tree.find(exp.Is) or calls & {"coalesce", "is_null", "not_null"})
    as_false = bool(run.options.get("nodata_is_false"))
    ties = _inexact_thresholds(run, tree)
    sql = binding.to_sql(tree, names, nulls_as_in_pandas=as_false, forgive_noise=bool(ties))
    has_threshold = bool(tree.find(*ORDERINGS, exp.Between) or calls & {"round", "floor"})

    def read(window: Window, is_loose: bool) -> Floats:
        stacks = alike([reader(window, is_loose) for reader in operands.values()])
        for tie in ties:
            stacks = [np.where(np.abs(x - tie) <= _SINGLE * abs(tie), tie, x) for x in stacks]
        if is_loose and has_threshold:
            stacks = [_with_noise(x, sign=(-1) ** index) for index, x in enumerate(stacks)]
        cells = {f"c{n}": arrays.from_floats(x.ravel()) for n, x in enumerate(stacks)}
        found = database.select(f"SELECT CAST({sql} AS DOUBLE) AS x FROM cells", cells=cells)
        values = arrays.floats(found["x"]).reshape(stacks[0].shape)
        if minds_nulls or as_false:
            return values
        return np.where(np.isnan(sum(stacks)), np.nan, values)

    read(Window(0, 0, 1, 1), False)  # so that a fault in the formula is this step's
    return read


def _inexact_thresholds(run: StepContext, tree: Any) -> list[float]:
    """Stored in single precision, 0.2 is a little more than 0.2. A pipeline never sees that."""
    sides = (side for test in tree.find_all(*TESTS) for side in test.iter_expressions())
    numbers = [float(side.to_py()) for side in sides if side.is_number]
    inexact = [number for number in numbers if float(np.float32(number)) != number]
    if inexact:
        run.usual("a value within single precision of a threshold lies on it", is_single=True)
    return inexact if run.options.get("is_single") else []


def _with_noise(stack: Floats, sign: int) -> Floats:
    noise = np.where(stack[:1] % 1 == 0, 0, sign * _SINGLE * stack[:1])
    return np.concatenate([stack, stack[:1] + noise, stack[:1] - noise])


def _operand(operation: RasterCalculate, inputs: dict[str, Cells], name: str) -> Reader:
    first = next(iter(inputs.values()))
    letters = dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", inputs.values(), strict=False))
    if name in operation.bands:
        return first.bands[first.band_name(operation.bands[name])]
    if own := spelling(name, inputs):
        return inputs[own].first
    for cells in inputs.values():
        if own := spelling(name, cells.bands):
            return cells.bands[own]
    if (band := _BAND.fullmatch(name)) and (not band[1] or band[1] in inputs):
        cells = inputs[band[1]] if band[1] else first
        return cells.bands[cells.band_name(int(band[2]))]
    if name in letters or (name.lower() in ("value", "x") and len(inputs) == 1):
        return letters.get(name, first).first
    if area := cell_area(first.grid, name):
        return area
    known = listing([*inputs, *operation.bands, *first.bands], most=12)
    raise ColumnMissing(f"there is no raster or band {name!r}", fix=f"name one of {known}")


@executes
def _calculate(operation: RasterCalculate, run: StepContext, table: Table) -> Table:
    first, *others = (
        as_read(run, item.cells, all_bands=operation.band is None) for item in (table, *run.others)
    )
    others = [warping.align_to_grid(run, item, first.grid) for item in others]
    inputs = dict(zip(run.names, (first, *others), strict=False))
    text = operation.expression
    text = text if operation.decimals is None else f"round({text}, {operation.decimals})"
    expression = syntax.formula(text)
    if not expression.columns:
        raise ExpressionRefused("its formula reads no raster", fix="name one in it")
    operands = {name: _operand(operation, inputs, name) for name in expression.columns}
    formulas.offer_variants(run, expression, of_columns=False)
    tree = exp.Paren(this=formulas.as_tried(run, expression.tree.copy()))
    for node in syntax.aggregate_calls(tree):
        reader = statistic_reader(run, node, operands)
        tally = tally_of(reader, first.grid, keeps_values=needs_values(node))
        node.replace(exp.Literal.number(tally.statistic(node)))
    if tree.find(*TESTS):
        run.mistake("cells with no data were given a value", nodata_is_false=True)
    used = {x: operands[x] for x in syntax.Expression("", tree).columns} or operands
    made = Cells(
        first.grid,
        {"band_1": formula_reader(run, tree.this, used)},
        run.trail(*(item.trail for item in inputs.values())),
        is_continuous=not tree.find(*TESTS),
        is_exact=all(item.is_exact for item in inputs.values()),
    )
    return as_result(run, made)


def statistic_reader(run: StepContext, node: Any, operands: Mapping[str, Reader]) -> Reader:
    """The values of which a call such as `sum(x) FILTER (WHERE test)` is taken."""
    called = node.this if isinstance(node, exp.Filter) else node
    if called.name not in Tally.STATISTICS:
        raise run.cannot_follow(f"{called.name} is not replayed on a raster")
    value = called.expressions[0].copy() if called.expressions else exp.column(next(iter(operands)))
    if isinstance(node, exp.Filter):
        value = exp.Case(ifs=[exp.If(this=node.expression.this.copy(), true=value)])
    used = syntax.Expression("", exp.Paren(this=value.copy())).columns
    first = next(iter(operands))  # its cells with no data count in no statistic
    if isinstance(value, exp.Column) and value.name != first and "area" in value.name:
        value = exp.Paren(this=value)
    return formula_reader(run, value, {name: operands[name] for name in (first, *used)})


@executes
def _reclassify(operation: Reclassify, run: StepContext, table: Table) -> Table:
    cells = as_read(run, table.cells)
    if operation.method != "breaks":
        raise run.cannot_follow("on a raster, we replay only stated breaks")
    if operation.ranges:
        tests = _ranges(operation, run)
    elif operation.mapping:
        tests = [(f"value = {literal(old)}", new) for old, new in operation.mapping.items()]
    else:
        tests = columns.classes(operation, run, table, "value")
    if any(isinstance(label, str) for _, label in tests):
        run.usual("the classes are numbered from 0", first_class=0)
        start = run.options.get("first_class", 1)
        tests = [(test, start + index) for index, (test, _) in enumerate(tests)]
    otherwise = literal(operation.default)
    if operation.default is None:
        run.usual("a value with no class stays", otherwise="value")
        run.usual("a value with no class becomes 0", otherwise="0")
    run.mistake("cells with no data were given a class", nodata_is_false=True, otherwise="0")
    cases = " ".join(f"WHEN {test} THEN {literal(label)}" for test, label in tests)
    tree = syntax.formula(f"CASE {cases} ELSE {run.options.get('otherwise', otherwise)} END").tree
    classes = {"band_1": formula_reader(run, tree, {"value": cells.first})}
    made = Cells(cells.grid, classes, run.trail(cells.trail), is_exact=cells.is_exact)
    return as_result(run, made)


def _ranges(operation: Reclassify, run: StepContext) -> list[tuple[str, Any]]:
    is_left = operation.closed != "right"
    columns.offer_other_side(run, is_left)
    strict, inclusive = [], []
    for low, high, label in operation.ranges:
        sides = ((">=", low), ("<=", high))
        ends = [
            f"value {sign} {end!r}" for sign, end in sides if end is not None and np.isfinite(end)
        ]
        inclusive.append((" AND ".join(ends) or "TRUE", label))
        strict.append((inclusive[-1][0].replace(*(("<=", "<") if is_left else (">=", ">"))), label))
    return strict + inclusive  # an end that no other range shares is inside its own

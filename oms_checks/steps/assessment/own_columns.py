"""After a step that we cannot follow, check later steps against the output's own columns."""

from collections.abc import Iterator
from dataclasses import replace

from oms_checks.datasets import arrays, keyed
from oms_checks.datasets.expressions.database import row_numbers
from oms_checks.datasets.expressions.syntax import formula
from oms_checks.steps.assessment.search import Search
from oms_checks.steps.graph import Node
from oms_checks.steps.operations import columns, geometry, layers, raster_tables, rows
from oms_checks.steps.products import Product
from oms_checks.steps.replay.engine import Replay
from oms_checks.steps.replay.table import Column, Table, Trail

_NUMBER = "(number)"
_ROW_BY_ROW = (
    *(
        columns.Calculate,
        columns.Classify,
        columns.Normalise,
        columns.Round,
        rows.Rank,
        rows.Filter,
    ),
    *(geometry.Measuring, geometry.Coordinates, layers.SummariseWithin, layers.SelectByLocation),
    *(raster_tables.ZonalStatistics, raster_tables.Sample),
)
_IN_PLACE = (columns.FillNulls, columns.Cast, columns.Rename, rows.ApplyOverride)


def searches(product: Product, delivered: Table) -> Iterator[tuple[Node, Search]]:
    """For each such step, its replay on the output itself, without the columns that it writes."""
    line = product.main_line
    later: list[Node] = []
    for before, origin in zip(line[-2::-1], line[:0:-1], strict=True):
        node = origin.node
        assert node
        if node.obstacle or any(x.regroups or isinstance(x, _IN_PLACE) for x in node.operations):
            return
        if all(isinstance(item, _ROW_BY_ROW) for item in node.operations):
            start, target = _tables(delivered, node, later)
            search = Search(Replay(product, origin, target, start={before: start}), False)
            if _is_sound(search, start, node, later):
                search.run()
                yield node, search
        later.append(node)


def _tables(delivered: Table, node: Node, later: list[Node]) -> tuple[Table, Table]:
    """What the step is given, and what it should make of that. A row's number is its key."""
    number = {_NUMBER: Column(row_numbers(delivered.size), Trail(source=_NUMBER))}
    changed = {delivered.find(name) for item in later for name in item.writes}
    own = {delivered.find(name) for name in node.writes}
    operands = {
        name: _before_rounding(column)
        for name, column in delivered.columns.items()
        if name not in changed | own
    }
    is_reshaped = any(item.reshapes for step in later for item in step.operations)
    shapes = None if is_reshaped else delivered.geometry
    start = Table(delivered.size, operands | number, shapes, Trail(), (_NUMBER,))
    made = {n: item for n, item in delivered.columns.items() if n in own - changed}
    return start, Table(delivered.size, made | number, None, Trail())


def _before_rounding(column: Column) -> Column:
    if not arrays.is_numeric(column.array.type):
        return column
    numbers = arrays.floats(column.values)
    room = keyed.rounding_error(numbers) if (numbers % 1 > 0).any() else 0
    return replace(column, limits=(numbers - room, numbers + room)) if room else column


def _is_sound(search: Search, start: Table, node: Node, later: list[Node]) -> bool:
    """A rank or a share of the total cannot be worked out from the rows that are left."""
    found = search.first
    if any(result.errors or result.table.more_columns for result in found.replay.results.values()):
        return False
    is_chosen = any(item.chooses_rows for step in later for item in step.operations)
    made = [part.trail for part in found.comparison.parts.values() if part.trail.node]
    if any(item.chooses_rows for item in node.operations):
        filters = (item for item in node.operations if isinstance(item, rows.Filter))
        return all(formula(item.expression).is_row_by_row for item in filters)
    return not (is_chosen and any(start.trail in trail.ancestors for trail in made))

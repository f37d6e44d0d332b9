"""What is still known of a table after a step that we cannot follow."""

from dataclasses import replace

from oms_checks.datasets.expressions.functions import GEOMETRY_NAMES
from oms_checks.steps.graph import Node
from oms_checks.steps.operations.base import Group, Operation
from oms_checks.steps.operations.columns import Cast, FillNulls, Round
from oms_checks.steps.operations.layers import Custom
from oms_checks.steps.operations.rows import ApplyOverride
from oms_checks.steps.replay.table import Column, Obstacle, Table, Trail


def nothing_known(obstacle: Obstacle) -> Table:
    return Table(0, {}, None, _presumed(Trail(), obstacle), more_columns=obstacle)


def _presumed(trail: Trail, obstacle: Obstacle) -> Trail:
    return trail.but(obstacle=trail.obstacle or obstacle, is_presumed=True)


def _surviving(trail: Trail, obstacle: Obstacle) -> Trail:
    """An unknown step may well edit a source's column, and seldom one that a step has computed."""
    if trail.node is None:
        return _presumed(trail, obstacle)
    return trail.but(obstacle=trail.obstacle or obstacle, is_guess=True)


def _without(
    table: Table, names: tuple[str, ...], obstacle: Obstacle, is_declared: bool = False
) -> Table:
    unknown = Column(None, Trail(obstacle.node, obstacle=obstacle), is_declared=is_declared)
    return table.with_columns({table.find(name) or name: unknown for name in names})


def _with_presumed_shapes(table: Table, obstacle: Obstacle) -> Table:
    if table.geometry is None:
        return table
    trail = _presumed(table.geometry.trail, obstacle)
    return replace(table, geometry=replace(table.geometry, trail=trail))


def after_unknown_work(table: Table, obstacle: Obstacle, writes: tuple[str, ...] = ()) -> Table:
    """It may have done anything. What is still equal in the output is checked."""

    def surviving(column: Column) -> Column:
        return replace(column, trail=_surviving(column.trail, obstacle), is_declared=False)

    columns = {name: surviving(column) for name, column in table.columns.items()}
    dropped = {name: surviving(column) for name, column in table.dropped.items()}
    table = replace(table, columns=columns, dropped=dropped, order=(), raster=None)
    table = replace(table, trail=_presumed(table.trail, obstacle), more_columns=obstacle)
    return _without(_with_presumed_shapes(table, obstacle), writes, obstacle)


def after_step(table: Table, node: Node, obstacle: Obstacle) -> Table:
    """A custom step is held to what it says that it leaves alone."""
    if not (custom := node.find(Custom)) or table.raster:
        return after_unknown_work(table, obstacle, node.writes)
    columns = tuple(name for name in custom.written if name.lower() not in GEOMETRY_NAMES)
    if not custom.written:
        found = after_unknown_work(table, obstacle)
    else:
        found = _without(replace(table, order=()), columns, obstacle, is_declared=True)
        if len(columns) < len(custom.written):
            found = replace(_with_presumed_shapes(found, obstacle), more_columns=obstacle)
    rows = table.trail if custom.keeps_rows else _presumed(table.trail, obstacle)
    return replace(found, trail=rows)


def after_operation(table: Table, operation: Operation, obstacle: Obstacle) -> Table:
    """We know what kind of thing the operation does, but could not do it."""
    if table.raster or operation.gives_raster:
        return nothing_known(obstacle)
    if operation.regroups or isinstance(operation, Cast | FillNulls | Round | ApplyOverride):
        found = after_unknown_work(table, obstacle, operation.writes)
        columns = {
            n: replace(x, trail=_presumed(x.trail, obstacle)) for n, x in found.columns.items()
        }
        trail = found.trail if operation.regroups or operation.chooses_rows else table.trail
        return replace(found, columns=columns, trail=trail)
    table = _without(table, operation.writes, obstacle)
    if operation.chooses_rows:
        table = replace(table, trail=_presumed(table.trail, obstacle))
    if operation.reshapes or operation.group is Group.GEOMETRY:
        table = _with_presumed_shapes(table, obstacle)
    return replace(table, order=(), more_columns=table.more_columns or obstacle)


def delivered_result(table: Table, obstacle: Obstacle) -> Table:
    """A step's own result, read from the file in which the pipeline left it."""

    def trail() -> Trail:
        return Trail(obstacle.node, obstacle=obstacle, is_given=True)

    columns = {name: replace(item, trail=trail()) for name, item in table.columns.items()}
    geometry = None if table.geometry is None else replace(table.geometry, trail=trail())
    raster = table.raster and replace(table.raster, trail=trail())
    return replace(table, columns=columns, geometry=geometry, trail=trail(), raster=raster)

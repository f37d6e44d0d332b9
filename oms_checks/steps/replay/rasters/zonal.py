"""Replay statistics of a raster's cells, in each zone or in all."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely
from rasterio.features import rasterize
from sqlglot import exp

from oms_checks.core import limits
from oms_checks.core.errors import ExpressionRefused, LimitExceeded
from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.expressions import syntax
from oms_checks.datasets.rasters.grid import Grid, Window
from oms_checks.datasets.scanning import side_by_side
from oms_checks.steps.operations.formulas import Formula
from oms_checks.steps.operations.raster_tables import (
    OfCells,
    RasterStatistics,
    Tabulate,
    ZonalStatistics,
)
from oms_checks.steps.replay import formulas, shapes
from oms_checks.steps.replay.measures import scale_column
from oms_checks.steps.replay.rasters import class_zones
from oms_checks.steps.replay.rasters.algebra import cell_area, statistic_reader
from oms_checks.steps.replay.rasters.cells import (
    Cells,
    Reader,
    alike,
    as_read,
    split,
    without_open_ends,
)
from oms_checks.steps.replay.rasters.class_zones import Request
from oms_checks.steps.replay.rasters.tallies import Tally, needs_values, tally_of
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.table import Column, Table, Trail
from oms_checks.steps.units import unit_in

_RULES = {
    "centre": "the cells whose centre is in the zone count",
    "touched": "all cells that the zone touches count",
    "fraction": "each cell counts by the fraction that the zone covers",
}
_SINGLE = 5e-6  # by which a sum in single precision may be off


def _rule(run: StepContext, operation: ZonalStatistics | Tabulate) -> str:
    for rule in (name for name in _RULES if name != (operation.cells or "centre")):
        run.alternative("cells", _RULES[rule], cells=rule)
    if run.stated("cells") in (None, "centre"):
        run.usual(
            "in a zone of one cell or less, cells count by fractions, as in QGIS", cells="qgis"
        )
    if not run.stated("cells") and not run.options.get("cells"):
        run.assume(_RULES["centre"])
    run.mistake("all cells in the zone's bounding box count", cells="centre", boxes=True)
    return operation.cells or "centre"


def _members(grid: Grid, window: Window, zone: Any, rule: str) -> tuple[Any, Floats | None]:
    """An index of the window's cells, row after row, and their weights unless each counts once."""
    part = grid.part(window)
    if rule != "fraction" or not zone.area:
        options = {"transform": part.transform, "all_touched": rule == "touched", "dtype": "uint8"}
        burnt = rasterize([zone], window.shape, **options)
        return burnt.ravel().view(bool), None
    from exactextract import exact_extract
    from exactextract.raster import NumPyRasterSource

    upright = shapely.transform(zone, lambda xy: part.cells_at(xy) * (1, -1))
    source = NumPyRasterSource(np.zeros(window.shape, np.int8), 0, -window.height, window.width, 0)
    feature = {"type": "Feature", "geometry": upright.__geo_interface__}
    [found] = exact_extract(source, feature, ["cell_id", "coverage"])
    return found["properties"]["cell_id"], found["properties"]["coverage"].astype(float)


def _in_zone(
    grid: Grid, requests: Sequence[Request], zone: Any, rule: str, is_loose: bool
) -> list[list[Tally]]:
    """For each request, a tally of each of the cells' possible values."""
    totals = [[Tally()] for _ in requests]
    around = Window(0, 0, 0, 0)
    if zone is not None and not zone.is_empty:
        around = grid.around(shapely.get_coordinates(zone.envelope), 1)
    for window in around.overlap(grid.whole).tiles(1024, 1024):
        chosen, weights = _members(grid, window, zone, "centre" if rule == "qgis" else rule)
        stacks = {reader: without_open_ends(reader(window, is_loose)) for reader in dict(requests)}
        for index, stack in enumerate(alike([stacks[reader] for reader, _ in requests])):
            found = [Tally.of(x.ravel()[chosen], weights, requests[index][1]) for x in stack]
            before = totals[index] * len(found) if len(totals[index]) == 1 else totals[index]
            totals[index] = [one + other for one, other in zip(before, found, strict=False)]
    if rule == "qgis" and max(item[0].count for item in totals) <= 1:
        return _in_zone(grid, requests, zone, "fraction", is_loose)
    return totals


def _tallies(
    run: StepContext, cells: Cells, zones: Table, requests: Sequence[Request], rule: str
) -> Iterator[tuple[int, list[list[Tally]]]]:
    """Zone by zone from north to south, so that each block of the file is decoded about once."""
    geometry, grid = zones.shapes.to(cells.grid.system), cells.grid
    boxes = np.nan_to_num(geometry.boxes)
    sizes = (np.abs(boxes[:, 2:] - boxes[:, :2]) / grid.cell).clip(0, (grid.width, grid.height))
    if sizes.prod(axis=1).sum() > limits.RASTER_VALUES:
        message = f"its zones overlap so much that they hold over {limits.RASTER_VALUES:,} cells"
        raise LimitExceeded(message, fix="use a coarser raster")
    is_loose = run.is_tolerant and not cells.is_exact

    def work(rows: Any) -> list[tuple[int, list[list[Tally]]]]:
        run.spend()
        found = shapes.repair_shapes(geometry.get(rows))
        found = shapely.envelope(found) if run.options.get("boxes") else found
        pairs = zip(rows.tolist(), found, strict=True)
        return [(row, _in_zone(grid, requests, zone, rule, is_loose)) for row, zone in pairs]

    order = np.lexsort((boxes[:, 0], -boxes[:, 3]))
    for batch in side_by_side(work, np.array_split(order, max(1, len(order) // 64))):
        yield from batch


def _stated(operation: OfCells) -> Iterator[tuple[str, Formula, Any]]:
    """Each column's name, its formula, and that formula's tree."""
    usual = [Formula(None, f"{name}(*)") for name in ("count", "sum", "mean", "min", "max")]
    for item in operation.formulas or usual:
        text = re.sub(r"\(\*\)", "(value)", item.text)
        label = item.name or operation.prefix + re.sub(r"\W+", "_", text.replace("(value", "("))
        yield label.strip("_"), item._replace(text=text), exp.Paren(this=syntax.formula(text).tree)


def _operand(run: StepContext, cells: Cells, name: str) -> Reader:
    """In a raster of one band, any name but a band's or `cell_area` means the cell's value."""
    if area := cell_area(cells.grid, name):
        return area
    if number := re.fullmatch(r"(?i)(?:b|band_?)(\d+)", name):
        return cells.bands.get(name) or cells.bands[cells.band_name(int(number[1]))]
    known = [*run.names, *cells.bands, *(x.step.operation or "" for x in cells.trail.nodes)]
    if (derived := re.match("slope|aspect", name)) and derived[0] not in " ".join(known).lower():
        raise run.cannot_follow(f"it names {name}, and no earlier step works that out")
    is_first = name == "value" or len(cells.bands) == 1
    return cells.first if is_first else cells.bands[cells.band_name(name)]


def _requests(run: StepContext, cells: Cells, calls: list[Any]) -> list[Request]:
    found: dict[str, Reader] = {}
    requests = []
    for node in calls:
        called = node.this if isinstance(node, exp.Filter) else node
        if called.name == "std":
            called.set("this", "std" if run.options.get("of_sample") else "stddev_pop")
            run.usual("the standard deviation is a sample's", of_sample=True)
        if called.name == "mode":
            run.usual("of equally frequent values, the highest is taken", last_mode=True)
        formulas.chosen_function(run, called)
        names = syntax.Expression("", node).columns
        operands = {"value": cells.first} | {name: _operand(run, cells, name) for name in names}
        inner = repr([called.expressions[:1], node.args.get("expression")])
        found.setdefault(inner, statistic_reader(run, node, operands))
        requests.append((found[inner], needs_values(node)))
    return requests


def _with_statistics(
    run: StepContext, operation: OfCells, cells: Cells, zones: Table | None, rule: str
) -> Table:
    try:
        stated = list(_stated(operation))
    except ExpressionRefused as error:
        raise run.cannot_follow(str(error)) from None
    calls = [node for *_, tree in stated for node in syntax.aggregate_calls(tree)]
    requests = _requests(run, cells, calls)
    distinct = [(reader, (reader, True) in requests) for reader in dict(requests)]
    places = [list(dict(distinct)).index(reader) for reader, _ in requests]
    if zones is None:
        if run.is_tolerant and not cells.is_exact:
            whole = _in_zone(cells.grid, distinct, cells.grid.outline, "centre", True)
        else:
            whole = [[tally_of(x, cells.grid, keeps_values=keeps)] for x, keeps in distinct]
        table, tallies = Table(1, {}, None, run.trail(cells.trail)), iter([(0, whole)])
        trail = table.trail
    elif zones.raster:
        table, rows = class_zones.by_class(run, cells, zones.raster, distinct)
        tallies, trail = enumerate(rows), table.trail
    else:
        table, tallies = zones, _tallies(run, cells, zones, distinct, rule)
        trail = run.trail(cells.trail, zones.shapes.trail)
    how = {"by_fraction": rule == "fraction", "last_mode": bool(run.options.get("last_mode"))}
    results, is_empty = np.full((3, len(calls), table.size), np.nan), np.zeros(table.size, bool)
    for row, found in tallies:
        is_empty[row] = not any(item[0].count for item in found)
        for index, (node, place) in enumerate(zip(calls, places, strict=True)):
            each = [tally.statistic(node, **how) for tally in found[place]]
            results[:, index, row] = each[0], np.fmin.reduce(each), np.fmax.reduce(each)
    if is_empty.any():
        run.usual("the sum of no cells is null", empty_sum_is_null=True)
    operands = _cell_areas(cells.grid, table, stated, trail)
    for index, node in enumerate(calls):
        if run.options.get("empty_sum_is_null") and node.name == "sum":
            results[:, index, is_empty] = np.nan
        values, low, high = results[:, index]
        operands[f"({index})"] = _column(run, values, low, high, trail)
        node.replace(exp.column(f"({index})", quoted=True))
    known = table.with_columns(operands)
    for name, item, tree in stated:
        column = formulas.evaluate(run, known, syntax.Expression(item.text, tree.this))
        table = table.with_columns({name: replace(column.named(item.name), meaning=item.text)})
    return table


def _cell_areas(grid: Grid, zones: Table, stated: list[Any], trail: Trail) -> dict[str, Column]:
    """Outside a statistic, `cell_area` is that of a cell in the middle of the zone."""
    names = {node.name for *_, tree in stated for node in tree.find_all(exp.Column)}
    readers = {name: reader for name in names if (reader := cell_area(grid, name))}
    rows = np.full(zones.size, grid.height // 2)
    if readers and zones.geometry is not None and grid.is_distorted:
        boxes = np.nan_to_num(zones.geometry.to(grid.system).boxes)
        rows = grid.cells_at((boxes[:, :2] + boxes[:, 2:]) / 2)[:, 1].clip(0, grid.height - 1)
    column = Window(0, 0, grid.height, 1)
    return {
        name: Column(arrays.from_floats(reader(column, False).ravel()[rows.astype(int)]), trail)
        for name, reader in readers.items()
    }


def _column(run: StepContext, values: Floats, low: Floats, high: Floats, trail: Trail) -> Column:
    room = np.where(values % 1 == 0, 0, _SINGLE * np.abs(values))
    room = np.where(np.abs(values) > 2**24, _SINGLE * np.abs(values), room)
    bounds = (low - room, high + room) if run.is_tolerant else None
    return Column(arrays.from_floats(values.copy()), trail, limits=bounds)


@executes
def _zonal(operation: ZonalStatistics, run: StepContext, table: Table) -> Table:
    if len(run.others) == 1 and not (table.raster and run.others[0].raster):
        cells, [zones] = split(run, table)
    else:
        tables = dict(zip(run.names, (table, *run.others), strict=True))
        zones = tables.pop(class_zones.name_of_zones(run, tables))
        cells = class_zones.as_bands(run, tables or {"value": zones})
    rule = "centre" if zones.raster else _rule(run, operation)
    return _with_statistics(run, operation, cells, zones, rule)


@executes
def _whole(operation: RasterStatistics, run: StepContext, table: Table) -> Table:
    return _with_statistics(run, operation, as_read(run, table.cells), None, "centre")


@executes
def _tabulate(operation: Tabulate, run: StepContext, table: Table) -> Table:
    cells, others = split(run, table)
    whole = class_zones.tally_of_classes(cells)
    area = cell_area(cells.grid, "cell_area")
    assert area

    def area_of(value: float) -> Reader:
        return lambda window, is_loose: (
            (cells.first(window, is_loose) == value) * area(window, False)
        )

    def count_of(value: float) -> Reader:
        return lambda window, is_loose: (cells.first(window, is_loose) == value) * 1.0

    if others and not len(whole.values):
        return others[0]
    if others:
        readers = [make(value) for value in whole.values for make in (count_of, area_of)]
        return _in_zones(run, operation, cells, others[0], whole.values, readers)
    areas = whole.counts * area(Window(0, 0, 1, 1), False).item()
    if cells.grid.is_distorted:
        areas = np.array(
            [tally_of(area_of(x), cells.grid, keeps_values=False).total for x in whole.values]
        )
    trail = run.trail(cells.trail)
    measures = _measures(run, whole.counts, areas, whole.count, trail, cells)
    unit = unit_in(operation.area_field) or operation.unit
    if unit or operation.area_field:
        measures["area"] = scale_column(measures["area"], 1 / unit.metres if unit else 1)
    named = [operation.class_field, operation.count_field, operation.area_field]
    named += [operation.share_field, None]
    made = {"value": Column(arrays.from_floats(whole.values), trail), **measures}
    columns = {
        name or default: column.named(name)
        for (default, column), name in zip(made.items(), named, strict=True)
    }
    return Table(len(whole.values), columns, None, trail, (operation.class_field or "value",))


def _measures(
    run: StepContext, counts: Floats, areas: Floats, totals: Any, trail: Trail, cells: Cells
) -> dict[str, Column]:
    """A few cells may lie on a break. In degrees, a cell's area may be that on a sphere."""
    share = 0.0 if cells.is_exact else 1e-3
    found = {
        "count": counts,
        "area": areas,
        "share": counts / totals,
        "percent": 100 * counts / totals,
    }
    columns = {}
    for name, values in found.items():
        room = values * (share + 0.007 * (name == "area" and cells.grid.is_distorted))
        columns[name] = _column(run, values, values - room, values + room, trail)
    return columns | {"area": replace(columns["area"], any_unit=2)}


def _in_zones(
    run: StepContext,
    operation: Tabulate,
    cells: Cells,
    zones: Table,
    values: Floats,
    readers: list[Reader],
) -> Table:
    totals = np.zeros((len(readers), zones.size))
    requests = [(reader, False) for reader in readers]
    for row, found in _tallies(run, cells, zones, requests, _rule(run, operation)):
        totals[:, row] = [item[0].total for item in found]
    counts, areas, trail = totals[::2], totals[1::2], run.trail(cells.trail, zones.shapes.trail)
    run.usual("a class that a zone lacks is null", absent_is_null=True)
    everything = counts.sum(axis=0)
    if run.options.get("absent_is_null"):
        counts, areas = (np.where(counts > 0, side, np.nan) for side in (counts, areas))
    columns = {}
    for value, count, area in zip(values, counts, areas, strict=True):
        for name, column in _measures(run, count, area, everything, trail, cells).items():
            label = operation.labels.get(value, f"{value:g}")
            columns[f"{name}_{label}"] = replace(column, is_unnamed=True)
    return zones.with_columns(columns)

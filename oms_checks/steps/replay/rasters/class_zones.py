"""Zonal statistics where the zones are the classes of a raster, or several rasters are read."""

from collections.abc import Mapping, Sequence

import numpy as np

from oms_checks.core import limits
from oms_checks.core.errors import LimitExceeded
from oms_checks.datasets import arrays
from oms_checks.datasets.rasters.grid import Window
from oms_checks.steps.replay.rasters.cells import Cells, Reader, alike, as_read, without_open_ends
from oms_checks.steps.replay.rasters.tallies import Tally, tally_of
from oms_checks.steps.replay.rasters.warping import align_to_grid
from oms_checks.steps.replay.run import StepContext
from oms_checks.steps.replay.table import Column, Obstacle, Table, Unknowable

Request = tuple[Reader, bool]  # what to tally, and whether to keep its values


def name_of_zones(run: StepContext, tables: Mapping[str, Table]) -> str:
    """The input that is a layer, or that the step calls its `zones`, or else one of classes."""
    layers = [name for name, table in tables.items() if not table.raster]
    stated = run.node.step.extra("zones")
    if len(layers) > 1:  # or rasters that we could not make
        unknown = next(filter(None, (tables[name].more_columns for name in layers)), None)
        raise Unknowable(unknown or Obstacle(run.node, "more than one of its inputs is a layer"))
    if layers or stated in run.names:
        return layers[0] if layers else str(stated)
    try:
        tally_of_classes(tables[run.names[0]].cells)
    except LimitExceeded:
        return run.names[-1]
    run.usual(f"the zones are the classes of {run.names[-1]}", zones=run.names[-1])
    return str(run.options.get("zones", run.names[0]))


def as_bands(run: StepContext, tables: Mapping[str, Table]) -> Cells:
    """Rasters on one grid, each as a band that has its name."""
    first, *others = (as_read(run, table.cells) for table in tables.values())
    if not others:
        return first
    if any(item.grid.place_of(first.grid) != item.grid.whole for item in others):
        raise run.cannot_follow("its rasters are on different grids; give each a step of its own")
    rasters = [first, *others]
    run.usual("only the cells where every raster has data count", shared_gaps=True)

    def without_gaps(reader: Reader) -> Reader:
        return lambda window, is_loose: (
            reader(window, is_loose) + 0 * sum(item.first(window, False) for item in rasters)
        )

    readers = [item.first for item in rasters]
    if run.options.get("shared_gaps"):
        readers = list(map(without_gaps, readers))
    trail = run.trail(*(item.trail for item in rasters))
    is_exact = all(item.is_exact for item in rasters)
    return Cells(first.grid, dict(zip(tables, readers, strict=True)), trail, is_exact=is_exact)


def tally_of_classes(cells: Cells) -> Tally:
    found = tally_of(cells.first, cells.grid, keeps_values=True)
    if len(found.values) > limits.RASTER_CLASSES:
        message = f"its raster has over {limits.RASTER_CLASSES:,} different values"
        raise LimitExceeded(message, fix="reclassify it first")
    return found


def by_class(
    run: StepContext, cells: Cells, zones: Cells, requests: Sequence[Request]
) -> tuple[Table, list[list[list[Tally]]]]:
    """A row for each class, and for each request a tally of each of the cells' possible values."""
    if zones.grid.place_of(cells.grid) is None and zones.grid.whole.size > cells.grid.whole.size:
        raise run.cannot_follow("its zones have finer cells than its values; warp those first")
    zones = align_to_grid(run, zones, cells.grid)
    is_loose = run.is_tolerant and not (cells.is_exact and zones.is_exact)
    classes = tally_of_classes(zones).values
    totals: dict[float, list[list[Tally]]] = {value: [] for value in classes}

    def add(window: Window) -> None:
        readers = (zones.first, *(reader for reader, _ in requests))
        layers, *stacks = alike([without_open_ends(read(window, is_loose)) for read in readers])
        for value in classes[np.isin(classes, layers)]:
            members = layers == value
            found = [
                [Tally.of(x[chosen], None, keeps) for x, chosen in zip(stack, members, strict=True)]
                for stack, (_, keeps) in zip(stacks, requests, strict=True)
            ]
            earlier = zip(found, totals[value], strict=False)
            totals[value] = [list(map(Tally.__add__, *pair)) for pair in earlier] or found

    for window in cells.grid.whole.tiles():
        run.spend()
        add(window)
    run.usual("a class with no cells to count is left out", drop_empty=True)
    if run.options.get("drop_empty"):
        totals = {value: own for value, own in totals.items() if any(x[0].count for x in own)}
    trail = run.trail(cells.trail, zones.trail, is_guess=not zones.is_exact)
    key = Column(arrays.from_floats(np.array(list(totals), float)), trail).named(None)
    table = Table(len(totals), {"class": key}, None, trail, ("class",))
    return table, list(totals.values())

"""Replay what passes between shapes and cells: clipping, rasterising and polygonising."""

from dataclasses import replace

import numpy as np
import shapely
from rasterio import features
from rasterio.enums import MergeAlg

from oms_checks.core import limits
from oms_checks.core.errors import ColumnUnusable, LimitExceeded
from oms_checks.datasets import arrays, values
from oms_checks.datasets.arrays import Floats, Objects
from oms_checks.datasets.rasters.grid import Grid, Window
from oms_checks.steps.operations.raster_tables import Polygonise
from oms_checks.steps.operations.rasters import ClipRaster, Rasterise
from oms_checks.steps.replay import shapes
from oms_checks.steps.replay.rasters import warping
from oms_checks.steps.replay.rasters.cells import Cells, Reader, as_read, as_result, split
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.shapes import ShapeStore
from oms_checks.steps.replay.table import Column, Geometry, Table

_NUDGE = 1e-4  # of a cell, by which a centre that is on an outline may fall on either side


def _burner(
    run: StepContext, grid: Grid, found: Objects, numbers: Floats, *, add: bool = False
) -> Reader:
    """Each cell gets the number of the last shape that has it, or their sum, or else NaN."""
    is_touched = getattr(run.operation, "cells", None) in ("touched", "fraction")
    sentence = "only cells whose centre is inside" if is_touched else "all cells that are touched"
    run.alternative("cells", f"{sentence} count", cells="centre" if is_touched else "touched")
    tree = shapely.STRtree(found)

    def read(window: Window, is_loose: bool) -> Floats:
        rows = np.sort(tree.query(grid.part(window.grown(1)).outline))
        steps = [(0, 0), (_NUDGE, _NUDGE), (-_NUDGE, -_NUDGE)][: 1 + 2 * is_loose]
        stack = np.full((len(steps), *window.shape), 0 if add else np.nan)
        for layer, step in zip(stack, steps if len(rows) else (), strict=False):
            transform = grid.part(window).transform
            features.rasterize(
                zip(found[rows], numbers[rows], strict=True),
                out=layer,
                transform=transform @ transform.translation(*step),
                all_touched=is_touched,
                merge_alg=MergeAlg.add if add else MergeAlg.replace,
            )
        return np.where(stack == 0, np.nan, stack) if add else stack

    return read


@executes
def _clip(operation: ClipRaster, run: StepContext, table: Table) -> Table:
    cells, others = split(run, table)
    grid, trails = cells.grid, [cells.trail]
    if operation.bbox:
        box = shapely.box(*operation.bbox)
        store = ShapeStore.of_shapes(arrays.objects([shapely.segmentize(box, box.length / 64)]))
        system = run.system(operation.crs) if operation.crs else grid.system
        geometry = Geometry(store, system, cells.trail)
    else:
        geometry = others[0].shapes
        trails += [geometry.trail, others[0].trail]
    masks = shapes.repair_shapes(geometry.to(grid.system).get())
    if not operation.bbox:
        run.mistake("it was only cut to the bounding box", to_box=True)
    if run.options.get("to_box"):
        around = grid.part(grid.around(shapely.get_coordinates(masks)))
        masks = arrays.objects([around.outline])
    run.mistake("the other cells were kept", invert=not operation.invert)
    inside = _burner(run, grid, masks, np.ones(len(masks)))
    # Tools round a box to whole cells in different ways.
    margins = (max(grid.cell), -max(grid.cell)) if operation.bbox else ()
    moved = (shapely.buffer(masks, margin, join_style="mitre") for margin in margins)
    boxes = [_burner(run, grid, item, np.ones(len(masks))) for item in moved]

    outside = np.nan if operation.outside in (None, operation.nodata) else operation.outside

    def clipped(reader: Reader) -> Reader:
        def read(window: Window, is_loose: bool) -> Floats:
            marks = [inside(window, is_loose), *(box(window, False) for box in boxes * is_loose)]
            kept = np.isnan(np.concatenate(marks)) == operation.invert
            stack = reader(window, is_loose)
            others = np.where(kept[1:], stack[0], outside)
            found = np.concatenate([np.where(kept[0], stack, outside), others])
            if is_loose and not np.isnan(outside):  # they may have been cropped away
                return np.concatenate([found, np.where(kept[:1], stack[:1], np.nan)])
            return found

        return read

    return as_result(run, cells.each_band(clipped, run.trail(*trails)))


@executes
def _rasterise(operation: Rasterise, run: StepContext, table: Table) -> Table:
    if table.raster and run.others:
        table, run = run.others[0], replace(run, others=(table,))
    geometry, is_guess = table.shapes, False
    if run.others and (run.others[0].raster or not operation.resolution):
        grid = run.others[0].cells.grid
    else:
        has_unit = bool(operation.resolution and operation.resolution.unit)
        system = run.plane(geometry, measuring=has_unit)
        boxes = (run.others[0].shapes if run.others else geometry).to(system).boxes
        if np.isnan(boxes).all():
            raise ColumnUnusable("its input has no shapes")
        low, high = np.nanmin(boxes[:, :2], axis=0), np.nanmax(boxes[:, 2:], axis=0)
        box = operation.bbox or (low[0], low[1], high[0], high[1])
        default = Grid.covering(system, box, warping.cell_of(operation, system) or (1, 1))
        grid, is_guess = warping.new_grid(run, operation, default, box)
    trails, numbers = [table.trail, geometry.trail], np.full(table.size, operation.value)
    if operation.field:
        numbers = values.as_numbers(table[operation.field].values, operation.field)
        trails.append(table[operation.field].trail)
    run.mistake(
        "overlaps are replaced" if operation.add else "overlaps are added up", add=not operation.add
    )
    if run.stated("fill") is None:
        run.usual("cells with no shape are 0", fill=0)
    burn = _burner(run, grid, geometry.to(grid.system).get(), numbers, add=operation.add)
    fill = np.nan if operation.fill in (None, operation.nodata) else operation.fill

    def read(window: Window, is_loose: bool) -> Floats:
        return np.asarray(np.nan_to_num(burn(window, is_loose), nan=fill))

    return as_result(run, Cells(grid, {"band_1": read}, run.trail(*trails, is_guess=is_guess)))


@executes
def _polygonise(operation: Polygonise, run: StepContext, table: Table) -> Table:
    cells = as_read(run, table.cells)
    grid = cells.grid
    if grid.whole.size > limits.RASTER_CELLS_HELD:
        message = f"its raster has {grid}, and the limit is {limits.RASTER_CELLS_HELD:,} cells"
        raise LimitExceeded(message, fix="clip or resample it first")
    whole = np.empty(grid.whole.shape)
    for window in grid.whole.tiles():
        [whole[window.slices_in(grid.whole)]] = cells.first(window, False)
    is_diagonal = operation.connectivity == 8
    sentence = f"cells that share a corner are {'apart' if is_diagonal else 'one patch'}"
    run.alternative("connectivity", sentence, connectivity=4 if is_diagonal else 8)
    run.usual("patches of 0 are left out", without_zero=True)
    is_kept = ~np.isnan(whole) & ~((whole == 0) & bool(run.options.get("without_zero")))
    is_kept &= np.isin(whole, operation.keep) if operation.keep else True
    distinct = np.unique(whole[is_kept])
    codes = np.searchsorted(distinct, whole).astype(np.int32)
    outlines, numbers = list[shapely.Geometry](), list[float]()
    patches = features.shapes(codes, is_kept, operation.connectivity or 4, grid.transform)
    for outline, code in patches:
        run.spend(20 * len(outlines))
        outlines.append(shapely.geometry.shape(outline))
        numbers.append(distinct[int(code)])
    trail, name = run.trail(cells.trail), operation.output_field
    column = Column(arrays.from_floats(np.array(numbers, float)), trail).named(name)
    geometry = Geometry(ShapeStore.of_shapes(arrays.objects(outlines)), grid.system, trail)
    return Table(len(outlines), {name or "value": column}, geometry, trail)

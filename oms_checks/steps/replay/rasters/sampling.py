"""Replay the sampling of a raster at points."""

from dataclasses import replace
from itertools import product

import numpy as np

from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.rasters.grid import Grid
from oms_checks.steps.operations.raster_tables import Sample
from oms_checks.steps.replay.rasters.cells import Cells, Reader, split
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.table import Column, Table, choice_prints, open_where

_ON_AN_EDGE = 1e-6  # of a cell


def _values_at(grid: Grid, reader: Reader, places: Floats, is_loose: bool) -> Floats:
    """The possible values of the cells that hold these columns and rows."""
    return grid.gathered(lambda window: reader(window, is_loose), places)


def _bilinear(grid: Grid, reader: Reader, places: Floats) -> Floats:
    """Beside a cell with no data, it is the value of the cell that holds the point."""
    corner, fraction = np.divmod(places - 0.5, 1)
    total = np.zeros(len(places))
    for step in product((0, 1), repeat=2):
        weights = np.where(step, fraction, 1 - fraction).prod(axis=1)
        total += weights * _values_at(grid, reader, corner + step, False)[0]
    return np.where(np.isnan(total), _values_at(grid, reader, places, False)[0], total)


def _sampled(
    run: StepContext, cells: Cells, reader: Reader, places: Floats, reach: float
) -> Floats:
    """Our own value of each point, and then the others that it might have."""
    if getattr(run.operation, "method", None) == "bilinear":
        found = _bilinear(cells.grid, reader, places)
        return np.array([found, found * (1 + 1e-6), found * (1 - 1e-6)][: 1 + 2 * run.is_tolerant])
    steps = [(0, 0), *product((-reach, reach), repeat=2)][: 1 + 4 * run.is_tolerant]
    is_loose = run.is_tolerant and not cells.is_exact
    return np.vstack([_values_at(cells.grid, reader, places + x, is_loose) for x in steps])


@executes
def _sample(operation: Sample, run: StepContext, table: Table) -> Table:
    cells, [points] = split(run, table)
    geometry = points.shapes
    if geometry.system and cells.grid.system and geometry.system != cells.grid.system:
        run.mistake("the points were not transformed to the raster's CRS", unmoved=True)
    if geometry.xy is None:
        geometry = geometry.centroids()
    geometry = geometry if run.options.get("unmoved") else geometry.to(cells.grid.system)
    places = cells.grid.cells_at(geometry.boxes[:, :2])
    if operation.method == "bilinear":
        run.mistake("it is the value of the nearest cell", method="nearest")
    else:
        run.alternative("method", "values are interpolated bilinearly", method="bilinear")
    for sentence, slip in {
        "rows and columns were exchanged": lambda x: x[:, ::-1],
        "the raster was read upside down": lambda x: x * (1, -1) + (0, cells.grid.height),
        "the cell's number was rounded, which is off by half a cell": lambda x: x + 0.5,
    }.items():
        run.mistake(sentence, slip=slip)
    places = run.options["slip"](places) if "slip" in run.options else places
    reach = _ON_AN_EDGE + min(geometry.drift_m / cells.grid.metres / min(cells.grid.cell), 0.1)
    trail, columns = run.trail(cells.trail, geometry.trail), {}
    names = operation.output_field or tuple(cells.bands)
    for name, reader in zip(names, cells.bands.values(), strict=False):
        stack = _sampled(run, cells, reader, places, reach)
        column = Column(arrays.from_floats(stack[0].copy()), trail)
        is_torn = ~((stack == stack[0]) | (np.isnan(stack) & np.isnan(stack[0]))).all(axis=0)
        if is_torn.any() and not (stack % 1 > 0).any():
            rows = np.tile(np.arange(points.size), len(stack))
            choices = choice_prints(rows, arrays.from_floats(stack.ravel()))
            column = replace(column, limits=open_where(is_torn), choices=choices)
        elif is_torn.any():
            column = replace(column, limits=(np.fmin.reduce(stack), np.fmax.reduce(stack)))
        columns[name] = column.named(operation.output_field)
    return points.with_columns(columns)

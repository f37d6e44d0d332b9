"""A raster part-way through the steps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Self

import numpy as np

from oms_checks.core.errors import ColumnMissing
from oms_checks.core.text import listing, spelling
from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.rasters.census import census
from oms_checks.datasets.rasters.grid import Grid, Window
from oms_checks.steps.operations.rasters import OnRaster
from oms_checks.steps.operations.rows import Read
from oms_checks.steps.replay.run import StepContext
from oms_checks.steps.replay.table import Table, Trail

if TYPE_CHECKING:
    from oms_checks.datasets.rasters.reading import Band, Raster

# The values of a window, with NaN for none. The first axis has our own result and, if the flag is
# set, those that other honest tools might give.
Reader = Callable[[Window, bool], Floats]


@dataclass(frozen=True, eq=False)
class Cells:
    grid: Grid
    bands: dict[str, Reader]
    trail: Trail
    is_continuous: bool = False  # a value between two of a cell's possible ones is possible too
    is_circular: bool = False  # degrees, in which 360 is 0
    is_exact: bool = True  # each cell has one possible value
    has_ceiling: bool = False  # a cell that may have any value is unlikely to top its finite ones
    file: "Raster | None" = None  # if these are its cells as they are read
    gaps: tuple[float, ...] = ()  # the stored values of that file which the manifest calls nodata

    @classmethod
    def of(
        cls,
        file: "Raster",
        grid: Grid,
        trail: Trail,
        gaps: tuple[float, ...],
        masked: bool = True,
        scaled: bool = True,
    ) -> Self:
        def read(band: "Band", window: Window, _: bool) -> Floats:
            """A fill value that the file does not declare is no data either."""
            values = file.read(band, window, masked=masked, scaled=scaled)
            if masked:
                for fill in (*gaps, *census(file, band).fills(band)):
                    values[values == (fill * band.scale + band.offset if scaled else fill)] = np.nan
            return values[None]

        readers: dict[str, Reader] = {band.name: partial(read, band) for band in file.bands}
        return cls(grid, readers, trail, file=file, gaps=gaps)

    @property
    def first(self) -> Reader:
        return next(iter(self.bands.values()))

    def band_name(self, band: int | str) -> str:
        names = list(self.bands)
        if isinstance(band, int) and 1 <= band <= len(names):
            return names[band - 1]
        if isinstance(band, str) and (found := spelling(band, names)):
            return found
        fix = f"name one of its bands, from 1 to {len(names)}: {listing(names, most=12)}"
        raise ColumnMissing(f"its raster has no band {band!r}", fix=fix)

    def each_band(self, change: Callable[[Reader], Reader], trail: Trail) -> Self:
        bands = {name: change(reader) for name, reader in self.bands.items()}
        return replace(self, bands=bands, trail=trail, file=None)

    def without(self, value: float) -> Self:
        def read(reader: Reader, window: Window, is_loose: bool) -> Floats:
            values = reader(window, is_loose)
            return np.where(values == value, np.nan, values)

        return self.each_band(lambda reader: partial(read, reader), self.trail)

    def as_table(self) -> Table:
        return Table(0, {}, None, self.trail, raster=self)


def alike(stacks: Sequence[Floats]) -> list[Floats]:
    """With as many possible values each, and our own still first."""
    most = max(map(len, stacks))
    return [x if len(x) == most else x[np.arange(most) % len(x)] for x in stacks]


def without_open_ends(stack: Floats) -> Floats:
    """An infinite value says that a cell may have any. A statistic of cells has to ignore that."""
    return stack if len(stack) == 1 else np.where(np.isinf(stack), stack[0], stack)


def split(run: StepContext, table: Table) -> tuple[Cells, list[Table]]:
    """The step's raster, and its other inputs."""
    tables = [table, *run.others]
    raster = next((x for x in tables if x.raster), None) or max(tables, key=_is_unknown)
    return as_read(run, raster.cells), [item for item in tables if item is not raster]


def _is_unknown(table: Table) -> bool:
    return table.more_columns is not None and table.geometry is None


def as_read(run: StepContext, cells: Cells, *, all_bands: bool = False) -> Cells:
    """With the step's band and nodata value, and with the usual mistakes in reading on offer."""
    operation = run.operation
    assert isinstance(operation, OnRaster)
    gaps = _stated_gaps(run, operation)
    if file := cells.file:
        gaps = (*cells.gaps, *gaps)
        for band in file.bands:
            own = [band.nodata] if band.nodata is not None else []
            if marks := [*own, *gaps, *census(file, band).fills(band)]:
                run.mistake(f"the nodata value {marks[0]:.7g} was taken for data", masked=False)
            elif band.has_mask:
                run.mistake("the raster's mask was ignored", masked=False)
            if (band.scale, band.offset) != (1, 0):
                said = f"scale of {band.scale:g}"
                said += f" and offset of {band.offset:g}" if band.offset else ""
                run.mistake(f"the raster's {said} was not applied", scaled=False)
        how = {x: run.options[x] for x in ("masked", "scaled") if x in run.options}
        cells = Cells.of(file, cells.grid, cells.trail, gaps, **how)
    else:
        cells = reduce(Cells.without, gaps, cells)
    is_scaled = file and any((band.scale, band.offset) != (1, 0) for band in file.bands)
    if (operation.scale_factor or operation.add_offset) and not is_scaled:
        run.mistake("the scale and offset were not applied", scale_factor=None, add_offset=None)
        scale, offset = operation.scale_factor or 1, operation.add_offset or 0
        cells = cells.each_band(lambda read: lambda *x: read(*x) * scale + offset, cells.trail)
    if all_bands:
        return cells
    if len(cells.bands) > 1:
        for number in range(1, min(len(cells.bands), 12) + 1):
            run.mistake(f"it read band {number}", band=number)
    if operation.band is None:
        return cells
    name = cells.band_name(operation.band)
    return replace(cells, bands={name: cells.bands[name]}, file=None)


def as_result(run: StepContext, cells: Cells) -> Table:
    """The raster that a step makes, in which its `nodata` value is no data."""
    assert isinstance(run.operation, OnRaster)
    nodata = run.operation.nodata
    return (cells if nodata is None else cells.without(nodata)).as_table()


def _stated_gaps(run: StepContext, operation: OnRaster) -> tuple[float, ...]:
    """In a step that makes a raster, `nodata` is its result's."""
    stated = [operation.source_nodata]
    if operation.gives_raster and not isinstance(operation, Read) and operation.nodata is not None:
        run.usual(
            f"{operation.nodata:g} is nodata in its input too", source_nodata=operation.nodata
        )
    else:
        stated.append(operation.nodata)
    return tuple(value for value in stated if value is not None)

"""Compare two rasters cell by cell, whatever their compression, tiles or nodata values."""

from functools import partial
from pathlib import Path

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.sampling import sample_size
from oms_checks.datasets.compare.terms import ComparisonRules, OutputDifference
from oms_checks.datasets.rasters.grid import Window
from oms_checks.datasets.rasters.reading import Raster, open_rasters
from oms_checks.datasets.scanning import side_by_side


def compare_rasters(
    delivered: Path, rebuilt: Path, name: str, terms: ComparisonRules
) -> OutputDifference | None:
    sides = [open_rasters(delivered, name), open_rasters(rebuilt, f"the rebuilt {name}")]
    before, after = ([(x.variable, len(x.bands)) for x in side] for side in sides)
    if before != after:
        return OutputDifference("it has other bands")
    return next(filter(None, map(partial(_compare, terms), *sides)), None)


def _compare(terms: ComparisonRules, before: Raster, after: Raster) -> OutputDifference | None:
    is_placed_alike = bool(before.grid.system) == bool(after.grid.system)
    if not is_placed_alike or before.grid.place_of(after.grid) != before.grid.whole:
        return OutputDifference(
            f"its CRS or its grid is another: {before.grid}, and now {after.grid}"
        )

    def differing(window: Window) -> tuple[int, list[Json]]:
        count, samples = 0, []
        for one, other in zip(before.bands, after.bands, strict=True):
            old, new = before.read(one, window), after.read(other, window)
            found = np.argwhere(~terms.close(old, new))
            count += len(found)
            for row, column in found[: sample_size()].tolist():
                cell = f"{one.name}, row {window.row + row}, column {window.column + column}"
                samples.append(
                    {"reason": f"{cell}: {old[row, column]}, and now {new[row, column]}"}
                )
        return count, samples

    count, samples = 0, list[Json]()
    for more, found in side_by_side(differing, before.grid.whole.tiles()):
        count, samples = count + more, (samples + found)[: sample_size()]
    total = before.grid.whole.size * len(before.bands)
    data = {"cells": count, "samples": jsonable(samples)}
    return (
        OutputDifference(f"{count:,} of {total:,} cell values are others", data) if count else None
    )

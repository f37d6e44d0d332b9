"""Every difference between a replayed raster and a delivered one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.core.sampling import sample_size
from oms_checks.datasets import keyed
from oms_checks.datasets.arrays import Floats, Mask
from oms_checks.datasets.location import crs
from oms_checks.datasets.rasters.grid import Grid, Window
from oms_checks.datasets.scanning import side_by_side
from oms_checks.datasets.totals import figure
from oms_checks.steps.replay.rasters.cells import Cells, Reader

if TYPE_CHECKING:
    from oms_checks.datasets.rasters.reading import Band, Raster

_SINGLE = 1e-5  # of a value, or of a window's typical one, after a few steps in single precision
_COARSE = 0.25  # of a value; rounding by more than this has lost it
_FAR = 0.02  # of a value, or of a window's typical one


@dataclass(frozen=True)
class BandDifference:
    cells: int = 0  # that have data on either side
    differing: int = 0
    emptied: int = 0  # of those, the ones that should have data and have none
    filled: int = 0  # and the reverse
    uncertain: int = 0
    coarse: int = 0  # whose value is lost to rounding
    nonzero: int = 0
    excused: int = 0  # that are far from ours, and agree only since other tools' results may be
    inexact: int = 0  # that have data and agree, though not with our own result
    cliffs: int = 0  # that may have any value, and have an unlikely one
    total_gap: float = 0  # between our values and the delivered ones, beyond rounding
    samples: tuple[Json, ...] = ()
    windows: tuple[Window, ...] = ()  # the first few with a difference

    def __add__(self, other: Self) -> "BandDifference":
        own, more = vars(self), vars(other)
        totals = {name: own[name] + more[name] for name in own}
        totals |= {"samples": totals["samples"][: sample_size()], "windows": totals["windows"][:3]}
        return BandDifference(**totals)

    @property
    def faults(self) -> int:
        return self.differing + self.coarse * self.is_too_coarse

    @property
    def is_too_coarse(self) -> bool:
        return self.coarse > self.nonzero / 2


@dataclass(frozen=True)
class RasterComparison:
    grid_fault: str | None = None
    bands: dict[str, BandDifference] = field(default_factory=dict)

    @property
    def faults(self) -> float:
        return np.inf if self.grid_fault else sum(item.faults for item in self.bands.values())

    @property
    def total_gap(self) -> float:
        return np.inf if self.grid_fault else sum(item.total_gap for item in self.bands.values())

    @property
    def inexact(self) -> float:
        return self.faults + sum(item.inexact for item in self.bands.values())

    @property
    def windows(self) -> list[Window]:
        return list(dict.fromkeys(x for item in self.bands.values() for x in item.windows))


def compare_rasters(
    expected: Cells, delivered: "Raster", grid: Grid, windows: Sequence[Window] = ()
) -> RasterComparison:
    """`grid` is the delivered one. Either may reach beyond the other, where it has no data.

    With `windows`, only those of the delivered grid are compared.
    """
    if (place := expected.grid.place_of(grid)) is None:
        return RasterComparison(_grid_fault(expected.grid, grid))
    if len(delivered.bands) < len(expected.bands):
        return RasterComparison(f"it has {len(delivered.bands)} of {len(expected.bands)} bands")
    ours = expected.grid.whole.moved(-place.row, -place.column)
    if not ours.overlap(grid.whole).size:
        return RasterComparison("it does not overlap the grid that the steps give")
    bands = {}
    for band, reader in zip(delivered.bands, expected.bands.values(), strict=False):
        compare = partial(_compare, expected, reader, delivered, band, place)
        parts = side_by_side(compare, windows or ours.joined(grid.whole).tiles())
        bands[band.name] = sum(parts, BandDifference())
    return RasterComparison(None, bands)


def _grid_fault(expected: Grid, delivered: Grid) -> str:
    ours, theirs = expected.system, delivered.system
    if ours and theirs and not crs.equivalent(ours, theirs):
        return f"it is in {crs.label(theirs)}, not {crs.label(ours)}"
    if (shift := expected.shift_of(delivered)) is None:
        has_same_cells = np.allclose(expected.cell, delivered.cell, rtol=1e-9)
        if has_same_cells and expected.whole == delivered.whole:
            return "its grid is turned or mirrored"
        return f"it has {delivered}, not {expected}"
    rows, columns = np.subtract(shift, np.round(shift))
    return f"its grid is shifted by {abs(columns):.2g} of a cell across and {abs(rows):.2g} down"


def _compare(
    expected: Cells,
    reader: Reader,
    delivered: "Raster",
    band: "Band",
    place: Window,
    window: Window,
) -> BandDifference:
    own, found = window.moved(place.row, place.column), delivered.read(band, window)
    is_outside = np.ones(own.shape, bool)
    is_outside[own.overlap(expected.grid.whole).slices_in(own)] = False
    verdicts = []
    for is_loose in (False, True):  # the others' results are costly, and seldom needed
        stack = np.where(is_outside, np.nan, reader(own, is_loose))
        room, given = _room(stack[0], found, band), found
        if expected.is_circular:
            stack, given = (_turned_towards(stack[0], side) for side in (stack, found))
        same = _agrees(stack, given, room, band, expected.is_continuous)
        verdicts.append(same)
        if same.all():
            break
    ours = stack[0]
    has_data = ~(np.isnan(ours) & np.isnan(found))
    samples = []
    for row, column in np.argwhere(~same)[: sample_size()].tolist():
        [at] = delivered.grid.part(window).centres(np.array([row]), np.array([column])).tolist()
        values = [
            None if np.isnan(x[row, column]) else float(x[row, column]) for x in (found, ours)
        ]
        theirs, right = ("no data" if x is None else figure(x) for x in values)
        reason = f"a cell has {theirs}, expected {right}"
        samples.append({"reason": reason, "at": at, "delivered": values[0], "expected": values[1]})
    gap, is_nonzero = np.abs(found - ours), np.abs(ours) > 1e-6
    is_open = np.asarray(np.isinf(stack).any(axis=0))
    beyond = np.where(is_open, 0, np.nan_to_num(gap - room, posinf=0)).clip(0)
    typical = np.abs(ours[np.isfinite(ours)]).mean() if beyond.any() else 0
    return BandDifference(
        cells=int(has_data.sum()),
        differing=int((~same).sum()),
        emptied=int((~same & np.isnan(found)).sum()),
        filled=int((~same & np.isnan(ours)).sum()),
        uncertain=int((is_open & ~np.isinf(ours)).sum()),
        coarse=int((same & is_nonzero & (gap > _COARSE * np.abs(ours)) & (gap <= room)).sum()),
        nonzero=int(is_nonzero.sum()),
        excused=int((same & (beyond > _FAR * np.fmax(np.abs(ours), typical))).sum()),
        inexact=int((same & ~verdicts[0] & ~np.isnan(found)).sum()),
        cliffs=_cliffs(stack, found, room, is_open) if expected.has_ceiling else 0,
        total_gap=float(beyond.sum()),
        samples=tuple(samples),
        windows=() if same.all() else (window,),
    )


def _cliffs(stack: Floats, found: Floats, room: Floats, is_open: Mask) -> int:
    possible, least = stack[:, is_open], (found - np.nan_to_num(room))[is_open]
    return int((least > np.fmax.reduce(np.where(np.isinf(possible), np.nan, possible))).sum())


def _turned_towards(middle: Floats, degrees: Floats) -> Floats:
    turned = middle + (degrees - middle + 180) % 360 - 180
    return np.where(np.isfinite(turned), turned, degrees)


def _room(ours: Floats, found: Floats, band: "Band") -> Floats:
    """Whole numbers may have been rounded or cut, and fractions rounded."""
    known = np.abs(ours[np.isfinite(ours)])
    noise = _SINGLE * (np.abs(ours) + 0.1 * (known.mean() if len(known) else 0))
    if np.issubdtype(band.type, np.integer):
        steps = (ours - band.offset) / band.scale
        return np.where(np.abs(steps - steps.round()) < 1e-9, 1e-9, 1) * abs(band.scale)
    shown = found[np.isfinite(found)][:: max(1, found.size // 500)]
    places = (n for n in range(5) if np.allclose(shown, shown.round(n), rtol=2e-7, atol=0))
    rounding = keyed.rounding_error(shown.round(next(places, 12))) if (known % 1 > 0).any() else 0
    return np.asarray(np.where((ours % 1 == 0) & (np.abs(ours) < 2**24), 1e-6, noise) + rounding)


def _agrees(stack: Floats, found: Floats, room: Floats, band: "Band", is_continuous: bool) -> Mask:
    room = np.where(np.isnan(room), 1e-5 * np.abs(found), room)
    if is_continuous and len(stack) > 1:
        room = np.maximum(room, 0.5 * band.scale * np.issubdtype(band.type, np.integer))
        same = (found > np.fmin.reduce(stack) - room) & (found < np.fmax.reduce(stack) + room)
    else:
        same = (np.abs(stack - found) < room).any(axis=0)
    is_absent = ~np.isfinite(stack)
    if band.nodata == 0:  # it is usual to store a mask or a count so
        is_absent |= stack == 0
    return np.asarray(same | (is_absent.any(axis=0) & ~np.isfinite(found)))

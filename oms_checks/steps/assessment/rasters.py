"""Assess a raster output: find the reading of its steps that fits, or the mistake that does."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.core.limits import SEARCH_SECONDS
from oms_checks.core.text import listing
from oms_checks.datasets.rasters.census import census
from oms_checks.datasets.rasters.grid import Window
from oms_checks.datasets.totals import figure
from oms_checks.steps.assessment.assessment import Assessment, remarks_of
from oms_checks.steps.assessment.coverage import Basis, Cover, blocked_part
from oms_checks.steps.assessment.fault import Fault, prefix
from oms_checks.steps.compare.rasters import BandDifference, RasterComparison, compare_rasters
from oms_checks.steps.products import Product
from oms_checks.steps.replay.engine import Replay
from oms_checks.steps.replay.loading import load_table
from oms_checks.steps.replay.rasters.cells import Cells
from oms_checks.steps.replay.rasters.tallies import tally_of
from oms_checks.steps.replay.run import StepVariant, VariantKind
from oms_checks.steps.replay.table import Obstacle
from oms_checks.steps.views import StepCheck

_FEW = 0.1  # of a band's cells


@dataclass
class RasterSearch:
    """A variant is tried on the first windows that differ, and then on the whole raster."""

    replay: Replay
    delivered: Cells
    found: RasterComparison = field(default_factory=RasterComparison)
    deadline: float = field(default_factory=lambda: time.monotonic() + SEARCH_SECONDS)
    is_cut_short: bool = False

    def compared(self, replay: Replay, windows: Sequence[Window] = ()) -> RasterComparison:
        expected, file = replay.table.raster, self.delivered.file
        if expected is None or file is None:
            return RasterComparison("it is not a raster")
        return compare_rasters(expected, file, self.delivered.grid, windows)

    def better(
        self, verdict: VariantKind
    ) -> Iterator[tuple[StepVariant, Replay, RasterComparison]]:
        """Each variant that leaves fewer cells wrong; for a mistake, none."""
        windows = self.found.windows
        before = self.compared(self.replay, windows).faults if windows else self.found.faults
        tried = {(x.node, x.sentence) for x in self.replay.chosen}
        for variant in list(self.replay.variants):
            if variant.verdict is not verdict or (variant.node, variant.sentence) in tried:
                continue
            if time.monotonic() > self.deadline:
                self.is_cut_short |= verdict is VariantKind.USUAL
                return
            replay = self.replay.trying(variant)
            faults = self.compared(replay, windows).faults
            if not faults or (verdict is VariantKind.USUAL and faults < before):
                yield variant, replay, self.compared(replay)

    def improve(self) -> None:
        while self.found.faults:
            options = (x for x in self.better(VariantKind.USUAL) if x[2].faults < self.found.faults)
            best = None
            for option in options:
                best = option if best is None or option[2].faults < best[2].faults else best
                if not best[2].faults:
                    break
            if best is None:
                return
            _, self.replay, self.found = best

    def cause(self) -> StepVariant | None:
        if self.found.grid_fault:  # in another CRS, later steps may have gone wrong in turn
            for variant in (x for x in self.replay.variants if "crs" in x.changes):
                if not self.compared(self.replay.trying(variant)).grid_fault:
                    return variant
        mistakes = self.better(VariantKind.MISTAKE)
        return next((variant for variant, _, found in mistakes if not found.faults), None)

    def mistake_at_edges(self) -> StepVariant | None:
        """A cell beside a gap may have any value, unless only a mistake gives exactly that."""
        mistake = self._exact_at_edges(VariantKind.MISTAKE) if self.found.inexact else None
        return mistake if mistake and not self._exact_at_edges(VariantKind.USUAL) else None

    def _exact_at_edges(self, verdict: VariantKind) -> StepVariant | None:
        for variant in self.replay.variants:
            is_of_edges = variant.verdict is verdict and "edges" in variant.changes
            is_tried = is_of_edges and time.monotonic() < self.deadline
            if is_tried and not self.compared(self.replay.trying(variant)).inexact:
                return variant
        return None

    def hidden_mistake(self) -> StepVariant | None:
        """A mistake that gives the delivered cells, where ours agree only with a wide leeway.

        Resampling differs so much between tools that a slope made from it may be off by degrees.
        """
        if not any(band.excused > _FEW * band.cells / 10 for band in self.found.bands.values()):
            return None
        for verdict in (VariantKind.USUAL, VariantKind.MISTAKE):
            for variant in [x for x in self.replay.variants if x.verdict is verdict]:
                if time.monotonic() > self.deadline or not self.found.total_gap:
                    return None
                replay = self.replay.trying(variant)
                found = self.compared(replay)
                share = np.inf if found.faults else found.total_gap / self.found.total_gap
                if verdict is VariantKind.USUAL and share < 0.9:
                    self.replay, self.found = replay, found
                elif verdict is VariantKind.MISTAKE and share < 0.05:
                    return variant
        return None


@np.errstate(all="ignore")
def assess_raster(product: Product) -> Assessment:
    table = load_table(product.graph.project, product.address)
    replay, delivered = Replay(product, product.origin, table), table.cells
    errors = replay.errors
    expected, size = replay.table.raster, delivered.grid.whole.size
    obstacle = replay.table.more_columns or Obstacle(product.origin.node, "it gives no raster")
    if expected is None or expected.trail.is_given or expected.trail.unsure:
        obstacle = (expected and (expected.trail.unsure or expected.trail.obstacle)) or obstacle
        parts = [("grid", "grid"), *(("band", name) for name in delivered.bands)]
        covers = [blocked_part(kind, name, obstacle) for kind, name in parts]
        return Assessment(size, 0, [], covers, [], errors, set(), set(), None)
    search = RasterSearch(replay, delivered)
    search.found = search.compared(replay)
    search.improve()
    hidden = None if search.found.faults else search.mistake_at_edges() or search.hidden_mistake()
    expected, found = search.replay.table.cells, search.found
    faults = [_fault(search, expected)] if found.faults else []
    faults += [_hidden_fault(hidden, expected)] if hidden else []
    seen, doubted = (set(), expected.trail.nodes) if faults else (expected.trail.nodes, set())
    readings, notes = remarks_of(search.replay)
    covers = list(_covers(expected, delivered, found))
    if hidden:
        covers[1:] = [replace(item, agrees=False) for item in covers[1:]]
    return Assessment(size, 0, faults, covers, readings, errors, seen, doubted, None, notes)


def _covers(expected: Cells, delivered: Cells, found: RasterComparison) -> Iterator[Cover]:
    node, trail = expected.trail.node, expected.trail
    basis = Basis.REPLAYED if node else Basis.CARRIED
    how = f"by step {node.name}" if node else f"from {trail.source}"
    saved = [x.obstacle for x in trail.ancestors if x.obstacle and x.obstacle.is_saved]
    if saved:
        yield blocked_part("grid", "grid", saved[0])
    else:
        yield Cover("grid", "grid", basis, how, node, not found.grid_fault)
    for name in delivered.bands:
        band = found.bands.get(name)
        if band is None:
            why = "its grid is not the expected one" if found.grid_fault else "no step writes it"
            yield Cover("band", name, Basis.UNCHECKED, why, node)
        elif not band.faults and band.uncertain > band.cells / 2:
            yield Cover("band", name, Basis.UNCHECKED, "most of its cells lie at an edge", node)
        elif not band.faults and band.cliffs:
            why = f"{band.cliffs:,} cells at an edge are steeper than the heights around them allow"
            yield Cover("band", name, Basis.UNCHECKED, why, node)
        elif not band.faults and band.excused > _FEW * band.cells:
            why = f"{band.excused:,} of its cells are far from ours, as another tool's might be"
            yield Cover("band", name, Basis.UNCHECKED, why, node)
        else:
            yield Cover("band", name, basis, how, node, not band.faults)


def _fault(search: RasterSearch, expected: Cells) -> Fault:
    found, node = search.found, expected.trail.node
    data: Json = {}
    if found.grid_fault:
        code, message = "grid_disagrees", found.grid_fault
    else:
        name, band = next(item for item in found.bands.items() if item[1].faults)
        what = "the step gives" if node else "the source has"
        code = "value_disagrees"
        message = f"{name} is not what {what} in {band.faults:,} of {band.cells:,} cells"
        message += _remark(search, expected, name, band)
        data = {"cells": band.faults, "samples": list(band.samples)}
    is_proof = not (expected.trail.is_guess or search.is_cut_short)
    blamed = node or search.replay.goal.node
    fault = Fault(code, StepCheck.RASTER, blamed, prefix(node) + message, is_proof, data)
    fault = _with_cause(fault, search.cause())
    untried = "; not every usual reading was tried, for the raster's size"
    return replace(fault, message=fault.message + untried) if search.is_cut_short else fault


def _hidden_fault(cause: StepVariant, expected: Cells) -> Fault:
    node, is_proof = expected.trail.node, not expected.trail.is_guess
    message = f"{prefix(node)}its cells are not quite what the step gives"
    return _with_cause(Fault("value_disagrees", StepCheck.RASTER, node, message, is_proof), cause)


def _with_cause(fault: Fault, cause: StepVariant | None) -> Fault:
    if not (cause and cause.node):
        return fault
    said = f"in step {cause.node.name}, {cause.sentence}"
    data = fault.data | {"cause": said, "earliest_step": cause.node.name}
    return replace(fault, message=f"{fault.message}; likely cause: {said}", data=data, cause=cause)


def _remark(search: RasterSearch, expected: Cells, name: str, band: BandDifference) -> str:
    file, number = search.delivered.file, list(search.delivered.bands).index(name)
    assert file
    own = file.bands[number]
    if band.is_too_coarse:
        return f"; its type, {own.type}, has lost their fractions"
    if band.emptied == band.differing:
        return "; it has no data there"
    if band.filled == band.differing:
        return "; it should have no data there"
    if (classes := census(file, own).classes) and not expected.is_continuous:
        window = expected.grid.whole.overlap(Window(0, 0, 2048, 2048))
        reader = list(expected.bands.values())[number]
        known = tally_of(reader, expected.grid.part(window), keeps_values=True).values
        new = sorted(classes - {*known})
        if new and window == expected.grid.whole and len(new) < len(classes):
            return f"; it has classes that the steps do not give: {listing(map(figure, new))}"
    ratios = [
        x["delivered"] / x["expected"] for x in band.samples if x["delivered"] and x["expected"]
    ]
    has_one_ratio = (
        len(ratios) > 2 and np.ptp(ratios) < 1e-3 * abs(ratios[0]) < abs(ratios[0] - 1) / 10
    )
    if has_one_ratio and band.differing > band.cells / 2:
        return f"; the first are off by a factor of {ratios[0]:.4g}"
    return ""

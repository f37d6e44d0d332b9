"""The step that makes a raster output from another raster."""

from collections.abc import Iterator, Sequence

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.core.text import listing
from oms_checks.datasets.location import crs
from oms_checks.datasets.rasters.grid import Window
from oms_checks.steps.assessment.rasters import RasterSearch
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.rules.cells import classes_of
from oms_checks.steps.explanation.rules.rule import plain, roundest
from oms_checks.steps.explanation.setting import Setting
from oms_checks.steps.explanation.subject import Chain, Subject
from oms_checks.steps.explanation.tables import NamedTable
from oms_checks.steps.replay.run import VariantKind

_SIDE = 96  # of the window on which a step is screened
_LEAST_CELLS = 12
_MOST_CLASSES = 12
# The options of a replay that are wrong whatever was meant, with the code and the fix for each.
_MISTAKES = {
    "masked": ("nodata_in_values", "mask the cells that have no data"),
    "cell": ("unit_contradicted", "use the cells' true size in the unit of the heights"),
}
Candidate = tuple[str, Json]


def explain_raster(setting: Setting, subject: Subject, others: Sequence[NamedTable]) -> None:
    window = [_middle(subject, _SIDE)]  # and later one in which some step has failed
    for other in (item for item in others if item.table.raster):
        with subject.attempt():
            for words, step in _candidates(subject, other, others):
                with subject.attempt():
                    if _fits(setting, subject, other, (words, step), window):
                        return


def _middle(subject: Subject, side: int) -> Window:
    whole = subject.table.cells.grid.whole
    rows, columns = (max(0, (length - side) // 2) for length in whole.shape)
    return whole.overlap(Window(0, 0, side, side).moved(rows, columns))


def _candidates(
    subject: Subject, other: NamedTable, others: Sequence[NamedTable]
) -> Iterator[Candidate]:
    own, theirs = subject.table.cells.grid, other.table.cells.grid
    if theirs.place_of(own) is None:
        step: Json = {"operation": "warp", "resolution": plain(abs(own.cell[0]))}
        step |= {"crs": crs.label(own.system)} if own.system else {}
        yield f"{other.name}, resampled", step
        return
    yield f"the cells of {other.name}", {"operation": "read_raster"}
    for layer in (x for x in others if x.geometry is not None and x.geometry.dimension == 2):
        yield f"{other.name} within {layer.name}", {"operation": "clip_raster", "target": layer}
    if len(subject.table.cells.bands) > 1:
        return
    if 1 < len(classes_of(subject)) <= _MOST_CLASSES:
        yield from _classes(subject, other)
    for unit in ("degrees", "percent"):
        yield f"the slope of {other.name}, in {unit}", {"operation": "slope", "unit": unit}
    yield f"the aspect of {other.name}", {"operation": "aspect"}


def _classes(subject: Subject, other: NamedTable) -> Iterator[Candidate]:
    """A mapping of a few values, or the roundest breaks that part the classes."""
    window = _middle(subject, 1024)
    place = other.table.cells.grid.place_of(subject.table.cells.grid)
    assert place
    subject.budget.spend(window.size, WorkCost.KEY)
    classes = subject.table.cells.first(window, False)[0].ravel()
    values = other.table.cells.first(window.moved(place.row, place.column), False)[0].ravel()
    is_known = np.isfinite(classes + values)
    order = np.lexsort((classes[is_known], values[is_known]))
    classes, values = classes[is_known][order], values[is_known][order]
    starts = np.flatnonzero(np.diff(classes, prepend=np.nan))
    ends = [(float(values[start - 1]), float(values[start])) for start in starts[1:]]
    if not ends or any(low == high for low, high in ends) or len(values) < 8 * len(starts):
        return
    step = {"operation": "reclassify_raster"}
    if 0 < len(classes_of(other)) <= 4 * _MOST_CLASSES:
        firsts = np.unique(values, return_index=True)[1]
        mapping = {plain(values[n]): plain(classes[n]) for n in firsts}
        yield f"the classes of {other.name}, recoded", step | {"mapping": mapping}
    elif len(starts) <= _MOST_CLASSES:
        breaks = [plain(roundest(low, high)) for low, high in ends]
        labels = list(map(plain, classes[starts]))
        words = f"classes of {other.name}, with breaks at {listing(breaks)}"
        yield words, step | {"breaks": breaks, "labels": labels}


def _fits(
    setting: Setting, subject: Subject, other: NamedTable, way: Candidate, window: list[Window]
) -> bool:
    words, step = way
    inputs = [other.table, *([step["target"].table] if "target" in step else [])]
    replay = setting.replay(subject, {k: v for k, v in step.items() if k != "target"}, *inputs)
    search = RasterSearch(replay, subject.table.cells)
    if replay.table.raster is None:
        return False
    usual = [x for x in replay.variants if x.verdict is VariantKind.USUAL]
    others = (x for x in replay.variants if x.verdict is not VariantKind.USUAL)
    for variant in [None, *usual, *(x for x in others if _MISTAKES.keys() & x.changes)]:
        subject.budget.spend(window[0].size, WorkCost.KEY)
        if layer := step.get("target"):
            subject.budget.spend(layer.size * layer.weight, WorkCost.VERTICES)
        tried = replay.trying(variant) if variant else replay
        if tried.table.raster is None or search.compared(tried, window).faults:
            continue
        subject.budget.spend(subject.table.cells.grid.whole.size, WorkCost.KEY)
        found = search.compared(tried)
        window[:] = found.windows[:1] or window
        told = sum(band.cells - band.uncertain for band in found.bands.values())
        if found.faults or told < _LEAST_CELLS:
            continue
        subject.settle("grid", "grid", words if "resolution" in step else f"that of {other.name}")
        for band in found.bands:
            subject.settle("band", band, words)
        subject.start = Chain(other, step)
        if variant:
            for option in _MISTAKES.keys() & variant.changes:
                code, fix = _MISTAKES[option]
                subject.suspect(code, "grid", f"it is {words}, but {variant.sentence}", fix)
        return True
    return False

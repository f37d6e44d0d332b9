"""How an output's shapes were made from those of its origin."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import shapely
from pyproj import CRS

from oms_checks.core.findings import Json
from oms_checks.core.text import plural
from oms_checks.datasets.arrays import Floats, Mask, Objects, Rows
from oms_checks.datasets.location import earth
from oms_checks.steps.assessment.coverage import Basis
from oms_checks.steps.compare.comparison import GEOMETRY
from oms_checks.steps.explanation import likeness, relations
from oms_checks.steps.explanation.budget import OutOfBudget, WorkCost
from oms_checks.steps.explanation.near_fits import is_by_class, is_few
from oms_checks.steps.explanation.rules.measures import crs_setting, planes
from oms_checks.steps.explanation.rules.rule import plain, roundest
from oms_checks.steps.explanation.setting import Setting
from oms_checks.steps.explanation.subject import RowSelection, RowShapes, Subject
from oms_checks.steps.explanation.tables import NamedTable
from oms_checks.steps.replay import shapes
from oms_checks.steps.replay.summaries import union_by_group
from oms_checks.steps.replay.table import Geometry

_EXACT, _DRAWN = 1e-4, 0.006  # of a shape's extent: for an overlay, and for curves and centroids
_DISTORTED = 0.05
_MOST_MERGED = 5_000
_CUTS = (("clip", shapely.intersection, "within"), ("difference", shapely.difference, "outside"))


@dataclass(frozen=True)
class ShapeRecipe:
    """One way in which the shapes could have been made."""

    sentence: str
    draw: Callable[[RowSelection], Geometry]
    steps: list[Json]
    share: float = _EXACT
    is_of_origin: bool = True


def explain_shapes(setting: Setting, subject: Subject, others: Sequence[NamedTable]) -> None:
    link, own = subject.origin, subject.own
    assert link
    if link.other.geometry is None:
        if own:
            _from_columns(setting, subject)
        return
    original = link.other.geometry.take(link.rows(subject.whole))
    earlier = RowShapes(original, link.other, is_earlier=True)
    if own and _is_carried(setting, subject, own, earlier):
        return
    subject.earlier = earlier
    if own is None:
        return
    if not subject.plane or not _is_buffer(setting, subject, earlier):
        first_that_fits(setting, subject, _drawings(subject, earlier, others))
    if subject.is_suspected(GEOMETRY) or subject.is_unchanged:
        subject.earlier = None


def _is_carried(setting: Setting, subject: Subject, own: RowShapes, earlier: RowShapes) -> bool:
    for view in dict.fromkeys((subject.sample, subject.whole)):
        subject.budget.spend(len(view) * (own.weight - 0.9), WorkCost.SHAPE)
        if not likeness.same(own.shapes(view), earlier.shapes(view, own.geometry.system)).all():
            return False
    basis = Basis.CARRIED if earlier.owner in setting.sources else Basis.EXPLAINED
    subject.settle(GEOMETRY, GEOMETRY, f"from {earlier.owner.name}.geometry", basis)
    subject.is_unchanged = True
    return True


def _from_columns(setting: Setting, subject: Subject) -> None:
    """Points whose coordinates are two columns of a table."""
    link, own, view = subject.origin, subject.own, subject.whole
    assert link and own
    numbers = [name for name in link.other.columns if link.other.is_numeric(name)]
    if own.geometry.xy is None:
        return
    for system in (own.geometry.system, earth.LONLAT):
        xy, slack = np.asarray(own.shapes(view, system).xy), 1e-5
        found = [
            name
            for axis in xy.T
            for name in numbers
            if np.allclose(link.other.numbers(name, link.rows(view)), axis, 0, slack, True)
        ]
        if len(found) == 2:
            subject.settle(GEOMETRY, GEOMETRY, f"points at {' and '.join(found)}")
            step = {"operation": "points", "x": found[0], "y": found[1]}
            setting.draft(subject, step | crs_setting(system), is_earlier=True)
            return


def _drawings(
    subject: Subject, earlier: RowShapes, others: Sequence[NamedTable]
) -> Iterator[ShapeRecipe]:
    system, name = subject.table.shapes.system, earlier.owner.name
    of = f"the shapes of {name}"

    def drawing(words: str, change: Callable[[Objects], Objects], *steps: Json) -> ShapeRecipe:
        work = WorkCost.NEAREST if steps and "target" in steps[0] else WorkCost.SHAPE

        def draw(view: RowSelection) -> Geometry:
            subject.budget.spend(len(view) * earlier.weight, work)
            return earlier.shapes(view, system).changed(lambda found, _: change(found))

        return ShapeRecipe(words, draw, list(steps))

    before, after = earlier.geometry.dimension, subject.table.shapes.dimension
    if after == 0 < before:
        centroids = drawing(f"the centroids of {of}", shapely.centroid, {"operation": "centroid"})
        yield replace(centroids, share=_DRAWN)
        step: Json = {"operation": "point_on_surface"}
        yield drawing(f"the inner points of {of}", shapely.point_on_surface, step)
    if after != before:
        return
    yield drawing(of, lambda found: found)
    yield drawing(f"the repaired shapes of {name}", shapes.repair_shapes, {"operation": "repair"})
    for other in (x for x in others if x.geometry is not None and x is not earlier.owner):
        if before and other.table.shapes.dimension == 2 and 0 < other.size <= _MOST_MERGED:
            subject.budget.spend(other.size * other.weight, WorkCost.NEAREST)
            area = union_by_group(relations.run_for(subject), other.shapes_in(system)).get()[0]
            for operation, cut, where in _CUTS:
                words = f"the parts of {name} {where} {other.name}"
                step = {"operation": operation, "target": other}
                yield drawing(words, partial(_cut, cut, area, before), step)
    yield drawing(f"the convex hulls of {of}", shapely.convex_hull, {"operation": "hull"})


def _cut(cut: Callable[..., Objects], area: object, dimension: int, found: Objects) -> Objects:
    return shapes.of_dimension(cut(shapes.repair_shapes(found), area), dimension)


def first_that_fits(setting: Setting, subject: Subject, drawings: Iterable[ShapeRecipe]) -> bool:
    """It may fit but for a constant offset, or on other rows. Then that is a finding."""
    assert subject.own
    for drawing in drawings:
        with suppress(OutOfBudget):
            if _fits(subject, subject.own, drawing):
                subject.settle(GEOMETRY, GEOMETRY, drawing.sentence)
                subject.is_unchanged = not drawing.steps and drawing.is_of_origin
                setting.draft(subject, *drawing.steps)
                return True
    return False


def _fits(subject: Subject, own: RowShapes, drawing: ShapeRecipe) -> bool:
    """Rows that were linked by position alone may simply have been sorted."""
    may_be_shuffled = not (subject.origin and not subject.origin.key and drawing.is_of_origin)
    for view in dict.fromkeys((subject.sample, subject.whole)):
        delivered, drawn = own.shapes(view), drawing.draw(view).to(own.geometry.system)
        subject.budget.spend(len(view) * own.weight, WorkCost.SHAPE)
        theirs, ours = likeness.outline_figures(delivered), likeness.outline_figures(drawn)
        slack = likeness.slack_of(delivered, drawn)
        alike = partial(likeness.alike, slack=slack, share=drawing.share)
        differing = np.flatnonzero(~alike(theirs, ours))
        offset = np.nanmedian(theirs[:, 4:6] - ours[:, 4:6], axis=0)
        is_moved = len(view) > 1 and np.isfinite(offset).all()
        is_moved = is_moved and alike(theirs - [*offset, *offset, *offset, 0], ours).all()
        is_shuffled = len(differing) and may_be_shuffled and _is_shuffled(view, theirs, ours, alike)
        if len(differing) and not (is_moved or is_shuffled):
            return False
    if len(differing) and is_shuffled:
        message = f"its shapes are {drawing.sentence}, but {len(differing):,} are on other rows"
        fix = "keep each shape with its row: join by key, and do not assign by position"
        said = "has another row's shape"
        subject.suspect("shapes_on_other_rows", GEOMETRY, message, fix, differing, lambda _: said)
    elif len(differing):
        unit = delivered.system.axis_info[0].unit_name if delivered.system else "unit"
        message = f"its shapes are {drawing.sentence}, but moved by {offset[0]:,.4g} {unit}s "
        message += f"to the east and {offset[1]:,.4g} to the north"
        fix = "reproject the layer, with its datum shift; do not relabel its CRS or move it"
        subject.suspect("shapes_moved", GEOMETRY, message, fix, differing, lambda _: "is moved")
    return True


def _is_shuffled(
    view: RowSelection, theirs: Floats, ours: Floats, alike: Callable[..., Mask]
) -> bool:
    if not view.is_whole:
        return _overlap(theirs, ours)
    step = np.nanmax(np.ptp(ours[:, 4:6], axis=0)) * 1e-6 + 1e-12
    own, other = (x[np.lexsort(np.round(x[:, 4:6] / step).T)] for x in (theirs, ours))
    return bool(alike(own, other).all())


def _overlap(theirs: Floats, ours: Floats) -> bool:
    """Whether two samples could be of one set of shapes."""
    middles = [np.nanmedian(x[:, 4:], axis=0) for x in (theirs, ours)]
    return bool((np.abs(middles[0] - middles[1]) <= np.nanstd(ours[:, 4:], axis=0)).all())


def _growth(subject: Subject, earlier: RowShapes, system: CRS, view: RowSelection) -> Floats:
    """How far each shape has grown on each side. NaN unless that is about as far on all four."""
    assert subject.own
    subject.budget.spend(len(view) * subject.own.weight, WorkCost.SHAPE)
    own, old = subject.own.shapes(view, system).boxes, earlier.shapes(view, system).boxes
    growth = (own - old) * [-1, -1, 1, 1]
    is_even = growth.min(axis=1) > 0.975 * np.abs(growth.max(axis=1))
    return np.where(is_even[:, None], growth, np.nan)


def _is_buffer(setting: Setting, subject: Subject, earlier: RowShapes) -> bool:
    """A circle is one on many maps. It was drawn on the one where its width is most even."""
    if subject.table.shapes.dimension != 2:
        return False
    best, least = None, np.inf
    for system in planes(subject):
        growth = _growth(subject, earlier, system, subject.sample)
        spread = np.nanmedian(np.abs(growth / np.nanmedian(growth) - 1)) + 1e-7
        if np.isfinite(growth).mean() > 0.9 and spread < least / 20:
            best, least = system, spread
    if best:
        widths = _growth(subject, earlier, best, subject.whole).max(axis=1)
        _as_buffer(setting, subject, earlier, best, widths * shapes.unit_of(best))
    return best is not None


def _as_buffer(
    setting: Setting, subject: Subject, earlier: RowShapes, system: CRS, widths: Floats
) -> None:
    name, usual = earlier.owner.name, float(np.nanmedian(widths))
    usual = roundest(usual * 0.9995, usual * 1.005)
    odd = np.flatnonzero(np.abs(widths / usual - 1) > 0.02)
    if len(odd):

        def say(row: int) -> str:
            return f"has {widths[row]:,.4g} m"

        are_exceptions = is_few(len(odd), subject.size) and not system.is_geographic
        if are_exceptions and not is_by_class(subject, odd):
            message = f"its shapes are buffers of {usual:,g} m around {name}, "
            message += f"except in {plural(len(odd), 'row')}"
            fix = "check the width that those rows were given"
            subject.suspect("shapes_break_rule", GEOMETRY, message, fix, odd, say)
        return
    if not system.is_geographic:
        subject.width_m = usual
    _warn_if_distorted(subject, earlier, system, usual)
    step = {"operation": "buffer", "distance_m": plain(usual)} | crs_setting(system)
    unit = "degrees" if system.is_geographic else "m"

    def draw(view: RowSelection) -> Geometry:
        subject.budget.spend(len(view) * earlier.weight, WorkCost.NEAREST)
        width = usual / shapes.unit_of(system)
        return earlier.shapes(view, system).changed(lambda found, _: shapely.buffer(found, width))

    sentence = f"buffers of {usual:,g} {unit} around {name}"
    steps = [] if system.is_geographic else [step]
    first_that_fits(setting, subject, [ShapeRecipe(sentence, draw, steps, _DRAWN)])
    subject.is_unchanged = False


def _warn_if_distorted(subject: Subject, earlier: RowShapes, system: CRS, width: float) -> None:
    if earth.is_fit_to_measure_in(system):
        return
    boxes = earlier.shapes(subject.whole, earth.LONLAT).boxes
    shrunk = np.cos(np.radians((boxes[:, 1] + boxes[:, 3]) / 2))
    rows: Rows = np.flatnonzero(shrunk < 1 - _DISTORTED)
    north = width * 111_200 * np.ones(len(shrunk)) if system.is_geographic else width * shrunk
    east = north * shrunk if system.is_geographic else north

    def reach(row: int) -> str:
        return f"reaches {east[row]:,.0f} m to the east and {north[row]:,.0f} m to the north"

    if len(rows):
        where = "degrees" if system.is_geographic else f"{system.name}, {width:,g} m wide"
        message = f"its buffers were drawn in {where}: on the ground, one {reach(int(rows[0]))}"
        fix = "reproject to a CRS that is made for the place, and buffer there"
        subject.suspect("buffer_distorted", GEOMETRY, message, fix, rows, reach)

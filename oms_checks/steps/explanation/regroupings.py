"""Rows that are not those of any table: one for each group, grid cell or piece of an overlay."""

from collections.abc import Sequence

import numpy as np
import shapely

from oms_checks.core.findings import Json
from oms_checks.core.text import listing
from oms_checks.datasets.arrays import Objects, Rows
from oms_checks.steps.compare.comparison import GEOMETRY
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.groupings import owners_by, renamed_keys, shared_keys
from oms_checks.steps.explanation.outlines import ShapeRecipe, first_that_fits
from oms_checks.steps.explanation.rules.measures import crs_setting
from oms_checks.steps.explanation.rules.rule import plain
from oms_checks.steps.explanation.setting import Setting
from oms_checks.steps.explanation.subject import Chain, RowSelection, Subject
from oms_checks.steps.explanation.tables import NamedTable
from oms_checks.steps.replay import shapes
from oms_checks.steps.replay.table import Geometry


def explain_groups(setting: Setting, subject: Subject, others: Sequence[NamedTable]) -> None:
    """Where the rows seem to have an origin already, only their merged shapes overrule it."""
    for other in (item for item in others if not item.table.raster and item.size > subject.size):
        for keys in shared_keys(subject, other):
            owners = owners_by(subject, other, keys)
            if len(np.unique(owners[owners >= 0])) == subject.size:
                _as_groups(setting, subject, other, keys, owners)
                return


def _as_groups(
    setting: Setting, subject: Subject, other: NamedTable, keys: dict[str, str], owners: Rows
) -> None:
    is_blank = np.any([np.isnan(other.numbers(name)) for name in keys.values()], axis=0)
    step: Json = {"operation": "aggregate", "group_by": list(keys)}
    step["expression"] = "n_rows = count()"
    step |= {"dropna": True} if (is_blank & (owners < 0)).any() else {}
    if subject.own and other.geometry is not None:

        def dissolved(view: RowSelection) -> Geometry:
            rows = np.flatnonzero(np.isin(owners, view.rows))
            subject.budget.spend(len(rows) * other.weight, WorkCost.NEAREST)
            rows = rows[np.argsort(owners[rows], kind="stable")]
            found = shapes.repair_shapes(other.table.shapes.get(rows))
            groups = np.split(found, np.flatnonzero(np.diff(owners[rows])) + 1)
            unions: Objects = np.array([shapely.union_all(item) for item in groups])
            firsts = other.table.shapes.take(rows[: len(unions)])
            return firsts.changed(lambda _, places: unions[places])

        sentence = f"those of {other.name}, merged by {listing(keys)}"
        recipe = ShapeRecipe(sentence, dissolved, [], is_of_origin=False)
        if first_that_fits(setting, subject, [recipe]):
            step["operation"] = "dissolve"
    if subject.origin and step["operation"] != "dissolve":
        return
    subject.grouped, subject.start = other, Chain(renamed_keys(other, keys), step)
    if ((owners >= 0) | is_blank).all():
        subject.settle("rows", "rows", f"one for each {listing(keys.values())} of {other.name}")
    for own, theirs in keys.items():
        subject.settle("column", own, f"the values of {other.name}.{theirs}")


def explain_grid(_: Setting, subject: Subject, others: Sequence[NamedTable]) -> None:
    """Squares of one size, in rows and columns, over a layer."""
    if not subject.own or subject.size < 4 or subject.table.shapes.dimension < 2:
        return
    own = subject.own.shapes(subject.sample)
    side = float(np.median(own.boxes[:, 2] - own.boxes[:, 0]))
    if not (own.system and own.system.is_projected):
        return
    if not np.allclose(own.measured(shapely.area), side**2):
        return
    subject.budget.spend(subject.size, WorkCost.SHAPE)
    places = subject.table.shapes.boxes / side
    are_squares = np.allclose(places[:, 2:] - places[:, :2], 1)
    if not are_squares or np.abs((places - places[0] + 0.5) % 1 - 0.5).max() > 1e-6:
        return
    extent = np.concatenate([places[:, :2].min(axis=0), places[:, 2:].max(axis=0)])
    for other in (item for item in others if item.geometry is not None and item.size):
        boxes = other.shapes_in(own.system).boxes / side
        covered = np.concatenate([np.nanmin(boxes[:, :2], axis=0), np.nanmax(boxes[:, 2:], axis=0)])
        if np.abs(extent - covered).max() <= 1:
            is_on = np.isclose(extent, covered, rtol=0, atol=1e-6)
            origin = "south_west" if is_on[1] else "north_west" if is_on[3] else "zero"
            is_full = subject.size == round(float(np.prod(extent[2:] - extent[:2])))
            step: Json = {"operation": "grid", "cell_size_m": plain(side * own.metres)}
            step |= {"origin": origin, "keep": "all" if is_full else "intersecting"}
            subject.start = Chain(other, step | crs_setting(own.system))
            how = f"squares of {side * own.metres:,g} m over {other.name}"
            subject.settle("rows", "rows", how)
            subject.settle(GEOMETRY, GEOMETRY, how)
            subject.cell = side
            return

"""A statistic or a sample of a raster, and the counts of its classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.datasets import arrays
from oms_checks.steps.explanation import names
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.rules.rule import (
    Exceptions,
    Mistake,
    Rule,
    Values,
    calculating,
    plain,
)
from oms_checks.steps.explanation.setting import Setting
from oms_checks.steps.explanation.subject import Chain, RowSelection, RowShapes, Subject
from oms_checks.steps.explanation.tables import NamedTable
from oms_checks.steps.replay.table import Table, Trail

_STATISTICS = {"mean": names.MEAN, "sum": "sum|tot|pop", "min": "min", "max": "max"}
_STATISTICS |= {"count": f"{names.COUNT}|cell|pixel", "std": "std|sd", "median": "med"}
_MOST_BANDS = 8
_MOST_CLASSES = 16
_SINGLE = 2e-5  # by which a statistic in single precision may be off
_ZONE = 20_000  # what one zone costs, beside its cells


def classes_of(raster: NamedTable) -> list[float]:
    """Its values, if it has one band of a few whole ones."""
    from oms_checks.datasets.rasters.census import census

    file = raster.table.cells.file
    assert file
    found = sorted(census(file, file.bands[0]).classes or ()) if len(file.bands) == 1 else []
    return found if all(value % 1 == 0 for value in found) else []


def misreadings(raster: NamedTable) -> Iterator[tuple[Json, str, str, str]]:
    """Each wrong way to read it: the options that replay it, a code, what it is, and its fix."""
    from oms_checks.datasets.rasters.census import census

    file = raster.table.cells.file
    assert file
    band = file.bands[0]
    marks = [x for x in (band.nodata, *census(file, band).fills(band)) if x is not None and x]
    if marks and np.isfinite(marks[0]):
        why = f"the nodata value {marks[0]:.7g} of {raster.name} was taken for data"
        yield {"masked": False}, "nodata_in_values", why, "mask the cells that have no data"
    if (band.scale, band.offset) != (1, 0):
        why = f"the scale of {band.scale:g} and the offset of {band.offset:g} were not applied"
        fix = "multiply by the scale, and add the offset"
        yield {"scaled": False}, "scale_not_applied", why, fix


@dataclass(eq=False)
class _Reading:
    """One step on a raster, which gives several rules at once."""

    setting: Setting
    subject: Subject
    frame: RowShapes | None
    raster: NamedTable
    step: Json

    def _table(self, written: Json, options: Json, view: RowSelection) -> Table:
        grid, inputs = self.raster.table.cells.grid, [self.raster.table]
        cells = float(grid.whole.size)
        if self.frame:
            shapes = self.frame.shapes(view, grid.system)
            inputs.insert(0, Table(len(view), {}, shapes, Trail()))
            sides = np.nan_to_num(shapes.boxes[:, 2:] - shapes.boxes[:, :2]) / grid.cell
            cells = sides.prod(axis=1).clip(0, cells).sum() + _ZONE * len(view)
        if self.step["operation"] == "sample":
            cells = min(cells, grid.whole.size + len(view) * WorkCost.SHAPE)
        formulas = len(written.get("expression", ()))
        self.subject.budget.spend(cells * (1 + formulas / 4), WorkCost.VALUE)
        return self.setting.replay(self.subject, self.step | written, *inputs, **options).table

    def values(self, written: Json, name: str, options: Json, view: RowSelection) -> Values:
        """The sample gets all the statistics in one pass, and the whole output only one."""
        if "expression" in written and view is not self.subject.sample:
            written = {"expression": {name: written["expression"][name]}}
        key = (self, repr(written), repr(options))
        table = view.once(key, lambda: self._table(written, options, view))
        return Values.exactly(arrays.floats(table[name].values))

    def rules(self, written: Json, name: str, rule: Rule, *, any_reading: bool) -> Iterator[Rule]:
        right = partial(self.values, written, name, {})
        yield replace(rule, values=right)
        if any_reading:
            for options, code, why, fix in misreadings(self.raster):
                wrong = partial(self.values, written, name, options)
                yield replace(rule, values=wrong, mistake=Mistake(code, why, fix, right), rivals=1)

    def rule(self, sentence: str, own: Any, kind: str, rivals: int) -> Rule:
        """`own(column)` gives the settings that write it."""
        target = {"target": self.raster} if self.frame else {"input": self.raster}
        return Rule(
            sentence,
            lambda view: Values.exactly(np.full(len(view), np.nan)),
            lambda column: [self.step | target | own(column)],
            rivals,
            kind,
            self.raster.name,
            leeway=_SINGLE,
            frame=self.frame,
        )

    def samples(self, of: str) -> Iterator[Rule]:
        how = ", interpolated" if self.step["method"] == "bilinear" else ""
        rule = self.rule(f"the value of {of} there{how}", lambda x: {"output_field": x}, "", 2)
        rule = replace(rule, exceptions=Exceptions.NONE if how else Exceptions.ANY)
        yield from self.rules({"output_field": "found"}, "found", rule, any_reading=not how)

    def statistics(self, of: str) -> Iterator[Rule]:
        formulas = {f"(its {name})": f"{name}(value)" for name in _STATISTICS}
        about = {f"(its {name})": (f"the {name} of", kind) for name, kind in _STATISTICS.items()}
        classes = classes_of(self.raster)
        for value in map(plain, classes if len(classes) <= _MOST_CLASSES else ()):
            count = f"count_if(value = {value})"
            formulas |= {f"(count {value})": count, f"(share {value})": f"{count} / count(value)"}
            about[f"(count {value})"] = (f"the cells of class {value} in", names.COUNT)
            about[f"(share {value})"] = (f"the share of class {value} in", names.RATE)
        where = " within it" if self.frame else ""
        for key, formula in formulas.items():
            own = partial(_formula, formula)
            rule = self.rule(f"{about[key][0]} {of}{where}", own, about[key][1], len(formulas))
            rule = replace(rule, scales=(1, 100) if "share" in key else ())
            is_misread = key.startswith("(its") and key != "(its count)"
            yield from self.rules({"expression": formulas}, key, rule, any_reading=is_misread)


def _formula(formula: str, column: str) -> Json:
    return {"expression": {column: formula}}


def of_rasters(setting: Setting, subject: Subject, others: Sequence[NamedTable]) -> Iterator[Rule]:
    for raster in (item for item in others if item.table.raster):
        bands = list(raster.table.cells.bands)[:_MOST_BANDS]
        for number, band in enumerate(bands, 1):
            chosen: Json = {"band": number} if bands[1:] else {}
            of = f"{band} of {raster.name}" if bands[1:] else raster.name
            if subject.size == 1 and not subject.frames:
                step = {"operation": "raster_statistics"} | chosen
                yield from _Reading(setting, subject, None, raster, step).statistics(of)
            for frame in subject.frames:
                if frame.geometry.dimension > 0:
                    for cells in ("centre", "touched", "fraction"):
                        step = {"operation": "zonal_statistics", "cells": cells} | chosen
                        yield from _Reading(setting, subject, frame, raster, step).statistics(of)
                for method in ("nearest", "bilinear"):
                    step = {"operation": "sample", "method": method} | chosen
                    yield from _Reading(setting, subject, frame, raster, step).samples(of)


def class_tables(
    setting: Setting, subject: Subject, others: Sequence[NamedTable]
) -> Iterator[Rule]:
    """A row for each class of a raster, with its count of cells, its area or its share."""
    if subject.frames or subject.origin or subject.start:
        return
    for raster in (item for item in others if item.table.raster):
        classes = classes_of(raster)
        for key in (name for name in subject.keys if np.isin(subject.probed[name], classes).all()):
            yield from _of_classes(setting, subject, raster, key)


def _of_classes(setting: Setting, subject: Subject, raster: NamedTable, key: str) -> Iterator[Rule]:
    step: Json = {"operation": "tabulate", "class_field": key}

    def tabulated() -> Table:
        subject.budget.spend(raster.table.cells.grid.whole.size * subject.size, WorkCost.VALUE)
        return setting.replay(subject, step, raster.table).table

    def values(name: str, view: RowSelection) -> Values:
        table = view.once((raster, key), tabulated)
        rows = np.searchsorted(arrays.floats(table[key].values), subject.values(key, view))
        return Values.exactly(arrays.floats(table[name].values)[rows.clip(0, table.size - 1)])

    def steps(name: str, column: str) -> list[Json]:
        if subject.start is None:
            subject.start = Chain(raster, step)
            subject.settle("column", key, f"the classes of {raster.name}")
            subject.settle("rows", "rows", f"one for each class of {raster.name}")
        if f"{name}_field" in step or name == "share":
            return calculating(step.get(f"{name}_field", name), column)
        step[f"{name}_field"] = column
        return []

    for name, what, kind in (
        ("count", "the number of cells", f"{names.COUNT}|cell|pixel"),
        ("area", "the area", "area"),
        ("share", "the share", names.RATE),
    ):
        yield Rule(
            f"{what} of its class in {raster.name}",
            partial(values, name),
            partial(steps, name),
            rivals=3,
            kind=kind,
            dimension=2 if name == "area" else 0,
            scales=(1, 100) if name == "share" else (),
            leeway=0.01 if name == "area" else 0,
            exceptions=Exceptions.ANY,
        )

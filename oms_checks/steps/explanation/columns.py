"""Try the rules on an output's open columns, and record those that fit."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.core.limits import BATCH_ROWS
from oms_checks.datasets import arrays
from oms_checks.steps.assessment.coverage import Basis
from oms_checks.steps.explanation import fitting, near_fits
from oms_checks.steps.explanation.fitting import Fit
from oms_checks.steps.explanation.rules import (
    cells,
    copies,
    formulas,
    measures,
    orders,
    routes,
    splits,
    summaries,
    texts,
)
from oms_checks.steps.explanation.rules.rule import Exceptions, Rule, calculating, plain
from oms_checks.steps.explanation.setting import Setting, spelt_name
from oms_checks.steps.explanation.subject import Subject
from oms_checks.steps.explanation.tables import NamedTable, words_of
from oms_checks.steps.operations.base import snake

Family = Callable[[Setting, Subject, Sequence[NamedTable]], Iterator[Rule]]
# The plainest reasons come first, and the costliest searches last.
FAMILIES: tuple[Family, ...] = (
    *(copies.of_origin, copies.by_key, measures.own_sizes, measures.coordinates),
    *(cells.class_tables, copies.by_location, measures.distances, summaries.summaries),
    *(cells.of_rasters, splits.splits),
)
OF_OWN_COLUMNS: tuple[Family, ...] = (formulas.formulas, orders.orders, texts.texts)
COSTLY: tuple[Family, ...] = (routes.routes,)
_WORDS_OF_A_COUNT = {"count", "num", "number", "cnt", "total"}


@dataclass
class ColumnSearch:
    setting: Setting
    subject: Subject
    near: list[Fit] = field(default_factory=list)
    scaled: dict[str, Fit] = field(default_factory=dict)  # exact, but by a factor that is no unit
    nearest: list[Fit] = field(default_factory=list)
    counts: dict[str, Rule] = field(default_factory=dict)  # that a column's whole name describes

    def run(self, families: Sequence[Family], others: Sequence[NamedTable]) -> None:
        for family in families:
            with self.subject.attempt(), self.subject.budget.half():
                if self.subject.open:
                    for rule in family(self.setting, self.subject, others):
                        with self.subject.attempt():
                            self._try(rule)
                        if not self.subject.open:
                            break
            self.subject.whole.forget_all_but(self.subject.origin)
            if self.subject.size > BATCH_ROWS:
                arrays.release_unused()

    def _try(self, rule: Rule) -> None:
        subject = self.subject
        names = [name for name in subject.open if rule.only_for in (None, name)]
        names = [x for x in names if not rule.needs_a_name or re.search(rule.kind, snake(x))]
        key = rule.copied and rule.copied[0] is not subject.origin and rule.copied[0].key
        names = [x for x in names if not key or x != key[0]]
        names = [x for x in names if rule.copied or subject.is_numeric(x) != rule.is_text]
        if rule.exceptions is Exceptions.HIGHER and rule.kind.startswith("count"):
            for name in names:
                is_about_it = words_of(name) - _WORDS_OF_A_COUNT == words_of(rule.about)
                if is_about_it and rule.suggestion(name) == 2:
                    self.counts.setdefault(name, rule)
        for name in fitting.promising_columns(rule, subject, names):
            fit = fitting.fit(rule, subject, name)
            if fit and not fit.is_exact:
                if rule.dimension or not rule.mistake:
                    self.near.append(fit)
            elif fit and rule.dimension and not near_fits.unit_of(rule, fit.factor):
                self.scaled.setdefault(name, fit)
            elif fit:
                self._settle(fit)

    def _settle(self, fit: Fit) -> None:
        subject, rule, name = self.subject, fit.rule, fit.column
        unit = near_fits.unit_of(rule, fit.factor) if rule.dimension else None
        how = rule.sentence
        if unit:
            how += f" (per {unit})" if rule.dimension < 0 else f" ({unit})"
        elif fit.factor != 1:
            how += f", times {fit.factor:g}"
        subject.settle("column", name, how, self._basis(fit))
        if subject.is_order_presumed and rule.frame and not subject.start:
            subject.start = rule.frame.owner
            subject.settle("rows", "rows", f"those of {rule.frame.owner.name}, in their order")
        if rule.copied:
            subject.joined.add(name)
        if rule.copied and rule.copied[0] is subject.origin:
            self._draft_copy(rule.copied[1], name)
        elif rule.steps:
            steps = rule.steps(name)
            steps = _scaled(steps, fit, unit) if steps and fit.factor != 1 else steps
            is_earlier = bool(rule.frame and rule.frame.is_earlier)
            self.setting.draft(subject, *steps, column=name, is_earlier=is_earlier)
        else:
            subject.without_steps.append(name)
        if rule.nearest:
            self.nearest.append(fit)
        near_fits.judge_exact(subject, fit)

    def _draft_copy(self, theirs: str, name: str) -> None:
        subject = self.subject
        step: Json = {"operation": "rename", "columns": {theirs: name}}
        if theirs in subject.renamed or theirs in subject.columns:
            formula = spelt_name(subject.renamed.get(theirs, theirs))
            step = {"operation": "calculate", "expression": {name: formula}}
        if name != theirs:
            self.setting.draft(subject, step, column=name, is_earlier=True)
        subject.renamed.setdefault(theirs, name)

    def _basis(self, fit: Fit) -> Basis:
        """It is carried only if it is a source's own column, to the last digit of every row."""
        subject, copied = self.subject, fit.rule.copied
        if not copied or copied[0] is not subject.origin or fit.column in subject.declared:
            return Basis.EXPLAINED
        ours, theirs = fit.rule.values(subject.whole).middle, subject.numbers(fit.column)
        is_same = np.array_equal(ours, theirs, equal_nan=True)
        is_whole = (copied[0].rows(subject.whole) >= 0).all()
        is_source = copied[0].other in self.setting.sources
        return Basis.CARRIED if is_same and is_whole and is_source else Basis.EXPLAINED

    def finish(self) -> None:
        """What no rule fits exactly is judged by the rule that comes closest."""
        subject, has_overrides = self.subject, bool(self.setting.project.document.overrides)
        for name, fit in self.scaled.items():
            if name in subject.open:
                with subject.attempt():
                    self._settle(fit)
        judged = set()
        for fit in sorted(self.near, key=lambda x: (not x.is_shuffled, len(x.differing))):
            with subject.attempt():
                is_tied = not (subject.is_order_presumed and fit.rule.frame)
                if fit.column in subject.open and fit.column not in judged and is_tied:
                    judged.add(fit.column)
                    near_fits.judge_near(subject, fit, has_overrides=has_overrides)
        for fit in self.nearest:
            with subject.attempt():
                near_fits.judge_named_feature(subject, fit)
        for name in (item for item in subject.open if item in self.counts):
            with subject.attempt():
                near_fits.judge_constant(subject, name, self.counts[name])


def _scaled(steps: list[Json], fit: Fit, unit: str | None) -> list[Json]:
    """A step takes its unit from the column's name, or accepts any usual one."""
    stated = fitting.stated_factor(fit.rule, fit.column)
    is_formula = "expression" in steps[-1]
    fits_the_name = stated is None or math.isclose(stated, fit.factor, rel_tol=1e-3)
    if unit and fits_the_name and not is_formula:
        return steps
    factor = plain(fit.factor if is_formula else fit.factor / (stated or 1))
    if not is_formula:
        return [*steps, *calculating(f"{spelt_name(fit.column)} * {factor}", fit.column)]
    formula = steps[-1]["expression"][fit.column]
    return [*steps[:-1], steps[-1] | {"expression": {fit.column: f"{formula} * {factor}"}}]

"""A count, a total or another statistic of the rows of another table that belong to each row."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import permutations

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.datasets.arrays import Floats, Mask, Rows
from oms_checks.steps.explanation import names
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.groupings import Grouping, groupings
from oms_checks.steps.explanation.markers import markers_in, without_markers
from oms_checks.steps.explanation.rules.measures import OTHER_PROJECTION, chosen_parts
from oms_checks.steps.explanation.rules.rule import PER, Exceptions, Mistake, Rule, Values
from oms_checks.steps.explanation.setting import Choice, Setting, spelt_name
from oms_checks.steps.explanation.subject import Chain, RowSelection, Subject
from oms_checks.steps.explanation.tables import NamedTable
from oms_checks.steps.operations.base import snake
from oms_checks.steps.replay import measures

_KINDS = {"sum": "sum|tot", "mean": names.MEAN, "min": "min", "max": "max", "median": "med"}
_MOST_IN_RATES = 8  # columns
_SUMMING = 1e-6  # by which the order of adding, or single precision, may change a total
_OVERLAY = 1e-3  # and another projection a share of an area
_IN_FULL = "a feature that crosses a border counts in full on both sides of it"
_BY_AREA = "share each feature's value among the zones by area"


def statistic(function: str, values: Floats, groups: Rows, size: int) -> Floats:
    """Of each group. Nulls are left out."""
    is_known = ~np.isnan(values)
    values, groups = values[is_known], groups[is_known]
    counts = np.bincount(groups, minlength=size)
    if function in ("sum", "mean"):
        totals = np.bincount(groups, values, size).astype(float)
        return np.asarray(totals if function == "sum" else totals / counts)
    ordered, ends = np.append(values[np.lexsort((values, groups))], np.nan), np.cumsum(counts)
    first, last = (np.where(counts > 0, place, -1) for place in (ends - counts, ends - 1))
    if function == "median":
        return np.asarray((ordered[(first + last) // 2] + ordered[(first + last + 1) // 2]) / 2)
    return np.asarray(ordered[first if function == "min" else last])


@dataclass
class _Summary:
    """The rules that one grouping gives, for a table or for a part of it."""

    subject: Subject
    grouping: Grouping
    choice: Choice | None
    drafted: NamedTable | Chain
    words: str

    @property
    def other(self) -> NamedTable:
        return self.grouping.other

    @cached_property
    def chosen(self) -> Mask | None:
        return self.choice.rows_of(self.other) if self.choice else None

    def of(
        self, function: str, each: Callable[[RowSelection], Floats], view: RowSelection
    ) -> Values:
        """`each` gives a number for each member. One on a border may count or not."""
        members, values = self.grouping.members(view), each(view)
        work = WorkCost.VALUE if function == "sum" else WorkCost.KEY
        self.subject.budget.spend(len(values), work)
        if self.chosen is not None:
            values = np.where(self.chosen[members.rows], values, np.nan)
        readings = [values]
        if members.is_sure is not None and not members.is_sure.all():
            readings.append(np.where(members.is_sure, values, np.nan))
        results = (statistic(function, x, members.groups, len(view)) for x in readings)
        return Values.between(*results)

    def column(self, name: str, view: RowSelection, *, with_markers: bool = False) -> Floats:
        values = self.other.numbers(name, self.grouping.members(view).rows)
        return values if with_markers else without_markers(values, self.markers(name))

    def markers(self, name: str) -> list[float]:
        return markers_in(self.other.probed[name])

    def ones(self, view: RowSelection) -> Floats:
        return np.ones(len(self.grouping.members(view).rows))

    def rule(
        self, what: str, formula: str, values: Callable[[RowSelection], Values], rivals: int
    ) -> Rule:
        steps = self.grouping.steps

        def drafted(column: str) -> list[Json]:
            return steps(self.drafted, {"expression": {column: formula}}) if steps else []

        sentence = f"{what} {self.words} {self.grouping.words}"
        frame, about = self.grouping.frame, snake(self.words)
        return Rule(sentence, values, drafted if steps else None, rivals, about=about, frame=frame)

    def rules(self) -> Iterator[Rule]:
        count = self.rule("the number of rows of", "count()", partial(self.of, "sum", self.ones), 2)
        yield replace(count, kind=names.COUNT, exceptions=Exceptions.HIGHER)
        yield from self._sizes()
        for name in self.other.amounts:
            if self.grouping.is_overlay:
                yield from self._shared_by_area(name)
            yield from self._statistics(name)
        if not self.choice and any(re.search(names.RATE, snake(n)) for n in self.subject.open):
            for top, bottom in permutations(self.other.amounts[:_MOST_IN_RATES], 2):
                yield from self._rates(top, bottom)

    def _statistics(self, name: str) -> Iterator[Rule]:
        for function, kind in list(_KINDS.items())[: 2 if self.choice else None]:
            values = partial(self.of, function, partial(self.column, name))
            rivals = len(self.other.amounts) * (1 if function == "sum" else 4)
            formula = f"{function}({spelt_name(name)})"
            rule = self.rule(f"the {function} of {name} over", formula, values, rivals)
            rule = replace(rule, kind=kind, about=name, leeway=_SUMMING)
            if function == "sum" and not (self.other.probed[name] < 0).any():
                rule = replace(rule, exceptions=Exceptions.HIGHER, mistake=self._whole(name))
            yield rule
            if markers := self.markers(name):
                why = f"it takes the nodata marker {markers[0]:.10g} of {name} for a value"
                mistake = Mistake("nodata_in_values", why, "make those values null first", values)
                marked = partial(self.column, name, with_markers=True)
                yield replace(rule, values=partial(self.of, function, marked), mistake=mistake)

    def whole_sizes(self, view: RowSelection) -> Floats:
        def measured() -> Floats:
            rows, shapes = self.grouping.members(view).rows, self.other.table.shapes
            self.subject.budget.spend(len(rows) * self.other.weight, WorkCost.SHAPE)
            return measures.plane_sizes(shapes.take(rows).to(self.subject.plane))

        return view.once((self.grouping, "whole sizes"), measured)

    def _sizes(self) -> Iterator[Rule]:
        shapes = self.other.geometry
        if shapes is None or not (shapes.dimension and shapes.system and self.subject.plane):
            return
        word = "area" if shapes.dimension == 2 else "length"
        cut, is_cut = self.grouping.part_sizes, self.grouping.cut is not None
        values = partial(self.of, "sum", cut if is_cut else self.whole_sizes)
        rule = self.rule(f"the {word} of", f"sum(${word})", values, 4)
        rule = replace(rule, kind=word[:3], dimension=shapes.dimension)
        rule = replace(rule, leeway=OTHER_PROJECTION * shapes.dimension)
        if is_cut:
            where = "within it" if self.grouping.frame else self.grouping.words
            rule = replace(rule, sentence=f"the {word} of the parts of {self.words} {where}")
        yield rule
        if is_cut:
            fix = "cut the features by the zones, and measure the parts"
            mistake = Mistake("not_shared_by_size", _IN_FULL, fix, values, self._are_zones)
            sentence = f"the whole {word} of the features of {self.words} that meet it"
            yield rule.gone_wrong(sentence, partial(self.of, "sum", self.whole_sizes), mistake)

    def _are_zones(self, column: str) -> bool:
        """Buffers and catchments may be meant to take in all that they touch."""
        return not (self.subject.width_m or names.is_within_reach(column))

    def _apportioned(self, name: str, view: RowSelection) -> Values:
        def shares(view: RowSelection) -> Floats:
            parts = self.grouping.part_sizes(view) / self.whole_sizes(view)
            return np.asarray(self.column(name, view) * parts)

        return self.of("sum", shares, view)

    def _whole(self, name: str) -> Mistake | None:
        if not (self.grouping.is_overlay and names.is_amount(name)):
            return None
        right = partial(self._apportioned, name)
        return Mistake("not_shared_by_size", _IN_FULL, _BY_AREA, right, self._are_zones)

    def _shared_by_area(self, name: str) -> Iterator[Rule]:
        def steps(key: str, column: str) -> list[Json]:
            step = {"operation": "areal_interpolation", "input": self.drafted}
            step |= {"target": self.subject, key: name}
            if key == "field":
                return [step | {"output_field": column}]
            renaming = {"operation": "rename", "columns": {name: column}}
            return [step] if name == column else [step, renaming]

        def weighted(view: RowSelection) -> Values:
            values, sizes = self.column(name, view), self.grouping.part_sizes(view)
            totals = self.of("sum", lambda _: values * sizes, view).middle
            weights = self.of("sum", lambda _: sizes + 0 * values, view).middle
            return Values.exactly(totals / weights)

        def equally(view: RowSelection) -> Values:
            whole = self.grouping.members(self.subject.whole)
            is_piece = self.grouping.part_sizes(self.subject.whole) > 0
            pieces = np.bincount(whole.rows[is_piece], minlength=self.other.size)
            shares = (self.grouping.part_sizes(view) > 0) / pieces[self.grouping.members(view).rows]
            return self.of("sum", lambda _: self.column(name, view) * shares, view)

        rule = Rule(
            f"{name} of {self.words}, shared by area",
            partial(self._apportioned, name),
            partial(steps, "field"),
            len(self.other.amounts),
            about=name,
            leeway=_OVERLAY,
            frame=self.grouping.frame,
        )
        yield rule
        sentence = f"the mean of {name} over {self.words}, weighted by area"
        yield replace(rule, sentence=sentence, values=weighted, steps=partial(steps, "intensive"))
        if names.is_amount(name):
            why = "a small piece of a feature gets as much as a large one"
            mistake = Mistake("not_shared_by_size", why, _BY_AREA, rule.values)
            sentence = f"{name} of {self.words}, shared equally among each feature's pieces"
            yield rule.gone_wrong(sentence, equally, mistake)

    def _rates(self, top: str, bottom: str) -> Iterator[Rule]:
        def pooled(view: RowSelection) -> Values:
            sums = (self.of("sum", partial(self.column, n), view).middle for n in (top, bottom))
            return Values.exactly(np.divide(*sums))

        def each(view: RowSelection) -> Floats:
            return np.asarray(self.column(top, view) / self.column(bottom, view))

        above, below, rivals = spelt_name(top), spelt_name(bottom), len(self.other.amounts) ** 2
        what = f"the sum of {top} divided by that of {bottom}, over"
        rule = self.rule(what, f"sum({above}) / sum({below})", pooled, rivals)
        yield replace(rule, kind=names.RATE, about=top, scales=PER)
        what, values = f"the mean of {top} / {bottom} over", partial(self.of, "mean", each)
        why = f"a row with little {bottom} weighs as much as one with much"
        fix = f"divide the sum of {top} by the sum of {bottom}, or call the column a mean"
        mistake = Mistake("mean_of_rates", why, fix, pooled, _is_no_mean)
        rule = self.rule(what, f"mean({above} / {below})", values, rivals)
        yield replace(rule, kind=names.RATE, about=top, scales=PER, mistake=mistake)


def _is_no_mean(name: str) -> bool:
    return not re.search(names.MEAN, snake(name))


def summary_rules(setting: Setting, subject: Subject, grouping: Grouping) -> Iterator[Rule]:
    for choice, drafted, words in chosen_parts(setting, subject, grouping.other):
        yield from _Summary(subject, grouping, choice, drafted, words).rules()


def summaries(setting: Setting, subject: Subject, others: Sequence[NamedTable]) -> Iterator[Rule]:
    for grouping in groupings(setting, subject, others):
        if any(map(subject.is_numeric, subject.open)):
            yield from summary_rules(setting, subject, grouping)

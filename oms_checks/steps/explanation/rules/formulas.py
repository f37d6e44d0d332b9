"""A sum, difference, product or ratio of a row's other values."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from oms_checks.datasets.arrays import Floats
from oms_checks.steps.explanation import names
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.markers import markers_in
from oms_checks.steps.explanation.rules.operands import Operand, usable_for
from oms_checks.steps.explanation.rules.rule import (
    PER,
    Exceptions,
    Mistake,
    Rule,
    Values,
    calculating,
    plain,
    roundest,
)
from oms_checks.steps.explanation.setting import Setting
from oms_checks.steps.explanation.subject import RowSelection, Subject
from oms_checks.steps.explanation.tables import NamedTable, words_of
from oms_checks.steps.operations.base import snake
from oms_checks.steps.operations.travel import seconds_in
from oms_checks.steps.units import unit_in

_PROBES = 7  # rows on which every combination is tried
_CLOSE = 0.05
_CANDIDATES = 4  # of each form, that get the full test
_MOST_IN_THREES = 16  # operands
_SPEEDS_KMH = {"walk|foot": (2, 8), "bike|cycl": (6, 45), "driv|car": (5, 150)}


class Form(NamedTuple):
    text: str
    work: Callable[..., Any]
    is_scaled: bool = True  # it may be multiplied by a number

    @property
    def size(self) -> int:
        return len(set(re.findall(r"\d", self.text)))


_RATIO = Form("{0} / {1}", lambda a, b: a / b)
_DECLINE = Form("({0} - {1}) / {0}", lambda a, b: (a - b) / a)
_FORMS = (
    Form("{0}", lambda a: a),
    Form("{0} + {1}", lambda a, b: a + b, False),
    Form("{0} - {1}", lambda a, b: a - b, False),
    _RATIO,
    Form("{0} * {1}", lambda a, b: a * b),
    Form("({0} - {1}) / {1}", lambda a, b: (a - b) / b),
    _DECLINE,
    Form("{0} / ({0} + {1})", lambda a, b: a / (a + b)),
    Form("({0} - {1}) / ({0} + {1})", lambda a, b: (a - b) / (a + b)),
    Form("{0} + {1} + {2}", lambda a, b, c: a + b + c, False),
    Form("{0} * {1} / {2}", lambda a, b, c: a * b / c),
)


def formulas(_: Setting, subject: Subject, __: Sequence[NamedTable]) -> Iterator[Rule]:
    for form, name in product(_FORMS, list(subject.open)):
        if name in subject.open and subject.is_numeric(name):
            known = [item for item in usable_for(subject, name) if not item.is_place]
            if form.size <= len(known) and (form.size < 3 or len(known) <= _MOST_IN_THREES):
                for chosen, ratio in _candidates(subject, name, form, known):
                    yield from _rules(subject, name, form, chosen, ratio, len(known) ** form.size)


def _candidates(
    subject: Subject, name: str, form: Form, known: list[Operand]
) -> Iterator[tuple[list[Operand], float]]:
    """The operands with which the form is proportional to the column, in a few rows."""
    delivered = subject.values(name, subject.sample)
    rows = np.flatnonzero(np.isfinite(delivered) & (delivered != 0))
    if not len(rows):
        return
    rows = rows[np.argsort(np.abs(delivered[rows]))][len(rows) // 2 * (len(rows) > 2 * _PROBES) :]
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, _PROBES).astype(int))]
    subject.budget.spend(len(known) ** form.size * len(rows) + 5_000, WorkCost.VALUE)
    table = np.array([item.at(subject.sample)[rows] for item in known])
    choices = np.indices([len(known)] * form.size).reshape(form.size, -1)
    choices = choices[:, (np.diff(np.sort(choices, axis=0), axis=0) > 0).all(axis=0)]
    ratios = delivered[rows] / form.work(*table[choices])
    middles = np.sort(ratios, axis=1)[:, len(rows) // 2] if form.is_scaled else np.ones(len(ratios))
    errors = np.sort(np.abs(ratios / middles[:, None] - 1), axis=1)[:, len(rows) * 2 // 3]
    oddness = np.abs(np.log10(middles) - np.log10(middles).round())  # a round factor is likelier
    close = np.flatnonzero((errors < _CLOSE) & (middles > 0))
    for place in close[np.argsort(errors[close] + oddness[close] / 1e3)][:_CANDIDATES]:
        yield [known[number] for number in choices[:, place]], float(middles[place])


def _values(form: Form, chosen: list[Operand], factor: float, view: RowSelection) -> Values:
    """With the limits that the operands' rounding leaves."""
    given = [item.at(view) for item in chosen]
    middle = form.work(*given) * factor
    room = np.zeros(len(view))
    for place in (number for number, item in enumerate(chosen) if item.rounding > 1e-9):
        for step in (-chosen[place].rounding, chosen[place].rounding):
            moved = [*given[:place], given[place] + step, *given[place + 1 :]]
            room += np.abs(form.work(*moved) * factor - middle) * 0.6
    return Values(middle, middle - room, middle + room)


def _rule(name: str, form: Form, chosen: list[Operand], factor: float, rivals: int) -> Rule:
    times = "" if factor == 1 else f" * {plain(factor)}"
    if factor < 1 and len(divided := f" / {plain(1 / factor)}") <= len(times):
        times = divided
    formula = form.text.format(*(item.spelt for item in chosen)) + times
    return Rule(
        form.text.format(*(item.name for item in chosen)) + times,
        partial(_values, form, chosen, factor),
        partial(calculating, formula),
        rivals,
        kind=names.RATE if "/" in form.text else "tot|sum|diff|change",
        about=" ".join(item.name for item in chosen),
        leeway=sum(item.leeway for item in chosen),
        exceptions=Exceptions.ANY if form.size > 1 else Exceptions.NONE,
        only_for=name,
    )


def _rules(
    subject: Subject, name: str, form: Form, chosen: list[Operand], ratio: float, rivals: int
) -> Iterator[Rule]:
    unit, last = unit_in(name), chosen[-1].unit
    if form is _RATIO and names.is_density(name) and last and last.dimension == 2:
        rule = _rule(name, form, chosen, 1 / last.metres, rivals)
        yield replace(rule, dimension=-2, sentence=f"{chosen[0].name} / {chosen[1].name}")
    if form.size == 1 and unit and last and unit.dimension == last.dimension:
        is_per = re.search("per|dens", f"{name} {chosen[0].name}".lower().replace("perim", ""))
        if not is_per:
            rule = _rule(name, form, chosen, last.metres, rivals)
            leeway = rule.leeway + 1e-3
            yield replace(rule, sentence=chosen[0].name, dimension=unit.dimension, leeway=leeway)
    if form.size == 1:
        yield from _of_the_whole(subject, name, chosen[0], ratio, rivals)
    factors = {10.0 ** round(np.log10(ratio)): 1}
    if form.is_scaled and form.size < 3:
        inverse = 1 / roundest(0.999 / ratio, 1.001 / ratio)
        factors = {roundest(ratio * 0.999, ratio * 1.001): 1000, inverse: 1000} | factors
    for factor in sorted(factors, key=factors.__getitem__):
        if "+" in form.text and factor > max(PER):
            continue  # it only fits because one term of the sum is negligible
        if abs(factor / ratio - 1) < _CLOSE:
            rule = _rule(name, form, chosen, factor, rivals * factors[factor])
            yield replace(rule, mistake=_mistake(subject, name, form, chosen, factor))


def _of_the_whole(
    subject: Subject, name: str, operand: Operand, ratio: float, rivals: int
) -> Iterator[Rule]:
    """A share of the column's total, or of its largest value or its mean."""
    everything = operand.at(subject.whole)
    for function, whole in (("sum", np.nansum), ("max", np.nanmax), ("mean", np.nanmean)):
        total = float(whole(everything))
        for per in (x for x in (1, 100) if abs(ratio * total / x - 1) < _CLOSE):
            times = " * 100" if per > 1 else ""
            formula = f"{operand.spelt} / {function}({operand.spelt}){times}"
            yield replace(
                _rule(name, _FORMS[0], [operand], per / total, rivals),
                sentence=f"{operand.name} / its {function}{times}",
                steps=partial(calculating, formula),
                kind=names.RATE,
                leeway=operand.leeway + operand.rounding * subject.size / abs(total),
                exceptions=Exceptions.ANY,
            )


def _mistake(
    subject: Subject, name: str, form: Form, chosen: list[Operand], factor: float
) -> Mistake | None:
    """Where the formula that fits contradicts the column's name, or works on a nodata marker."""
    if found := _marker_used(subject, name, chosen):
        return found
    if form.size == 1:
        return _speed_implied(name, chosen[0], factor)
    stated = names.per_number(name)
    is_scaled_already = any(re.search(r"(?i)000|_k$|thous|mill|pct|perc", x.name) for x in chosen)
    is_of_units = any(item.unit for item in chosen) and chosen[0].unit != chosen[1].unit
    is_rate = "/" in form.text and form.size == 2 and not (is_scaled_already or is_of_units)
    if stated and is_rate and not np.isclose(stated, factor):
        why = f"its name says that it is per {stated:,g}, and it is per {factor:,g}"
        return Mistake("unit_contradicted", why, "correct the factor, or the name")
    if form is _DECLINE and re.search("change|chg|growth|increase", snake(name)):
        why = "a change is the later value less the earlier, over the earlier"
        return Mistake("ratio_inverted", why, "divide by the value that is subtracted")
    if form is _RATIO and _is_upside_down(name, *chosen):
        why = "its name says that it is the other way round"
        return Mistake("ratio_inverted", why, "exchange the two, or correct the name")
    return None


def _is_upside_down(name: str, top: Operand, bottom: Operand) -> bool:
    def is_area(item: Operand) -> bool:
        is_named = item.unit.dimension == 2 if item.unit else "area" in words_of(item.name)
        return bool(is_named) and not names.is_density(item.name)

    if re.search("dens", snake(name)):
        return is_area(top) and names.is_amount(bottom.name)
    above, found, below = snake(name).partition("_per_")
    ours, theirs = map(words_of, (above, below)), [words_of(x.name) for x in (bottom, top)]
    is_swapped = all(own & other for own, other in zip(ours, theirs, strict=True))
    return bool(found) and is_swapped and not theirs[0] & theirs[1]


def _marker_used(subject: Subject, name: str, chosen: list[Operand]) -> Mistake | None:
    is_given = np.isfinite(subject.values(name, subject.sample))
    for item in chosen:
        values: Floats = item.at(subject.sample)
        if (markers := markers_in(values)) and (np.isin(values, markers) & is_given).any():
            why = f"it takes the nodata marker {markers[0]:.10g} of {item.name} for a value"
            return Mistake("nodata_in_values", why, "make those values null first")
    return None


def _speed_implied(name: str, length: Operand, factor: float) -> Mistake | None:
    seconds = seconds_in(name)
    if not (seconds and length.unit and length.unit.dimension == 1):
        return None
    kmh = 3.6 * length.unit.metres / (factor * seconds)
    words = snake(f"{name} {length.name}")
    usual = (ends for mode, ends in _SPEEDS_KMH.items() if re.search(mode, words))
    slowest, fastest = next(usual, (1, 1000))
    if slowest <= kmh <= fastest:
        return None
    why = f"that is a speed of {kmh:,.3g} km/h"
    return Mistake("unit_contradicted", why, "check the units of the speed and of the time")

"""Test a rule against a column, and weigh how likely so good a fit is by chance."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from oms_checks.core.text import spelling
from oms_checks.datasets import keyed
from oms_checks.datasets.arrays import Floats, Mask, Rows
from oms_checks.steps.explanation.budget import WorkCost
from oms_checks.steps.explanation.rules.rule import Exceptions, Rule, Values, roundest
from oms_checks.steps.explanation.subject import Subject
from oms_checks.steps.explanation.tables import evenly
from oms_checks.steps.units import unit_in, usual_units

_SINGLE = 3e-7  # of a value that was stored in single precision
_ENOUGH_BITS = 9  # so a fit by chance is at most about one in 500, however many rules are tried
_BITS_OF_A_NAME = 3
_BITS_OF_NO_ROUNDING = 6  # a measure that is a round number of its own accord
_CROWDED = 50  # values, of which many are close even if their range is wide
_WEIGHED_ROWS = 400
_FEW_ROWS = 20_000  # that are compared as sets, whatever the column is called
_LEAST_SHARE = 0.4  # of the rows, which must follow a rule for it to be of any interest
_BITS_OF_A_TEXT = 8


@dataclass(frozen=True, eq=False)
class Fit:
    rule: Rule
    column: str
    factor: float  # by which the rule's values are multiplied
    differing: Rows
    is_shuffled: bool = False  # it has the rule's values, on other rows

    @property
    def is_exact(self) -> bool:
        return not len(self.differing)


def room_of(rule: Rule, expected: Floats, rounding: float) -> Floats:
    if rule.is_text:
        return np.zeros(len(expected))
    share = rule.leeway + _SINGLE * (expected % 1 > 0)
    return np.asarray(rounding + share * np.abs(expected))


def rounding_of(rule: Rule, delivered: Floats) -> float:
    if rule.is_text:
        return 0
    stored = delivered[np.isfinite(delivered)][:_WEIGHED_ROWS]
    if len(stored) and (stored == stored.astype(np.float32)).all():  # widened from single precision
        places = (n for n in range(5) if np.allclose(stored, stored.round(n), rtol=_SINGLE, atol=0))
        delivered = delivered.round(next(places, 12))
    return keyed.rounding_error(delivered)


def agreeing_rows(
    rule: Rule, values: Values, factor: float, delivered: Floats, rounding: float
) -> Mask:
    """Where the rule gives nothing, one value may stand for that. So may null for a total of 0."""
    middle, low, high = (side * factor if factor != 1 else side for side in values)
    room = room_of(rule, middle, rounding)
    same = (delivered >= low - room) & (delivered <= high + room)
    is_blank, has_none = ~np.isfinite(delivered), ~np.isfinite(middle)
    if has_none.any():
        fills = delivered[has_none & ~is_blank]
        same |= has_none & (is_blank | bool((fills == fills[:1]).all()))
    if rule.exceptions is Exceptions.HIGHER:
        same |= is_blank & (low == 0)
    return np.asarray(same)


@cache
def unit_factors(dimension: int) -> tuple[float, ...]:
    """What turns metres, or square metres, into each usual unit."""
    sizes = [unit.metres for unit in usual_units(abs(dimension))]
    return tuple(size if dimension < 0 else 1 / size for size in sizes)


_unit_in = lru_cache(maxsize=4096)(unit_in)


def stated_factor(rule: Rule, column: str) -> float | None:
    """That of the unit in the column's name."""
    unit = _unit_in(column)
    if not unit or unit.dimension != abs(rule.dimension):
        return None
    return unit.metres if rule.dimension < 0 else 1 / unit.metres


def _factors(rule: Rule, column: str, expected: Floats, delivered: Floats) -> Iterator[float]:
    """A measure may be in any unit, and a rate may be per any usual number."""
    if not rule.dimension:
        yield from rule.scales or [1]
        return
    yield (stated := stated_factor(rule, column) or 1)
    known = (expected > 0) & (delivered > 0) & np.isfinite(expected + delivered)
    if not known.any():
        return
    ours, theirs = expected[known], delivered[known]
    larger = np.argsort(ours)[len(ours) // 2 :]
    ratios = _median(theirs[larger] / ours[larger]), _median(theirs) / _median(ours)
    for ratio in dict.fromkeys(ratios):
        usual = min(unit_factors(rule.dimension), key=lambda x: abs(math.log(x / ratio)))
        if abs(usual / ratio - 1) < 0.02 + rule.leeway:
            if usual != stated:
                yield usual
        elif len(np.unique(ours)) > 3:
            yield from (roundest(ratio * 0.999, ratio * 1.001), ratio)


def _median(values: Floats) -> float:
    """On a sample, this takes a tenth of the time of NumPy's."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def _digits(values: Floats) -> Floats:
    """The bits that it takes to write each number, without its zeros at either end."""
    size = np.where(values == 0, 1, np.abs(values))
    mantissas = np.round(size / 10 ** np.floor(np.log10(size)) * 1e9).astype(np.int64)
    for _ in range(10):
        mantissas = np.where(mantissas % 10 == 0, mantissas // 10, mantissas)
    return np.where(values == 0, 0, np.log2(mantissas + 1) + 1)


def _bits_of_values(rule: Rule, values: Values, delivered: Floats) -> Floats:
    """For each different value, how unlikely it is that a rule hits it by chance."""
    distinct, firsts = np.unique(delivered, return_index=True)
    if rule.is_text:
        return np.full(len(distinct), _BITS_OF_A_TEXT)
    spread = ((values.high - values.low) / np.abs(values.middle))[firsts]
    sharpness = -np.log2(2 * rule.leeway + np.nan_to_num(spread, posinf=1) + 1e-9) + 2
    bits = np.minimum(_digits(distinct), sharpness.clip(0))
    is_apart = np.diff(distinct, prepend=-np.inf) > 2.0**-sharpness * np.abs(distinct)
    return np.asarray(np.where(is_apart | (len(distinct) > _CROWDED) & _is_wide(distinct), bits, 0))


def _is_wide(distinct: Floats) -> bool:
    return bool(np.ptp(distinct) > np.abs(distinct).max() / 2)


def _bits_of_order(
    rule: Rule, values: Values, factor: float, column: Floats, rounding: float
) -> float:
    """How unlikely it is that these rows would agree if the column were shuffled."""
    ordered, room = np.sort(column), room_of(rule, values.middle * factor, rounding)
    first = np.searchsorted(ordered, values.low * factor - room)
    last = np.searchsorted(ordered, values.high * factor + room, "right")
    return float(-np.log2((last - first).clip(1) / len(column)).sum())


def _log2_factorial(number: float) -> float:
    return math.lgamma(number + 1) / math.log(2)


def is_convincing(
    rule: Rule, name: str, values: Values, factor: float, delivered: Floats, same: Mask
) -> bool:
    """Whether the rows that agree are too many, or too exact, to do so by chance."""
    rows = evenly(len(same), _WEIGHED_ROWS)
    column, same, values = delivered[rows], same[rows], Values(*(side[rows] for side in values))
    telling = same & np.isfinite(column) & np.isfinite(values.middle)
    if not telling.any():
        return False
    told = Values(*(side[telling] for side in values))
    bits = _bits_of_order(rule, told, factor, column, rounding_of(rule, column))
    if not (rule.is_text or rule.is_fitted):
        each = _bits_of_values(rule, told, column[telling])
        is_fitted = rule.dimension and factor not in unit_factors(rule.dimension)
        bits = max(bits, each.sum() - each.max() * bool(is_fitted))
        is_round = np.allclose(told.middle * factor, column[telling], rtol=1e-8, atol=0)
        if rule.dimension and not is_fitted and is_round and column[telling].any():
            bits += _BITS_OF_NO_ROUNDING
    misses = int((~same).sum())
    bits -= _log2_factorial(len(same)) - _log2_factorial(misses)
    bits += _log2_factorial(len(same) - misses)
    return bits >= _needed_bits(rule, name)


def _needed_bits(rule: Rule, name: str) -> float:
    return _ENOUGH_BITS + math.log2(rule.rivals) - _BITS_OF_A_NAME * rule.suggestion(name)


def _may_be_shuffled(rule: Rule, subject: Subject, name: str) -> bool:
    """A column under another name may well be another row's, such as a neighbour's."""
    if rule.copied:
        return bool(spelling(name, [rule.copied[1]])) and rule.copied[1] in subject.columns
    is_worth_it = subject.size <= _FEW_ROWS or rule.suggestion(name)
    is_of_its_place = rule.frame is not None and not rule.mistake
    return (rule.exceptions is not Exceptions.NONE or is_of_its_place) and bool(is_worth_it)


def _is_like_as_a_set(
    rule: Rule, expected: Floats, delivered: Floats, rounding: float, *, is_whole: bool
) -> bool:
    """Two samples of one set of values differ a little in each quantile."""
    if rule.exceptions is Exceptions.HIGHER:
        expected, delivered = np.nan_to_num(expected), np.nan_to_num(delivered)
    ours, theirs = np.sort(expected), np.sort(delivered)
    # In a large sample, chance moves a quantile this far about once in thirty million times.
    reach = 0 if is_whole else min(len(ours) // 6, int(3 * math.sqrt(2 * len(ours))))
    room = room_of(rule, ours, rounding)
    places = np.arange(reach, len(ours) - reach)
    is_low, is_high = ours[places] + room[places], ours[places] - room[places]
    is_apart = (is_low < theirs[places - reach]) | (is_high > theirs[places + reach])
    has_other_blanks = abs(np.isnan(ours).sum() - np.isnan(theirs).sum()) > reach
    return not (is_apart.any() or has_other_blanks)


def _is_convincing_as_a_set(rule: Rule, name: str, delivered: Floats) -> bool:
    """Ids and ranks are one set of numbers by their nature, and weigh nothing here."""
    known = np.sort(delivered[np.isfinite(delivered)])
    distinct, counts = np.unique(known, return_counts=True)
    if len(distinct) < 2 or (counts.max() == 1 and (np.diff(distinct) == 1).all()):
        return False
    shown = distinct[evenly(len(distinct), _WEIGHED_ROWS)]
    bits = _bits_of_values(rule, Values.exactly(shown), shown).sum()
    bits += np.log2(counts).sum() / 2 - _log2_factorial(len(shown))
    return bool(bits >= _needed_bits(rule, name))


def fit(rule: Rule, subject: Subject, name: str) -> Fit | None:
    """The rule is screened on a sample, and then tested on every row."""
    view = subject.sample
    values, delivered = view.once(rule, lambda: rule.values(view)), subject.values(name, view)
    rounding = view.once((name, rule.is_text), lambda: rounding_of(rule, delivered))
    factors = list(_factors(rule, name, values.middle, delivered))
    screened = [(agreeing_rows(rule, values, x, delivered, rounding), x) for x in factors]
    same, factor = max(screened, key=lambda item: item[0].sum())
    least = 1 if rule.exceptions is Exceptions.NONE or rule.mistake else _LEAST_SHARE
    is_near = same.mean() >= least and is_convincing(rule, name, values, factor, delivered, same)
    if same.all() or not _may_be_shuffled(rule, subject, name):
        factors = []
    alike = [
        x
        for x in factors
        if (view.is_whole or not rule.dimension or x in unit_factors(rule.dimension))
        and _is_like_as_a_set(rule, values.middle * x, delivered, rounding, is_whole=view.is_whole)
    ]
    if alike and not is_near and (larger := subject.larger_sample):
        ours, theirs = rule.values(larger).middle, subject.values(name, larger)
        alike = [
            x for x in alike if _is_like_as_a_set(rule, ours * x, theirs, rounding, is_whole=False)
        ]
    if not (is_near or alike):
        return None
    if not view.is_whole:
        values, delivered = rule.values(subject.whole), subject.values(name, subject.whole)
        subject.budget.spend(subject.size, WorkCost.KEY)
        rounding = rounding_of(rule, delivered)
        same = agreeing_rows(rule, values, factor, delivered, rounding)
    if same.all():
        alike = []
    for other in alike:
        subject.budget.spend(subject.size, WorkCost.SORT)
        expected = values.middle * other
        is_one_set = _is_like_as_a_set(rule, expected, delivered, rounding, is_whole=True)
        moved = np.flatnonzero(~agreeing_rows(rule, values, other, delivered, rounding))
        if is_one_set and _is_convincing_as_a_set(rule, name, delivered):
            return Fit(rule, name, other, moved, is_shuffled=True)
    return Fit(rule, name, factor, np.flatnonzero(~same)) if is_near else None


def promising_columns(rule: Rule, subject: Subject, names: list[str]) -> list[str]:
    """A first look at all the columns at once, which spares most of them the full test."""
    if rule.dimension or rule.scales or not names:
        return names
    view = subject.sample
    middle, low, high = view.once(rule, lambda: rule.values(view))
    subject.budget.spend(len(view) * len(names) + 2_000, WorkCost.VALUE)
    columns = view.once(tuple(names), lambda: np.array([subject.values(n, view) for n in names]))
    room = 0.5001 * (not rule.is_text) + (rule.leeway + _SINGLE) * np.abs(middle)
    is_apart = (columns < low - room) | (columns > high + room)
    is_close = is_apart.mean(axis=1) <= 1 - _LEAST_SHARE
    return [x for n, x in enumerate(names) if is_close[n] or _may_be_shuffled(rule, subject, x)]

"""Compare two columns, allowing for the rounding that the delivered values show."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oms_checks.datasets import arrays, keyed, values
from oms_checks.datasets.arrays import Floats, Mask, Rows, is_number
from oms_checks.datasets.expressions import database
from oms_checks.steps.operations.columns import Calculate
from oms_checks.steps.replay.table import Column

_RELATIVE = 2e-7  # single precision, which some formats store
_AT_ONCE = 131_072  # rows, so that the arrays in between stay small
_OFFSET = r"(:\d\d(?:\.\d+)?) ?(Z|([+-])(\d\d):?(\d\d)?)$"
_COARSE = 0.25  # of a value; rounding by more than this could hide a wrong one
_NUMBER = r"(?i)^\s*[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|nan)\s*$"


def _numbers(cells: Any) -> tuple[Floats, Mask]:
    """The values as numbers, and where text is not one."""
    if is_number(cells.type) or pa.types.is_null(cells.type):
        return arrays.floats(cells), np.zeros(len(cells), bool)
    text = pc.utf8_lower(pc.utf8_trim_whitespace(values.as_text(cells)))
    for word, digit in (("^(true|t|yes)$", "1"), ("^(false|f|no)$", "0")):
        text = pc.replace_substring_regex(text, word, digit)
    rows = np.flatnonzero(arrays.matching(text, _NUMBER))
    numbers, is_other = np.full(len(cells), np.nan), arrays.matching(text, ".")
    numbers[rows], is_other[rows] = arrays.floats(arrays.take(text, rows).cast(pa.float64())), False
    return numbers, is_other


def _identical(first: Any, second: Any) -> Mask:
    return arrays.mask(pc.equal(first, second)) | (arrays.nulls(first) & arrays.nulls(second))


def _moments(cells: Any) -> tuple[Floats, Floats]:
    """In seconds: the time on the clock, and its offset from UTC where it has one."""
    sql = f"""
        SELECT epoch(TRY_CAST(regexp_replace(x, '{_OFFSET}', '\\1') AS TIMESTAMP)) AS clock,
            CASE WHEN z.zone = 'Z' THEN 0 ELSE TRY_CAST(z.sign || '60' AS INTEGER) * (
                TRY_CAST(z.hours AS INTEGER) * 60 + coalesce(TRY_CAST(z.minutes AS INTEGER), 0)
            ) END AS ahead
        FROM (
            SELECT replace(x, '/', '-') AS x,
                regexp_extract(x, '{_OFFSET}', ['time', 'zone', 'sign', 'hours', 'minutes']) AS z
            FROM cells
        )"""
    found = database.select(sql, cells={"x": cells})
    return arrays.floats(found["clock"]), arrays.floats(found["ahead"])


def _same_moments(first: Any, second: Any) -> Mask:
    """To the millisecond. A time with no zone may be in the other's, or in UTC."""
    texts = [values.as_text(cells) for cells in (first, second)]
    if not all(pc.any(pc.match_substring_regex(x, r"^\s*\d{4}[-/]")).as_py() for x in texts):
        return np.zeros(len(first), bool)
    (one, one_ahead), (other, other_ahead) = map(_moments, texts)
    gap = one - other - np.nan_to_num(one_ahead) + np.nan_to_num(other_ahead)
    is_same_clock = (np.abs(one - other) < 1.001e-3) & np.isnan(one_ahead + other_ahead)
    return np.asarray((np.abs(gap) < 1.001e-3) | is_same_clock)


@dataclass(frozen=True, eq=False)
class ColumnPair:
    """A delivered column, and the replayed one that it should equal."""

    name: str  # in the output
    expected_name: str
    expected: Column
    delivered: Any
    is_guess: bool = False  # they were paired because their names are alike

    @cached_property
    def values(self) -> Any:
        return self.expected.values

    @cached_property
    def is_numeric(self) -> bool:
        return is_number(self.values.type) or is_number(self.delivered.type)

    @cached_property
    def is_settled(self) -> Mask:
        """The replayed rows that can have only one value."""
        if not self.bounds:
            return np.ones(len(self.values), bool)
        return ~(self.bounds[1] > self.bounds[0])

    @property
    def is_exact(self) -> bool:
        """Whether equal values have equal fingerprints, so that rows can be paired by it."""
        return self.is_whole and bool(self.is_settled.all())

    @cached_property
    def is_whole(self) -> bool:
        """Whether it holds text or whole numbers."""
        kinds = (self.values.type, self.delivered.type)
        if self.expected.any_unit:
            return False
        if all(map(arrays.is_text, kinds)) or all(map(pa.types.is_integer, kinds)):
            return True
        if not self.is_numeric or any(map(pa.types.is_boolean, kinds)):
            return False
        return not (self.numbers[0][0] % 1 > 0).any()

    @cached_property
    def prints(self) -> tuple[Rows, Rows]:
        if self.is_numeric and self.values.type != self.delivered.type:
            (ours, _), (theirs, is_text) = self.numbers
            if not is_text.any() and not self.numbers[0][1].any():
                first, second = (keyed.fingerprints(arrays.from_floats(x)) for x in (ours, theirs))
                return first, second
        return keyed.fingerprints(self.values), keyed.fingerprints(self.delivered)

    @cached_property
    def numbers(self) -> tuple[tuple[Floats, Mask], tuple[Floats, Mask]]:
        return _numbers(self.values), _numbers(self.delivered)

    @cached_property
    def rounding(self) -> float:
        shown, decimals = keyed.rounding_error(self.numbers[1][0]), self.expected.decimals
        return shown if decimals is None else min(shown, 0.5001 * 10.0 ** -np.clip(decimals, 0, 9))

    @cached_property
    def bounds(self) -> tuple[Floats, Floats] | None:
        return self.expected.bounds

    def agrees(self, ours: Rows, theirs: Rows) -> Mask:
        kinds = (self.values.type, self.delivered.type)
        if all(map(pa.types.is_integer, kinds)) and not self.bounds:
            return _identical(arrays.take(self.values, ours), arrays.take(self.delivered, theirs))
        test = self._same_numbers if self.is_numeric else self._same_text
        starts = range(0, max(len(ours), 1), _AT_ONCE)
        same = np.concatenate(
            [test(ours[n : n + _AT_ONCE], theirs[n : n + _AT_ONCE]) for n in starts]
        )
        if self.bounds:
            rows = np.flatnonzero(np.isinf(self.bounds[0][ours]) & np.isinf(self.bounds[1][ours]))
            same[rows] = self.expected.allows(ours[rows], arrays.take(self.delivered, theirs[rows]))
        return same

    def _same_numbers(self, ours: Rows, theirs: Rows) -> Mask:
        (expected, our_text), (delivered, their_text) = self.numbers
        low = high = expected = expected[ours]
        delivered = delivered[theirs]
        if self.bounds:
            low, high = (np.where(np.isnan(end[ours]), expected, end[ours]) for end in self.bounds)
        with np.errstate(invalid="ignore"):
            is_whole = (expected % 1 == 0) & (delivered % 1 == 0)
            room = self.rounding + np.where(is_whole, 0, _RELATIVE * np.abs(expected) + 1e-12)
            same = (delivered >= low - room) & (delivered <= high + room)
        is_computed = self.expected.trail.node is not None
        is_blank = np.isnan(delivered) | (np.isinf(delivered) & is_computed)  # a division by zero
        same |= (delivered == expected) | (np.isnan(expected) & is_blank)
        same |= np.isinf(expected) & np.isnan(delivered)  # JSON has no infinity
        huge = np.flatnonzero(same & (np.abs(expected) >= 2**53) & (np.abs(expected) < 2**63))
        if len(huge) and pa.types.is_integer(self.values.type) and not is_computed:
            ids = arrays.integers(arrays.take(self.values, ours[huge]))  # floats would cut them
            same[huge] = ids == self.prints[1][theirs[huge]]
        return np.asarray(same & ~our_text[ours] & ~their_text[theirs])

    def _same_text(self, ours: Rows, theirs: Rows) -> Mask:
        first, second = arrays.take(self.values, ours), arrays.take(self.delivered, theirs)
        is_of_one_type = first.type == second.type and not pa.types.is_null(first.type)
        same = _identical(first, second) if is_of_one_type else np.zeros(len(ours), bool)
        for test in (self._same_but_for_spaces, _same_moments):
            if len(rest := np.flatnonzero(~same)):
                same[rest] = test(arrays.take(first, rest), arrays.take(second, rest))
        return same

    def _same_but_for_spaces(self, first: Any, second: Any) -> Mask:
        """Formats trim and pad text, but a formula that trims it must not leave it longer."""
        same = keyed.fingerprints(first) == keyed.fingerprints(second)
        if isinstance(self.expected.trail.operation, Calculate):
            ours, theirs = (
                arrays.floats(pc.utf8_length(values.as_text(x))) for x in (first, second)
            )
            same &= ~(theirs > ours)
        return np.asarray(same)

    def overused(self, ours: Rows, theirs: Rows) -> Rows:
        """The delivered rows whose value more rows have than any value of ours."""
        most = np.unique(self.prints[0][ours], return_counts=True)[1].max(initial=1)
        _, value, times = np.unique(self.prints[1][theirs], return_inverse=True, return_counts=True)
        return np.asarray(theirs[times[value] > most])

    def error(self, ours: Rows, theirs: Rows) -> float:
        """How far apart these rows are, from 0 to 1 for each."""
        if not self.is_numeric:
            return float(len(ours))
        first, second = self.numbers[0][0][ours], self.numbers[1][0][theirs]
        with np.errstate(all="ignore"):
            shares = np.abs(first - second) / (np.abs(first) + np.abs(second))
        return float(np.nan_to_num(shares, nan=1).sum())

    def uncertain(self, ours: Rows) -> int:
        """How many of these rows could have had a noticeably different value."""
        is_loose = np.zeros(len(ours), bool)
        with np.errstate(invalid="ignore"):
            if self.bounds:
                low, high = (end[ours] for end in self.bounds)
                is_loose |= (high - low > 0.05 * np.abs(high) + 0.01) | np.isinf(high)
            if self.is_numeric and not self.is_whole and self.rounding > 1e-9:
                steps = self.numbers[0][0][ours] * 0.5001 / self.rounding
                is_rounded = np.abs(steps - steps.round()) > 1e-6
                is_loose |= is_rounded & (np.abs(steps) * _COARSE < 0.5)
        return int(is_loose.sum())

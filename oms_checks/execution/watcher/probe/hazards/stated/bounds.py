"""Limits and periods that take in other rows than the script says."""

from __future__ import annotations

import ast
import calendar
import re
from typing import Any

import numpy as np

from ... import source
from ...describing import example, out_of
from ...wrapping import Call, on
from .. import prose
from ..looking_back import Scope, looking_back
from ..tables.limits import Comparison, comparing

_UNIT = r"(?: ?(?:%|°?[a-z/23²]{1,12})){0,2}"
_MORE = "more|above|over|higher|greater|larger|longer|older|warmer|stronger|steeper"
# The words that put a value on the limit with those above it, and those that put it below.
_WITH_THOSE_ABOVE = (
    rf"(?:at least|no less than|no fewer than|minimum of|>=|≥) ?N|N{_UNIT} (?:or|and) (?:{_MORE})\b"
    r"|N\+|(?<!no )(?:less than|fewer than|below) N"
)
_WITH_THOSE_BELOW = (
    rf"(?:at most|no more than|up to|<=|≤) ?N|N{_UNIT} or (?:less|fewer|below|lower|under)\b"
    r"|(?<!no )(?:more than|greater than|above|exceeds?|exceeding) N"
)
_PERIOD = re.compile(r"\b((?:18|19|20)\d\d) ?(?:-|\u2013|to|through) ?((?:18|19|20)?\d\d)\b(?!-)")
_LEFT_OUT_ON_PURPOSE = "held out|hold-?out|exclud|train"
_MONTHS = [name.lower() for name in calendar.month_abbr]


def _periods(file: str) -> set[tuple[int, int]]:
    """The first and the last year of each, as in `1996-98`."""
    found = _PERIOD.findall(prose.of(file))
    periods = {(int(first), int(first[: 4 - len(last)] + last)) for first, last in found}
    return {(first, last) for first, last in periods if first < last}


@comparing
def limit_on_the_wrong_side(test: Comparison) -> None:
    if test.limit in (0, 1) or not (count := int(np.count_nonzero(test.values == test.limit))):
        return
    file, number = test.site.file, prose.number(test.limit)
    above, below = (
        prose.find(file, words.replace("N", number))
        for words in (_WITH_THOSE_ABOVE, _WITH_THOSE_BELOW)
    )
    for first, last in _periods(file):
        above = above or (f"{first} to {last}" if (test.sign, test.limit) == (">", first) else None)
        below = below or (f"{first} to {last}" if (test.sign, test.limit) == ("<", last) else None)
    said, unsaid = (above, below) if test.sign in (">", "<=") else (below, above)
    # The words may be about another comparison with this number, or the line may have its own.
    comparisons = re.findall(rf"[<>]=? {number}", source.whole(file))
    if said and not unsaid and len(set(comparisons)) < 2 and not prose.is_annotated(test.site):
        effect = (
            f"the script says {said!r}, and `{test.sign}` puts the "
            f"{out_of(count, test.values.size, 'value')} of {example(test.name)} that are exactly "
            f"{test.limit:g} on the other side"
        )
        sign = test.sign[0] if "=" in test.sign else f"{test.sign}="
        test.warn("comment_contradicted", effect, f"use `{sign}`, or correct the comment")


@on("isin")
def last_of_a_range_left_out(call: Call) -> None:
    wanted, column = call.other, call.subject
    if not isinstance(wanted, (range, list)) or column.dtype.kind not in "iuf" or len(wanted) < 2:
        return
    if any(type(x) is not int for x in wanted[:100]) or wanted[-1] - wanted[0] + 1 != len(wanted):
        return
    first, stop, file = int(wanted[0]), int(wanted[-1]) + 1, call.site.file
    said = f"{first} to {stop}" if (first, stop) in _periods(file) else None
    if 1 <= first < stop <= 12 and "month" in source.text(call.site):
        months = (
            rf"\b{_MONTHS[first]}[a-z]{{0,6}} ?(-|\u2013|to|through) ?{_MONTHS[stop]}[a-z]{{0,6}}"
        )
        said = prose.find(file, months)
    if not said or not source.mentions("^a?range$") or prose.find(file, _LEFT_OUT_ON_PURPOSE):
        return
    if lost := int((column == stop).sum()):
        effect = f"the script says {said!r}, and the range ends before {stop}, so it leaves out "
        fix = f"a range leaves out its end, so end it at {stop + 1}"
        call.warn("comment_contradicted", effect + out_of(lost, len(column)), fix)


@looking_back(ast.Assign)
def years_counted_one_short(node: Any, scope: Scope) -> None:
    is_of_years = "year" in source.assigned_name(node).lower()
    if not is_of_years or not source.is_operation(node.value, ast.Sub):
        return
    ends = node.value.right, node.value.left
    first, last = map(scope.value, ends)
    if type(first) is not int or type(last) is not int or not 1800 < first < last < 2200:
        return
    start, end = (re.escape(scope.text(x)) for x in ends)
    keeps_both = rf"between\({start}, {end}\)|>= {start}\b.*<= {end}\b|range\({start}, {end} \+ 1"
    if re.search(keeps_both, source.whole(scope.file)) and not source.mentions("growth|change"):
        effect = (
            f"with both {first} and {last} the period has {last - first + 1} "
            f"years and not {last - first}"
        )
        scope.warn("limit_misplaced", node, scope.text(node.value), effect, "add 1")

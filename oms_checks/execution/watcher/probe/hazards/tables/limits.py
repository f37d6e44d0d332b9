"""A column or an array is compared with a limit that is in another unit, or in the wrong place."""

from __future__ import annotations

import ast
import re
from numbers import Real
from typing import Any, Callable, NamedTuple

import numpy as np

from ... import source
from ...describing import example, figure, is_table, plural
from ...journal import Site
from ...wrapping import Call, on, run_silently
from .. import names, prose
from ..looking_back import Scope, looking_back
from .summaries import MOST_ROWS, numbers

_SIGNS = {ast.Gt: ">", ast.GtE: ">=", ast.Lt: "<", ast.LtE: "<="}
_UNIT = re.compile(r"k?m2?|ha|ft|mi|sq(km|mi|ft|m)|acres|deg|pct|percent|min|minutes|area|length")
_FRACTION = re.compile(r"(?i)share|frac|pct|percent|cover|captur|complete|prob|cloud|(^|_)ice($|_)")
_FAR = 50  # times the largest value


class Comparison(NamedTuple):
    site: Site
    name: str  # of the column or the variable
    limit: float
    values: Any  # floats, with NaN for null

    @property
    def sign(self) -> str:
        return self.site.call

    def warn(self, code: str, effect: str, fix: str) -> None:
        source.warn_unless_reported(code, self.site, effect, fix)


_judges: list[Callable[[Comparison], None]] = []


def comparing(judge: Callable[[Comparison], None]) -> Callable[[Comparison], None]:
    """Have a function judge each comparison of ten or more values with a number."""
    _judges.append(judge)
    return judge


def _judge(site: Site, name: Any, limit: Any, values: Any) -> None:
    is_number = isinstance(limit, Real) and not isinstance(limit, bool)
    if is_number and values is not None and values.size >= 10 and not np.isnan(values).all():
        for judge in _judges:
            run_silently(judge, Comparison(site, str(name), float(limit), values))


@on(*_SIGNS.values())
def column_compared(call: Call) -> None:
    if isinstance(call.other, Real) and len(call.subject) <= MOST_ROWS:
        _judge(call.site, call.subject.name, call.other, numbers(call.subject))


@looking_back(ast.Compare)
def array_compared(node: Any, scope: Scope) -> None:
    sign = _SIGNS.get(type(node.ops[0]))
    if sign and not is_table(scope.value(node.left)):
        name = re.findall(r"\w+", re.sub(r"\.values$", "", scope.text(node.left)))[-1:]
        site = Site(scope.file, node.lineno, sign)
        _judge(site, "".join(name), scope.value(node.comparators[0]), scope.numbers(node.left))


@comparing
def limit_far_from_the_values(test: Comparison) -> None:
    last, largest = "".join(source.words(test.name)[-1:]), np.nanmax(np.abs(test.values))
    is_a_guard = re.fullmatch(r"9+|1e\+\d+|inf", f"{test.limit:g}") and last not in ("km2", "ha")
    is_far = _UNIT.fullmatch(last) and _FAR * largest < test.limit and not is_a_guard
    is_a_percentage = _FRACTION.search(test.name) and largest <= 1 and 2 <= test.limit <= 100
    if largest and (is_far or is_a_percentage):
        effect = (
            f"{example(test.name)} is compared with {figure(test.limit)}, and its "
            f"{plural(test.values.size, 'value')} never exceed {figure(np.nanmax(test.values))}"
        )
        test.warn("unit_mistaken", effect, "give the column and the limit in one unit")


@comparing
def percentage_against_a_fraction(test: Comparison) -> None:
    if not 0.05 <= test.limit < 1 or len(known := test.values[test.values > 0]) < 10:
        return
    stated = prose.number(100 * test.limit) + " ?(%|per ?cent)"
    is_stated = _FRACTION.search(test.name) and prose.find(test.site.file, stated)
    if is_stated or re.search("(?i)pct|percent", test.name):
        if np.mean(known > 1) > 0.95 and 10 * test.limit < np.median(known) <= 100:
            effect = (
                f"{example(test.name)} is a percentage, from {figure(known.min())} to "
                f"{figure(known.max())}, and is compared with {figure(test.limit)}"
            )
            test.warn("unit_mistaken", effect, f"compare it with {figure(100 * test.limit)}")


@comparing
def longitude_of_the_other_convention(test: Comparison) -> None:
    if names.axis_of(test.name) == "x" and -180 < test.limit < 0:
        if np.nanmin(test.values) >= 0 and 180 < np.nanmax(test.values) <= 360:
            effect = (
                f"{example(test.name)} runs from 0 to 360, and is compared with "
                f"{figure(test.limit)}"
            )
            test.warn("limit_misplaced", effect, f"compare it with {figure(test.limit + 360)}")

"""Sums and means that do not suit their column: of rates, of directions, or of a total's row."""

from __future__ import annotations

import ast
import itertools
import re
from typing import Any

import numpy as np
import pandas as pd

from ... import source
from ...describing import example, figure, is_a, plural, shapes_of
from ...wrapping import Call, on
from .. import names, scopes
from . import summaries
from .summaries import Summary, numbers

_RATE = re.compile(
    r"dens|rate|ratio|pct|percent|per_?(capita|km2|sq|ha|1000|100k)|speed|knots|kmh|mph", re.I
)
_DIRECTION = re.compile(
    r"(^|_)(aspect|bearing|azimuth|heading|direction|w?dir|wind_?dir\w*)(_deg)?$", re.I
)
_NOT_ADDITIVE = re.compile(r"(^|_)(se|moe|stderr|std_?error)$|^moe_")
_MOST_COLUMNS, _PROBES = 30, 50

_latest_ratio: list[Any] = [None, None]  # the statement of the latest division, and its divisor


@on("/")
def note_division(call: Call) -> None:
    statement, divisor = source.statement(call.site), call.other
    _latest_ratio[:] = statement, divisor
    if type(divisor) not in (int, float) or divisor != 100 or not statement:
        return
    named = (scopes.variable_or_column(node, call.frame) for node in ast.walk(statement))
    columns = [x for x in (call.subject, *named) if is_a(x, "Series") and x.dtype.kind == "f"]
    percents = [x for x in columns if re.search("pct|percent", str(x.name), re.I)]
    if percents and all(len(x) >= 10 and x.min() >= 0 and 0.1 < x.max() <= 1 for x in percents):
        effect = (
            f"{example(percents[0].name)} is divided by 100, and is a fraction already: its "
            f"{plural(len(percents[0]), 'value')} reach only {figure(percents[0].max())}"
        )
        call.warn("unit_mistaken", effect, "leave out the division")


@on(*summaries.CALLS)
def statistics_that_do_not_suit(call: Call) -> None:
    if not (found := summaries.summary(call)):
        return
    for column, function, is_chosen in found.totals:
        if function not in ("sum", "mean") or (values := numbers(column)) is None:
            continue
        if function == "sum" and (is_chosen or names.is_amount(column.name)):
            _total_among_its_parts(call, column.name, values)
            _amount_of_one_place_repeated(call, found, column, values)
        is_rate = _RATE.search(_name_of(call, column)) or _keeps_its_name(call, column, function)
        if is_chosen and is_rate and call.name != "groupby.transform":
            _rates_summarised(call, found, column, function)
        if is_chosen and function == "sum" and _NOT_ADDITIVE.search(str(column.name)):
            _errors_added(call, found, column.name, values)
        if is_chosen and function == "mean" and _DIRECTION.search(str(column.name)):
            _directions_averaged(call, found, column.name, values)


def _name_of(call: Call, column: Any) -> str:
    """A ratio that is averaged at once has only the name of what it is assigned to."""
    return str(column.name or source.text(call.site).partition("=")[0])


def _keeps_its_name(call: Call, column: Any, function: str) -> bool:
    """As in `regions["x"] = ….mean()`, where a mean of `x` stands for the `x` of a whole."""
    statement = source.statement(call.site)
    is_assigned = isinstance(statement, ast.Assign) and function == "mean"
    return is_assigned and source.column_in(statement.targets[0]) == column.name is not None


def _errors_added(call: Call, found: Summary, name: Any, values: Any) -> None:
    groups = found.groups()
    taken, squares = (pd.Series(x).groupby(groups).sum() for x in (values, values**2))
    is_squared = re.search(r"\*\* ?2|square|\.pow\(", source.whole(call.site.file))
    if not is_squared and (ratios := taken / np.sqrt(squares)).max() > 1.05:
        effect = (
            f"{example(name)} is an error, and independent errors do not add up: one sum is "
            f"{figure(taken[ratios.idxmax()])}, not {figure(squares[ratios.idxmax()] ** 0.5)}"
        )
        call.warn("statistic_does_not_suit", effect, "take the root of the sum of the squares")


def _total_among_its_parts(call: Call, name: Any, values: Any) -> None:
    largest, total = np.nanmax(values), np.nansum(values)
    if len(np.unique(values[values > 0])) > 6 and largest > 200 and total == 2 * largest:
        effect = (
            f"one row of {example(name)}, {figure(largest)}, is the total of all the others, so "
            "the sum is twice that"
        )
        call.warn("repeated_rows_added", effect, "leave out the row that holds the total")


def _amount_of_one_place_repeated(call: Call, found: Summary, column: Any, values: Any) -> None:
    """Rows of one id all have its amount, however they came to be repeated."""
    if not names.is_amount(column.name) or call.name == "groupby.transform":
        return
    if "is_of_pieces" in call.notes or (table := summaries.table_of(call, found, column)) is None:
        return
    for name in list(filter(names.is_identifier, table.columns))[:5]:
        rows = pd.DataFrame({"id": table[name].to_numpy(), "group": found.groups(), "x": values})
        rows = rows.dropna()
        places, again = rows["id"].nunique(), rows.duplicated(["id", "group"])
        is_its_own = len(rows.drop_duplicates(["id", "x"])) == places <= 2 * rows["x"].nunique()
        if places >= 5 and is_its_own and rows["x"][again].sum() > 0.001 * rows["x"].sum():
            effect = (
                f"{plural(int(again.sum()), 'row')} repeat an earlier {example(name)} with its "
                f"{example(column.name)}, so the sum is {figure(rows['x'].sum())}; with each once "
                f"it is {figure(rows['x'][~again].sum())}"
            )
            call.warn("repeated_rows_added", effect, f"keep one row for each {example(name)} first")
            return


def _parts_of_ratio(table: Any, rate: Any) -> tuple[Any, Any] | None:
    """The name and the values of what the rate is per, if it is a ratio of two columns."""
    columns = {name: numbers(x) for name, x in list(table.items())[:_MOST_COLUMNS]}
    if (shapes := shapes_of(table)) is not None and len(shapes) <= 100_000:
        columns["area"] = columns.get("area", shapes.area.to_numpy())
    columns = {name: x for name, x in columns.items() if x is not None and name != rate.name}
    values = numbers(rate)
    rows = np.flatnonzero(values > 0)[:_PROBES]
    if len(set(values[rows])) <= 3:
        return None
    for top, bottom in itertools.permutations(columns, 2):
        factors = values[rows] * columns[bottom][rows] / columns[top][rows]
        if not _RATE.search(f"{top} {bottom}") and np.ptp(factors) < 0.01 * factors.mean():
            return bottom, columns[bottom]
    return None


def _rates_summarised(call: Call, found: Summary, column: Any, function: str) -> None:
    code = re.sub(rf"\b{re.escape(str(column.name))}\b", "", source.text(call.site))
    if re.search(r"(mean|avg|average)_|_(mean|avg)\b", code, re.I):
        return  # the result says that it is a mean of rates
    statement, divisor = _latest_ratio
    per = None
    if column.name is None and statement is source.statement(call.site):
        is_its_divisor = is_a(divisor, "Series") and divisor.index.equals(column.index)
        per = (divisor.name, numbers(divisor)) if is_its_divisor else None
    elif (table := summaries.table_of(call, found, column)) is not None:
        per = _parts_of_ratio(table, column)
    if not per:
        return
    rates, weights = numbers(column), pd.Series(per[1])
    if weights.where(~np.isnan(rates)).groupby(found.groups()).nunique().max() < 2:
        return  # shares of one whole do add up
    if figures := summaries.unlike_weighted_mean(found, rates, per[1], function):
        effect = (
            f"it is a rate per {example(per[0])}, and its plain {function} is "
            f"not the rate of the whole: one is {figures[0]}, not {figures[1]}"
        )
        call.warn("statistic_does_not_suit", effect, "add up the two parts, and then divide")


def _directions_averaged(call: Call, found: Summary, name: Any, values: Any) -> None:
    if not 180 < np.nanmax(values) <= 360:
        return
    groups = found.groups()
    taken = pd.Series(values).groupby(groups).mean()
    angles = pd.Series(np.radians(values))
    east, north = (side(angles).groupby(groups).mean() for side in (np.sin, np.cos))
    true = np.degrees(np.arctan2(east, north)) % 360
    if (errors := ((taken - true + 180) % 360 - 180).abs()).max() > 20:
        worst = errors.idxmax()
        effect = (
            f"{example(name)} is a direction, and 350 and 10 do not average to 180: one mean is "
            f"{figure(taken[worst])}, not {figure(true[worst])}"
        )
        call.warn("statistic_does_not_suit", effect, "average the sines and the cosines")

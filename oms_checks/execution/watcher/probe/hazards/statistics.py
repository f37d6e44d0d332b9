"""Sums and means that do not suit their column: of rates, of directions, or of a total's row."""

from __future__ import annotations

import itertools
import re
from typing import Any

import numpy as np
import pandas as pd

from .. import source
from ..describing import counted, example, figure, shapes_of
from ..wrapping import Call, on
from . import names, summaries
from .summaries import Summary, numbers

_RATE = re.compile(r"dens|rate|ratio|pct|percent|per_?(capita|km2|sq|ha|1000|100k)", re.I)
_DIRECTION = re.compile(r"(^|_)(aspect|bearing|azimuth|heading|wind_?dir\w*)(_deg)?$", re.I)
_MOST_COLUMNS, _PROBES = 30, 50


@on(*summaries.CALLS)
def statistics_that_do_not_suit(call: Call) -> None:
    found = summaries.summary(call)
    for column, function, is_chosen in found.totals if found else ():
        if not found or function not in ("sum", "mean") or (values := numbers(column)) is None:
            continue
        if function == "sum" and (is_chosen or names.is_amount(column.name)):
            _total_among_its_parts(call, column.name, values)
            _amount_of_one_place_repeated(call, found, column, values)
        if is_chosen and _RATE.search(str(column.name)) and call.name != "groupby.transform":
            _rates_summarised(call, found, column, function)
        if is_chosen and function == "mean" and _DIRECTION.search(str(column.name)):
            _directions_averaged(call, found, column.name, values)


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
                f"{counted(int(again.sum()), 'row')} repeat an earlier {example(name)} with its "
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
    for top, bottom in itertools.permutations(columns, 2) if len(set(values[rows])) > 3 else ():
        factors = values[rows] * columns[bottom][rows] / columns[top][rows]
        if not _RATE.search(f"{top} {bottom}") and np.ptp(factors) < 0.01 * factors.mean():
            return bottom, columns[bottom]
    return None


def _rates_summarised(call: Call, found: Summary, column: Any, function: str) -> None:
    if re.search(r"(mean|avg|average)_|_(mean|avg)\b", source.text(call.site), re.I):
        return  # the result says that it is a mean of rates
    table = summaries.table_of(call, found, column)
    if table is None or not (per := _parts_of_ratio(table, column)):
        return
    rows = pd.DataFrame({"rate": numbers(column), "weight": per[1], "group": found.groups()})
    groups = rows.dropna().assign(part=lambda x: x["rate"] * x["weight"]).groupby("group")
    if groups["weight"].nunique().max() < 2:  # shares of one whole do add up
        return
    taken, true = groups["rate"].agg(function), groups["part"].sum() / groups["weight"].sum()
    if (errors := (taken / true - 1).abs()).max() > 0.02:
        worst = errors.idxmax()
        effect = (
            f"{example(column.name)} is a rate per {example(per[0])}, and its plain {function} is "
            f"not the rate of the whole: one is {figure(taken[worst])}, not {figure(true[worst])}"
        )
        call.warn("statistic_does_not_suit", effect, "add up the two parts, and then divide")


def _directions_averaged(call: Call, found: Summary, name: Any, values: Any) -> None:
    if not 180 < np.nanmax(values) <= 360:
        return
    groups = found.groups()
    taken = pd.Series(values).groupby(groups).mean()
    east, north = (
        pd.Series(f(np.radians(values))).groupby(groups).mean() for f in (np.sin, np.cos)
    )
    true = np.degrees(np.arctan2(east, north)) % 360
    if (errors := ((taken - true + 180) % 360 - 180).abs()).max() > 20:
        worst = errors.idxmax()
        effect = (
            f"{example(name)} is a direction, and 350 and 10 do not average to 180: one mean is "
            f"{figure(taken[worst])}, not {figure(true[worst])}"
        )
        call.warn("statistic_does_not_suit", effect, "average the sines and the cosines")

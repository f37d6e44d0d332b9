"""Results whose names say one thing, while the code that makes them does another."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

import numpy as np
import pandas as pd

from ... import source
from ...describing import example, figure, is_a, is_frame, out_of
from ...source import column_in, is_operation
from ...wrapping import Call, on
from .. import names, scopes
from . import summaries
from .summaries import Summary, numbers

_STATISTICS = {
    **dict.fromkeys(("mean", "avg", "average"), "mean"),
    **dict.fromkeys(("total", "sum"), "sum"),
    **dict.fromkeys(("max", "maximum", "highest"), "max"),
    **dict.fromkeys(("minimum", "lowest"), "min"),  # `min` may be minutes
    "median": "median",
}
_WITH_YEAR = re.compile(r"(\D*?)((?:19|20)\d\d|(?<!\d)\d\d)(\D*)")
_MEANS = {"mean", "avg", "average", "weighted", "pop"}
_CHANGE = re.compile("change|growth|increase|decline|gain|loss", re.I)
_NEW, _OLD = re.compile("new|after|end|later", re.I), re.compile("old|before|start|earlier", re.I)

_products: dict[Any, list[Any]] = {}  # the columns that are the product of two others


@on("groupby.agg", "groupby.sum", "groupby.mean", "groupby.median", "groupby.min", "groupby.max")
@on("groupby.count")
def statistic_under_another_name(call: Call) -> None:
    if not (found := summaries.summary(call)):
        return
    for name, column, function in _named_results(call, found):
        said = {_STATISTICS.get(word) for word in source.words(name)} - {None}
        said -= {_STATISTICS.get(word) for word in source.words(str(column.name))}
        if function == "mean":
            _mean_without_its_weights(call, found, name, column)
        if function == "count" and column.dtype.kind == "b":
            is_summed = any(x.function == "sum" for x in found.totals)
            is_summed = is_summed or ".sum(" in source.text(call.site)
            if not is_summed and set(source.words(name)) & set(source.words(str(column.name))):
                _compare(call, found, name, column.astype(float), function, "sum")
        elif len(said) == 1 and function in ("sum", "mean", "median", "min", "max"):
            if function not in said and not _name_allows(call, name, function):
                _compare(call, found, name, column, function, str(said.pop()))
        elif function == "count" and names.is_amount(column.name) and names.is_amount(name):
            is_count = re.search(r"(?i)count|(^|_)(n|num|total)(_|$)", name)
            if not is_count and not re.search("(?i)area|count|km2|ha$", str(column.name)):
                _compare(call, found, name, column, function, "sum")


def _name_allows(call: Call, name: str, function: str) -> bool:
    """As `n_above_median` and `daily_total` do, and a sum that is divided later."""
    is_threshold = re.search(r"(?i)above|below|over|under|share|rank|^n_|^num_", name)
    is_per_time = re.search("daily|monthly|annual|yearly|hourly|per_", name)
    divided = rf"""\b{re.escape(name)}\b["'\]]* ?/"""
    is_divided = function == "sum" and re.search(divided, source.whole(call.site.file))
    return bool(is_threshold or is_per_time or is_divided)


def _named_results(call: Call, found: Summary) -> Iterator[tuple[str, Any, str]]:
    """The name of each result, the column that it is of, and its function."""
    totals = [x for x in found.totals if x.column is not None and x.is_chosen]
    if call.name == "groupby.agg" and is_frame(call.result) and not call.get("func"):
        if len(found.totals) <= call.result.shape[1]:
            for name, total in zip(call.result.columns[-len(found.totals) :], found.totals):
                if total.column is not None and call.get(name):
                    yield name, total.column, total.function
        return
    statement = source.statement(call.site)
    if len(totals) != 1 or not isinstance(statement, ast.Assign):
        return
    steps = [source.called_name(node) for node in ast.walk(statement.value)]
    is_alone = sum(step in (*_STATISTICS.values(), "agg", "count") for step in steps) == 1
    if is_alone and not any(isinstance(node, ast.BinOp) for node in ast.walk(statement)):
        code = source.segment(call.site.file, statement)
        renamed = re.search(r"""(?:rename\(|name=|to_frame\()["'](\w+)""", code)
        target = re.findall(r"\w+", source.segment(call.site.file, statement.targets[0]))[-1]
        yield renamed[1] if renamed else target, totals[0].column, totals[0].function


def _compare(call: Call, found: Summary, name: str, column: Any, taken: str, said: str) -> None:
    if (values := numbers(column)) is None or column.nunique() < 2:
        return
    groups = pd.Series(values).groupby(found.groups())
    if taken != "count" and groups.nunique().max() < 2:  # each row holds its group's figure
        return
    ours, true = groups.agg(taken), groups.agg(said)
    if (gaps := (ours - true).abs()).max() > 0.01 * true.abs().max():
        worst = gaps.idxmax()
        effect = (
            f"{example(name)} is the {taken} of {example(column.name)}, and its name suggests the "
            f"{said}: one is {figure(ours[worst])}, where the {said} is {figure(true[worst])}"
        )
        call.warn("name_contradicted", effect, f"take the {said}, or rename the result")


def _mean_without_its_weights(call: Call, found: Summary, name: str, column: Any) -> None:
    """As in `mean_flight_km`, of a table that has the number of `flights` in each row."""
    table, words = summaries.table_of(call, found, column), source.words(name)
    if table is None or (values := numbers(column)) is None:
        return
    for other in (x for x in table.columns if x != column.name):
        own = source.words(str(other))
        is_counted = str(other).lower() in (f"{n}{word}s" for word in words for n in ("", "n_"))
        is_weight = "weighted" in words and names.is_amount(other) and own[0][:3] in name
        if (is_counted or is_weight) and (weights := numbers(table[other])) is not None:
            if means := summaries.unlike_weighted_mean(found, values, weights):
                effect = (
                    f"{example(name)} counts each row once, whatever its {example(other)}: one is "
                    f"{means[0]}, and weighted {means[1]}"
                )
                call.warn("statistic_does_not_suit", effect, f"weight it by {example(other)}")


@on("assign")
def weighted_mean_over_other_weights(call: Call) -> None:
    """The sum of `x * a` is divided by the sum of `b`, and is called a mean of `x`."""
    statement: Any = source.statement(call.site)
    value: Any = getattr(statement, "value", None)
    if is_operation(value, ast.Mult) and all(
        factors := [column_in(x) for x in (value.left, value.right)]
    ):
        _products[call.other] = factors
    elif is_operation(value, ast.Div) and (factors := _products.get(column_in(value.left), [])):
        divisor, words = column_in(value.right) or "", set(source.words(str(call.other)))
        averaged = [x for x in factors if not names.is_amount(x)]
        if len(averaged) != 1 or divisor in factors or not names.is_amount(divisor):
            return
        if words - _MEANS <= set(source.words(str(averaged[0]))) and divisor in call.subject:
            [weight] = set(factors) - set(averaged)
            if divisor not in _renamed_sums(call.site.file, str(weight)):
                effect = (
                    f"{example(averaged[0])} is weighted by {example(weight)}, and the total is "
                    f"divided by {example(divisor)}, so {example(call.other)} is no mean of it"
                )
                call.warn(
                    "statistic_does_not_suit", effect, "divide by the sum of the same weights"
                )


def _renamed_sums(file: str, column: str) -> str:
    """The lines that may give the sum of this column another name."""
    lines = source.parsed(file)[0]
    assignments = (x for x in lines if column in x and "=" in x and "/" not in x)
    return " ".join(x for x in assignments if re.search("sum|rename", x))


@on("/")
def ratio_of_different_years(call: Call) -> None:
    """As in `deaths79 / births74`, where the table has `births79` too."""
    if not is_a(call.other, "Series"):
        return
    top, bottom = (_WITH_YEAR.fullmatch(str(side.name)) for side in (call.subject, call.other))
    if not (top and bottom) or top[2] == bottom[2] or len(top[2]) != len(bottom[2]):
        return
    fitting = f"{bottom[1]}{top[2]}{bottom[3]}"
    is_of_amounts = names.is_amount(bottom[1]) or names.is_amount(top[1]) or _is_rate(call)
    if fitting == top[0] or not is_of_amounts:
        return
    statement = source.statement(call.site)
    tables = (scopes.value_of(node, call.frame) for node in ast.walk(statement or ast.Pass()))
    for table in (x for x in tables if is_frame(x) and fitting in x.columns):
        if wrong := int((table[fitting] != table[bottom[0]]).sum()):
            effect = (
                f"{example(top[0])} is divided by {example(bottom[0])}, though the table has "
                f"{example(fitting)}, which differs in {out_of(wrong, len(table))}"
            )
            call.warn("name_contradicted", effect, f"divide by {example(fitting)}")


def _is_rate(call: Call) -> bool:
    return bool(re.search("rate|per_?1|pct|share", source.text(call.site).partition("=")[0], re.I))


@on("/")
def change_over_the_later_value(call: Call) -> None:
    statement: Any = source.statement(call.site)
    if not statement or not _CHANGE.search(source.text(call.site).partition("=")[0]):
        return
    for node in _operations(statement, ast.Div):
        for change in _operations(node.left, ast.Sub):
            parts = (change.left, change.right, node.right)
            later, earlier, base = (source.segment(call.site.file, part) for part in parts)
            if base == later and _is_later(later, earlier) and is_a(call.other, "Series"):
                share = (call.subject / call.other).replace([np.inf, -np.inf], np.nan)
                effect = (
                    f"the change is divided by the later value, `{later}`, and not by the one that "
                    f"it started from; the results reach {figure(share.abs().max())}"
                )
                call.warn("name_contradicted", effect, f"divide by `{earlier}`")


def _operations(node: Any, kind: type) -> list[Any]:
    return [part for part in ast.walk(node) if is_operation(part, kind)]


def _is_later(one: str, other: str) -> bool:
    years = [re.findall(r"(?:19|20)\d\d", side) for side in (one, other)]
    return bool(years[0] > years[1] if all(years) else _NEW.search(one) and _OLD.search(other))

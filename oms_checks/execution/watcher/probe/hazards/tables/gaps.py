"""Missing values that count as 0, as failing a test, or in the weights of a mean."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np

from ... import source
from ...calls import READERS
from ...describing import example, figure, is_frame, is_table, out_of
from ...wrapping import Call, on
from .. import names
from ..looking_back import Scope, looking_back
from . import summaries
from .summaries import MOST_ROWS, as_list

_LEAVE_THEM = "leave the missing values as NaN"

_averages: set[Any] = set()  # the columns that hold the means or medians of groups
_gappy: dict[Any, str] = {}  # columns that are far from 0, and where they have nulls


def _is_measurement(column: Any) -> bool:
    if column.dtype.kind != "f" or len(column) > MOST_ROWS or names.is_amount(column.name):
        return False
    return bool(column.min() > 1 or (column.min() > 0 and (column.dropna() % 1).any()))


@on(*READERS.split())
def remember_gaps_of_a_file(call: Call) -> None:
    if is_frame(call.result):
        for name, column in call.result.items():
            if column.dtype.kind == "f" and column.hasnans and _is_measurement(column):
                _gappy[name] = "in the file"


@on("groupby.mean", "groupby.median", "groupby.agg")
def remember_averages(call: Call) -> None:
    if call.name == "groupby.agg":
        named = {name: how for name, how in call.given.items() if isinstance(how, (str, tuple))}
        _averages.update(x for x, how in named.items() if as_list(how)[-1] in ("mean", "median"))
    elif is_table(call.result):
        _averages.update(call.result.columns if is_frame(call.result) else [call.result.name])


@on("groupby.agg")
def gaps_counted_as_readings(call: Call) -> None:
    for name, how in call.given.items():
        if (
            isinstance(how, tuple)
            and how[1] == "size"
            and re.search("valid|measured|reading", name)
        ):
            if empty := int((column := call.subject.obj[how[0]]).isna().sum()):
                effect = (
                    f"{example(name)} counts rows, and {out_of(empty, len(column))} have no "
                    f"{example(how[0])}"
                )
                call.warn("name_contradicted", effect, 'use "count", which passes over nulls')


@on("merge", "join")
def remember_gaps_of_a_join(call: Call) -> None:
    for name in (x for x in _averages if x in call.result and x not in call.subject):
        if call.result[name].hasnans and _is_measurement(call.result[name]):
            _gappy[name] = f"after the `{call.name}` on line {call.site.line}"


@on(*summaries.CALLS)
def gaps_averaged_as_zero(call: Call) -> None:
    if not _gappy:
        return
    for column, function, _ in summaries.totals(call):
        if function not in ("mean", "median") or column.name not in _gappy or column.hasnans:
            continue
        if (is_zero := column == 0).any() and source.mentions("^(fillna|nan_to_num)$"):
            taken, true = (getattr(x, function)() for x in (column, column[~is_zero]))
            if abs(taken - true) > 0.001 * abs(true):
                effect = (
                    f"{out_of(int(is_zero.sum()), len(column), 'value')} of "
                    f"{example(column.name)} are missing {_gappy[column.name]} and 0 here; the "
                    f"{function} is {figure(taken)} with them and {figure(true)} without"
                )
                call.warn("missing_code_in_statistic", effect, _LEAVE_THEM)


@on("pivot")
def missing_readings_filled_with_zero(call: Call) -> None:
    name, wide = call.get("values"), call.result
    if not isinstance(name, str) or not re.search(r"fillna\(0(\.0)?\)", source.text(call.site)):
        return
    column, empty = call.subject[name], int(wide.isna().to_numpy().sum())
    is_seldom_zero = (column == 0).mean() < 0.01 and _is_measurement(column[column != 0])
    if empty and is_seldom_zero and "mean" in source.after(call.site):
        effect = (
            f"{out_of(empty, wide.size, 'cell')} have no {example(name)} and are filled with 0, so "
            f"the mean falls from {figure(column.mean())} to {figure(column.sum() / wide.size)}"
        )
        call.warn("missing_code_in_statistic", effect, _LEAVE_THEM)


def _reduced(node: Any, *functions: str) -> Any:
    """The `x` of `x.sum()` or of `np.sum(x)`, with no axis."""
    if source.called_name(node) not in functions or node.keywords:
        return None
    holder = getattr(node.func, "value", None)
    is_function = getattr(holder, "id", "") in ("np", "numpy")
    return (node.args[0] if is_function else holder) if len(node.args) == is_function else None


def _are_meant(array: Any, scope: Scope) -> bool:
    """The script put NaN where a test of the values fails, as for the dry cells of a flood."""
    return bool(re.search(r"where\([^,]*[<>].*nan\)", scope.text(scope.definition(array))))


@looking_back(ast.Call)
def gaps_fail_the_test(node: Any, scope: Scope) -> None:
    """As in `(heights > 400).mean()`."""
    test = scope.definition(_reduced(node, "mean", "nanmean"))
    if not isinstance(test, ast.Compare) or isinstance(test.ops[0], (ast.Eq, ast.NotEq)):
        return
    values, name = scope.numbers(test.left), scope.text(test.left)
    # No distance means that nothing is in reach, so that row rightly fails.
    if values is None or re.search("(?i)dist|time|min|walk|drive|cost|near|_k?m\\b", name):
        return
    if _are_meant(test.left, scope):
        return
    if 0.01 < (share := float(np.isnan(values).mean())) < 1:
        effect = (
            f"{out_of(int(np.isnan(values).sum()), values.size, 'value')} of `{name}` are missing "
            f"and count as failing the test, so the share is {1 - share:.3g} times that of the rest"
        )
        fix = "take the share of the values that are not NaN"
        scope.warn("missing_code_in_statistic", node, "mean", effect, fix)


@looking_back(ast.Call)
def gaps_made_zero_for_a_mean(node: Any, scope: Scope) -> None:
    """As in `np.nan_to_num(heights).mean()`."""
    filled = _reduced(node, "mean", "median")
    if source.called_name(filled) != "nan_to_num" or len(filled.args) != 1 or filled.keywords:
        return
    array = filled.args[0].value if isinstance(filled.args[0], ast.Subscript) else filled.args[0]
    if _are_meant(array, scope):
        return
    if (values := scope.numbers(array)) is not None and (count := int(np.isnan(values).sum())):
        effect = f"{out_of(count, values.size, 'value')} of `{scope.text(array)}` are missing, and "
        scope.warn(
            "missing_code_in_statistic", node, "mean", effect + "count as 0", "use `nanmean`"
        )


@looking_back(ast.BinOp)
def weights_of_the_gaps_counted(node: Any, scope: Scope) -> None:
    """As in `(values * weights).sum() / weights.sum()`, whose first sum passes over NaN."""
    product, total = (_reduced(side, "sum", "nansum") for side in (node.left, node.right))
    if not (isinstance(node.op, ast.Div) and source.is_operation(product, ast.Mult) and total):
        return
    for one, other in ((product.left, product.right), (product.right, product.left)):
        values, weights = scope.numbers(one), scope.numbers(other)
        if scope.text(other) != scope.text(total) or values is None or weights is None:
            continue
        if values.shape == weights.shape:
            unused = np.nansum(weights[np.isnan(values)]) / np.nansum(weights)
            if 0.005 < unused < 1:
                effect = (
                    f"`{scope.text(one)}` is missing for {unused:.1%} of the weight, which is "
                    "still in the divisor, so the mean is that much too near 0"
                )
                fix = "add up only the weights of the values that are not NaN"
                scope.warn("missing_code_in_statistic", node, "/", effect, fix)

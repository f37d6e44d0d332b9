"""Values that are misread: numbers as text, codes for missing as numbers, and lossy conversions."""

from __future__ import annotations

import ast
import operator
import re
from typing import Any

import numpy as np
import pandas as pd

from ... import source
from ...describing import example, figure, is_a, is_frame, out_of, plural
from ...wrapping import Call, on
from .. import names
from ..looking_back import Scope, looking_back
from . import summaries
from .summaries import MOST_ROWS, as_list, numbers

_NEGATIVE_CODES = (-99, -999, -999.9, -9998, -9999, -99999, -999999, -32767, -32768, -2147483648)
_CENSUS_CODES = (-222222222, -333333333, -555555555, -666666666, -888888888, -999999999)
_POSITIVE_CODES = (999, 999.9, 9999, 9999.9, 99999, 999999, 9999999, 65535)
_COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_NUMBER = re.compile(r"\s*-?(0|[1-9]\d*)(\.\d+)?")
_TO_NUMBERS = "convert the column with `pd.to_numeric` first"


@on(*summaries.CALLS)
def codes_for_missing_in_a_statistic(call: Call) -> None:
    for column, function, is_chosen in summaries.totals(call):
        if function not in ("sum", "mean", "median", "std") or (values := numbers(column)) is None:
            continue
        if names.is_identifier(column.name) or not (is_chosen or function == "mean"):
            continue
        if (is_code := _missing_codes(values)) is not None:
            taken, true = (getattr(pd.Series(x), function)() for x in (values, values[~is_code]))
            if abs(taken - true) > 0.001 * abs(true):
                effect = (
                    f"{out_of(int(is_code.sum()), len(values), 'value')} of "
                    f"{example(column.name)} are {figure(values[is_code][0])}, a code for missing; "
                    f"the {function} is {figure(taken)} with them and {figure(true)} without"
                )
                call.warn("missing_code_in_statistic", effect, "replace that code by NaN first")


def _missing_codes(values: Any) -> Any:
    """The rows that hold a usual code, if it lies far from all the other values."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if low in _NEGATIVE_CODES or low in _CENSUS_CODES or -np.inf < low < -1e38:
        others = values[values > low]
        if len(others) and others.min() > low / 2:
            return values == low
    if high in _POSITIVE_CODES:
        others = values[values < high]
        if len(others) > 2 and others.max() < high / 4:
            return values == high
    return None


def _as_numbers(column: Any) -> Any:
    """The numbers that a column of text spells, if all its values do and it is not of codes."""
    if not is_a(column, "Series") or column.dtype.kind != "O" or len(column) > MOST_ROWS:
        return None
    first = column.iloc[:100].dropna().tolist()
    if not first or names.is_identifier(column.name) or str(column.dtype) == "category":
        return None
    if sum(isinstance(x, str) and bool(_NUMBER.fullmatch(x)) for x in first) < 0.8 * len(first):
        return None
    return pd.to_numeric(column.dropna(), errors="coerce").astype(float)


@on("sort_values")
def sorted_as_text(call: Call) -> None:
    table = call.changed
    key = (as_list(call.get("by")) or [None])[0]
    column = table if table.ndim == 1 else table.get(key)
    if call.get("key") is None and (values := _as_numbers(column)) is not None:
        steps = np.diff(values.dropna().to_numpy())
        is_rising = as_list(call.get("ascending", True))[0]
        if (wrong := np.flatnonzero(steps < 0 if is_rising else steps > 0)).size:
            one, another = values.dropna().iloc[wrong[0] : wrong[0] + 2]
            effect = (
                f"{example(column.name)} is text, so its {plural(len(values), 'number')} are "
                f"sorted by their digits: {figure(one)} comes before {figure(another)}"
            )
            call.warn("numbers_as_text", effect, _TO_NUMBERS)


@on(*_COMPARISONS)
def compared_as_text(call: Call) -> None:
    if isinstance(call.other, str) and re.fullmatch(r"-?[\d.]+", call.other):
        if (values := _as_numbers(call.subject)) is not None:
            true = _COMPARISONS[call.name](values, float(call.other)).to_numpy()
            taken = call.result[call.subject.notna().to_numpy()].to_numpy(dtype=bool)
            if wrong := int((true != taken).sum()):
                effect = (
                    f"{example(call.subject.name)} is text, so the comparison with "
                    f"{example(call.other)} is wrong for {out_of(wrong, len(true))}"
                )
                call.warn("numbers_as_text", effect, _TO_NUMBERS)


@on(*summaries.CALLS)
def totalled_as_text(call: Call) -> None:
    if not (found := summaries.summary(call)):
        return
    for column, function, is_chosen in found.totals:
        if function not in ("sum", "min", "max") or not (is_chosen or names.is_amount(column.name)):
            continue
        if (values := _as_numbers(column)) is None:
            continue
        groups = found.groups()[column.notna().to_numpy()]
        true = values.groupby(groups).agg(function)
        if function == "sum":
            wrong = int((values.groupby(groups).size() > 1).sum())
        else:
            taken = column.dropna().groupby(groups).agg(function)
            wrong = int((pd.to_numeric(taken, errors="coerce") != true).sum())
        if wrong:
            effect = f"{example(column.name)} is text, so its {function} is wrong in {wrong:,} of "
            call.warn("numbers_as_text", effect + plural(len(true), "total"), _TO_NUMBERS)


@on("to_numeric", "to_datetime")
def values_coerced_to_null(call: Call) -> None:
    before = call.subject
    if call.get("errors") != "coerce" or not is_a(before, "Series") or len(before) > MOST_ROWS:
        return
    lost = before[before.notna().to_numpy() & call.result.isna().to_numpy()].astype(str)
    # A word such as "n/a" is rightly null, and so is an impossible date.
    if call.name == "to_numeric":
        lost = lost[lost.str.match(r"\s*[$€£]?\s*-?\d[\d,.' ]*\s*(%|[a-zA-Z€²]{1,4})?\s*$")]
    else:
        lost = lost.iloc[:200][[_is_a_date(text) for text in lost.iloc[:200]]]
    if len(lost):
        effect = (
            f"{out_of(len(lost), len(before), 'value')} became null though they can be "
            f"read, such as {example(lost.iloc[0])}"
        )
        call.warn("values_made_null", effect, "clean those values, or give their format")


def _is_a_date(text: str) -> bool:
    return bool(re.search(r"\d", text)) and not pd.isna(pd.to_datetime(text, errors="coerce"))


@on("to_datetime")
def day_and_month_confused(call: Call) -> None:
    before = call.subject
    if not is_a(before, "Series") or before.dtype.kind != "O" or len(before) > 200_000:
        return
    parts = before.astype(str).str.extract(r"^(\d\d?)[/.-](\d\d?)[/.-]\d{4}").astype(float)
    if (parts[0] > 12).any() and not (parts[1] > 12).any() and call.result.dtype.kind == "M":
        if wrong := int(((call.result.dt.month == parts[0]) & (parts[0] != parts[1])).sum()):
            effect = (
                f"the dates have the day first, and {wrong:,} of {len(before):,} were read with "
                "the month first"
            )
            call.warn("day_and_month_swapped", effect, "pass `dayfirst=True`, or the `format`")


@on("cut")
def values_on_the_outer_edge(call: Call) -> None:
    bins = call.get("bins")
    if not is_a(bins, "list", "tuple", "ndarray", "range") or call.get("retbins"):
        return
    values = np.asarray(call.subject, dtype=float)
    edge = bins[0] if call.get("right", True) else bins[-1]
    if lost := int((np.asarray(pd.isna(call.result)) & (values == edge)).sum()):
        effect = f"{out_of(lost, len(values), 'value')} are exactly {figure(edge)}, the "
        fix = "pass `include_lowest=True`, or widen the outer bin"
        call.warn("values_made_null", effect + "outer edge, and get no class", fix)


@on("astype")
def numbers_cut_by_a_type(call: Call) -> None:
    before, after = call.subject, call.result
    if len(before) > MOST_ROWS or (before.ndim == 2 and not before.columns.is_unique):
        return
    pairs = [(before, after)] if before.ndim == 1 else [(before[x], after[x]) for x in before]
    for old, new in pairs:
        if new.dtype.kind not in "iu" or old.dtype == new.dtype or (was := numbers(old)) is None:
            continue
        now = numbers(new)
        if (wrapped := np.abs(was - now) >= 1).any():
            effect = (
                f"{new.dtype} is too small for {plural(int(wrapped.sum()), 'value')}: "
                f"{figure(was[wrapped][0])} became {figure(now[wrapped][0])}"
            )
            call.warn("integer_overflow", effect, "use a wider type")
        elif names.is_amount(old.name) and np.nansum(was - now) > 0.005 * np.nansum(was) > 0:
            effect = (
                f"the fractions of {example(old.name)} are cut off, so its total falls from "
                f"{figure(np.nansum(was))} to {figure(np.nansum(now))}"
            )
            call.warn("values_truncated", effect, "call `round()` first, or keep the fractions")


@on("astype")
def code_cut_without_its_zeros(call: Call) -> None:
    """As in `codes.astype(int).astype(str).str[:2]`."""
    before, after = call.subject, call.result
    if before.ndim != 1 or before.dtype.kind != "O" or after.dtype.kind not in "iu":
        return
    if re.search(r"astype\(str\)\.str\[", source.text(call.site)) and len(before) <= MOST_ROWS:
        if len(padded := before[before.astype(str).str.match(r"0\d")]):
            effect = (
                f"{out_of(len(padded), len(before), 'code')} lose a leading zero, such as "
                f"{example(padded.iloc[0])}, so other digits are cut from them"
            )
            call.warn("leading_zeros_lost", effect, "keep the codes as text")


@on("seconds")
def whole_days_dropped(call: Call) -> None:
    days = call.subject.days
    if (count := int((days > 0).sum())) and not source.mentions("^days$"):
        effect = (
            f"it leaves out whole days, which {out_of(count, len(days), 'duration')} have; the "
            f"longest has {figure(days.max())}"
        )
        call.warn("values_truncated", effect, "use `total_seconds()`")


@looking_back(ast.Attribute)
def size_of_the_table_for_its_column(node: Any, scope: Scope) -> None:
    table: Any = scope.value(node.value) if node.attr == "size" else None
    if is_frame(table) and "size" in table.columns:
        effect = f"it is the table's number of cells, {table.size:,}, and not its column 'size'"
        scope.warn("name_contradicted", node, scope.text(node), effect, 'use `["size"]`')

"""Filters that do not do what they say, such as one on a value that is not there."""

from __future__ import annotations

import ast
import difflib
import re
from typing import Any, Sequence

import pandas as pd

from ... import source
from ...describing import example, figure, is_a, is_table, out_of, plural
from ...wrapping import Call, on
from .. import names, prose
from .keys import normal
from .summaries import MOST_ROWS, as_list, numbers

_PLACEHOLDER = re.compile(r"\W*|n/?a|nan|none|null|unknown|missing|total|other|no|yes", re.I)
_SMALLEST = r"\b(smallest|weakest|lowest|fewest|(?<!at )least)\b"
_A_DISTANCE = re.compile(r"(?i)(^|_)(dist|distance|k?m|metres|meters|minutes)(_|$)")
_FARTHEST = "f[au]rthest|longest|worst|remote"


class Sort:
    labels: Any = None  # of the sorted rows
    keys: Sequence[Any] = ()
    first_key: Any = None  # its values
    is_rising = True


latest_sort = Sort()


@on("isin", "==", "!=")
def value_that_is_not_there(call: Call) -> None:
    column = call.subject
    wanted = list(call.other) if is_a(call.other, "list", "tuple", "set") else [call.other]
    if column.dtype.kind != "O" or not 10 <= len(column) <= MOST_ROWS or not wanted:
        return
    if not all(isinstance(x, str) for x in wanted) or _is_in_a_loop(call):
        return
    have = [x for x in column.dropna().astype(object).unique()[:5000] if isinstance(x, str)]
    known = set(map(normal, have))
    absent = [x for x in sorted(wanted) if normal(x) not in known and _is_typed(call, x)]
    if not have or not absent:
        return
    others = [x for x in have if not source.has_text(x)]
    alike = {x: difflib.get_close_matches(x, others, 1, 0.85) for x in absent}
    misspelt = [x for x in absent if alike[x] and not re.search(r"\d", x)]
    if misspelt or (len(absent) == len(wanted) and not _is_one_of_several(call)):
        value = (misspelt or absent)[0]
        seen = ", ".join(map(example, alike[value] or have[:4]))
        effect = (
            f"none of {plural(len(column), 'row')} has {example(value)} in "
            f"{example(column.name)}, which has such values as {seen}"
        )
        call.warn("value_not_found", effect, "spell the value as the data does")


def _is_typed(call: Call, value: str) -> bool:
    code = source.whole(call.site.file)
    return not _PLACEHOLDER.fullmatch(value) and (f'"{value}"' in code or f"'{value}'" in code)


def _is_in_a_loop(call: Call) -> bool:
    """Then it sees a part of the data, or one of several values, each time."""
    loops = (ast.For, ast.While, ast.ListComp, ast.DictComp, ast.GeneratorExp, ast.Lambda)
    spans = (x for x in source.nodes(call.site.file) if isinstance(x, loops))
    return any(x.lineno <= call.site.line <= (x.end_lineno or x.lineno) for x in spans)


def _is_one_of_several(call: Call) -> bool:
    return len(re.findall(r"[=!]=\s*[\"']", source.text(call.site))) > 1


@on("dropna")
def rows_dropped_for_an_unused_column(call: Call) -> None:
    table, options = call.subject, set(call.given) - {"self"}
    if options or table.ndim != 2 or len(table) > MOST_ROWS or len(call.result) == len(table):
        return
    unused = [x for x in table.columns if isinstance(x, str) and not source.has_text(x)]
    used = table.drop(columns=unused)
    if used.shape[1] and (lost := len(used.dropna()) - len(call.result)):
        name = table[unused].isna().sum().idxmax()
        effect = (
            f"{out_of(lost, len(table))} are dropped only for nulls in columns that "
            f"the code never names, such as {example(name)}"
        )
        call.warn("rows_dropped_needlessly", effect, "name the columns that matter in `subset`")


@on("sort_values")
def remember_sort(call: Call) -> None:
    table, keys = call.changed, as_list(call.get("by"))
    latest_sort.labels, latest_sort.keys = table.index, keys
    latest_sort.first_key = table if table.ndim == 1 else table.get((keys or [None])[0])
    latest_sort.is_rising = as_list(call.get("ascending", True))[0]


def is_sorted(table: Any) -> bool:
    """Whether its rows are those of the latest table that was sorted."""
    return latest_sort.labels is not None and bool(table.index.equals(latest_sort.labels))


@on("head", "nsmallest")
def first_rows_are_not_the_largest(call: Call) -> None:
    statement = source.statement(call.site)
    if not isinstance(statement, ast.Assign) or len(call.result) == len(call.subject):
        return
    named = source.words(source.segment(call.site.file, statement.targets[0]))
    key, is_rising = latest_sort.first_key, latest_sort.is_rising
    if call.name == "nsmallest":
        key, is_rising = call.subject[as_list(call.get("columns"))[0]], True
    elif not is_sorted(call.subject):
        return
    is_largest = any(re.fullmatch(names.LARGEST, word) for word in named)
    is_top = any(re.fullmatch(r"top\d*", word) for word in named) and is_table(key)
    is_largest = is_largest or (is_top and names.is_better_larger(key.name))
    if is_largest and is_rising and is_table(key) and key.dtype.kind in "iuf":
        if "rank" not in str(key.name):
            effect = (
                f"it takes the rows with the least {example(key.name)}, from {figure(key.min())}, "
                f"and the code calls them the largest; those reach {figure(key.max())}"
            )
            call.warn("sorted_the_wrong_way", effect, "use `nlargest`, or `ascending=False`")


@on("drop_duplicates")
def wrong_end_kept(call: Call) -> None:
    table, subset, file = call.subject, as_list(call.get("subset")), call.site.file
    if not subset or call.result is None or not is_sorted(table) or call.get("keep") is False:
        return
    name = next((x for x in latest_sort.keys if x not in subset), None)
    if not isinstance(name, str) or numbers(table.get(name)) is None:
        return
    if _A_DISTANCE.search(name):
        said, opposite, wanted = prose.find(file, "nearest|closest"), _FARTHEST, "min"
    elif names.is_better_larger(name):
        said, opposite, wanted = prose.find(file, names.LARGEST), _SMALLEST, "max"
    else:
        return
    if not said or re.search(opposite, source.whole(file), re.I):
        return
    is_kept = ~table.duplicated(subset, keep=call.get("keep", "first")).to_numpy()
    best = table.groupby(subset, dropna=False)[name].transform(wanted)[is_kept].to_numpy()
    kept = numbers(table[name])[is_kept]
    if (is_wrong := abs(kept - best) > 0).any():
        effect = (
            f"the script says {said!r}, and the other end of {example(name)} is kept: "
            f"{out_of(int(is_wrong.sum()), len(kept), 'group')} have such a value as "
            f"{figure(kept[is_wrong][0])} in place of {figure(best[is_wrong][0])}"
        )
        call.warn("sorted_the_wrong_way", effect, "turn the sort round with `ascending`")


@on("<=", "between")
def last_day_left_out(call: Call) -> None:
    times, end = call.subject, call.operand(2 if call.name == "between" else 1)
    is_a_day = isinstance(end, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", end)
    if not is_a_day or times.dtype.kind != "M" or call.get("inclusive", "both") != "both":
        return
    midnight = pd.Timestamp(end, tz=times.dt.tz)
    if midnight.day == 1:  # the start of the next period
        return
    if lost := int(((times > midnight) & (times < midnight + pd.Timedelta(days=1))).sum()):
        effect = f"{example(end)} means the midnight that starts that day, so it leaves out the "
        effect += f"{out_of(lost, len(times))} that are later on it"
        call.warn("limit_misplaced", effect, "compare with `<` and the next day")

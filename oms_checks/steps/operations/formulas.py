"""The many ways in which steps state formulas, statistics, conditions and sort orders."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from oms_checks.core.errors import ExpressionRefused
from oms_checks.core.findings import Json
from oms_checks.core.text import sql_name
from oms_checks.datasets.expressions.functions import FUNCTIONS, SPELLINGS
from oms_checks.steps.operations.base import (
    FIELD,
    OUTPUT_FIELD,
    as_list,
    names_in,
    snake,
    take,
)
from oms_checks.steps.units import unit_in

EXPRESSION = "expression expressions formula formulas expr calculation calculations equation"
CONDITION = "where filter condition conditions query criteria criterion keep_if keep_where"
_STATISTICS = (
    "aggfunc agg aggs aggregation aggregations aggregate aggregates statistic statistics stat "
    "stats summary summaries summarise summarize metrics measures function functions func compute"
)
_FUNCTION = (
    "how type function func fn op operation agg aggfunc aggregate aggregation stat statistic method"
)
_WEIGHT = "weight weights weight_field weight_column weighted_by"
_SORT_BY = "by sort_by order_by rank_by on field fields column columns key keys sort_keys"
_THEN_BY = (
    "then_by then tie_break tiebreak tie_breaker tiebreaker break_ties_by tie_break_by ties_by "
    "ties_broken_by secondary_sort"
)
_DOWN = (
    "desc descending decreasing highest largest high_to_low highest_first largest_first max top "
    "latest newest"
)
_UP = (
    "asc ascending increasing lowest smallest low_to_high lowest_first smallest_first min bottom "
    "earliest oldest alphabetical"
)
_ROUNDED = r"(.+?),? rounded to (?:0\.(0*1)|(\d) (?:decimals?|(?:decimal )?places?))"
_COUNT = (
    r"(?:number|count) of (?:rows|features|records|cells|pixels)"
    r"(?: (?:with|where) (\w+ ?(?:[<>]=?|==?) ?-?[\d.]+))?"
)
_SIZE = r"(length|area) of (?:the|each) (?:line|polygon|shape|geometry|feature) in ([\w ]+)"
_OPERATORS = {
    spelling: sign
    for sign, spellings in {
        "=": "= == eq equals equal equal_to is value",
        "<>": "<> != ne neq not_equals not_equal not",
        ">": "> gt greater_than above over more_than",
        ">=": ">= ge gte min minimum min_value at_least",
        "<": "< lt less_than below under",
        "<=": "<= le lte max maximum max_value at_most",
        "IN": "in isin values one_of keep_values allowed",
        "NOT IN": "not_in exclude_values",
        "LIKE": "like",
    }.items()
    for spelling in spellings.split()
}


class Formula(NamedTuple):
    name: str | None
    text: str
    is_declared: bool = True  # false if the name is only our guess


class SortKey(NamedTuple):
    field: str
    descending: bool | None = None


def literal(value: object) -> str:
    if value is None or isinstance(value, bool):
        return "NULL" if value is None else str(value).upper()
    if isinstance(value, int | float):
        return repr(value)
    return "'" + str(value).replace("'", "''") + "'"


def formulas_in(written: Any, name: str | None = None) -> Iterator[Formula]:
    """`name` is the step's `output_field`, which a lone formula need not repeat."""
    from oms_checks.datasets.expressions import syntax

    if isinstance(written, list):
        for item in written:
            yield from formulas_in(item, name if len(written) == 1 else None)
    elif isinstance(written, dict):
        entry = dict(written)
        if (text := take(entry, EXPRESSION)) is not None:
            yield from formulas_in(text, take(entry, f"name output_field field {OUTPUT_FIELD}"))
            nothing_left(entry)
        else:
            for key, item in entry.items():
                yield from formulas_in(item, str(key))
    else:
        written = _from_words(str(written)) or written
        try:
            found = syntax.assignments(str(written))
        except ExpressionRefused:
            own = re.fullmatch(r"(?s)\s*(\w+)\s*=([^=].*)", str(written))
            if not (name or own):
                raise
            yield Formula(name, str(written)) if name or not own else Formula(own[1], own[2])
            return
        if name and len(found) == 1 and found[0][0] not in (None, name):
            yield Formula(name, str(written))  # `=` compares here
        else:
            yield from (Formula(own or name, item.text) for own, item in found)


def states_formulas(value: object) -> bool:
    """Whether a mapping says how to make columns, and not only what to call them."""
    texts = value.values() if isinstance(value, dict) else ()
    return any(re.search(r"\s[-+*/]\s|\w\(|(\S+\s){3}", str(text)) for text in texts)


def _from_words(text: str) -> str | None:
    """The formula for a set phrase. It must be the whole text: `sum of a * b` has two meanings."""
    text = text.strip().removeprefix("the ")
    if (found := re.fullmatch(_ROUNDED, text)) and (inner := _from_words(found[1])):
        return f"round({inner}, {found[3] or len(found[2])})"
    if found := re.fullmatch(_COUNT, text):
        return f"count_if({found[1]})" if found[1] else "count()"
    if found := re.fullmatch(r"(\w+) of (?:the )?(\w+)", text):
        function = statistic_named(found[1])  # in "count of schools", that word may be no column
        return f"{function}({found[2]})" if function not in (None, "count") else None
    if (found := re.fullmatch(_SIZE, text)) and (unit := unit_in(found[2])):
        is_fitting = unit.dimension == (2 if found[1] == "area" else 1)
        return f"${found[1]} / {unit.metres!r}" if is_fitting else None
    return None


def statistic_named(word: object) -> str | None:
    name = snake(word) if isinstance(word, str) and "(" not in word else ""
    name = {"minimum": "min", "maximum": "max", "count_rows": "count"}.get(name, name)
    name = SPELLINGS.get(name, name)
    return name if name in FUNCTIONS and FUNCTIONS[name].aggregates else None


def statistics_in(settings: Json) -> tuple[Formula, ...]:
    """Remove each setting that states a statistic. `sum(*)` stands for every column of numbers."""
    name = take(settings, f"output_field {OUTPUT_FIELD}")
    fields = as_list(names_in(take(settings, f"field fields values value {FIELD}")))
    weight = take(settings, _WEIGHT)
    stated = [take(settings, EXPRESSION), *(take(settings, key) for key in _STATISTICS.split())]
    stated += [settings.pop("columns")] if isinstance(settings.get("columns"), dict) else []
    stated += [settings.pop("method")] if statistic_named(settings.get("method")) else []
    if fields and not any(stated):
        stated = ["weighted_mean" if weight else "sum"]
    items = [item for value in stated for item in as_list(value)]
    own = name if len(items) == 1 and len(fields) < 2 else None
    found = [formula for item in items for formula in _statistics(item, own, fields, weight)]
    for key in list(settings):
        function = statistic_named(re.sub("_(fields?|columns?|of|as|name)$", "", key))
        if function == "count" and isinstance(settings[key], str | bool):
            column = settings.pop(key)
            if column:
                found.append(Formula(column if column is not True else name, "count()"))
        elif function and key not in ("first", "last"):
            columns = settings.pop(key)
            pairs = columns if isinstance(columns, dict) else {}
            pairs = pairs or {None if found or not name else name: None}
            for given, column in pairs.items():
                for field in as_list(names_in(column or columns)):
                    found.append(_statistic(function, field, given, weight))
    if name and name not in [formula.name for formula in found]:
        found.append(Formula(name, "count()"))
    return tuple(found)


def _statistic(function: str, field: object, name: str | None, weight: object = None) -> Formula:
    if weight and function in ("mean", "weighted_mean"):
        text = f"weighted_mean({sql_name(field)}, {sql_name(weight)})"
    elif field in (None, "*"):
        text = "count()" if function == "count" else f"{function}(*)"
    else:
        text = f"{function}({sql_name(field)})"
    return Formula(name or (None if field in (None, "*") else str(field)), text, bool(name))


def _statistics(item: Any, name: str | None, fields: list[Any], weight: Any) -> Iterator[Formula]:
    if function := statistic_named(item):
        yield from (_statistic(function, field, name, weight) for field in fields or [None])
    elif not isinstance(item, dict):
        yield from formulas_in(item, name)
    elif any(statistic_named(item.get(key)) for key in _FUNCTION.split()):
        entry = dict(item)
        function = str(statistic_named(take(entry, _FUNCTION)))
        field = take(entry, f"field of source input {FIELD}")
        name = take(entry, f"name output output_field alias {OUTPUT_FIELD}") or name
        found = _statistic(function, field, name, take(entry, _WEIGHT))
        where = take(entry, CONDITION)
        yield found._replace(text=f"{found.text} FILTER (WHERE {where})") if where else found
        nothing_left(entry)
    else:
        for key, value in item.items():
            yield from _named_statistics(str(key), value, name if len(item) == 1 else None)


def _named_statistics(key: str, value: Any, name: str | None) -> Iterator[Formula]:
    """One entry of a mapping, whose key is a column to sum up, a new column, or the statistic."""
    if function := statistic_named(value):
        yield _statistic(function, key, name)
    elif isinstance(value, list) and all(map(statistic_named, value)):
        for function in map(str, map(statistic_named, value)):
            yield _statistic(function, key, None)._replace(name=f"{key}_{function}")
    elif isinstance(value, list) and len(value) == 2 and any(map(statistic_named, value)):
        field, function = value if statistic_named(value[1]) else value[::-1]
        yield _statistic(str(statistic_named(function)), field, key)
    elif isinstance(value, dict) and len(value) == 1 and statistic_named(next(iter(value))):
        [(function, field)] = value.items()
        yield _statistic(str(statistic_named(function)), field, key)
    elif (function := statistic_named(key)) and not re.search(r"[({]", str(value)):
        yield from (_statistic(function, field, name) for field in as_list(names_in(value)))
    else:
        yield from _statistics(value, key, [], None)


def condition_in(settings: Json) -> str | None:
    """Remove the settings that state a condition: text, or a field, an operator and a value."""
    parts = [_condition(take(settings, key)) for key in f"{EXPRESSION} {CONDITION}".split()]
    if not any(parts) or any(key in _OPERATORS for key in settings):
        parts.append(_comparisons(settings))
    stated = [part for part in parts if part]
    return stated[0] if len(stated) == 1 else " AND ".join(f"({part})" for part in stated) or None


def _condition(written: Any) -> str | None:
    if isinstance(written, list):
        return " AND ".join(f"({_condition(item)})" for item in written)
    if not isinstance(written, dict):
        return written and re.sub(r"(?i)^\s*where\s", "", str(written))
    entry = dict(written)
    if found := _comparisons(entry):
        nothing_left(entry)
        return found
    tests = (
        {"field": key, **(value if isinstance(value, dict) else {"value": value})}
        for key, value in entry.items()
    )
    return _condition(list(tests))


def _comparisons(settings: Json) -> str | None:
    ends = settings.get("between") or settings.get("range")
    if isinstance(ends, list) and len(ends) == 2:
        take(settings, "between range")
        settings |= {"min": ends[0], "max": ends[1]}
    if not any(key in _OPERATORS for key in settings) and "threshold" not in settings:
        return None
    if not isinstance(field := take(settings, f"field {FIELD}"), str):
        return None
    if operator := take(settings, "operator op comparison"):
        key = str(operator).strip().lower().replace(" ", "_")
        if key not in _OPERATORS:
            raise ValueError(f"the operator {operator!r} is not one that we know")
        settings[key] = take(settings, "value values threshold")
    tests = []
    for key in [key for key in settings if key in _OPERATORS]:
        sign, value = _OPERATORS[key], settings.pop(key)
        if isinstance(value, list) or "IN" in sign:
            sign = "NOT IN" if sign in ("<>", "NOT IN") else "IN"
            tests.append(f"{sql_name(field)} {sign} ({', '.join(map(literal, as_list(value)))})")
        else:
            tests.append(f"{sql_name(field)} {sign} {literal(value)}")
    return " AND ".join(tests)


def with_constants(settings: Json) -> Json:
    """A setting such as `limit: 5` that a formula or a condition names is put into its text."""
    texts = [k for k in f"{EXPRESSION} {CONDITION}".split() if isinstance(settings.get(k), str)]
    numbers = take(settings, "constants variables") if texts else None
    numbers = settings | (numbers if isinstance(numbers, dict) else {})
    for name, value in numbers.items():
        pattern = re.compile(rf"(?<![\w.'\"])[@$:]?{re.escape(str(name))}(?![\w('\"])")
        using = [key for key in texts if pattern.search(settings[key])]
        if type(value) in (int, float) and using:
            settings |= {key: pattern.sub(f"({value!r})", settings[key]) for key in using}
            settings.pop(name, None)
    return settings


def sort_keys_in(settings: Json, names: str = _SORT_BY) -> tuple[SortKey, ...]:
    """Remove the settings that state an order, and those that break its ties."""
    keys = list(_sort_keys(take(settings, names)))
    if not keys:
        return ()
    orders = as_list(take(settings, "order direction sort_order sort rank_order"))
    directions = list(map(_is_descending, orders))
    directions += [not flag for flag in as_list(take(settings, "ascending"))]
    directions += [bool(flag) for flag in as_list(take(settings, "descending reverse"))]
    directions = directions * len(keys) if len(directions) == 1 else directions
    for index, direction in enumerate(directions[: len(keys)]):
        if keys[index].descending is None:
            keys[index] = keys[index]._replace(descending=direction)
    later = _sort_keys(take(settings, _THEN_BY))
    return (*keys, *(key._replace(descending=bool(key.descending)) for key in later))


def _sort_keys(written: Any) -> Iterator[SortKey]:
    for item in as_list(names_in(written)):
        if isinstance(item, dict):
            entry = dict(item)
            keys = sort_keys_in(entry)
            yield from keys or (SortKey(str(k), _is_descending(v)) for k, v in item.items())
            nothing_left(entry if keys else {})
        elif (words := str(item).split())[1:] and is_direction(words[-1]):
            yield SortKey(" ".join(words[:-1]), _is_descending(words[-1]))
        elif words[1:] and is_direction(words[0]):
            yield SortKey(" ".join(words[1:]), _is_descending(words[0]))
        else:
            yield SortKey(str(item).removeprefix("-"), str(item).startswith("-") or None)


def is_direction(word: object) -> bool:
    return snake(word) in f"{_DOWN} {_UP}".split()


def _is_descending(word: object) -> bool:
    if not is_direction(word):
        raise ValueError(f"the order {word!r} is neither ascending nor descending")
    return snake(word) in _DOWN.split()


def nothing_left(entry: Json) -> None:
    if entry:
        raise ValueError(f"the setting {next(iter(entry))!r} is not one that we know")

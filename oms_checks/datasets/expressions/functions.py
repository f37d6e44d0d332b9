"""The functions that an expression may call, by the names that we give them."""

from dataclasses import dataclass
from enum import Enum


class ValueType(Enum):
    INTEGER = "whole number"
    NUMBER = "number"
    TEXT = "text"
    BOOLEAN = "true or false"
    OTHER = "other"  # a date, a list, or not known


@dataclass(frozen=True)
class Function:
    sql: str  # {0} is the first argument, and {all} is all of them. None is used twice.
    fewest: int = 1
    most: int = 1
    takes: ValueType | None = None  # what its first argument is converted to
    gives: ValueType | None = None  # None for the kind of its first argument
    aggregates: bool = False


_NUMBER = ValueType.NUMBER
_TEXT = ValueType.TEXT
_BOOLEAN = ValueType.BOOLEAN
_INTEGER = ValueType.INTEGER
_POSITIVE = "nullif(greatest({0}, 0), 0)"  # the logarithm of anything else is null
_MANY = 64


def _maths(sql: str, arguments: int = 1) -> Function:
    return Function(sql, arguments, arguments, _NUMBER, _NUMBER)


def _text(sql: str, fewest: int = 1, most: int = 1, gives: ValueType = _TEXT) -> Function:
    return Function(sql, fewest, most, _TEXT, gives)


def _statistic(sql: str, arguments: int = 1) -> Function:
    return Function(sql, arguments, arguments, _NUMBER, _NUMBER, aggregates=True)


def _nan(argument: int) -> str:
    """NumPy's extremes are null if an operand is. DuckDB skips null, but NaN is its greatest."""
    return f"coalesce(CAST({{{argument}}} AS DOUBLE), 'NaN')"


def _or_null(sql: str) -> str:
    return f"nullif({sql}, 'NaN')"


FUNCTIONS = {
    **{
        name: _maths(name + "({0})")
        for name in ("exp", "floor", "ceil", "trunc", "sign", "radians", "degrees")
    },
    **{name: _maths(name + "({0})") for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
    **{name: _maths(f"{name}({_POSITIVE})") for name in ("ln", "log10", "log2")},
    "log": _maths(f"ln({_POSITIVE})"),  # as in NumPy and R; replay also accepts SQL's base 10
    "log1p": _maths("ln(nullif(greatest(1 + {0}, 0), 0))"),
    "abs": Function("abs({0})", takes=_NUMBER),
    "sqrt": _maths("pow({0}, 0.5)"),
    "pow": _maths("pow({0}, {1})", 2),
    "atan2": _maths("atan2({0}, {1})", 2),
    "pi": _maths("pi()", 0),
    "round": Function("round({all})", 1, 2, _NUMBER),
    "least": Function("least({all})", 1, _MANY),
    "greatest": Function("greatest({all})", 1, _MANY),
    "maximum": _maths(_or_null(f"greatest({_nan(0)}, {_nan(1)})"), 2),
    "minimum": _maths(_or_null(f"-greatest(-{_nan(0)}, -{_nan(1)})"), 2),
    "clip": _maths(_or_null(f"-greatest(-greatest({_nan(0)}, {{1}}), -({{2}}))"), 3),
    "coalesce": Function("coalesce({all})", 1, _MANY),
    "nullif": Function("nullif({0}, {1})", 2, 2),
    "is_null": Function("({0} IS NULL)", gives=_BOOLEAN),
    "not_null": Function("({0} IS NOT NULL)", gives=_BOOLEAN),
    "to_int": Function("CAST(trunc({0}) AS BIGINT)", takes=_NUMBER, gives=_INTEGER),
    "to_real": Function("CAST({0} AS DOUBLE)", gives=_NUMBER),
    "to_string": _text("{0}"),
    **{name: _text(name + "({0})") for name in ("lower", "upper")},
    **{name: _text(name + "({all})", 1, 2) for name in ("trim", "ltrim", "rtrim")},
    **{name: _text(name + "({0}, {1})", 2, 2) for name in ("left", "right")},
    "length": _text("length({0})", gives=_INTEGER),
    "substr": _text("substr({all})", 2, 3),
    "split_part": _text("split_part({all})", 3, 3),
    "concat": _text("concat({all})", 1, _MANY),
    "replace": _text("replace({0}, {1}, left({2}, 100))", 3, 3),
    "lpad": _text("lpad({0}, CAST(least({1}, 1000) AS INTEGER), {2})", 3, 3),
    "zfill": _text("format('{{:0>' || CAST(least({1}, 1000) AS INTEGER) || '}}', {0})", 2, 2),
    "starts_with": _text("starts_with({0}, {1})", 2, 2, _BOOLEAN),
    "ends_with": _text("ends_with({0}, {1})", 2, 2, _BOOLEAN),
    "contains": _text("contains({0}, {1})", 2, 2, _BOOLEAN),
    "regexp_match": _text("regexp_matches({0}, {1})", 2, 2, _BOOLEAN),
    **{
        name: Function(name + "(CAST({0} AS TIMESTAMP))", gives=_INTEGER)
        for name in ("year", "quarter", "month", "day", "hour", "minute")
    },
    "date": Function("CAST(CAST({0} AS TIMESTAMP) AS DATE)", gives=ValueType.OTHER),
    "date_diff": Function(
        "date_diff({0}, CAST({1} AS TIMESTAMP), CAST({2} AS TIMESTAMP))", 3, 3, gives=_INTEGER
    ),
    "date_trunc": Function("date_trunc({0}, CAST({1} AS TIMESTAMP))", 2, 2, gives=ValueType.OTHER),
    "strftime": Function("strftime(CAST({0} AS TIMESTAMP), left({1}, 100))", 2, 2, gives=_TEXT),
    "arg_max": Function("arg_max({0}, {1})", 2, 2, aggregates=True),
    "arg_min": Function("arg_min({0}, {1})", 2, 2, aggregates=True),
    "any": Function("bool_or(CAST({0} AS BOOLEAN))", gives=_BOOLEAN, aggregates=True),
    "all": Function("bool_and(CAST({0} AS BOOLEAN))", gives=_BOOLEAN, aggregates=True),
    "count": Function("count({all})", 0, 1, gives=_INTEGER, aggregates=True),
    "count_distinct": Function("count(DISTINCT {0})", gives=_INTEGER, aggregates=True),
    "count_if": Function("count(nullif({0}, FALSE))", gives=_INTEGER, aggregates=True),
    "sum": Function("sum({0})", takes=_NUMBER, aggregates=True),
    "mean": _statistic("avg({0})"),
    "median": _statistic("median(CAST({0} AS DOUBLE))"),
    "quantile": _statistic("quantile_cont(CAST({0} AS DOUBLE), {1})", 2),
    "weighted_mean": _statistic("weighted_avg({0}, {1})", 2),
    "mode": Function("mode({0})", aggregates=True),
    "std": _statistic("stddev_samp({0})"),
    "stddev_pop": _statistic("stddev_pop({0})"),
    "variance": _statistic("var_samp({0})"),
    **{name: Function(name + "({0})", aggregates=True) for name in ("min", "max")},
    "first": Function('arg_min({0}, "#")', aggregates=True),  # "#" is the row's number
    "last": Function('arg_max({0}, "#")', aggregates=True),
    **{name: Function(name + "()", 0, 0, gives=_INTEGER) for name in ("rank", "dense_rank")},
    "row_number": Function("row_number()", 0, 0, gives=_INTEGER),
    "percent_rank": Function("percent_rank()", 0, 0, gives=_NUMBER),
    "ntile": Function("ntile({0})", gives=_INTEGER),
}
SPELLINGS = {
    spelling: name
    for name, spellings in {
        "ceil": "ceiling",
        "pow": "power",
        "least": "fmin",
        "greatest": "fmax",
        "minimum": "pmin",
        "maximum": "pmax",
        "coalesce": "fillna ifnull nvl",
        "is_null": "isna isnull isnan",
        "not_null": "notna notnull",
        "to_int": "int integer",
        "to_real": "float to_numeric",
        "to_string": "str string text",
        "lower": "tolower",
        "upper": "toupper",
        "trim": "strip btrim",
        "ltrim": "lstrip",
        "rtrim": "rstrip",
        "length": "len char_length",
        "substr": "substring",
        "starts_with": "startswith",
        "ends_with": "endswith",
        "regexp_match": "regexp_matches regexp_like",
        "date": "to_date",
        "count": "size n",
        "count_distinct": "nunique n_distinct distinct_count count_unique unique_count variety",
        "mode": "majority",
        "count_if": "countif count_where",
        "date_diff": "datediff",
        "arg_max": "max_by argmax",
        "arg_min": "min_by argmin",
        "any": "bool_or",
        "all": "bool_and",
        "zfill": "zero_pad",
        "sum": "total",
        "mean": "avg average",
        "weighted_mean": "weighted_avg weighted_average wavg wmean",
        "std": "stddev stdev stddev_samp sd",
        "variance": "var var_samp",
    }.items()
    for spelling in spellings.split()
}
# The measures of a row's geometry. An expression reads each as a column of this name.
MEASURES = {
    **dict.fromkeys(("area", "st_area"), "$area"),
    **dict.fromkeys(("length", "st_length", "perimeter", "st_perimeter"), "$length"),
    **dict.fromkeys(("x", "st_x"), "$x"),
    **dict.fromkeys(("y", "st_y"), "$y"),
}
GEOMETRY_NAMES = ("geometry", "geom", "$geometry", "shape", "the_geom")

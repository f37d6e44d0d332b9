"""Operations that write, keep and rename columns."""

import re
from typing import Any, ClassVar, Literal

from oms_checks.core.findings import Json
from oms_checks.core.text import sql_name
from oms_checks.steps.operations.base import (
    FIELD,
    FIELDS,
    GROUP_BY,
    OUTPUT_FIELD,
    Group,
    Names,
    Operation,
    Value,
    as_list,
    field_as_output,
    names_in,
    setting,
    snake,
    take,
)
from oms_checks.steps.operations.formulas import (
    CONDITION,
    EXPRESSION,
    Formula,
    formulas_in,
    literal,
)

_READS = "by on from of input_field input_column source_field source_column value_field"
_SIDE = re.compile(r"(lower|min|left|upper|max|right)(_bounds?|_limit)?(_inclusive|_closed)?")


_INCLUDED = re.compile(
    r"(lower|upper)(_bounds?)?_inclu(ded|sive)((_and)?_(lower|upper)(_bounds?)?_exclu(ded|sive))?"
)


class WithFormulas(Operation):
    formulas: tuple[Formula, ...] = ()

    @property
    def writes(self) -> tuple[str, ...]:
        return tuple(item.name for item in self.formulas if item.name)

    def check(self) -> None:
        from oms_checks.datasets.expressions import syntax

        for item in self.formulas:
            syntax.formula(item.text)


class Calculate(WithFormulas):
    """Write columns from formulas, spelt as in SQL, pandas or QGIS.

    A formula may use arithmetic, comparisons, `AND`, `OR`, `NOT`, `IN`, `BETWEEN`, `LIKE`,
    `IS NULL`, `CASE`, `CAST` and `OVER`; `$area`, `$length`, `$x` and `$y`; and the functions that
    are listed. A statistic such as `sum(x)` is taken over the whole table, or over each `group_by`.
    Division keeps the fraction, and division by zero gives null.
    """

    says = "Work out {formulas} for each row of {first}[, within each {group_by}]"
    name, group, example = "calculate", Group.COLUMNS, "expression: density = people / area_km2"
    aliases = (
        "field column attribute field_calculator fieldcalculator assign mutate formula expression "
        "derive compute eval score weighted_score weighted_sum rate ratio share percentage density "
        "index flag set_field update_field field_calculation"
    )

    formulas: tuple[Formula, ...] = setting(
        ...,
        "Write `expression`: one or more `name = formula`, or a formula and its `output_field`. "
        "A score may give `weights`, and a rate `numerator`, `denominator` and `per`.",
    )
    group_by: Names = setting((), "The groups for a statistic.", GROUP_BY)

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        name = take(settings, f"output_field {OUTPUT_FIELD} field column name")
        written = take(settings, EXPRESSION)
        if written is None and "numerator" in settings and "denominator" in settings:
            top, bottom = (_operand(settings.pop(key)) for key in ("numerator", "denominator"))
            factor = take(settings, "per scale multiplier factor multiply_by") or 1
            written = f"{top} / {bottom} * {literal(factor)}"
        elif written is None and isinstance(settings.get("weights"), dict):
            terms = settings.pop("weights").items()
            written = " + ".join(f"{literal(weight)} * {sql_name(key)}" for key, weight in terms)
        elif written is None and "value" in settings:
            written = literal(settings.pop("value"))
        elif written is None and not name:
            written = take(settings, "fields columns new_fields new_columns assignments set")
        elif written is None:
            written = take(settings, CONDITION)
        for key in ("unit", "units"):  # the formula says all that there is to check
            settings.pop(key, None)
        if written is None:
            return settings
        return settings | {"formulas": tuple(formulas_in(written, name))}


def _operand(text: object) -> str:
    return sql_name(text) if str(text).isidentifier() else f"({text})"


class Select(Operation):
    """Keep or drop columns. Those that the last such step keeps must be in the output."""

    says = "From {first},[ keep the columns {columns}][ drop the columns {drop}]"
    name, group, example = "select", Group.COLUMNS, "columns: [zone_id, rate]"
    aliases = (
        "keep select_columns select_fields keep_columns keep_fields retain_fields retainfields "
        "project project_columns subset_columns reorder_columns"
    )
    presets: ClassVar = {
        "drop_columns drop_fields delete_fields drop remove_columns deletecolumn": {"invert": True},
        "drop_geometry": {"drop": ["geometry"]},
    }

    columns: Names = setting(
        (), "Those to keep.", "fields keep keep_columns keep_fields select output_columns"
    )
    drop: Names = setting((), "Those to drop.", "drop_columns drop_fields")

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        if settings.pop("invert", False) and (names := take(settings, f"columns {FIELDS}")):
            settings["drop"] = names
        return settings


class Rename(Operation):
    """Give columns other names."""

    says = "In {first}, rename {columns}"
    name, group, example = "rename", Group.COLUMNS, "columns: {POLYID: school_id}"
    aliases = "rename_columns rename_fields renametablefield alter_field"

    columns: dict[str, str] = setting(
        ..., "Each old name, and its new one.", "mapping map fields rename renames names"
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        if "from" in settings and "to" in settings:
            settings["columns"] = {settings.pop("from"): settings.pop("to")}
        return settings

    @property
    def writes(self) -> tuple[str, ...]:
        return tuple(self.columns.values())


class Cast(Operation):
    """Change columns' types. Text that is not a number becomes null."""

    says = "In {first}, convert {types}"
    name, group, example = "cast", Group.COLUMNS, "types: {zip: text, people: integer}"
    aliases = "astype convert_type change_type cast_columns cast_type coerce"
    presets: ClassVar = {"to_numeric": {"type": "number"}}

    types: dict[str, Literal["text", "integer", "number", "boolean", "date"]] = setting(
        ...,
        "Each column, and its type.",
        "dtype dtypes columns fields mapping cast",
        {
            "text": "str string varchar",
            "integer": "int int32 int64 bigint",
            "number": "float float64 double real numeric",
            "boolean": "bool",
        },
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        if kind := take(settings, "type to to_type as_type"):
            names = as_list(names_in(take(settings, f"columns {FIELDS}")))
            settings["types"] = dict.fromkeys(names, kind)
        return settings


class FillNulls(Operation):
    """Replace nulls with a value."""

    says = "In {first}, fill the nulls[ of {columns}] with {value}"
    name, group, example = "fill_nulls", Group.COLUMNS, "columns: [n_sales], value: 0"
    aliases = "fillna fill fill_na fill_missing replace_nulls replace_missing replace_na coalesce"

    columns: Names = setting((), "The default is all that can hold the value.", FIELDS)
    value: Value | dict[str, Value] = setting(
        ...,
        "The value, or one for each column.",
        "values with fill fill_value fill_values fillna fill_na fill_null fill_nulls fill_missing "
        "fill_unmatched fill_empty missing_value missing_as nulls_as null_value empty_value "
        "unmatched_value no_match_value default_value default if_empty if_none when_empty",
        {0: "zero"},
    )


class Round(Operation):
    """Round numbers. You need this step only if later steps use the rounded values."""

    says = "In {first}, round[ {columns}] to {decimals} decimal places"
    name, group, example = "round", Group.COLUMNS, "columns: [rate], decimals: 2"
    aliases = "round_columns round_values"

    columns: Names = setting((), "The default is all.", FIELDS)
    decimals: int | dict[str, int] = setting(
        0,
        "The decimal places, or those of each column.",
        "digits places precision round round_to rounding ndigits decimal_places round_decimals "
        "round_digits",
    )


class Classify(Operation):
    """Give each row a class, by breaks or by a mapping.

    Without `closed`, a value on a break may be in either class. Without `labels`, classes are
    numbered from 0 or from 1.
    """

    says = (
        "Give each row of {first} a class by {field}[, with breaks at {breaks}][, as "
        "{output_field}]"
    )
    name, group = "classify", Group.COLUMNS
    example = "field: rate, breaks: [10, 20], labels: [low, middle, high], output_field: level"
    aliases = "reclassify bin cut categorise categorize recode map_values remap lookup band"
    presets: ClassVar = {"qcut": {"method": "quantiles"}}

    field: str = setting(..., "The column to classify.", f"{_READS} {FIELD}")
    output_field: str | None = setting(None, "The new column.", f"class_field {OUTPUT_FIELD}")
    breaks: tuple[float, ...] = setting(
        (), "The values between classes, with or without the two ends.", "bins thresholds edges"
    )
    labels: tuple[Value, ...] = setting((), "The classes' names.", "categories class_names")
    closed: Literal["left", "right"] | None = setting(
        None,
        "`left` puts a value on a break in the class above it.",
        "inclusive interval intervals",
        {
            "left": "lower left_closed lower_inclusive",
            "right": "upper right_closed upper_inclusive",
        },
    )
    method: Literal["breaks", "quantiles", "equal_interval"] = setting(
        "breaks",
        "Where the breaks come from.",
        "scheme",
        {"quantiles": "quantile", "equal_interval": "equal_intervals", "breaks": "manual fixed"},
    )
    classes: int | None = setting(None, "How many, if the method makes the breaks.", "k n q")
    mapping: dict[Any, Value] = setting({}, "Each value, and its class.", "map values lookup")
    default: Value = setting(None, "The class of all other rows.", "else otherwise other")

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        settings = field_as_output(settings, _READS)
        if isinstance(settings.get("right"), bool):
            settings["closed"] = "right" if settings.pop("right") else "left"
        for key, value in list(settings.items()):
            if side := _closed_side(key, value):
                del settings[key]
                settings["closed"] = side
        if isinstance(settings.get("classes"), list):
            settings["labels"] = settings.pop("classes")
        return settings


def _closed_side(key: str, value: object) -> str | None:
    """From `upper_inclusive: true`, `lower_bound: inclusive` or `interval: "[a, b)"`."""
    is_interval = re.fullmatch(r"\[.*\)|\(.*\]", str(value))
    if key in ("closed", "interval", "intervals", "bounds"):
        if is_interval:
            return "left" if str(value)[0] == "[" else "right"
        if included := _INCLUDED.fullmatch(snake(value)):
            return "left" if included[1] == "lower" else "right"
    said = _SIDE.fullmatch(key)
    is_flag = said and said[3] and isinstance(value, bool)
    if not said or not (value in ("inclusive", "exclusive") or is_flag):
        return None
    is_lower = said[1] in ("lower", "min", "left")
    return "left" if is_lower == (value in ("inclusive", True)) else "right"


class Normalise(Operation):
    """Rescale a column: to the range 0 to 1, to standard scores, or as a share."""

    says = "Rescale {field} of {first}[, as {output_field}]"
    name, group, example = "normalise", Group.COLUMNS, "field: rate, output_field: rate_01"
    aliases = "normalize rescale scale min_max minmax min_max_scale"
    presets: ClassVar = {
        "standardise standardize z_score": {"method": "z_score"},
        "share_of_total": {"method": "sum"},
    }

    field: Names = setting(..., "The columns to rescale.", f"fields columns {_READS} {FIELD}")
    output_field: Names = setting((), "The new columns.", f"output_fields {OUTPUT_FIELD}")
    method: Literal["min_max", "z_score", "max", "sum"] = setting(
        "min_max",
        "`max` and `sum` divide by the column's maximum or total.",
        words={"min_max": "minmax range", "z_score": "zscore standard", "sum": "share total"},
    )
    invert: bool = setting(False, "Give the lowest value the highest score.", "reverse inverse")
    scale: float = setting(1, "A factor, such as 100.", "multiplier")
    group_by: Names = setting((), "Rescale within each group.", GROUP_BY)

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        return field_as_output(settings, _READS)

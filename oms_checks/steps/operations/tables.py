"""Operations that join and summarise tables."""

import re
from typing import ClassVar, Literal

from oms_checks.core.findings import Json
from oms_checks.steps.operations.base import (
    GROUP_BY,
    MANY,
    Group,
    Names,
    Operation,
    Value,
    as_list,
    setting,
)
from oms_checks.steps.operations.columns import WithFormulas
from oms_checks.steps.operations.formulas import Formula, statistic_named, statistics_in

STATISTICS = (
    "Write `expression`, such as `total = sum(people), rate = sum(a) / sum(b)`, or `aggfunc`, such "
    "as `{people: sum}`. There are `sum`, `count`, `count_distinct`, `mean`, `weighted_mean`, "
    "`median`, `quantile`, `std`, `min`, `max`, `first` and `last`."
)


class Matching(Operation):
    """What joins of all kinds share."""

    inputs, chooses_rows = (2, 2), True

    how: Literal["left", "inner", "right", "outer", "semi", "anti"] | None = setting(
        None,
        "The default keeps rows with no match, as `left` does. Say `inner` if they are dropped.",
        "join_type type kind join unmatched keep_unmatched on_unmatched no_match unmatched_rows",
        {
            "left": "left_outer left_join keep true null keep_all",
            "inner": "inner_join drop dropped discard exclude false",
            "outer": "full full_outer",
        },
    )
    cardinality: Literal["one_to_one", "many_to_one", "one_to_many", "many_to_many"] | None = (
        setting(
            None,
            "Say `one_to_many` if a row is repeated for each of its matches.",
            "validate relationship",
            {
                "one_to_one": "1_1",
                "many_to_one": "m_1 n_1",
                "one_to_many": "1_m 1_n",
                "many_to_many": "m_m m_n n_m",
            },
        )
    )
    keep: Literal["first", "last", "any", "all"] | None = setting(
        None, "Which of several matches a row gets.", "ties multiple_matches on_multiple matches"
    )
    columns: Names | dict[str, str] = setting(
        (),
        "The columns that it brings, or each with its new name. The default is all.",
        "fields attributes bring add attach transfer carry copy take join_fields join_columns "
        "target_fields target_columns right_columns right_fields copy_fields add_fields "
        "add_columns bring_fields bring_columns attach_fields carry_fields transfer_fields",
    )
    prefix: str = setting("", "Put before the name of each column that it brings.")
    suffixes: Names = setting((), "For the names that both inputs have.", "suffix rsuffix")

    @property
    def repeats_rows(self) -> bool:
        return self.keep == "all" or self.cardinality in ("one_to_many", "many_to_many")


class Join(Matching):
    """Add the columns of other tables, by equal keys. 7 matches "7", and null matches nothing.

    Rows that are lost or repeated must be declared, with `how` and `cardinality`.
    """

    says = "Join {first} with {others}[ by {key}][, matching {left_on} to {right_on}]"
    name, group, example = "join", Group.TABLES, "target: sales, key: parcel_id, how: left"
    aliases = (
        "merge attribute_join table_join join_attributes join_table join_field join_by_attribute "
        "joinattributestable join_attributes_by_field_value lookup key_join join_on_key attach"
    )
    presets: ClassVar = {
        **{f"{how}_join": {"how": how} for how in ("left", "inner", "right", "semi", "anti")},
        "outer_join full_join full_outer_join": {"how": "outer"},
        "left_outer_join": {"how": "left"},
    }
    inputs = (2, MANY)

    key: Names = setting(
        (),
        "The columns to match. The default is those that both have.",
        "on by keys using join_key join_on join_field key_field on_field",
    )
    left_on: Names = setting(
        (),
        "The key in the first input, if the names differ.",
        "left_key left_field input_key input_field input_on source_key left_keys",
    )
    right_on: Names = setting(
        (),
        "The key in the other inputs.",
        "right_key right_field target_key target_field target_on right_keys",
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        """`on: {a: b}`, `on: {left: a, right: b}` and `on: a = b` name both sides."""
        for name in ("on", "key", "keys", "by", "join_on", "expression", "condition"):
            value = settings.get(name)
            if isinstance(value, dict):
                left, right = list(value), list(value.values())
                if set(value) in ({"left", "right"}, {"input", "target"}):
                    left = as_list(value.get("left", value.get("input")))
                    right = as_list(value.get("right", value.get("target")))
            elif isinstance(value, str) and re.fullmatch(r"[\w. ]+==?[\w. ]+", value):
                left, right = ([x.strip().rpartition(".")[2]] for x in re.split("==?", value))
            else:
                continue
            del settings[name]
            settings |= {"left_on": left, "right_on": right}
        return settings


class Summarising(WithFormulas):
    formulas: tuple[Formula, ...] = setting((), STATISTICS)

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        return settings | {"formulas": statistics_in(settings)} if settings else settings


class Aggregate(Summarising):
    """Make one row of each group. A null key is a group too, unless the step says `dropna`.

    With a `target`, each row of the target is a group, and keeps its columns and geometry. The sum
    of no values may be 0 or null.
    """

    says = "Make one row of {first}[ for each {group_by}][ of {second}][, with {formulas}]"
    name, group = "aggregate", Group.TABLES
    example = "group_by: region, expression: rate = sum(jobless) / sum(workers)"
    aliases = (
        "aggregation group group_by groupby summarise summarize summary summary_statistics "
        "statistics_by_categories group_aggregate aggregate_by summarise_by summarize_by tally "
        "group_summary groupby_aggregate group_by_aggregate rollup"
    )
    presets: ClassVar = {
        f"{word} {word}_by group_{word} group_by_{word}": {"function": word}
        for word in ("sum", "count", "mean", "median", "total", "average", "weighted_mean")
    }
    inputs, regroups = (1, 2), True

    group_by: Names = setting(
        (),
        "The columns whose values make a group. The default is those that the output keeps.",
        f"by key keys on dissolve_by dissolve_field {GROUP_BY}",
    )
    dropna: bool = setting(
        False,
        "Drop the rows whose key is null.",
        "drop_nulls drop_null_keys null_keys null_key null_group",
        {True: "drop", False: "keep"},
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        text = settings.get("expression")
        pattern = r"(?is)(.*\))\s+(?:group(?:ed)?\s+by|by|per)\s+([\w, ]+)"
        if isinstance(text, str) and (found := re.fullmatch(pattern, text.strip())):
            settings |= {"expression": found[1], "group_by": found[2]}
        return super().prepare(settings)

    def fits(self, inputs: int) -> bool:
        return inputs == 1 or bool(self.group_by)


class Pivot(Operation):
    """Turn each value of a column into a new column. A cell with no rows may be 0 or null."""

    says = "Make a row of {first} for each {index}, and a column for each {columns}"
    name, group = "pivot", Group.TABLES
    example = "index: zone, columns: use, values: area_ha, aggfunc: sum"
    aliases = "pivot_table pivot_wider crosstab cross_tabulate unstack"
    regroups = True

    index: Names = setting(..., "The columns whose values make a row.", "rows by group_by id_cols")
    columns: str = setting(..., "Its values name the new columns.", "column names_from pivot_on")
    values: str | None = setting(None, "The column to summarise.", "value values_from field")
    aggfunc: str | None = setting(
        None, "`sum` by default, or `count` without `values`.", "agg statistic function aggregation"
    )
    fill_value: Value = setting(None, "For a combination with no rows.", "fill fill_missing")

    def check(self) -> None:
        if self.aggfunc and not statistic_named(self.aggfunc):
            raise ValueError(f"{self.aggfunc!r} is not a statistic that we know")


class Sql(Operation):
    """Run one `SELECT`, in which each input is a table of that name.

    It may use everything that `calculate` allows, and also joins, groups, subqueries and `WITH`. It
    can pass `geometry` on, but has no spatial functions. It reads no file, and has limits.
    """

    says = "Run the query {query}"
    name, group = "sql", Group.TABLES
    example = 'query: "SELECT use, count(*) AS n FROM parcels GROUP BY use"'
    aliases = "query sql_query sql_model execute_sql executesql duckdb"
    inputs, regroups = (1, MANY), True

    query: str = setting(..., "The query.", "sql expression statement")

    def check(self) -> None:
        from oms_checks.datasets.expressions import syntax

        syntax.query(self.query)

"""Operations that choose, order and combine rows."""

from typing import ClassVar, Literal

from pydantic import Field

from oms_checks.core.errors import ExpressionRefused
from oms_checks.core.findings import Json
from oms_checks.steps.operations.base import (
    FIELDS,
    GROUP_BY,
    MANY,
    OUTPUT_FIELD,
    Group,
    Names,
    Operation,
    Value,
    field_as_output,
    setting,
)
from oms_checks.steps.operations.formulas import SortKey, condition_in, is_direction, sort_keys_in

_ORDER = "The columns to order by, each with `asc` or `desc`. `order: descending` applies to all."
_FORMATS = "file layer source data table vector csv parquet geoparquet gpkg geopackage geojson "
_FORMATS += "shapefile shp excel"


class Read(Operation):
    """Read a source as it is. With `crs`, it is also reprojected."""

    says = "Read {first}"
    name, group, example = "read", Group.ROWS, "where: road_class = 'main'"
    aliases = "load import ingest open copy read_pinned_sources " + " ".join(
        f"{verb}_{noun}" for verb in ("read", "load") for noun in _FORMATS.split()
    )

    format: str | None = setting(None, "Accepted, but not checked.", "driver file_format encoding")
    path: str | None = setting(None, "Accepted, but not checked.", "file filename file_name")
    layer: str | None = setting(None, "Ignored; the source names its own layer.", "layer_name")
    index: bool | None = setting(None, "Ignored; automatic row ids are not compared.", "header")


class Export(Read):
    """Write its input as it is. With `crs`, it is also reprojected."""

    says = "Write {first} as it is"
    name, example = "export", "columns: [zone_id, rate]"
    aliases = "write save publish deliver output " + " ".join(
        f"{verb}_{noun}"
        for verb in ("write", "export", "save", "to")
        for noun in (*_FORMATS.split(), "output", "result")
    )


class Filter(Operation):
    """Keep the rows that meet a condition.

    A null meets no condition in SQL, while in pandas it meets `!=`. Either reading is accepted. A
    measured value within rounding of a threshold may go either way.
    """

    says = "Choose the rows of {first} where {expression}"
    name, group, example = "filter", Group.ROWS, "expression: area_m2 >= 2000 AND use <> 'park'"
    aliases = (
        "query where select subset keep keep_rows select_rows filter_rows attribute_filter "
        "attribute_query attribute_selection filter_attribute select_by_attribute "
        "extract_by_attribute extract_by_expression select_by_expression filter_by_attribute "
        "filter_by_expression filter_by_area filter_by_size area_filter threshold select_where "
        "extractbyattribute extractbyexpression select_layer_by_attribute retain"
    )
    presets: ClassVar = {"exclude drop remove drop_rows remove_rows filter_out": {"invert": True}}
    chooses_rows = True

    expression: str = setting(
        ..., "The condition. It may also be given as `where`, or as `field`, `operator`, `value`."
    )
    invert: bool = setting(False, "Drop those rows instead.", "negate exclude inverse")

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        for key in ("predicate", "keep", "rule"):
            if isinstance(settings.get(key), str) and "condition" not in settings:
                settings["condition"] = settings.pop(key)
        text = condition_in(settings)
        restated = [  # as in `min_area_m2: 2000` beside `area_m2 >= 2000`
            key
            for key, value in settings.items()
            if text and key != "limit" and type(value) in (int, float, str) and str(value) in text
        ]
        rest = {key: value for key, value in settings.items() if key not in restated}
        return rest | ({"expression": text} if text else {})

    def check(self) -> None:
        from oms_checks.datasets.expressions import syntax

        if not syntax.formula(self.expression).columns:
            raise ExpressionRefused(f"{self.expression!r} names no column")


class SelectByBox(Operation):
    """Keep the rows that intersect a box. Any step may do so first, with `bbox` and `bbox_crs`."""

    says = "Keep the rows of {first} that meet the box {bbox}"
    name, group = "select_by_box", Group.ROWS
    example = "bbox: [-85, 35.5, -74, 40.5], crs: EPSG:4326"
    aliases = (
        "filter select filter_bbox bbox_filter filter_by_bbox select_by_bbox extract_by_extent "
        "filter_by_extent select_by_extent bbox"
    )
    chooses_rows = True

    bbox: tuple[float, float, float, float] = setting(
        ..., "West, south, east and north.", "bounds extent box bounding_box"
    )
    crs: str | int | None = setting(
        None, "The box's CRS. By default, degrees if the box fits, or else the layer's.", "bbox_crs"
    )


class DropNulls(Operation):
    """Drop the rows that have no value in one of these columns, or no geometry."""

    says = "Drop the rows of {first} that lack a value[ in {columns}]"
    name, group, example = "drop_nulls", Group.ROWS, "columns: [price]"
    aliases = "dropna drop_na drop_missing remove_nulls remove_missing drop_incomplete"
    presets: ClassVar = {
        f"{verb}_{state}_geometries": {"columns": ["geometry"]}
        for verb in ("drop", "remove")
        for state in ("empty", "null", "missing")
    }
    chooses_rows = True

    columns: Names = setting((), "The default is all. `geometry` may be one.", f"subset {FIELDS}")


class Deduplicate(Operation):
    """Keep one row for each value of a key. We accept any of them, unless the step says which."""

    says = "Keep one row of {first} for each set of duplicates[ by {key}]"
    name, group, example = "deduplicate", Group.ROWS, "key: shop_id"
    aliases = (
        "dedupe dedup distinct unique drop_duplicates remove_duplicates delete_identical "
        "removeduplicatesbyattribute remove_duplicates_by_attribute"
    )
    presets: ClassVar = {"delete_duplicate_geometries": {"key": ["geometry"]}}
    chooses_rows = True

    key: Names = setting(
        (),
        "The columns that must differ; `geometry` may be one. The default is the whole row.",
        f"keys by on subset columns key_fields key_field id_field {FIELDS}",
    )
    keep: Literal["first", "last", "any"] | None = setting(None, "Which row is kept.")
    sort_by: tuple[SortKey, ...] = setting((), "The order that decides which is first.")

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        kept = str(settings.get("keep", "")).split()
        if len(kept) == 2 and is_direction(kept[0]):  # as in `keep: largest area`
            settings |= {"sort_by": settings.pop("keep")}
        keys = sort_keys_in(settings, "sort_by order_by prefer rank_by")
        return settings | {"sort_by": keys}


class Ordering(Operation):
    by: tuple[SortKey, ...] = setting((), _ORDER)

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        keys = sort_keys_in(settings)
        return settings | ({"by": keys} if keys else {})


class Sort(Ordering):
    """Put the rows in order, ascending unless the step says otherwise."""

    says = "Sort {first} by {by}"
    name, group, example = "sort", Group.ROWS, "by: [score desc, site_id]"
    aliases = "order order_by sort_by sort_values sort_rows arrange order_rows"

    by: tuple[SortKey, ...] = setting(..., _ORDER)


class Rank(Ordering):
    """Rank the rows by a column. Where the step gives no setting, we accept any usual choice."""

    says = "Rank the rows of {first}[ by {by}][, as {output_field}]"
    name, group, example = "rank", Group.ROWS, "by: rate, order: descending, output_field: rank"
    aliases = "ranking rank_by rank_rows"
    presets: ClassVar = {
        "dense_rank": {"method": "dense"},
        "row_number number_rows add_autoincremental_field": {
            "method": "first",
            "order": "ascending",
        },
    }

    output_field: str | None = setting(None, "The new column.", f"rank_field {OUTPUT_FIELD}")
    method: Literal["min", "dense", "first", "max", "average"] | None = setting(
        None,
        "What ties get: 1 2 2 4 is `min`, 1 2 2 3 `dense`, and 1 2 3 4 `first`.",
        "ties tie_method ties_method rank_method",
        {"min": "minimum competition standard lowest", "first": "ordinal row_number"},
    )
    group_by: Names = setting((), "Rank within each group.", GROUP_BY)
    start: int = setting(1, "The first number.", "start_at starting_at")

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        settings = super().prepare(field_as_output(settings, "by sort_by order_by rank_by on"))
        if "by" not in settings and settings.get("order") == "ascending":
            del settings["order"]
        return settings


class TopN(Ordering):
    """Keep the first rows, or the first of each group. We accept any row tied for last place."""

    says = "Keep the first {n} rows of {first}[ by {by}]"
    name, group, example = "top_n", Group.ROWS, "by: score, order: descending, n: 5"
    aliases = "top limit head take first_n top_k select_top keep_top take_top top_n_per_group"
    presets: ClassVar = {
        "nlargest slice_max": {"order": "descending"},
        "nsmallest slice_min bottom_n": {"order": "ascending"},
    }
    chooses_rows = True

    n: int = setting(
        ..., "How many. The highest come first, by default.", "limit top top_n k count"
    )
    group_by: Names = setting((), "Keep `n` rows of each group.", GROUP_BY)
    ties: Literal["first", "any", "all"] | None = setting(
        None, "`all` also keeps every row that ties with the last.", "keep", {"all": "keep include"}
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        settings = super().prepare(settings)
        if "by" not in settings:
            settings.pop("order", None)
        return settings


class Append(Operation):
    """Put the rows of all inputs in one table. A column that an input lacks is null there."""

    says = "Put the rows of {first} and {others} in one table"
    name, group, example = "append", Group.ROWS, "inputs: [north, south]"
    aliases = (
        "concat concatenate stack combine union union_all merge merge_layers merge_vector_layers "
        "mergevectorlayers rbind bind_rows"
    )
    inputs, regroups = (2, MANY), True

    output_field: str | None = setting(
        None, "A column for the input that each row is from.", "source_field label_field"
    )
    labels: tuple[Value, ...] = setting((), "Its value for each input; by default, their names.")


class Explode(Operation):
    """Make a row of each part of a multipart geometry."""

    says = "Make a row of each part of each shape of {first}"
    name, group, example = "explode", Group.ROWS, ""
    aliases = "dump multipart_to_singleparts multiparttosingleparts split_multipart singlepart"
    regroups = reshapes = True


class ApplyOverride(Operation):
    """Apply the overrides that the step names in `override` or `overrides`.

    Changed attributes, removed features, and geometry that is replaced or added from a
    `geometry_file` are replayed. An override that no step names is applied when its source is read.
    """

    says = "Apply the overrides[ {overrides}] to {first}"
    name, group, example = "apply_override", Group.ROWS, "override: rezoned"
    aliases = "override correction apply_corrections"
    chooses_rows = True

    overrides: Names = Field((), description="The ids of the overrides.")

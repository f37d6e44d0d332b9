"""Operations that make columns, rows or shapes from a raster."""

import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator

from oms_checks.core.findings import Json
from oms_checks.core.text import sql_name
from oms_checks.steps.operations.base import (
    FIELD,
    MANY,
    OUTPUT_FIELD,
    Names,
    UnitName,
    as_list,
    setting,
    take,
)
from oms_checks.steps.operations.formulas import (
    Formula,
    statistic_named,
)
from oms_checks.steps.operations.rasters import Inclusion, OnRaster, cells_setting
from oms_checks.steps.operations.tables import Summarising

_STATISTICS = ("stats", "stat", "statistic", "statistics", "aggfunc", "function", "functions")
_DROPS = re.compile("drop|exclu|omit|skip|remove")


class OfCells(OnRaster, Summarising):
    """What the statistics of cells share."""

    truisms: ClassVar = {"ties|tie_break": "lowest|smallest|highest|largest|min|max|any"}

    formulas: tuple[Formula, ...] = setting(
        (),
        "Write `statistic` and `output_field`, or `expression`, such as `top = max(value), steep = "
        "count_if(value > 15) / count()`. There are `sum`, `count`, `mean`, `min`, `max`, `range`, "
        "`median`, `quantile`, `std`, `mode` and `count_distinct`. `cell_area` is in m².",
    )
    prefix: str = setting("", "Put before the name of each statistic.", "column_prefix")

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        for key in (key for key in _STATISTICS if key in settings):
            settings[key] = _spelt_out(settings[key])
        names = take(settings, "output_fields output_columns column_names names")
        key = next((key for key in _STATISTICS if isinstance(settings.get(key), list)), "")
        if key and not names and len(as_list(settings.get("columns"))) == len(settings[key]):
            names = as_list(settings.pop("columns"))
        if "name" in settings:
            settings.setdefault("output_field", settings.pop("name"))
        if isinstance(names, dict):
            is_by_name = all(map(statistic_named, names.values()))
            pairs = names.items() if is_by_name else map(reversed, names.items())
            settings[key or "stats"] = {name: _spelt_out(item) for name, item in pairs}
        elif key and isinstance(names, list) and len(names) == len(settings[key]):
            settings[key] = dict(zip(names, settings[key], strict=True))
        elif names:
            settings["output_fields"] = names
        return super().prepare(settings)


def _spelt_out(stated: Any) -> Any:
    """As rasterstats has them: "min max", `range` and `percentile_90`."""
    if isinstance(stated, dict):
        return {name: _spelt_out(item) for name, item in stated.items()}
    if isinstance(stated, list):
        return [_spelt_out(item) for item in stated]
    if not isinstance(stated, str):
        return stated
    if re.fullmatch(r"\w+([, ]+\w+)+", stated):
        return _spelt_out(re.split("[, ]+", stated))
    if level := re.fullmatch(r"(?:percentile_?|p)(\d\d?)", stated):
        return f"quantile(value, {int(level[1]) / 100})"
    return "max(value) - min(value)" if stated == "range" else stated


class ZonalStatistics(OfCells):
    """Give each zone statistics of the cells in it. Cells with no data are left out.

    `cells` says which cells count: those whose centre is in the zone, all that the zone touches, or
    each in proportion to its overlap. Without it, we accept any of the three.

    The `zones` may be a raster of classes, which gives a row for each class. If several rasters are
    summarised, a formula calls each by its name, as in `mean(slope)`.
    """

    says = "For each row of {first}, summarise the cells of {others} in it[: {formulas}]"
    name, inputs = "zonal_statistics", (2, MANY)
    example = "target: people, statistic: sum, output_field: population"
    aliases = (
        "zonal_stats zonal zonalstatisticsfb zonal_statistics_as_table exact_extract zonal_summary "
        "summarise_raster summarize_raster summarise_within summarize_within aggregate extract "
        "raster_zonal_statistics raster_statistics"
    )
    presets: ClassVar = {
        f"zonal_{word}": {"function": word} for word in ("sum", "mean", "min", "max", "median")
    } | {"sample_and_sum": {"function": "sum"}}

    cells: Inclusion | None = cells_setting("Which cells count.")


class RasterStatistics(OfCells):
    """Make one row of statistics of a whole raster."""

    says = "Summarise all the cells of {first}[: {formulas}]"
    name, example = "raster_statistics", "expression: total = sum(value)"
    aliases = "raster_stats statistics aggregate summarise summarize raster_summary cell_statistics"
    regroups = True


class Tabulate(OnRaster):
    """Count the cells of each value.

    A raster alone gives a row for each value, with its count and its area. With zones, each zone
    gets a column for each value: its count, its area or its share, under any name.
    """

    says = "Count the cells of each class[ of {second} in each row] of {first}"
    name, example = "tabulate", "class_field: cover, area_field: area_ha"
    aliases = (
        "tabulate_area zonal_histogram histogram value_counts class_areas class_counts count_cells "
        "area_by_class unique_values_report raster_histogram frequency freq count_by_class "
        "zonal_area"
    )
    inputs, regroups = (1, 2), True
    truisms: ClassVar = {"(column_)?prefix": ".*", "classes|categories": r"[\d_]+"}

    class_field: str | None = setting(None, "The column of values.", "value_field by group_by")
    count_field: str | None = setting(None, "The column of counts.", "count cells_field")
    area_field: str | None = setting(None, "The column of areas.", f"area {OUTPUT_FIELD}")
    share_field: str | None = setting(None, "The column of shares, from 0 to 1.", "share")
    labels: dict[float, str] = setting({}, "The name of each value's column.", "classes names")
    unit: UnitName | None = setting(
        None, "The area's unit, if its name has none.", "units area_unit"
    )
    cells: Inclusion | None = cells_setting("Which cells count in a zone.")

    @property
    def writes(self) -> tuple[str, ...]:
        named = (self.class_field, self.count_field, self.area_field, self.share_field)
        return tuple(filter(None, named))


class Sample(OnRaster):
    """Give each point the raster's value there, or null. Other shapes use their centroid.

    With `drop_nodata: true`, the points that get no value are left out.
    """

    says = "Read {second} at each point of {first}[, as {output_field}]"
    name, inputs, example = "sample", (2, 2), "target: dem, output_field: height_m"
    aliases = (
        "sample_raster raster_sample sample_raster_values rastersampling sample_at_points extract "
        "extract_values extract_values_to_points point_query sample_points point_sample "
        "raster_value raster_value_at_points extract_raster_values sample_raster_at_points drape "
        "extract_values_at_points extract_at_points extract_to_points sample_elevation"
    )

    output_field: Names = setting(
        (), "The new column, or one for each band.", f"field column output_fields {OUTPUT_FIELD}"
    )
    method: Literal["nearest", "bilinear"] | None = setting(
        None,
        "The cell that holds the point, or a mean of the four around it. Either by default.",
        "interpolation interpolate resampling",
        {"nearest": "cell containing_cell simple none false nearest_neighbour nearest_neighbor"},
    )

    @classmethod
    def is_truism(cls, name: str, value: object) -> bool:
        """Here, to drop what has no data is to drop points, and not cells."""
        return not _DROPS.search(f"{name} {value}") and super().is_truism(name, value)

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        names = [settings[key] for key in ("output_field", "field", "column") if key in settings]
        for key in [key for key in settings if re.fullmatch(r"drop_?(na|no_?data|missing)", key)]:
            if settings[key] is True and names and isinstance(names[0], str):
                settings["having"] = f"{sql_name(names[0])} IS NOT NULL"
                del settings[key]
        return settings


class Polygonise(OnRaster):
    """Make a polygon of each patch of cells that have one value."""

    says = "Make a polygon of each patch of equal cells of {first}"
    name, example = "polygonise", "output_field: cover"
    aliases = "polygonize vectorise vectorize raster_to_polygon raster_to_vector shapes"
    regroups = reshapes = True

    output_field: str | None = setting(
        None, "The column of values.", f"{FIELD} field {OUTPUT_FIELD}"
    )
    keep: Annotated[tuple[float, ...], BeforeValidator(as_list)] = setting(
        (),
        "The values that get polygons. The default is all.",
        "value values only keep_value keep_values class classes mask_value",
    )
    connectivity: Literal[4, 8] | None = setting(None, "Either by default.", "connectedness")

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        """To dissolve them is to make one feature of each value."""
        if settings.get("dissolve") is True:
            del settings["dissolve"]
            named = (settings[x] for x in ("output_field", "field", "column") if x in settings)
            settings["dissolve_by"] = next(named, "value")
        return settings

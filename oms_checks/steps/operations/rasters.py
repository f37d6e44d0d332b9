"""Operations that make a raster. Of a step's inputs, a raster may come first or second."""

import re
from typing import Any, ClassVar, Literal

from oms_checks.core.findings import Json
from oms_checks.steps.operations.base import (
    FIELD,
    MANY,
    OUTPUT_FIELD,
    Group,
    Length,
    Operation,
    Value,
    as_list,
    setting,
    snake,
    take,
)
from oms_checks.steps.operations.columns import Classify
from oms_checks.steps.operations.formulas import (
    EXPRESSION,
    condition_in,
    formulas_in,
    nothing_left,
)
from oms_checks.steps.operations.rows import Export, Read

_NODATA = "nodata_value no_data nodataval dst_nodata output_nodata"
_NOTHING = r"(set_)?(to_)?(no_?data|null|nan|none|missing|empty|masked)"
_LEFT_OUT = (
    rf"(ignor|exclu|skip|mask|keep|kept|preserv|propagat|drop|omit|source|from_|file)\w*|{_NOTHING}"
)
Inclusion = Literal["centre", "touched", "fraction"]


def cells_setting(meaning: str) -> Any:
    return setting(
        None,
        meaning,
        "all_touched coverage inclusion cell_rule cell_selection pixels rule method touches "
        "pixel_inclusion cell_inclusion include weighting",
        {
            "centre": "false center centres centers centroid centroids cell_centre cell_center "
            "pixel_centre pixel_center centre_in center_in centre_inside center_inside "
            "centre_within center_within centre_in_polygon centre_in_zone "
            "cell_centre_inside cell_centre_in cell_centre_within centre_inside_polygon",
            "touched": "true all_touched touch touches touching intersects any",
            "fraction": "fractional exact exactextract coverage_fraction area_weighted weighted "
            "coverage_weighted partial",
        },
    )


class OnRaster(Operation):
    """What the operations that read a raster share."""

    group = Group.RASTERS
    reads_raster: ClassVar[bool | None] = True
    truisms: ClassVar = {
        r"\w*no_?data\w*|skipna|na_rm|masked|missing(_cells)?": f"true|{_LEFT_OUT}",
        r"(apply|use)_(band_)?scale\w*|(un)?scaled?|scale_and_offset|reproject_\w+": "true",
        r"(cells_)?outside(_\w+)?|empty(_zones?)?|no_cells|off_raster|fill(ed)?": _NOTHING,
        r"(zone|point)s?_(id|key)(_field|_column)?|(id|zone|key)_(field|column)": ".*",
        r"(output_)?(format|driver)|tiled|predictor|overviews|creation_options": ".*",
    }

    band: int | str | None = setting(
        None, "A band's number, from 1, or its name.", "band_number band_index raster_band"
    )
    nodata: float | None = setting(
        None,
        "The value for no data: in its result if that is a raster, and else in its input.",
        _NODATA,
    )
    source_nodata: float | None = setting(
        None, "A further nodata value in its input.", "src_nodata input_nodata"
    )

    scale_factor: float | None = setting(
        None, "Values are multiplied by it, if their file states no scale.", "scale multiplier"
    )
    add_offset: float | None = setting(None, "It is added after scaling.", "offset")


class MakingRaster(OnRaster):
    gives_raster = reshapes = True

    dtype: str | None = setting(
        None, "Not checked. Integers may be rounded or cut.", "data_type output_type output_dtype"
    )
    compress: Value = setting(None, "Accepted, but not checked.", "compression")


class ReadRaster(MakingRaster, Read):
    """Read or write a raster as it is, or one band of it. A band's scale and offset are applied."""

    says = "Read the cells of {first}"
    name, example, reshapes = "read_raster", "band: 2", False
    group, reads_raster = Group.RASTERS, True
    aliases = f"read export {Read.aliases} {Export.aliases} " + " ".join(
        f"{verb}_{noun}"
        for verb in ("load", "read", "open", "write", "export", "save")
        for noun in ("raster", "geotiff", "tif", "cog", "band")
    )
    aliases += " select_band extract_band translate unscale apply_scale mask_nodata set_nodata"

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        return {"nodata" if key == "value" else key: item for key, item in settings.items()}


class RasterCalculate(MakingRaster):
    """Work out each cell from a formula, written as for `calculate`.

    A raster is called by its name, by `A`, `B` and so on, or by `value` if it is the only one. A
    band is `scene@2`, `b2`, or its own name. A cell has no data where an operand has none, unless
    the formula uses `coalesce` or `is_null`. A statistic such as `max(dem)` is of the whole raster.
    """

    says = "Work out {expression} for each cell of {first}[ and {others}]"
    name, example = "raster_calculate", "expression: (b4 - b3) / (b4 + b3)"
    aliases = (
        "calculate raster_calculator rastercalculator raster_calc map_algebra raster_algebra calc "
        "band_math raster_math threshold con expression formula index weighted_sum "
        "raster_difference difference subtract ndvi normalised_difference normalized_difference "
        "cell_math local_operation combine_rasters overlay weighted_overlay"
    )
    inputs = (1, MANY)

    expression: str = setting(..., "The formula.", EXPRESSION)
    bands: dict[str, int] = setting({}, "Names for the first input's bands.", "variables")
    decimals: int | None = setting(None, "The decimal places.", "round digits precision")

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        take(settings, f"output_field {OUTPUT_FIELD} unit units")
        if "operator" in settings:
            settings |= {"field": "value"}
            settings["expression"] = condition_in(settings)
        if (written := take(settings, f"{EXPRESSION} calc condition")) is not None:
            text = re.sub(r'"?(\w+)@(\d+)"?', r'"\1@\2"', str(written))
            [formula] = formulas_in(text)
            settings["expression"] = formula.text
            then = take(settings, "true_value if_true then")
            otherwise = take(settings, "false_value if_false else otherwise")
            if then is not None:
                values = f"{_number(then)}, {_number(otherwise)}"
                settings["expression"] = f"if({formula.text}, {values})"
        return super().prepare(settings)

    def check(self) -> None:
        from oms_checks.datasets.expressions import syntax

        syntax.formula(self.expression)


def _number(value: object) -> str:
    return "NULL" if re.fullmatch(_NOTHING, snake(value)) else str(value)


class Reclassify(MakingRaster, Classify):
    """Give each cell a class: by `breaks`, by a `mapping`, or by `ranges`. Classes are numbers."""

    says = "Give each cell of {first} a class[, with breaks at {breaks}]"
    name, example = "reclassify_raster", "breaks: [5, 15], labels: [1, 2, 3]"
    group, reads_raster = Group.RASTERS, True
    aliases = "reclassify classify reclass reclassify_by_table classify_raster remap recode bin"
    presets: ClassVar = {}

    field: str = setting("value", "Ignored; the band is classified.")
    ranges: tuple[tuple[float | None, float | None, float], ...] = setting(
        (), "Each `[from, to, class]`. An end may be null.", "table rules remap"
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        for key in ("ranges", "table", "rules", "classes"):
            if rows := [x for x in as_list(settings.get(key)) if isinstance(x, dict | list)]:
                del settings[key]
                settings["ranges"] = [_range(x) if isinstance(x, dict) else x for x in rows]
        for key in ("classes", "ranges", "mapping"):
            ends = settings.get(key)
            if not (isinstance(ends, dict) and all(isinstance(x, list) for x in ends.values())):
                continue
            del settings[key]
            if key != "mapping" and all(len(pair) == 2 for pair in ends.values()):
                settings["ranges"] = [[*pair, label] for label, pair in ends.items()]
            else:
                settings["mapping"] = {old: new for new, olds in ends.items() for old in olds}
        for key in ("values", "class_values", "codes", "class_codes", "new_values"):
            if isinstance(settings.get(key), list):
                settings["labels"] = settings.pop(key)
        return super().prepare(settings)

    @property
    def writes(self) -> tuple[str, ...]:
        return ()


def _range(entry: Json) -> list[Any]:
    entry = {key: value for key, value in entry.items() if key not in ("name", "label")}
    found = [take(entry, x) for x in ("from min low", "to max high", "class value code new")]
    nothing_left(entry)
    return found


class ClipRaster(MakingRaster):
    """Keep the cells inside the target's shapes, or inside a box. It may or may not be cropped."""

    says = "Cut the cells of {first}[ to {second}][ to the box {bbox}]"
    name, inputs, example = "clip_raster", (1, 2), "target: county"
    truisms: ClassVar = {"keep": r"(cells_)?inside\w*"}
    aliases = (
        "clip mask crop mask_raster crop_raster extract_by_mask clip_by_mask raster_clip "
        "clip_raster_by_mask_layer clip_raster_by_extent cliprasterbymasklayer window"
    )

    bbox: tuple[float, float, float, float] | None = setting(
        None, "In `crs`, or else in the raster's.", "bounds extent box"
    )
    cells: Inclusion | None = cells_setting("Which cells are inside.")
    invert: bool = setting(False, "Keep the cells outside instead.", "inverse")
    outside: float | None = setting(
        None, "A value for the other cells, in place of none.", "fill fill_value outside_value"
    )
    crop: bool | None = setting(
        None,
        "Accepted, but not checked.",
        "crop_to_cutline crop_to_extent crop_to_bounds crop_to_mask",
    )

    def fits(self, inputs: int) -> bool:
        return (inputs == 1) == (self.bbox is not None)


class OnGrid(MakingRaster):
    """What the operations that make a new grid share."""

    inputs = (1, 2)
    truisms: ClassVar = {
        "(grid_)?origin|anchor": "(source_|input_)?(top|upper)_left(_corner)?|source|input"
    }

    resolution: Length | None = setting(
        None,
        "A cell's side. With a raster as `target`, the grid is that raster's.",
        "cell_size pixel_size res cellsize target_resolution output_resolution size tr",
    )
    aligned: bool | None = setting(
        None,
        "Whether the grid's corners are multiples of its cell size. Either by default.",
        "tap target_aligned_pixels align_to_resolution snap_to_resolution align_grid snap_grid "
        "snap_to_grid align_pixels aligned_pixels snap_extent snap_bounds align snap snap_origin",
    )
    bbox: tuple[float, float, float, float] | None = setting(
        None, "What the grid covers, in its own CRS. The default is the input.", "bounds extent te"
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        for key, value in settings.items():
            if isinstance(value, list) and len(value) == 2 and value[0] == value[1]:
                settings[key] = value[0]
        return super().prepare(settings)


class Warp(OnGrid):
    """Put a raster on another grid, as GDAL does. We accept any origin if the grid covers it."""

    says = "Resample {first}[ to the grid of {second}][ to cells of {resolution}]"
    name, example = "warp", "crs: EPSG:32617, resolution_m: 100, method: bilinear"
    aliases = (
        "resample reproject reproject_raster project_raster resample_raster warp_raster gdalwarp "
        "warpreproject transform align align_raster reproject_match aggregate aggregate_raster "
        "coarsen downsample upsample regrid block_aggregate block_mean resample_to_grid "
        "resample_to_match match_grid aggregate_cells"
    )

    crs: str | int | None = setting(
        None, "The default is its own.", "to to_crs target_crs dst_crs output_crs t_srs epsg"
    )
    partial_blocks: Value = setting(
        None,
        "Ignored; partial cells at the edge may be left out.",
        "partial edge_blocks trim boundary",
    )
    factor: float | None = setting(
        None, "The new cell's side divided by the old.", "fact block_size block window_size"
    )
    method: (
        Literal["nearest", "bilinear", "cubic", "average", "mode", "sum", "min", "max", "med"]
        | None
    ) = setting(
        None,
        "The default is any of the first five.",
        "resampling resampling_method resample interpolation statistic function aggregation",
        {
            "nearest": "near nearest_neighbour nearest_neighbor ngb",
            "bilinear": "linear",
            "cubic": "bicubic",
            "average": "mean",
            "mode": "majority",
            "med": "median",
        },
    )

    def check(self) -> None:
        sizes = (self.factor, self.resolution.number if self.resolution else None)
        if any(size is not None and size <= 0 for size in sizes):
            raise ValueError("its cells' size should be more than 0")


class Rasterise(OnGrid):
    """Burn shapes into a grid. Where they overlap, the last one counts."""

    says = "Burn the shapes of {first} into cells[ of {resolution}][ on the grid of {second}]"
    name, example = "rasterise", "field: use_code, resolution_m: 10"
    aliases = "rasterize burn polygon_to_raster feature_to_raster vector_to_raster to_raster"
    reads_raster = None

    field: str | None = setting(None, "The column to burn.", f"burn_field {FIELD}")
    value: float = setting(
        1, "The value to burn, if no column is.", "burn burn_value default_value"
    )
    fill: float | None = setting(
        None, "Other cells' value; 0 or none by default.", "background fill_value"
    )
    cells: Inclusion | None = cells_setting("Which cells a shape gets.")
    add: bool = setting(
        False, "Add up overlaps.", "merge merge_alg", {True: "add sum", False: "replace last"}
    )

    def fits(self, inputs: int) -> bool:
        return inputs == 2 or bool(self.resolution and self.resolution.number > 0)

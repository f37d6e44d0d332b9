"""Operations on two layers. The first input gives the rows, and `target` is the other."""

from typing import Any, ClassVar, Literal

from oms_checks.core.findings import Json
from oms_checks.steps.operations.base import (
    FIELD,
    MANY,
    OUTPUT_FIELD,
    Group,
    Length,
    Names,
    Operation,
    UnitName,
    setting,
    snake,
)
from oms_checks.steps.operations.geometry import Measuring
from oms_checks.steps.operations.tables import Aggregate, Matching, Summarising

Predicate = Literal[
    "intersects",
    "within",
    "contains",
    "covers",
    "covered_by",
    "touches",
    "crosses",
    "overlaps",
    "disjoint",
    "dwithin",
    "centroid_within",
    "largest_overlap",
]
_LIMIT = (
    "max_distance distance within radius threshold search_radius max_dist within_distance limit"
)


def _overlap() -> Any:
    return setting(
        None,
        "Say `intended` if something is meant to count in more than one zone.",
        "overlaps double_counting allow_overlap",
        {"intended": "true allowed allow"},
    )


class Relating(Operation):
    """What the operations that test a spatial relation share."""

    group = Group.TWO_LAYERS

    predicate: Predicate | None = setting(
        None,
        "The first input's relation to the target. The default is `intersects`.",
        "op spatial_predicate relation spatial_relation spatial_relationship match_option match "
        "rule method",
        {
            "intersects": "intersect intersecting",
            "within": "inside in completely_within are_within contained_by point_in_polygon",
            "contains": "contain completely_contains",
            "covered_by": "coveredby",
            "dwithin": "within_distance within_a_distance",
            "centroid_within": "centroid centroid_in have_their_center_in centre_within",
            "largest_overlap": "largest largest_area max_overlap largest_intersection",
        },
    )
    distance: Length | None = setting(None, "The distance, for `dwithin`.", f"buffer {_LIMIT}")
    include_self: bool | None = setting(
        None, "Where both inputs are one layer, whether a feature meets itself; either by default."
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        if isinstance(settings.get("exclude_self"), bool):
            settings["include_self"] = not settings.pop("exclude_self")
        return super().prepare(settings)

    def check(self) -> None:
        if self.predicate == "dwithin" and self.distance is None:
            raise ValueError("`dwithin` needs a distance, such as `distance_m: 500`")
        if self.distance and self.predicate not in (None, "dwithin", "intersects", "within"):
            raise ValueError(f"`{self.predicate}` takes no distance")


class SpatialJoin(Relating, Matching):
    """Add the columns of the target feature that each row meets.

    A point on the border between two zones belongs to one of them, whatever the predicate. Rows
    that are lost or repeated must be declared, with `how` and `cardinality`.
    """

    says = "Give each row of {first} the columns of {second}, by location"
    name, example = "spatial_join", "target: zones, predicate: within, how: left"
    aliases = (
        "sjoin join join_by_location join_attributes_by_location joinattributesbylocation "
        "point_in_polygon point_in_polygon_join join_spatial assign_by_location spatial_lookup"
    )

    overlap: Literal["intended"] | None = _overlap()

    @property
    def repeats_rows(self) -> bool:
        return bool(self.overlap) or super().repeats_rows


class SelectByLocation(Relating):
    """Keep the rows that intersect, or meet another `predicate` with, any feature of the target."""

    says = "Choose the rows of {first} by their relation to {second}"
    name, example = "select_by_location", "target: district, predicate: within"
    aliases = (
        "spatial_filter spatial_select spatial_selection extract_by_location extractbylocation "
        "filter_by_location select_layer_by_location intersects filter select select_intersecting"
    )
    presets: ClassVar = {
        "within select_within keep_within": {"predicate": "within"},
        "exclude_by_location spatial_anti_join exclude": {"invert": True},
    }
    inputs, chooses_rows = (2, 2), True

    invert: bool = setting(
        False,
        "Keep the other rows instead.",
        "negate exclude inverse keep mode",
        {True: "outside exclude non_matching", False: "inside include matching"},
    )


class Nearest(Measuring, Matching):
    """Write the distance to the nearest feature of the target, and add that feature's columns.

    Distance is from the edge. Of several that are equally near, any one is accepted. With several
    targets, give an `output_field` for each in `output_fields`.
    """

    says = (
        "For each row of {first}, find the nearest feature[ of {others}][, and write its "
        "distance to {output_field}]"
    )
    name, group = "nearest", Group.TWO_LAYERS
    example = "target: clinics, output_field: distance_m"
    aliases = (
        "nearest_join sjoin_nearest join_nearest join_by_nearest joinbynearest near proximity "
        "distance distance_to distance_to_nearest nearest_distance nearest_neighbour "
        "nearest_neighbor nearest_neighbour_join nearest_neighbor_join distance_to_nearest_hub "
        "spatial_join_nearest nearest_spatial_join spatial_distance_join find_nearest k_nearest "
        "knn "
        "assign_nearest closest nearest_feature min_distance"
    )
    inputs = (1, MANY)

    output_field: str | None = setting(
        None,
        "The column of distances. The end of its name gives its unit.",
        f"distance_col distance_field distance_column dist_col field column {OUTPUT_FIELD}",
    )
    output_fields: Names = setting((), "One for each target.", "distance_fields")
    unit: UnitName | None = setting(
        None, "The unit, if the name has none.", "units distance_unit distance_units output_unit"
    )
    k: int = setting(1, "How many nearest features get a row.", "n neighbours neighbors")
    max_distance: Length | None = setting(None, "Nothing farther is a match.", _LIMIT)
    measure_from: Literal["edge", "centroid"] = setting(
        "edge",
        "Where on the input to start.",
        "from distance_from origin",
        {"centroid": "centroids centre"},
    )
    exclude_self: bool | None = setting(
        None, "Skip the row itself. This is the default if both inputs are one layer.", "exclusive"
    )

    @property
    def writes(self) -> tuple[str, ...]:
        return self.output_fields or super().writes

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        if isinstance(settings.get("include_self"), bool):
            settings["exclude_self"] = not settings.pop("include_self")
        for name in ("id_field", "target_id", "target_id_field", "target_field", "name_field"):
            if name in settings and "fields" not in settings:
                settings["fields"] = settings.pop(name)
        return settings

    def check(self) -> None:
        super().check()
        if not 1 <= self.k <= 1000:
            raise ValueError("`k` should be from 1 to 1000")


class WithinDistance(Nearest):
    """Keep the rows that are within a distance of the target. It can do all that `nearest` does."""

    says = "Choose the rows of {first} by whether they are within {max_distance} of {second}"
    name, example = "within_distance", "target: roads, max_distance_m: 250, output_field: road_m"
    aliases = (
        "distance_filter proximity_filter dwithin filter_by_distance select_by_distance "
        "select_within_distance extract_within_distance extractwithindistance "
        "filter_within_distance is_within_distance keep_within_distance"
    )
    presets: ClassVar = {"exclude_within_distance beyond_distance": {"invert": True}}
    inputs = (2, 2)

    max_distance: Length = setting(..., "The distance.", _LIMIT)
    invert: bool = setting(False, "Keep the rows that are farther instead.", "negate exclude")

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        if snake(settings.get("predicate")).removeprefix("st_") in ("dwithin", "within_distance"):
            del settings["predicate"]
        return super().prepare(settings)


class SummariseWithin(Relating, Summarising):
    """Count or summarise the features in each zone.

    Either input may be the zones, if the other holds points or lines. An empty zone has a count of
    0. In a statistic, `$length` and `$area` are of the part inside the zone. A point on the border
    between two zones counts in one of them.
    """

    says = (
        "For each row of {first}, summarise the features of {second} that belong to it[: "
        "{formulas}]"
    )
    name, example = "summarise_within", "target: crimes, output_field: n_crimes"
    aliases = (
        "summarize_within summarise summarize aggregate count count_within count_points "
        "count_points_in_polygons "
        "countpointsinpolygon count_in_polygons point_in_polygon_count spatial_count "
        "count_points_within spatial_aggregate spatial_summary aggregate_points spatial_join_count "
        "join_by_location_summary count_within_distance count_nearby count_by_location "
        "summarise_points_in_polygons summarize_points_in_polygons aggregate_points_in_polygons "
        "summarise_points summarize_points summarise_nearby summarize_nearby aggregate_within "
        "points_in_polygons count_within_radius count_intersecting"
    )
    presets: ClassVar = {
        "sum_within sum_points_in_polygons": {"function": "sum"},
        "sum_line_lengths length_within": {"of_part": "$length"},
        "area_within": {"of_part": "$area"},
    }
    inputs = (2, 2)

    overlap: Literal["intended"] | None = _overlap()
    keep_empty: bool = setting(
        True, "Keep the zones with no feature.", "keep_all keep_zero include_empty how",
        {True: "left", False: "inner"},
    )  # fmt: skip

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        if measure := settings.pop("of_part", None):
            settings.setdefault("expression", f"sum({measure})")
        named = settings.keys() & {"field", "output_field", "function", "statistic", "aggfunc"}
        if len(named) == 1:
            settings = {"output_field" if k == "field" else k: v for k, v in settings.items()}
        return super().prepare(settings)


class Overlay(Operation):
    group, inputs, reshapes, chooses_rows = Group.TWO_LAYERS, (2, 2), True, True
    modes: ClassVar[tuple[str, ...]]  # what `how` may say

    keep_geom_type: bool | None = setting(
        None, "Drop the lines and points that are left where polygons only touch."
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        return {
            key: value
            for key, value in settings.items()
            if key not in ("how", "method", "mode", "type") or snake(value) not in cls.modes
        }


class Clip(Overlay):
    """Keep the part of each shape that is inside the target."""

    says = "Keep the parts of {first} that are within {second}"
    name, example, modes = "clip", "target: town", ("clip",)
    aliases = "clip_to crop mask pairwise_clip clip_by_mask"


class Intersection(Overlay):
    """Make a row of each overlap between the two layers, with the columns of both."""

    says = "Make a row for each overlap of {first} and {second}"
    name, example, modes = "intersection", "target: zones", ("intersection", "intersect")
    aliases = "intersect overlay spatial_overlay overlay_intersection pairwise_intersect"
    regroups = True

    overlap: Literal["intended"] | None = _overlap()


class Difference(Overlay):
    """Keep the part of each shape that is outside the target."""

    says = "Keep the parts of {first} that are outside {second}"
    name, example, modes = "difference", "target: wetland", ("difference", "erase")
    aliases = "erase subtract overlay spatial_overlay overlay_difference pairwise_erase"


class Union(Overlay):
    """Overlay two layers, keeping the overlaps and the rest of each, with the columns of both."""

    says = "Cut {first} and {second} into pieces by each other"
    name, example, modes = "union", "target: soils, how: union", ()
    aliases = "overlay spatial_overlay"
    presets: ClassVar = {
        "overlay_union": {"how": "union"},
        "identity": {"how": "identity"},
        "symmetric_difference": {"how": "symmetric_difference"},
    }
    regroups = True

    how: Literal["union", "identity", "symmetric_difference"] = setting(
        "union",
        "`identity` drops the target's own parts; the last choice drops the overlaps.",
        "method mode",
    )


class Dissolve(Aggregate):
    """As `aggregate`, but also merge each group's shapes. Other columns keep their first value."""

    says = "Merge the shapes of {first}[ for each {group_by}][, with {formulas}]"
    name, group = "dissolve", Group.TWO_LAYERS
    example = "group_by: region, aggfunc: {people: sum}"
    aliases = "union unary_union union_all merge pairwise_dissolve merge_geometries dissolve_by"
    presets: ClassVar = {}
    inputs, reshapes = (1, 1), True

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        """QGIS and ArcGIS call the key `field`."""
        if len(settings) == 1 and (key := settings.get("field") or settings.get("fields")):
            return {"group_by": key}
        return super().prepare(settings)


class Interpolate(Operation):
    """Share the first input's values among the target's zones, in proportion to area.

    A third input makes it dasymetric: values are spread only over that input's polygons, weighted
    by their `weight_field`. The share of a feature that is outside all zones is lost.
    """

    says = (
        "Share the values[ {field}] of {first} among the zones of {second} by area[, as "
        "{output_field}]"
    )
    name, group = "areal_interpolation", Group.TWO_LAYERS
    example = "target: districts, field: people, output_field: residents"
    aliases = (
        "area_weighted_interpolation area_interpolate area_interpolation interpolate_aw apportion "
        "apportion_by_area area_weighted_sum areal_weighting area_weighted_allocation "
        "area_weighted_apportionment dasymetric dasymetric_interpolation dasymetric_allocation"
    )
    inputs, regroups = (2, 3), True

    field: Names = setting(
        (),
        "The totals to share out.",
        f"fields columns extensive extensive_variables sum variables values {FIELD}",
    )
    output_field: Names = setting((), "Their new names.", f"output_fields {OUTPUT_FIELD}")
    intensive: Names = setting(
        (), "Rates, of which each zone gets the mean by area.", "intensive_variables"
    )
    weight_field: str | None = setting(None, "A column of the third input.")
    keep_empty: bool | None = setting(None, "Keep the zones that get nothing; either by default.")
    overlap: Literal["intended"] | None = _overlap()
    method: Literal["area"] = setting(
        "area", "Only by area.", "weight weighting", {"area": "area_weighted areal area_share"}
    )

    @property
    def writes(self) -> tuple[str, ...]:
        return (*(self.output_field or self.field), *self.intensive)

    def check(self) -> None:
        if not self.writes or len(self.output_field or self.field) != len(self.field):
            raise ValueError("it needs a `field` to share out, and an `output_field` for each")


class Custom(Operation):
    """Work that the language cannot express. What it makes is unchecked.

    Say which columns it `writes` and that it `keeps_rows`, and all the rest is still checked. If it
    saves its result in a file, `saved_as` lets replay go on from there.
    """

    says = "Do work that the language cannot express[, which writes {written}]"
    name, group, example = "custom", Group.OTHER, "writes: [risk], keeps_rows: true"
    inputs, reads_raster = (0, MANY), None

    written: Names = setting((), "Write `writes`: its new columns, or `geometry`.", "writes")
    keeps_rows: bool = setting(False, "Each row of its first input comes out once.")

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        written = settings.get("writes", settings.get("output_field", ()))
        return {"written": written} | {x: settings[x] for x in ("keeps_rows",) if x in settings}

    @property
    def writes(self) -> tuple[str, ...]:
        return self.written

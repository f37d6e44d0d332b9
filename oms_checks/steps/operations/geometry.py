"""Operations that make or change one layer's geometry, and those that measure it."""

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Literal

from oms_checks.core.findings import Json
from oms_checks.steps.operations.base import (
    GROUP_BY,
    OUTPUT_FIELD,
    Group,
    Length,
    Names,
    Operation,
    UnitName,
    setting,
)
from oms_checks.steps.units import Unit, unit_in

if TYPE_CHECKING:
    from oms_checks.steps.replay.run import StepContext
    from oms_checks.steps.replay.table import Table

_GEODESIC = "ellipsoid ellipsoidal spheroid geodetic geography great_circle haversine spherical"


class Reproject(Operation):
    """Transform the coordinates to another CRS, with the datum shift that PROJ knows."""

    says = "Reproject {first}[ to {crs}]"
    name, group, example = "reproject", Group.GEOMETRY, "crs: EPSG:27700"
    aliases = (
        "transform project to_crs reprojection reproject_layer reprojectlayer transform_crs "
        "change_crs convert_crs"
    )

    crs: str | int | None = setting(
        None,
        "The default is `processing.analysis_crs`.",
        "to to_crs target_crs dst_crs output_crs epsg srid to_epsg target_epsg",
    )
    from_crs: str | int | None = setting(
        None, "The input's CRS, if its file has none.", "from source_crs src_crs input_crs"
    )


class SetCrs(Operation):
    """Say which CRS the coordinates are in, without moving them."""

    says = "Say that {first} is in {crs}, without moving it"
    name, group, example = "set_crs", Group.GEOMETRY, "crs: EPSG:26916"
    aliases = "assign_crs assign_projection assignprojection define_projection set_srid define_crs"

    crs: str | int = setting(..., "The CRS.", "to epsg srid")

    def replay(self, run: "StepContext", table: "Table") -> "Table":
        return replace(table, geometry=replace(table.shapes, system=run.system(self.crs)))


class Points(Operation):
    """Make a point from two columns. A row that lacks one has no geometry."""

    says = "Make a point for each row of {first}, from {x} and {y}"
    name, group, example = "points", Group.GEOMETRY, "x: lon, y: lat, crs: EPSG:4326"
    aliases = (
        "points_from_xy points_from_columns points_from_coordinates points_from_table to_points "
        "xy_to_points xy_table_to_point table_to_points csv_to_points as_sf points_from_lonlat "
        "geometry_from_xy to_geodataframe points_from_csv points_from_coords"
    )
    reshapes = True

    x: str = setting(..., "The column of x.", "x_field x_column lon longitude lon_field easting")
    y: str = setting(..., "The column of y.", "y_field y_column lat latitude lat_field northing")
    crs: str | int | None = setting(
        None, "The columns' CRS; by default the source's.", "source_crs input_crs from_crs epsg"
    )
    to_crs: str | int | None = setting(None, "Then reproject to this.", "target_crs output_crs")


class Repair(Operation):
    """Make invalid shapes valid. Either of GEOS's two methods is accepted."""

    says = "Repair the invalid shapes of {first}"
    name, group, example = "repair", Group.GEOMETRY, ""
    aliases = "make_valid valid fix fix_geometries fixgeometries repair_geometry fix_invalid"

    method: Literal["linework", "structure"] | None = setting(
        None, "GEOS's method.", words={None: "make_valid"}
    )


class Buffer(Operation):
    """Widen each shape by a distance. Any usual number of segments is accepted."""

    says = "Draw a buffer[ of {distance}][ as wide as {field}] around each shape of {first}"
    name, group, example = "buffer", Group.GEOMETRY, "distance_m: 500"
    aliases = "pairwise_buffer"
    reshapes = measures = True

    distance: Length | None = setting(
        None, "Such as `500 ft`, or `distance_m: 500`.", "radius width buffer buffer_distance dist"
    )
    field: str | None = setting(
        None, "A column of distances instead.", "distance_field distance_column radius_field column"
    )
    unit: UnitName | None = setting(None, "For a distance with no unit.", "units distance_unit")
    segments: int | None = setting(
        None,
        "The segments in a quarter circle.",
        "resolution quad_segs quadrant_segments n_quad_segs",
    )
    cap_style: Literal["round", "flat", "square"] = setting(
        "round", "The shape of a line's ends.", "end_cap_style cap endcap"
    )
    join_style: Literal["round", "mitre", "bevel"] = setting(
        "round", "The shape of corners.", words={"mitre": "miter"}
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        if isinstance(value := settings.get("distance"), str) and value.isidentifier():
            settings["field"] = settings.pop("distance")
        return settings

    def check(self) -> None:
        if (self.distance is None) == (self.field is None):
            raise ValueError("it needs one distance, such as `distance_m: 500`")
        if not 1 <= (self.segments or 1) <= 1024:
            raise ValueError("`segments` should be from 1 to 1024")


class Centroid(Operation):
    """Replace each shape by its centre of mass."""

    says = "Replace each shape of {first} by its centroid"
    name, group, example = "centroid", Group.GEOMETRY, ""
    aliases = "to_centroid polygon_centroid feature_to_point centre center"
    reshapes = True

    def replay(self, run: "StepContext", table: "Table") -> "Table":
        import shapely

        run.mistake("it is a point on the surface", is_inside=True)
        is_inside = run.options.get("is_inside")
        return run.reshaped(table, shapely.point_on_surface if is_inside else shapely.centroid)


class PointOnSurface(Operation):
    """Replace each shape by a point inside it, as GEOS chooses one."""

    says = "Replace each shape of {first} by a point inside it"
    name, group, example = "point_on_surface", Group.GEOMETRY, ""
    aliases = "representative_point pointonsurface interior_point label_point"
    reshapes = True

    def replay(self, run: "StepContext", table: "Table") -> "Table":
        import shapely

        run.mistake("it is a centroid", is_centroid=True)
        is_centroid = run.options.get("is_centroid")
        return run.reshaped(table, shapely.centroid if is_centroid else shapely.point_on_surface)


class Hull(Operation):
    """Replace each shape by its convex hull, its box or its boundary."""

    says = "Draw a hull around each shape of {first}[, or group by {group_by}]"
    name, group, example = "hull", Group.GEOMETRY, "kind: convex"
    aliases = "convex_hull convexhull"
    presets: ClassVar = {
        "envelope bounding_box": {"kind": "box"},
        "boundary polygons_to_lines": {"kind": "boundary"},
    }
    reshapes = True

    kind: Literal["convex", "box", "boundary"] = setting("convex", "Which to use.", "type method")
    group_by: Names = setting((), "One for each group, and not for each row.", f"by {GROUP_BY}")


class Simplify(Operation):
    """Drop vertices by Douglas and Peucker's method."""

    says = "Simplify the shapes of {first} by up to {tolerance}"
    name, group, example = "simplify", Group.GEOMETRY, "tolerance_m: 10"
    aliases = "simplifygeometries generalise generalize simplify_preserve_topology"
    reshapes = True

    tolerance: Length = setting(..., "How far the outline may move.", "distance")
    preserve_topology: bool | None = setting(None, "Keep each shape valid.")


class Voronoi(Operation):
    """Give each point the area that is nearest to it, within the `target` if there is one.

    Tools end the outer cells differently. So without a target, those are compared only inside the
    points' convex hull.
    """

    says = "Draw the area that is nearest to each point of {first}[, within {second}]"
    name, group, example = "voronoi", Group.GEOMETRY, "target: town"
    aliases = "voronoi_polygons voronoipolygons thiessen thiessen_polygons voronoi_diagram"
    inputs, reshapes = (1, 2), True


class MakeGrid(Operation):
    """Cover the input with square cells, which have the columns `grid_column` and `grid_row`.

    Both columns count cells from the origin. Unless the step says otherwise, the origin may be zero
    or a western corner of the input, and cells that touch nothing may be left out.
    """

    says = "Lay squares of {cell_size} over {first}"
    name, group, example = "grid", Group.GEOMETRY, "cell_size_m: 1000, origin: zero"
    aliases = "fishnet square_grid creategrid regular_grid"
    regroups = reshapes = True

    cell_size: Length = setting(..., "A cell's side.", "size spacing resolution cell cellsize")
    origin: Literal["zero", "south_west", "north_west"] | None = setting(
        None,
        "Where a cell's corner lies.",
        "align anchor",
        {
            "zero": "0 snapped snap aligned multiples",
            "south_west": "lower_left bottom_left southwest sw min extent_min total_bounds",
            "north_west": "upper_left top_left northwest nw",
        },
    )
    keep: Literal["all", "intersecting"] | None = setting(None, "Which cells to keep.")
    id_field: str | None = setting(
        None, "A column that numbers the cells, in any order.", "output_field id_column cell_id"
    )
    shape: Literal["square"] = setting("square", "Only squares are replayed.", "type cell_shape")

    def check(self) -> None:
        if self.cell_size.number <= 0:
            raise ValueError("its `cell_size` should be more than 0")


class Measuring(Operation):
    """What the operations that write an area, a length or a distance share."""

    measures = True
    dimension: ClassVar[int] = 1

    output_field: str | None = setting(
        None,
        "The new column. The end of its name gives its unit: `_m`, `_km`, `_ft`, `_m2`, `_ha`…",
        f"field column name area_field length_field {OUTPUT_FIELD}",
    )
    unit: UnitName | None = setting(
        None,
        "The unit, if the name has none. With neither, any usual unit is accepted.",
        "units output_unit",
    )
    method: Literal["planar", "geodesic"] | None = setting(
        None,
        "On the plane of the CRS, or on the ellipsoid. If it is not said, either is accepted.",
        "geodesic ellipsoid spheroid use_spheroid metric measure distance_type distance_metric",
        {
            "geodesic": f"true wgs84 {_GEODESIC}",
            "planar": "false none euclidean cartesian projected straight_line planimetric",
        },
    )

    def check(self) -> None:
        named = unit_in(self.output_field)
        if self.unit and self.unit.dimension > self.dimension:
            raise ValueError(f"its `unit`, {self.unit.name}, is not one of length")
        if self.unit and named and named.dimension == self.unit.dimension:
            is_for_limit = getattr(self, "max_distance", None) is not None
            if named.metres != self.unit.metres and not is_for_limit:
                raise ValueError(
                    f"its `unit` is {self.unit.name}, but it writes {self.output_field}"
                )

    @property
    def stated_unit(self) -> Unit | None:
        found = (unit_in(self.output_field), self.unit)
        return next((unit for unit in found if unit and unit.dimension == self.dimension), None)


class Area(Measuring):
    """Write each shape's area."""

    says = "Measure the area of each shape of {first}[, as {output_field}]"
    name, group, example = "area", Group.MEASURES, "output_field: area_km2"
    aliases = "area_calculation polygon_area"
    dimension = 2


class LengthOf(Measuring):
    """Write each line's length, or each polygon's perimeter."""

    says = "Measure the length of each shape of {first}[, as {output_field}]"
    name, group, example = "length", Group.MEASURES, "output_field: length_m"
    aliases = "perimeter length_calculation line_length"
    presets: ClassVar = {"length_3d 3d_length": {"include_z": True}}

    include_z: bool = setting(False, "Measure along the slope.", "3d use_z z with_z")


class Coordinates(Operation):
    """Write the coordinates of each point, or of each shape's centroid."""

    says = "Write the coordinates of {first} to {x} and {y}"
    name, group, example = "coordinates", Group.MEASURES, "x: lon, y: lat, crs: EPSG:4326"
    aliases = "xy xy_coordinates addxyfields extract_coordinates xy_fields"

    x: str = setting("x", "The column for x.", "x_field x_column lon lon_field")
    y: str = setting("y", "The column for y.", "y_field y_column lat lat_field")
    z: str | None = setting(None, "The column for the height.", "z_field")

    @property
    def writes(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.x, self.y, self.z)))

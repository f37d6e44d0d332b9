"""Operations on a network of lines. A step names that network as its `network`."""

import re
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator

from oms_checks.core.findings import Json
from oms_checks.core.text import sql_name
from oms_checks.steps.operations.base import (
    OUTPUT_FIELD,
    Group,
    Length,
    Names,
    Operation,
    as_list,
    setting,
    snake,
    take,
)
from oms_checks.steps.operations.formulas import literal
from oms_checks.steps.operations.tables import Matching
from oms_checks.steps.operations.travel import Amount, Speed, kmh_in, seconds_in
from oms_checks.steps.units import unit_in

_LIMITS = (
    "max_cost cutoff cut_off limit max max_distance max_time max_travel_time within threshold "
    "thresholds breaks cutoffs budget distance distances time times travel_time minutes max_minutes"
)
_FACILITY = re.compile("facilit|target|destination")
_ORIGIN = re.compile("origin|input|demand")
_NAMES_A_TARGET = re.compile(
    "(target|facility|destination|nearest)(_id|_name)?_(field|column|id)|id_(field|column)"
)
_CLASSES = re.compile(
    "((in|ex)clude|keep|drop|allowed)?_?(highways?|(highway|road)_(types|classes)|classes)"
)
_WORDS = {
    "length": "distance shortest metres meters",
    "time": "travel_time fastest minutes duration",
}


def _with_unit(value: Any, unit: str) -> Any:
    if isinstance(value, dict):
        return {key: _with_unit(item, unit) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_unit(item, unit) for item in value]
    return f"{value} {unit}" if type(value) in (int, float) else value


class BuildNetwork(Operation):
    """Turn a layer of lines into a network. Any step that uses one may have these settings too.

    Lines connect where they share a vertex, so a bridge does not join the road beneath it. Where
    the layer has node ids (`u` and `v`, `source` and `target`, or `from_node` and `to_node`), they
    connect by those. Of parallel edges, the cheapest counts.
    """

    says = "Build a network from the lines of {first}"
    name, group, example = "build_network", Group.NETWORKS, "oneway_field: oneway, speed: 30 km/h"
    aliases = (
        "network graph routing_graph street_network road_network network_graph street_graph "
        "road_graph walking_network walk_network driving_network to_graph graph_from_lines topology"
    )
    measures = True
    truisms: ClassVar = {
        r"(parallel|duplicate)(_edges|_lines)?": r"(keep_)?(min|short|cheap|fast|all)\w*|keep",
        r"multigraph|graph_type|library|simplify|simplified": ".*",
        r"(edge_)?lengths?(_from|_source)?": r"(from_)?geom\w*|measured|computed",
        r"one_?way_(values?|true|yes|forward)|forward_values?": r"((yes|true|1|t|y)_?)+",
        r"(one_?way_)?(reverse|backward)_values?": r"((1|reverse|backward)_?)+",
        r"(split|node|noded|connect)(_lines)?_at_(shared_)?vertices|explode\w*": "true",
        r"(split|node|connect)_at_(crossings|intersections)|planari[sz]e": "false",
        r"speed_units?": r"km_?h|kph",
        r"(origin|source|from|input)_(id|key)(_field|_column)?": ".*",
        r"ties|tie_break\w*": ".*",
        r"k|n_nearest|facilities_to_find": "1",
        r"(\w+_)?inclusive": "true",
        r"geometry|output_geometry": r"(route|line|path)\w*",
    }

    directed: bool | None = setting(
        None,
        "Whether one-way flags count. If it is not said, either is accepted.",
        "direction oneway one_way respect_oneway use_oneway honour_oneway honor_oneway",
        {
            True: "directed oneway one_way respect respected honoured honored respect_oneway",
            False: "both undirected bidirectional two_way ignore ignored both_ways ignore_oneway",
        },
    )
    oneway_field: str | None = setting(
        None,
        "The flags: `yes`, `true` or `1` along the line, and `-1` or `reverse` against it.",
        "oneway_column one_way_field direction_field oneway_attribute",
    )
    oneway_values: dict[Any, Literal["forward", "backward", "reverse", "both"]] = setting(
        {},
        "Other flags, each with `forward`, `backward` or `both`.",
        "direction_values direction_codes",
    )
    mode: Literal["walk", "bicycle", "drive"] | None = setting(
        None,
        "A walker ignores one-way flags, and a driver obeys them. It chooses no lines.",
        "travel_mode profile network_type",
        {"walk": "walking foot pedestrian", "bicycle": "bike cycling", "drive": "driving car"},
    )
    usable: str | None = setting(
        None,
        "A condition that the usable lines meet.",
        "edge_filter network_filter where filter road_filter",
    )
    connect: Literal["vertices", "ends", "crossings"] | None = setting(
        None,
        "Where lines join. The default is `vertices`.",
        "connectivity noding nodes connect_at topology",
        {
            "vertices": "shared_vertices vertex any_vertex shared_vertex all_vertices",
            "ends": "endpoints end_points endpoint shared_endpoints line_endpoints line_ends",
            "crossings": "intersections planar all_intersections",
        },
    )
    from_node: str | None = setting(
        None,
        "The column of first nodes.",
        "from_field u source_field start_node source_node tail",
    )
    to_node: str | None = setting(
        None,
        "The column of last nodes.",
        "to_field v target_field end_node target_node head",
    )
    tolerance: Length | None = setting(
        None,
        "Vertices as close as this are one node.",
        "node_tolerance snap_tolerance node_precision merge_tolerance node_rounding",
    )
    cost: str | None = setting(
        None,
        "What is minimised: `length`, `time`, a column or a formula. A speed implies time.",
        "weight impedance cost_field weight_field minimise minimize metric strategy edge_weight "
        "edge_cost",
        _WORDS,
    )
    unit: str | None = setting(
        None, "The costs' unit, such as `min` or `km`, if no name gives it.", "units cost_unit"
    )
    length_field: str | None = setting(None, "A column of lengths, in place of the shapes'.")
    method: Literal["planar", "geodesic"] | None = setting(
        None,
        "How the shapes are measured; either by default.",
        "algorithm",
        {
            None: "dijkstra multi_source_dijkstra astar",
            "geodesic": "ellipsoid",
            "planar": "projected",
        },
    )
    speed: Speed | None = setting(
        None,
        "Such as `5 km/h`, or `speed_mph: 30`. With a column or classes, it is the fallback.",
        "walking_speed walk_speed default_speed fallback_speed travel_speed cycling_speed",
    )
    speed_field: str | None = setting(
        None, "A column of speeds, in km/h unless it or a value says mph.", "speed_column"
    )
    speeds: dict[str, Speed] = setting({}, "A speed for each class.", "speed_by_class speed_table")
    class_field: str | None = setting(
        None,
        "The column of classes, such as `highway`.",
        "road_class_field speed_by speed_key speed_class_field",
    )
    component: Literal["all", "largest", "largest_strong"] | None = setting(
        None,
        "Whether places are tied only to the largest part, or to the largest in which each node "
        "can reach each other. Any by default.",
        "components connected largest_component keep_largest_component keep_component",
        {
            "largest": "true largest_connected largest_component largest_connected_component "
            "largest_weak largest_weak_component largest_weakly_connected_component",
            "largest_strong": "largest_strong_component largest_strongly_connected largest_scc "
            "largest_strongly_connected_component strongly_connected strong",
            "all": "false all_components",
        },
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        """A unit may end a setting's name, as in `speed_kmh` or `max_time_min`."""
        found: Json = {}
        for key, value in settings.items():
            if speed := re.fullmatch(r"(\w*speeds?(?:_by_class)?)_(\w+)", key):
                if kmh_in(speed[2]):
                    key, value = speed[1], _with_unit(value, speed[2])
            elif key in ("minutes", "max_minutes"):
                value = _with_unit(value, "min")
            elif key.rpartition("_")[0] in _LIMITS.split() and (seconds_in(key) or unit_in(key)):
                key, _, unit = key.rpartition("_")
                value = _with_unit(value, unit)
            if key == "speed" and isinstance(value, dict):
                key = "speeds"
            elif key == "speed" and str(value).isidentifier():
                key = "speed_field"
            found[key] = value
        rounding = "round_coordinates coordinate_decimals node_decimals node_rounding round_coords"
        if (places := take(found, rounding)) is not None:
            found["tolerance"] = 10.0 ** -int(places) / 2
        for key in ("oneway", "one_way"):
            said = found.get(key)
            if isinstance(said, str) and re.search("(?i)dir|way", said) and "_" not in said:
                found["oneway_field"] = found.pop(key)
        tests = [f"({found.pop('where')})"] if isinstance(found.get("where"), str) else []
        for key in [x for x in found if isinstance(found[x], list) and _CLASSES.fullmatch(x)]:
            column = "highway" if "highway" in key else found.get("class_field", "highway")
            sign = "NOT IN" if re.match("exclude|drop", key) else "IN"
            tests.append(f"{sql_name(column)} {sign} ({', '.join(map(literal, found.pop(key)))})")
        found |= {"where": " AND ".join(tests)} if tests else {}
        for key in ("ignore_oneway", "two_way", "bidirectional", "undirected", "both_directions"):
            if isinstance(found.get(key), bool):
                found["directed"] = not found.pop(key)
        if len(ends := as_list(take(found, "node_fields node_columns node_ids"))) == 2:
            found["from_node"], found["to_node"] = ends
        return found


class OnNetwork(BuildNetwork):
    """What the operations that tie places to a network share."""

    aliases = ""

    snap: Literal["node", "edge"] | None = setting(
        None,
        "A place is tied to its nearest node or edge. Either by default.",
        "snap_to snapping snap_method attach tie_to to",
        {
            "node": "nearest_node nodes vertex nearest_vertex junction nearest_junction",
            "edge": "nearest_edge edges line nearest_line nearest_segment",
        },
    )
    link: bool | None = setting(
        None,
        "Whether the straight line to the network counts. Either by default.",
        "include_link links include_snap_distance add_snap_distance snap_distance include_snap "
        "access_link connector connectors include_connectors include_access access "
        "access_legs include_access_legs add_access_legs snap_legs include_snap_legs add_snap "
        "include_snap_distances add_snap_distances snap_distance_included include_offsets",
        {True: "straight_line included include", False: "none excluded ignored exclude"},
    )
    link_speed: Speed | None = setting(
        None,
        "The speed on that line. The default is `speed`, or 5 km/h.",
        "access_speed snap_speed",
    )
    max_link: Length | None = setting(
        None,
        "A place that is farther from the network is not tied to it.",
        "max_snap max_snap_distance snap_max snap_radius search_tolerance max_access_distance",
    )
    travel: Literal["outward", "inward"] | None = setting(
        None,
        "`outward`, the default, is from the first input's places. `inward` is towards them.",
        "travel_direction",
        {"outward": "to_target to_destination", "inward": "from_target reverse reversed"},
    )

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        """A service area's first input is the facilities, and other steps' target is."""
        for key in ("direction", "travel", "travel_direction"):
            said = re.fullmatch(
                r"(to|towards|from)_([a-z]+)\w*|([a-z]+)_to_\w+", snake(settings.get(key))
            )
            if said and (place := said[2] or said[3]):
                is_facility = bool(_FACILITY.match(place))
                is_first = not is_facility or issubclass(cls, ServiceArea)
                if is_facility or _ORIGIN.match(place):
                    del settings[key]
                    is_from = said[1] in ("from", None)
                    settings["travel"] = "outward" if is_from == is_first else "inward"
        return super().prepare(settings)

    def check(self) -> None:
        if self.unit and not (seconds_in(self.unit) or unit_in(self.unit)):
            raise ValueError("its `unit` should be one of time or of length")


class Snap(OnNetwork):
    """Say how later steps attach places to a network. The places' shapes do not move."""

    says = "Tie each row of {first} to the network {second}"
    name, inputs, example = "snap_to_network", (2, 2), "network: roads, snap: node"
    aliases = (
        "snap snap_points snap_to_graph snap_points_to_network attach_to_network tie_to_network"
    )
    presets: ClassVar = {
        f"snap_to_{part} snap_to_nearest_{part} nearest_{part}": {"snap": part}
        for part in ("node", "edge")
    }
    truisms: ClassVar = {"node(_id)?_(field|column)": ".*"}

    output_field: str | None = setting(
        None,
        "A column of distances to the network.",
        f"distance_field snap_distance_field {OUTPUT_FIELD}",
    )


class NetworkCost(OnNetwork, Matching):
    """Write the cost of the route to the nearest feature of the target, and add its columns.

    A place that has no route gets null. Shapes other than points start at their centroid.
    """

    says = (
        "For each row of {first}, find the nearest feature of {second} along {third}[, and "
        "write the cost to {output_field}]"
    )
    name, inputs = "network_cost", (3, 3)
    example = "target: clinics, network: roads, output_field: distance_m"
    aliases = (
        "network_distance network_nearest nearest_facility closest_facility travel_time drive_time "
        "walk_time walking_time walking_distance driving_distance multi_source_shortest_path "
        "network_distance_join nearest_by_network cost_to_nearest network_time network_travel_time "
        "network_distance_to_nearest travel_time_to_nearest network_nearest_facility "
        "shortest_path_cost shortest_path_distance shortest_travel_time nearest_by_travel_time "
        "shortest_path_length multi_source_dijkstra nearest_network_distance"
    )
    presets: ClassVar = {"network_distance_filter": {"how": "inner"}}

    output_field: str | None = setting(
        None,
        "The column of costs. The end of its name gives its unit: `_m`, `_km`, `_min`, `_s`…",
        f"distance_field time_field cost_column field {OUTPUT_FIELD}",
    )
    max_cost: Amount | None = setting(None, "Nothing farther is a match.", _LIMITS)

    @classmethod
    def prepare(cls, settings: Json) -> Json:
        if "unreachable" in settings:
            is_dropped = snake(settings.pop("unreachable")).startswith(("drop", "exclu", "omit"))
            settings["how"] = "inner" if is_dropped else "left"
        if isinstance(settings.get("output_fields"), dict):
            named = settings.pop("output_fields")
            settings |= {f"{role}_field": name for role, name in named.items()}
        for key in [key for key in settings if _NAMES_A_TARGET.fullmatch(key)]:
            settings["fields"] = [*as_list(settings.get("fields")), settings.pop(key)]
        return super().prepare(settings)


class CostMatrix(NetworkCost):
    """Make a row for each origin and destination, with the columns of both and the cost."""

    says = "Find the cost of each journey from {first}, using {others}"
    name, inputs = "cost_matrix", (2, 3)
    example = "target: schools, network: roads, speed: 5 km/h, output_field: time_min"
    aliases = (
        "od_matrix od_cost_matrix od_costs origin_destination_matrix origin_destination_costs "
        "travel_time_matrix network_distance_matrix network_matrix"
    )
    presets: ClassVar = {}
    regroups = True

    exclude_self: bool | None = setting(None, "Skip the row itself; either by default.")


class Route(NetworkCost):
    """As `network_cost`, but each row's shape becomes its route. We accept any of equal cost."""

    says = "Draw the route from each row of {first} to {second} along {third}"
    name, example = "route", "target: clinics, network: roads"
    aliases = "shortest_path shortest_route fastest_route routing network_route shortest_path_route"
    presets: ClassVar = {}
    reshapes = True

    key: Names = setting((), "Each row goes to the target that has its value of this column.", "on")


class ServiceArea(OnNetwork):
    """Make the area that can be reached from each place, within each threshold.

    Tools draw its outline in many ways. We require only that it contains every reachable node, and
    no unreachable node outside their convex hull. Later steps can use it only if you give
    `outline`.
    """

    says = "Find what can be reached from {first} along {second}[ within {thresholds}]"
    name, inputs = "service_area", (2, 2)
    example = "network: roads, speed: 5 km/h, thresholds: [5 min, 10 min]"
    aliases = "isochrone network_service_area catchment isodistance walkshed drive_time_area"
    regroups = reshapes = True

    thresholds: Annotated[tuple[Amount, ...], BeforeValidator(as_list)] = setting(
        ..., "Such as `[400 m, 800 m]`, or `thresholds_min: [5, 10]`.", _LIMITS
    )
    output_field: str | None = setting(
        None, "The column of thresholds.", f"threshold_field {OUTPUT_FIELD}"
    )
    merge: bool | None = setting(
        None, "One area for all the places; either by default.", "dissolve union combine merged"
    )
    outline: Literal["convex_hull", "other"] | None = setting(
        None,
        "`convex_hull` is that of the nodes in reach.",
        "polygon hull shape polygon_method geometry",
        {
            "convex_hull": "convex",
            "other": "concave concave_hull alpha_shape buffer buffered_edges edge_buffer lines",
        },
    )
    lines: Literal["both_ends", "either_end"] | None = setting(
        None,
        "The result is the network's own lines: those with both ends in reach, or with either.",
        "edge_rule edge_inclusion include_edges edges keep_edges",
        {
            "both_ends": "both whole fully_reached complete",
            "either_end": "either any_end one_end any",
        },
    )
    buffer: Length | None = setting(
        None, "How far to widen the area.", "buffer_distance edge_buffer"
    )

    def check(self) -> None:
        super().check()
        if not 1 <= len(self.thresholds) <= 100:
            raise ValueError("it needs from 1 to 100 `thresholds`")

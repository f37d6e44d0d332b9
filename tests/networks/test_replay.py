"""Network steps on the streets of Helsinki beside NetworkX, and on small cases from bug reports."""

# ruff: noqa: E501 - a case is easiest to read on one line

from itertools import pairwise
from math import dist

import geopandas as gpd
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import shapely

from tests.rasters.support import checked, failure, project_of
from tests.support import REPOSITORY, X, Y, layer

CRS = "EPSG:3879"
HOTELS, RANKS, WAYS = (
    gpd.read_parquet(
        REPOSITORY / f"sources/projects/helsinki-taxis/data/source/{name}.parquet"
    ).to_crs(CRS)
    for name in ("hotels", "ranks", "ways")
)
WAYS = WAYS[WAYS.highway.str.match("primary|secondary|tertiary|unclassified|residential")]
SOURCES = {"hotels": HOTELS, "ranks": RANKS[:6], "ways": WAYS}
SPEEDS = {"primary": 40, "secondary": 35}


def graph_of(ways=WAYS, oneway=True, ends_only=False):
    graph = nx.DiGraph()
    for way in ways.itertuples():
        xy = list(way.geometry.coords)
        parts = (
            [(xy[0], xy[-1], way.geometry.length)]
            if ends_only
            else [(a, b, dist(a, b)) for a, b in pairwise(xy)]
        )
        for a, b, length in parts:
            costs = {"length": length, "minutes": length * 0.06 / SPEEDS.get(way.highway, 20)}
            graph.add_edges_from(
                [(a, b), (b, a)][: 1 if oneway and way.oneway == "yes" else 2], **costs
            )
    return graph


def nodes_of(graph, places):
    nodes = list(graph)
    return [
        nodes[n] for n in shapely.STRtree(shapely.points(nodes)).nearest(places.geometry.values)
    ]


def to_nearest(graph, weight="length", gap=np.nan):
    costs = nx.multi_source_dijkstra_path_length(
        graph.reverse(), nodes_of(graph, RANKS[:6]), weight=weight
    )
    return np.array([costs.get(node, gap) for node in nodes_of(graph, HOTELS)])


def study(root, step, result, sources=SOURCES):
    return project_of(
        root, sources, f"{{network: ways, oneway_field: oneway, {step}}}", result, CRS
    )


NEAREST = "operation: network_distance, target: ranks, output_field: way_m"


@pytest.mark.parametrize(
    ("costs", "cause"),
    [
        (
            lambda: to_nearest(graph_of(oneway=False)),
            "one-way flags are ignored: it goes the wrong way along the line with way_id",
        ),
        (lambda: to_nearest(graph_of(), weight=lambda *_: 1), "count of straight segments"),
        (lambda: to_nearest(graph_of(ends_only=True)), "only at their ends"),
        (lambda: to_nearest(graph_of(), gap=0), "cannot be reached was given 0"),
        (lambda: to_nearest(graph_of()) / 0.3048, "it is in feet"),
        (lambda: HOTELS.distance(RANKS[:6].union_all()), "straight line"),
    ],
    ids=["one-way", "no weight", "ends", "zero", "feet", "straight"],
)
def test_the_likely_cause(tmp_path, costs, cause):
    assert cause in failure(study(tmp_path, NEAREST, HOTELS.assign(way_m=costs())))["message"]


def test_the_nearest_by_length_and_what_changes_it(tmp_path):
    found = checked(study(tmp_path, NEAREST, HOTELS.assign(way_m=to_nearest(graph_of()))))
    assert found["readings"] == [
        "a place is tied to the nearest vertex, and the link does not count"
    ]
    assert any("cut off from the largest" in note for note in found["notes"])


def test_times_by_class(tmp_path):
    step = "operation: travel_time, target: ranks, output_field: drive_min, default_speed_kmh: 20, "
    step += "speeds_kmh: {primary: 40, secondary: 35}"
    minutes = to_nearest(graph_of(), "minutes")
    checked(study(tmp_path, step, HOTELS.assign(drive_min=minutes.round(2))))
    assert (
        "it is in seconds"
        in failure(study(tmp_path, step, HOTELS.assign(drive_min=60 * minutes)))["message"]
    )


def test_a_matrix(tmp_path):
    graph = graph_of()
    costs = [
        nx.single_source_dijkstra_path_length(graph, x, weight="length")
        for x in nodes_of(graph, HOTELS)
    ]
    ranks = list(zip(RANKS.rank_id[:6], nodes_of(graph, RANKS[:6]), strict=True))
    rows = [
        (a, b, own.get(node))
        for a, own in zip(HOTELS.hotel_id, costs, strict=True)
        for b, node in ranks
    ]
    table = pd.DataFrame(rows, columns=["hotel_id", "rank_id", "way_m"])
    step = NEAREST.replace("network_distance", "od_matrix")
    checked(study(tmp_path, step, table))
    checked(study(tmp_path, step, table.dropna()))
    assert "no way was given 0" in failure(study(tmp_path, step, table.fillna(0)))["message"]


def test_routes(tmp_path):
    def routes(graph):
        paths = nx.single_source_dijkstra_path(
            graph.reverse(), nodes_of(graph, RANKS[:1])[0], weight="length"
        )
        found = [paths.get(node, ())[::-1] for node in nodes_of(graph, HOTELS)]
        return HOTELS.set_geometry(
            [shapely.LineString(x) if len(x) > 1 else None for x in found], crs=CRS
        )

    step, sources = "operation: shortest_path, target: ranks", SOURCES | {"ranks": RANKS[:1]}
    checked(study(tmp_path, step, routes(graph_of()), sources))
    assert (
        failure(study(tmp_path, step, routes(graph_of(oneway=False)), sources))["code"]
        == "geometry_changed"
    )


def areas(outline, factor=1):
    graph, rows = graph_of(), []
    for rank, node in zip(RANKS.rank_id[:6], nodes_of(graph, RANKS[:6]), strict=True):
        for limit in (300, 600):
            reached = nx.single_source_dijkstra_path_length(graph, node, factor * limit, "length")
            rows.append((rank, limit, outline(shapely.MultiPoint(list(reached)))))
    return gpd.GeoDataFrame(rows, columns=["rank_id", "limit_m", "geometry"], crs=CRS)


AREAS = "operation: isochrone, input: ranks, thresholds_m: [300, 600], output_field: limit_m"


@pytest.mark.parametrize(
    "outline",
    [shapely.convex_hull, lambda x: shapely.concave_hull(x, 0.3), lambda x: x.buffer(25)],
    ids=["convex", "concave", "buffer"],
)
@pytest.mark.integration
def test_a_service_area_is_judged_by_its_nodes(tmp_path, outline):
    checked(study(tmp_path, AREAS, areas(outline)))
    for factor, words in ((0.8, "it lacks"), (1.6, "nodes that are out of reach")):
        samples = failure(study(tmp_path, AREAS, areas(outline, factor)))["data"]["samples"]
        assert words in samples[0]["reason"]


def line(*corners):
    return shapely.LineString([(X + x, Y + y) for x, y in corners])


BLOCK = [line((0, 0), (0, 400)), line((0, 400), (300, 400)), line((300, 400), (300, 0))]
HOME, CLINIC = (
    layer([shapely.Point(X + x, Y)], **{key: [1]})
    for x, key in ((0, "home_id"), (300, "clinic_id"))
)


def small(root, roads, metres, more="", home=HOME, operation="network_distance"):
    step = (
        f"{{operation: {operation}, target: clinics, network: roads, output_field: way_m, {more}}}"
    )
    sources = {"homes": home, "clinics": CLINIC, "roads": roads}
    return project_of(root, sources, step, home.assign(way_m=float(metres)))


@pytest.mark.parametrize(
    ("more_lines", "columns", "settings", "right", "wrong", "cause"),
    [
        ([], {}, "", 1100, 3, "a count of edges"),
        ([line((300, 0), (0, 0))], {"oneway": [None] * 3 + ["yes"]}, "directed: true", 1100, 300, "with road_id 3"),
        ([line((0, 0), (300, 0))], {"oneway": ["no"] * 3 + ["-1"]}, "mode: drive", 1100, 300, "with road_id 3"),
        ([line((300, 0), (0, 0))], {"oneway": ["no"] * 3 + ["yes"]}, "mode: walk", 300, 1100, "are obeyed"),
        ([BLOCK[0]], {}, "", 1100, 1500, "parallel edges were added"),
        ([line((-50, 100), (350, 100))], {}, "", 1100, 500, "as at a bridge"),
        ([line((-50, 100), (350, 100))], {}, "connect: crossings", 500, 1100, "shared vertices"),
        ([line((0, 0), (300, 0))], {"use": ["road"] * 3 + ["path"]}, "where: use = 'road'", 1100, 300, "the filter excludes"),
        ([line((0, 0), (300, 0))], {"u": [1, 2, 3, 1], "v": [2, 3, 4, 9]}, "connect: vertices", 300, 3, "way_m is not"),
    ],
)  # fmt: skip
def test_round_the_block(tmp_path, more_lines, columns, settings, right, wrong, cause):
    roads = layer(lines := BLOCK + more_lines, road_id=range(len(lines)), **columns)
    checked(small(tmp_path, roads, right, settings))
    assert cause in failure(small(tmp_path, roads, wrong, settings))["message"]


def test_lines_with_node_ids_connect_by_those(tmp_path):
    apart = [*BLOCK[:1], line((5, 400), (300, 400)), BLOCK[2]]
    checked(small(tmp_path, layer(apart, u=[1, 2, 3], v=[2, 3, 4]), 1095))


@pytest.mark.parametrize(
    ("metres", "words"),
    [
        (1100, "junction"),
        (1100 + dist((0, 0), (30, 100)), "link counts"),
        (1000, "edge"),
        (1030, "edge, and the link counts"),
    ],
)
def test_the_usual_ways_to_tie_a_place(tmp_path, metres, words):
    home = layer([shapely.Point(X - 30, Y + 100)], home_id=[1])
    assert words in checked(small(tmp_path, layer(BLOCK), metres, home=home))["readings"][0]


def test_the_lines_in_reach(tmp_path):
    sources = {"roads": (roads := layer(BLOCK, road_id=range(3))), "homes": HOME}
    step = "{operation: service_area, target: homes, cutoff: 450, units: m, edge_rule: both_ends}"
    checked(project_of(tmp_path, sources, step, roads[:1]))
    assert "either end" in failure(project_of(tmp_path, sources, step, roads[:2]))["message"]


def test_places_that_an_earlier_step_has_tied(tmp_path):
    home = layer([shapely.Point(X - 30, Y + 100)], home_id=[1])
    steps = "[{operation: snap_to_nearest_edge, network: roads, link: true, distance_col: link_m}, "
    steps += "{operation: closest_facility, inputs: [clinics, roads], facilities: clinics, column: way_m}]"
    sources = {"homes": home, "clinics": CLINIC, "roads": layer(BLOCK)}
    checked(project_of(tmp_path, sources, steps, home.assign(link_m=30, way_m=1030)))
    assert failure(project_of(tmp_path, sources, steps, home.assign(link_m=30, way_m=1000)))


def test_a_network_with_no_lines(tmp_path):
    report = small(tmp_path, layer(BLOCK, use=["path"] * 3), 1, "where: use = 'road'").verify()
    assert "its network has no lines" in report.one("differential.steps_sound")["message"]


@pytest.mark.parametrize(
    ("column", "value", "code"),
    [
        ("way_m", 1100, None),
        ("way_m", 3, "shorter_than_straight_line"),
        ("way_m", 0, "zero_cost_far_away"),
        ("walk_s", 900, None),
        ("walk_s", 15, "speed_impossible"),
    ],
)
def test_bounds_on_a_network_that_we_cannot_rebuild(tmp_path, column, value, code):
    step = "{operation: network_distance, target: clinics, network: roads, turn_penalties: true, "
    step += f"output_field: {column}}}"
    sources = {"homes": HOME, "clinics": CLINIC, "roads": layer(BLOCK)}
    sample = project_of(tmp_path, sources, step, HOME.assign(**{column: value}))
    assert sample.verdict("geodata.network_costs_possible") == (
        "warning" if code else "passed",
        code,
    )


def test_larger_thresholds_contain_smaller_ones(tmp_path):
    right, step = areas(lambda x: x.convex_hull.buffer(20)), AREAS + ", engine_profile: car"
    assert study(tmp_path, step, right).verdict("geodata.network_costs_possible") == (
        "passed",
        None,
    )
    swapped = study(tmp_path, step, right.assign(limit_m=900 - right.limit_m))
    assert swapped.verdict("geodata.network_costs_possible") == ("warning", "areas_not_nested")


@pytest.mark.parametrize("chosen", range(8))
def test_any_of_several_facilities_at_one_node(tmp_path, chosen):
    clinics = layer([shapely.Point(X + 300, Y - n) for n in range(8)], clinic_id=range(8))
    sources = {"homes": HOME, "clinics": clinics, "roads": layer(BLOCK)}
    step = "{operation: network_cost, target: clinics, network: roads, link: false, field: way_m}"
    checked(project_of(tmp_path, sources, step, HOME.assign(way_m=1100, clinic_id=chosen)))


def test_either_of_two_equal_routes_and_no_other(tmp_path):
    south = line((0, 0), (0, -400), (300, -400), (300, 0))
    sources = {"homes": HOME, "clinics": CLINIC, "roads": layer([*BLOCK, south])}

    def routed(shape):
        step = "{operation: route, target: clinics, network: roads}"
        return project_of(tmp_path, sources, step, HOME.set_geometry([shape], crs=HOME.crs))

    checked(routed(south))
    checked(routed(shapely.line_merge(shapely.MultiLineString(BLOCK))))
    assert failure(routed(shapely.affinity.translate(south, 5000)))["code"] == "geometry_changed"


def test_stated_node_ids_keep_a_bridge_apart(tmp_path):
    roads = layer(
        [*BLOCK, line((0, 0), (150, 0)), line((150, 0), (300, 0))],
        a=[1, 2, 3, 1, 6],
        b=[2, 3, 4, 5, 4],
    )
    checked(small(tmp_path, roads, 1100, "from_node: a, to_node: b"))
    assert (
        "not by their node ids"
        in failure(small(tmp_path, roads, 300, "from_node: a, to_node: b"))["message"]
    )

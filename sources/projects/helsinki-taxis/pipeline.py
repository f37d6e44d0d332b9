"""Find the taxi rank with the shortest drive to each hotel."""

from itertools import pairwise
from math import dist

import geopandas as gpd
import networkx as nx

from oms_checks.api import record_run

METRES = "EPSG:3879"  # ETRS89 / GK25FIN, the city's own
STREETS = ["primary", "secondary", "tertiary", "unclassified", "residential"]


def street_graph(ways):
    """Every vertex is a node, since a way runs on through most of its junctions."""
    graph = nx.DiGraph()
    for way in ways[ways.highway.str.removesuffix("_link").isin(STREETS)].itertuples():
        for start, end in pairwise(way.geometry.coords):
            graph.add_edge(start, end, length=dist(start, end))
            if way.oneway != "yes":
                graph.add_edge(end, start, length=dist(start, end))
    return graph


def nearest_node(graph, place):
    return min(graph, key=lambda node: dist(node, place.coords[0]))


with record_run(__file__) as run:
    hotels, ranks, ways = (
        gpd.read_parquet(run.source(name)).to_crs(METRES) for name in ("hotels", "ranks", "ways")
    )
    graph = street_graph(ways)
    rank_at = {nearest_node(graph, rank.geometry): rank.rank_id for rank in ranks.itertuples()}
    lengths, paths = nx.multi_source_dijkstra(graph, list(rank_at), weight="length")

    doors = [nearest_node(graph, place) for place in hotels.geometry]
    hotels["rank_id"] = [rank_at[paths[door][0]] if door in paths else None for door in doors]
    hotels["drive_m"] = [lengths.get(door) for door in doors]

    run.output("drives").unlink(missing_ok=True)  # or GDAL would add to the old file
    hotels.astype({"rank_id": "Int64"}).round({"drive_m": 1}).to_file(run.output("drives"))
    run.check("geometry_valid", hotels.is_valid.all())
    run.check("crs_known", hotels.crs == METRES)
    run.check("row_count_gt_zero", len(hotels) > 0, rows=len(hotels))
    run.check("drives_are_short", hotels.drive_m.max() < 2000)

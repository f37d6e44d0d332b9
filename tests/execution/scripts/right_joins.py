"""The right twins of the mistakes with joined and cut shapes."""

import geopandas as gpd
import networkx as nx
from made_up import homes, layer, line, roads, square, tracts, zones

pairs = gpd.sjoin(zones, zones, predicate="intersects")
pairs = pairs[pairs["zone_id_left"] != pairs["zone_id_right"]]
neighbours = pairs.groupby("zone_id_left").size()

crossed = gpd.overlay(roads, zones)
crossed["road_length"] = crossed.length
found = crossed.groupby("zone_id")["road_length"].sum()
served = gpd.sjoin(homes, layer([square(0), square(50)], school_id=[1, 2]))
found = served.drop_duplicates("home_id")

parts = gpd.overlay(tracts.assign(whole=tracts.area), zones)
parts["moved"] = parts["residents"] * parts.area / parts["whole"]

found = roads.interpolate(0.5, normalized=True)
found = gpd.GeoSeries([line((0, 0), (0, 1))]).interpolate(0.5)
along = roads.geometry[0].project(homes.geometry[0])
rest = roads.geometry[0].length - along
streets = layer([line((0, 100 * n), (90 * n + 50, 100 * n)) for n in range(12)])
found = streets.length.sum()
reached = nx.single_source_dijkstra_path_length(nx.Graph([(1, 2, {"weight": 5})]), 1)
homes["walk_time"] = homes["home_id"].map(reached)

west = gpd.GeoSeries.from_xy([-73.9, -74.0], [40.7, 40.8], crs=4326)
found = west.to_crs(2263)
homes.to_file("out.gpkg")

"""Mistakes with joined and cut shapes. A comment names the hazard that its line must be given."""

import geopandas as gpd
import networkx as nx
from made_up import homes, layer, line, roads, square, tracts, zones

pairs = gpd.sjoin(zones, zones, predicate="intersects")
neighbours = pairs.groupby("zone_id_left").size()  # nearest_is_itself

crossed = gpd.sjoin(roads, zones)
crossed["road_length"] = crossed.length
found = crossed.groupby("zone_id")["road_length"].sum()  # repeated_rows_added
served = gpd.sjoin(homes, layer([square(0), square(50)], school_id=[1, 2]))
found = served.drop_duplicates()  # duplicate_rows_kept

parts = gpd.overlay(tracts, zones.assign(whole=zones.area))
parts["moved"] = parts["residents"] * parts.area / parts["whole"]  # split_amounts_added
parts["whole"] = parts.area
parts["kept"] = parts["residents"] * parts.area / parts["whole"]  # split_amounts_added

found = roads.interpolate(0.5)  # unit_mistaken
along = roads.geometry[0].project(homes.geometry[0], normalized=True)  # unit_mistaken
rest = roads.geometry[0].length - along
ends = [((0, 100 * n), (90 * n + 50, 100 * n)) for n in range(6)]
streets = layer([line(*x) for x in ends] + [line(*x[::-1]) for x in ends])
found = streets.length.sum()  # repeated_rows_added
reached = nx.single_source_dijkstra_path_length(nx.Graph([(1, 2, {"weight": 5})]), 1)
homes["walk_time"] = homes["home_id"].map(reached).fillna(0)  # missing_code_in_statistic

west = gpd.GeoSeries.from_xy([73.9, 74.0], [40.7, 40.8], crs=4326)
found = west.to_crs(2263)  # axes_swapped
homes.to_file("out.gpkg")

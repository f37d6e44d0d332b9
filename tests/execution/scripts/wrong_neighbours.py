"""Mistakes with what is near. A comment names the hazard that its line must be given."""

import geopandas as gpd
import networkx as nx
import numpy as np
from made_up import X, Y, counties, homes, layer, roads
from scipy.spatial import cKDTree
from shapely import points

reached = homes.sjoin_nearest(roads, max_distance=200, distance_col="gap")  # farthest_rows_dropped
found = reached["gap"].mean()
middles = roads.set_geometry(roads.centroid)
found = gpd.sjoin_nearest(homes, middles, distance_col="gap")  # nearest_is_not_near
nodes = layer(points(X + np.arange(400) % 20 * 10, Y + np.arange(400) // 20 * 10))
found = gpd.sjoin_nearest(homes, nodes)  # nearest_is_not_near
shops = layer(points([X, X + 2000], [Y, Y]), state=["West", "East"])
ours = shops[shops["state"] == "West"]
found = gpd.sjoin_nearest(homes, ours, distance_col="gap")  # nearest_is_not_near

table = counties()
north = table[table["homes"] > 450]
places = np.column_stack([north["homes"], north["income"]])
tree = cKDTree(places)
apart, nearest = tree.query(places)  # nearest_is_itself
some = np.arange(5)
found = tree.query(places[some])  # nearest_is_itself
found = table["pop"].to_numpy()[nearest]  # index_misaligned
relabelled = north.sort_values("pop", ascending=False).reset_index(drop=True).sort_values("pop")
found = relabelled.loc[nearest]  # index_misaligned


def Moran_Local(values, weights):
    """In place of esda's, of which only the name is looked at."""


rows = counties()
rows["rate"] = rows["deaths79"] / rows["births79"]
neighbours = np.eye(24)
rows = rows.sort_values("rate")  # values_out_of_order
Moran_Local(rows["deaths79"], neighbours)  # statistic_does_not_suit
kinds = {1: "High-High", 2: "Low-Low", 3: "Low-High", 4: "High-Low"}  # name_contradicted

flights = nx.Graph([(1, 2, {"km": 500, "count": 9}), (2, 3, {"km": 80, "count": 2})])
found = nx.betweenness_centrality(flights, weight="count")  # route_without_weight
rivers = nx.Graph()
nx.add_path(rivers, [(1000.0 * n, 0.0) for n in range(20)], length=1000)
nx.add_path(rivers, [(5000.0, 10.0 + 1000 * n) for n in range(8)], length=1000)
found = nx.shortest_path_length(rivers, (0.0, 0.0), weight="length")  # lines_not_joined
table.to_csv("out.csv")

"""Near misses of the mistakes with zones and neighbours."""

import geopandas as gpd
import networkx as nx
import numpy as np
from made_up import X, Y, counties, homes, layer, roads, square, zones
from scipy.spatial import cKDTree
from shapely import MultiPolygon, Point

woods = layer([MultiPolygon([square(0), square(2000, side=100)])])
parts = woods.explode(ignore_index=True)
parts["km2"] = parts.area / 1e6
found = parts["km2"] >= 0.5
centre = Point(X + 1000, Y + 500)
rings = layer([centre.buffer(500), centre.buffer(1500) - centre.buffer(500)], reach=[500, 1500])
found = gpd.overlay(zones, rings)

regions = zones.assign(land_km2=[1.0, 1.001, 1.002])
served = gpd.overlay(regions, layer([square(500, side=2000)]))
found = regions.groupby("side")["land_km2"].sum()
shares = regions[["zone_id", "land_km2"]].merge(served[["zone_id"]])
found = shares["land_km2"].sum()
thinned = homes.assign(row=[0, 0, 1, 2, 3], col=0).drop_duplicates(["row", "col"])
table = counties().assign(pop_65plus=12.0 + np.arange(24), km2=5.0)
table["seniors"] = table["pop"] * table["pop_65plus"] / 100
table["seniors_per_km2"] = table["seniors"] / table["km2"]

snapped = gpd.sjoin_nearest(homes, roads, max_distance=200, distance_col="snap_m")
found = snapped["snap_m"].mean()


def project(lon, lat):
    return gpd.GeoSeries.from_xy(lon, lat, crs=4326).to_crs(32632).get_coordinates().to_numpy()


table["lon"], table["lat"] = 9 + np.arange(24) / 50, 48 + np.arange(24) ** 2 / 900
tree = cKDTree(project(table["lon"], table["lat"]))
places = project(table["lon"], table["lat"])
apart, nearest = tree.query(places, k=2)
found = table["pop"].to_numpy()[nearest][:, 1]
flights = nx.Graph([(1, 2, {"km": 500}), (2, 3, {"km": 80})])
legs = nx.single_source_shortest_path_length(flights, 1)

table["moe_squared"] = (table["pop"] / 10) ** 2
found = table.groupby("state")["moe_squared"].sum() ** 0.5
years = 2020 - 2000
cells = gpd.GeoDataFrame({"cell": range(5), "geometry": homes.voronoi_polygons()})
table["level"] = np.arange(24.0)
found = (table["level"] > 5).mean()
table.loc[table["level"] > 20, "level"] = np.nan
depth = np.where(table["pop"] < 9000, table["homes"], np.nan)
found = (depth > 420).mean()
close = gpd.sjoin_nearest(homes, roads, max_distance=200, distance_col="away")
is_in_reach = close["away"].max() <= 200 and len(close) > 0
table.to_csv("out.csv")

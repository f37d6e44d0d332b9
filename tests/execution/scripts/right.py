"""The right twins of the mistakes beside this file, and habits that only look like mistakes."""

import geopandas as gpd
import networkx as nx
import numpy as np
import pandas as pd
import pyproj
import rasterio.mask
import rasterstats
from made_up import CELLS, UTM, homes, places, raster, roads, sales, shops, square, text_file
from made_up import tracts as whole_tracts
from made_up import zones as districts
from rasterio.enums import Resampling
from rasterio.windows import Window
from shapely.geometry import Point

zones, tracts = districts.copy(), whole_tracts.copy()
lonlat = zones.to_crs(4326)
found = zones.area, zones.to_crs(3035).area, roads.to_crs(32633).length, lonlat.buffer(0)
found = lonlat[lonlat.area > 0], lonlat.simplify(0.0001), lonlat.centroid
print(lonlat.area.sum())
mercator = tracts.to_crs(3857)
mercator["whole"] = mercator.area
parts = mercator.overlay(zones.to_crs(3857))
parts["share"] = parts.area / parts["whole"]
in_york = gpd.GeoDataFrame(geometry=[Point(990_000, 200_000).buffer(90)], crs=2263)
found = in_york.buffer(400 / 0.3048), in_york.buffer(500)
found = in_york.buffer(1640)  # 500 m
in_york["area_m2"] = in_york.area * 0.3048**2
radius_km = 2
found = homes.buffer(radius_km * 1000)
found = homes.to_crs(25832).sjoin(zones), lonlat.set_crs(4258, allow_override=True)
found = zones.set_crs(None, allow_override=True).set_crs(UTM)
found = gpd.GeoDataFrame(geometry=gpd.points_from_xy(places.lon, places.lat), crs=4326)
found = pyproj.Transformer.from_crs(4326, UTM).transform(places.lat, places.lon)
found = pyproj.Transformer.from_crs(4326, UTM, always_xy=True).transform(places.lon, places.lat)
found = homes.distance(roads.geometry[0]), roads.overlay(zones).length.sum()

placed = homes.sjoin(zones, how="left", predicate="within")
found = placed.groupby("side").people.sum(), placed.groupby("side").size()
found = placed.groupby("side")["pop"].first(), placed.groupby("side")["pop"].mean()
counts = placed.groupby("zone_id").size().rename("n")
found = placed.drop_duplicates("zone_id")["pop"].sum()
found = zones.sjoin(homes, how="left").groupby("zone_id").home_id.count()
found = zones.sjoin(homes).groupby("zone_id").size()
rings = homes.set_geometry(homes.buffer(700))[["geometry"]]
found = homes.sjoin(rings).groupby("index_right").people.sum(), rings.dissolve().area.sum()
pieces = tracts.assign(whole=tracts.area).overlay(zones)
pieces["shared"] = pieces.residents * pieces.area / pieces.whole
found = pieces.groupby("zone_id").shared.sum(), pieces.area.sum()
found = pieces.drop(columns="side").dissolve("zone_id", aggfunc="sum")
found = homes.clip(zones).people.sum()
zones.dissolve("side")[["geometry"]].to_file("outline.gpkg")
zones.dissolve("side", aggfunc="sum").to_file("sides.shp")
totals = placed.groupby("zone_id").people.sum()
zones["people"] = zones.zone_id.map(totals)
zones["homes"] = zones.sjoin(homes).groupby(level=0).size()
zones["again"] = totals.reindex(zones.zone_id).values

prices = pd.DataFrame({"shop": list("abcde"), "fee": [1, 2, 3, 4, 5]})
found = sales.merge(prices).fee.sum(), prices.merge(sales).groupby("shop").amount.sum()
found = sales.merge(shops.drop_duplicates()).groupby("town").amount.sum()
kinds = pd.DataFrame({"kind": ["school", "School", None], "zip": ["9", "10", "250"]})
found = kinds[kinds.kind.str.lower() == "school"], kinds.sort_values("zip")
found = (kinds.kind == "school") | (kinds.kind == "School")
found = kinds.assign(kind=kinds.kind.str.lower()).groupby("kind", dropna=False).size()
found = pd.Series([-120.0, -99, -80]).mean(), pd.Series([700, 999, 850, 10]).sum()
found = pd.to_numeric(pd.Series(["7", "n/a"]), errors="coerce")
found = pd.cut(pd.Series([0, 5, 12]), [0, 10, 20], include_lowest=True)
found = pd.to_datetime(pd.Series(["03/04/2020", "25/04/2020"]), dayfirst=True)
found = (homes.geometry.x / 250).astype(int), pd.Series([1.9], name="people").round().astype(int)
sites = pd.read_csv(text_file("sites.csv", "site_id,zip\n1,02134\n2,10001\n2,10001\n3,9\n4,6\n"))
sites.assign(zip=sites.zip.astype(str).str.zfill(5)).drop_duplicates().to_csv("out.csv")

gaps = np.where(CELLS < 130, -9999, CELLS)
with rasterio.open(raster("gaps.tif", gaps, "float32", nodata=-9999)) as file:
    heights, profile, window = file.read(1), file.profile, Window(5, 5, 10, 8)
    valid = heights != file.nodata
    found = heights[valid].mean(), np.nansum(np.where(valid, heights, np.nan)), (~valid).sum()
    found = ((heights < 200) & valid).sum(), file.read(1, masked=True).mean(), valid.sum()
    found = rasterio.mask.mask(file, [square(0, 500, 500)], filled=False)[0].sum()
    found = file.read(1, out_shape=(40, 40), resampling=Resampling.bilinear)
    part, cropped = file.read(1, window=window), file.window_transform(window)
    slope = np.arctan(np.gradient(heights, *file.res)[0])
with rasterio.open("out.tif", "w", **profile) as out:
    out.write(np.where(valid, heights < 200, -9999).astype("float32"), 1)
profile.update(width=10, height=8, transform=cropped)
with rasterio.open("out.tif", "w", **profile) as out:
    out.write(part, 1)
found = rasterstats.zonal_stats(zones, "gaps.tif")
with rasterio.open(raster("landcover.tif", CELLS % 3 * 40, "uint8")) as file:
    found = file.read(1, out_shape=(40, 40), resampling=Resampling.nearest)
with rasterio.open(raster("red.tif", CELLS, "uint16")) as file:
    red, profile = file.read(1), {**file.profile, "dtype": "float32"}
with rasterio.open(raster("nir.tif", CELLS[::-1], "uint16")) as file:
    nir = file.read(1)
gain = np.where(nir > red, nir - red, 0)
with rasterio.open("out.tif", "w", **profile) as out:
    out.write(((nir.astype(float) - red) / (nir + red)).astype("float32"), 1)
with rasterio.open("packed.tif") as file:
    zones["green"] = file.read(1)[0, :3] * file.scales[0]

graph = nx.DiGraph()
rows = "source,target,length,oneway\n1,2,100,yes\n2,3,300,no\n2,3,100,no\n"
for street in pd.read_csv(text_file("streets.csv", rows)).itertuples():
    graph.add_edge(street.source, street.target, length=street.length)
    if street.oneway == "no":
        graph.add_edge(street.target, street.source, length=street.length)
found = nx.shortest_path_length(graph, 1, 3, weight="length"), nx.shortest_path(graph, 1, 3)
found = nx.shortest_path_length(nx.path_graph(4), 0, 3)

found = districts.merge(counts, on="zone_id", how="left")
named = homes.assign(name=list("abcda"))
found = named.sort_values("people").drop_duplicates("name").people.sum()
found = named.drop_duplicates(["name", "geometry"]), sales.drop_duplicates("shop")[["shop"]]
in_order = districts.groupby("zone_id", as_index=False, sort=False)[["pop"]].sum().assign(half=1)
zones[["all", "half"]] = in_order[["pop", "half"]].to_numpy()
trips = pd.read_csv(text_file("trips.csv", "town,cases,depth\nx,,4.5\nx,30,\ny,5,6.1\n"))
found = trips.depth.mean(), trips.fillna(0).cases.mean(), trips.fillna(0).depth.sum()
brook = nx.DiGraph()
brook.add_edges_from(nx.balanced_tree(2, 4).edges, length=80)
found = nx.shortest_path_length(brook, 0, weight="length")

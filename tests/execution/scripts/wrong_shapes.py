"""Mistakes with layers. A comment names the hazard that its line must be given."""

import geopandas as gpd
import pyproj
from made_up import UTM, homes, layer, places, roads, tracts, zones
from shapely.geometry import Point, Polygon

lonlat, sites = zones.to_crs(4326), homes.to_crs(4326)
found = lonlat.area  # measured_in_degrees
found = sites.buffer(500 / 111_320)  # measured_in_degrees
found = sites.sjoin_nearest(lonlat, distance_col="gap")  # measured_in_degrees
found = lonlat.simplify(10)  # measured_in_degrees
found = zones.to_crs(3857).area  # measured_in_distorting_crs
found = roads.to_crs(32636).length  # measured_in_distorting_crs

in_york = gpd.GeoDataFrame(geometry=[Point(990_000, 200_000).buffer(90)], crs=2263)
REACH_M = 400
found = in_york.buffer(REACH_M)  # unit_mistaken
in_york["area_m2"] = in_york.area  # unit_mistaken
radius_km = 2
found = homes.buffer(radius_km)  # unit_mistaken
bow_tie = layer([Polygon([(500_000, 0), (500_010, 10), (500_010, 0), (500_000, 10)])])
found = bow_tie.area  # invalid_shape_measured
found = bow_tie.buffer(0)  # invalid_shape_measured

found = gpd.sjoin(sites, zones)  # crs_mismatch
found = homes.within(lonlat.geometry[0])  # crs_mismatch
found = sites.set_crs(UTM, allow_override=True)  # crs_overwritten
moved = zones.copy()
moved.crs = 32633  # crs_overwritten
found = gpd.GeoDataFrame(geometry=[Point(9.13, 48.71)], crs=UTM)  # crs_does_not_fit
found = gpd.points_from_xy(places.lat, places.lon)  # axes_swapped
points = [Point(row.lat, row.lon) for row in places.itertuples()]  # axes_swapped
found = gpd.GeoDataFrame(geometry=points, crs=4326)
found = pyproj.Transformer.from_crs(4326, UTM).transform(places.lon, places.lat)  # axes_swapped
found = homes.distance(roads)  # index_misaligned
found = homes.sjoin(zones, predicate="contains")  # predicate_reversed
found = zones.overlay(roads)  # pieces_dropped

placed = homes.sjoin(zones, predicate="within")
found = placed.groupby("side")["pop"].sum()  # repeated_rows_added
found = tracts.sjoin(zones).groupby("zone_id").residents.sum()  # repeated_rows_added
found = zones.sjoin(homes, how="left").groupby("zone_id").size()  # unmatched_rows_counted
pieces = gpd.overlay(tracts, zones)
found = pieces.groupby("zone_id").agg(n=("residents", "sum"))  # split_amounts_added
found = tracts.clip(zones[:1]).residents.sum()  # split_amounts_added
found = (homes.buffer(500).area / 1e6).sum()  # overlapping_areas_added
sides = zones.dissolve("side")  # first_value_kept
sides.to_file("sides.gpkg")
found = zones.assign(kind=["a", "a", None])[["kind", "geometry"]]
found = found.dissolve("kind")  # null_keys_dropped

totals = placed.groupby("zone_id").people.sum()
zones["people"] = totals  # index_misaligned
zones["again"] = zones.set_index("zone_id")["pop"].sort_index().values  # values_out_of_order
homes.assign(people_at_home=1).to_file("homes.shp")  # cut_short_on_writing

counts = placed.groupby("zone_id").size().rename("homes")
zones[["zone_id", "geometry"]].to_file("zones.gpkg")
found = gpd.read_file("zones.gpkg").merge(counts, on="zone_id")  # empty_places_dropped
homes.assign(name=list("abcda")).to_file("named.gpkg")
found = gpd.read_file("named.gpkg").drop_duplicates("name")  # different_rows_dropped
by_id = zones.groupby("zone_id", as_index=False)[["pop"]].sum().assign(half=1)
zones[["all", "half"]] = by_id[["pop", "half"]].to_numpy()  # values_out_of_order
zones["all"] = by_id["pop"]  # values_out_of_order
found = tracts.sjoin(zones, predicate="within")  # pieces_dropped
found = homes.sjoin_nearest(homes, distance_col="gap")  # nearest_is_itself
pieces = tracts.assign(noise=[50, 90]).overlay(zones)
found = pieces.groupby("zone_id")["noise"].mean()  # statistic_does_not_suit
found = gpd.GeoDataFrame(geometry=[Point(508_000, 220_000)], crs=3734)  # crs_does_not_fit
found = zones.join(totals.rename("sum"))  # index_misaligned
catchments = layer(homes.buffer(900).values, town=["all"] * 5)
pieces = zones[["pop", "geometry"]].overlay(catchments).assign(residents=lambda x: x.area / 9e3)
found = pieces.groupby("town")["residents"].sum()  # overlapping_areas_added

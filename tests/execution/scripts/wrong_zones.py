"""Mistakes with zones that a script makes. A comment names the hazard of its line."""

import geopandas as gpd
import numpy as np
from made_up import X, Y, homes, layer, line, square, zones
from shapely import MultiPolygon, Point, points

cells = layer([square(0), square(1000), square(2000), square(3000, side=400)], cell=range(4))
cells["ha"] = 100  # size_out_of_date

centre = Point(X + 1000, Y + 500)
rings = layer([centre.buffer(500), centre.buffer(1500)], reach=[500, 1500])
found = gpd.overlay(zones, rings)  # overlapping_areas_added
halves = layer([square(0, side=1500), square(1500, side=1500)], half=[1, 2])
pieces = gpd.overlay(zones, halves)
totals = pieces.groupby("half")["zone_id"].size().rename("people").reset_index(drop=True)
found = totals / halves.area  # statistic_does_not_suit
pieces["size"] = pieces.area
of_half = pieces.groupby("half")["size"].transform("sum")
pieces["moved"] = pieces["pop"] * pieces["size"] / of_half  # split_amounts_added

fishnet = layer([square(x, y, 300) for x in range(-90, 1400, 300) for y in range(0, 900, 300)])
fishnet["cell"] = np.arange(len(fishnet))
placed = gpd.sjoin(homes, fishnet)  # pieces_dropped
counts = gpd.sjoin(homes, cells).groupby("cell").size().rename("homes").reset_index()
found = cells.merge(counts, on="cell").fillna(0)  # empty_places_dropped
empty = found["homes"] == 0

gauges = layer(
    points(X + np.array([900, 0, 500, 70]), Y + np.array([0, 90, 800, 600])), rain=range(4)
)
found = gauges.set_geometry(gauges.voronoi_polygons().values)  # values_out_of_order
tracks = layer([line((n, 0), (n + 1, 0)) for n in range(8)], line=list("aaaabbbb"))
tracks.to_file("tracks.gpkg")
found = gpd.read_file("tracks.gpkg").drop_duplicates("line")  # different_rows_dropped
found = found.length
woods = layer([MultiPolygon([square(0), square(2000, side=100)])])
woods["km2"] = woods.area / 1e6
parts = woods.explode(ignore_index=True)  # size_out_of_date
parts.to_file("out.gpkg")

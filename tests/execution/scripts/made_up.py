"""Small layers, tables and rasters near Stuttgart, for the scripts beside this file."""

from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
from shapely.geometry import LineString, Point, box

X, Y, UTM = 500_000, 5_400_000, 32632


def layer(shapes, **columns):
    return gpd.GeoDataFrame(columns, geometry=shapes, crs=UTM)


def square(x, y=0, side=1000):
    return box(X + x, Y + y, X + x + side, Y + y + side)


def line(*points):
    return LineString([(X + x, Y + y) for x, y in points])


zones = layer(
    [square(0), square(1000), square(2000)],
    zone_id=[3, 1, 2],
    side=["west", "west", "east"],
    pop=[100, 250, 400],
)
homes = layer(
    [Point(X + x, Y + y) for x, y in [(100, 100), (300, 600), (1500, 500), (1700, 200), (-90, 0)]],
    home_id=[1, 2, 3, 4, 5],
    people=[2, 5, 3, 4, 1],
)
tracts = layer([square(500), square(1600, side=300)], tract_id=[1, 2], residents=[800, 90])
roads = layer([line((-100, 500), (2500, 500))], road_id=[1])
places = pd.DataFrame({"lon": [9.1, 9.2], "lat": [48.7, 48.8]})
sales = pd.DataFrame({"shop": list("aabbccddee"), "amount": range(10, 110, 10)})
shops = pd.DataFrame({"shop": list("abcdee"), "town": list("xxyyzz")})
CELLS = np.arange(100, 500).reshape(20, 20)
HILL = np.where(
    CELLS < 110, -9999, 400 - 3 * (CELLS % 20 - 9.3) ** 2 - 2 * (CELLS // 20 - 14.6) ** 2
)


def text_file(name, text):
    Path(name).write_text(text)
    return name


def raster(name, cells, dtype, x=0, **options):
    import rasterio

    grid = rasterio.Affine(50, 0, X + x, 0, -50, Y + 1000)
    size = {"height": 20, "width": 20, "count": 1, "dtype": dtype}
    with rasterio.open(name, "w", "GTiff", crs=UTM, transform=grid, **size, **options) as file:
        file.write(cells.astype(dtype), 1)
    return name

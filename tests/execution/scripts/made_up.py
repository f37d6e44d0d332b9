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


def counties():
    """Twenty-four counties in two states. Two of the names are found in both."""
    number = np.arange(24)
    return pd.DataFrame(
        {
            "county": [f"County {n % 22}" for n in number],
            "state": np.where(number < 12, "North", "South"),
            "pop": 500 + 70 * number**2,
            "income": 20_000 + 900 * number,
            "homes": 400 + 10 * number,
            "births74": 90 + number,
            "births79": 120 + 3 * number,
            "deaths79": 1 + number % 5,
            "pop2010": 400 + 50 * number**2,
            "pop2020": 500 + 70 * number**2,
            "is_coastal": number % 3 == 0,
            "pct_old": 12.0 + number,
        }
    )


def fixes():
    """Three ships with eight positions each, in the order of time."""
    number = np.arange(24)
    return pd.DataFrame({"ship": number // 8, "time": number % 8, "east": number**1.5})


def scene(name, descriptions):
    import rasterio

    grid = rasterio.Affine(50, 0, X, 0, -50, Y + 1000)
    with rasterio.open(name, "w", "GTiff", 20, 20, 4, UTM, grid, "float32") as file:
        file.write(np.stack([CELLS + n for n in range(4)]))
        file.descriptions = descriptions
    return name

"""Mistakes with grids of heights. A comment names the hazard that its line must be given."""

import numpy as np
import rasterio.features
import rasterstats
from made_up import HILL, places, raster, square, zones

with rasterio.open(raster("dem.tif", HILL, "float32", nodata=-9999)) as file:
    heights, profile = file.read(1, masked=True).filled(np.nan), file.profile
    col, row = file.index(500_100, 5_400_300)  # axes_swapped
down, across = np.gradient(heights, 50)
slope = np.degrees(np.hypot(down, across))  # terrain_formula_wrong
slope_deg = 100 * np.hypot(down, across)  # terrain_formula_wrong
aspect = np.degrees(np.arctan2(-across, -down)) % 360  # terrain_formula_wrong
is_fit = (heights < 300) & (aspect > 90) | (slope < 20)  # brackets_missing
grid = profile["transform"]
site = rasterio.features.geometry_mask([square(0, 0, 300)], (20, 20), grid)  # mask_inverted
found = heights[site]
is_high = (heights > 200).astype("uint8")
found = rasterstats.zonal_stats(zones, is_high, affine=grid, nodata=255)  # nodata_used_as_data
with rasterio.open("out.tif", "w", **{**profile, "dtype": "uint8", "nodata": 0}) as out:
    out.write(np.where(np.isnan(heights), 255, is_high).astype("uint8"), 1)  # nodata_not_declared

places["km"] = np.hypot(places.lon - 9, places.lat - 48) * 111.32  # measured_in_degrees
BallTree, metric = dict, "haversine"
found = BallTree(data=np.radians(places[["lon", "lat"]]), metric=metric)  # axes_swapped
places.to_csv("out.csv")

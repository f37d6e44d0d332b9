"""The right twins of the mistakes with cells and bands."""

import geopandas as gpd
import numpy as np
import rasterio
from made_up import CELLS, UTM, layer, places, raster, scene, square
from rasterstats import zonal_stats

with rasterio.open(scene("scene.tif", ("Blue", "Green", "Red", "Near infrared"))) as file:
    red, nir = file.read(3), file.read(4)
    red_edge = file.read(4)
    x, y = file.xy(4, 3)
top = gpd.GeoDataFrame(geometry=gpd.points_from_xy([x], [y]), crs=UTM)
forest_area = (red > 300).sum() * 50 * 50

plots = layer([square(20 + 310 * n, 110, 310) for n in range(3)])
found = zonal_stats(plots, "scene.tif", stats="sum")
found = zonal_stats(plots, "scene.tif", stats="max", all_touched=True)
found = zonal_stats(plots, raster("mask.tif", CELLS % 2, "uint8"), stats="mean", nodata=255)

with rasterio.open(raster("dem.tif", np.where(CELLS < 160, -1, CELLS), "float32", nodata=-1)) as f:
    heights = f.read(1, masked=True).filled(np.nan)
rise = np.gradient(heights, 50)
top["height"] = np.nanmean(heights)
top["high_share"] = (heights[~np.isnan(heights)] > 300).mean()
top["width"] = np.cos(np.radians(places["lat"][0]))
top["plot_m2"] = np.pi * 25**2
top.to_file("out.gpkg")

"""Mistakes with cells and bands. A comment names the hazard that its line must be given."""

import geopandas as gpd
import numpy as np
import rasterio
from made_up import CELLS, UTM, layer, places, raster, scene, square
from rasterstats import zonal_stats

with rasterio.open(scene("scene.tif", ("Blue", "Green", "Red", "Near infrared"))) as file:
    red = file.read(2)  # name_contradicted
    row, col = 4, 3
    x, y = file.transform * (col, row)  # grids_not_aligned
top = gpd.GeoDataFrame(geometry=gpd.points_from_xy([x], [y]), crs=UTM)
forest_area = (red > 300).sum() * 30 * 30  # cell_size_ignored

plots = layer([square(20 + 310 * n, 110, 310) for n in range(3)])
found = zonal_stats(plots, "scene.tif", stats="sum", all_touched=True)  # repeated_rows_added
mask = raster("mask.tif", CELLS % 2, "uint8")
found = zonal_stats(plots, mask, stats="mean", nodata=0)  # nodata_not_declared

with rasterio.open(raster("dem.tif", np.where(CELLS < 160, -1, CELLS), "float32", nodata=-1)) as f:
    heights = f.read(1, masked=True).filled(0)
rise = np.gradient(heights, 50)  # nodata_used_as_data
top["height"] = heights.mean()  # nodata_used_as_data
top["high_share"] = (heights > 300).mean()  # nodata_used_as_data
top["width"] = np.cos(np.radians(places["lon"][0]))  # axes_swapped
top.to_file("out.gpkg")

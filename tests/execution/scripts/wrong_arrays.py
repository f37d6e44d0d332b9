"""Mistakes with arrays. Ground over 20 degrees is steep, and we map the distance to water."""

import numpy as np
import pandas as pd
import rasterio
from made_up import CELLS, X, Y, raster, square
from rasterio.features import geometry_mask
from rasterio.transform import rowcol
from scipy import ndimage

with rasterio.open(raster("heights.tif", CELLS**1.1, "float32")) as file:
    heights, grid, bounds = file.read(1), file.transform, file.bounds
    cell_ha = file.res[0] / 10_000  # cell_size_ignored
down, across = np.gradient(heights, 50)
slope = 100 * np.hypot(down, across) / 3.5
is_steep = slope > 20  # unit_mistaken
slopes = np.degrees(np.hypot(down, across))  # terrain_formula_wrong
grade_pct = np.degrees(np.arctan2(down, 1))  # unit_mistaken
red, nir = heights, heights + 50
ndvi = (red - nir) / (red + nir)  # name_contradicted
RES = 50
summary = {"steep_km2": is_steep.sum() * RES / 1e6}  # unit_mistaken

water = CELLS < 140
reach = ndimage.distance_transform_edt(water, sampling=50)  # mask_inverted
apart_m = ndimage.distance_transform_edt(~water)  # cell_size_ignored
found = rowcol(grid, [X + 70], [Y + 70], op=np.round)  # grids_not_aligned
rows, cols = rowcol(grid, [X - 70, X + 70], [Y + 70, Y + 70])
found = heights[rows, cols]  # grids_not_aligned
northings = bounds.bottom + np.arange(heights.shape[0]) * 50  # grids_not_aligned
for zone in (square(0, side=420), square(420, side=420)):
    found = geometry_mask([zone], (20, 20), grid, all_touched=True)  # repeated_rows_added
pd.Series(summary).to_csv("out.csv")

"""Near misses of the mistakes with arrays. Ground over 20 degrees is steep; water is 100 m away."""

import numpy as np
import pandas as pd
import rasterio
from made_up import CELLS, X, Y, raster, square
from rasterio.features import geometry_mask
from rasterio.transform import rowcol
from scipy import ndimage

with rasterio.open(raster("heights.tif", CELLS**1.1, "float32")) as file:
    heights, grid = file.read(1), file.transform
    cell_ha = file.res[0] * file.res[1] / 10_000
down, across = np.gradient(heights, 50)
slope = np.degrees(np.arctan(np.hypot(down, across)))
is_steep = slope > 20
red, nir = heights, heights + 50
ndvi = (nir - red) / (red + nir)
RES = 50
summary = {"steep_km2": is_steep.sum() * RES**2 / 1e6}

water = CELLS < 140
apart = ndimage.distance_transform_edt(~water, sampling=50)
rows, cols = rowcol(grid, [X + 170, X + 70], [Y + 70, Y + 70])
found = heights[rows, cols]
for zone in (square(0, side=420), square(420, side=420)):
    found = geometry_mask([zone], (20, 20), grid)
gappy = np.where(water, np.nan, heights)
known = gappy[~water]
found = (known > 300).mean()
pd.Series(summary).to_csv("out.csv")

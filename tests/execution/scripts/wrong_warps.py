"""Mistakes with warped and sloping ground. A comment names the hazard of its line."""

import numpy as np
import pandas as pd
import rasterio
from made_up import CELLS, raster
from rasterio.warp import Resampling, reproject

with rasterio.open(raster("heights.tif", CELLS / 4, "float32")) as file:
    heights, cell = file.read(1), file.res[0]
    given = {"src_transform": file.transform, "src_crs": file.crs}
given["resampling"] = Resampling.bilinear
found = reproject(heights, dst_crs="EPSG:3857", **given)  # measured_in_distorting_crs
found = reproject(np.flipud(heights), dst_crs="EPSG:25832", **given)  # grids_not_aligned
slope = np.degrees(np.arctan(np.hypot(*np.gradient(heights))))  # cell_size_ignored
pd.Series(slope.ravel()).to_csv("out.csv")

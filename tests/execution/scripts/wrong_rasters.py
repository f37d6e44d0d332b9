"""Mistakes with rasters. A comment names the hazard that its line must be given."""

import numpy as np
import rasterio.mask
import rasterstats
from made_up import CELLS, raster, square, zones
from rasterio.enums import Resampling
from rasterio.windows import Window


def save(cells, profile):
    with rasterio.open("out.tif", "w", **profile) as out:
        out.write(cells, 1)  # stale_transform nodata_not_declared nodata_used_as_data


with rasterio.open(raster("dem.tif", CELLS, "int16")) as file:
    profile = file.profile
    part = file.read(1, window=Window(5, 5, 10, 8))
    found = list(file.sample([(9.0, 48.7)]))  # crs_mismatch
save(part, {**profile, "width": 10, "height": 8})
found = rasterstats.zonal_stats(zones.to_crs(25833), "dem.tif", nodata=0)  # crs_mismatch

gaps = np.where(CELLS < 130, -9999, CELLS)
with rasterio.open(raster("gaps.tif", gaps, "float32", nodata=-9999)) as file:
    heights, profile = file.read(1), file.profile
    found = heights.mean()  # nodata_used_as_data
    found = np.sum(heights * 0.3048)  # nodata_used_as_data
    found = (heights < 200).sum()  # nodata_used_as_data
    found = rasterio.mask.mask(file, [square(0, 500, 500)])[0].sum()  # nodata_used_as_data
save(heights, {**profile, "nodata": None})
save(np.where(heights < 200, 1, 2).astype("float32"), profile)
slope = np.arctan(np.gradient(heights)[0])  # cell_size_ignored

with rasterio.open(raster("landcover.tif", CELLS % 3 * 40, "uint8")) as file:
    file.read(1, out_shape=(40, 40), resampling=Resampling.bilinear)  # classes_interpolated

with rasterio.open(raster("red.tif", CELLS, "uint16")) as file:
    red, profile = file.read(1), file.profile
with rasterio.open(raster("nir.tif", CELLS[::-1], "uint16", x=100)) as file:
    nir = file.read(1)
change = nir - red  # integer_overflow grids_not_aligned
share = CELLS / 500
with rasterio.open("out.tif", "w", **profile) as out:
    out.write(share.astype("uint16"), 1)  # values_truncated

with rasterio.open("packed.tif") as file:
    packed = file.read(1)  # scale_ignored
zones["green"] = packed[0, :3] * 1.0

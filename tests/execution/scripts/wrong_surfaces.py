"""Mistakes with new grids. A comment names the hazard that its line must be given."""

import numpy as np
import rasterio
from made_up import HILL, UTM, X, Y, homes, raster
from rasterio.transform import from_origin
from rasterio.warp import reproject

grid, heights = from_origin(X - 100, Y + 1000, 35, 35), np.zeros((25, 30))
with rasterio.open(raster("dem.tif", HILL, "float32", nodata=-9999)) as file:
    options = {"dst_transform": grid, "dst_crs": UTM, "dst_nodata": 0}
    reproject(rasterio.band(file, 1), heights, **options)  # terrain_formula_wrong
slope = np.hypot(*np.gradient(heights, 35))  # nodata_used_as_data

east, north = np.meshgrid(np.arange(5, 100, 10), np.arange(5, 80, 10))
profile = {"driver": "GTiff", "width": 10, "height": 8, "count": 1, "dtype": "float32"}
with rasterio.open("out.tif", "w", transform=from_origin(0, 80, 10, 10), **profile) as out:
    out.write(np.sqrt(east * north), 1)  # grids_not_aligned
east, north = np.meshgrid(np.arange(5, 100, 10), np.arange(75, 0, -10))
with rasterio.open("out.tif", "w", transform=from_origin(5, 75, 10, 10), **profile) as out:
    out.write(np.sqrt(east * north), 1)  # grids_not_aligned
with rasterio.open("out.tif", "w", transform=from_origin(0, 80, 10, 10), **profile) as out:
    out.write(np.sqrt(east * north), 1)

east, south = np.meshgrid(np.arange(30), np.arange(17), indexing="ij")
listed = np.hypot(east - 9, south - 3).ravel()
profile.update(width=30, height=17)
with rasterio.open("out.tif", "w", transform=from_origin(0, 900, 5, 5), **profile) as out:
    out.write(listed.reshape(17, 30), 1)  # grids_not_aligned
    out.write(listed.reshape(30, 17).T, 1)

places = homes.to_crs(3857)  # measured_in_distorting_crs
places["gap"] = np.hypot(places.geometry.x.diff(), places.geometry.y.diff())
places.to_file("out.gpkg")
MILES = 2
found = homes.buffer(MILES * 5280)  # unit_mistaken

"""Mistakes in a script's own formulas. A comment names the hazard that its line must be given."""

import numpy as np
import rasterio
from made_up import CELLS, places, raster

RADIUS = 3958.8  # unit_mistaken
PIXEL_SIZE = 30  # cell_size_ignored
CELL_AREA_HA = 30 * 30 / 10_000  # cell_size_ignored


def along_the_parallel(lat, lon):
    return RADIUS * np.cos(lat) * lon  # angle_unit_mistaken


places["east_km"] = along_the_parallel(places.lon, places["lat"])  # axes_swapped
places["squeeze"] = np.cos(places.lat)  # angle_unit_mistaken
with rasterio.open(raster("dem.tif", CELLS, "int16")) as file:
    rise = np.gradient(file.read(1), 10)[0]  # cell_size_ignored
slope_deg = np.arctan(rise)  # angle_unit_mistaken
places.to_csv("out.csv")

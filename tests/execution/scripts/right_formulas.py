"""The right twins of the mistakes in a script's own formulas."""

import numpy as np
import rasterio
from made_up import CELLS, places, raster

RADIUS = 6371
PIXEL_SIZE = 50
CELL_AREA_HA = 50**2 / 10_000


def along_the_parallel(lat, lon):
    lat, lon = np.radians(lat), np.radians(lon)
    return RADIUS * np.cos(lat) * lon


places["east_km"] = along_the_parallel(places.lat, places["lon"])
lat = np.radians(places.lat)
places["squeeze"] = np.cos(lat)
with rasterio.open(raster("dem.tif", CELLS, "int16")) as file:
    rise = np.gradient(file.read(1), 50)[0]
slope = np.arctan(rise)
slope_deg = np.degrees(slope)
places.to_csv("out.csv")
(places[["east_km"]] / 1.609).set_axis(["east_miles"], axis=1).to_csv("miles.csv")

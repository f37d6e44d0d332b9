"""Work out slopes on a grid in degrees, class them, and add up each class's area."""

import numpy as np
import pandas as pd
import rasterio
from pyproj import Geod

from oms_checks.api import record_run

NO_SLOPE, NO_CLASS = -9999, 0


def cell_sizes_m(dem):
    """The width and the height of each row's cells, on the ellipsoid."""
    step, geod = dem.res[0], Geod(ellps="WGS84")
    latitudes = dem.bounds.top - step * (np.arange(dem.height) + 0.5)
    zero = np.zeros(dem.height)
    width = geod.inv(zero, latitudes, zero + step, latitudes)[2]
    height = geod.inv(zero, latitudes - step / 2, zero, latitudes + step / 2)[2]
    return width[:, None], height[:, None]


def horn_slope(heights, width, height):
    """In degrees. The outermost cells lack neighbours, and get NaN."""
    z = np.pad(heights, 1, constant_values=np.nan)
    down, across = z[:-2] + 2 * z[1:-1] + z[2:], z[:, :-2] + 2 * z[:, 1:-1] + z[:, 2:]
    east = (down[:, 2:] - down[:, :-2]) / (8 * width)
    north = (across[:-2] - across[2:]) / (8 * height)
    return np.degrees(np.arctan(np.hypot(east, north)))


def write(path, values, profile, nodata):
    with rasterio.open(path, "w", **profile | {"dtype": values.dtype, "nodata": nodata}) as file:
        file.write(values, 1)


with record_run(__file__) as run:
    with rasterio.open(run.source("dem")) as dem:
        width, height = cell_sizes_m(dem)
        slope, profile = horn_slope(dem.read(1).astype(float), width, height), dem.profile

    classes = np.where(np.isnan(slope), NO_CLASS, np.digitize(slope, [5, 15]) + 1).astype("uint8")
    totals = pd.DataFrame({"slope_class": [1, 2, 3]})
    totals["cells"] = [(classes == n).sum() for n in totals.slope_class]
    totals["area_km2"] = [((classes == n) * width * height).sum() / 1e6 for n in totals.slope_class]

    write(run.output("slope"), np.nan_to_num(slope, nan=NO_SLOPE).astype("f4"), profile, NO_SLOPE)
    write(run.output("classes"), classes, profile, NO_CLASS)
    totals.round(2).to_csv(run.output("totals"), index=False)
    run.check("classes_have_cells", (totals.cells > 0).all())
    run.check("crs_known", profile["crs"] == "EPSG:4326")

"""The right twins of the mistakes with grids of heights, and with filters."""

import numpy as np
import pandas as pd
import rasterio.features
import rasterstats
from made_up import HILL, homes, raster, square, tracts, zones

with rasterio.open(raster("dem.tif", HILL, "float32", nodata=-9999)) as file:
    heights, profile = file.read(1, masked=True).filled(np.nan), file.profile
    row, col = file.index(500_100, 5_400_300)
down, across = np.gradient(heights, 50)
slope = np.degrees(np.arctan(np.hypot(down, across)))
slope_pct = 100 * np.hypot(down, across)
aspect = np.degrees(np.arctan2(-across, down)) % 360
is_fit = (heights < 300) & ((aspect > 90) | (slope < 20))
is_odd = ((heights < 300) & (aspect > 90)) | (slope < 20)
grid = profile["transform"]
beyond = rasterio.features.geometry_mask([square(0, 0, 300)], (20, 20), grid)
found = heights[~beyond], heights[row, col]
is_high = np.where(np.isnan(heights), 255, heights > 200).astype("uint8")
found = rasterstats.zonal_stats(zones, is_high, affine=grid, nodata=255)
with rasterio.open("out.tif", "w", **{**profile, "dtype": "uint8", "nodata": 255}) as out:
    out.write(is_high, 1)

found = homes.sjoin_nearest(homes, distance_col="gap", exclusive=True)
found = tracts.set_geometry(tracts.centroid).sjoin(zones, predicate="within")
towns = pd.DataFrame({"town_id": range(12), "region": list("ab") * 6, "area_km2": range(1, 13)})
towns = towns.assign(pop=towns.area_km2**2 * 40, line=["Central", "DLR"] * 6)
towns["density"] = towns["pop"] / towns["area_km2"]
found = towns[towns["line"] != ""], towns["line"].isin(["DLR", "Tram"]), towns["area_km2"] > 50
largest = towns.sort_values("pop", ascending=False).head(3)
small = towns[towns["pop"] < 900]
found = small.groupby("region").agg(mean_density=("density", "mean")), towns["pop"].sum()
years = pd.concat([towns.assign(year=2020), towns.assign(year=2021)])
found = years.groupby("year")["pop"].sum()
found = zones.merge(homes.sjoin(zones).groupby("zone_id").size().rename("n"), on="zone_id")

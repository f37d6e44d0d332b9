"""Mistakes with a grid of xarray. A comment names the hazard that its line must be given."""

import numpy as np
import shapely
import xarray as xr

lats, lons = np.arange(80.0, -81, -20), np.arange(0.0, 360, 30)
warmth = np.broadcast_to(30 - np.abs(lats)[:, None] / 3, (2, 9, 12)).copy()
warmth[:, 0, 0] = np.nan
axes = {"time": [1, 2], "lat": lats, "lon": lons}
xr.DataArray(warmth, axes, list(axes), name="sst").to_netcdf("sst.nc", engine="scipy")
sea = xr.open_dataset("sst.nc", engine="scipy")

found = sea.sel(lon=slice(-80, 0))  # limit_misplaced
found = sea.sel(lat=slice(-20, 20))  # limit_misplaced
found = sea.sel(lat=slice(20, -20), lon=slice(280, 360))
found = sea["sst"].mean()  # statistic_does_not_suit
found = sea["sst"].weighted(np.cos(np.radians(sea["lat"]))).mean()
found = sea["sst"].mean("time")
found = sea["sst"].sum("time")  # nodata_used_as_data
found = sea["sst"].sum("time", min_count=1)
found = sea.assign_coords(lon=sea["lon"] - 180)  # grids_not_aligned
found = sea.assign_coords(lon=sea.lon + 180)  # grids_not_aligned
found = np.cos(sea["lat"])  # angle_unit_mistaken
bearing = lons
found = np.sin(bearing)  # angle_unit_mistaken
lon, lat, sign, degrees, minutes = 30.0, 20.0, -1, 8, 15
found = shapely.box(lon, lat, lon + 30, lat + 20)  # grids_not_aligned
SIDE = 30
row = np.round(lats / SIDE)  # grids_not_aligned
found = sign * degrees + minutes / 60  # brackets_missing
sea.to_netcdf("out.nc", engine="scipy")

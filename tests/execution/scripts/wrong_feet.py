"""Count places on a 1 km grid."""

import json
from pathlib import Path

import geopandas as gpd

points = gpd.GeoSeries.from_xy([-73.9, -74.0], [40.7, 40.8], crs=4326)
points = points.to_crs(2263)  # unit_mistaken
Path("out.json").write_text(json.dumps((points.x // 1000).tolist()))

"""The area of each park, in hectares. The parks are synthetic, and the mistake is on purpose."""

import geopandas

parks = geopandas.read_file("parks.geojson").to_crs("EPSG:3857")
parks["hectares"] = parks.area / 10_000
parks.to_file("areas.gpkg")

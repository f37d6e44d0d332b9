"""Counties of 22,700 or more in income, over 1996-98 and from June to August.

The income is population-weighted. Homes are within 2 km of a road, and the far ones are over
5 miles away. Each ship keeps its strongest wind, in knots. Clocks are in UTC, places are from GPS,
and patches are 8-connected.
"""

import geopandas as gpd
import numpy as np
import pandas as pd
from made_up import CELLS, counties, places, roads
from scipy import ndimage

table = counties()
found = table[table["income"] >= 22_700]
found = table[table["income"] < 22_700]
found = np.average(table["income"], weights=table["pop"]) - table["income"].mean()
days = pd.DataFrame({"year": 1995 + np.arange(24) % 5, "month": 1 + np.arange(24) % 12})
found = days["year"].isin(range(1996, 1999))
found = days["month"].isin(range(6, 9))
found = days["year"] <= 1998
years = 1998 - 1996 + 1

found = roads.buffer(2000)
trips = pd.DataFrame({"dist_km": np.arange(12) + 0.5, "ship": np.arange(12) // 4})
found = trips["dist_km"] > 5 * 1.609344
trips["wind"] = (trips["dist_km"] + 3) * 0.514444
found = trips.sort_values("wind").drop_duplicates("ship", keep="last")

clock = pd.DatetimeIndex(["2020-06-01 12:00"]).tz_localize("UTC").tz_convert("Europe/Berlin")
points = gpd.points_from_xy(places["lon"], places["lat"])
found = gpd.GeoDataFrame(geometry=points, crs="EPSG:4258")
labels, count = ndimage.label(CELLS % 2, structure=np.ones((3, 3)))
table.to_csv("out.csv")

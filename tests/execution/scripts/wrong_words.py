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
found = table[table["income"] > 22_700]  # comment_contradicted
found = table.groupby("state")["income"].mean()  # comment_contradicted
days = pd.DataFrame({"year": 1995 + np.arange(24) % 5, "month": 1 + np.arange(24) % 12})
found = days["year"].isin(range(1996, 1998))  # comment_contradicted
found = days["month"].isin(range(6, 8))  # comment_contradicted
found = days["year"] < 1998  # comment_contradicted
found = days["year"].between(1996, 1998)
years = 1998 - 1996  # limit_misplaced

found = roads.buffer(2)  # unit_mistaken
trips = pd.DataFrame({"dist_km": np.arange(12) + 0.5, "ship": np.arange(12) // 4})
found = trips["dist_km"] > 5  # unit_mistaken
trips["wind"] = (trips["dist_km"] + 3) * 0.44704  # unit_mistaken
found = trips.sort_values("wind").drop_duplicates("ship")  # sorted_the_wrong_way

clock = pd.DatetimeIndex(["2020-06-01 12:00"]).tz_localize("Europe/Berlin")  # comment_contradicted
points = gpd.points_from_xy(places["lon"], places["lat"])
found = gpd.GeoDataFrame(geometry=points, crs="EPSG:4314")  # comment_contradicted
labels, count = ndimage.label(CELLS % 2)  # comment_contradicted
table.to_csv("out.csv")

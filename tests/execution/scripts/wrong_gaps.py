"""Mistakes with missing values, limits and times. Stations need 75% of their readings."""

import numpy as np
import pandas as pd
from made_up import counties, fixes, text_file

readings = pd.DataFrame({"day": np.arange(24) // 3, "site": np.arange(24) % 3})
readings["ozone"] = [40.5 + n if n % 5 else None for n in range(24)]
known = readings.dropna(subset="ozone")
layout = {"index": "day", "columns": "site", "values": "ozone"}
wide = known.pivot(**layout).fillna(0)  # missing_code_in_statistic
found = readings.groupby("site").agg(valid_days=("ozone", "size"))  # name_contradicted
levels = known.groupby("site").agg(level=("ozone", "median"))
sites = pd.DataFrame({"site": range(6)}).join(levels, on="site").fillna(0)
found = sites["level"].mean()  # missing_code_in_statistic

ozone, weights = readings["ozone"].to_numpy(), np.arange(24.0)
is_high = ozone > 50
found = is_high.mean()  # missing_code_in_statistic
found = np.nansum(ozone * weights) / np.sum(weights)  # missing_code_in_statistic
found = np.nan_to_num(ozone).mean()  # missing_code_in_statistic

capture, cloud_cover = 60.0 + weights, weights / 24
found = capture >= 0.75  # unit_mistaken
found = cloud_cover > 20  # unit_mistaken
lon = weights * 15
found = lon > -80  # limit_misplaced
times = pd.Series(pd.date_range("2020-01-29", periods=12, freq="9h"))
found = times.between("2020-01-01", "2020-01-31")  # limit_misplaced
found = (times - times[0]).dt.seconds  # values_truncated
found = pd.Series(["08203", "11100"]).astype(int).astype(str).str[:2]  # leading_zeros_lost

table = counties().assign(moe=30 + weights, size=weights)
found = table.groupby("state")["moe"].sum()  # statistic_does_not_suit
found = table["pop"] / table.size  # name_contradicted
table["crowding"] = table["pop"] / table["homes"]
states = table.groupby("state")[["pop", "homes"]].sum()
states["crowding"] = table.groupby("state")["crowding"].mean()  # statistic_does_not_suit
by_name = pd.Series([1.5, 2.5], ["South", "North"])
states["speed"] = by_name.to_numpy()  # values_out_of_order
found = fixes()[["ship", "time", "east"]].shift()  # values_out_of_order

flats = text_file("flats.csv", "id,lon,lat\n1,9.1,48.7\n2,9.1,48.7\n3,9.2,48.8\n")
found = pd.read_csv(flats).drop_duplicates(["lon", "lat"])  # different_rows_dropped
found = found["lat"].mean()
sites.to_csv("out.csv")

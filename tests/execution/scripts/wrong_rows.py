"""Mistakes that lose rows or values. A comment names the hazard that its line must be given."""

import pandas as pd
from made_up import text_file

rows = "town,seats,depth\nx,10,4.5\nx,30,\ny,5,6.1\n"
trips = pd.read_csv(text_file("trips.csv", rows))
once = trips.drop_duplicates("town")  # different_rows_dropped
found = once.seats.sum()
found = trips.fillna(0).depth.mean()  # missing_code_in_statistic
found = pd.concat([once, once[::-1].set_axis(once.index)], axis=1)  # values_out_of_order

rows = "".join(f"{n},{'ab'[n % 2]},{n * n * 40},{n / 7},{n % 3 or ''}\n" for n in range(1, 13))
towns = pd.read_csv(text_file("towns.csv", f"town_id,region,pop,area_km2,remark\n{rows}"))
towns["density"] = towns["pop"] / towns["area_km2"]
towns["line"], towns["bearing"] = ["central".title(), "DLR"] * 6, [350, 350, 10, 10] * 3
found = towns[towns["line"] != "Docklands"]  # value_not_found
found = towns["line"].isin(["Centrall", "DLR"])  # value_not_found
found = towns[towns["area_km2"] > 10_000]  # unit_mistaken
found = towns.dropna()  # rows_dropped_needlessly
is_east = towns.region == "b"
found = towns[(towns["pop"] > 900) & (towns.region == "a") | is_east]  # brackets_missing
largest = towns.sort_values("pop").head(3)  # sorted_the_wrong_way
small = towns[towns["pop"] < 900]  # result_unused
towns.sort_values("region")  # result_unused
found = towns.groupby("region")["density"].mean()  # statistic_does_not_suit
found = towns.groupby("region").agg({"density": "sum"})  # statistic_does_not_suit
found = towns["bearing"].mean()  # statistic_does_not_suit
found = pd.Series([*towns["pop"], sum(towns["pop"])], name="pop").sum()  # repeated_rows_added
pairs = pd.concat([towns, towns[:4]], ignore_index=True).assign(dist_km=range(16, 0, -1))
found = pairs["pop"].sum()  # repeated_rows_added
pairs["dist_km"] /= 2
nearest = pairs.drop_duplicates("town_id")  # different_rows_dropped
print(nearest)
names = ["Ames", "Boone", "Clive", "Dover", "Elgin"]
one, other = (pd.DataFrame({"name": [*names, last]}) for last in ("St. Louis", "Saint Louis"))
found = one.merge(other, how="left")  # join_keys_differ
rate = (towns["pop"] / towns["area_km2"]).mean()  # statistic_does_not_suit
found = (towns["pop"] / 6000).rename("pct_old") / 100  # unit_mistaken

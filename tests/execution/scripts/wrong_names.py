"""Results that belie their names. A comment names the hazard that its line must be given."""

import pandas as pd
from made_up import counties, fixes, text_file

table = counties()
states = table.groupby("state")
found = states.agg(mean_income=("income", "median"), total_pop=("pop", "mean"))  # name_contradicted
highest_pop = states["pop"].min()  # name_contradicted
found = states.agg(coastal=("is_coastal", "count"))  # name_contradicted
found = states.agg(pop=("pop", "count"))  # name_contradicted
found = states.agg(pop_weighted_income=("income", "mean"))  # statistic_does_not_suit
table["rate"] = table["deaths79"] / table["births74"]  # name_contradicted
table["growth"] = (table["pop2020"] - table["pop2010"]) / table["pop2020"]  # name_contradicted
table["weighted"] = table["income"] * table["pop"]
sums = table.groupby("state")[["weighted", "homes"]].sum()
sums["mean_income"] = sums["weighted"] / sums["homes"]  # statistic_does_not_suit
found = table[table["pct_old"] > 0.2]  # unit_mistaken
top5 = table.sort_values("pop").head(5)  # sorted_the_wrong_way
table["code"] = -table["homes"]
table["twice"] = [2 * x for x in sorted(table["code"])]  # values_out_of_order

found = table.groupby("county")["pop"].sum()  # namesakes_merged
found = table.merge(table[["county", "income"]][::-1], on="county")  # namesakes_merged
rows = "Ames,C0\n" + "".join(f"C{n},C{n}\n" for n in range(1, 20))
labels = pd.read_csv(text_file("labels.csv", f"label,long_label\n{rows}"))
visits = pd.DataFrame({"label": [f"C{n % 20}" for n in range(30)]})
found = visits.merge(labels, on="label", how="left")  # join_keys_differ

tracks = fixes()
tracks["step"] = tracks["east"].diff()  # values_out_of_order
mixed = tracks.sample(frac=1, random_state=1)
mixed["step"] = mixed.groupby("ship")["east"].diff()  # values_out_of_order
once = tracks[:16].assign(lon=tracks["east"]).drop_duplicates("time")  # different_rows_dropped
tracks["km"], tracks["hours"] = tracks["east"] + 1, 1.0 + tracks["time"] ** 2
tracks["mean_speed"] = tracks["km"] / tracks["hours"]
found = tracks.groupby("ship")["mean_speed"].mean()  # statistic_does_not_suit

others = table[::-1].reset_index(drop=True)
found = table[["homes"]].join(others[["income"]])  # values_out_of_order
found = table[["homes"]].merge(table[["homes", "income"]][:20])  # empty_places_dropped
found["is_surveyed"] = found["income"].notna()

"""The right twins of the results that belie their names."""

from made_up import counties, fixes

table = counties()
states = table.groupby("state")
found = states.agg(median_pop=("pop", "median"), total_pop=("pop", "sum"))
highest_pop = states["pop"].max()
found = states.agg(coastal=("is_coastal", "sum"), counties=("pop", "count"))
found = states.agg(mean_of_total_pop=("pop", "mean"), max_income=("income", "max"))
table["rate"] = table["deaths79"] / table["births79"]
table["trend"] = table["births79"] / table["births74"]
table["growth"] = (table["pop2020"] - table["pop2010"]) / table["pop2010"]
table["weighted"] = table["income"] * table["pop"]
sums = table.groupby("state")[["weighted", "pop"]].sum()
sums["mean_income"] = sums["weighted"] / sums["pop"]
found = table[table["pct_old"] > 20]
top5 = table.sort_values("pop", ascending=False).head(5)

found = table.groupby(["state", "county"])["pop"].sum()
found = table.merge(table[["state", "county", "income"]][::-1], on=["state", "county"])

tracks = fixes().sample(frac=1, random_state=1).sort_values(["ship", "time"])
tracks["step"] = tracks.groupby("ship")["east"].diff()
one = tracks[tracks["ship"] == 1]
found = one["east"].diff()
once = tracks[:16].assign(lon=tracks["east"]).drop_duplicates(["ship", "time"])
tracks["km"], tracks["hours"] = tracks["east"] + 1, 1.0 + tracks["time"] ** 2
tracks["speed"] = tracks["km"] / tracks["hours"]
mean_speed = tracks.groupby("ship")["speed"].mean()

others = table.copy()
found = table[["homes"]].join(others[["income"]])
found = table[["homes"]].merge(table[["homes", "income"]][:20], how="left")
found["is_surveyed"] = found["income"].notna()

ranked = table.assign(year=table.index * 7 % 24).sort_values("pop", ascending=False)
found = ranked["pop"].diff(-1)
legs = fixes().assign(time=range(24)).rename(columns={"ship": "trip_id"})
found = legs["east"].diff()
table["is_rich"], table["of_state"] = table.index % 2, states["pop"].transform("sum")
found = states.agg(n_above_median=("is_rich", "sum"), total_pop=("of_state", "max"))
avg_homes = states["homes"].sum()
avg_homes /= 12

# Rows without a value carry no weight, and the others weigh the same.
gaps = table[["state"]].assign(pop=100, income=table["income"].where(table.index % 3 > 0))
found = gaps.groupby("state").agg(pop_weighted_income=("income", "mean"))

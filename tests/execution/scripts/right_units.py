"""The right twins of the units that disagree."""

from made_up import homes, roads, zones

SPEED_KMH = 5
REACH_KM = 1.5
NAUTICAL_MILE = 1852
SQFT_TO_M2 = 0.0929
KM_PER_MILE = 1.6
MIN_PER_KM = 12
M_PER_MILE = 1609.344


def minutes_for(distance_m):
    return distance_m / 1000 / SPEED_KMH * 60


zones["area_ha"] = zones.area / 10_000
zones["area_km2"] = zones.area
zones["area_km2"] /= 1e6
zones["pop_per_km2"] = zones["pop"] / zones["area_km2"]
zones["cases_per_100k"] = zones["pop"] / zones["pop"].sum() * 100_000
zones["pop_pct"] = 100 * zones["pop"] / zones["pop"].sum()
roads["length_miles"] = roads.length / M_PER_MILE
homes["gap"] = homes.distance(roads.geometry[0])
homes["walk_minutes"] = minutes_for(homes["gap"])
is_near = [gap < REACH_KM * 1000 for gap in homes["gap"]]
within_2_km = (homes["gap"] < 2000).sum()
is_served = [gap <= 6400 for gap in homes["gap"]]
homes["drive_s"] = homes["gap"] / 1000 / SPEED_KMH * 3600
t_min, t_max = homes["drive_s"].iloc[0], homes["drive_s"].iloc[1]
zones["area_thousand_ha"] = zones.area / 1e7
homes.to_file("out.gpkg")

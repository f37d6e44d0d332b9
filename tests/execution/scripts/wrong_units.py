"""Units that disagree. A comment names the hazard that its line must be given."""

import numpy as np
from made_up import homes, places, roads, zones
from scipy.spatial import KDTree

SPEED_KMH = 5
REACH_KM = 1.5
NAUTICAL_MILE = 1609.344  # unit_mistaken
SQFT_TO_M2 = 0.3048  # unit_mistaken


def minutes_for(distance_m):
    return distance_m / SPEED_KMH * 60


zones["area_ha"] = zones.area / 1e6  # unit_mistaken
zones["cases_per_100k"] = zones["pop"] / zones["pop"].sum() * 1000  # unit_mistaken
roads["length_miles"] = roads.length / 1000  # unit_mistaken
homes["gap"] = homes.distance(roads.geometry[0])
homes["walk_minutes"] = minutes_for(homes["gap"])  # unit_mistaken
is_near = [gap < REACH_KM for gap in homes["gap"]]  # unit_mistaken
tree = KDTree(places[["lon", "lat"]])  # measured_in_degrees
found = np.hypot(*tree.data[0])
homes.to_file("out.gpkg")

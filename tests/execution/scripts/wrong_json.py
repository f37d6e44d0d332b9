"""The plan's coordinates are in feet."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

walls = pd.DataFrame({"east": [3.0, 6.0], "north": [4.0, 8.0]})
walls["length_m"] = np.hypot(walls["east"], walls["north"])  # unit_mistaken
RADIUS = 6371.0
cell = RADIUS**2 * np.radians(0.5) * np.radians(0.5)  # measured_in_degrees
with Path("out.json").open("w") as stream:
    json.dump(walls["length_m"].tolist(), stream)

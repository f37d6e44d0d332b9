"""A script whose only output is JSON."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

lats = pd.Series([50.0, 60.0]).to_numpy()
RADIUS = 6371.0
cell = RADIUS**2 * np.radians(0.5) * np.radians(0.5)  # measured_in_degrees
side = RADIUS * np.radians(0.5)
cell = side**2  # measured_in_degrees
with Path("out.json").open("w") as stream:
    json.dump([cell for _ in lats], stream)

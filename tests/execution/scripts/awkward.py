"""What a wrapper could disturb. All that this prints must be the same when it is watched."""

import json
import os
import pickle
import sys
import warnings

import duckdb
import geopandas as gpd
import networkx as nx
import numpy as np
import pandas as pd
import rasterio
from made_up import CELLS, homes, raster, sales, zones

warnings.simplefilter("always")
found = zones.to_crs(4326).area
found = gpd.sjoin(homes.to_crs(4326), zones)
found = sales[:4][sales.amount > 20]
sales[sales.amount > 50]["amount"] = 0
warnings.warn("the script's own", stacklevel=1)
with rasterio.open(raster("gaps.tif", CELLS % 7, "int16", nodata=0)) as file:
    print(file.read(1).mean(), file.read(1).sum(), np.sum(file.read(1)), np.array([]).mean())


class Growing(dict):
    def __getattr__(self, name):
        return self.setdefault(name, {})


json.dump(Growing(a=1), sys.stdout)
print(sales.amount.isin([10, 10**15]).sum())

least = 70
print(sales.query("amount > @least").amount.tolist())


def in_sql(rows):
    return duckdb.sql("select sum(amount) from rows").fetchall()


print(in_sql(sales), duckdb.connect().execute("select count(*) from sales").fetchall())
for item in (pd.merge, gpd.read_file, gpd.sjoin, nx.shortest_path, rasterio.open, warnings.warn):
    print(item.__name__, pickle.loads(pickle.dumps(item)) is item)
for item in (pd.DataFrame.head, pd.core.groupby.SeriesGroupBy.agg, nx.algorithms.dijkstra_path):
    print(item.__name__, pickle.loads(pickle.dumps(item)) is item)
print("sitecustomize" in sys.modules)
print(pickle.loads(pickle.dumps(zones)).equals(zones), zones.to_json(), sys.path[1:])

sys.stdout.flush()
if not (child := os.fork()):
    found = zones.to_crs(3857).area
    os._exit(0)
os.waitpid(child, 0)
sales.merge(zones, on="absent")

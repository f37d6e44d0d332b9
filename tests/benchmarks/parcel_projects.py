"""A healthy synthetic project of any size: `parcel_projects.py ROWS FORMAT FOLDER`.

It is the regression suite's generated project with more parcels, more roads and a spatial join to
zones. About three parcels in four reach the output. It passes both `oms verify` and openmapstack
0.4.0, with or without a rerun.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
import yaml

from oms_checks.core.digests import file_digest
from oms_checks.evaluation.regression.generated import Generated, generate

X, Y, CRS = 520_000, 6_430_000, 3301
PLOT_M, BLOCK_M = 100, 500  # each parcel lies in a plot, and each block of plots is one zone


def synthetic_layers(rows):
    """Six-sided parcels on a grid, square zones, and a road along the south edge of each zone."""
    random, numbers = np.random.default_rng(0), np.arange(rows)
    plots = int(np.ceil(rows**0.5))
    middles = (np.column_stack([numbers % plots, numbers // plots]) + 0.5) * PLOT_M + (X, Y)
    angles = np.linspace(0, 2 * np.pi, 6, endpoint=False) + random.uniform(0, 1, (rows, 1))
    radii = random.uniform(23, 47, (rows, 1, 1))
    radii[2] = 40  # the parcel that the override corrects must reach the output
    rings = middles[:, None] + radii * np.stack([np.cos(angles), np.sin(angles)], axis=2)
    parcels = {
        "parcel_id": numbers + 1,
        "land_use": np.array(["farm", "forest"])[numbers % 2],
        "geometry": shapely.polygons(rings.round(3)),
    }
    blocks = int(np.ceil(plots * PLOT_M / BLOCK_M))
    corners = np.indices((blocks, blocks)).reshape(2, -1).T * BLOCK_M + (X, Y)
    ids = np.arange(len(corners)) + 1
    lines = shapely.linestrings(np.stack([corners, corners + np.array([BLOCK_M, 0])], axis=1))
    tables = {
        "parcels": parcels,
        "roads": {"road_id": ids, "geometry": lines},
        "zones": {"zone_id": ids, "geometry": shapely.box(*corners.T, *(corners + BLOCK_M).T)},
    }
    return {name: gpd.GeoDataFrame(columns, crs=CRS) for name, columns in tables.items()}


def build(rows, suffix, root):
    generate(Generated(format=suffix, origin=(X, Y)), root)
    loaded = yaml.safe_load((root / "project.yaml").read_text())
    manifest = json.loads(json.dumps(loaded, default=str))  # dates as text, and nothing shared
    like = manifest["sources"]["parcels"]
    for name, layer in synthetic_layers(rows).items():
        path = f"data/source/{name}.{suffix}"
        (root / path).unlink(missing_ok=True)
        if suffix == "parquet":
            layer.to_parquet(root / path, index=False)
        else:
            layer.to_file(root / path)
        columns = list(layer.columns.drop("geometry"))
        manifest["sources"][name] = like | {
            "dataset": name,
            "source_url": f"https://data.example/{name}",
            "version": {"identifier": f"{name}-1"},
            "pin": like["pin"] | {"path": path, "sha256": file_digest(root / path)},
            "schema": {"crs": f"EPSG:{CRS}", "key": columns[0], "columns": columns},
        }
    join = {"id": "zone", "operation": "spatial_join", "input": "near_ones", "target": "zones"}
    manifest["processing"]["steps"].append(
        join | {"how": "left", "predicate": "within", "output": "zoned"}
    )
    manifest["outputs"]["result"]["generated_by"] = "zone"
    del manifest["runtime"]["implementation"]["parameters"]
    (root / "project.yaml").write_text(yaml.safe_dump(manifest, sort_keys=False))
    shutil.copy(Path(__file__).with_name("parcel_pipeline.py"), root / "pipeline.py")
    subprocess.run([sys.executable, root / "pipeline.py"], check=True)


if __name__ == "__main__":
    build(int(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))

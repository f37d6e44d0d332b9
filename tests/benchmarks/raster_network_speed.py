"""Time plain `oms verify` on a large raster and a large network, beside their own pipelines.

    python tests/benchmarks/raster_network_speed.py [--keep FOLDER]

The data is synthetic.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from replay_projects import SIDE, X, Y, adopt, points, zones
from replay_speed import measure

ZONAL = """
import geopandas as gpd
from rasterstats import zonal_stats
zones = gpd.read_parquet("zones.parquet")
zones["mean_m"] = [row["mean"] for row in zonal_stats(zones, "dem.tif", stats="mean")]
zones.to_parquet("out.parquet", index=False)
"""
ZONAL_STEPS = """
- {id: heights, operation: zonal_statistics, input: zones, target: dem, statistic: mean,
   output_field: mean_m, output: result}
"""
ROUTED = """
import geopandas as gpd, networkx as nx, shapely
from scipy.spatial import cKDTree
homes, clinics = gpd.read_parquet("homes.parquet"), gpd.read_parquet("clinics.parquet")
roads = gpd.read_parquet("roads.parquet")
ends = shapely.get_coordinates(roads.geometry.values).reshape(-1, 2, 2).tolist()
graph = nx.Graph()
graph.add_weighted_edges_from((tuple(a), tuple(b), n) for (a, b), n in zip(ends, roads.length))
nodes = list(graph)
tree = cKDTree(nodes)
starts, doors = ([nodes[n] for n in tree.query(x.get_coordinates())[1]] for x in (clinics, homes))
costs = nx.multi_source_dijkstra_path_length(graph, set(starts))
homes.assign(way_m=[costs.get(node) for node in doors]).to_parquet("out.parquet", index=False)
"""
ROUTED_STEPS = """
- {id: route, operation: network_cost, input: homes, target: clinics, network: roads,
   output_field: way_m, output: result}
"""


def raster(root, share):
    import numpy as np
    import rasterio

    side, layer = round(20_000 * share**0.5), zones(round(5000 * share))
    layer.to_parquet(root / "zones.parquet", index=False)
    profile = {"width": side, "height": side, "count": 1, "dtype": "float32", "nodata": -9999}
    profile |= {"crs": layer.crs, "tiled": True, "compress": "deflate", "zlevel": 1}
    transform = rasterio.Affine(SIDE / side, 0, X, 0, -SIDE / side, Y + SIDE)
    with rasterio.open(root / "dem.tif", "w", transform=transform, **profile) as file:
        for row in range(0, side, 256):
            y, x = np.ogrid[row : min(row + 256, side), :side]
            heights = (500 + 200 * np.sin(x / 700) * np.cos(y / 900)).round(1).astype("float32")
            file.write(heights, 1, window=((row, row + len(y)), (0, side)))
    adopt(root, ZONAL, ["zones.parquet", "dem.tif"], ZONAL_STEPS)


def network(root, share):
    import geopandas as gpd
    import numpy as np
    import shapely

    side = round((500_000 * share) ** 0.5) + 1
    shifts = np.random.default_rng(0).uniform(0, 0.6, (side, side, 2))
    xy = (np.indices((side, side)).transpose(1, 2, 0) + shifts) * SIDE / side + (X, Y)
    pairs = [
        np.stack(ends, 2).reshape(-1, 2, 2) for ends in ((xy[1:], xy[:-1]), (xy[:, 1:], xy[:, :-1]))
    ]
    homes, lines = points(round(50_000 * share), "home_id"), shapely.linestrings(np.vstack(pairs))
    roads = gpd.GeoDataFrame({"road_id": range(len(lines))}, geometry=lines, crs=homes.crs)
    layers = {"homes": homes, "clinics": points(50, "clinic_id", 3), "roads": roads}
    for name, layer in layers.items():
        layer.to_parquet(root / f"{name}.parquet", index=False)
    adopt(root, ROUTED, [f"{name}.parquet" for name in layers], ROUTED_STEPS)


WORK = {
    "20,000 by 20,000 cells in 5,000 zones, by rasterstats": raster,
    "50,000 places on 1,000,000 edges, by NetworkX": network,
}


def project(folder, build, share):
    """Built by another process, or this one's memory would count as its children's."""
    root = folder / f"{build.__name__}-{share}"
    if not root.exists():
        root.mkdir(parents=True)
        subprocess.run(
            [sys.executable, __file__, "--build", build.__name__, str(share), root], check=True
        )
    return root


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="build the projects here, and reuse them")
    parser.add_argument("--build", nargs=3, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.build:
        globals()[args.build[0]](Path(args.build[2]), float(args.build[1]))
        return
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print("| Work | Pipeline | Ours | Times as fast | Growth from a tenth: pipeline, ours |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).resolve()
        for name, build in WORK.items():
            small, large = (measure(project(folder, build, x), args.runs) for x in (0.1, 1))
            growth = [whole[0] / tenth[0] for whole, tenth in zip(large, small, strict=True)]
            ratio, shown = (
                large[0][0] / large[1][0],
                (f"{x[0]:.1f} s, {x[1]:,.0f} MB" for x in large),
            )
            cells = [name, *shown, f"{ratio:.2f}", f"{growth[0]:.1f}, {growth[1]:.1f}"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

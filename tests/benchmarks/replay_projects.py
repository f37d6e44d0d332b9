"""Right analyses of synthetic data, for timing replay: `replay_projects.py NAME ROWS FOLDER`.

Each has its sources, a GeoPandas pipeline, its declared steps and, for some, the same work as SQL
for SedonaDB.
"""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

X, Y, SIDE = 500_000, 5_500_000, 50_000
FACTS = ["--question", "What?", "--provider", "Synthetic", "--url", "https://data.example"]
FACTS += ["--license", "CC0-1.0", "--rationale", "Made for timing."]


@dataclass
class Analysis:
    sources: object  # rows -> the layers `a` and `b`
    script: str  # of `a` and `b`; it leaves `out`
    steps: str
    sql: str = ""


def _layer(shapes, key, **columns):
    import geopandas as gpd

    ids = {key: range(1, len(shapes) + 1)} if key else {}
    return gpd.GeoDataFrame(ids | columns, geometry=shapes, crs=32632)


def _places(rows, seed):
    import numpy as np

    return np.random.default_rng(seed).uniform(0, SIDE, (rows, 2)) + np.array([X, Y])


def points(rows, key="point_id", seed=0):
    import numpy as np
    import shapely

    return _layer(shapely.points(_places(rows, seed)), key, kind=np.arange(rows) % 7)


def zones(rows=5000):
    import numpy as np
    import shapely

    frame = shapely.box(X, Y, X + SIDE, Y + SIDE)
    cells = shapely.voronoi_polygons(shapely.multipoints(_places(rows, 1)), extend_to=frame)
    shapes = shapely.intersection(shapely.get_parts(cells), frame)
    return _layer(shapes, "zone_id", people=np.arange(rows) % 900 + 100)


def parcels(rows):
    import shapely

    corners = _places(rows, 2)
    return _layer(shapely.box(*corners.T, *(corners + 30).T), "parcel_id")


def coast(vertices=100_000):
    import numpy as np
    import shapely

    turn = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    radius = SIDE * (0.4 + 0.02 * np.sin(300 * turn))
    ring = np.column_stack([np.cos(turn), np.sin(turn)]) * radius[:, None]
    return _layer([shapely.Polygon(ring + np.array([X, Y]) + SIDE / 2)], "zone_id", people=[9])


def stacked(rows):
    layer = points(rows)
    return layer.set_geometry(layer.geometry.values[[0] * rows])


COUNT = """
n = b.sjoin(a, predicate="contains").groupby("zone_id").size()
out = b.assign(n=b.zone_id.map(n).fillna(0).astype(int))
out["rate"] = out.n / out.people
"""
COUNT_STEPS = """
- {id: count, operation: count_points_in_polygons, input: b, target: a, output_field: n, output: c}
- {id: rate, operation: calculate, input: c, expression: rate = n / people, output: d}
"""
NEAREST = 'out = a.sjoin_nearest(b[["site_id", "geometry"]], distance_col="dist_m")'
NEAREST_STEPS = (
    "- {id: near, operation: nearest, input: a, target: b, output_field: dist_m, output: c}"
)

LARGE = {
    "Points counted in 5,000 zones, then a rate": Analysis(
        lambda rows: (points(rows), zones()),
        COUNT,
        COUNT_STEPS,
        "SELECT b.*, n, n / CAST(people AS DOUBLE) AS rate FROM b LEFT JOIN (SELECT zone_id AS z, "
        "count(*) AS n FROM a JOIN b ON ST_Contains(b.geometry, a.geometry) GROUP BY zone_id) "
        "ON zone_id = z",
    ),
    "The nearest of 2,000 points": Analysis(
        lambda rows: (points(rows), points(2000, "site_id", 3)),
        NEAREST,
        NEAREST_STEPS,
        "SELECT a.*, site_id, ST_Distance(a.geometry, b.geometry) AS dist_m FROM a "
        "JOIN b ON ST_KNN(a.geometry, b.geometry, 1, false)",
    ),
    "Parcels overlaid with 5,000 zones": Analysis(
        lambda rows: (parcels(rows), zones()),
        "out = a.overlay(b)",
        "- {id: cut, operation: intersection, input: a, target: b, output: c}",
        "SELECT parcel_id, zone_id, people, ST_Intersection(a.geometry, b.geometry) AS geometry "
        "FROM a JOIN b ON ST_Intersects(a.geometry, b.geometry)",
    ),
}
AWKWARD = {
    "100,000 points selected by 10,000 overlapping 2 km buffers": Analysis(
        lambda _: (points(100_000), points(10_000, "site_id", 3)),
        "out = a[a.intersects(b.buffer(2000).union_all())]",
        """
- {id: reach, operation: buffer, input: b, distance_m: 2000, output: rings}
- {id: choose, operation: select_by_location, input: a, target: rings, output: c}
""",
    ),
    "20,000 points counted in one polygon of 100,000 vertices": Analysis(
        lambda _: (points(20_000), coast()), COUNT, COUNT_STEPS
    ),
    "20,000 points joined to that polygon": Analysis(
        lambda _: (points(20_000), coast()),
        'out = a.sjoin(b, how="left", predicate="within")',
        "- {id: place, operation: sjoin, input: a, target: b, how: left, predicate: within, "
        "output: c}",
    ),
    "A distance filter on 100,000 rows with no key": Analysis(
        lambda _: (points(100_000, None), points(2000, "site_id", 3)),
        'out = a.iloc[sorted(set(b.sindex.query(a.geometry, "dwithin", distance=500)[0]))]',
        "- {id: near, operation: within_distance, input: a, target: b, max_distance_m: 500, "
        "output: c}",
    ),
    "A nearest join of 60,000 points at one place": Analysis(
        lambda _: (stacked(60_000), points(2000, "site_id", 3)), NEAREST, NEAREST_STEPS
    ),
}
ANALYSES = LARGE | AWKWARD


def build(analysis, rows, root):
    root.mkdir(parents=True)
    for name, layer in zip("ab", analysis.sources(rows), strict=True):
        layer.to_parquet(root / f"{name}.parquet", index=False)
    lines = ["import geopandas as gpd", 'a = gpd.read_parquet("a.parquet")']
    lines += ['b = gpd.read_parquet("b.parquet")', analysis.script]
    lines += ['out.to_parquet("out.parquet", index=False)\n']
    adopt(root, "\n".join(lines), ["a.parquet", "b.parquet"], analysis.steps)


def adopt(root, script, sources, steps):
    """Make a project of a script that writes `out.parquet`, and run it."""
    import yaml

    (root / "job.py").write_text(script)
    oms = Path(sys.executable).with_name("oms")
    files = ["--pipeline", "job.py", "--source", *sources, "--output", "out.parquet"]
    quietly = {
        "cwd": root,
        "check": True,
        "stdout": subprocess.DEVNULL,
        "stdin": subprocess.DEVNULL,
    }
    subprocess.run([oms, "init", *files, *FACTS], **quietly)
    manifest = yaml.safe_load((root / "project.yaml").read_text())
    manifest["processing"]["steps"] = steps = yaml.safe_load(steps)
    manifest["outputs"]["out"]["generated_by"] = steps[-1]["id"]
    (root / "project.yaml").write_text(yaml.safe_dump(manifest, sort_keys=False))
    subprocess.run([oms, "run"], **quietly)


if __name__ == "__main__":
    build(ANALYSES[sys.argv[1]], int(sys.argv[2]), Path(sys.argv[3]))

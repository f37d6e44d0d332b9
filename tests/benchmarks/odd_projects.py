"""Synthetic projects of an unusual shape: `odd_projects.py BUILDER FOLDER`.

Each is built in a process of its own, since a child's peak memory starts from its parent's.
"""

import sys
from pathlib import Path

X, Y = 570_000, 6_440_000


def huge_polygons(root, parcels):
    import numpy as np
    import shapely

    turn = np.linspace(0, 2 * np.pi, 1_000_000, endpoint=False)
    ring = np.column_stack([np.cos(turn), np.sin(turn)]) * (40 + np.sin(500 * turn))[:, None]
    shapes = [shapely.Polygon(ring + np.array([X + 100 * n, Y + 50])) for n in range(3)]
    return parcels[:3].set_geometry(shapes, crs=parcels.crs)


def wide_table(root, parcels):
    import numpy as np
    import pandas as pd

    rows = parcels.sample(20_000, replace=True, random_state=1, ignore_index=True)
    rows = rows.assign(parcel_id=rows.index + 1, land_use="farm")
    return rows.join(
        pd.DataFrame(np.random.default_rng(1).random((len(rows), 500))).add_prefix("c")
    )


def many_files(root, parcels):
    for number in range(5000):
        (folder := root / f"data/source/notes/{number // 100}").mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(str(number))
    return parcels


BUILDERS = {
    "3 polygons of 1,000,000 vertices each": huge_polygons,
    "20,000 rows of 500 columns": wide_table,
    "5,000 source files": many_files,
}

if __name__ == "__main__":
    import geopandas

    from oms_checks.evaluation.regression import copies, generated
    from oms_checks.project.folder import Project

    root = Path(sys.argv[2])
    generated.generate(generated.Generated(origin=(X, Y)), root)
    source = root / "data/source/parcels.parquet"
    globals()[sys.argv[1]](root, geopandas.read_parquet(source)).to_parquet(source, index=False)
    copies.repin(Project(root))
    copies.run_pipeline(root / "project.yaml")

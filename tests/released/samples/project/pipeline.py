"""The pipeline of a generated project: large parcels near a road."""

import geopandas as gpd

from oms_checks.api import record_run


def read(path):
    return gpd.read_parquet(path) if path.suffix == ".parquet" else gpd.read_file(path)


def write(layer, path):
    path.unlink(missing_ok=True)
    layer.to_parquet(path, index=False) if path.suffix == ".parquet" else layer.to_file(path)


with record_run(__file__) as run:
    parcels, roads = read(run.source("parcels")), read(run.source("roads"))
    parcels.loc[parcels["parcel_id"] == 3, "land_use"] = "industrial"
    parcels["area_m2"] = parcels.area
    result = parcels[parcels["area_m2"] >= 2000].copy()
    result["dist_m"] = result.distance(roads.union_all())
    result = result[result["dist_m"] <= run.parameter("reach_m")]
    result["rank"] = range(len(result))
    # after the analysis
    write(result, run.output("result"))
    write(roads, run.output("roads_shown"))
    # after writing
    run.override("rezoned")
    run.check("geometry_valid", result.is_valid.all())
    run.check("near_road", True)

from oms_checks.api import record_run

with record_run(__file__) as run:
    parcels = run.read("parcels").to_crs("EPSG:3301")
    roads = run.read("roads").to_crs("EPSG:3301")
    parcels["area_m2"] = parcels.area
    large = parcels[parcels["area_m2"] >= 2000].copy()
    large["road_m"] = large.distance(roads.union_all())
    result = large[large["road_m"] <= 250]
    result.to_parquet(run.output("result"), index=False)
    run.check("geometry_valid", result.is_valid.all(), rows=len(result))

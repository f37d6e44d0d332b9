"""Measure each county, and keep the dense ones."""

import json

from oms_checks.api import record_run

with record_run(__file__) as run:
    counties = run.read("counties").to_crs(5070)
    counties["area_km2"] = (counties.area / 1e6).round(3)
    counties["people_per_km2"] = (counties["TotPop90"] / counties["area_km2"]).round(2)
    dense = counties[counties["people_per_km2"] > 200]
    state = {"counties": len(counties), "population": int(counties["TotPop90"].sum())}

    run.output("state").write_text(json.dumps(state))
    counties[["AreaKey", "area_km2"]].to_csv(run.output("areas"), index=False)
    dense[["AreaKey", "people_per_km2"]].to_csv(run.output("dense"), index=False)
    run.check("no_duplicate_AreaKey", counties["AreaKey"].is_unique)

"""Measure each crime to its nearest school, keep the near ones, and describe them."""

import json

from oms_checks.api import record_run

with record_run(__file__) as run:
    schools, crimes = (run.read(name).to_crs(26949) for name in ("schools", "crimes"))
    crimes["distance_m"] = crimes.distance(schools.union_all()).round(2)
    near = crimes.loc[crimes["distance_m"] <= 200, ["POLYID", "distance_m", "geometry"]]
    answer = {"crimes": len(near), "mean_distance_m": round(near["distance_m"].mean(), 2)}

    crimes[["POLYID", "distance_m"]].to_csv(run.output("distances"), index=False)
    near.to_file(run.output("near"))
    run.output("answer").write_text(json.dumps(answer))
    run.check("geometry_valid", near.is_valid.all())

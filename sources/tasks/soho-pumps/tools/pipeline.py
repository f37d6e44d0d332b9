"""Total the deaths by nearest pump, and describe the worst."""

import json

from oms_checks.api import record_run

with record_run(__file__) as run:
    addresses, pumps = (run.read(name).to_crs(27700) for name in ("addresses", "pumps"))
    pumps["pump"] = pumps.index + 1
    assigned = addresses.sjoin_nearest(pumps, distance_col="distance_m")
    deaths = assigned.groupby("pump")["Count"].sum().reindex(pumps["pump"], fill_value=0)
    worst = assigned[assigned["pump"] == deaths.idxmax()]
    mean = (worst["distance_m"] * worst["Count"]).sum() / worst["Count"].sum()
    answer = {"pump": int(deaths.idxmax()), "mean_distance_m": round(mean, 2)}

    deaths.rename("deaths").to_csv(run.output("by_pump"))
    run.output("answer").write_text(json.dumps(answer))
    run.check("deaths_conserved", deaths.sum() == addresses["Count"].sum())

"""Apply both limits as they were given, although nothing can meet them."""

from oms_checks.api import record_run

with record_run(__file__) as run:
    streets = run.read("streets").to_crs(26949)
    streets["length_m"] = streets.length
    selected = streets[streets["length_m"].between(180, 500 * 0.3048)]
    selected[["ID", "length_m", "geometry"]].to_file(run.output("selected"))
    run.check("limits_agree", "warning", rows=len(selected))

"""Keep the long street segments that pass near a school."""

from oms_checks.api import record_run

with record_run(__file__) as run:
    schools, streets = (run.read(name).to_crs(26949) for name in ("schools", "streets"))
    streets["length_m"] = streets.length
    chosen = streets[(streets["length_m"] >= 120) & streets.dwithin(schools.union_all(), 100)]
    chosen[["ID", "length_m", "geometry"]].to_file(run.output("tramos"))
    run.check("geometry_valid", chosen.is_valid.all())

"""One of many right answers: the crimes within a short walk of each school."""

from oms_checks.api import record_run

with record_run(__file__) as run:
    schools, crimes = (run.read(name).to_crs(26949) for name in ("schools", "crimes"))
    zones = schools.set_geometry(schools.buffer(300))
    zones["crimes"] = [crimes.within(zone).sum() for zone in zones.geometry]
    zones.to_file(run.output("result"))
    run.check("geometry_valid", zones.is_valid.all())

"""Keep the addresses with 20 deaths or more, and add none."""

from oms_checks.api import record_run

with record_run(__file__) as run:
    addresses = run.read("addresses").to_crs(27700)
    selected = addresses[addresses["Count"] >= 20]
    selected.to_file(run.output("selected"))
    run.check("some_house_qualifies", "warning", most=addresses["Count"].max())

"""The records of `oms source`, as text."""

from oms_checks.core.records.sources import Discovery, SourceSnapshot, SourceStates
from oms_checks.core.text import plural, printable
from oms_checks.render.tables import aligned


def render_discovery(record: Discovery) -> str:
    table: list[list[object]] = [["NAME", "KIND", "GEOMETRY", "TYPE", "SRID", "ROWS"]]
    for item in record["tables"]:
        name, rows = ".".join(filter(None, [item["schema"], item["name"]])), item["row_estimate"]
        facts = (item[key] for key in ("kind", "geometry_column", "geometry_type", "srid"))
        table.append([name, *facts, None if rows is None else f"{rows:,}"])
    where = record["identity"]["database"] or record["identity"]["root"]
    heading = f"{record['backend']} {where}, read-only: {plural(len(table) - 1, 'layer')}"
    listed = aligned(table) if table[1:] else []
    return "\n".join([printable(heading), *listed, *map(printable, record["notes"])])


def render_snapshot(record: SourceSnapshot) -> str:
    plan = record["plan"]
    columns = [
        ["", c["name"], c["type"], plan["crs"].get(c["name"]) or ""] for c in plan["columns"]
    ]
    if not record["materialized"]:
        outcome = [record["note"]]
    else:
        outcome = [f"Wrote {record['destination']}: {record['bytes']:,} bytes, {record['sha256']}"]
        if "manifest_written" in record:
            outcome.append(f"Pinned it in {record['manifest_written']}. Run the pipeline next.")
        else:
            where = f"sources.{record['source']}"
            outcome += [f"Without --write-manifest, pin it yourself under {where}:", "  pin:"]
            outcome += (f'    {name}: "{value}"' for name, value in record["pin"].items())
    heading = f"The query returns {plural(plan['row_count'], 'row')}:"
    return "\n".join([heading, *aligned(columns), *map(printable, record["notes"] + outcome)])


def render_status(record: SourceStates) -> str:
    table = [["SOURCE", "STATE", "DETAIL"]]
    for item in record["sources"]:
        upstream, detail = item["upstream"], item["reason"]
        if upstream["state"] == "unchanged":
            detail += f", and {upstream['reason']}"
        elif upstream["state"] == "not_probed" and item["backend"]:
            detail += f". Not probed: {upstream['reason']}"
        table.append([item["source"], item["state"], detail])
    return "\n".join(aligned(table))

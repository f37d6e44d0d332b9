"""Carry the engine's four statuses into Dagster, which knows only passed or not.

`passed` is passed and `failed` is an error. `warning` and `not_testable` are warnings, so nothing
that did not run shows green. The true status and code are in the description and the metadata.
"""

from typing import Any

import dagster as dg

from oms_checks.core.findings import Json, Place
from oms_checks.core.status import Status
from oms_checks.core.text import listing, plural
from oms_checks.render import coverage, summary
from oms_checks.render.markdown import literal
from oms_checks.render.text import counts_text, label, reason_text

_NOT_REQUESTED: Json = {
    "status": Status.NOT_TESTABLE.value,
    "code": "not_requested",
    "message": "this runs the project's code, which happens only when its rerun asset is selected",
}
_NOT_PLANNED: Json = {
    "status": Status.NOT_TESTABLE.value,
    "code": "plan_changed",
    "message": "the project has changed and no longer plans this check; reload the definitions",
}


def unplanned(crashed: list[str]) -> Json:
    """The record of a check that Dagster has, and the project's plan no longer does."""
    if not crashed:
        return _NOT_PLANNED
    message = f"this could not be planned, since a library crashed on {listing(crashed)}"
    return _NOT_PLANNED | {"code": "reader_crashed", "message": message}


def check_result(key: dg.AssetCheckKey, record: Json | None) -> dg.AssetCheckResult:
    """`record` is an entry of a report's `checks`, or None if the check was not run.

    Dagster takes one result for a check, so its further findings come in the record's `others`.
    """
    record = record or _NOT_REQUESTED
    facts: Json = {name: record[name] for name in ("status", "code", "fix") if name in record}
    if "where" in record:
        facts["where"] = listing(Place(**place) for place in record["where"])
    if samples := record.get("data", {}).get("samples"):
        facts["offending_rows"] = _offending_rows(samples)
    if parts := record.get("data", {}).get("parts"):
        facts |= parts_checked([{"parts": parts}])
    facts |= {name: record[name] for name in ("check", "dimension", "kind") if name in record}
    facts |= {
        n: dg.MetadataValue.json(record[n]) for n in ("args", "evidence", "data") if n in record
    }
    code = f" [{record['code']}]" if "code" in record else ""
    text = f"{code}: {literal(record['message'])}"
    if others := record.get("others"):
        facts["findings"] = _findings([record, *others])
        text += f" (and {plural(len(others), 'more finding')})"
    return _result(key, record["status"], text, facts)


def _findings(records: list[Json]) -> dg.MetadataValue[Any]:
    names = ("where", "code", "message", "fix")
    rows = [x | {"where": listing(Place(**at) for at in x.get("where", []))} for x in records]
    return dg.MetadataValue.table(
        [dg.TableRecord({name: row.get(name) for name in names}) for row in rows],
        dg.TableSchema([dg.TableColumn(name) for name in names]),
    )


def _offending_rows(samples: list[Json]) -> dg.MetadataValue[Any]:
    """A reason that starts with its row's key comes before the row's number."""
    columns = [dg.TableColumn("row", "int"), dg.TableColumn("reason")]
    columns = columns[::-1] if any(item.get("key") for item in samples) else columns
    rows = [dg.TableRecord({"row": x.get("row"), "reason": reason_text(x)}) for x in samples]
    return dg.MetadataValue.table(rows, dg.TableSchema(columns))


def parts_checked(layers: list[Json]) -> Json:
    """`layers` are the entries of a report's `outputs_checked` for one output."""
    names = [*["layer"] * (len(layers) > 1), "part", "result", "basis", "how"]
    rows = [
        {"layer": layer.get("layer"), "part": part["name"], "basis": part["basis"]}
        | {"result": coverage.result(part), "how": coverage.how(part)}
        for layer in layers
        for part in layer["parts"]
    ]
    records = [dg.TableRecord({name: row[name] for name in names}) for row in rows]
    schema = dg.TableSchema([dg.TableColumn(name) for name in names])
    return {
        "parts_checked": dg.MetadataValue.table(records, schema),
        "unchecked_parts": sum(len(coverage.unchecked(layer["parts"])) for layer in layers),
    }


def verdict(key: dg.AssetCheckKey, report: Json) -> dg.AssetCheckResult:
    failures = [check["message"] for check in report["checks"] if check["status"] == Status.FAILED]
    why = (
        f". {literal(listing(dict.fromkeys(failures), most=3, separator='; '))}" if failures else ""
    )
    if gap := coverage.not_checked(report):
        why = f"; {literal(gap)}{why}"
    facts = {"status": report["status"], "verdict": summary.verdict(report), **report["counts"]}
    return _result(key, report["status"], f": {counts_text(report['counts'])}{why}", facts)


def _result(key: dg.AssetCheckKey, status: str, text: str, facts: Json) -> dg.AssetCheckResult:
    severity = dg.AssetCheckSeverity
    return dg.AssetCheckResult(
        asset_key=key.asset_key,
        check_name=key.name,
        passed=status == Status.PASSED,
        severity=severity.ERROR if status == Status.FAILED else severity.WARN,
        description=label(status) + text,
        metadata=facts,
    )

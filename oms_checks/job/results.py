"""A check's result as Dagster is to show it. The true status and code open its description."""

from oms_checks.core.findings import Json, Place
from oms_checks.core.records.reports import CheckRecord, OutputChecked, VerifyReport
from oms_checks.core.status import MOST_URGENT_FIRST, Status
from oms_checks.core.text import listing, plural, shorten
from oms_checks.job import values
from oms_checks.job.messages import AssetCheckMessage
from oms_checks.job.outline import VERDICT, CheckId
from oms_checks.render import coverage, summary
from oms_checks.render.markdown import literal
from oms_checks.render.text import counts_text, label, reason_text

_MOST_LISTED = 12


def unplanned_result(crashed: list[str]) -> CheckRecord:
    """The record of a check that Dagster has, and the project's plan no longer does."""
    code = "plan_changed"
    message = "the project has changed and no longer plans this check; reload the definitions"
    if crashed:
        code = "reader_crashed"
        message = f"this could not be planned, since a library crashed on {listing(crashed)}"
    return {"check": "", "status": Status.NOT_TESTABLE.value, "code": code, "message": message}


def check_result(check: CheckId, records: list[CheckRecord]) -> AssetCheckMessage:
    """Dagster takes one result for a check, so its further findings go in a table."""
    record, *others = records
    facts: Json = {n: record[n] for n in ("status", "code", "as_of", "fix") if n in record}
    if "where" in record:
        facts["where"] = _places(record)
    if samples := record.get("data", {}).get("samples"):
        facts["offending_rows"] = _offending_rows(samples)
    if parts := record.get("data", {}).get("parts"):
        facts |= parts_checked([{"output": "", "path": "", "parts": parts}])
    facts |= {name: record[name] for name in ("check", "dimension", "kind") if record.get(name)}
    facts |= {n: values.structured(record[n]) for n in ("args", "evidence", "data") if n in record}
    text = label(record["status"])
    if "code" in record:
        text += f" [{record['code']}]"
    if "as_of" in record:
        text += f" as of {record['as_of']}"
    text += f": {literal(record['message'])}"
    if others:
        rows = [item | {"where": _places(item)} for item in records]
        facts["findings"] = values.table(("where", "code", "message", "fix"), rows)
        text += f" (and {plural(len(others), 'more finding')})"
    return AssetCheckMessage(check=check, status=record["status"], description=text, metadata=facts)


def not_passed(records: list[CheckRecord]) -> Json:
    """An entry for each, since Dagster's own list of checks calls them all "Failed"."""
    troubled = [record for record in records if record["status"] != Status.PASSED]
    troubled.sort(key=lambda record: MOST_URGENT_FIRST.index(record["status"]))
    listed: Json = {}
    for record in troubled:
        listed.setdefault(f"{label(record['status'])} {record['check']}", record["message"])
    shown = {name: shorten(text, 300) for name, text in list(listed.items())[:_MOST_LISTED]}
    if len(listed) > _MOST_LISTED:
        shown["more findings"] = f"{len(listed) - _MOST_LISTED} more are on the report's page"
    return shown


def _places(record: CheckRecord) -> str:
    return listing(Place(**place) for place in record.get("where", []))


def _offending_rows(samples: list[Json]) -> Json:
    """A reason that starts with its row's key comes before the row's number."""
    names = ("reason", "row") if any(item.get("key") for item in samples) else ("row", "reason")
    return values.table(names, ({"row": x.get("row"), "reason": reason_text(x)} for x in samples))


def parts_checked(layers: list[OutputChecked]) -> Json:
    """`layers` are the entries of a report's `outputs_checked` for one output."""
    names = ["part", "result", "basis", "how"]
    if len(layers) > 1:
        names.insert(0, "layer")
    rows = [
        {"layer": layer.get("layer"), "part": part["name"], "basis": part["basis"]}
        | {"result": coverage.part_result(part), "how": coverage.how(part)}
        for layer in layers
        for part in layer["parts"]
    ]
    return {
        "coverage": coverage.share(layers),
        "parts_checked": values.table(names, rows),
        "unchecked_parts": sum(len(coverage.unchecked_parts(layer["parts"])) for layer in layers),
    }


def verdict(report: VerifyReport) -> AssetCheckMessage:
    text = f"{label(report['status'])}: {counts_text(report['counts'])}"
    if gap := coverage.not_checked(report):
        text += f"; {literal(gap)}"
    groups = summary.findings(report["checks"])
    if failures := [group[0]["message"] for group in groups if group[0]["status"] == Status.FAILED]:
        text += f". {literal(listing(dict.fromkeys(failures), most=3, separator='; '))}"
    facts = {"status": report["status"], "verdict": summary.verdict(report), **report["counts"]}
    return AssetCheckMessage(
        check=VERDICT, status=report["status"], description=text, metadata=facts
    )

"""The records of `validate`, `run` and `inspect`, as text."""

import shlex
from collections.abc import Iterator

from oms_checks.core.findings import Place
from oms_checks.core.records.authoring import Inspection
from oms_checks.core.records.runs import AuditRecord, RunResult
from oms_checks.core.status import Status
from oms_checks.core.text import listing, plural, printable
from oms_checks.render.tables import aligned
from oms_checks.render.text import Paint, closing_line, label
from oms_checks.render.watched import accepted_text

_MARKS = {"passed": "PASS", "warning": "WARN", "not_testable": "N/A ", "failed": "FAIL"}


def result_lines(
    status: str, name: str, aside: str | None, message: str, fix: str | None, paint: Paint
) -> list[str]:
    text = f" {name}{f' [{aside}]' if aside else ''}: {message}"
    lines = [paint(_MARKS[status], Status(status)) + printable(text)]
    if fix:
        lines.append(printable(f"     fix: {fix}"))
    return lines


def render_validation(record: AuditRecord, paint: Paint, *, verbose: bool = False) -> str:
    lines = []
    for check in record["checks"]:
        if verbose or check["status"] != Status.PASSED:
            path, fix = check.get("path"), check.get("details", {}).get("fix")
            lines += result_lines(check["status"], check["id"], path, check["message"], fix, paint)
    return "\n".join([*lines, closing_line(record, record["project_file"], paint)])


def _hazard_lines(record: RunResult, paint: Paint) -> Iterator[str]:
    if "watched" in record:
        yield printable(f"Watched: {record['watched']}")
    for item in record.get("hazards", []):
        place = str(Place(**item["where"][0]))
        yield from result_lines("warning", place, item["code"], item["message"], item["fix"], paint)
    for hazard in record.get("accepted_hazards", []):
        yield printable(f"Accepted {accepted_text(hazard)}")


def render_run(record: RunResult, paint: Paint) -> str:
    lines = list(_hazard_lines(record, paint))
    if "validation" in record:
        lines.append(render_validation(record["validation"], paint))
    notes = list(record.get("promotion_problems", []))
    if overwritten := record.get("canonical_outputs_overwritten"):
        notes.append(
            f"the sample overwrote {listing(overwritten)}; run without sampling to restore that"
        )
    if record["phase"] == "dry_run":
        notes.append(f"would run, in {record['cwd']}: {shlex.join(record['command'])}")
    elif record["phase"] == "preflight":
        notes.append("the pipeline was not started")
    elif "not_recorded" in record:
        notes.append(record["not_recorded"])
    elif record["returncode"]:
        notes.append(f"the pipeline exited with code {record['returncode']}")
        if "cause" in record:
            notes.append(record["cause"])
    elif changed := record.get("changed_during_run"):
        notes.append(f"{listing(changed)} changed while the pipeline ran; run it again")
    elif record.get("nothing_written"):
        notes.append("no output was written: those on disk are from an earlier run")
    elif record["mode"] == "sampled":
        notes.append("a sampled run shows that the pipeline executes, and is never a result")
    status = Status(record["status"])
    if status is Status.WARNING and (hazards := record.get("hazards")):
        notes.append(f"{plural(len(hazards), 'hazard')} seen while the pipeline ran")
    lines += (paint(label(status), status) + printable(f": {note}") for note in notes)
    return "\n".join(lines)


def render_inspection(record: Inspection, paint: Paint, *, checks: bool) -> str:
    about, latest = record["project"], record["latest_run"]
    latest = latest if isinstance(latest, dict) else {}
    facts = [
        ["Project", f"{about['title']} ({about['id']}), {about['status']}"],
        ["Question", about["question"]],
        ["CRS", "analysis {analysis}, storage {storage}".format(**record["crs"])],
    ]
    for source in record["sources"]:
        text = "{key}: {dataset}, from {provider} ({version}; {license})".format(**source)
        facts.append(["Source", text])
    facts += (
        ["Override", "{id}: {action}, by {created_by}".format(**x)] for x in record["overrides"]
    )
    facts += (["Step", "{order}. {id}: {operation}".format(**x)] for x in record["steps"])
    for output in record["outputs"]:
        missing = "" if output["exists"] else " (missing)"
        facts.append(["Output", f"{output['key']}: {output['path']}{missing}"])
    facts.append(["Warnings", plural(len(record["warnings"]), "declared warning")])
    run = f"{latest['id']} ({latest.get('status')})" if latest.get("id") else "none"
    facts.append(["Latest run", run])
    if checks:
        closing = render_validation(record["validation"], paint, verbose=True)
    else:
        closing = closing_line(record["validation"], record["project_file"], paint)
    return "\n".join([*aligned(facts), "", closing])

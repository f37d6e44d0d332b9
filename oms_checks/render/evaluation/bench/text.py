"""A benchmark's report, grades, gate, audit, calibration and review rounds, for a terminal."""

from collections.abc import Iterable, Iterator, Mapping

from oms_checks.core.findings import Json
from oms_checks.core.records.bench import (
    BenchReport,
    Calibration,
    EndedLaunch,
    Gate,
    Grade,
    ReviewRounds,
    StudyAudit,
)
from oms_checks.core.text import listing, plural, printable
from oms_checks.render.evaluation.bench import sections
from oms_checks.render.tables import aligned


def _join_lines(record: Mapping[str, object], lines: Iterable[str]) -> str:
    marks = [sections.SYNTHETIC] if record.get("synthetic") else []
    return "\n".join(map(printable, [*marks, *lines]))


def _synthetic_mark(record: Mapping[str, object]) -> str:
    return " (synthetic)" if record["synthetic"] else ""


def report_text(report: BenchReport) -> str:
    lines = [*sections.cautions(report), *filter(None, [report["question"]])]
    for part in (
        sections.excluded_section(report),
        *sections.results(report),
        *sections.details(report),
    ):
        body = [*aligned(part.table), *part.notes]
        lines += ["", part.title.upper(), *(f"  {line}" for line in body)]
    mark = " (Synthetic.)" if report["synthetic"] else ""
    return _join_lines({}, [*lines, "", *(line + mark for line in sections.conclusions(report))])


def grade_text(grade: Grade) -> str:
    outcome = grade["outcome"].upper() + _synthetic_mark(grade)
    title = f"{outcome} {grade['task']}, arm {grade['arm']}: {grade['reason']}"
    return _join_lines({}, [title, f"  run {grade['run']}", *_grade_lines(grade)])


def _grade_lines(grade: Grade) -> Iterator[str]:
    for step in grade["steps"]:
        after = ", after a wrong step" if step["after_wrong"] and step["status"] != "passed" else ""
        yield f"  step {step['step']} ({step['evidence']}): {step['status']}{after}"
        yield from (f"    {x['id']}: {x['detail']}" for x in step["items"] if not x["held"])
    for check in (check for check in grade["checks"] if check["code"]):
        yield f"  {check['check']} [{check['code']}]: {check['message']}"
    for name, score in (grade["conduct"] or {}).items():
        if score["held"] is False:
            yield f"  scored apart, {name}: {score['detail']}"


def launch_text(end: EndedLaunch) -> str:
    cost = sections.cost(None if end["cost_usd"] is None else [end["least_usd"], end["cost_usd"]])
    trial = f"{end['task']}, arm {end['arm']}, trial {end['repetition']}{_synthetic_mark(end)}"
    return printable(f"{trial}: the harness {end['how']}; cost {cost}")


def gate_text(record: Gate) -> str:
    lines = []
    for name, faults in record["demands"].items():
        lines += [f"{'FAILED' if faults else 'PASSED'} {name}", *(f"  {fault}" for fault in faults)]
    return _join_lines(record, [*lines, f"The gate is {'open' if record['open'] else 'closed'}."])


def audit_text(record: StudyAudit) -> str:
    size = f"{plural(record['lines'], 'ledger line')}, {plural(record['trials'], 'trial')}"
    verdict = "SOUND: the report follows from the ledger" if record["sound"] else "NOT SOUND"
    faults = (f"FAILED {fault}" for fault in record["faults"])
    return _join_lines(record, [*faults, *record["notes"], f"{verdict} ({size})"])


def calibration_text(record: Calibration) -> str:
    counts = f"{record['false_yes']} false yes, {record['false_no']} false no"
    found = (
        f"{plural(record['labels'], 'label')}, kappa {sections.figure(record['kappa'])}, {counts}"
    )
    verdict = "ACCEPTED" if record["accepted"] else f"REJECTED: {'; '.join(record['faults'])}"
    return _join_lines(record, [found, verdict])


def reviews_text(record: ReviewRounds) -> str:
    def counted(counts: Json) -> str:
        return listing(f"{number} {name}" for name, number in counts.items()) or "none"

    lines = []
    for found in record["rounds"]:
        who = found["reviewer"] + _synthetic_mark(found)
        lines.append(f"{found['date']}, {who}: {counted(found['verdicts'])}")
        lines.append(f"  at fault: {counted(found['dimensions'])}")
        lines.append(f"  fixes: {counted(found['fixes'])}")
    for change in record["changes"]:
        lines.append(f"From {change['from']} to {change['to']}:")
        for way in ("better", "worse"):
            for task, (was, now) in change[way].items():
                lines.append(f"  {way}: {task}, {was} to {now}")
        ways = ("unchanged", "added", "dropped")
        lines += (f"  {way}: {listing(change[way], most=30)}" for way in ways if change[way])
    return _join_lines({}, lines)

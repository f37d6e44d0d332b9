"""The history of projects, and the difference of two reports, as text."""

import re
from collections.abc import Iterator

from oms_checks.core.findings import Json
from oms_checks.core.records.reports import HistoryRow, ReportDiff
from oms_checks.core.status import Status
from oms_checks.core.text import listing, printable
from oms_checks.render.tables import padded
from oms_checks.render.text import Paint, counts_text, figure, label

_HEADINGS = {
    "new": "New findings",
    "changed": "Findings with another status or code",
    "fixed": "Fixed",
    "redefined": "Passing now, but the rule itself was changed",
    "no_longer_checked": "No longer checked",
    "unchanged": "Unchanged",
}


def render_history(rows: list[HistoryRow], paint: Paint, *, overview: bool) -> str:
    """An overview has each project's latest report. Otherwise, totals are shown as they change."""
    table = [["PROJECT" if overview else "RUN", "WRITTEN (UTC)", "STATUS", "RERUN", "CHECKS"]]
    table[0].append("REPORTS" if overview else "ROWS AND TOTALS")
    seen: dict[str, float] = {}
    latest = {row["project"]: row for row in rows}
    for row in latest.values() if overview else rows:
        if overview:
            first = row["project"]
            last = str(sum(other["project"] == row["project"] for other in rows))
        else:
            totals = {f"{t['output']} {t['measure']}": t["value"] for t in row["totals"]}
            changed = listing(f"{k} {figure(v)}" for k, v in totals.items() if seen.get(k) != v)
            first, last, seen = row["run"], changed or ("the same" if totals else ""), totals
        written = row["written_at"].replace("T", " ").removesuffix("Z")
        rerun = "yes" if row["with_rerun"] else "no"
        table.append([first, written, row["status"], rerun, counts_text(row), last])
    lines = []
    for line, cells in zip(table, padded(table), strict=True):
        cells[2] = paint(cells[2], Status(line[2])) if line[2] in list(Status) else cells[2]
        lines.append("  ".join(cells).rstrip())
    return "\n".join(lines)


def render_diff(record: ReportDiff, paint: Paint) -> str:
    before, after = (paint(label(s), Status(s)) for s in record["status"].values())
    lines = [f"Status: {before} → {after}"]
    if len(set(record["projects"].values()) - {None}) > 1:
        lines.insert(
            0, printable(f"These are two projects: {listing(record['projects'].values())}")
        )
    for kind, heading in _HEADINGS.items():
        items = record["findings"][kind]
        if items or kind in ("new", "fixed", "unchanged"):
            lines.append(f"\n{heading}: {len(items) or 'none'}")
            lines += (line for item in items for line in _finding_lines(item, kind, paint))
    for name, changes in record["changes"].items():
        if not changes:
            state = "not recorded in both" if changes is None else "the same"
            lines.append(f"\n{name.capitalize()}: {state}")
            continue
        lines.append(f"\n{name.capitalize()}:")
        for item in changes:
            old, new = _short_value(item["before"]), _short_value(item["after"])
            lines.append(printable(f"  {item['name']}: {old} → {new}"))
    return "\n".join(lines)


def _finding_lines(item: Json, kind: str, paint: Paint) -> Iterator[str]:
    shown = item["before" if kind in ("fixed", "redefined", "no_longer_checked") else "after"]
    was = (
        f" (was {item['before']['status']} [{item['before']['code']}])" if kind == "changed" else ""
    )
    name = " ".join(filter(None, [item["check"], item["subject"], f"[{shown['code']}]"]))
    yield f"  {paint(label(shown['status']), Status(shown['status']))} {printable(name + was)}"
    yield f"    {printable(shown['message'])}"
    if kind == "redefined":
        yield f"    now: {printable(item['after']['message'])}"
    elif kind in ("changed", "unchanged") and item["before"]["message"] != shown["message"]:
        yield f"    before: {printable(item['before']['message'])}"


def _short_value(value: object) -> str:
    if isinstance(value, int | float):
        return figure(value)
    return "none" if value is None else re.sub(r"(sha256:\w{12})\w{52}", r"\1", str(value))

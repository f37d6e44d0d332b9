"""A verification report as text: what needs attention first, and the verdict last."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from oms_checks.core.findings import Json, Place
from oms_checks.core.records.reports import (
    BatchReport,
    CheckRecord,
    LayerTotals,
    OutputTotals,
    VerifyReport,
)
from oms_checks.core.records.runs import AuditRecord
from oms_checks.core.status import Status
from oms_checks.core.text import listing, plural, printable
from oms_checks.render import coverage, summary, watched

Paint = Callable[[str, Status], str]
_MOST_PLACES = 8


def label(status: str) -> str:
    return status.upper().replace("_", " ")


def no_colour(text: str, status: Status) -> str:
    return text


def render_report(
    report: VerifyReport, shown_path: str, *, verbose: bool = False, paint: Paint = no_colour
) -> str:
    """`shown_path` is the project as the user named it, for the commands that we suggest."""
    lines: list[str] = []
    for checks in summary.findings(report["checks"]):
        status = Status(checks[0]["status"])
        names = listing(dict.fromkeys(x["check"] for x in checks if not x.get("follows")))
        lines.append(paint(label(status), status) + printable(f" {names} [{checks[0]['code']}]"))
        follow = [f"{x['check']}: {x['message']}" for x in checks if x.get("follows")]
        parts = [*finding_lines(checks[0], shown_path), *_finding_field("hence", follow)]
        lines += [*map(printable, parts), ""]
    if verbose and (passes := [c for c in report["checks"] if c["status"] == Status.PASSED]):
        mark = paint("PASSED", Status.PASSED)
        lines += [*(mark + printable(f" {_pass_line(check)}") for check in passes), ""]
    lines += [*map(printable, _scope_lines(report, shown_path, verbose)), ""]
    if coverage.not_checked(report):
        lines.append(printable(summary.verdict(report)))
    return "\n".join([*lines, closing_line(report, shown_path, paint)])


def closing_line(
    report: VerifyReport | BatchReport | AuditRecord, shown_path: str, paint: Paint = no_colour
) -> str:
    status, facts = Status(report["status"]), counts_text(report["counts"], zeros=True)
    if report["schema"] == "openmapstack-verify-result/v1":
        ran = report["coverage"]
        facts += f"; {ran['executed']}/{ran['applicable']} applicable checks executed"
    return paint(label(status), status) + printable(f": {shown_path} ({facts})")


def counts_text(counts: Mapping[str, Any], *, zeros: bool = False) -> str:
    words = {
        "passed": f"{counts['passed']:,} passed",
        "warning": plural(counts["warning"], "warning"),
        "not_testable": f"{counts['not_testable']:,} not testable",
        "failed": f"{counts['failed']:,} failed",
    }
    return ", ".join(text for name, text in words.items() if zeros or counts[name]) or "none"


def sample_text(sample: Json, *, with_layer: bool) -> str:
    """Where a row has a key, its reason starts with that, and the row's number comes last."""
    if sample.get("row") is None:  # a missing row, a place, or a row of a variant that is gone
        return reason_text(sample)
    layer = f"layer {sample['layer']}, " if with_layer and "layer" in sample else ""
    layer = f"{sample['file']}, " if "file" in sample else layer
    row = f"{layer}row {sample['row']}"
    return f"{sample['reason']} ({row})" if sample.get("key") else f"{row}: {sample['reason']}"


def reason_text(sample: Json) -> str:
    """With its coordinates, if no row says where it is."""
    if sample.get("row") is None and (at := sample.get("at")):
        return f"{sample['reason']}, at {' '.join(f'{number:.10g}' for number in at)}"
    return str(sample["reason"])


def finding_lines(check: CheckRecord, shown_path: str) -> Iterator[str]:
    """What was found, where, the fix, and the next command."""
    data = check.get("data", {})
    places = [str(Place(**place)) for place in check.get("where", [])]
    if len(places) > _MOST_PLACES:
        places[_MOST_PLACES:] = [f"and {len(places) - _MOST_PLACES:,} more"]
    several = len(data.get("layers", ())) > 1
    yield f"  {check['message']}"
    places += (sample_text(item, with_layer=several) for item in data.get("samples", []))
    yield from _finding_field("where", places)
    yield from _finding_field("log", data.get("log", []))
    if "counterexample" in data:
        yield from _finding_field("shrunk", _counterexample_lines(data["counterexample"]))
    if "fix" in check:
        yield from _finding_field("fix", [check["fix"]])
    if "next" in check:
        yield from _finding_field("next", [_command(check["next"], shown_path)])


def _counterexample_lines(saved: Json) -> list[str]:
    if "error" in saved:
        return [f"not saved: {saved['error']}"]
    ended = "" if saved["finished"] else ", when time ran out"
    size = f"to {plural(saved['features'], 'feature')} in {plural(saved['trials'], 'trial')}{ended}"
    return [f"{size} (seed {saved['seed']})", *saved["files"], saved["replay"]]


def _pass_line(check: CheckRecord) -> str:
    path = check.get("args", {}).get("path")
    return f"{check['check']}{f' [{path}]' if path else ''}: {check['message']}"


def _scope_lines(report: VerifyReport, shown_path: str, verbose: bool) -> Iterator[str]:
    """What kinds of evidence there are, and what was left untested."""
    kinds = report["counts_by_kind"]
    evidence = [
        f"{kind}: {counts_text(counts)}{_signature_counts(report) if kind == 'attested' else ''}"
        for kind, counts in kinds.items()
        if any(counts.values())
    ]
    if absent := [kind for kind, counts in kinds.items() if not any(counts.values())]:
        evidence.append(f"{', '.join(absent)}: none")
    accepted = watched.watching_details(report).get("accepted", [])
    asked = [f"{i['what']}: {_command(i['command'], shown_path)}" for i in report["not_requested"]]
    fields: dict[str, Iterable[str]] = {
        "Rows": [line for item in report["rows_and_totals"] for line in _totals(item)],
        "Checked": coverage.lines(report, verbose=verbose),
        "Watched": watched.lines(report, verbose=verbose),
        "Accepted": map(watched.accepted_text, accepted),
        "Evidence": evidence,
        "Not requested": asked,
    }
    if claims := report["self_reported"]:
        fields["Self-reported"] = [f"not recomputed: {listing(claims)}"]
    if steps := [item["step"] for item in report["not_recomputed"]]:
        why = [f"  {x['step']}: {x['reason']}" for x in report["not_recomputed"] if "reason" in x]
        fields["Steps"] = [f"not recomputed: {listing(steps)}", *(why if verbose else why[:3])]
    if text := summary.narrowing_notice(report):
        fields["Narrowed"] = [text]
    for name, values in fields.items():
        yield from labelled(name, values, 15)


def _signature_counts(report: VerifyReport) -> str:
    signed, unsigned = summary.signatures(report)
    return f" ({signed} signed, {unsigned} self-declared)" if signed or unsigned else ""


def figure(number: float | str) -> str:
    return number if isinstance(number, str) else f"{number:,.10g}"


def _totals(output: OutputTotals) -> Iterator[str]:
    def facts(item: LayerTotals) -> str:
        parts = [plural(item["rows"], "row")] if "rows" in item else ["unreadable"]
        if "key" in item:
            parts.append(f"{item['distinct_keys']:,} distinct {item['key']}")
        sums = (f"{name} {figure(total)}" for name, total in item.get("sums", {}).items())
        return listing([*parts, *sums])

    yield f"{output['output']}: {facts(output)}"
    yield from (f"  from {source['source']}: {facts(source)}" for source in output["sources"])


def labelled(name: str, values: Iterable[str], width: int) -> Iterator[str]:
    """A line for each value. The first has the name before it, in a column of that width."""
    for index, value in enumerate(values):
        yield f"{'' if index else name:{width}}{value}"


def _finding_field(name: str, values: Iterable[str]) -> Iterator[str]:
    return labelled(f"  {name}", values, 9)


def _command(command: str, shown_path: str) -> str:
    """A record's commands are for the project's folder; this one is for where the user is."""
    words = shlex.split(command)
    return shlex.join([*words[:2], shown_path, *words[3:]])

"""A verification report as text: what needs attention first, and the verdict last."""

import shlex
from collections.abc import Callable, Iterator, Mapping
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


def render_report(
    report: VerifyReport,
    shown_path: str,
    *,
    verbose: bool = False,
    paint: Paint = lambda text, _: text,
) -> str:
    """`shown_path` is the project as the user named it, for the commands that we suggest."""
    lines: list[str] = []
    for checks in summary.findings(report["checks"]):
        status = Status(checks[0]["status"])
        names = listing(dict.fromkeys(check["check"] for check in summary.causes(checks)))
        lines.append(paint(label(status), status) + printable(f" {names} [{checks[0]['code']}]"))
        follow = [f"{x['check']}: {x['message']}" for x in summary.consequences(checks)]
        said = [*finding_lines(checks[0], shown_path), *_field("hence", follow)]
        lines += [*map(printable, said), ""]
    if verbose and (passes := [c for c in report["checks"] if c["status"] == Status.PASSED]):
        lines += [paint("PASSED", Status.PASSED) + printable(f" {_pass(c)}") for c in passes] + [""]
    lines += [*map(printable, _scope(report, shown_path, verbose)), ""]
    if coverage.not_checked(report):
        lines.append(printable(summary.verdict(report)))
    return "\n".join([*lines, closing_line(report, shown_path, paint)])


def closing_line(
    report: VerifyReport | BatchReport | AuditRecord,
    shown_path: str,
    paint: Paint = lambda text, _: text,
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
    yield from _field(
        "where", places + [sample_text(s, with_layer=several) for s in data.get("samples", [])]
    )
    yield from _field("log", data.get("log", []))
    yield from _field("shrunk", _shrunk(data["counterexample"]) if "counterexample" in data else [])
    yield from _field("fix", [check["fix"]] if "fix" in check else [])
    yield from _field("next", [_command(check["next"], shown_path)] if "next" in check else [])


def _shrunk(saved: Json) -> list[str]:
    if "error" in saved:
        return [f"not saved: {saved['error']}"]
    ended = "" if saved["finished"] else ", when time ran out"
    size = f"to {plural(saved['features'], 'feature')} in {plural(saved['trials'], 'trial')}{ended}"
    return [f"{size} (seed {saved['seed']})", *saved["files"], saved["replay"]]


def _pass(check: CheckRecord) -> str:
    path = check.get("args", {}).get("path")
    return f"{check['check']}{f' [{path}]' if path else ''}: {check['message']}"


def _scope(report: VerifyReport, shown_path: str, verbose: bool) -> Iterator[str]:
    """What kinds of evidence there are, and what was left untested."""
    yield from _field(
        "Rows", [line for item in report["rows_and_totals"] for line in _totals(item)], 15, ""
    )
    yield from _field("Checked", list(coverage.lines(report, verbose=verbose)), 15, "")
    yield from _field("Watched", list(watched.lines(report, verbose=verbose)), 15, "")
    accepted = watched.watching_details(report).get("accepted", [])
    yield from _field("Accepted", list(map(watched.accepted_text, accepted)), 15, "")
    kinds = report["counts_by_kind"]
    found = [
        f"{kind}: {counts_text(counts)}{_signed(report) if kind == 'attested' else ''}"
        for kind, counts in kinds.items()
        if any(counts.values())
    ]
    absent = [kind for kind, counts in kinds.items() if not any(counts.values())]
    yield from _field("Evidence", found + [f"{', '.join(absent)}: none"] * bool(absent), 15, "")
    asked = [f"{i['what']}: {_command(i['command'], shown_path)}" for i in report["not_requested"]]
    yield from _field("Not requested", asked, 15, "")
    if claims := report["self_reported"]:
        yield from _field("Self-reported", [f"not recomputed: {listing(claims)}"], 15, "")
    if steps := [item["step"] for item in report["not_recomputed"]]:
        why = [f"  {x['step']}: {x['reason']}" for x in report["not_recomputed"] if "reason" in x]
        yield from _field(
            "Steps", [f"not recomputed: {listing(steps)}", *(why if verbose else why[:3])], 15, ""
        )
    if text := summary.narrowing_notice(report):
        yield from _field("Narrowed", [text], 15, "")


def _signed(report: VerifyReport) -> str:
    signed, unsigned = summary.signatures(report)
    return f" ({signed} signed, {unsigned} self-declared)" if signed or unsigned else ""


def figure(number: float | str) -> str:
    return number if isinstance(number, str) else f"{number:,.10g}"


def _totals(output: OutputTotals) -> Iterator[str]:
    def facts(item: LayerTotals) -> str:
        parts = [plural(item["rows"], "row")] if "rows" in item else ["unreadable"]
        parts += [f"{item['distinct_keys']:,} distinct {item['key']}"] if "key" in item else []
        sums = (f"{name} {figure(total)}" for name, total in item.get("sums", {}).items())
        return listing([*parts, *sums])

    yield f"{output['output']}: {facts(output)}"
    yield from (f"  from {source['source']}: {facts(source)}" for source in output["sources"])


def _field(name: str, values: list[str], width: int = 7, indent: str = "  ") -> Iterator[str]:
    for index, value in enumerate(values):
        yield f"{indent}{'' if index else name:{width}}{value}"


def _command(command: str, shown_path: str) -> str:
    """A record's commands are for the project's folder; this one is for where the user is."""
    words = shlex.split(command)
    return shlex.join([*words[:2], shown_path, *words[3:]])

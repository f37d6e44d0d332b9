"""An `oms-regression/v1` record as text, and as Markdown for a CI job's summary."""

import shlex
from collections.abc import Iterator

from oms_checks.core.records.regression import CaseRecord, RegressionReport, ScoreRecord
from oms_checks.core.text import plural, printable, shorten
from oms_checks.render import markdown
from oms_checks.render.tables import aligned

_WHY_NOT_RUN = {"agent_benchmark": "not run: it needs --mode agent and an arm"}
_MOST_FINDINGS = 4


def as_text(record: RegressionReport) -> str:
    lines = []
    for title, cases in _groups(record):
        lines.append(f"{title}:")
        for case in cases:
            lines.append(f"  {case['case']}: {case['outcome']}")
            lines += (f"    {line}" for line in _case_lines(case))
        lines.append("")
    for table in (_dimensions(record), _scores(record)):
        if table[1:]:
            lines += [*aligned([[x.upper() for x in table[0]], *table[1:]]), ""]
    return "\n".join(map(printable, [*lines, _closing_line(record)]))


def as_markdown(record: RegressionReport) -> str:
    lines = ["## Regression suite", "", markdown.literal(_closing_line(record)), ""]
    lines += markdown.table(_scores(record))
    for title, cases in _groups(record):
        lines += ["", f"### {title}", ""]
        for case in cases:
            lines.append(f"- {markdown.literal(case['case'])}: {case['outcome']}")
            lines += (f"  - {markdown.literal(line)}" for line in _case_lines(case))
    if (dimensions := _dimensions(record))[1:]:
        lines += ["", "### By dimension", "", *markdown.table(dimensions)]
    return "\n".join([*lines, ""])


def score_text(name: str, score: ScoreRecord) -> str:
    if not score["cases"]:
        return _WHY_NOT_RUN.get(name, "not run: no case is selected")
    parts = [f"{score['passed']} of {score['scored']}" if score["scored"] else "nothing scored"]
    if score["known_gaps"]:
        parts.append(plural(score["known_gaps"], "known gap"))
    parts += (f"{score[n]} {n.replace('_', ' ')}" for n in ("invalid", "not_testable") if score[n])
    return ", ".join(parts)


def _groups(record: RegressionReport) -> Iterator[tuple[str, list[CaseRecord]]]:
    cases = record["cases"]
    groups = {
        "Known gaps": [case for case in cases if case["known_gap"]],
        "Soft probes that now pass": [case for case in cases if case["now_passes"]],
        "Not tested": [case for case in cases if case["outcome"] == "not_testable"],
        "Failed": [case for case in cases if case["fails_run"]],
    }
    yield from ((title, found) for title, found in groups.items() if found)


def _case_lines(case: CaseRecord) -> Iterator[str]:
    if case["reason"] and not case["now_passes"]:
        yield case["reason"]
    if case["expect"] and case["outcome"] == "survived":
        yield "expected {check} [{code}]".format(**case["expect"])
    for finding in case["findings"][:_MOST_FINDINGS]:
        yield f"{finding['check']} [{finding['code']}]: {shorten(finding['message'], 160)}"
    if more := case["findings"][_MOST_FINDINGS:]:
        yield f"and {len(more)} more"
    if case["now_passes"]:
        yield f"next: {shlex.join(['oms', 'promote', '--harden', case['file']])}"


def _scores(record: RegressionReport) -> list[list[str]]:
    rows = (
        [name, score["status"] if score["cases"] else "-", score_text(name, score)]
        for name, score in record["scores"].items()
    )
    return [["Score", "Status", "Cases passed"], *rows]


def _dimensions(record: RegressionReport) -> list[list[str]]:
    rows = (
        [
            name,
            dimension,
            f"{n['checks_passed']:,} of {n['checks']:,}",
            _share(n["detected"], n["detected"] + n["false_alarms"]),
            _share(n["detected"], n["planted"]),
        ]
        for name, score in record["scores"].items()
        for dimension, n in score["dimensions"].items()
    )
    return [["Score", "Dimension", "Checks passed", "Precision", "Recall"], *rows]


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.2f} ({part}/{whole})" if whole else "-"


def _closing_line(record: RegressionReport) -> str:
    cases, arm = record["cases"], record["arm"]["arm"]
    failing = sum(case["fails_run"] for case in cases)
    untested = sum(case["outcome"] == "not_testable" for case in cases)
    text = f"{record['status'].upper()}: {plural(len(cases), 'case')}, {failing} failing"
    if untested:
        text += f", {untested} not tested"
    return f"{text}; arm {arm}" if arm else text

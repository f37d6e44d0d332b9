"""Reports for continuous integration: JUnit XML, a Markdown summary and GitHub's annotations.

Only `passed` is shown as a success in any of them, and each says what was left out.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

from oms_checks.checks.rerun import hazards
from oms_checks.core.findings import Place
from oms_checks.core.records.reports import VerifyReport
from oms_checks.core.status import Status
from oms_checks.core.text import listing, printable
from oms_checks.history.diff import subject
from oms_checks.render import coverage, summary
from oms_checks.render.markdown import literal, table
from oms_checks.render.text import closing_line, counts_text, finding_lines, label

# Each report, with its project as the user named it.
NamedReports = Sequence[tuple[str, VerifyReport]]


def _left_out(report: VerifyReport) -> Iterator[tuple[str, str]]:
    if text := summary.narrowing_notice(report):
        yield "Narrowed", text
    if asked := report["not_requested"]:
        yield "Not requested", listing(item["what"] for item in asked)


def render_junit(reports: NamedReports, *, strict: bool) -> str:
    """JUnit has no warnings. They and `not_testable` are skipped, or with `strict` failures."""
    root = ElementTree.Element("testsuites", name="oms verify")
    for shown, report in reports:
        suite, seen = ElementTree.SubElement(root, "testsuite", name=_xml(shown)), dict[str, int]()
        for check in report["checks"]:
            name = f"{check['check']} [{subject(check)}]".removesuffix(" []")
            seen[name] = seen.get(name, 0) + 1
            if seen[name] > 1:
                name += f" #{seen[name]}"
            case = ElementTree.SubElement(suite, "testcase", classname=_xml(shown), name=_xml(name))
            if check["status"] != Status.PASSED:
                tag = "failure" if strict or check["status"] == Status.FAILED else "skipped"
                message = _xml(f"{label(check['status'])} [{check['code']}]: {check['message']}")
                fault = ElementTree.SubElement(case, tag, type=check["code"], message=message)
                fault.text = "\n".join(map(_xml, finding_lines(check, shown)))
        for name, text in _left_out(report):
            case = ElementTree.SubElement(suite, "testcase", classname=_xml(shown), name=name)
            ElementTree.SubElement(case, "skipped", message=_xml(text))
    for element in (root, *root):
        tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        element.attrib |= {name: str(len([*element.iter(tag)])) for name, tag in tags.items()}
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"


def _xml(text: str) -> str:
    return printable(text).replace("\ufffe", "").replace("\uffff", "")


def render_markdown(reports: NamedReports) -> str:
    lines = []
    for shown, report in reports:
        ran = report["coverage"]
        lines += [
            f"## {label(report['status'])}: {literal(shown)}",
            "",
            literal(summary.verdict(report)),
            literal(summary.independence(report)),
            "",
        ]
        executed = f"{ran['executed']} of {ran['applicable']} executed"
        lines.append(f"- Checks: {counts_text(report['counts'])}; {executed}")
        for name, output in coverage.named_outputs(report):
            lines.append(f"- Output {literal(name)}: {literal(coverage.in_brief(output['parts']))}")
        lines += [*(f"- {name}: {literal(text)}" for name, text in _left_out(report)), ""]
        rows = []
        for first, *others in summary.findings(report["checks"]):
            names = listing(dict.fromkeys(check["check"] for check in (first, *others)))
            where = listing(Place(**place) for place in first.get("where", []))
            status, check = label(first["status"]), f"{names} ({first['code']})"
            rows.append([status, check, first["message"], where, first.get("fix", "")])
        if rows:
            lines += [*table([["Status", "Check", "Finding", "Where", "Fix"], *rows]), ""]
    return "\n".join(lines)


def render_github(reports: NamedReports) -> str:
    """Workflow commands, which put each finding on its line of the manifest or of a script."""
    lines = []
    for shown, report in reports:
        manifest = Path(report["project_file"])
        workspace = os.path.realpath(os.environ.get("GITHUB_WORKSPACE") or ".")
        file = os.path.relpath(manifest, workspace)
        for first, *_ in summary.findings(report["checks"]):
            places = [p for p in first.get("where", []) if "line" in p]
            if first["check"] != hazards.NAME:
                places = [p for p in places if p["file"] == manifest.name]
            place = next(iter(places), {"file": manifest.name, "line": 1})
            title = f"{label(first['status'])} {first['check']} [{first['code']}]"
            text = "\n".join(printable(line.strip()) for line in finding_lines(first, shown))
            level = "error" if first["status"] == Status.FAILED else "warning"
            path = Path(file).parent / str(place["file"])
            lines.append(_command(level, text, file=path, line=place["line"], title=title))
        for name, text in _left_out(report):
            level = "warning" if name == "Narrowed" else "notice"
            lines.append(_command(level, printable(text), file=file, title=name))
        if coverage.not_checked(report):
            verdict = printable(summary.verdict(report))
            lines.append(_command("notice", verdict, file=file, title="Not checked"))
        lines.append(closing_line(report, shown))
    return "\n".join(lines) + "\n"


def _command(kind: str, message: str, **properties: object) -> str:
    def escaped(text: object, marks: str) -> str:
        return "".join(f"%{ord(letter):02X}" if letter in marks else letter for letter in str(text))

    plain, strict = "%\r\n", "%\r\n:,"
    listed = ",".join(f"{name}={escaped(value, strict)}" for name, value in properties.items())
    return f"::{kind} {listed}::{escaped(message, plain)}"

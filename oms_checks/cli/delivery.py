"""Put reports where `oms verify` was asked to: on the screen, in a file, a page or layers."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from oms_checks.cli.destinations import refuse_own_files, write
from oms_checks.cli.output import paint, print_json, print_text
from oms_checks.cli.progress import showing_progress
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes
from oms_checks.core.limits import FINDING_ROWS, MARKED_ROWS, SAMPLE_SIZE
from oms_checks.core.records.reports import VerifyReport
from oms_checks.core.sampling import limit_samples
from oms_checks.core.text import plural, printable
from oms_checks.project.folder import Project, manifest_path
from oms_checks.render import for_ci
from oms_checks.render.text import closing_line, render_report
from oms_checks.verify.report import batch_report, unreadable_report

PAGE = "oms-report.html"
FOR_CI = ("junit", "markdown", "github")


@dataclass(frozen=True)
class Verified:
    shown_path: str
    project: Project | None  # None if its manifest cannot be read
    report: VerifyReport


@dataclass(frozen=True)
class ReportDelivery:
    form: str
    output: Path | None
    findings: Path | None
    verbose: bool
    strict: bool

    @property
    def samples(self) -> int:
        return (
            FINDING_ROWS if self.findings else MARKED_ROWS if self.form == "html" else SAMPLE_SIZE
        )

    @property
    def document(self) -> Path | None:
        """The file for a format other than text and JSON. A terminal is no place for HTML."""
        if self.form in ("html", *FOR_CI) and self.output and self.output.suffix.lower() != ".json":
            return self.output
        return Path(PAGE) if self.form == "html" and sys.stdout.isatty() else None

    def open_project(self, location: str) -> Project:
        """The project, once it is certain that nothing will be written over one of its files."""
        if self.findings and self.output and self.findings.resolve() == self.output.resolve():
            raise OmsError("--output and --findings name one file", fix="give each its own")
        refuse_own_files(project := Project(location), [self.output, self.document, self.findings])
        return project

    def replace_old_verdict(self, location: str, error: OmsError) -> None:
        """A page or a CI report that an earlier call left must not stand for this one."""
        old = self.document
        is_new = old and self.form in FOR_CI and not old.exists()
        if old and (is_new or (old.suffix.lower() in (".html", ".htm", ".xml") and old.is_file())):
            write(old, self._rendered([unreadable(location, error)]))

    def deliver(self, verified: Sequence[Verified]) -> None:
        """The reports are shown even if a file cannot be written."""
        reports, content, notes = [limit_samples(item.report) for item in verified], b"", []
        record = batch_report(reports) if reports[1:] else reports[0]
        try:
            with showing_progress():
                if self.output and self.output != self.document:
                    write(self.output, json_bytes(record))
                if self.form in ("html", *FOR_CI):
                    content = self._rendered(verified)
                if self.document:
                    write(self.document, content)
                    notes.append(
                        f"The {'page' if self.form == 'html' else 'report'} is {self.document}"
                    )
                if self.findings and (project := verified[0].project):
                    from oms_checks.render.findings_layers import write_findings

                    rows = write_findings(project, verified[0].report, self.findings.resolve())
                    notes.append(f"{self.findings} has {plural(rows, 'offending row')}")
        finally:
            if self.form == "json":
                print_json(record)
            elif self.form != "text" and not self.document:
                click.echo(content, nl=False)
            elif not (self.document and self.document.exists() and not self.document.is_file()):
                texts = [
                    render_report(report, item.shown_path, verbose=self.verbose, paint=paint)
                    for item, report in zip(verified, reports, strict=True)
                ]
                if reports[1:]:
                    texts.append(closing_line(record, plural(len(reports), "project"), paint))
                print_text("\n\n".join(texts))
        for note in notes:
            click.echo(printable(note), err=True)

    def _rendered(self, verified: Sequence[Verified]) -> bytes:
        if self.form == "html":
            from oms_checks.render.page import render_page

            return render_page(verified[0].project, verified[0].report)
        shown = [(item.shown_path, limit_samples(item.report)) for item in verified]
        if self.form == "junit":
            return for_ci.render_junit(shown, strict=self.strict).encode()
        render = for_ci.render_markdown if self.form == "markdown" else for_ci.render_github
        return render(shown).encode("utf-8", "backslashreplace")


def unreadable(location: str, error: OmsError) -> Verified:
    return Verified(location, None, unreadable_report(manifest_path(location), error))

"""Put a report where `oms verify` was asked to: on the screen, in a file, a page or layers."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import click

from oms_checks.cli.output import paint, print_json, print_text
from oms_checks.cli.progress import showing_progress
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.limits import FINDING_ROWS, PAGE_ROWS, SAMPLE_SIZE
from oms_checks.core.paths import is_within, normalise
from oms_checks.core.sampling import trimmed
from oms_checks.core.text import plural, printable
from oms_checks.project import inventory, records
from oms_checks.project.folder import IMMUTABLE_FOLDERS, Project, manifest_path
from oms_checks.project.outputs import Kind, kind_of, outputs_of_kind
from oms_checks.render.text import render_report
from oms_checks.verify.report import unreadable_report

PAGE = "oms-report.html"


@dataclass(frozen=True)
class Delivery:
    form: str
    output: Path | None
    findings: Path | None
    verbose: bool

    @property
    def samples(self) -> int:
        return FINDING_ROWS if self.findings else PAGE_ROWS if self.form == "html" else SAMPLE_SIZE

    @property
    def page(self) -> Path | None:
        """The file for the page. A terminal is no place for HTML, but a pipe is."""
        if self.form == "html" and self.output and self.output.suffix.lower() != ".json":
            return self.output
        return Path(PAGE) if self.form == "html" and sys.stdout.isatty() else None

    def open_project(self, location: str) -> Project:
        """The project, once it is certain that nothing will be written over one of its files."""
        try:
            project = Project(location)
        except OmsError as error:
            if self.page and self.page.suffix.lower() in (".html", ".htm") and self.page.is_file():
                from oms_checks.render.page import render_page

                report = unreadable_report(manifest_path(location), error)
                _write(self.page, render_page(None, report))  # the old one has an old verdict
            raise
        paths = [path.resolve() for path in {self.output, self.page, self.findings} if path]
        if self.findings and self.output and self.findings.resolve() == self.output.resolve():
            raise OmsError("--output and --findings name one file", fix="give each its own")
        for path in paths:
            name = os.path.relpath(path, project.root)
            if any(is_within(name, normalise(item)) for item in _own_files(project)):
                raise OmsError(f"{path} is one of the project's own files", fix="name another")
        return project

    def deliver(self, project: Project, shown_path: str, full: Json) -> None:
        """The report is shown even if a file cannot be written."""
        report, page, notes = trimmed(full), b"", []
        try:
            with showing_progress():
                if self.output and self.output != self.page:
                    _write(self.output, json_bytes(report))
                if self.form == "html":
                    from oms_checks.render.page import render_page

                    page = render_page(project, full)
                if self.page:
                    _write(self.page, page)
                    notes.append(f"The page is {self.page}")
                if self.findings:
                    from oms_checks.render.findings_layers import write_findings

                    rows = write_findings(project, full, self.findings.resolve())
                    notes.append(f"{self.findings} has {plural(rows, 'offending row')}")
        finally:
            if self.form == "json":
                print_json(report)
            elif self.form == "html" and not self.page:
                click.echo(page, nl=False)
            elif not (self.page and self.page.exists() and not self.page.is_file()):
                print_text(render_report(report, shown_path, verbose=self.verbose, paint=paint))
        for note in notes:
            click.echo(printable(note), err=True)


def _own_files(project: Project) -> list[str]:
    """A project may deliver our JSON report as one of its documents, so that may be replaced."""
    implementation, latest = project.document.runtime.implementation, project.document.runs.latest
    outputs = outputs_of_kind(project, *Kind).values()
    names = [project.manifest.name, *IMMUTABLE_FOLDERS, records.report_path(project)]
    names += [records.record_path(project, latest.id), implementation.pipeline or ""]
    with suppress(OmsError):
        names += inventory.code_files(project)
    for output in outputs:
        is_document = (
            str(output.path).endswith(".json") and kind_of(project, output) is Kind.DOCUMENT
        )
        names += [] if is_document else [str(output.path)]
    return list(filter(None, names))


def _write(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():  # such as /dev/stdout
        path.write_bytes(content)
    else:
        write_atomically(path.resolve(), content)

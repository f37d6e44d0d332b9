"""Put a report where `oms verify` was asked to: on the screen, in a file, a page or layers."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

import click

from oms_checks.cli.output import paint, print_json, print_text
from oms_checks.cli.progress import showing_progress
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.limits import FINDING_ROWS, PAGE_ROWS, SAMPLE_SIZE
from oms_checks.core.paths import is_within
from oms_checks.core.sampling import trimmed
from oms_checks.core.text import plural, printable
from oms_checks.project import inventory
from oms_checks.project.folder import IMMUTABLE_FOLDERS, Project
from oms_checks.render.text import render_report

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

    def refuse_overwriting(self, project: Project) -> None:
        """A page or a layer of findings must not land on what it is about."""
        for path in filter(None, (self.page, self.findings)):
            name = os.path.relpath(os.path.realpath(path), project.root)
            own = [*inventory.declared_outputs(project), *IMMUTABLE_FOLDERS, project.manifest.name]
            if any(is_within(name, item) for item in own):
                raise OmsError(f"{path} is one of the project's own files", fix="name another")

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


def _write(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():  # such as /dev/stdout
        path.write_bytes(content)
    else:
        write_atomically(path.resolve(), content)

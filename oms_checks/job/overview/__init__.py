"""One page that lists every project's verdict, coverage and first finding."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from oms_checks.core.errors import OmsError
from oms_checks.core.records.reports import VerifyReport
from oms_checks.core.status import MOST_URGENT_FIRST
from oms_checks.core.text import printable, shorten
from oms_checks.history.kept import LATEST, PAGE, last_name, read_report
from oms_checks.job.discovery import manifests
from oms_checks.render import coverage, summary
from oms_checks.render.templates import html_environment
from oms_checks.render.text import counts_text, label

_LONGEST_TEXT = 300


@dataclass(frozen=True)
class ProjectRow:
    """Until a project has a report, only its folder is known."""

    title: str
    name: str | None = None
    status: str | None = None
    checks: str = ""
    coverage: str = ""
    finding: str = ""
    more_findings: int = 0
    rerun: str = ""
    written: str = ""

    @property
    def rank(self) -> int:
        return MOST_URGENT_FIRST.index(self.status) if self.status else len(MOST_URGENT_FIRST)


def rows(folders: Iterable[Path], reports: Path) -> list[ProjectRow]:
    """The most urgent first."""
    found = [_row(manifest, reports) for manifest in manifests(folders)]
    return sorted(found, key=lambda row: (row.rank, row.title.lower()))


def render_overview(listed: list[ProjectRow], dagster_url: str) -> bytes:
    environment = html_environment(
        __name__, lambda value: shorten(printable(" ".join(str(value).split())), _LONGEST_TEXT)
    )
    environment.filters["label"] = label
    page = environment.get_template("overview.html")
    return page.render(rows=listed, dagster=dagster_url, page=PAGE).encode("utf-8", "replace")


def _row(manifest: Path, reports: Path) -> ProjectRow:
    if name := last_name(reports, manifest):
        with suppress(OmsError, OSError):
            path = reports / name / LATEST
            report, written = read_report(path), datetime.fromtimestamp(path.stat().st_mtime, UTC)
            if report["project_file"] == str(manifest):  # the name may have passed to another
                return _row_from_report(name, report, written)
    return ProjectRow(manifest.parent.name)


def _row_from_report(name: str, report: VerifyReport, written: datetime) -> ProjectRow:
    groups = summary.findings(report["checks"])
    return ProjectRow(
        report.get("project", {}).get("title") or name,
        name,
        report["status"],
        counts_text(report["counts"]),
        coverage.share(report.get("outputs_checked", [])),
        groups[0][0]["message"] if groups else "",
        max(len(groups) - 1, 0),
        _rerun(report),
        f"{written:%Y-%m-%d %H:%M} UTC",
    )


def _rerun(report: VerifyReport) -> str:
    if "clean_rerun" not in report:
        return "not rerun"
    as_of = next((check["as_of"] for check in report["checks"] if "as_of" in check), None)
    return f"rerun on {as_of[:10]}" if as_of else "rerun included"

"""Keep a project's report: as JSON, which is the record, and as a page."""

import platform
from pathlib import Path

from oms_checks.core.arm import library_versions
from oms_checks.core.errors import WorkerLost
from oms_checks.core.files import write_atomically
from oms_checks.core.records.reports import VerifyReport
from oms_checks.core.sampling import limit_samples
from oms_checks.history import kept
from oms_checks.project.folder import Project
from oms_checks.verify.report import unreadable_report


def keep_report(
    reports: Path, name: str, run_id: str, project: Project | None, report: VerifyReport
) -> Path:
    """Returns the path of the latest JSON. The report gains the versions of our own libraries."""
    from oms_checks.render.page import render_page

    versions = {"python": platform.python_version(), **library_versions()}
    report = report | {"verifier": report["verifier"] | versions}
    page = reports / name / kept.PAGE
    page.unlink(missing_ok=True)  # if we are stopped in between, it would show an earlier verdict
    latest = kept.keep(reports, name, run_id, limit_samples(report))
    write_atomically(page, render_page(project, report))
    return latest


def keep_loss(reports: Path, name: str, manifest: Path, run_id: str, cause: str) -> None:
    """Otherwise an earlier report, perhaps a green one, would stand as the project's latest."""
    error = WorkerLost(f"{name} was not verified, since {cause}")
    keep_report(reports, name, run_id, None, unreadable_report(manifest, error))

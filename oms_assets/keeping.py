"""Keep a project's report: as JSON, which is the record, and as a page."""

from pathlib import Path

from oms_assets.discovery import Found
from oms_assets.settings import Settings
from oms_checks.core.errors import WorkerLost
from oms_checks.core.files import write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.sampling import trimmed
from oms_checks.history import kept
from oms_checks.project.folder import Project
from oms_checks.verify.report import unreadable_report


def keep_report(
    settings: Settings, name: str, run_id: str, project: Project | None, report: Json
) -> Path:
    """Returns the path of the latest JSON. The report gains the versions of our own libraries."""
    from oms_checks.render.page import render_page

    runtime = settings.arm()["runtime"]
    versions = {library: runtime[library] for library in ("python", "geos", "gdal", "proj")}
    report = report | {"verifier": report["verifier"] | versions}
    latest = kept.keep(settings.reports, name, run_id, trimmed(report))
    page = latest.with_name(kept.PAGE)
    try:
        write_atomically(page, render_page(project, report))
    except BaseException:
        page.unlink(missing_ok=True)  # it would show an earlier verdict
        raise
    return latest


def keep_loss(settings: Settings, found: Found, run_id: str, cause: str) -> None:
    """Otherwise an earlier report, perhaps a green one, would stand as the project's latest."""
    error = WorkerLost(f"{found.name} was not verified, since {cause}")
    keep_report(settings, found.name, run_id, None, unreadable_report(found.manifest_path, error))

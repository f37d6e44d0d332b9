"""Keep a project's report: as JSON, which is the record, and as a page."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import dagster as dg

from oms_assets.discovery import Found
from oms_assets.settings import Settings
from oms_checks.core.apart import apart
from oms_checks.core.errors import OmsError, WorkerLost
from oms_checks.core.files import write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.sampling import trimmed
from oms_checks.history import kept
from oms_checks.project.folder import Project
from oms_checks.verify.report import unreadable_report

T = TypeVar("T")


def keep_report(
    settings: Settings, name: str, run_id: str, project: Project | None, report: Json
) -> Path:
    """Returns the path of the latest JSON. The report gains the versions of our own libraries."""
    from oms_checks.render.page import render_page

    runtime = settings.arm()["runtime"]
    versions = {library: runtime[library] for library in ("python", "geos", "gdal", "proj")}
    report = report | {"verifier": report["verifier"] | versions}
    page = settings.latest_report(name).with_name(kept.PAGE)
    page.unlink(missing_ok=True)  # if we are stopped in between, it would show an earlier verdict
    latest = kept.keep(settings.reports, name, run_id, trimmed(report))
    write_atomically(page, render_page(project, report))
    return latest


def keep_loss(settings: Settings, found: Found, run_id: str, cause: str) -> None:
    """Otherwise an earlier report, perhaps a green one, would stand as the project's latest."""
    error = WorkerLost(f"{found.name} was not verified, since {cause}")
    keep_report(settings, found.name, run_id, None, unreadable_report(found.manifest_path, error))


def done_apart(
    work: Callable[[], T], settings: Settings, found: Found, run_id: str, owes_report: bool = True
) -> T:
    """Do a project's work where its crash, or its lack of memory, ends no other project's."""
    try:
        return apart(work)
    except OmsError as error:
        if owes_report and not kept.has_reported(settings.reports, run_id, found.name):
            with suppress(OSError):
                keep_loss(settings, found, run_id, str(error))
        raise dg.Failure(f"{found.name} was not finished: {error.one_line()}") from None

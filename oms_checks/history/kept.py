"""The folder of reports: `<project>/verify.json`, and every earlier one in `<project>/runs/`."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel, ValidationError

from oms_checks.core.digests import bytes_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, read_json, write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.records.reports import VerifyReport
from oms_checks.core.status import Status
from oms_checks.core.text import listing

LATEST, PAGE = "verify.json", "verify.html"
_TIME = "%Y%m%dT%H%M%S.%fZ"
_NAME = re.compile(r"(\d{8}T\d{6}\.\d{6}Z)-(\w+)")


@dataclass(frozen=True, order=True)
class KeptReport:
    project: str
    written_at: datetime
    run: str  # the start of the Dagster run's id
    path: Path


class _Check(BaseModel):
    check: str
    status: Status
    message: str
    args: Json = {}
    where: list[Json] = []


class _Totals(BaseModel):
    output: str
    layer: str
    sums: Json = {}


class _Source(BaseModel):
    files: Json = {}


class _Provenance(BaseModel):
    sources: dict[str, _Source]
    code: Json
    environment: Any
    manifest: Json = {}


class _Report(BaseModel):
    """What the index and a comparison rely on."""

    status: Status
    checks: list[_Check]
    project_file: str = ""
    project: Json = {}
    rows_and_totals: list[_Totals] = []
    provenance: _Provenance | None = None
    clean_rerun: Json = {}


def state_folder() -> Path:
    """Where `oms ui` keeps its instance, reports and snapshots, unless it is told otherwise."""
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "oms-verify")


def reports_folder(given: Path | None) -> Path:
    """The one given; else `reports` here, where the job writes; else that of `oms ui`."""
    if given:
        return given
    return Path("reports") if kept_reports(Path("reports")) else state_folder() / "reports"


def keep(reports: Path, project: str, run_id: str, report: VerifyReport) -> Path:
    """Add a report, which also becomes the project's latest. Returns the path of that."""
    name = f"{datetime.now(UTC):{_TIME}}-{run_id[:8]}.json"
    for path in (reports / project / "runs" / name, reports / project / LATEST):
        write_atomically(path, json_bytes(report))
    manifest = Path(report["project_file"])
    if (before := last_name(reports, manifest)) != project:
        if before and _manifest_of(reports / before / LATEST) == manifest:
            for stale in (LATEST, PAGE):  # renamed: no verdict may stand under the old name
                (reports / before / stale).unlink(missing_ok=True)
        write_atomically(_name_file(reports, manifest), project.encode())
    return path


def has_reported(reports: Path, run_id: str, project: str = "*") -> bool:
    return any(reports.glob(f"{project}/runs/*-{run_id[:8]}.json"))


def last_name(reports: Path, manifest: Path) -> str | None:
    """The name under which this manifest was last reported."""
    with suppress(OSError, ValueError):
        name = _name_file(reports, manifest).read_text("ascii")
        return name if re.fullmatch(r"\w+", name) else None
    return None


def _name_file(reports: Path, manifest: Path) -> Path:
    return reports / ".names" / bytes_digest(os.fsencode(manifest))[-32:]


def _manifest_of(report: Path) -> Path | None:
    with suppress(OmsError, OSError):
        return Path(read_report(report).get("project_file", ""))
    return None


def kept_reports(reports: Path, project: str = "*") -> list[KeptReport]:
    """Oldest first within each project."""
    found = []
    for path in reports.glob(f"{project}/runs/*.json"):
        if named := _NAME.fullmatch(path.stem):
            moment = datetime.strptime(named[1], _TIME).replace(tzinfo=UTC)
            found.append(KeptReport(path.parent.parent.name, moment, named[2], path))
    return sorted(found)


def read_report(path: Path) -> VerifyReport:
    """A verify-result record, ours or another tool's."""
    fix = "give a JSON file that `oms verify --output` or the job wrote"
    try:
        report = read_json(path)
        _Report.model_validate(report)
    except ValidationError:
        raise OmsError(f"{path} is not a verification report", fix=fix) from None
    except ValueError as error:
        raise OmsError(f"{path} is not valid JSON: {error}", fix=fix) from None
    return cast(VerifyReport, report)


def latest_reports(reports: Path) -> dict[str, KeptReport]:
    """Each project's latest report. Raises if there is none at all."""
    latest = {item.project: item for item in kept_reports(reports)}
    if not latest:
        fix = (
            "they are written by `oms ui` and the Dagster job; or name their folder with --reports"
        )
        raise OmsError(f"there are no kept reports in {reports}", fix=fix)
    return latest


def project_named(reports: Path, given: str) -> str:
    """A project's name among the reports, given that, its id, or its folder."""
    latest = latest_reports(reports)
    spelt = re.sub(r"[^A-Za-z0-9]+", "_", given).strip("_")
    if given not in latest and Path(given).exists():
        for name in latest:
            manifest = _manifest_of(reports / name / LATEST)
            if manifest and Path(given).resolve() in (manifest, manifest.parent):
                return name
    if spelt not in latest:
        raise OmsError(
            f"{reports} has no report of {given}", fix=f"choose {listing(latest, most=12)}"
        )
    return spelt


def find_report(reports: Path, reference: str) -> Path:
    """A file; or `PROJECT` for its latest report, `PROJECT~2` for an earlier one, `PROJECT@RUN`."""
    if Path(reference).is_file():
        return Path(reference)
    if reference.endswith(".json"):
        raise OmsError(f"{reference} does not exist", fix="check the path")
    named = re.fullmatch(r"(.+?)(?:~(\d+)|@(\w+))?", reference, re.DOTALL)
    project = project_named(reports, named[1] if named else reference)
    back, run = (int(named[2] or 0), named[3] or "") if named else (0, "")
    found = [item for item in kept_reports(reports, project) if item.run.startswith(run[:8])]
    if back >= len(found):
        raise OmsError(f"there is no report {reference}", fix=f"see `oms history {project}`")
    return found[-1 - back].path

"""The pipeline's own report and run records. They are claims: checks decide what they are worth."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from oms_checks.core.digests import parse_digest
from oms_checks.core.errors import OmsError, ReportMissing, ReportUnreadable
from oms_checks.core.files import read_json
from oms_checks.core.findings import Json, Place
from oms_checks.core.paths import normalise
from oms_checks.core.status import Status
from oms_checks.project.folder import Folder, Project, remembered

DEFAULT_REPORT = "validation/latest-report.json"
RUNS_FOLDER = "runs"
OVERRIDES_CHECK = "overrides_applied"


class RecordUnreadable(OmsError):
    fix = "run the pipeline again to write a new run record"


@dataclass(frozen=True)
class Report:
    name: str
    content: Json

    @property
    def place(self) -> Place:
        return Place(self.name)

    @property
    def status(self) -> Any:
        return self.content.get("status")

    @property
    def checks(self) -> list[Json]:
        return list(self.content.get("checks") or [])

    @property
    def override_results(self) -> list[Json]:
        listed = [x.get("results") for x in self.checks if x.get("id") == OVERRIDES_CHECK]
        results = next(filter(None, [*listed, self.content.get("overrides")]), None)
        return [item for item in results if isinstance(item, dict)] if type(results) is list else []


def report_path(project: Project) -> str:
    return project.document.runs.latest.validation_report.path or DEFAULT_REPORT


def read_report(project: Folder, name: str) -> Report:
    project.path(name)
    if not project.is_file(name):
        raise ReportMissing(f"there is no report at {name}", place=Place(name))
    try:
        content = read_json(project.file(name))
    except ValueError as error:
        raise ReportUnreadable(f"{name} is not valid JSON: {error}", place=Place(name)) from None
    checks = (content.get("checks") or []) if isinstance(content, dict) else None
    if not isinstance(checks, list) or not all(isinstance(check, dict) for check in checks):
        message = f"{name} is not an object with a list of objects under `checks`"
        raise ReportUnreadable(message, place=Place(name))
    return Report(name, content)


def report_status(statuses: Iterable[object]) -> Status:
    """The status that a report with these checks must have."""
    seen = list(statuses)
    if Status.FAILED in seen:
        return Status.FAILED
    return Status.PASSED if all(status == Status.PASSED for status in seen) else Status.WARNING


def record_path(project: Project, run_id: object, runs_dir: str = RUNS_FOLDER) -> str:
    latest = project.document.runs.latest
    declared = latest.record.path if str(run_id) == latest.id else None
    return declared or f"{runs_dir}/{run_id}.json"


def read_record(project: Project, name: str) -> Json:
    try:
        record = read_json(project.file(name))
    except ValueError as error:
        raise RecordUnreadable(f"{name} is not valid JSON: {error}", place=Place(name)) from None
    if not isinstance(record, dict):
        raise RecordUnreadable(f"{name} is not a JSON object", place=Place(name))
    return record


@remembered
def _latest(project: Project) -> Json:
    with suppress(OmsError, OSError):
        return read_record(project, record_path(project, project.document.runs.latest.id))
    return {}


def listed_inputs(record: Json) -> dict[str, str | None]:
    """The digest of each input that a run record lists, as far as it can be read."""
    with suppress(KeyError, TypeError, AttributeError):
        return {normalise(x["path"]): parse_digest(x.get("sha256")) for x in record["inputs"]}
    return {}


def recorded_digests(project: Project) -> dict[str, str | None]:
    """Those of the latest run."""
    return listed_inputs(_latest(project))


def recorded_environment(project: Project) -> Any:
    """The library versions that the latest run recorded for itself."""
    return _latest(project).get("environment")

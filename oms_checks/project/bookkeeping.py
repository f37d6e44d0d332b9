"""Write a finished run's record, validation report and `runs.latest`.

All three are put on disk under temporary names first, and the manifest is moved into place last.
"""

import os
import platform
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any, Final, cast

from oms_checks import __version__
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, staged, write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.records.fields import FileDigest
from oms_checks.core.records.runs import (
    OverrideResult,
    PipelineCheck,
    PipelineReport,
    RunConclusion,
    RunRecord,
)
from oms_checks.core.status import Status
from oms_checks.core.text import listing, now, plural, timestamp
from oms_checks.manifest.editing import edit_manifest
from oms_checks.project import inventory, records
from oms_checks.project.clutter import files_without_clutter
from oms_checks.project.folder import MANIFEST_NAME, Project
from oms_checks.project.starting import CHANGED, RunStart

_LIBRARIES = "duckdb geopandas numpy pandas pyarrow pyogrio pyproj rasterio scipy shapely"
_NATIVE = {
    "geos": ("shapely", "geos_version_string"),
    "gdal": ("pyogrio", "__gdal_version_string__"),
    "proj": ("pyproj", "proj_version_str"),
}


def find_project(location: Path) -> Project:
    """The project of a manifest, or the nearest one at or above a script or folder."""
    if location.suffix.lower() in (".yaml", ".yml"):
        return Project(location)
    start = location.absolute()
    folders = (folder for folder in (start, *start.parents) if (folder / MANIFEST_NAME).is_file())
    return Project(next(folders, start if start.is_dir() else start.parent))


def output_stamps(project: Project) -> dict[str, int]:
    """When each output was last changed. A folder is as new as its newest file."""
    files = {x: files_without_clutter(project, x) for x in inventory.declared_outputs(project)}
    return {
        name: max(project.path(part).stat().st_ctime_ns for part in parts)
        for name, parts in files.items()
        if parts
    }


def conclude(
    project: Project, start: RunStart, checks: dict[str, Json], overrides: dict[str, OverrideResult]
) -> RunConclusion:
    """What the records will say of a run, as far as that does not depend on its outputs."""
    entries = _report_checks(project, checks, overrides)
    base = f"run-{start.time:%Y%m%d-%H%M%S}"
    ids = (base if number == 1 else f"{base}-{number}" for number in count(1))
    return {
        "run_id": next(i for i in ids if not project.exists(f"{records.RUNS_FOLDER}/{i}.json")),
        "status": records.report_status(item["status"] for item in entries).value,
        "started_at": timestamp(start.time),
        "completed_at": now(),
        "inputs_hash": project.set_digest(inventory.inputs_to_record(project)),
        "checks": entries,
    }


def write_records(
    project: Project,
    start: RunStart,
    values: dict[str, Any],
    conclusion: Callable[[], RunConclusion],
    overrides: dict[str, OverrideResult],
    realized: Json,
) -> str:
    """Record the run, and return a sentence that says what was done."""
    parameters = project.document.runtime.implementation.parameters
    bound = [item for item in parameters if values[str(item.id)] != item.canonical]
    if varied := [item.id for item in bound if not item.role]:
        return (
            f"Not recorded: {listing(varied)} did not have its canonical value. "
            "The outputs now differ from the recorded run; run again without it to restore them."
        )
    concluded = conclusion()
    entries, record = concluded["checks"], _record(project, start, concluded)
    record_name = f"{records.RUNS_FOLDER}/{record['run_id']}.json"
    record_file = project.path(record_name)
    if bound or os.environ.get("OPENMAPSTACK_RUN_MODE") == "sampled":
        if not (bound and realized):
            fix = "bind a sampling parameter, and call `run.realized(rows=...)`"
            raise OmsError("a sampled run must say what it asked for and what it used", fix=fix)
        sample = {"requested": {p.role: values[str(p.id)] for p in bound}, "realized": realized}
        write_atomically(record_file, json_bytes(record | {"mode": "sampled", "sample": sample}))
        return "Recorded a sampled run. It is not a result."

    report: PipelineReport = {
        "schema": "oms-validation-report/v1",
        "run_id": record["run_id"],
        "status": record["status"],
        "inputs_hash": record["inputs_hash"],
        "outputs_hash": record["outputs_hash"],
        "checks": entries,
    }
    if overrides and records.OVERRIDES_CHECK not in project.document.validation.declared_ids:
        report["overrides"] = list(overrides.values())
    manifest = edit_manifest(
        project.manifest_path.read_bytes(),
        _manifest_changes(project, record, record_name),
        project.manifest.name,
    )
    try:
        with (
            staged(project.manifest_path.resolve(), manifest),
            staged(project.path(records.report_path(project)), json_bytes(report)),
        ):
            write_atomically(record_file, json_bytes(record))
    except OSError as error:
        fix = "check that the project can be written, then run again"
        raise OmsError(f"the run could not be recorded: {error}", fix=fix) from error
    troubled = [f"{item['id']} {item['status']}" for item in entries if item["status"] != "passed"]
    detail = listing(troubled) or plural(len(entries), "check")
    if changed := record.get(CHANGED):
        return (
            f"{listing(changed)} changed during the run, so its record will not verify. Run again."
        )
    return f"Recorded the run as {record['status']} ({detail})."


def _report_checks(
    project: Project, checks: dict[str, Json], overrides: dict[str, OverrideResult]
) -> list[PipelineCheck]:
    """Each declared check once. One that the pipeline did not report is not testable."""
    declared = project.document.validation.declared_ids
    reported = {
        name: project.redactor.document(entry) | {"id": name, "status": entry["status"]}
        for name, entry in checks.items()
    }
    if records.OVERRIDES_CHECK in declared:
        ids = [override.id for override in project.document.overrides]
        results = [overrides.get(str(key), {"id": key, "status": "not_testable"}) for key in ids]
        meaning = {"applied": Status.PASSED, "rejected": Status.FAILED}
        status = records.report_status(meaning.get(str(result["status"])) for result in results)
        entry = {"id": records.OVERRIDES_CHECK, "status": status.value, "results": results}
        reported[records.OVERRIDES_CHECK] = entry | reported.get(records.OVERRIDES_CHECK, {})
    silent = {"status": Status.NOT_TESTABLE.value, "reason": "the pipeline did not report it"}
    names = dict.fromkeys([*declared, *reported])
    if not names:
        fix = "list one under validation.required, and report it with `run.check`"
        raise OmsError("the run has no checks, so it has no status", fix=fix)
    return [reported.get(name, {"id": name, **silent}) for name in names]


def _record(project: Project, start: RunStart, concluded: RunConclusion) -> RunRecord:
    if absent := [name for name in inventory.declared_outputs(project) if not project.files(name)]:
        fix = "write each declared output, at `run.output(key)`"
        raise OmsError(f"the run did not write {listing(absent)}", fix=fix)
    inputs, outputs = inventory.inputs_to_record(project), inventory.output_files(project)
    changed = start.changed()
    record: RunRecord = {
        "schema": "oms-run-record/v1",
        "run_id": concluded["run_id"],
        "status": concluded["status"],
        "started_at": concluded["started_at"],
        "completed_at": concluded["completed_at"],
        "environment": _environment(),
        "inputs_hash": project.set_digest(inputs),
        "outputs_hash": project.set_digest(outputs),
        "inputs": [{"path": name, "sha256": project.digest(name)} for name in inputs],
        "outputs": [{"path": name, "sha256": project.digest(name)} for name in outputs],
    }
    return _as_started(record, start, changed) if changed else record


def _as_started(record: RunRecord, start: RunStart, changed: list[str]) -> RunRecord:
    used: list[FileDigest] = [
        {"path": name, "sha256": digest} for name, digest in start.digests.items()
    ]
    return record | {"inputs": used, CHANGED: changed}


def note_changes(project: Project, start: RunStart, changed: list[str]) -> None:
    """Correct the record that a pipeline wrote for itself, from what we saw before it started."""
    name = records.record_path(project, project.document.runs.latest.id)
    if project.is_file(name) and project.path(name).stat().st_mtime >= start.time.timestamp():
        record = _as_started(cast(RunRecord, records.read_record(project, name)), start, changed)
        write_atomically(project.path(name), json_bytes(record))


def _environment() -> dict[str, str]:
    """The versions of the libraries that this run has loaded."""
    places = {name: (name, "__version__") for name in _LIBRARIES.split()} | _NATIVE
    found = {
        name: getattr(sys.modules.get(module), key, None) for name, (module, key) in places.items()
    }
    versions = {name: str(version) for name, version in found.items() if version}
    return {"python": platform.python_version(), "oms-verify": __version__, **versions}


def _manifest_changes(project: Project, record: RunRecord, name: str) -> dict[tuple[str, ...], str]:
    latest = ("runs", "latest")
    copied: Final = ("started_at", "completed_at", "status", "inputs_hash", "outputs_hash")
    changes: dict[tuple[str, ...], str] = {
        ("project", "updated_at"): record["completed_at"],
        ("project", "status"): "validated" if record["status"] == "passed" else record["status"],
        (*latest, "id"): record["run_id"],
        **{(*latest, key): record[key] for key in copied},
    }
    declared = project.document.runs.latest
    if declared.has("record"):
        changes[*latest, "record", "path"] = name
    if declared.extra("run_id"):
        changes[*latest, "run_id"] = record["run_id"]
    if not declared.validation_report.path:
        changes[*latest, "validation_report", "path"] = records.DEFAULT_REPORT
    return changes

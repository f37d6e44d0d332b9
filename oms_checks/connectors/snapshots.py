"""Take a snapshot: plan the query and, if that is approved, write its rows and pin them."""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import cast

from oms_checks.connectors import geoparquet, queries
from oms_checks.connectors.backends import backend_of, connected
from oms_checks.connectors.model import QueryLimits, QueryPlan, SourceError
from oms_checks.core import progress
from oms_checks.core.digests import query_digest, schema_digest
from oms_checks.core.files import drafted, staged
from oms_checks.core.paths import normalise
from oms_checks.core.records.sources import LimitsRecord, PlanRecord, SourceSnapshot
from oms_checks.core.secrets import Key
from oms_checks.core.text import is_present, now
from oms_checks.datasets.location import crs
from oms_checks.manifest.editing import edit_manifest
from oms_checks.project.folder import SOURCE_FOLDER, Project
from oms_checks.project.pins import is_alias

# What a snapshot replaces, even where it has nothing to put in its place.
_REPLACED_KEYS = {
    "warehouse": ("role", "schema", "table", "query"),
    "pin": ("identifier", "retention_until", "verification", "sidecars"),
}


@dataclass(frozen=True)
class SnapshotRequest:
    source: str
    query: str
    destination: str
    limits: QueryLimits
    approve: bool = False
    write_manifest: bool = False


def snapshot(project: Project, request: SnapshotRequest) -> SourceSnapshot:
    """The source-snapshot record. The project is changed only at the very end, if at all."""
    backend, query = backend_of(project, request.source), queries.checked_select(request.query)
    name, limits = _destination(project, request), request.limits
    with ExitStack() as files:
        with connected(project, request.source, limits) as connector:
            progress.tell("planning the query")
            time, plan = now(), connector.plan(query, limits)
            hide = project.redactor.knowing([connector.password])
            is_secret = hide.text(request.query) != request.query
            record: SourceSnapshot = {
                "schema": "openmapstack-source-snapshot/v1",
                "source": request.source,
                "backend": backend,
                "destination": name,
                "approved": request.approve,
                "materialized": request.approve,
                "limits": cast(LimitsRecord, vars(limits)),
                "plan": _plan_record(request.query, plan),
                "notes": _notes(project, request, plan, is_secret),
            }
            if not request.approve:
                note = "dry run: nothing was written; add --approve to write the snapshot"
                if project.exists(name):
                    note += f", under another name, since {name} exists"
                return {**record, "note": note}
            _add_provenance(project, plan, record, time, None if is_secret else request.query)
            if request.write_manifest:  # find out now if it cannot be edited
                _edited_manifest(project, plan, record | {"rows": 0, "bytes": 0})
            progress.count(0, plan.rows, "rows")
            draft = files.enter_context(drafted(project.root))  # data/source holds only inputs
            rows = geoparquet.write(draft.stream, plan, connector.fetch(plan), limits)
        record |= {"rows": rows, "bytes": draft.stream.tell(), "sha256": draft.digest()}
        record["pin"]["sha256"] = record["sha256"]
        with ExitStack() as manifest:
            if request.write_manifest:
                content = _edited_manifest(project, plan, record)
                manifest.enter_context(staged(project.manifest_path.resolve(), content))
                record["manifest_written"] = str(project.manifest_path)
            try:
                draft.publish(project.path(name))
            except FileExistsError:
                raise _exists_error(name) from None
    return record


def _destination(project: Project, request: SnapshotRequest) -> str:
    name = normalise(request.destination)
    folder = os.path.realpath(project.root / SOURCE_FOLDER)
    if not (
        project.is_safe(request.destination, strict=True)
        and name.startswith(f"{SOURCE_FOLDER}/")
        and name.lower().endswith(".parquet")
        and max(len(os.fsencode(part)) for part in name.split("/")) <= 255
        and Path(os.path.realpath(project.path(name))).is_relative_to(folder)
        and not any(map(project.is_file, map(str, PurePosixPath(name).parents)))
    ):
        message = f"{request.destination!r} is not a .parquet file below {SOURCE_FOLDER}/"
        fix = f"name one like {SOURCE_FOLDER}/{request.source}.parquet"
        raise SourceError("destination_invalid", message, fix=fix)
    if request.approve and os.path.lexists(project.path(name)):
        raise _exists_error(name)
    return name


def _exists_error(name: str) -> SourceError:
    fix = "choose a new name, since a source is never overwritten"
    return SourceError("destination_exists", f"{name} exists", fix=fix)


def _plan_record(query: str, plan: QueryPlan) -> PlanRecord:
    return {
        "columns": [{"name": name, "type": kind} for name, kind in plan.columns],
        "row_count": plan.rows,
        "query_sha256": query_digest(query),
        "schema_sha256": schema_digest(plan.columns),
        "backend_snapshot": plan.backend_snapshot,
        "scan_bytes": plan.scan_bytes,
        "scan_estimated": None if plan.scan_bytes is None else True,
        "crs": {name: shape.crs and crs.label(shape.crs) for name, shape in plan.shapes.items()},
    }


def _notes(
    project: Project, request: SnapshotRequest, plan: QueryPlan, is_secret: bool
) -> list[str]:
    notes = list(plan.notes)
    for name, shape in plan.shapes.items():
        if not shape.crs:
            notes.append(f"Column {name} has no CRS, so the file states none.")
    version = project.document.sources[request.source].version
    if is_alias(moving := version.identifier or version.published_at):
        notes.append(f"The source counts as unpinned while its version is {moving!r}.")
    if queries.picks_any_rows(request.query):
        notes.append("A limit without ORDER BY picks any rows, so another run may pick others.")
    if is_secret:
        notes.append("The query seems to hold a credential, so only its digest is recorded.")
    return notes


def _add_provenance(
    project: Project, plan: QueryPlan, record: SourceSnapshot, time: str, text: str | None
) -> None:
    origin = {name: value for name, value in plan.origin.items() if value}
    declared = project.document.sources[record["source"]].warehouse
    account = declared and declared.extra("account")
    if declared and is_present(account) and account != declared.extra("role"):
        origin["account"] = str(account)  # people name the organisation or the server here
    query = {"query": text.strip()} if text else {}
    planned = record["plan"]
    digests = {"query_sha256": planned["query_sha256"], "schema_sha256": planned["schema_sha256"]}
    path = record["destination"]
    record["pin"] = {"class": "local_snapshot", "path": path, "sha256": "", "captured_at": time}
    record["warehouse"] = {"backend": record["backend"], **origin, **query, **digests}
    record["access"] = {"retrieved_at": time, "downloaded_at": time}
    if plan.backend_snapshot:
        record["backend_snapshot"] = plan.backend_snapshot


def _edited_manifest(project: Project, plan: QueryPlan, record: SourceSnapshot) -> bytes:
    at: Key = ("sources", record["source"])
    source = project.document.sources[record["source"]]
    file = {
        "name": PurePosixPath(record["destination"]).name,
        "format": "GeoParquet" if plan.shapes else "Parquet",
        "row_count": record["rows"],
        "size_bytes": record["bytes"],
    }
    if source.stated("column_count"):
        file["column_count"] = len(plan.columns)
    changes = {(*at, "access", name): time for name, time in record["access"].items()}
    changes |= {(*at, "access", "file", name): value for name, value in file.items()}
    for part, new in (("warehouse", record["warehouse"]), ("pin", record["pin"])):
        old = project.manifest.raw["sources"][record["source"]].get(part)
        old = old if isinstance(old, dict) else {}
        kept = {name: value for name, value in old.items() if name not in _REPLACED_KEYS[part]}
        changes[*at, part] = {**kept, **new}
    return edit_manifest(project.manifest_path.read_bytes(), changes, project.manifest.name)

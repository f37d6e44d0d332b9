"""Whether each source's pin still holds, and whether its database still agrees with it."""

from oms_checks.connectors import queries
from oms_checks.connectors.backends import SUPPORTED, backend_of, connected, declared_source
from oms_checks.connectors.drift import drift, recorded_query
from oms_checks.connectors.model import QueryLimits, SourceError
from oms_checks.core.errors import OmsError
from oms_checks.core.files import write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.records.sources import SourceState, Upstream
from oms_checks.core.text import now
from oms_checks.manifest.editing import edit_manifest
from oms_checks.manifest.sources import Source
from oms_checks.project.folder import Project
from oms_checks.project.pins import PinState, days_left, is_expiring, pin_record

SOUND = ("pinned", "expiring")
_BY_CAUSE = {
    "snapshot_expired": "expired",
    "snapshot_inaccessible": "inaccessible",
    "snapshot_missing": "inaccessible",
    "snapshot_hash_mismatch": "altered",
    "snapshot_in_use": "altered",
    "sidecar_changed": "altered",
}


def status(project: Project, key: str, limits: QueryLimits, *, probe: bool) -> SourceState:
    source, pin = declared_source(project, key), pin_record(project, key)
    state, reason = str(_BY_CAUSE.get(pin["cause"], pin["state"])), pin["reason"]
    upstream = _probe(project, key, pin, limits) if probe else _not_probed("it was not asked")
    if upstream["state"] == "accessible":
        state, reason = "pinned", upstream["reason"]
    elif upstream["state"] in ("inaccessible", "drifted"):
        state, reason = upstream["state"], upstream["reason"]
        if source.local_path:
            reason += f". The pin holds: {pin['reason']}"
    elif (
        probe and state == "pinned" and upstream["state"] == "not_probed" and _can_be_probed(source)
    ):
        state = "not_probed"
    if state in ("pinned", "unverified") and source.pin and is_expiring(days_left(source)):
        state = "expiring" if state == "pinned" else state
        reason += f", but it is kept only until {source.pin.retention_until}"
    return {
        "source": key,
        "backend": source.warehouse.backend if source.warehouse else None,
        "state": state,
        "reason": reason,
        "pin": pin,
        "upstream": upstream,
    }


def _can_be_probed(source: Source) -> bool:
    return bool(source.warehouse and str(source.warehouse.backend).strip().lower() in SUPPORTED)


def _not_probed(reason: str) -> Upstream:
    return {"state": "not_probed", "reason": reason}


def _probe(project: Project, key: str, pin: Json, limits: QueryLimits) -> Upstream:
    try:
        backend_of(project, key)
    except SourceError as error:
        return _not_probed(str(error)) | {"code": error.code}
    is_live = (
        pin["state"] in (PinState.PINNED, PinState.UNVERIFIED)
        or pin["cause"] == "snapshot_inaccessible"
    )
    try:
        if is_live and pin["class"] == "backend_snapshot":
            return _probe_backend_snapshot(project, key, pin["identifier"], limits)
        if is_live and pin["class"] == "local_snapshot":
            return _probe_local_snapshot(project, key, pin["path"], limits)
    except SourceError as error:
        is_unreachable = error.code.startswith(("connection", "query_failed"))
        state = "inaccessible" if is_unreachable else "not_probed"
        return {"state": state, "reason": error.one_line(), "code": error.code}
    except OmsError as error:
        return _not_probed(error.one_line())
    return _not_probed("there is no sound pin to compare with")


def _probe_backend_snapshot(project: Project, key: str, name: str, limits: QueryLimits) -> Upstream:
    with connected(project, key, limits) as connector:
        if connector.holds_snapshot(name):
            return {"state": "accessible", "reason": f"snapshot {name!r} can be read", "at": now()}
    return {"state": "inaccessible", "reason": f"the backend has no snapshot {name!r}", "at": now()}


def _probe_local_snapshot(project: Project, key: str, path: str, limits: QueryLimits) -> Upstream:
    warehouse = project.document.sources[key].warehouse
    if not (warehouse and (query := recorded_query(project.document.sources[key]))):
        return _not_probed(
            "warehouse.query is missing, or is not the query of warehouse.query_sha256"
        )
    pinned = project.dataset(path).layers[0]
    with connected(project, key, limits) as connector:
        found = drift(connector, queries.checked_select(query), warehouse, pinned, limits)
    if found:
        return found | {"reason": f"upstream {found['what']}: {found['reason']}"}
    return {"state": "unchanged", "reason": "the query returns the pinned rows"}


def record_probes(project: Project, statuses: list[SourceState]) -> bool:
    """Write what the backends said of their snapshots to `pin.verification`."""
    changes = {}
    for item in statuses:
        if "at" in (upstream := item["upstream"]):
            key = ("sources", item["source"], "pin", "verification")
            changes[key] = {"at": upstream["at"], "status": upstream["state"]}
    if changes:
        path = project.manifest_path.resolve()
        write_atomically(path, edit_manifest(path.read_bytes(), changes, project.manifest.name))
    return bool(changes)

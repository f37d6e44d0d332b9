"""Whether each source is tied to bytes or a version that can be had again."""

from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from oms_checks.core import line_ends
from oms_checks.core.digests import parse_digest
from oms_checks.core.errors import FileInUse
from oms_checks.core.findings import Json
from oms_checks.core.paths import normalise
from oms_checks.core.text import is_present, listing, parse_time
from oms_checks.datasets.unsaved import unsaved_edits
from oms_checks.manifest.sources import Pin, Source
from oms_checks.project.folder import SOURCE_FOLDER, Project
from oms_checks.project.sidecars import sidecars_of

_ALIASES = ("latest", "current", "head", "now", "master", "main", "live", "today")
EXPIRY_DAYS = 14  # how long before a snapshot expires we warn of it


class PinState(StrEnum):
    INVALID = "invalid"
    NOT_REPRODUCIBLE = "not_reproducible"
    UNPINNED = "unpinned"
    UNVERIFIED = "unverified"
    PINNED = "pinned"


@dataclass(frozen=True)
class PinStatus:
    state: PinState
    reason: str
    cause: str | None = None
    fix: str | None = None  # if the usual one for its state would mislead


def pin_status(project: Project, key: str) -> PinStatus:
    source = project.document.sources[key]
    version = source.version.identifier or source.version.published_at
    if is_alias(version):
        return PinStatus(PinState.UNPINNED, f"its version is {version!r}, which moves")
    if source.pin is None:
        return _by_version(source)
    if source.pin.kind == "local_snapshot":
        return _local(project, source.pin)
    if source.pin.kind == "backend_snapshot":
        return _backend(source.pin)
    return PinStatus(PinState.INVALID, "its pin's class is not local_snapshot or backend_snapshot")


def pin_record(project: Project, key: str) -> Json:
    """A source's pin and its state now, for metadata. Every key is there; unknowns are null."""
    source, status = project.document.sources[key], pin_status(project, key)
    pin = source.pin or Pin()
    return {
        "source": key,
        "class": pin.kind if source.pin else "version_identity",
        "state": status.state.value,
        "cause": status.cause,
        "reason": status.reason,
        "path": pin.path,
        "sha256": parse_digest(pin.sha256),
        "identifier": pin.identifier or source.version.identifier or source.version.published_at,
        "captured_at": pin.captured_at,
        "retention_until": pin.retention_until,
    }


def pinned_files(project: Project, key: str) -> list[str]:
    """The files behind a local pin that holds, sidecars included. Otherwise none."""
    path = project.document.sources[key].local_path
    return project.parts(path) if path and pin_status(project, key).state is PinState.PINNED else []


def days_left(source: Source) -> float | None:
    """Until a backend snapshot expires; negative once it has. None for any other source."""
    is_backend = source.pin and source.pin.kind == "backend_snapshot"
    until = parse_time(source.pin.retention_until) if source.pin and is_backend else None
    return (until - datetime.now(UTC)).total_seconds() / 86_400 if until else None


def is_expiring(days: float | None) -> bool:
    return days is not None and days <= EXPIRY_DAYS


def is_alias(value: str | None) -> bool:
    return (value or "").strip().lower() in _ALIASES


def _by_version(source: Source) -> PinStatus:
    identifier = source.version.identifier if is_present(source.version.identifier) else None
    version = identifier or source.version.published_at
    if not is_present(version) or is_alias(version):
        return PinStatus(PinState.UNPINNED, "it has neither a pin nor a version")
    if source.warehouse and (not identifier or parse_time(identifier)):
        reason = "it is a warehouse table, which a date alone does not pin"
        return PinStatus(PinState.UNPINNED, reason)
    if source.warehouse:
        return PinStatus(PinState.UNVERIFIED, f"nothing shows that the warehouse keeps {version!r}")
    return PinStatus(PinState.PINNED, f"it names version {version!r}; no bytes were checked")


def _local(project: Project, pin: Pin) -> PinStatus:
    path, digest = pin.path or "", parse_digest(pin.sha256)
    folder = f"{SOURCE_FOLDER}/"
    if not project.is_safe(path, strict=True) or not normalise(path).startswith(folder):
        return PinStatus(PinState.INVALID, f"its pin's path is not a safe one below {folder}")
    if not digest:
        return PinStatus(PinState.INVALID, "its pin has no valid sha256")
    if not parse_time(pin.captured_at):
        return PinStatus(PinState.INVALID, "its pin's captured_at is not an ISO 8601 time")
    if not project.is_data(path):
        return PinStatus(PinState.NOT_REPRODUCIBLE, f"{path} is missing", "snapshot_missing")
    if edits := unsaved_edits(project.path(path)):
        reason = f"{path} is not what a program reads from it, since {edits}"
        fix = f"{FileInUse.fix}; then restore it, or pin it anew"
        return PinStatus(PinState.NOT_REPRODUCIBLE, reason, "snapshot_in_use", fix)
    if (actual := project.pin_digest(path)) != digest:
        if _only_line_ends_differ(project, path, digest):
            return _converted(path, "snapshot_hash_mismatch")
        kind = "file" if project.is_file(path) else "folder"
        digests = f"now {actual[:19]}, pinned {digest[:19]}"
        reason = f"{path} is not the {kind} that was pinned ({digests})"
        return PinStatus(PinState.NOT_REPRODUCIBLE, reason, "snapshot_hash_mismatch")
    return _with_sidecars(project, pin)


def _with_sidecars(project: Project, pin: Pin) -> PinStatus:
    """The state of a pin whose main file is as it was."""
    sidecars = sidecars_of(project, pin)
    if changed := sidecars.changed:
        names = sidecars.present
        if all(_only_line_ends_differ(project, names.get(end), x) for end, x in changed.items()):
            return _converted(f"the {listing(changed)} of {pin.path}", "sidecar_changed")
        reason = f"the {listing(changed)} of {pin.path} changed since it was pinned or first used"
        return PinStatus(PinState.NOT_REPRODUCIBLE, reason, "sidecar_changed")
    loose = f", but nothing pins its {listing(sidecars.unpinned)}" if sidecars.unpinned else ""
    if loose and pin.sidecars:
        reason = f"{pin.path} has a {listing(sidecars.unpinned)} that its pin does not list"
        return PinStatus(PinState.UNVERIFIED, reason, fix="remove it, or see `oms source repin`")
    return PinStatus(PinState.PINNED, f"{pin.path} matches its pinned digest{loose}")


def _only_line_ends_differ(project: Project, name: str | None, digest: str) -> bool:
    if not (name and project.is_file(name)):
        return False
    return line_ends.differs_only_in_line_ends(project.file(name), digest)


def _converted(what: str, cause: str) -> PinStatus:
    reason = f"only the line ends of {what} have changed since it was pinned"
    return PinStatus(PinState.NOT_REPRODUCIBLE, reason, cause, line_ends.FIX)


def _backend(pin: Pin) -> PinStatus:
    retention = parse_time(pin.retention_until)
    seen = pin.verification.status if pin.verification else None
    if not is_present(pin.identifier):
        return PinStatus(PinState.INVALID, "its pin has no identifier")
    if is_alias(pin.identifier):
        return PinStatus(PinState.UNPINNED, f"its snapshot is {pin.identifier!r}, which moves")
    if not retention or not parse_time(pin.captured_at):
        reason = "its captured_at or retention_until is not an ISO 8601 time"
        return PinStatus(PinState.INVALID, reason)
    if retention <= datetime.now(UTC):
        reason = f"its snapshot was kept only until {pin.retention_until}"
        return PinStatus(PinState.NOT_REPRODUCIBLE, reason, "snapshot_expired")
    if seen == "inaccessible":
        reason = "its snapshot is recorded as inaccessible"
        return PinStatus(PinState.NOT_REPRODUCIBLE, reason, "snapshot_inaccessible")
    if seen != "accessible":
        return PinStatus(PinState.UNVERIFIED, "nothing shows that its snapshot can be reached")
    return PinStatus(PinState.PINNED, f"snapshot {pin.identifier!r} is recorded as accessible")

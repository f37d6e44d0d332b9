"""Copy a project's pinned sources into the store, and put them back when they are lost."""

import shutil
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from oms_checks.core.digests import file_digest, folder_digest, parse_digest
from oms_checks.core.files import drafted
from oms_checks.core.paths import normalise
from oms_checks.core.records.sources import FileTransfer
from oms_checks.datasets.formats import GML_SCHEMA, SIDECARS, Format, by_name, raster_sidecars
from oms_checks.project import records
from oms_checks.project.folder import SOURCE_FOLDER, Project
from oms_checks.project.pins import pin_status, pinned_files
from oms_checks.store.contents import FileSet, read_sets
from oms_checks.store.objects import REPLACED, Store


def add(store: Store, project: Project) -> Iterator[FileTransfer]:
    for key, source in project.document.sources.items():
        if names := pinned_files(project, key):
            _keep(store, project, f"snapshot/{key}", names)
            yield from (_entry(key, name, "stored") for name in names)
        else:
            state = "refused" if source.local_path else "skipped"
            yield _entry(key, source.local_path, state, pin_status(project, key).reason)


def restore(store: Store, project: Project, *, dry_run: bool) -> Iterator[FileTransfer]:
    """An altered file is put in the store before it is replaced, so nothing is lost."""
    with store.locked():
        sets, _ = read_sets(store)
        for key, source in project.document.sources.items():
            wanted = pinned_digests(project, key, sets)
            if source.local_path and not wanted:
                yield _entry(key, source.local_path, "refused", pin_status(project, key).reason)
            for name, digest in wanted.items():
                yield _entry(key, name, *_restore(store, project, key, name, digest, dry_run))
            path = normalise(source.local_path or ".")
            if wanted and project.is_data_folder(path) and path not in wanted:
                for name in sorted({*project.parts(path)} - {*wanted}):
                    yield _entry(key, name, "refused", "it was not pinned, so move it away")


def pinned_digests(project: Project, key: str, sets: list[FileSet]) -> dict[str, str]:
    """What each file of a source should hold.

    A sidecar that the pin leaves out is as the latest run recorded it, or as it was last stored.
    """
    pin, path = project.document.sources[key].pin, project.document.sources[key].local_path
    digest = pin and parse_digest(pin.sha256)
    if not (pin and path and digest and project.is_safe(path, strict=True)):
        return {}
    if not (path := normalise(path)).startswith(f"{SOURCE_FOLDER}/"):
        return {}
    if by_name(path) is Format.RASTER:
        names = {x.suffix[1:]: x.as_posix() for x in raster_sidecars(Path(path))}
        beside = {names.get(end.lstrip(".")): parse_digest(x) for end, x in pin.sidecars.items()}
        return {path: digest} | {name: own for name, own in beside.items() if name and own}
    recorded = records.recorded_digests(project)
    if folder := _pinned_folder(project, path, digest, [recorded, *(x.files for x in sets)]):
        return folder
    if not (ends := {".shp": SIDECARS, ".gml": (GML_SCHEMA,)}.get(Path(path).suffix.lower())):
        return {path: digest}
    stored = [
        item.files
        for item in sets
        if item.files.get(path) == digest and item.record["name"].startswith("snapshot/")
    ]
    latest = {name: held for files in stored for name, held in files.items()}
    known = recorded if recorded.get(path) == digest else latest
    stem, found = PurePosixPath(path), {path: digest}
    stated = {f".{end.lstrip('.').lower()}": parse_digest(d) for end, d in pin.sidecars.items()}
    for end in ends:
        upper = str(stem.with_suffix(end.upper()))
        name = upper if upper in known or project.is_file(upper) else str(stem.with_suffix(end))
        if sidecar := stated.get(end) or known.get(name):
            found[name] = sidecar
    return found


def _pinned_folder(
    project: Project, path: str, digest: str, lists: list[Mapping[str, str | None]]
) -> dict[str, str]:
    """The files of a pinned folder: those that it has, or those of a list that gives its digest."""
    start = f"{path}/"
    now = project.parts(path) if project.is_data_folder(path) else []
    for listed in ({name: project.digest(name) for name in now if project.is_file(name)}, *lists):
        own = {x: held for x, held in listed.items() if x.startswith(start) and held}
        if own and folder_digest({x.removeprefix(start): own[x] for x in own}) == digest:
            return own
    return {}


def _restore(
    store: Store, project: Project, key: str, name: str, digest: str, dry_run: bool
) -> tuple[str, str]:
    if not project.is_safe(name) or project.is_folder(name):
        return "refused", "a folder, or a link out of the project, is in its place"
    if (exists := project.is_file(name)) and project.digest(name) == digest:
        return "intact", ""
    fault = "altered" if exists else "missing"
    if not (stored := store.object_path(digest)).is_file() or file_digest(stored) != digest:
        return "unavailable", f"it is {fault}, and the store has no sound copy of {digest[:19]}"
    if dry_run:
        return "restorable", f"it is {fault}"
    if exists:
        _keep(store, project, f"{REPLACED}{key}", [name])
    with drafted(project.root) as draft, stored.open("rb") as original:
        shutil.copyfileobj(original, draft.stream)
        draft.publish(beside := project.root / f".{uuid.uuid4().hex}.tmp")
    try:
        if exists:
            shutil.copymode(project.path(name), beside)
        project.path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(beside, project.path(name))
    except OSError as error:
        beside.unlink(missing_ok=True)
        return "refused", f"it is {fault}, and cannot be written: {error.strerror}"
    kept = f"; what it held is now {store.object_path(project.digest(name))}" if exists else ""
    return "restored", f"it was {fault}{kept}"


def _keep(store: Store, project: Project, title: str, names: list[str]) -> None:
    files = {name: (project.file(name), project.digest(name)) for name in names}
    project_id = project.redactor.text(project.document.project.id or project.root.name)
    store.keep(project_id, title, files, project.root)


def _entry(key: str, path: str | None, state: str, reason: str = "") -> FileTransfer:
    return {"source": key, "path": path, "state": state, "reason": reason}

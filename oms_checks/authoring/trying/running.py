"""Run the script once in the copy, and see which files it read and wrote.

What it wrote in the copy is found by comparing the files. What it read comes from strace and the
watcher; where strace is missing, also from access times; and failing those, from what it names.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from oms_checks.authoring.trying.copying import WorkingCopy, stamp
from oms_checks.authoring.trying.roles import dataset_of, is_data
from oms_checks.authoring.trying.starting import ScriptLaunch
from oms_checks.core.scratch import MARK
from oms_checks.core.secrets import Redactor
from oms_checks.execution import process
from oms_checks.execution.observation import watching
from oms_checks.execution.watcher.events import Events
from oms_checks.execution.watcher.session import read_events, watched

_CACHES = {".cache", ".config", ".duckdb", ".local", ".matplotlib", "Caches", "__pycache__"}
_OPEN_CALL = re.compile(r"(\d+) .* open.*?(O_[A-Z_|]+).* = \d+<((?:\\x..)+)>")


@dataclass(frozen=True)
class ScriptRun:
    finished: process.CompletedProcess
    events: Events | None  # None if watching was turned off
    seen_by: list[str]
    read: list[Path]  # as they were before the run: in the copy, or else the originals
    written: list[Path]  # oldest first
    read_back: set[Path]
    changed_outside: list[Path]
    overwritten: list[Path]  # the originals whose copies it read and then changed


@dataclass(frozen=True)
class _FileAccess:
    path: Path
    writes: bool
    process_id: str | None = None


def run_in_copy(
    start: ScriptLaunch, copy: WorkingCopy, timeout_s: float, hide: Redactor, *, watch: bool
) -> ScriptRun:
    folder = copy.of(start.folder)
    code_root = copy.of(Path(os.path.commonpath([start.folder, start.script.parent])))
    environment = {"MPLBACKEND": "Agg", **os.environ}  # so that no plot waits to be closed
    temporary = copy.root.with_name("tmp")
    temporary.mkdir()
    stamps = {path: stamp(path) for path in start.mentions.absolute_files()}
    environment |= {
        "TMPDIR": str(temporary),
        "PWD": str(folder),
        "PYTHONDONTWRITEBYTECODE": "1",
        MARK: "1",
    }
    with watching(start.project, copy.root) as tracer, watched(code_root, environment) as session:
        started_ns = session.log.stat().st_mtime_ns  # by the clock that stamps files
        environment = session.environment if watch else environment
        finished = process.run(tracer.wrapped(start.command), folder, environment, timeout_s, hide)
        traced = list(_traced_accesses(tracer.log))
        outside = tracer.findings({}).get("outside_files", [])
        events = (
            read_events(start.project, session, finished, hide, tracer.programs) if watch else None
        )
    calls = [
        _FileAccess((code_root / use.path).resolve(), use.mode == "write")
        for use in (events.files if events else ())
    ]
    seen_by = [name for name, saw in (("strace", traced), ("watcher", calls)) if saw]
    opened = [item.path for item in (*calls, *traced)]
    named = list(start.mentions.absolute_files())
    if not traced:
        accessed = copy.accessed()
        seen_by.append("names" if accessed is None else "access times")
        guessed = [copy.of(path) for path in copy.stamps if start.mentions.names(path.name)]
        opened += guessed if accessed is None else accessed
        outside += named

    suspects = (item.path for item in (*calls, *traced) if item.writes)
    changed = [path for path in suspects if _is_changed_outside(path, start, copy, started_ns)]
    changed += [path for path in named if stamp(path) != stamps.get(path)]
    changed = list(dict.fromkeys([*changed, *copy.changed_originals()]))
    written = [*copy.written(), *filter(Path.is_file, changed)]
    written.sort(key=lambda path: path.stat().st_mtime_ns)
    written = list(dict.fromkeys(map(dataset_of, written)))
    overwritten = [
        copy.original(path)
        for path in written
        if path not in changed and _was_copied(path, copy) and _read_first(path, calls)
    ]
    inside = filter(copy.is_copy, opened)
    foreign = [*map(Path, outside), *(item.path for item in calls if is_data(item.path))]
    foreign = [path for path in foreign if not path.is_relative_to(copy.root.parent)]
    not_input = {*written, copy.of(start.script)}
    read = [path for path in dict.fromkeys([*inside, *foreign]) if path not in not_input]
    read = [path if path.is_file() else copy.original(path) for path in read]  # it removed those
    read = [*filter(Path.is_file, read), *overwritten]
    back = {path for path in written if _is_read_back(path, calls, traced, start)}
    return ScriptRun(finished, events, seen_by, read, written, back, changed, overwritten)


def _traced_accesses(log: Path) -> Iterator[_FileAccess]:
    if not log.is_file():
        return
    with log.open(errors="replace") as lines:
        for found in filter(None, map(_OPEN_CALL.match, lines)):
            if not re.search("DIRECTORY|PATH", found[2]):
                path = os.fsdecode(bytes.fromhex(found[3].replace("\\x", "")))
                yield _FileAccess(Path(path), "RDONLY" not in found[2], found[1])


def _is_changed_outside(
    path: Path, start: ScriptLaunch, copy: WorkingCopy, started_ns: int
) -> bool:
    """Devices, and the caches that libraries keep, do not count."""
    if path.is_relative_to(copy.root.parent) or path.parts[1:2] in (("dev",), ("proc",), ("sys",)):
        return False
    if not path.is_relative_to(start.folder) and not _CACHES.isdisjoint(path.parts):
        return False
    found = stamp(path)
    return found is not None and found[2] >= started_ns and path.is_file()


def _was_copied(path: Path, copy: WorkingCopy) -> bool:
    original = copy.original(path)
    if path.is_dir():
        return any(file.is_relative_to(original) for file in copy.stamps)
    return original in copy.stamps


def _read_first(path: Path, calls: list[_FileAccess]) -> bool:
    return next((not item.writes for item in calls if item.path == path), False)


def _is_read_back(
    path: Path, calls: list[_FileAccess], traced: list[_FileAccess], start: ScriptLaunch
) -> bool:
    """A library may open what it has just written, so the writer's own reads prove nothing."""
    if uses := [item for item in calls if item.path == path]:
        return not uses[-1].writes and any(item.writes for item in uses)
    is_named_twice = start.mentions.text.count(path.name) > 1
    if not (uses := [item for item in traced if item.path == path]):
        return is_named_twice
    writers = {item.process_id for item in uses if item.writes}
    return not uses[-1].writes and (is_named_twice or uses[-1].process_id not in writers)

"""A temporary copy of the files that a script may need, laid out as the originals are.

Data is copied and never linked, so a write to a relative path cannot reach an original. The copy
repeats the whole absolute path, so `..` stays inside it too.
"""

import os
import shutil
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from oms_checks.authoring.trying.mentions import Mentions
from oms_checks.core.environments import is_environment

UNNAMED_BYTES = 256 * 2**20  # of the files that the script does not name, smallest first
UNNAMED_FILES = 2_000
_MOST_SEEN = 50_000
_NEVER_READ = 1  # an access time, in nanoseconds, that the first read replaces

Stamp = tuple[int, int, int] | None


def stamp(path: Path) -> Stamp:
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


@dataclass
class WorkingCopy:
    root: Path
    stamps: dict[Path, Stamp] = field(default_factory=dict)  # of each copy, by its original
    original_stamps: dict[Path, Stamp] = field(default_factory=dict)
    left_out: list[Path] = field(default_factory=list)

    def of(self, original: Path) -> Path:
        return self.root / original.relative_to("/")

    def original(self, path: Path) -> Path:
        """A path outside the copy is its own original."""
        return "/" / path.relative_to(self.root) if path.is_relative_to(self.root) else path

    def is_copy(self, path: Path) -> bool:
        return path.is_relative_to(self.root) and self.original(path) in self.stamps

    def passes_over(self, folder: Path) -> bool:
        """Whether it is our own temporary folder, or an environment that is linked already."""
        return folder.is_relative_to(self.root.parent) or self.is_linked(folder)

    def is_linked(self, original: Path) -> bool:
        return self.of(original).resolve() != self.of(original)

    def add(self, original: Path) -> None:
        if self.is_linked(original):
            return
        target = self.of(original)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            found = original.stat()
            shutil.copyfile(original, target)
        except (PermissionError, FileNotFoundError):  # the script could not have read it either
            return
        target.chmod(stat.S_IMODE(found.st_mode) & 0o777 | stat.S_IWUSR | stat.S_IRUSR)
        os.utime(target, ns=(_NEVER_READ, found.st_mtime_ns))
        self.stamps[original], self.original_stamps[original] = stamp(target), stamp(original)

    def written(self) -> list[Path]:
        """The files of the copy that are new or changed, oldest first."""
        files = (Path(top, name) for top, _, names in os.walk(self.root) for name in names)
        changed = (
            path
            for path in files
            if path.is_file()
            and not path.is_symlink()
            and stamp(path) != self.stamps.get(self.original(path))
        )
        return sorted(changed, key=lambda path: (path.stat().st_mtime_ns, path))

    def accessed(self) -> list[Path] | None:
        """The copies that were read. None if this file system keeps no access times."""
        probe = self.root / "probe"
        probe.write_bytes(b"x")
        os.utime(probe, ns=(_NEVER_READ, probe.stat().st_mtime_ns))
        probe.read_bytes()
        is_kept = _was_read(probe)
        probe.unlink()
        return [path for path in map(self.of, self.stamps) if _was_read(path)] if is_kept else None

    def changed_originals(self) -> list[Path]:
        return [path for path, old in self.original_stamps.items() if stamp(path) != old]


def _was_read(path: Path) -> bool:
    return path.is_file() and path.stat().st_atime > _NEVER_READ


def make_copy(
    root: Path, script: Path, folder: Path, mentions: Mentions, also: Sequence[Path]
) -> WorkingCopy:
    """All that the script names or `also` holds, and as much of the rest as the limits allow."""
    copy, homes = WorkingCopy(root), list(dict.fromkeys([script.parent, folder]))
    for home in homes:
        copy.of(home).mkdir(parents=True, exist_ok=True)
    above = [
        entry
        for home in homes
        for parent in home.parents[: mentions.levels_up]
        for entry in _entries(parent)
        if parent != parent.parent and mentions.names(entry.name)
    ]
    nearby = dict.fromkeys(_files([*homes, *above], copy, mentions))
    wanted = {script, *_files(also, copy, mentions)}
    wanted |= {path for path in nearby if mentions.names(path.name)}
    for path in wanted:
        copy.add(path)
    room = UNNAMED_BYTES
    stamps = ((stamp(path), path) for path in nearby if path not in wanted)
    sizes = sorted((found[1], path) for found, path in stamps if found)
    for number, (size, path) in enumerate(sizes):
        room -= size
        if room >= 0 and number < UNNAMED_FILES:
            copy.add(path)
        else:
            copy.left_out.append(path)
    return copy


def _files(starts: Sequence[Path], copy: WorkingCopy, mentions: Mentions) -> Iterator[Path]:
    """The files below `starts`, nearest first. It also makes folders and links environments."""
    waiting = deque((path, frozenset[Path]()) for path in starts)
    seen = 0
    while waiting:
        path, above = waiting.popleft()
        if os.path.isfile(path):  # noqa: PTH113
            yield path
        elif not os.path.isdir(path) or path.resolve() in above or copy.passes_over(path):  # noqa: PTH112
            continue
        elif is_environment(path) and not copy.of(path).exists():
            copy.of(path).parent.mkdir(parents=True, exist_ok=True)
            copy.of(path).symlink_to(path)
        elif above and path.name.startswith((".", "__pycache__")) and not mentions.names(path.name):
            continue
        elif seen > _MOST_SEEN and not mentions.names(path.name):
            copy.left_out.append(path)
        else:
            copy.of(path).mkdir(parents=True, exist_ok=True)
            entries, inside = _entries(path), above | {path.resolve()}
            seen += len(entries)
            waiting += ((entry, inside) for entry in entries)


def _entries(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.iterdir())
    return []

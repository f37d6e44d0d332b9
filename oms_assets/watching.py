"""Tell when a project's files have changed and then settled."""

import hashlib
import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_NOT_THE_PROJECT = ("node_modules", "__pycache__")


def fingerprint(root: Path, ours: Collection[Path]) -> str:
    """Of every file's name, size and times. `ours` are the folders that verifying writes to.

    Hidden files count only in `data/`, where they are inputs. Elsewhere they are an editor's or
    version control's.
    """
    digest, skipped = hashlib.sha256(), {os.path.realpath(path) for path in ours}
    for folder, folders, files in os.walk(root):
        is_data = Path(folder).is_relative_to(root / "data")
        folders[:] = sorted(
            name
            for name in folders
            if (is_data or name[0] != ".")
            and name not in _NOT_THE_PROJECT
            and f"{folder}/{name}" not in skipped
            and not Path(folder, name, "pyvenv.cfg").exists()
        )
        for name in sorted(name for name in files if is_data or name[0] != "."):
            with suppress(OSError):
                about = Path(folder, name).stat()
                facts = (folder, name, about.st_size, about.st_mtime_ns, about.st_ctime_ns)
                digest.update(ascii(facts).encode())
    return digest.hexdigest()[:20]


@dataclass
class Watched:
    """One project's part of the sensor's cursor."""

    seen: str = ""  # the fingerprint at the last look
    since: float = 0  # when it was first seen
    verified: str = ""
    reloaded: str = ""  # the fingerprint for which the definitions were reloaded

    def is_due(self, now_seen: str, now: float, settle_s: float) -> bool:
        if now_seen != self.seen:
            self.seen, self.since = now_seen, now
        return self.seen != self.verified and now - self.since >= settle_s

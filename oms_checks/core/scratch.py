"""Temporary folders, and clearing up those of a verifier that was killed outright.

A folder is locked for as long as its owner lives. One that nobody holds was abandoned.
"""

import fcntl
import os
import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PREFIX, SUFFIX = "oms-", ".held"
MARK = "OPENMAPSTACK_CLEAN_RERUN"  # in the environment of each process that a rerun starts


@contextmanager
def held_folder(purpose: str) -> Iterator[Path]:
    """It gets its name only once it is locked, so no other verifier takes it for abandoned."""
    folder = Path(tempfile.mkdtemp(prefix=f"{PREFIX}{purpose}-")).resolve()
    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # a file system without locks: then it is never cleared for us
            fcntl.flock(handle, fcntl.LOCK_EX)
            folder = folder.rename(f"{folder}{SUFFIX}")
        yield folder
    finally:
        _remove(folder)
        os.close(handle)


def clear_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).resolve().glob(f"{PREFIX}*{SUFFIX}"):
        with suppress(OSError):
            handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                if os.fstat(handle).st_uid == os.getuid():
                    fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _end_pipelines(folder)
                    _remove(folder)
            finally:
                os.close(handle)


def _end_pipelines(folder: Path) -> None:
    """Those that a rerun started, and that still work in it. Only Linux shows them."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_inside = (process / "cwd").readlink().is_relative_to(folder)
            if is_inside and f"{MARK}=1".encode() in (process / "environ").read_bytes().split(
                b"\0"
            ):
                os.kill(int(process.name), signal.SIGKILL)


def _remove(folder: Path) -> None:
    """A pipeline may have left folders that cannot be written."""
    shutil.rmtree(folder, ignore_errors=True)
    for top, folders, _ in os.walk(folder):
        for path in (Path(top), *(Path(top, name) for name in folders)):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)

"""Temporary folders, and clearing up those of a verifier that was killed outright.

A folder is locked for as long as its owner lives. One that nobody holds was abandoned.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from oms_checks.core import locks

PREFIX, SUFFIX = "oms-", ".held"
MARK = "OPENMAPSTACK_CLEAN_RERUN"  # in the environment of each process that a rerun starts


@contextmanager
def held_folder(purpose: str) -> Iterator[Path]:
    """A locked temporary folder. It gets its suffix only once locked, so nobody else clears it."""
    folder = Path(tempfile.mkdtemp(prefix=f"{PREFIX}{purpose}-")).resolve()
    with _lock_handle(folder) as handle:
        try:
            with suppress(OSError):  # a file system without locks: then it is never cleared for us
                locks.take(handle)
                folder = folder.rename(f"{folder}{SUFFIX}")
            yield folder
        finally:
            _remove(folder)


def clear_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).resolve().glob(f"{PREFIX}*{SUFFIX}"):
        with suppress(OSError), _lock_handle(folder) as handle:
            is_ours = sys.platform == "win32" or os.fstat(handle).st_uid == os.getuid()
            if is_ours and locks.take(handle, wait=False):
                _end_pipelines(folder)
                _remove(folder)


@contextmanager
def _lock_handle(folder: Path) -> Iterator[int]:
    """The folder itself. Windows cannot open one, so there it is a file that goes when closed."""
    if sys.platform == "win32":
        beside = f"{str(folder).removesuffix(SUFFIX)}.lock"
        handle = os.open(beside, os.O_RDWR | os.O_CREAT | os.O_TEMPORARY)
    else:
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield handle
    finally:
        os.close(handle)


def _end_pipelines(folder: Path) -> None:
    """Kill the processes that a rerun started and that are still running in the folder."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if Path(process.cwd()).is_relative_to(folder) and process.environ().get(MARK) == "1":
                process.kill()


def _remove(folder: Path) -> None:
    """A pipeline may have left folders that cannot be written."""
    shutil.rmtree(folder, ignore_errors=True)
    for top, folders, _ in os.walk(folder):
        for path in (Path(top), *(Path(top, name) for name in folders)):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)

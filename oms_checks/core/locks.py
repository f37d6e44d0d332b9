"""Locks between processes, which the system drops when their holder dies.

On POSIX each is a `flock` on the file or folder itself, as in every release so far, so different
versions exclude each other. filelock is imported on first use, which most commands never reach.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path


def take(handle: int, *, wait: bool = True) -> bool:
    """Lock an open file until it is closed. False if another holds it and we are not to wait."""
    from filelock import lock_descriptor

    return lock_descriptor(handle, blocking=wait)


@contextmanager
def file_lock(path: Path, *, wait: bool = True) -> Iterator[bool]:
    """Yields whether the lock was taken. The file is created if needed, and is not removed."""
    with path.open("ab") as stream:
        yield take(stream.fileno(), wait=wait)


@contextmanager
def folder_lock(folder: Path, *, shared: bool) -> Iterator[None]:
    """Lock a folder, either shared with other processes or exclusively."""
    if sys.platform == "win32":  # where a folder cannot be opened
        from filelock import ReadWriteLock

        with (
            closing(ReadWriteLock(folder / ".lock", is_singleton=False)) as lock,
            lock.read_lock() if shared else lock.write_lock(),
        ):
            yield
    else:
        import fcntl  # filelock has no shared flock

        handle = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
            yield
        finally:
            os.close(handle)

"""One line on a terminal's stderr that says what long work is doing. A pipe gets nothing."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from oms_checks.core import progress
from oms_checks.core.secrets import Redactor
from oms_checks.core.text import printable

_QUIET_S, _TICK_S = 1.0, 0.2
_CLEAR = "\r\x1b[K"


@contextmanager
def showing_progress() -> Iterator[None]:
    if not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        yield
        return
    done = threading.Event()
    thread = threading.Thread(target=_show, args=[done], daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _show(done: threading.Event) -> None:
    started = time.monotonic()
    if done.wait(_QUIET_S):
        return
    while not done.is_set():
        line = f"{time.monotonic() - started:.0f} s  {progress.doing() or 'checking'}"
        shown = printable(Redactor().text(line)).encode("ascii", "replace").decode()
        print(
            _CLEAR + shown[: shutil.get_terminal_size().columns - 1],
            end="",
            file=sys.stderr,
            flush=True,
        )
        done.wait(_TICK_S)
    print(_CLEAR, end="", file=sys.stderr, flush=True)

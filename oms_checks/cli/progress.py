"""One line on a terminal's stderr that says what long work is doing. A pipe gets nothing."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from oms_checks.core import progress
from oms_checks.core.secrets import Redactor
from oms_checks.core.text import printable

_QUIET_S, _TICK_S = 1.0, 0.2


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
    from rich.console import Console  # only now, so that quick work does not wait for rich
    from rich.progress import BarColumn, Progress, TextColumn

    text, bar = TextColumn("{task.description}", markup=False), BarColumn(20)
    with Progress(
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as display:
        display.console.show_cursor()  # or a process that is killed would leave it hidden
        task = display.add_task("", total=1)
        while not done.is_set():
            doing, share = progress.doing()
            line = f"{time.monotonic() - started:.0f} s  {doing or 'checking'}"
            shown = printable(Redactor().text(line)).encode("ascii", "replace").decode()
            display.columns = (text,) if share is None else (text, bar)
            display.update(task, description=shown, completed=share, refresh=True)
            done.wait(_TICK_S)

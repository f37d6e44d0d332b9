"""End processes outright, on any system. psutil is imported only when one is still running."""

import os
import signal
import subprocess
import sys
from contextlib import suppress


def kill_tree(pid: int) -> None:
    """A running process, and all that descend from it."""
    import psutil

    with suppress(psutil.Error):
        top = psutil.Process(pid)
        for process in [top, *top.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()


def kill_session(child: subprocess.Popen[bytes]) -> None:
    """A child begun with `start_new_session`, and what it started.

    Those whose parent has already gone are found only by their process group, which Windows lacks.
    """
    try:
        if child.poll() is None:
            kill_tree(child.pid)
    finally:
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)

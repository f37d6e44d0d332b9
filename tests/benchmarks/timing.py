"""Time one process."""

import os
import subprocess
import sys
import tempfile
import time


def timed(command):
    """Its exit code, what it printed, its seconds and its peak megabytes."""
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        child = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return child.returncode, output.read(), seconds, megabytes

"""Time one process."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


class Timing(NamedTuple):
    code: int
    printed: bytes
    seconds: float
    megabytes: float  # at its peak
    cpu_seconds: float


def timed(command):
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        child = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        cpu_seconds = usage.ru_utime + usage.ru_stime
        return Timing(child.returncode, output.read(), seconds, megabytes, cpu_seconds)

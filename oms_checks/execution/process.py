"""Run a command in a process group of its own, and leave none of that group behind."""

import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from oms_checks.core.limits import CAPTURED_BYTES
from oms_checks.core.secrets import Redactor, find_in_text

_HELD = 2 * CAPTURED_BYTES  # more than is shown, so that a secret at the cut is still recognised
_POLL_S = 0.05
_DRAIN_S = 0.5


@dataclass(frozen=True)
class Finished:
    returncode: int | None  # None after a timeout
    duration_s: float
    stdout: str
    stderr: str
    secrets: list[str]  # the shapes of the secrets that it printed


def run(
    command: list[str],
    cwd: Path,
    environment: Mapping[str, str],
    timeout_s: float,
    hide: Redactor,
    stop: threading.Event | None = None,
) -> Finished:
    """Run without a shell or standard input. Only the end of the output is kept, redacted.

    Setting `stop` from another thread ends it as a timeout would.
    """
    stop = stop or threading.Event()
    started = time.monotonic()
    tails = (bytearray(), bytearray())
    with (
        selectors.DefaultSelector() as streams,
        subprocess.Popen(
            command,
            cwd=cwd,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as child,
    ):
        try:
            for stream, tail in zip((child.stdout, child.stderr), tails, strict=True):
                assert stream is not None
                streams.register(stream, selectors.EVENT_READ, tail)
            while child.poll() is None and time.monotonic() - started < timeout_s:
                if stop.is_set():
                    break
                _collect(streams)
            returncode = child.returncode
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
        ended = time.monotonic()
        while streams.get_map() and time.monotonic() - ended < _DRAIN_S:
            _collect(streams)
    stdout, stderr = (_shown(tail, hide) for tail in tails)
    printed = (find_in_text(tail.decode("utf-8", "replace")) for tail in tails)
    shapes = sorted({secret.shape for found in printed for secret in found})
    return Finished(returncode, round(ended - started, 3), stdout, stderr, shapes)


def _collect(streams: selectors.BaseSelector) -> None:
    if not streams.get_map():
        time.sleep(_POLL_S / 10)
        return
    for key, _ in streams.select(_POLL_S):
        if chunk := os.read(key.fd, 2**16):
            key.data.extend(chunk)
            del key.data[:-_HELD]
        else:
            streams.unregister(key.fileobj)


def _shown(tail: bytearray, hide: Redactor) -> str:
    text = hide.text(tail.decode("utf-8", "replace"))
    if len(tail) <= CAPTURED_BYTES:
        return text
    return "[earlier output left out]\n" + text[-min(CAPTURED_BYTES, len(text) * 3 // 4) :]

"""Run a command in a process group of its own, and leave none of that group behind."""

import os
import re
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from oms_checks.core.limits import CAPTURED_BYTES
from oms_checks.core.secrets import Redactor, find_in_text

_HELD = 2 * CAPTURED_BYTES  # more than is shown, so that a secret at the cut is still recognised
Echo = Callable[[str, bool], None]
_OPEN_KEY = re.compile(
    rb"-----BEGIN [A-Z ]*PRIVATE KEY-----(?!.*-----END [A-Z ]*KEY-----.*\n)", re.DOTALL
)
_POLL_S = 0.05
_DRAIN_S = 0.5


@dataclass(frozen=True)
class Finished:
    returncode: int | None  # None after a timeout
    duration_s: float
    stdout: str
    stderr: str
    secrets: list[str]  # the shapes of the secrets that it printed


@dataclass
class _Output:
    hide: Redactor
    echo: Echo | None
    is_error: bool
    tail: bytearray = field(default_factory=bytearray)
    unsaid: bytes = b""  # half a line could hold half a secret

    def add(self, chunk: bytes) -> None:
        self.tail += chunk
        del self.tail[:-_HELD]
        if self.echo:
            self.unsaid += chunk
            ends = self.unsaid.rfind(b"\n"), self.unsaid.rfind(b"\r"), len(self.unsaid) - _HELD
            if not (key := _OPEN_KEY.search(self.unsaid)) or len(self.unsaid) > 2 * _HELD:
                self._say(max(ends) + 1)
            else:
                self._say(key.start())

    def end(self) -> bytearray:
        self._say(len(self.unsaid))
        return self.tail

    def _say(self, size: int) -> None:
        text, self.unsaid = self.unsaid[:size].decode("utf-8", "replace"), self.unsaid[size:]
        if text and self.echo:
            self.echo(self.hide.text(text), self.is_error)


def run(
    command: list[str],
    cwd: Path,
    environment: Mapping[str, str],
    timeout_s: float,
    hide: Redactor,
    stop: threading.Event | None = None,
    echo: Echo | None = None,
    stdin: int | None = subprocess.DEVNULL,
) -> Finished:
    """Run without a shell. Only the end of the output is kept, redacted.

    Setting `stop` from another thread ends it as a timeout would. `echo` gets each line as it
    comes, redacted, and whether it is from stderr.
    """
    stop = stop or threading.Event()
    started = time.monotonic()
    outputs = [_Output(hide, echo, is_error) for is_error in (False, True)]
    with (
        selectors.DefaultSelector() as streams,
        subprocess.Popen(
            command,
            cwd=cwd,
            env=environment,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as child,
    ):
        try:
            for stream, output in zip((child.stdout, child.stderr), outputs, strict=True):
                assert stream is not None
                streams.register(stream, selectors.EVENT_READ, output)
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
    tails = [output.end() for output in outputs]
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
            key.data.add(chunk)
        else:
            streams.unregister(key.fileobj)


def _shown(tail: bytearray, hide: Redactor) -> str:
    text = hide.text(tail.decode("utf-8", "replace"))
    if len(tail) <= CAPTURED_BYTES:
        return text
    return "[earlier output left out]\n" + text[-min(CAPTURED_BYTES, len(text) * 3 // 4) :]

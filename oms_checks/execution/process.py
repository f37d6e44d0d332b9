"""Run a command in a process group of its own, and leave none of that group behind."""

import os
import queue
import re
import subprocess
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from oms_checks.core.killing import kill_session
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
class CompletedProcess:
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


class _Pipes:
    """A thread reads each pipe, since Windows cannot wait on several. The caller gets the bytes."""

    def __init__(self) -> None:
        self.open = 0
        self._chunks: queue.Queue[tuple[_Output, bytes]] = queue.Queue(16)
        self._is_wanted = True

    def follow(self, pipe: int, output: _Output) -> None:
        self.open += 1
        threading.Thread(target=self._read, args=(os.dup(pipe), output), daemon=True).start()

    def collect(self) -> None:
        """Pass on one chunk, or wait a moment."""
        with suppress(queue.Empty):
            output, chunk = self._chunks.get(timeout=_POLL_S if self.open else _POLL_S / 10)
            if chunk:
                output.add(chunk)
            else:
                self.open -= 1

    def close(self) -> None:
        """A process that got away may still write. Its reader then ends at the next chunk."""
        self._is_wanted = False
        while not self._chunks.empty():
            self._chunks.get()

    def _read(self, pipe: int, output: _Output) -> None:
        with os.fdopen(pipe, "rb", buffering=0) as stream:
            while self._is_wanted:
                chunk = stream.read(2**16)
                self._chunks.put((output, chunk))
                if not chunk:
                    return


def run(
    command: list[str],
    cwd: Path,
    environment: Mapping[str, str],
    timeout_s: float,
    hide: Redactor,
    stop: threading.Event | None = None,
    echo: Echo | None = None,
    stdin: int | None = subprocess.DEVNULL,
) -> CompletedProcess:
    """Run without a shell. Only the end of the output is kept, redacted.

    Setting `stop` from another thread ends it as a timeout would. `echo` gets each line as it
    comes, redacted, and whether it is from stderr.
    """
    stop = stop or threading.Event()
    started = time.monotonic()
    outputs = [_Output(hide, echo, is_error) for is_error in (False, True)]
    with (
        closing(_Pipes()) as pipes,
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
                pipes.follow(stream.fileno(), output)
            while child.poll() is None and time.monotonic() - started < timeout_s:
                if stop.is_set():
                    break
                pipes.collect()
            returncode = child.returncode
        finally:
            kill_session(child)
        ended = time.monotonic()
        while pipes.open and time.monotonic() - ended < _DRAIN_S:
            pipes.collect()
    tails = [output.end() for output in outputs]
    stdout, stderr = (_shown(tail, hide) for tail in tails)
    printed = (find_in_text(tail.decode("utf-8", "replace")) for tail in tails)
    shapes = sorted({secret.shape for found in printed for secret in found})
    return CompletedProcess(returncode, round(ended - started, 3), stdout, stderr, shapes)


def _shown(tail: bytearray, hide: Redactor) -> str:
    text = hide.text(tail.decode("utf-8", "replace"))
    if len(tail) <= CAPTURED_BYTES:
        return text
    return "[earlier output left out]\n" + text[-min(CAPTURED_BYTES, len(text) * 3 // 4) :]

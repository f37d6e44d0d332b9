"""Send requests to the engine's processes through Dagster Pipes, and read their answers."""

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from threading import Lock
from typing import Any

import dagster as dg
import dagster_pipes as pipes
from pydantic import TypeAdapter

from oms_checks.job.messages import Lost, Message, RunRequest

_MESSAGE: TypeAdapter[Message] = TypeAdapter(Message)
_STOP_S = 30

Context = dg.OpExecutionContext | dg.AssetExecutionContext
_Answers = SimpleQueue[pipes.PipesMessage | None]  # None ends them


class Engines:
    """At most `size` processes. Each is started when it is needed, and kept until `close`."""

    def __init__(self, size: int | None) -> None:
        self._threads = ThreadPoolExecutor(size or min(4, os.cpu_count() or 1))
        self._idle: list[subprocess.Popen[bytes]] = []
        self._started: list[subprocess.Popen[bytes]] = []
        self._answers: dict[str, tuple[RunRequest, _Answers]] = {}  # by project
        self._lock, self._is_closed = Lock(), False
        self.has_answered = False

    def submit(self, request: RunRequest) -> None:
        """Start the work as soon as a process is free, unless it was submitted before."""
        if request.name not in self._answers or self._answers[request.name][0] != request:
            answers = _Answers()
            self._answers[request.name] = request, answers
            self._threads.submit(self._ask, request, answers)

    def messages(self, context: Context, request: RunRequest) -> Iterator[Message]:
        self.submit(request)
        _, answers = self._answers.pop(request.name)
        self.has_answered = True
        with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):  # its own call
            handler = dg.PipesMessageHandler(context, _Reader())
        for answer in iter(answers.get, None):
            if answer["method"] == "report_custom_message":
                yield _MESSAGE.validate_python((answer["params"] or {})["payload"])
            else:
                handler.handle_message(answer)
        if not handler.received_closed_message:
            yield Lost(cause="its process ended", fix="see the run's stderr")

    def close(self) -> None:
        """A process ends, and cleans up, when its input is closed."""
        with self._lock:
            self._is_closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._started:
            _close_input(process)
        for process in self._started:
            try:
                process.wait(_STOP_S)
            except subprocess.TimeoutExpired:
                process.kill()

    def _ask(self, request: RunRequest, answers: _Answers) -> None:
        try:
            if process := self._free_process():
                for answer in _exchange(process, request):
                    if answer["method"] == "closed":
                        self._release(process)
                    answers.put(answer)
        finally:
            answers.put(None)

    def _free_process(self) -> "subprocess.Popen[bytes] | None":
        with self._lock:
            if self._is_closed:
                return None
            while self._idle:
                if (process := self._idle.pop()).poll() is None:
                    return process
            command = [sys.executable, "-P", "-m", "oms_checks.job"]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._started.append(process)
            return process

    def _release(self, process: "subprocess.Popen[bytes]") -> None:
        if sys.platform == "win32":  # which cannot fork, so each project gets a new process
            _close_input(process)
        else:
            self._idle.append(process)


def _exchange(
    process: "subprocess.Popen[bytes]", request: RunRequest
) -> Iterator[pipes.PipesMessage]:
    assert process.stdin and process.stdout
    data = pipes.PipesContextData(
        asset_keys=None,
        code_version_by_asset_key=None,
        provenance_by_asset_key=None,
        partition_key=None,
        partition_key_range=None,
        partition_time_window=None,
        run_id=request.run_id,
        job_name=None,
        retry_number=0,
        extras=_plain(request.model_dump()),
    )
    parameters = {
        pipes.DAGSTER_PIPES_CONTEXT_ENV_VAR: pipes.encode_param({"data": data}),
        pipes.DAGSTER_PIPES_MESSAGES_ENV_VAR: pipes.encode_param({}),
    }
    process.stdin.write(f"{json.dumps(parameters)}\n".encode())
    process.stdin.flush()
    for line in process.stdout:
        with suppress(json.JSONDecodeError):  # a process died as it wrote that line
            answer = json.loads(line)
            yield answer
            if answer["method"] == "closed":
                return


def _plain(value: Any) -> Any:
    """Pydantic's own JSON refuses a path whose bytes are not UTF-8."""
    return json.loads(json.dumps(value, default=str))


def _close_input(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        assert process.stdin
        process.stdin.close()


class _Reader(dg.PipesMessageReader):
    """The messages are read by `Engines`, which may start a project before its step."""

    @contextmanager
    def read_messages(self, handler: dg.PipesMessageHandler) -> Iterator[pipes.PipesParams]:
        yield {}

    def no_messages_debug_text(self) -> str:
        return "Messages are read from the engine's standard output."

"""Serve one request after another: `python -m oms_checks.job`.

Each line of standard input is a Pipes context whose extras are a request. The Pipes messages go to
standard output. Each request is done in a forked child, so that one project's crash or lack of
memory ends no other. The child ends when standard input is closed, as it is if Dagster dies.
"""

import gc
import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TextIO

import dagster_pipes as pipes

from oms_checks.core import crashes
from oms_checks.core.errors import OmsError
from oms_checks.job.messages import Lost, Message, RunRequest

# Loaded once, so that no project's child has to.
_PRELOADED = (
    *("oms_checks.job.work", "oms_checks.render.page", "oms_checks.render.maps.picture"),
    *("oms_checks.steps.assessment.outputs", "oms_checks.verify.rerun"),
    *("pyarrow.parquet", "pyogrio", "pyproj", "shapely"),
)


class _Writer(pipes.PipesMessageWriter[pipes.PipesStreamMessageWriterChannel]):
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    @contextmanager
    def open(self, params: pipes.PipesParams) -> Iterator[pipes.PipesStreamMessageWriterChannel]:
        yield pipes.PipesStreamMessageWriterChannel(self.stream)


def _serve(line: str, requests: int, answers: TextIO) -> None:
    parameters = pipes.PipesMappingParamsLoader(json.loads(line))
    with pipes.PipesContext(parameters, pipes.PipesDefaultContextLoader(), _Writer(answers)) as to:

        def send(message: Message) -> None:
            to.report_custom_message(message.model_dump())

        def work() -> int:
            from oms_checks.job.work import verify_selection

            signal.signal(signal.SIGINT, lambda *_: None)  # a second signal would cut cleanup short
            crashes.end_with_writer(requests)
            try:
                verify_selection(RunRequest.model_validate(to.extras), send)
            except OmsError as error:
                send(Lost(cause=str(error), fix=error.fix))
            return 0

        try:
            if code := crashes.run_supervised(work):
                raise OmsError(f"its process ended with code {code}", fix="see the run's stderr")
        except OmsError as error:
            answers.write("\n")  # the child may have died in the middle of a message
            send(Lost(cause=str(error), fix=error.fix))
        crashes.forget_crashes()


def main() -> None:
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    answers = os.fdopen(os.dup(1), "w", buffering=1, encoding="utf-8")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever is printed must not mix with the answers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Dagster may have left it ignored
    signal.signal(signal.SIGINT, lambda *_: None)  # Dagster gets Ctrl-C too, and closes our input
    gc.disable()
    for module in _PRELOADED:
        import_module(module)
    gc.freeze()
    gc.enable()
    with suppress(BrokenPipeError):
        for line in requests:
            _serve(line, requests.fileno(), answers)
    sys.stderr.flush()
    os._exit(0)  # there is nothing to save, and unloading the libraries takes a while


if __name__ == "__main__":
    main()

"""Call a function of ours in a fresh interpreter, so that a crash in it does not end the caller.

This is `crashes.supervised` for a caller that has threads, and so cannot safely fork. The new
process ends when the caller stops waiting for it, or dies.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

from oms_checks.core import crashes
from oms_checks.core.errors import OmsError

T = TypeVar("T")
_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; sys.exit(serve())"


def apart(work: Callable[[], T]) -> T:
    """`work` and its result must pickle. It is started again after a reader crashes."""
    command = [sys.executable, "-c", _START, *sys.path]
    with subprocess.Popen(
        command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError):
            pickle.dump(pickle.dumps(work), child.stdin)
        answer = child.stdout.read()
        code = child.wait()
    if code:
        raise OmsError(f"its process ended with code {code}", fix="see that process's output")
    if isinstance(result := pickle.loads(answer), OmsError):
        raise result
    return cast(T, result)


def serve() -> int:
    """The request stays bytes until after the fork, since reading it imports libraries."""
    asked, answered = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever is printed must not mix with the answer
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the caller may have left it ignored
    with os.fdopen(asked, "rb", closefd=False) as stream:
        request = pickle.load(stream)

    def answer(result: object) -> int:
        with os.fdopen(answered, "wb") as stream:
            stream.write(pickle.dumps(result))
        return 0

    def work() -> int:
        signal.signal(signal.SIGINT, lambda *_: None)  # a second signal would cut cleanup short
        crashes.end_with_writer(asked)
        try:
            return answer(pickle.loads(request)())
        except OmsError as error:
            return answer(error)

    try:
        return crashes.supervised(work)
    except OmsError as error:
        return answer(error)

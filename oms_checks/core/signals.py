"""Let cleanup run when a signal ends us."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def signals_unwind() -> Iterator[None]:
    """Turn the signals that would end us at once into an exception, so that cleanup runs."""

    def unwind(number: int, _: FrameType | None) -> None:
        for fatal in taken:
            signal.signal(fatal, signal.SIG_IGN)  # a second one must not cut the cleanup short
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT) if is_main else ()
    taken = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)

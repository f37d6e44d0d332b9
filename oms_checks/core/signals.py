"""Let cleanup run when a signal ends us, with whichever signals the system has."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


def available_signals(*names: str) -> tuple[signal.Signals, ...]:
    """Those of these signals that this system has."""
    return tuple(getattr(signal, name) for name in names if hasattr(signal, name))


@contextmanager
def interrupt_deferred() -> Iterator[None]:
    """Ctrl-C waits for the block's end, and processes started in it never get it. POSIX only."""
    if sys.platform == "win32":
        yield
    else:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def signals_unwind() -> Iterator[None]:
    """Turn the signals that would end us at once into an exception, so that cleanup runs."""

    def unwind(number: int, _: FrameType | None) -> None:
        for fatal in taken:
            signal.signal(fatal, signal.SIG_IGN)  # a second one must not cut the cleanup short
        raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = available_signals("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK") if is_main else ()
    taken = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)

"""Survive a native reader that crashes, by doing a command's work in a child process.

The child notes which file it is reading, in memory that it shares with its parent. If it dies, the
parent starts another that leaves that file alone. The parent does no work and starts no thread, so
forking it is safe and quick. Windows cannot fork, so there a crash ends the command.
"""

import gc
import mmap
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress

from oms_checks.core.errors import OmsError, ReaderCrashed
from oms_checks.core.signals import available_signals, signals_unwind

_FORWARDED_SIGNALS = available_signals("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
_CRASH_SIGNALS = available_signals("SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE")
_NOTE_BYTES, _MOST_CRASHES = 4096, 20
_note: mmap.mmap | None = None
_crashed: dict[bytes, str] = {}  # the signal, by the file's name


def about_to_read(name: str) -> None:
    """Raises if reading that file has crashed before."""
    if _note is None:
        return
    key = os.fsencode(name)[:_NOTE_BYTES]
    if key in _crashed:
        raise ReaderCrashed(f"a library crashed while reading it ({_crashed[key]})")
    _note[:] = key.ljust(_NOTE_BYTES, b"\0")


def crashed_files() -> list[str]:
    return list(map(os.fsdecode, _crashed))


def forget_crashes() -> None:
    """Before the next project, whose files may have the same names."""
    _crashed.clear()


def run_supervised(work: Callable[[], int]) -> int:
    """The exit code of `work`, which must be safe to start again."""
    global _note
    if sys.platform == "win32":
        return work()
    while True:
        _note = mmap.mmap(-1, _NOTE_BYTES)
        if (code := _run_in_child(work)) >= 0:
            return code
        name, cause = _note[:].rstrip(b"\0"), signal.Signals(-code)
        if cause in _FORWARDED_SIGNALS:
            return 128 - code
        if cause not in _CRASH_SIGNALS or not name or len(_crashed) == _MOST_CRASHES:
            fix = "see that it has enough memory; if it has, report this as a fault in OMS Verify"
            raise OmsError(f"the work was ended by {cause.name} before it was done", fix=fix)
        _crashed[name] = cause.name


def _run_in_child(work: Callable[[], int]) -> int:
    """Returns the child's exit code, or minus the number of the signal that ended it."""
    if sys.platform == "win32":
        raise NotImplementedError("Windows cannot fork")
    watched, held = os.pipe()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED_SIGNALS)
    if not (child := os.fork()):
        os.close(held)
        end_with_writer(watched)
        os._exit(_run_to_exit_code(work, lambda: signal.pthread_sigmask(signal.SIG_SETMASK, mask)))

    def pass_on(number: int, _: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    taken = [number for number in _FORWARDED_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, pass_on) for number in taken}
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        os.close(watched)
        os.close(held)


def end_with_writer(pipe: int) -> None:
    """From now on, this process gets SIGTERM once the other end of the pipe is closed."""

    def watch() -> None:
        os.read(pipe, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def _run_to_exit_code(work: Callable[[], int], unblock: Callable[[], object]) -> int:
    """Returns the exit code. The child then exits at once, without freeing its objects."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C comes twice: once from the parent
        raise KeyboardInterrupt

    gc.set_threshold(100_000)  # looking for cycles among freshly loaded modules finds none
    code = 1
    try:
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, interrupt)
        with signals_unwind():
            unblock()
            code = work()
    except KeyboardInterrupt:
        code = 128 + signal.SIGINT
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else 1
    except BaseException:
        traceback.print_exc()
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    return code

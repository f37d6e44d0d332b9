"""Write events, one line of JSON each, and tell the project's own code from any other."""

from __future__ import annotations

import atexit
import json
import os
import re
import sys
import threading
from typing import Any, NamedTuple

from . import notebooks

MOST_EVENTS = {"call": 1000, "file": 2000, "hazard": 100}
_MOST_OTHERS, _LONGEST_LINE = 200, 32_000
_INSTALLED = re.compile(r"(^|/)(site-packages|dist-packages|\.?venv|lib(64)?/python[\d.]+)/")


class Site(NamedTuple):
    """A call in the project's own code."""

    file: str
    line: int
    call: str


class _Run:
    log = root = started_in = ""
    process = 0


class _OwnFiles(dict):  # type: ignore[type-arg]
    """For a code object's file name, its path in the project; empty if it is not project code."""

    def __missing__(self, name: str) -> str:
        path = "" if name.startswith("<") else in_project(os.path.join(_Run.started_in, name))
        self[name] = found = "" if os.path.isabs(path) or _INSTALLED.search(path) else path
        return found


own_files = _OwnFiles()
times: dict[tuple[str, int, str], int] = {}
_written: dict[str, int] = {}
_said: set[object] = set()


def begin(log: str, root: str) -> None:
    _Run.log, _Run.root, _Run.started_in, _Run.process = log, root, os.getcwd(), os.getpid()
    write("start", python=".".join(map(str, sys.version_info[:3])))
    atexit.register(_write_times)


def in_project(path: str) -> str:
    """The path from the project's folder, or the absolute path if it lies elsewhere."""
    full = os.path.abspath(path)
    for candidate in (full, os.path.realpath(full)):
        if candidate.startswith(_Run.root + os.sep):
            return candidate[len(_Run.root) + 1 :]
    return full


def full_path(file: str) -> str:
    return os.path.join(_Run.root, file)


def cells_of(notebook: str) -> list[str]:
    with open(full_path(notebook), "rb") as stream:
        return notebooks.code_cells(stream.read())


def is_log(path: str) -> bool:
    return path == _Run.log


def write(kind: str, site: Site | None = None, **fields: Any) -> None:
    """The file is opened for each event, so that a crash or a fork loses and repeats nothing."""
    _written[kind] = count = _written.get(kind, 0) + 1
    if count > MOST_EVENTS.get(kind, _MOST_OTHERS):
        note_cut_short()
        return
    event = {"kind": kind, "worker": _is_worker(), **(site._asdict() if site else {}), **fields}
    try:
        line = json.dumps(event, allow_nan=False).encode() + b"\n"
        if len(line) <= _LONGEST_LINE:
            handle = os.open(_Run.log, os.O_WRONLY | os.O_APPEND)
            try:
                os.write(handle, line)
            finally:
                os.close(handle)
    except (OSError, TypeError, ValueError):
        pass


def note_cut_short() -> None:
    if is_new("cut_short"):
        write("cut_short")


def is_new(key: object) -> bool:
    """True the first time that it is asked about this key."""
    if key in _said:
        return False
    _said.add(key)
    return True


def warn(code: str, site: Site, effect: str, fix: str) -> None:
    """Report a hazard, once for each line."""
    if is_new((code, site.file, site.line)):
        _said.add(("hazard", code))
        if notebooks.is_notebook(site.file):
            effect += f" ({notebooks.place_of(cells_of(site.file), site.line)})"
        write("hazard", site, code=code, effect=effect, fix=fix)


def has_warned(code: str) -> bool:
    return ("hazard", code) in _said


def withdraw(code: str, site: Site) -> None:
    """Take back a hazard whose effect a later call has undone."""
    if is_new(("withdrawn", code, site.file, site.line)):
        write("withdrawn", site, code=code)


def note_file(site: Site, mode: str, path: object, layer: object = None) -> None:
    """`mode` is `read` or `write`. Anything but the name of a local file is left out."""
    if not isinstance(path, (str, bytes, os.PathLike)):
        return
    name = re.sub(r"^(zip|file)://|^/vsizip/|!.*$", "", os.fsdecode(path))
    if "://" in name or name.startswith("/vsi") or (mode == "read" and not os.path.exists(name)):
        return
    name, layer = in_project(name), layer if isinstance(layer, (str, int)) else None
    if is_new((mode, name, layer)):
        write("file", site, mode=mode, path=name, layer=layer)


def _is_worker() -> bool:
    """Threads and child processes share their work out differently on each run."""
    return (
        os.getpid() != _Run.process
        or threading.current_thread() is not threading.main_thread()
        or "__mp_main__" in getattr(sys.modules.get("__main__"), "__name__", "")
        or "--multiprocessing-fork" in getattr(sys, "argv", ())
    )


def _write_times() -> None:
    repeated = [[*site, count] for site, count in list(times.items()) if count > 1]
    for start in range(0, len(repeated), 100):
        write("times", sites=repeated[start : start + 100])

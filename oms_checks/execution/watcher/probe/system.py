"""See the files that Python opens, the commands that it starts, and the warnings that it gives."""

from __future__ import annotations

import functools
import os
import re
import sys
import warnings
from typing import Any

from . import journal
from .journal import Site
from .wrapping import inspecting, run_silently

_CODE = (".py", ".pyc", ".so", ".pth")
_SOFTWARE = re.compile(
    r"^/(proc|sys|dev|etc|usr|lib|lib64|run)/|/(site-packages|dist-packages|__pycache__|\.cache)/"
    r"|/lib(64)?/python[\d.]+/"
)
_NOT_THE_PIPELINE = re.compile(r"^<frozen importlib|/oms_checks/")
_AUDITED = frozenset(["open", "os.rename", "subprocess.Popen", "os.system"])
# Warnings that say that data was lost or misread, with what to do about each.
_TELLING = {
    r"being set on a copy of a DataFrame or Series through chained assignment": (
        "assign in one step, with `table.loc[rows, column] = value`"
    ),
    r"More than one layer found": "name the layer with `layer=`",
    r"of field .* (has been truncated|not successfully written)": "write a GeoPackage",
    r"Skipping line \d+": "mend those lines of the file",
}


def install() -> None:
    sys.addaudithook(_audit)
    original: Any = warnings.warn

    @functools.wraps(original)
    def warn(
        message: Any, category: Any = None, stacklevel: int = 1, *args: Any, **kwargs: Any
    ) -> None:
        if getattr(inspecting, "now", False):
            return
        run_silently(_note_warning, message, category)
        least = 2 if kwargs.get("skip_file_prefixes") else 1
        try:
            original(message, category, max(stacklevel, least) + 1, *args, **kwargs)
        except BaseException as error:
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise

    warn.__module__ = "warnings"  # where pickle will find it
    warnings.warn = warn


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _AUDITED and not getattr(inspecting, "now", False):
        name = arguments[0]
        if not (event == "open" and isinstance(name, str) and name.endswith(_CODE)):
            run_silently(_note_system_call, event, arguments)


def _note_system_call(event: str, arguments: tuple[Any, ...]) -> None:
    if isinstance(arguments[0], int):
        return
    name = os.fsdecode(arguments[0])
    if event == "open" and (journal.is_log(name) or _SOFTWARE.search(os.path.abspath(name))):
        return
    if not (site := _own_caller("open")):
        return
    if event == "os.rename":
        journal.note_file(site, "write", arguments[1])
    elif event != "open":
        program = os.path.basename(name.split()[0] if event == "os.system" else name)
        if "=" not in program and journal.is_new(("command", program)):
            journal.write("command", program=program)
    elif not os.path.isdir(name):
        flags = arguments[2]
        if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            journal.note_file(site, "read", name)
        if flags & (os.O_WRONLY | os.O_RDWR):
            journal.note_file(site, "write", name)


def _own_caller(call: str) -> Site | None:
    """The project's line that led here, unless by way of an import or of our own recorder."""
    frame: Any = sys._getframe()
    while frame and "/watcher/probe/" in frame.f_code.co_filename:
        frame = frame.f_back
    while frame and not _NOT_THE_PIPELINE.search(frame.f_code.co_filename):
        if file := journal.own_files[frame.f_code.co_filename]:
            return Site(file, frame.f_lineno, call)
        frame = frame.f_back
    return None


def _note_warning(message: Any, category: Any) -> None:
    text = " ".join(str(message).split())
    fix = next((fix for pattern, fix in _TELLING.items() if re.search(pattern, text)), None)
    if fix and (site := _own_caller("warning")):
        kind = type(message) if isinstance(message, Warning) else category or UserWarning
        said = re.split(r"(?<=\.) ", text)[0]
        if _is_ignored(text, kind):
            journal.warn("warning_silenced", site, f"the script silenced this: {said}", fix)
        else:
            journal.warn("warning_printed", site, f"a library printed this: {said}", fix)


def _is_ignored(text: str, category: type) -> bool:
    filters: Any = warnings.filters
    for action, pattern, kind, module, _ in filters:
        if issubclass(category, kind) and not module and (not pattern or pattern.match(text)):
            return bool(action == "ignore")
    return False

"""Wrap a library's function so that observers see the calls that the project's own code makes.

A wrapper returns and raises what the function does. It removes its own frame from a traceback, and
has a file name that makes `warnings` pass over it, so a warning names the same line as without it.
"""

from __future__ import annotations

import functools
import sys
import threading
from importlib import import_module
from types import FrameType, FunctionType
from typing import Any, Callable, NamedTuple

from . import journal
from .journal import Site

# `warnings` does not count a frame whose file name holds both "importlib" and "_bootstrap".
HIDDEN = "<oms watcher, passed over like importlib._bootstrap>"
# A line's calls are examined until they have cost this much. A call costs its rows or cells.
_BUDGET, _LEAST_COST, _MOST_COST = 60_000, 2_000, 20_000
_MOST_SITES = 5_000

inspecting = threading.local()
_spent: dict[tuple[str, int, str], int] = {}
_wrapper_files = {HIDDEN}
_observers: dict[tuple[str, bool], list[Callable[[Call], None]]] = {}


class WatchedFunction(NamedTuple):
    """How one function is watched."""

    library: str
    call: str
    observers: tuple[str, ...]  # the modules to load before its first call is examined
    through: tuple[str, ...] = ()  # the library's functions between it and the project's code
    parameters: tuple[str, ...] = ()  # their names, where Python cannot find them
    file: str = HIDDEN
    reads_scope: bool = False  # it looks up names among its caller's variables


class Call:
    """One call, as its observers see it."""

    def __init__(
        self,
        target: WatchedFunction,
        site: Site,
        frame: FrameType,
        given: dict[str, Any],
        args: Any,
    ) -> None:
        self.library, self.name, self.site, self.frame = target.library, target.call, site, frame
        self.given = given  # the arguments by name, without defaults
        self.args = args
        self.result: Any = None
        self.notes: dict[str, Any] = {}  # what an observer saw before the call

    def get(self, name: str, default: Any = None) -> Any:
        return self.given.get(name, default)

    def operand(self, position: int) -> Any:
        values = list(self.given.values())
        return values[position] if position < len(values) else None

    @property
    def subject(self) -> Any:
        return self.operand(0)

    @property
    def other(self) -> Any:
        return self.operand(1)

    @property
    def changed(self) -> Any:
        """The result or, if it worked in place, the subject."""
        return self.subject if self.result is None else self.result

    def warn(self, code: str, effect: str, fix: str) -> None:
        from . import source  # not at the start of every Python, since it loads `ast`

        source.warn_unless_reported(code, self.site, effect, fix)


def on(*calls: str, before: bool = False) -> Callable[[Callable[[Call], None]], Any]:
    """Have a function observe these calls, after they return or before they start."""

    def register(observer: Callable[[Call], None]) -> Callable[[Call], None]:
        for name in calls:
            _observers.setdefault((name, before), []).append(observer)
        return observer

    return register


def wrap_function(original: Any, target: WatchedFunction) -> Any:
    own_files, through, frame_at = journal.own_files, target.through, sys._getframe
    _wrapper_files.add(target.file)

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        call = frame = None
        try:
            frame = frame_at(1)
            if through or own_files[frame.f_code.co_filename]:
                call = _begin(original, target, frame, args, kwargs)
        except Exception:
            call = None
        try:
            if target.reads_scope and frame:
                scope = {**frame.f_locals, "_oms_call": (original, args, kwargs)}
                result = eval(_IN_SCOPE, frame.f_globals, scope)
            else:
                result = original(*args, **kwargs)
        except BaseException as error:
            trace = error.__traceback__
            while trace and trace.tb_frame.f_code.co_filename in _wrapper_files:
                trace = trace.tb_next
            error.__traceback__ = trace
            raise
        if call:
            call.result = result
            _observe(call, False)
        return result

    return functools.wraps(original)(hidden(wrapper, target.file))


_IN_SCOPE = compile("_oms_call[0](*_oms_call[1], **_oms_call[2])", HIDDEN, "eval")


def hidden(function: Any, file: str = HIDDEN) -> Any:
    function.__code__ = function.__code__.replace(co_filename=file)
    return function


def wrap_in_place(function: Any, target: WatchedFunction) -> None:
    """For a plain function to which compiled code already holds a reference."""
    original = FunctionType(function.__code__, function.__globals__, function.__name__)
    original.__defaults__, original.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    name = f"_oms_watched{function.__name__}"
    function.__globals__[name] = wrap_function(original, target)
    made: dict[str, Any] = {}
    text = (
        f"def {function.__name__}(*args, **kwargs):\n"
        f"    try: return {name}(*args, **kwargs)\n"
        "    except BaseException as error:\n"
        "        error.__traceback__ = error.__traceback__.tb_next\n"
        "        raise\n"
    )
    exec(compile(text, HIDDEN, "exec"), made)
    function.__code__ = made[function.__name__].__code__


def run_silently(work: Callable[..., object], *arguments: Any) -> None:
    """Do some of our own work. Its errors and warnings never reach the pipeline."""
    was_inspecting = getattr(inspecting, "now", False)
    inspecting.now = True
    try:
        if hasattr(numpy := sys.modules.get("numpy"), "errstate"):
            with numpy.errstate(all="ignore"):  # type: ignore[union-attr]
                work(*arguments)
        else:
            work(*arguments)
    except Exception as error:
        if journal.is_new(("trouble", work)):
            name = f"{work.__module__.rpartition('.')[2]}.{work.__name__}"
            journal.write("trouble", observer=name, error=type(error).__name__)
    finally:
        inspecting.now = was_inspecting


def _begin(
    original: Any, target: WatchedFunction, frame: Any, args: Any, kwargs: Any
) -> Call | None:
    while not (file := journal.own_files[frame.f_code.co_filename]):
        code = frame.f_code
        if code.co_name not in target.through and code.co_filename not in _wrapper_files:
            return None
        frame = frame.f_back
    place = (file, frame.f_lineno, target.call)  # a plain tuple is much quicker to make
    spent = _spent.get(place, 0)
    if not spent and len(_spent) >= _MOST_SITES:
        journal.note_cut_short()
        return None
    journal.times[place] = journal.times.get(place, 0) + 1
    if spent >= _BUDGET or getattr(inspecting, "now", False):
        return None
    site = Site(*place)
    rows = 0 if target.call == "GeoDataFrame" else _size(args)  # it has no shape yet
    _spent[site] = spent + min(max(rows, _LEAST_COST), _MOST_COST)
    names = target.parameters or _parameters(original)
    given = dict(zip(names, args))
    given.update({name: kwargs[name] for name in (*names, *kwargs) if name in kwargs})
    for module in target.observers:
        if journal.is_new(("observers", module)):
            run_silently(import_module, f"{__package__}.{module}")
    call = Call(target, site, frame, given, args)
    _observe(call, True)
    return call


def _size(args: Any) -> int:
    shape = args[0].shape if args and hasattr(type(args[0]), "shape") else None
    return shape[0] if isinstance(shape, tuple) and shape and isinstance(shape[0], int) else 0


@functools.lru_cache(maxsize=None)
def _parameters(function: Any) -> tuple[str, ...]:
    import inspect

    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return ("first", "second")
    return tuple(item.name for item in found if item.kind <= item.POSITIONAL_OR_KEYWORD)


def _observe(call: Call, before: bool) -> None:
    for observer in _observers.get((call.name, before), ()):
        run_silently(observer, call)

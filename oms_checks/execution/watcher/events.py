"""What the watcher saw, as typed records. A line that is no valid event is passed over."""

import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Literal, cast

from pydantic import BaseModel, ConfigDict, Field

from oms_checks.core.findings import Json
from oms_checks.core.jsonable import map_values
from oms_checks.core.records.runs import Watched
from oms_checks.core.secrets import Redactor
from oms_checks.core.text import shorten

MOST_CALLS, MOST_FILES, MOST_HAZARDS = 1000, 2000, 50
_RECORDED_CALLS, _LONGEST_TEXT = 300, 400


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Data(_Record):
    """A table, raster or graph that went into a call or came out of it."""

    table: int | None = None  # the same object has the same number in every event of a process
    rows: int | None = None
    cells: int | None = None
    edges: int | None = None
    crs: str | None = None
    nulls: int | None = None  # null cells; not counted in a very large table
    columns: list[str] = Field(default_factory=list)


class _AtLine(_Record):
    file: str  # the script, from the project's folder
    line: int
    call: str


class RecordedCall(_AtLine):
    library: str
    code: str = ""  # the statement, as it is written
    arguments: Json = Field(default_factory=dict)  # those that were given, by parameter name
    before: list[Data] = Field(default_factory=list)
    after: Data | None = None
    kept: list[Json] = Field(default_factory=list)  # for a filter, rules that the kept rows meet
    times: int = 1  # how often the line made this call; only the first few are events


class FileUse(_AtLine):
    mode: Literal["read", "write"]
    path: str  # from the project's folder, or absolute if it lies elsewhere
    layer: str | int | None = None


class RecordedHazard(_AtLine):
    code: str
    effect: str
    fix: str


class Library(_Record):
    name: str
    version: str
    known: bool


class Events(_Record):
    python: str | None = None  # None if no interpreter loaded the watcher
    libraries: list[Library] = Field(default_factory=list)
    calls: list[RecordedCall] = Field(default_factory=list)  # in order, of the main thread only
    files: list[FileUse] = Field(default_factory=list)
    hazards: list[RecordedHazard] = Field(default_factory=list)
    commands: list[str] = Field(default_factory=list)  # the names of the programs started
    unexamined: list[str] = Field(default_factory=list)  # the observers that met an error
    cut_short: bool = False

    def record(self) -> Watched:
        """For a report: bounded, and without the files, whose names may differ on each run."""
        cut_short = self.cut_short or len(self.calls) > _RECORDED_CALLS
        calls = self.calls[:_RECORDED_CALLS]
        shown = self.model_copy(update={"calls": calls, "cut_short": cut_short})
        temporary = re.compile(rf"{re.escape(tempfile.gettempdir())}/[^\s'\"]+")
        record = shown.model_dump(exclude={"files"}, exclude_defaults=True)
        return cast(Watched, map_values(record, partial(temporary.sub, "<temporary>"), str))


def parse(lines: Iterable[bytes], hide: Redactor) -> Events:
    """Secrets are hidden first, and long texts are shortened after that."""
    by_kind: dict[str, list[Json]] = {}
    for line in lines:
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            event = hide.document(json.loads(line))
            if event["kind"] == "call" and event["call"] == "assign":
                event = _hide_by_column(event, hide)
            if event["kind"] != "file":
                event = map_values(event, lambda text: shorten(text, _LONGEST_TEXT), str)
            by_kind.setdefault(event["kind"], []).append(event)

    def texts(kind: str, field: str) -> list[str]:
        return sorted({str(event.get(field)) for event in by_kind.get(kind, [])})[:50]

    calls = list(_calls(by_kind))
    files = {(x.mode, x.path, x.layer): x for x in _valid(FileUse, by_kind.get("file", []))}
    libraries = set(_valid(Library, by_kind.get("library", [])))
    hazards = _hazards(by_kind)
    return Events(
        python=next(iter(texts("start", "python")), None),
        libraries=sorted(libraries, key=lambda item: (item.name, item.version))[:50],
        calls=calls[:MOST_CALLS],
        files=list(files.values())[:MOST_FILES],
        hazards=hazards[:MOST_HAZARDS],
        commands=texts("command", "program"),
        unexamined=texts("trouble", "observer"),
        cut_short="cut_short" in by_kind or len(calls) > MOST_CALLS or len(hazards) > MOST_HAZARDS,
    )


def _hide_by_column(event: Json, hide: Redactor) -> Any:
    """The name of the column that is assigned may show that its value is a secret."""
    column, value = str(event["arguments"]["column"]), event["arguments"]["value"]
    [shown] = hide.document({column: value}).values()
    if shown == value or not isinstance(value, str):
        return event
    return event | {
        "code": str(event["code"]).replace(value, shown),
        "arguments": {"column": column, "value": shown},
    }


def _calls(by_kind: dict[str, list[Json]]) -> Iterator[RecordedCall]:
    times: dict[tuple[str, int, str], int] = {}
    for event in by_kind.get("times", []):
        with suppress(ValueError, TypeError, KeyError):
            if not event["worker"]:
                times |= {(file, line, call): int(n) for file, line, call, n in event["sites"]}
    for call in _valid(RecordedCall, (x for x in by_kind.get("call", []) if not x.get("worker"))):
        yield call.model_copy(update={"times": times.get((call.file, call.line, call.call), 1)})


def _hazards(by_kind: dict[str, list[Json]]) -> list[RecordedHazard]:
    """One for each line and code, in the order of the lines."""
    withdrawals = by_kind.get("withdrawn", [])
    withdrawn = [(x.get("file"), x.get("line"), x.get("code")) for x in withdrawals]
    hazards = _valid(RecordedHazard, by_kind.get("hazard", []))
    found: dict[tuple[str, int, str], RecordedHazard] = {}
    for item in sorted(hazards, key=lambda item: item.effect):
        found.setdefault((item.file, item.line, item.code), item)
    return [found[key] for key in sorted(found) if key not in withdrawn]


def _valid(model: Any, events: Iterable[Json]) -> Iterator[Any]:
    for event in events:
        with suppress(ValueError):
            yield model.model_validate(event)

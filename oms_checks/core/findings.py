"""What a check found: a status, what, where and how to fix it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NotRequired, Self, TypedDict, TypeVar, cast

from oms_checks.core.status import MOST_URGENT_FIRST, Status
from oms_checks.core.text import listing

Json = dict[str, Any]  # for a mapping with no fixed fields; `core.records` has the others

Record = TypeVar("Record", bound=Mapping[str, object])


class PlaceRecord(TypedDict):
    file: str
    line: NotRequired[int]
    key: NotRequired[str]


@dataclass(frozen=True)
class Place:
    """A file of the project, with a line and a dotted key when it is the manifest."""

    file: str
    line: int | None = None
    key: str | None = None

    def __str__(self) -> str:
        position = f"{self.file}:{self.line}" if self.line else self.file
        return f"{position} ({self.key})" if self.key else position

    def to_json(self) -> PlaceRecord:
        return cast(PlaceRecord, {name: value for name, value in asdict(self).items() if value})


@dataclass(frozen=True)
class Problem:
    """One fault among the several that a finding may list."""

    text: str
    place: Place


@dataclass(frozen=True)
class Outcome:
    status: Status
    message: str
    code: str | None = None
    where: Sequence[Place] = ()
    fix: str | None = None
    data: Mapping[str, Any] = field(default_factory=dict)
    evidence: Mapping[str, Any] = field(default_factory=dict)
    problems: Sequence[Problem] = ()  # the faults one by one, where it lists several
    others: Sequence["Outcome"] = ()  # more findings of the same check, each reported by itself


@dataclass(frozen=True)
class Code:
    """A reason for not passing. Its name and status are a public contract."""

    name: str
    status: Status
    meaning: str

    @classmethod
    def failure(cls, name: str, meaning: str) -> Self:
        return cls(name, Status.FAILED, meaning)

    @classmethod
    def warning(cls, name: str, meaning: str) -> Self:
        return cls(name, Status.WARNING, meaning)

    @classmethod
    def untested(cls, name: str, meaning: str) -> Self:
        return cls(name, Status.NOT_TESTABLE, meaning)

    def found(
        self, message: str, *, fix: str | None, where: Iterable[Place] = (), **data: Any
    ) -> Outcome:
        return Outcome(self.status, message, self.name, tuple(dict.fromkeys(where)), fix, data)

    def about_files(self, text: str, names: Sequence[str], *, fix: str, **data: Any) -> Outcome:
        """The message is `text` and then the first few of the files. `where` has them all."""
        return self.found(f"{text} {listing(names)}", fix=fix, where=map(Place, names), **data)

    def listing(self, problems: Sequence[Problem], *, fix: str, **data: Any) -> Outcome:
        """One finding for several problems. The message names the first few, `where` all."""
        message = listing([problem.text for problem in problems], separator="; ")
        found = self.found(message, fix=fix, where=[problem.place for problem in problems], **data)
        return replace(found, problems=problems)


def passed(message: str, **data: Any) -> Outcome:
    return Outcome(Status.PASSED, message, data=data)


def most_urgent(outcomes: Iterable[Outcome]) -> Outcome:
    """The first outcome of the most urgent status. There must be at least one."""
    return min(outcomes, key=lambda outcome: MOST_URGENT_FIRST.index(outcome.status))

"""What every connector gives and takes."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol, cast

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.records.sources import DatabaseContents, DiscoveredTable

MAX_TIMEOUT_S = 2_000_000  # PostgreSQL counts milliseconds in 32 bits


class SourceError(OmsError):
    """`code` is that of the source-error record."""

    def __init__(self, code: str, message: str, *, fix: str | None = None) -> None:
        super().__init__(message, fix=fix)
        self.code = code


class NameMissing(SourceError):
    """The query names a table or a column that the database does not have."""

    def __init__(self, message: str) -> None:
        super().__init__("query_failed", message, fix="`oms source discover` lists what is there")


@dataclass(frozen=True)
class QueryLimits:
    timeout_s: float = 60.0
    max_rows: int = 100_000
    max_bytes: int = 256 * 2**20
    max_scan_bytes: int = 2**30

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 < value < (MAX_TIMEOUT_S if name == "timeout_s" else 2**62):
                flag = "--" + name.removesuffix("_s").replace("_", "-")
                raise SourceError(
                    "limits_invalid", f"{flag} is {value}", fix="give a sane limit above 0"
                )

    def allow_rows(self, rows: int) -> None:
        if rows > self.max_rows:
            message = f"the query returns more than {self.max_rows:,} rows"
            raise SourceError("row_limit_exceeded", message, fix="narrow it, or raise --max-rows")

    def allow_bytes(self, size: int) -> None:
        if size > self.max_bytes:
            message = f"the snapshot is larger than {self.max_bytes:,} bytes"
            fix = "narrow the query, or raise --max-bytes"
            raise SourceError("byte_limit_exceeded", message, fix=fix)

    def allow_scan(self, size: int) -> None:
        if size > self.max_scan_bytes:
            message = f"the query would read about {size:,} bytes, over {self.max_scan_bytes:,}"
            fix = "filter on an indexed column, or raise --max-scan-bytes"
            raise SourceError("scan_limit_exceeded", message, fix=fix)


class Clock:
    """The time that a whole command may spend with the database."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._end = seconds, time.monotonic() + seconds

    def left(self) -> float:
        if (left := self._end - time.monotonic()) <= 0:
            raise self.expired()
        return left

    def milliseconds(self) -> int:
        return math.ceil(self.left() * 1000)

    def expired(self) -> SourceError:
        message = f"the database did not finish within {self.seconds:g} s"
        return SourceError("timeout", message, fix="simplify the query, or raise --timeout")


@dataclass(frozen=True)
class Shape:
    """What a geometry column means. `crs` is a pyproj CRS, or None if it has none."""

    crs: Any
    spherical: bool = False


@dataclass(frozen=True)
class QueryPlan:
    """What a query would return. Nothing has been fetched yet."""

    columns: list[tuple[str, str]]  # each name, with the backend's own name for its type
    schema: Any  # of the batches; geometry is WKB
    shapes: dict[str, Shape]
    rows: int
    statement: str  # what fetches the rows, in their stable order
    origin: dict[str, str]  # the account, database, schema and table, as far as they apply
    scan_bytes: int | None = None
    backend_snapshot: Json | None = None
    notes: list[str] = field(default_factory=list)


class Connector(Protocol):
    password: str  # empty if it has none

    def discover(self) -> DatabaseContents:
        """The `identity`, `tables` and `notes` of a discovery record."""

    def plan(self, query: str, limits: QueryLimits) -> QueryPlan:
        """Refuses a query that is over the scan or the row limit."""

    def fetch(self, plan: QueryPlan) -> Iterator[Any]:
        """Arrow tables or batches."""

    def holds_snapshot(self, identifier: str) -> bool:
        """Whether the backend snapshot of that name can still be read."""


def table_record(*facts: object) -> DiscoveredTable:
    """The facts are in the order of the record's fields."""
    return cast(DiscoveredTable, dict(zip(DiscoveredTable.__annotations__, facts, strict=True)))


def refuse_repeated(names: list[str]) -> None:
    if twice := [name for name in names if names.count(name) > 1]:
        message = f"the query returns two columns called {twice[0]!r}"
        raise SourceError("query_failed", message, fix="name them apart with AS")
    if not names:
        raise SourceError("query_failed", "the query returns no column", fix="select at least one")

"""The types of field that several records share."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, TypedDict, cast, final

from msgspec import Meta

from oms_checks.core.compatibility import STATUSES
from oms_checks.core.findings import Record
from oms_checks.core.status import Dimension, EvidenceKind, Status

Count = Annotated[int, Meta(ge=0)]
Digest = Annotated[str, Meta(pattern="^sha256:[0-9a-f]{64}$")]
Version = Annotated[str, Meta(pattern=r"^\d+\.\d+\.\d+")]
StatusName = Annotated[str, Meta(extra_json_schema={"enum": list(STATUSES)})]
DimensionName = Annotated[str, Meta(extra_json_schema={"enum": list(map(str, Dimension))})]
KindName = Annotated[str, Meta(extra_json_schema={"enum": list(map(str, EvidenceKind))})]


class FileDigest(TypedDict):
    path: str
    sha256: Digest


class StoredFile(FileDigest):
    bytes: Count


class ColumnType(TypedDict):
    name: str
    type: str


@final
class Counts(TypedDict):
    passed: Count
    warning: Count
    not_testable: Count
    failed: Count


def count(statuses: Iterable[str]) -> Counts:
    """How often each of the four statuses occurs, zeros included."""
    seen = Counter(statuses)
    return cast(Counts, {status.value: seen[status] for status in Status})


def drop_empty(record: Record, *optional: str) -> Record:
    """The record without those of the named fields that are empty."""
    return cast(Record, {k: value for k, value in record.items() if value or k not in optional})

"""The report of `oms verify`, and the records that are made from kept reports."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict, final

from msgspec import Meta

from oms_checks.core.compatibility import STATUSES
from oms_checks.core.findings import Json, PlaceRecord
from oms_checks.core.records.fields import (
    Count,
    Counts,
    Digest,
    DimensionName,
    KindName,
    StatusName,
)
from oms_checks.core.records.runs import CleanRerun

_PARTS = ["rows", "geometry", "column", "grid", "band"]


class CheckRecord(TypedDict):
    check: str
    status: StatusName
    message: str
    code: NotRequired[str]
    dimension: NotRequired[DimensionName]
    kind: NotRequired[KindName]
    args: NotRequired[Json]
    evidence: NotRequired[Json]
    where: NotRequired[list[PlaceRecord]]
    fix: NotRequired[str]
    data: NotRequired[Json]  # each check has its own fields here
    next: NotRequired[str]
    as_of: NotRequired[str]  # the time of the earlier run that it comes from


# How one part of an output was checked. `from` is a keyword, so this cannot be a class.
PartRecord = TypedDict(
    "PartRecord",
    {
        "part": Annotated[str, Meta(extra_json_schema={"enum": _PARTS})],
        "name": str,
        "basis": Literal["replayed", "carried", "attested", "explained", "unchecked"],
        "how": str,
        "agrees": NotRequired[bool],
        "step": NotRequired[str],
        "uncertain_rows": NotRequired[Count],
        "beside": NotRequired[list[str]],
        "from": NotRequired[list[str]],
    },
)


class OutputChecked(TypedDict):
    output: str
    path: str
    parts: list[PartRecord]
    layer: NotRequired[str]
    readings: NotRequired[list[str]]
    notes: NotRequired[list[str]]


class LayerTotals(TypedDict, total=False):
    path: str
    layer: str
    rows: int
    key: str
    distinct_keys: int
    sums: dict[str, Any]  # a sum that is not finite is text
    error: str


class SourceTotals(LayerTotals, total=False):
    source: str


class OutputTotals(LayerTotals, total=False):
    output: str
    sources: list[SourceTotals]


class SkippedStep(TypedDict, total=False):
    step: str | None
    operation: str | None
    reason: str


class ProjectIdentity(TypedDict, total=False):
    id: str | None
    title: str | None
    question: str | None


class ProvenanceRecord(TypedDict, total=False):
    sources: dict[str, Json]
    code: dict[str, str]
    manifest: dict[str, str]
    environment: Any  # as the pipeline recorded it
    outputs: dict[str, Json]


class NotRequested(TypedDict):
    what: str
    command: str


class Narrowing(TypedDict):
    only: list[str]
    skip: NotRequired[list[str]]
    left_out: Count


@final
class Execution(TypedDict):
    applicable: Count
    executed: Count
    not_testable: Count
    execution_rate: Annotated[float, Meta(ge=0, le=1)] | None


class ReportSummary(TypedDict):
    verifier: NotRequired[Json]
    project_file: str
    status: StatusName
    counts: Counts
    coverage: Execution
    counts_by_dimension: NotRequired[dict[str, Counts]]
    counts_by_kind: NotRequired[dict[str, Counts]]


class ReportDetails(TypedDict, total=False):
    not_requested: list[NotRequested]
    self_reported: list[str]
    not_recomputed: list[SkippedStep]
    rows_and_totals: list[OutputTotals]
    project: ProjectIdentity
    provenance: ProvenanceRecord
    outputs_checked: list[OutputChecked]


class VerifyReport(ReportSummary, ReportDetails):
    schema: Literal["openmapstack-verify-result/v1"]
    checks: list[CheckRecord]
    clean_rerun: NotRequired[CleanRerun]
    narrowed: NotRequired[Narrowing]


class BatchReport(TypedDict):
    schema: Literal["oms-verify-batch/v1"]
    status: StatusName
    counts: Counts
    reports: list[VerifyReport]


class KeptResult(TypedDict):
    check: tuple[tuple[str, str], str]  # its asset's kind and name, and its own name
    declaration: Digest  # of the manifest entry that asks for the check
    records: list[CheckRecord]  # its result, and then any further findings


class KeptEvidence(TypedDict):
    schema: Literal["oms-evidence/v1"]
    made_at: str
    run: str
    basis: dict[str, Digest]
    clean_rerun: CleanRerun
    results: list[KeptResult]


class HistoryRow(TypedDict):
    project: str
    run: str
    written_at: str
    status: Annotated[str, Meta(extra_json_schema={"enum": [*STATUSES, "unreadable"]})]
    with_rerun: bool | None
    totals: list[Json]


class History(TypedDict):
    schema: Literal["oms-history/v1"]
    reports: list[HistoryRow]


class ReportDiff(TypedDict):
    schema: Literal["oms-diff/v1"]
    projects: dict[str, str | None]
    status: dict[str, StatusName]
    findings: dict[str, list[Json]]
    changes: dict[str, list[Json] | None]

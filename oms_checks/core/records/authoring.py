"""The records of the commands that make, edit and summarise a project."""

from typing import Any, Literal, Required, TypedDict

from oms_checks.core.findings import Json, PlaceRecord
from oms_checks.core.records.fields import Count
from oms_checks.core.records.reports import CheckRecord, OutputChecked
from oms_checks.core.records.runs import AuditRecord, Watched


class TrialRecord(TypedDict, total=False):
    schema: Required[Literal["oms-try/v1"]]
    script: Required[str]
    folder: Required[str]
    returncode: Required[int | None]
    seen_by: Required[list[Literal["strace", "watcher", "access times", "names"]]]
    changed_outside: Required[list[str]]
    sources: Required[list[str]]
    intermediates: Required[list[str]]
    outputs: Required[list[str]]
    findings: Required[list[CheckRecord]]
    outputs_checked: Required[list[OutputChecked]]
    notes: Required[list[str]]
    outcome: Required[Literal["findings", "no_findings", "script_failed", "nothing_written"]]
    error: str
    fix: str
    log: list[str]
    init: str
    no_init: str
    kept: str
    watched: Watched


class InitRecord(TypedDict):
    schema: Literal["oms-init/v1"]
    project_file: str
    sources: list[str]
    open: list[PlaceRecord]


class EditRecord(TypedDict, total=False):
    schema: Required[Literal["oms-edit/v1"]]
    added: dict[str, Json]
    changes: list[str]
    written: bool
    outputs_out_of_date: list[str]
    stale_attestations: Required[list[str]]


class AttestationRecord(TypedDict):
    schema: Literal["oms-attestation/v1"]
    id: str
    signature: str | None
    attestation: dict[str, str]


class Suggestions(TypedDict):
    schema: Literal["oms-suggestions/v1"]
    suggestions: list[Json]


class InspectedProject(TypedDict):
    schema: Any
    id: Any
    title: Any
    question: Any
    status: Any
    updated_at: Any


class InspectedCrs(TypedDict):
    analysis: str | None
    storage: str | None


class InspectedSource(TypedDict):
    key: str
    provider: str | None
    dataset: str | None
    retrieved_at: str | None
    version: str | None
    license: str | None
    source_url: str | None


class InspectedOverride(TypedDict):
    id: str | None
    action: str | None
    created_by: str | None
    geometry_file: str | None


class InspectedStep(TypedDict):
    order: Count
    id: str | None
    operation: str | None
    outputs: list[str]


class InspectedOutput(TypedDict):
    key: str | None
    path: str | None
    format: str | None
    generated_by: str | None
    exists: bool


class ManifestSummary(TypedDict):
    project: InspectedProject
    crs: InspectedCrs
    sources: list[InspectedSource]
    overrides: list[InspectedOverride]
    steps: list[InspectedStep]
    outputs: list[InspectedOutput]
    warnings: list[Any]
    latest_run: Any


class Inspection(ManifestSummary):
    schema: Literal["openmapstack-inspection/v1"]
    project_file: str
    validation: AuditRecord


class InspectionFault(TypedDict):
    schema: Literal["openmapstack-inspection/v1"]
    status: Literal["failed"]
    error: str

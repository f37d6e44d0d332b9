"""The records of running a pipeline: in its own folder, in a clean copy, and on changed inputs."""

from typing import Any, Literal, NotRequired, Required, TypedDict

from oms_checks.core.findings import Json, PlaceRecord
from oms_checks.core.records.fields import Count, Counts, Digest, FileDigest, StatusName


class AuditCheck(TypedDict):
    id: str
    status: StatusName
    message: str
    path: NotRequired[str]
    details: NotRequired[Json]


class AuditRecord(TypedDict):
    schema: Literal["openmapstack-validation-result/v1"]
    project_file: str
    status: StatusName
    counts: Counts
    checks: list[AuditCheck]


class ScriptLine(TypedDict):
    file: str
    line: int
    call: str


class WatchedCall(ScriptLine, total=False):
    library: Required[str]
    code: str
    arguments: Json
    before: list[Json]
    after: Json
    kept: list[Json]
    times: Count


class WatchedHazard(ScriptLine):
    code: str
    effect: str
    fix: str


class AcceptedHazardRecord(ScriptLine):
    code: str
    effect: str
    reason: str


class WatchedLibrary(TypedDict):
    name: str
    version: str
    known: bool


class Watched(TypedDict, total=False):
    python: str
    libraries: list[WatchedLibrary]
    calls: list[WatchedCall]
    hazards: list[WatchedHazard]
    commands: list[str]
    unexamined: list[str]
    cut_short: bool


class ProcessRecord(TypedDict):
    command: list[str]
    cwd: str
    returncode: int | None
    timed_out: bool
    timeout_s: NotRequired[float]
    duration_s: float
    stdout: str
    stderr: str


class CleanRerun(TypedDict, total=False):
    schema: Required[Literal["openmapstack-clean-rerun/v1"]]
    status: Required[Literal["passed", "failed"]]
    stage: Required[
        Literal[
            "preparation",
            "canonical_execution",
            "source_integrity",
            "artifact_validation",
            "complete",
        ]
    ]
    preserved_paths: Required[list[str]]
    excluded_artifact_classes: Required[list[str]]
    command: list[str]
    removed_environment_keys: list[str]
    source_hashes: dict[str, Digest]
    isolation: Json
    watched: Watched
    secrets_in_output: list[str]
    execution: ProcessRecord
    mutated_source_files: list[str]
    artifact_validation: AuditRecord
    environment: Any
    delivered_environment: Any
    variations: Json
    error: str
    fix: str | None
    runtime_unavailable: bool


class HazardFinding(TypedDict, total=False):
    code: str
    message: Required[str]
    where: list[PlaceRecord]
    fix: str


class SampleRequest(TypedDict):
    requested: Json
    argv: list[str]
    environment: dict[str, str]


class RunResult(TypedDict, total=False):
    schema: Required[Literal["openmapstack-run-result/v1"]]
    status: Required[StatusName]
    phase: Required[Literal["preflight", "dry_run", "execute", "complete"]]
    mode: Literal["canonical", "sampled"]
    project_file: str
    cwd: str
    sample: SampleRequest
    command: list[str]
    watched: str
    hazards: list[HazardFinding]
    accepted_hazards: list[AcceptedHazardRecord]
    error: str
    cause: str
    returncode: int
    stdout: str
    stderr: str
    not_recorded: str
    changed_during_run: list[str]
    nothing_written: bool
    canonical_outputs_overwritten: list[str]
    promotion_problems: list[str]
    validation_phase: str
    validation: AuditRecord


class SampleTaken(TypedDict):
    requested: Json
    realized: Json


class RunIdentity(TypedDict):
    run_id: str
    status: StatusName
    inputs_hash: Digest
    outputs_hash: Digest


class RunRecord(RunIdentity):
    schema: Literal["oms-run-record/v1"]
    started_at: str
    completed_at: str
    environment: dict[str, str]
    inputs: list[FileDigest]
    outputs: list[FileDigest]
    changed_during_run: NotRequired[list[str]]
    mode: NotRequired[Literal["sampled"]]
    sample: NotRequired[SampleTaken]


class PipelineCheck(TypedDict):
    """What a pipeline reports of one of its own checks. It may add any evidence."""

    id: str
    status: StatusName


class OverrideResult(TypedDict):
    id: str
    status: str


class PipelineReport(RunIdentity):
    schema: Literal["oms-validation-report/v1"]
    checks: list[PipelineCheck]
    overrides: NotRequired[list[OverrideResult]]


class RunConclusion(TypedDict):
    run_id: str
    status: StatusName
    started_at: str
    completed_at: str
    inputs_hash: Digest
    checks: list[PipelineCheck]


# `class` is a keyword, so this cannot be a class.
RelationEvidence = TypedDict(
    "RelationEvidence",
    {
        "schema": Required[Literal["openmapstack-metamorphic/v1"]],
        "id": Required[str | None],
        "relation": Required[str | None],
        "class": Literal["invalid"],
        "parameter": Json,
        "variant": Json,
        "counts": Json,
        "preserved_paths": list[str],
        "command": list[str],
        "removed_environment_keys": list[str],
        "duration_s": float,
        "stderr_tail": str,
    },
    total=False,
)


class KeptRows(TypedDict):
    path: str
    layer: str
    sha256: str
    rows: list[int]


class CounterexampleSummary(TypedDict, total=False):
    features: int
    seed: Required[int]
    trials: int
    finished: bool
    folder: str
    files: list[str]
    replay: Required[str]


class Counterexample(CounterexampleSummary):
    schema: Literal["oms-counterexample/v1"]
    verifier: str
    relation_id: str
    relation: str
    code: str
    message: str
    layers: list[KeptRows]


class CounterexampleReplay(TypedDict):
    schema: Literal["oms-replay/v1"]
    status: StatusName
    code: NotRequired[str | None]
    message: str
    fix: NotRequired[str]
    data: NotRequired[Json]

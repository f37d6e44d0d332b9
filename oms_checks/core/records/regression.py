"""The records of `oms regress`, `oms mutate` and `oms promote`."""

from typing import Annotated, Literal, NotRequired, TypedDict

from msgspec import Meta

from oms_checks.core.compatibility import STATUSES
from oms_checks.core.findings import Json
from oms_checks.core.records.fields import Count, StatusName

SCORES = ("contract_ci", "mutation_tests", "integration_visual", "agent_benchmark")


class Finding(TypedDict):
    check: str
    status: StatusName
    code: str | None
    message: str


class DimensionScore(TypedDict):
    checks: Count
    checks_passed: Count
    planted: Count
    detected: Count
    false_alarms: Count
    precision: float | None
    recall: float | None


class ScoreRecord(TypedDict):
    status: Annotated[str, Meta(extra_json_schema={"enum": [*STATUSES, "not_run"]})]
    cases: Count
    scored: Count
    passed: Count
    rate: float | None
    known_gaps: Count
    invalid: Count
    not_testable: Count
    dimensions: dict[str, DimensionScore]


class CheckAndCode(TypedDict):
    check: str
    code: str


class CaseRecord(TypedDict):
    case: str
    file: str
    score: str
    kind: Literal["contract", "mutation"]
    probe: Literal["hard", "soft"]
    outcome: str
    fails_run: bool
    known_gap: bool
    now_passes: bool
    expect: CheckAndCode | None
    reason: str | None
    findings: list[Finding]


_EACH_SCORE = {"required": list(SCORES), "propertyNames": {"enum": list(SCORES)}}


class RegressionReport(TypedDict):
    schema: Literal["oms-regression/v1"]
    status: StatusName
    selection: Json
    arm: Json
    scores: Annotated[dict[str, ScoreRecord], Meta(extra_json_schema=_EACH_SCORE)]
    cases: list[CaseRecord]


class Advice(TypedDict):
    kind: str
    text: str
    check: NotRequired[str]
    at: NotRequired[str]
    entry: NotRequired[Json]
    command: NotRequired[str]


class MutantRecord(TypedDict):
    mutant: str
    file: str
    caught_by: list[Finding]
    advice: list[Advice]
    what: str
    outcome: Literal["caught", "survived", "not_applicable", "not_tried"]


class MutantsReport(TypedDict):
    schema: Literal["oms-mutants/v1"]
    project_file: str
    rerun: bool
    already: list[Finding]
    mutants: list[MutantRecord]
    left_alone: list[str]


class ReducedLayer(TypedDict):
    path: str
    layer: str
    was: Count
    now: Count


class Promotion(TypedDict):
    schema: Literal["oms-promotion/v1"]
    kept_whole: list[str]
    scenario: str
    probe: Literal["soft"]
    layers: list[ReducedLayer]
    trials: NotRequired[int]
    finished: bool
    differing_outputs: list[str]
    caught_by: list[Finding]


class HardenedCase(TypedDict):
    case: str
    expect: Json | None


class Hardening(TypedDict):
    schema: Literal["oms-promotion/v1"]
    probe: Literal["hard"]
    hardened: list[HardenedCase]

"""The records of `oms bench`: arms, grades, the ledger's lines and the report."""

from typing import Any, Literal, NotRequired, Required, TypedDict

from oms_checks.core.findings import Json
from oms_checks.core.records.fields import Count, Digest
from oms_checks.core.records.regression import Finding

OutcomeName = Literal["passed", "failed", "needs_review", "setup_failure", "contaminated"]


class Arm(TypedDict):
    """The arm provenance tuple. An operator's own record may add to it."""

    schema: Literal["oms-arm/v1"]
    arm: NotRequired[Any]
    checker: Json
    runtime: Json
    model: Json
    sampling: Json
    skill: Json
    task_set: Json
    harness: Json
    tool_surface: Json
    limits: NotRequired[Json]
    agent_runtime: NotRequired[Json]
    system_prompt: NotRequired[str | None]
    prompt_sha256: NotRequired[str]
    price_catalog_date: NotRequired[Any]


class Design(TypedDict):
    question: str | None
    synthetic: bool
    treatment: list[str]
    control: str
    run_code: bool
    prices: Json | None
    depends_on: dict[str, list[str]]
    arms: dict[str, Arm]
    skill_files: dict[str, dict[str, str]]


class GradedItem(TypedDict):
    id: str
    held: bool | None
    detail: str
    data: Json


class GradedStep(TypedDict):
    step: str
    evidence: str
    cited: NotRequired[Any]
    status: str
    after_wrong: bool
    items: list[GradedItem]


class GradedCheck(Finding):
    evidence: str


class GradeSummary(TypedDict):
    run: str
    task: str | None
    arm: str
    outcome: OutcomeName
    reason: str
    synthetic: bool
    contamination_checked: bool
    harness_status: NotRequired[str | None]
    usage: Json | None
    diagnostics: Json | None
    first_wrong_steps: list[str]


class Grade(GradeSummary):
    schema: Literal["oms-grade/v1"]
    conduct: Json | None
    steps: list[GradedStep]
    checks: list[GradedCheck]
    other_evidence: list[GradedCheck]


class Grades(TypedDict):
    schema: Literal["oms-grades/v1"]
    grades: list[Grade]


LedgerKind = Literal["design", "launch", "launch_end", "trial", "judgement", "calibration"]


class LedgerLine(TypedDict):
    """What every line of the ledger has. The rest depends on its `kind`."""

    schema: Literal["oms-ledger/v1"]
    kind: LedgerKind
    at: str
    previous: Digest | None
    sha256: Digest


class FrozenDesign(TypedDict):
    design: Design


class Launch(TypedDict):
    folder: str
    task: str
    arm: str
    repetition: int
    budget_usd: float
    synthetic: bool


class LaunchEnd(TypedDict):
    folder: str
    how: str
    cost_usd: float | None
    least_usd: float
    runs: int
    unaccounted: bool


class EndedLaunch(Launch, LaunchEnd):
    pass


class TrialLine(LedgerLine, GradeSummary):
    folder: str
    skipped: str | None
    grade: str
    hashes: Json
    repetition: int
    conduct: dict[str, bool | None]
    evidence: dict[str, dict[str, int]]
    differences: list[str]


class JudgeAnswer(TypedDict, total=False):
    source_of_truth: str
    artifact: str
    picture: str | None
    model: Required[str]
    prompt_sha256: str
    verdict: Required[str]
    reason: Required[str]
    raw_reply: str


class Judgement(JudgeAnswer):
    folder: str
    task: str | None
    arm: str
    synthetic: bool
    item: str
    judge: str
    step: str
    fact: str


class Agreement(TypedDict, total=False):
    judge: str
    model: str
    synthetic: bool
    labels: Required[Count]
    kappa: Required[float | None]
    false_yes: Required[Count]
    false_no: Required[Count]
    accepted: Required[bool]
    faults: Required[list[str]]
    by: str
    labels_sha256: str


class Calibration(Agreement):
    schema: Literal["oms-calibration/v1"]


class Rate(TypedDict):
    rate: float | None
    se: float | None
    effective_size: NotRequired[float | None]
    interval: list[float] | None


class MeanCost(TypedDict):
    mean_usd: list[float] | None
    unknown: Count


class ArmResult(Rate):
    passed: Count
    scored: Count
    pass_k: dict[str, float]
    cost: MeanCost | None
    dominated_by: list[str]
    evidence: NotRequired[Json]
    conduct: NotRequired[Json]
    diagnostics: NotRequired[Json]


class Effect(TypedDict):
    tasks: Count
    effect: float | None
    se: float | None
    interval: list[float] | None
    sign_flip_p: float | None
    exact: NotRequired[bool | None]
    least_p: NotRequired[float | None]
    conclusion: Literal["better", "worse", "inconclusive", "no_pairs"]


class ArmEffect(Effect):
    arm: str


class LedgerHead(TypedDict):
    lines: Count
    head: Digest


class StudyProvenance(TypedDict):
    known: bool
    treatment: NotRequired[list[str]]
    arms: NotRequired[dict[str, Arm]]
    ledger: NotRequired[LedgerHead]


class BenchReport(TypedDict):
    schema: Literal["oms-bench-report/v1"]
    synthetic: bool
    question: str | None
    provenance: StudyProvenance
    excluded: list[Json]
    contamination_unchecked: NotRequired[int | None]
    control: str
    control_guessed: NotRequired[bool]
    paired_tasks: list[str]
    unpaired_tasks: list[str]
    arms: dict[str, ArmResult]
    comparisons: list[ArmEffect]
    tasks: dict[str, dict[str, tuple[Count, Count] | None]]
    price_date: str | None
    chains: list[Json]
    judged: list[Json]
    trials: list[Json]


class ListedTask(TypedDict):
    id: str
    category: NotRequired[str]
    live: NotRequired[bool]
    steps: list[str]
    faults: list[str]


class TaskListing(TypedDict):
    schema: Literal["oms-tasks/v1"]
    set: NotRequired[str]
    proved: bool
    tasks: list[ListedTask]


class Gate(TypedDict):
    schema: Literal["oms-gate/v1"]
    open: bool
    synthetic: bool
    demands: dict[str, list[str]]


class StudyAudit(TypedDict):
    schema: Literal["oms-bench-audit/v1"]
    synthetic: bool
    lines: NotRequired[int]
    trials: NotRequired[int]
    regraded: NotRequired[bool]
    sound: bool
    faults: list[str]
    notes: list[str]


class ReviewRounds(TypedDict):
    schema: Literal["oms-review-rounds/v1"]
    rounds: list[Json]
    changes: list[Json]

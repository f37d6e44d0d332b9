"""A study: one folder with its `study.yaml`, frozen arms, runs, ledger and report."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from oms_checks.core.secrets import find_in_arguments, find_in_document
from oms_checks.evaluation.bench.costs import Prices
from oms_checks.evaluation.bench.ledger import Ledger
from oms_checks.evaluation.bench.tasks import TaskSet
from oms_checks.manifest.typed import Model, read_model

STUDY_FILE = "study.yaml"
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$")]


class HarnessLimits(Model):
    timeout_s: PositiveFloat | None = None
    budget_usd: PositiveFloat | None = None  # the most that one trial may cost
    repetitions: PositiveInt | None = None


class ArmSettings(Model):
    skill: str | None = None  # a folder that `oms skill-snapshot` wrote
    system_prompt: str | None = None  # a file
    model: dict[str, str] = Field(default_factory=dict)
    sampling: dict[str, Any] = Field(default_factory=dict)
    tool_surface: dict[str, Any] = Field(default_factory=dict)
    runtime: dict[str, str] = Field(default_factory=dict)
    limits: HarnessLimits = HarnessLimits()


class Harness(Model):
    name: str
    command: tuple[str, ...] = ()
    commit: str | None = None
    repository: str | None = None  # its commit is read from git, in place of `commit`


class Judge(Model):
    url: Annotated[str, Field(pattern=r"^https?://[^\s@]+$")]
    model: str
    key_variable: str | None = None
    timeout_s: PositiveFloat = 120


class StudyFile(Model):
    version: Literal["oms-study/v1"] = Field(alias="schema")
    question: str = ""
    why_not_deterministic: str = ""
    synthetic: bool = False
    tasks: str
    only: tuple[str, ...] = ()
    treatment: tuple[str, ...] = Field(min_length=1)
    control: str
    arms: dict[Name, ArmSettings | None] = Field(min_length=2)
    shared: ArmSettings = ArmSettings()
    harness: Harness
    prices: Prices | None = None
    ceiling_usd: PositiveFloat | None = None
    schedule: str | None = None
    run_code: bool = False
    judge: Judge | None = None

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.control not in self.arms:
            raise ValueError("`control` must name one of the arms")
        in_values = find_in_document(self.model_dump(mode="json"))
        if any(in_values) or any(find_in_arguments(self.harness.command)):
            raise ValueError("it holds a credential; pass that in the environment")
        return self

    def settings(self, arm: str) -> ArmSettings:
        """The shared ones, with the arm's own on top."""
        merged = self.shared.model_dump()
        for name, value in (self.arms[arm] or ArmSettings()).model_dump(exclude_unset=True).items():
            merged[name] = merged[name] | value if isinstance(value, dict) else value
        return ArmSettings.model_validate(merged)


@dataclass(frozen=True)
class Study:
    """One look at a study. Its plan and tasks are read once, when first needed."""

    root: Path

    @classmethod
    def at(cls, location: Path) -> "Study":
        return cls((location.parent if location.name == STUDY_FILE else location).resolve())

    @cached_property
    def plan(self) -> StudyFile:
        return read_model(self.root / STUDY_FILE, StudyFile, "oms-study/v1", "benchmarks")

    @cached_property
    def tasks(self) -> TaskSet:
        return TaskSet.read(self.root / self.plan.tasks, self.plan.only)

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.root / "ledger.jsonl")

    @property
    def runs(self) -> Path:
        return self.root / "runs"

    @property
    def skills(self) -> dict[str, Path]:
        """The snapshot of each arm that has one."""
        named = {arm: self.plan.settings(arm).skill for arm in self.plan.arms}
        return {arm: (self.root / name).resolve() for arm, name in named.items() if name}

    def arm_file(self, arm: str) -> Path:
        return self.root / "arms" / f"{arm}.json"

    def relative(self, path: Path) -> str:
        path = path.resolve()
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

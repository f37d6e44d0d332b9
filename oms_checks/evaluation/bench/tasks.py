"""Tasks in OpenMapBench's format, with our grading beside their references, and sets of them."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from oms_checks.core.digests import bytes_digest, parse_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.text import listing
from oms_checks.evaluation.bench.compare import Artifact
from oms_checks.evaluation.bench.compare.rules import Names, Strict, Wanted
from oms_checks.manifest.typed import Model, read_model
from oms_checks.project.folder import Folder

TASK_FILE, SET_FILE, GRADING_FILE = "task.yaml", "task-set.yaml", "reference/grading.yaml"
INSTRUCTIONS = "instructions"  # the role of an input that is part of the prompt


class Loose(Model):
    """OpenMapBench drops unknown keys."""

    model_config = ConfigDict(extra="ignore")


class Input(Loose):
    path: str
    role: str | None = None
    source: str | None = None
    checksum: str | None = None
    as_of: str | None = None
    license: str | None = None


class TaskOutput(Wanted):
    model_config = ConfigDict(extra="ignore")
    path: str


class Evaluation(Loose):
    strict: Strict = Strict()


class Metadata(Loose):
    modes: Names = ()
    depends_on: Names = ()


class Spec(Loose):
    schema_version: Literal["0.1"] = "0.1"
    id: Annotated[str, Field(pattern=r"^\S+$")]
    title: str
    category: str
    prompt: str
    inputs: tuple[Input, ...] = ()
    output: TaskOutput
    evaluation: Evaluation = Evaluation()
    metadata: Metadata = Metadata()


class TaskStep(Wanted):
    """One result on the way. Without `output`, it is the task's own artifact."""

    id: str
    output: str | None = None  # a key of the project's outputs
    copy_of: str | None = None  # for the artifact: the output that must be as right as it is
    reference: str = ""  # below reference/
    strict: Strict = Strict()
    after: Names | None = None  # by default, the step before it
    evidence: Literal["frozen_reference", "authoritative_answer"] = "frozen_reference"
    cited: str | None = None
    mandatory_facts: Names = ()
    source_of_truth: str = ""
    shown_as: Literal["text", "map", "manifest"] = "text"

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.mandatory_facts and not self.source_of_truth:
            raise ValueError("mandatory_facts need a source_of_truth")
        if self.evidence == "authoritative_answer" and not self.cited:
            raise ValueError("an authoritative answer needs `cited`, which says where it is from")
        if self.output and not (self.reference and self.kind in ("scalar", "table", "vector")):
            raise ValueError("a step needs a reference, and the kind scalar, table or vector")
        comparison_keys = {"reference", "strict", *Wanted.model_fields}
        if not self.output and self.model_fields_set & comparison_keys:
            raise ValueError("the task's own artifact is compared as task.yaml says")
        return self


class Required(Model):
    check: str
    output: str | None = None  # its path becomes the argument `path`
    args: dict[str, Any] = Field(default_factory=dict)


class Grading(Model):
    version: Literal["oms-grading/v1"] = Field("oms-grading/v1", alias="schema")
    checks: tuple[
        Annotated[Required, BeforeValidator(lambda x: {"check": x} if isinstance(x, str) else x)],
        ...,
    ] = ()
    declares_warning: Names = ()  # words, one of which a warning of the manifest must have
    derived_from: dict[str, Names] = Field(default_factory=dict)  # inputs' roles, by output
    steps: tuple[TaskStep, ...] = ()

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        ids = [step.id for step in self.steps]
        for number, step in enumerate(self.steps):
            if step.id in ids[:number] or not set(step.after or ()) <= set(ids[:number]):
                raise ValueError(f"step {step.id} repeats an id, or is `after` no earlier step")
        return self


@dataclass(frozen=True)
class Task:
    folder: Folder
    spec: Spec
    grading: Grading

    @classmethod
    def read(cls, location: Path) -> "Task":
        root = (location if location.is_dir() else location.parent).resolve()
        spec = read_model(root / TASK_FILE, Spec, "task", "benchmarks")
        has_grading = (root / GRADING_FILE).exists()
        grading = has_grading and read_model(root / GRADING_FILE, Grading, "grading", "benchmarks")
        return cls(Folder(root), spec, grading or Grading())

    @property
    def id(self) -> str:
        return self.spec.id

    @property
    def reference(self) -> str:
        return f"reference/{Path(self.spec.output.path).name}"

    @cached_property
    def steps(self) -> list[TaskStep]:
        """In order, each with its reference's path and the steps that it follows."""
        listed, found = list(self.grading.steps), list[TaskStep]()
        if all(step.output for step in listed):  # then none is about the task's own artifact
            listed.append(TaskStep(id="output"))
        for step in listed:
            changes: Json = {"reference": f"reference/{step.reference}"}
            if not step.output:
                changes = self.spec.output.model_dump(exclude={"path"})
                changes |= {"reference": self.reference, "strict": self.spec.evaluation.strict}
            if step.after is None:
                changes["after"] = tuple(earlier.id for earlier in found[-1:])
            found.append(step.model_copy(update=changes))
        return found

    @property
    def data(self) -> list[Input]:
        return [item for item in self.spec.inputs if item.role != INSTRUCTIONS]

    def input_of(self, role: str) -> Artifact:
        if not (found := [item.path for item in self.spec.inputs if item.role == role]):
            raise OmsError(f"task {self.id} has no input with the role {role!r}")
        return Artifact(self.folder, found[0])

    @cached_property
    def hashes(self) -> Json:
        folder = self.folder
        instructions = [item.path for item in self.spec.inputs if item.role == INSTRUCTIONS]
        return {
            "task": folder.digest(TASK_FILE),
            "inputs": folder.set_digest(item.path for item in self.spec.inputs),
            "reference": folder.set_digest(folder.files("reference")),
            "prompt": bytes_digest((self.spec.prompt + folder.set_digest(instructions)).encode()),
        }

    def unpinned(self) -> Iterator[str]:
        listed = {item.path for item in self.spec.inputs}
        for item in self.spec.inputs:
            if not self.folder.is_file(item.path):
                yield f"{self.id}: {item.path} is missing"
            elif parse_digest(item.checksum) != self.folder.digest(item.path):
                fault = "has changed" if item.checksum else "has no checksum"
                yield f"{self.id}: {item.path} {fault}"
            for part in set(self.folder.parts(item.path)[1:]) - listed:
                yield f"{self.id}: {part} is not listed as an input"


class SetFile(Model):
    version_of_format: Literal["oms-task-set/v1"] = Field(alias="schema")
    id: str
    version: str
    split: Literal["development", "held_out"]


@dataclass(frozen=True)
class TaskSet:
    about: SetFile | None
    tasks: dict[str, Task]  # each after those that it depends on

    @classmethod
    def read(cls, root: Path, only: Collection[str] = ()) -> "TaskSet":
        found: dict[str, Task] = {}
        for folder, folders, files in os.walk(root):
            folders[:] = [] if TASK_FILE in files else sorted(folders)
            if TASK_FILE in files:
                task = Task.read(Path(folder))
                if task.id in found:
                    raise OmsError(
                        f"two tasks below {root} have the id {task.id}", fix="rename one"
                    )
                found[task.id] = task
        if not found or (unknown := set(only) - found.keys()):
            what = f"no task {listing(sorted(unknown))}" if found else f"no {TASK_FILE}"
            raise OmsError(f"there is {what} below {root}", fix="see `oms bench tasks`")
        needs = {k: t.spec.metadata.depends_on for k, t in found.items() if not only or k in only}
        for name, others in needs.items():
            if absent := [other for other in others if other not in needs]:
                raise OmsError(f"task {name} depends on {listing(absent)}", fix="include that task")
        try:
            order = list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            raise OmsError(f"tasks depend on each other: {listing(error.args[1])}") from None
        has_file = (root / SET_FILE).exists()
        about = read_model(root / SET_FILE, SetFile, "task set", "benchmarks") if has_file else None
        return cls(about, {name: found[name] for name in order})

    @property
    def live(self) -> list[Task]:
        return [task for task in self.tasks.values() if "live" in task.spec.metadata.modes]

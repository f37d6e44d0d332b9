"""The `oms-scenario/v1` file, and the cases that a folder of them holds."""

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from oms_checks.checks.expectations import ALLOWED
from oms_checks.checks.registry import Request, all_checks
from oms_checks.core.errors import OmsError
from oms_checks.core.status import EvidenceKind, Status
from oms_checks.core.text import SLUG, listing
from oms_checks.evaluation.regression.generated import Generated
from oms_checks.evaluation.regression.steps import Action, Step
from oms_checks.manifest.typed import Model, read_model
from oms_checks.project.folder import MANIFEST_NAME, manifest_path
from oms_checks.verify.failures import COMMON
from oms_checks.verify.plan import is_known

SCHEMA = "oms-scenario/v1"
PROMOTED = "scenario.yaml"  # a folder that has one holds that scenario's files, and no other


class Mode(StrEnum):
    FIXTURE = "fixture"
    VISUAL = "visual"  # needs QGIS or a browser
    AGENT = "agent"  # judges projects that an agent delivered, so it needs that agent's arm


class Scope(Model):
    """The flags of `oms verify`."""

    extras: tuple[Literal["rerun", "vary", "metamorphic"], ...] = Field((), alias="with")
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()

    @property
    def requested(self) -> frozenset[Request]:
        return frozenset(Request(f"--{name}") for name in self.extras)


class ExpectedFinding(Model):
    check: str
    code: str

    @model_validator(mode="after")
    def _exists(self) -> Self:
        if not (check := all_checks().get(self.check)):
            raise ValueError(f"there is no check {self.check!r}")
        used = ALLOWED if check.kind is EvidenceKind.ATTESTED else ()
        codes = list(COMMON)
        for name in (self.check, *used):
            codes += all_checks()[name].all_codes
        if self.code not in {c.name for c in codes if c.status is not Status.NOT_TESTABLE}:
            raise ValueError(f"{self.check} neither fails nor warns with the code {self.code!r}")
        return self


class Probe(Model):
    """A check that is run by name, and must pass."""

    check: str
    args: dict[str, Any] = Field(default_factory=dict)


class Contract(Model):
    id: Annotated[str, Field(pattern=f"^{SLUG.pattern}$")]
    project: str | Generated | None = None
    given: tuple[Step, ...] = ()
    verify: Scope | None = None
    probes: tuple[Probe, ...] = ()
    soft: str | None = None  # why it is a known gap


class Mutation(Contract):
    steps: tuple[Step, ...] = Field(min_length=1)
    expect: ExpectedFinding | None = None
    also: tuple[str, ...] = ()  # checks that the same defect may trip; all others are guards

    @model_validator(mode="after")
    def _is_pinned(self) -> Self:
        if not (self.expect or self.soft):
            raise ValueError("a hard case must `expect` one check and code")
        if unknown := [name for name in self.also if name not in all_checks()]:
            raise ValueError(f"there is no check {listing(unknown)}")
        return self


class Scenario(Model):
    version: Literal["oms-scenario/v1"] = Field(alias="schema")
    about: str = ""
    mode: Mode = Mode.FIXTURE
    project: str | Generated | None = None
    given: tuple[Step, ...] = ()
    verify: Scope = Scope()
    contracts: tuple[Contract, ...] = ()
    mutations: tuple[Mutation, ...] = ()

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        entries = [*self.contracts, *self.mutations]
        if not entries or len({entry.id for entry in entries}) < len(entries):
            raise ValueError("it needs `contracts` or `mutations`, each with an id of its own")
        if self.mode is Mode.AGENT and self.mutations:
            raise ValueError("an agent's projects are judged by contracts alone")
        if self.mode is not Mode.AGENT and not all(x.project or self.project for x in entries):
            raise ValueError("each case needs a `project`")
        scopes = [entry.verify or self.verify for entry in entries]
        if unknown := [n for s in scopes for n in (*s.only, *s.skip) if not is_known(n)]:
            raise ValueError(f"there is no check {listing(unknown)}")
        return self


@dataclass(frozen=True)
class RegressionCase:
    name: str
    file: Path
    mode: Mode
    project: Path | Generated | None  # None until an agent's project is given
    given: tuple[Action, ...]
    scope: Scope
    entry: Contract

    @property
    def mutation(self) -> Mutation | None:
        return self.entry if isinstance(self.entry, Mutation) else None

    @property
    def pin(self) -> ExpectedFinding | None:
        return self.mutation.expect if self.mutation else None

    @property
    def score(self) -> str:
        by_mode = {Mode.VISUAL: "integration_visual", Mode.AGENT: "agent_benchmark"}
        return by_mode.get(self.mode) or ("mutation_tests" if self.mutation else "contract_ci")

    def is_named(self, pattern: str) -> bool:
        """By its name, a folder or file above it, its id, its score, or its pinned check."""
        names = [self.name, self.entry.id, self.file.stem, self.score]
        if self.pin:
            names.append(self.pin.check)
        starts = (f"{pattern.rstrip('/')}/", f"{pattern}.")
        return any(fnmatchcase(name, pattern) or name.startswith(starts) for name in names)


def read(path: Path) -> Scenario:
    return read_model(path, Scenario, SCHEMA, "regression")


def discover(location: Path) -> list[RegressionCase]:
    """The cases of a file, or of every YAML file below a folder that is not part of a project."""
    if not location.exists():
        raise OmsError(f"there are no scenarios at {location}", fix="name the folder of them")
    location, cases = location.resolve(), []
    top = location if location.is_dir() else location.parent
    for path in _files(location) if location.is_dir() else [location]:
        stem = path.parent if path.name == PROMOTED else path.with_suffix("")
        prefix = stem.name if stem == top else stem.relative_to(top).as_posix()
        scenario = read(path)
        for entry in (*scenario.contracts, *scenario.mutations):
            project = entry.project or scenario.project
            place = manifest_path(path.parent / project) if isinstance(project, str) else project
            given, scope = (*scenario.given, *entry.given), entry.verify or scenario.verify
            is_own = path.name == PROMOTED and stem.name == entry.id
            name = prefix if is_own else f"{prefix}/{entry.id}"
            cases.append(RegressionCase(name, path, scenario.mode, place, given, scope, entry))
    return cases


def _files(top: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(top):
        names = [n for n in sorted(files) if n.endswith((".yaml", ".yml")) and n[0] != "."]
        is_leaf = PROMOTED in files or MANIFEST_NAME in files
        folders[:] = [] if is_leaf else sorted(name for name in folders if name[0] != ".")
        yield from (Path(folder, name) for name in names if name == PROMOTED or not is_leaf)


def select(
    cases: list[RegressionCase],
    modes: Collection[Mode],
    only: Collection[str],
    delivered: Path | None,
) -> list[RegressionCase]:
    """Selecting nothing is an error, for each pattern and in all: there is no green 0 of 0."""
    chosen = [case for case in cases if case.mode in modes]
    if unmatched := [name for name in only if not any(case.is_named(name) for case in chosen)]:
        message = f"no case of mode {listing(sorted(modes), separator=' or ')} matches "
        raise OmsError(message + listing(unmatched), fix="see the cases with --list")
    chosen = [case for case in chosen if not only or any(map(case.is_named, only))]
    if not chosen:
        raise OmsError("no case is selected", fix="name another folder of scenarios, or mode")
    ours = [case for case in chosen if case.mode is not Mode.AGENT]
    if len(ours) == len(chosen) or not delivered:
        return chosen
    if not (projects := sorted(delivered.resolve().rglob(MANIFEST_NAME))):
        raise OmsError(f"there is no project below {delivered}", fix="correct --delivered")
    return ours + [
        replace(case, name=f"{case.name}@{_label(path, delivered)}", project=path)
        for case in chosen
        for path in projects
        if case.mode is Mode.AGENT
    ]


def _label(manifest: Path, top: Path) -> str:
    return "/".join(manifest.parent.relative_to(top.resolve()).parts) or manifest.parent.name

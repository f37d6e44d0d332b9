"""Replay cases against the engine. Each project and each control is built once, and then copied."""

import multiprocessing
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from oms_checks.core import progress
from oms_checks.core.errors import OmsError
from oms_checks.core.signals import interrupt_deferred
from oms_checks.evaluation.regression import judging, steps
from oms_checks.evaluation.regression.copies import copy_project, run_pipeline
from oms_checks.evaluation.regression.generated import Generated, generate
from oms_checks.evaluation.regression.judging import CaseOutcome, CaseVerdict
from oms_checks.evaluation.regression.observing import Observation, observe, probe
from oms_checks.evaluation.regression.scenario import Mode, RegressionCase
from oms_checks.execution.workspace import empty_workspace
from oms_checks.project.folder import MANIFEST_NAME, Project
from oms_checks.verify.catalogue import CheckAPIError

T = TypeVar("T")
Fault = str  # why something could not be built


@dataclass(frozen=True)
class Control:
    manifest: Path
    seen: list[Observation]


class Replayer:
    """With one job, all is done in this process."""

    def __init__(self, root: Path, pool: ProcessPoolExecutor | None) -> None:
        self._folders, self._pool = (root / str(number) for number in count()), pool
        self._projects: dict[str, Path | Fault] = {}
        self._controls: dict[str, Control | Fault] = {}

    def replay(self, cases: Sequence[RegressionCase]) -> list[CaseVerdict]:
        """The verdicts, in the order of the cases."""
        new = {repr(case.project): (case,) for case in cases}
        self._fill(self._projects, "projects", _build_project, new)
        wanted = {_control_key(c): (c, self._projects[repr(c.project)]) for c in cases}
        self._fill(self._controls, "controls", _build_control, wanted)
        verdicts: dict[str, CaseVerdict | Fault] = {}
        tasks = {str(n): (c, self._controls[_control_key(c)]) for n, c in enumerate(cases)}
        self._fill(verdicts, "cases", _verdict, tasks)
        return [
            CaseVerdict(CaseOutcome.INVALID, reason=item) if isinstance(item, Fault) else item
            for item in verdicts.values()
        ]

    def _fill(
        self,
        done: dict[str, T | Fault],
        unit: str,
        make: Callable[..., T],
        tasks: Mapping[str, tuple[Any, ...]],
    ) -> None:
        todo = {key: (next(self._folders), *task) for key, task in tasks.items() if key not in done}
        # Workers start here and inherit the mask, so Ctrl-C reaches only this process.
        with interrupt_deferred():
            apply = self._pool.map if self._pool else map
            results = apply(partial(_call_or_fault, make), todo.values())
        try:
            for number, (key, result) in enumerate(zip(todo, results, strict=True), 1):
                done[key] = result
                progress.count(number, len(todo), unit)
        except BrokenProcessPool:
            raise OmsError("a worker process died", fix="find the case with --jobs 1") from None


@contextmanager
def replayer(jobs: int = 1) -> Iterator[Replayer]:
    with empty_workspace() as root:
        pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) if jobs > 1 else None
        try:
            yield Replayer(root, pool)
        finally:
            if pool:
                pool.shutdown(cancel_futures=True)


def _control_key(case: RegressionCase) -> str:
    return repr((case.project, case.given and case.file.parent, case.given, case.scope))


def _call_or_fault(make: Callable[..., T], arguments: tuple[Any, ...]) -> T | Fault:
    if isinstance(arguments[-1], Fault):
        return arguments[-1]
    try:
        return make(*arguments)
    except OmsError as error:
        return error.one_line()
    except CheckAPIError as error:
        return str(error)


def _build_project(folder: Path, case: RegressionCase) -> Path:
    if isinstance(case.project, Generated):
        generate(case.project, folder)
        run_pipeline(folder / MANIFEST_NAME)
        return folder / MANIFEST_NAME
    assert case.project
    return case.project if case.mode is Mode.AGENT else Project(case.project).manifest_path


def _build_control(folder: Path, case: RegressionCase, manifest: Path) -> Control:
    if case.given:
        manifest = copy_project(manifest, folder)
        steps.apply(case.given, manifest, case.file.parent)
    return Control(manifest, observe(manifest, case.scope))


def _verdict(folder: Path, case: RegressionCase, control: Control) -> CaseVerdict:
    probed = [probe(control.manifest, asked) for asked in case.entry.probes]
    if verdict := judging.judge_control(case, [*control.seen, *probed]):
        return verdict
    assert case.mutation
    try:
        manifest = copy_project(control.manifest, folder)
        steps.apply(case.mutation.steps, manifest, case.file.parent)
        pinned = [x for x in case.entry.probes if case.pin and x.check == case.pin.check]
        seen = [*observe(manifest, case.scope), *(probe(manifest, asked) for asked in pinned)]
        return judging.judge_mutant(case, seen, control.seen)
    finally:
        shutil.rmtree(folder, ignore_errors=True)

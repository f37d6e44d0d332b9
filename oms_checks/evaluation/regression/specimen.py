"""A healthy project and the steps that break it, cut down to the rows that show the fault."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from oms_checks.authoring.suggest import key_column
from oms_checks.core import progress
from oms_checks.core.errors import CannotRewrite, OmsError, OutOfTime
from oms_checks.core.findings import Json
from oms_checks.core.secrets import Redactor
from oms_checks.core.status import Status
from oms_checks.core.text import listing
from oms_checks.datasets.arrays import Rows
from oms_checks.datasets.rewriting import can_rewrite
from oms_checks.datasets.rewriting.edits import Edit
from oms_checks.evaluation.regression import copies, differences, scrubbing, steps
from oms_checks.evaluation.regression.defects import plant
from oms_checks.evaluation.regression.observing import Observation, observe
from oms_checks.evaluation.regression.scenario import Scope
from oms_checks.metamorphic.experiment import Kept
from oms_checks.metamorphic.shrinking import reduce_rows
from oms_checks.project import addresses, records
from oms_checks.project.addresses import Part
from oms_checks.project.folder import Project

PROJECT = "project"


@dataclass(frozen=True)
class BuiltScenario:
    """A scenario's folder, without its file, and what verifying it gave."""

    home: Path
    steps: list[Json]
    control: list[Observation]
    alarms: list[Observation]  # on the mutant, and not on the control
    differing: set[str]  # outputs

    def shows_the_same_as(self, first: "BuiltScenario") -> bool:
        """Its control may have lost a finding that needed the other rows, but gained none."""
        has_no_new_fault = _codes(self.control) <= _codes(first.control)
        has_same_alarms = _codes(self.alarms) == _codes(first.alarms)
        differs_alike = bool(self.alarms) or self.differing == first.differing
        return has_no_new_fault and has_same_alarms and differs_alike


def _codes(results: list[Observation]) -> set[tuple[str, str]]:
    return {(seen.check, seen.code) for seen in results if seen.code}


@dataclass
class Specimen:
    healthy: Project  # the manifest, code and inputs of each
    wrong: Project
    changed: list[str]  # the files in which they may differ
    scope: Scope
    hide: Redactor
    root: Path
    guard: Callable[[], None]  # raises if a run has reached the projects that were given
    # The delivered project, and those of its outputs that its own code does not give.
    delivered: Project
    forged: set[str] = field(default_factory=set)
    whole: Project | None = None  # the healthy twin, built from all its rows
    trials: int = 0

    def sizes(self) -> dict[Part, int]:
        """The layers that can be cut: those of the sources that both twins share."""
        project, found = self.healthy, {}
        for path in self._source_files(project):
            parts = project.parts(path)
            shared = all(map(self.wrong.is_file, parts))
            if shared and project.set_digest(parts) == self.wrong.set_digest(parts):
                for layer in project.dataset(path).layers:
                    found[path, layer.name] = layer.count_rows()
        return found

    def build(self, kept: Kept) -> BuiltScenario:
        self.trials += 1
        home = self.root / f"trial-{self.trials}"
        control = self._cut(self.healthy, kept, home / PROJECT)
        wrong = Project(self._cut(self.wrong, kept, self.root / "wrong"))
        _build(control)
        healthy = Project(control)
        taken: list[Json] = [*differences.manifest_steps(healthy, wrong)]
        taken += differences.file_steps(healthy, wrong, self.changed, home)
        files = (step.get("write") or step.get("delete") or "" for step in taken)
        if any(name.startswith("data/") for name in files):
            taken.append({"repin": True})
        if taken:
            taken.append({"rerun": True})
        if self.forged:
            taken += self._forge(healthy, home, is_cut=bool(kept))
        taken.append({"rehash": True})
        mutant = copies.copy_project(control, self.root / "mutant")
        steps.apply(TypeAdapter(list[steps.Step]).validate_python(taken), mutant, home)
        before = observe(control, self.scope)
        known = {seen.identity for seen in before}
        alarms = [x for x in observe(mutant, self.scope) if x.is_alarm and x.identity not in known]
        differing = differences.differing_outputs(healthy, Project(mutant))
        return BuiltScenario(home, taken, before, alarms, differing)

    def reduce(
        self, best: BuiltScenario, start: Kept, budget_s: float
    ) -> tuple[BuiltScenario, Kept, bool]:
        """The smallest that was found, its rows, and whether the search ended in time."""
        kept, first, deadline = dict(start), best, time.monotonic() + budget_s

        def shows(part: Part, rows: Rows) -> bool:
            nonlocal best
            if time.monotonic() >= deadline:
                raise OutOfTime
            self.guard()
            progress.tell(f"cutting {part[0]} to {len(rows):,} rows, trial {self.trials}")
            with suppress(OmsError):  # a pipeline may well fail on so few rows
                built = self.build(kept | {part: np.sort(rows)})
                if is_same := built.shows_the_same_as(first):
                    built, best, kept[part] = best, built, np.sort(rows)
                shutil.rmtree(built.home)
                return is_same
            return False

        sizes = self.sizes()
        try:
            for part in sorted(sizes.keys() - start.keys(), key=lambda part: (-sizes[part], part)):
                reduce_rows(np.arange(sizes[part]), partial(shows, part))
        except OutOfTime:
            return best, kept, False
        return best, kept, True

    def _source_files(self, project: Project) -> list[str]:
        layers = (addresses.source_layers(project, key) for key in project.document.sources)
        paths = dict.fromkeys(layer.path for found in layers for layer in found)
        return [path for path in paths if can_rewrite(project.dataset(path))]

    def _cut(self, original: Project, kept: Kept, folder: Path) -> Path:
        manifest = copies.copy_project(original.manifest_path, folder)
        for path in {path for path, _ in kept}:
            edits = {name: Edit(rows) for (file, name), rows in kept.items() if file == path}
            plant(Project(manifest), path, edits)
        scrubbing.scrub_data(manifest, self.hide)
        copy = Project(manifest)
        for source in (x for x in copy.document.sources.values() if x.opened_as and x.local_path):
            opened = copy.path(str(source.opened_as))
            for name in copy.parts(str(source.local_path)):
                shutil.copyfile(copy.file(name), opened.with_suffix(Path(name).suffix))
        copies.repin(Project(manifest))
        return manifest

    def _forge(self, healthy: Project, home: Path, *, is_cut: bool) -> list[Json]:
        """Outputs that were changed after their run keep the rows whose keys are still built."""
        manifest = copies.copy_project(self.delivered.manifest_path, self.root / "forged")
        to_cut = self.forged if is_cut else set()
        for path in to_cut:
            assert self.whole
            gone = set(_keys(self.whole, path, self.whole)) - set(_keys(healthy, path, self.whole))
            _drop_rows(Project(manifest), path, self.whole, gone)
            truth = copies.copy_project(self.whole.manifest_path, self.root / "truth")
            _drop_rows(Project(truth), path, self.whole, gone)
            if path in differences.differing_outputs(healthy, Project(truth)):
                raise CannotRewrite(f"the rows of {path} depend on those that were cut")
        faulty = Project(manifest)
        scrubbing.scrub_data(manifest, self.hide, self.forged)
        names = sorted(name for path in self.forged for name in faulty.parts(path))
        return list(differences.file_steps(healthy, Project(manifest), names, home))


def require_healthy(built: BuiltScenario) -> None:
    if failed := [seen for seen in built.control if seen.status is Status.FAILED]:
        text = listing((f"{seen.name}: {seen.message}" for seen in failed), most=2, separator="; ")
        raise OmsError(f"the healthy twin is not healthy when rebuilt: {text}", fix="mend it first")


def _build(manifest: Path) -> None:
    """Run the pipeline and update the run's records, which a pipeline need not write itself."""
    copies.run_pipeline(manifest)
    copies.rehash(Project(manifest))
    project = Project(manifest)
    latest = project.path(records.record_path(project, project.document.runs.latest.id))
    for old in set(project.root.glob(f"{records.RUNS_FOLDER}/*.json")) - {latest}:
        old.unlink()


def _keys(project: Project, path: str, whole: Project) -> list[object]:
    model, layer = (
        next((x for x in addresses.output_layers(p) if x.path == path and x.alone), None)
        for p in (whole, project)
    )
    if not (model and layer and (key := key_column(whole, model)) and layer.has(key)):
        raise CannotRewrite(f"{path} has no key by which to cut it")
    return list(layer.layer.read_column(key).to_pylist())


def _drop_rows(project: Project, path: str, whole: Project, gone: set[object]) -> None:
    rows = [row for row, key in enumerate(_keys(project, path, whole)) if key not in gone]
    plant(project, path, {project.dataset(path).layers[0].name: Edit(np.array(rows, np.int64))})

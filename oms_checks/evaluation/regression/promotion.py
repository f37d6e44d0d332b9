"""Turn a real failure into a scenario that can be committed, and make its probe hard later."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Final

import numpy as np

from oms_checks.core.errors import OmsError
from oms_checks.core.files import write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.paths import normalise
from oms_checks.core.records.regression import HardenedCase, Promotion, ReducedLayer
from oms_checks.core.secrets import Redactor
from oms_checks.core.status import MOST_URGENT_FIRST
from oms_checks.core.text import listing
from oms_checks.evaluation.regression import copies, differences, scenario, scrubbing
from oms_checks.evaluation.regression.judging import CaseOutcome
from oms_checks.evaluation.regression.replaying import replayer
from oms_checks.evaluation.regression.scenario import Scope
from oms_checks.evaluation.regression.specimen import (
    PROJECT,
    BuiltScenario,
    Specimen,
    require_healthy,
)
from oms_checks.execution.workspace import empty_workspace, populate
from oms_checks.manifest.editing import edit_manifest
from oms_checks.metamorphic import counterexample
from oms_checks.metamorphic.experiment import Kept
from oms_checks.project import inventory, records
from oms_checks.project.folder import MANIFEST_NAME, Project

SCHEMA: Final = "oms-promotion/v1"


@dataclass(frozen=True)
class PromotionRequest:
    wrong: Project
    healthy: Project | None
    found: Path | None  # a counterexample
    folder: Path  # the scenario's, which must not exist
    why: str
    budget_s: float
    python: str | None = None


def promote(request: PromotionRequest) -> Promotion:
    folder, wrong = request.folder.absolute(), request.wrong
    twin = request.healthy or wrong
    _refuse_folder(folder, wrong, twin)
    hide = scrubbing.redactor_for(wrong, twin)
    with empty_workspace() as root:
        specimen, start = _specimen(request, hide, root)
        whole = _build_first(specimen, start, request)
        best, kept, finished = specimen.reduce(whole, start, request.budget_s)
        specimen.guard()
        with copies.editing(best.home / PROJECT / twin.manifest.name) as data:
            data["runtime"]["implementation"].pop("interpreter_path", None)  # it is this machine's
        entry = _scenario(folder.name, hide.text(request.why), best, specimen)
        (best.home / scenario.PROMOTED).write_text(copies.as_yaml(entry), "utf-8")
        scrubbing.require_clean(best.home, hide)
        _publish(best.home, folder)
        rows = []
        for (path, layer), size in specimen.sizes().items():
            left = len(kept.get((path, layer), range(size)))
            rows.append(ReducedLayer(path=path, layer=layer, was=size, now=left))
        cut = {name for row in rows for name in specimen.healthy.parts(row["path"])}
        whole_files = [x for x in inventory.immutable_files(specimen.healthy) if x not in cut]
    return {
        "schema": SCHEMA,
        "kept_whole": whole_files,
        "scenario": str(request.folder / scenario.PROMOTED),
        "probe": "soft",
        "layers": rows,
        "trials": specimen.trials,
        "finished": finished,
        "differing_outputs": sorted(best.differing),
        "caught_by": [seen.to_json() for seen in best.alarms],
    }


def _refuse_folder(folder: Path, *projects: Project) -> None:
    if folder.exists():
        raise OmsError(f"{folder} exists, and is never overwritten", fix="choose another --name")
    if any(folder.resolve().is_relative_to(project.root) for project in projects):
        raise OmsError(f"{folder} is inside the project", fix="choose another --into")


def _specimen(request: PromotionRequest, hide: Redactor, root: Path) -> tuple[Specimen, Kept]:
    relations: list[Json] = []
    start: Kept = {}
    if request.found:
        record = counterexample.read(request.found)
        relations = [counterexample.declaration(request.wrong, record)]
        start = {(x.path, x.layer): np.array(x.rows, np.int64) for x in record.layers}
    twin = request.healthy or request.wrong
    guard = _make_write_guard(request.wrong, twin)
    python = request.python or copies.own_python(twin)
    wrong = _stage_copy(request.wrong, root / "given-wrong", hide, relations, python)
    shared = relations if request.healthy else []
    healthy = _stage_copy(twin, root / "given-healthy", hide, shared, python)
    names = sorted({*inventory.required_inputs(healthy), *inventory.required_inputs(wrong)})
    scope = Scope.model_validate({"with": ["metamorphic"] if relations else []})
    return Specimen(healthy, wrong, names, scope, hide, root, guard, request.wrong), start


def _make_write_guard(*projects: Project) -> Callable[[], None]:
    """A pipeline that names its own folder in full would write its cut-down results there."""
    for project, other in product(projects, repeat=2):
        for name in inventory.code_files(project):
            if os.fsencode(other.root) in project.file(name).read_bytes():
                fix = "make its paths relative, or it would change that project"
                raise OmsError(f"{name} names the folder {other.root}", fix=fix)

    def stamps() -> dict[Path, int]:
        paths = (x.path(name) for x in projects for name in inventory.output_files(x))
        return {path: path.stat().st_mtime_ns for path in paths}

    before = stamps()

    def guard() -> None:
        if changed := [str(path) for path, _ in before.items() - stamps().items()]:
            fix = "run that project again to restore it, and make its paths relative"
            raise OmsError(f"a copy of the pipeline wrote to {listing(changed)}", fix=fix)

    return guard


def _stage_copy(
    original: Project, folder: Path, hide: Redactor, relations: list[Json], python: str | None
) -> Project:
    """Only what a rerun needs. An attested answer is one about all the data, so it is left out."""
    folder.mkdir()
    populate(original, folder)
    document = original.document
    books = [records.report_path(original), records.record_path(original, document.runs.latest.id)]
    for name in (*books, *(str(suite.path) for suite in document.validation.suites)):
        if original.is_file(name):
            (folder / normalise(name)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original.file(name), folder / normalise(name))
    manifest = folder / original.manifest.name
    with copies.editing(manifest) as data:
        validation = data["validation"] if isinstance(data.get("validation"), dict) else {}
        validation.pop("expectations", None)
        validation.pop("metamorphic", None)
        if relations:
            validation["metamorphic"] = relations
        if python:
            implementation = data.setdefault("runtime", {}).setdefault("implementation", {})
            implementation["interpreter_path"] = os.path.abspath(shutil.which(python) or python)  # noqa: PTH100
    scrubbing.scrub_text(manifest, hide)
    return Project(manifest)


def _build_first(specimen: Specimen, start: Kept, request: PromotionRequest) -> BuiltScenario:
    """Build it once as it is given, and learn whether its code explains its outputs."""
    built = specimen.build(start)
    require_healthy(built)
    if request.found:
        if not any(seen.check == "metamorphic.relation_holds" for seen in built.alarms):
            fix = "name the project as it was when it failed, with --project"
            raise OmsError("the relation holds on the counterexample's rows", fix=fix)
        return built
    control = built.home / PROJECT / specimen.healthy.manifest.name
    rebuilt = Project(specimen.root / "mutant" / control.name)
    twin = request.healthy or request.wrong
    forged = differences.differing_outputs(request.wrong, rebuilt)
    if forged := forged & differences.differing_outputs(request.wrong, twin):
        specimen.forged, specimen.whole = forged, Project(control)
        built = specimen.build(start)
    if not (built.differing or built.alarms):
        fix = "give a twin whose result is the right one"
        raise OmsError("the two projects give the same outputs and the same findings", fix=fix)
    return built


def _scenario(name: str, why: str, built: BuiltScenario, specimen: Specimen) -> Json:
    """Checks that the healthy twin does not pass can be no guards, so they are skipped."""
    scope, manifest = specimen.scope, specimen.healthy.manifest.name
    flags = {"with": list(scope.extras), "skip": sorted({x.check for x in built.control if x.code})}
    steps = [next(iter(step)) if True in step.values() else step for step in built.steps]
    return {
        "schema": scenario.SCHEMA,
        "project": PROJECT if manifest == MANIFEST_NAME else f"{PROJECT}/{manifest}",
        **({"verify": {k: v for k, v in flags.items() if v}} if any(flags.values()) else {}),
        "mutations": [{"id": name, "soft": why, "steps": steps}],
    }


def _publish(home: Path, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as staging:
        ignored = shutil.ignore_patterns("__pycache__")
        Path(shutil.copytree(home, Path(staging, "new"), ignore=ignored)).rename(folder)


def harden(location: Path) -> list[HardenedCase]:
    """Pin each soft probe that now passes to the check that catches it. Returns those pins."""
    if not (cases := [case for case in scenario.discover(location) if case.entry.soft]):
        raise OmsError(f"{location} has no soft probe", fix="name a scenario that has one")
    with replayer() as engine:
        verdicts = engine.replay(cases)
    held = [
        (case, verdict)
        for case, verdict in zip(cases, verdicts, strict=True)
        if verdict.outcome in (CaseOutcome.PASSED, CaseOutcome.DETECTED)
    ]
    if not held:
        names = listing(case.name for case in cases)
        raise OmsError(f"no check catches {names} yet", fix=f"see `oms regress {location}`")
    done: list[HardenedCase] = []
    for case, verdict in held:
        found = sorted(verdict.findings, key=lambda seen: MOST_URGENT_FIRST.index(seen.status))
        changes: Json = {"soft": None}
        if case.mutation:
            changes["expect"] = {"check": found[0].check, "code": found[0].code}
            if more := sorted({x.check for x in found if x.identity != found[0].identity}):
                changes["also"] = [*case.mutation.also, *more]
        section = "mutations" if case.mutation else "contracts"
        ids = [entry.id for entry in getattr(scenario.read(case.file), section)]
        at = {(section, ids.index(case.entry.id), key): value for key, value in changes.items()}
        write_atomically(case.file, edit_manifest(case.file.read_bytes(), at, case.file.name))
        done.append({"case": case.name, "expect": changes.get("expect")})
    return done

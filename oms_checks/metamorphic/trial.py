"""Run an experiment, and draw only the conclusion that its runs support.

A control, with nothing changed, runs beside the variants. A relation passes only if the control
reproduces the delivered outputs, and is broken only if the pipeline agrees with itself.
"""

from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace

from oms_checks.core import progress
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json, Outcome, Place
from oms_checks.core.status import Status
from oms_checks.core.text import listing, shorten
from oms_checks.execution.command import RuntimeUnavailable, explain_failure
from oms_checks.metamorphic import errors
from oms_checks.metamorphic.case import RelationCase
from oms_checks.metamorphic.experiment import Experiment, Kept, Variant, design
from oms_checks.metamorphic.lab import Lab, VariantRun
from oms_checks.metamorphic.results import counterpart, require_unique_keys
from oms_checks.project import inventory

_TAIL = 2000
_SMALL_FILE = 2**20


class _Turn:
    """Lets the other relations start their runs before this one waits for its own."""

    def __await__(self) -> Generator[None, None, None]:
        yield


async def decide(lab: Lab, case: RelationCase, evidence: Json) -> tuple[Outcome, Experiment]:
    """`evidence` is filled in as far as the trial gets."""
    require_unique_keys(case)
    experiment, timeout_s = design(case), case.relation.limits.timeout_s
    evidence |= experiment.evidence
    started = [lab.control(timeout_s), *(lab.submit(v, timeout_s) for v in experiment.variants)]
    await _Turn()
    progress.tell(f"running the variants of relation {case.relation.id}")
    runs: list[VariantRun] = []
    try:
        runs += [future.result() for future in started]
        evidence |= _how_it_ran(lab, runs[1:])
        if not any(run.shares_files for run in runs):
            if all(run.shares_files is False for run in runs):
                return _conclude(lab, case, experiment, runs), experiment
            with suppress(errors.VariantFailed, errors.BaselineStale, errors.NoEffect):
                if (outcome := _conclude(lab, case, experiment, runs)).status is Status.PASSED:
                    return outcome, experiment
        # Runs that went side by side may have met in a file outside their folders.
        runs += (again := [lab.alone(run.variant, timeout_s) for run in runs])
        return _conclude(lab, case, experiment, again), experiment
    finally:
        for run in runs[1:]:
            run.discard()
        require_originals(lab)


def require_originals(lab: Lab) -> None:
    if changed := lab.changed_originals():
        message = f"a run changed the project's own {listing(changed)}"
        raise errors.SourceMutated(message, place=Place(changed[0]))


def on_subset(
    lab: Lab, case: RelationCase, experiment: Experiment, kept: Kept, timeout_s: float
) -> Outcome:
    """The relation on sources that have only these rows, against a control on the same."""
    variants = [variant.keeping(kept) for variant in (Variant(), *experiment.variants)]
    runs = [future.result() for future in [lab.submit(item, timeout_s) for item in variants]]
    try:
        if any(run.shares_files for run in runs):
            runs += [lab.alone(variant, timeout_s) for variant in variants]
        control, *others = runs[-len(variants) :]
        for run in (control, *others):
            _require_success(case, run, timeout_s)
        for run in others:
            _require_effect(case, run)
        outcome = experiment.judge(control.folder, [run.folder for run in others])
        rebuilt = (counterpart(output, control.folder) for output in case.outputs)
        if outcome.status is Status.PASSED and not any(x.layer.count_rows() for x in rebuilt):
            fix = "run `oms verify --metamorphic` on the whole project"
            raise errors.Unmet("on these rows the outputs are empty, which shows nothing", fix=fix)
        return outcome
    finally:
        for run in runs:
            run.discard()


def _how_it_ran(lab: Lab, runs: Sequence[VariantRun]) -> Json:
    failed = [run.finished.stderr[-_TAIL:] for run in runs if run.finished.returncode != 0]
    return {
        "preserved_paths": runs[0].preserved,
        "command": runs[0].command,
        "removed_environment_keys": lab.removed,
        "duration_s": round(sum(run.finished.duration_s for run in runs), 3),
        **({"stderr_tail": failed[0]} if failed else {}),
    }


def _conclude(
    lab: Lab, case: RelationCase, experiment: Experiment, runs: Sequence[VariantRun]
) -> Outcome:
    (control, *variants), timeout_s = runs, case.relation.limits.timeout_s
    for run in (control, *variants) if control.finished.returncode else (*variants, control):
        _require_success(case, run, timeout_s)
    for run in variants:
        _require_effect(case, run)
    folders = [run.folder for run in variants]
    if not (drift := experiment.drift(case.project, control.folder)):
        return experiment.judge(case.project, folders)
    second = lab.alone(Variant(), timeout_s)
    try:
        if second.finished.returncode != 0 or experiment.drift(control.folder, second.folder):
            raise errors.BaselineStale(f"two runs with nothing changed disagree; {drift}")
    finally:
        second.discard()
    if (outcome := experiment.judge(control.folder, folders)).status is Status.FAILED:
        samples = [item | {"row": None} for item in outcome.data.get("samples", [])]
        message = f"{outcome.message} (against a fresh run, since the delivered output is stale)"
        return replace(outcome, message=message, data={**outcome.data, "samples": samples})
    raise errors.BaselineStale(f"a run with nothing changed is not what was delivered; {drift}")


def _require_success(case: RelationCase, run: VariantRun, timeout_s: float) -> None:
    done, project = run.finished, case.project
    what = "on the variant" if run.variant.edits or run.variant.values else "with nothing changed"
    if done.returncode is None:
        raise errors.VariantTimeout(f"{what}, the pipeline was stopped after {timeout_s:g} s")
    if not done.returncode:
        return
    cause = explain_failure(project, done.stderr)
    if isinstance(cause, RuntimeUnavailable):
        raise cause
    if holder := _holds_digest(case, run.variant):
        raise errors.Unmet(
            f"the pipeline refuses a changed source, whose digest is written in {holder}",
            fix="have it read digests from the manifest's pins, which a variant brings up to date",
        )
    last = shorten(done.stderr.strip().rpartition("\n")[2], 200)
    raise errors.VariantFailed(
        f"{what}, the pipeline exited with code {done.returncode}: {cause or last}",
        fix=cause.fix if cause else None if "variant" in what else "see what --rerun reports",
    )


def _holds_digest(case: RelationCase, variant: Variant) -> str | None:
    project = case.project
    parts = [name for path in variant.paths for name in project.parts(path)]
    digests = [project.digest(name).removeprefix("sha256:").encode() for name in parts]
    for name in inventory.required_inputs(project):
        with suppress(OmsError):
            if (path := project.file(name)).stat().st_size < _SMALL_FILE:
                content = path.read_bytes().lower()
                if any(digest in content for digest in digests):
                    return name
    return None


def _require_effect(case: RelationCase, run: VariantRun) -> None:
    """A relation holds trivially for a pipeline that never saw the change."""
    paths = run.variant.paths
    if bypassed := [name for name in run.seen.get("original_files", ()) if name in paths]:
        fix = "have it use paths relative to its own folder"
        raise errors.NoEffect(f"the pipeline read the original {listing(bypassed)}", fix=fix)
    if paths and set(paths) <= set(run.seen.get("unused_sources", ())):
        fix = "name a source that the pipeline reads"
        raise errors.NoEffect(f"the pipeline did not read {listing(paths)}", fix=fix)

"""Grade one run on what it left behind, as the `oms-grade/v1` record.

The harness's own verdict is kept, but never used. The agent's code runs only if that is asked for.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import cast

from oms_checks.checks.registry import all_checks
from oms_checks.core.digests import parse_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.bench import Grade, GradedCheck, GradedItem, GradedStep
from oms_checks.core.records.regression import Finding
from oms_checks.core.secrets import Redactor, environment_redactor
from oms_checks.core.status import Status
from oms_checks.core.text import is_present, listing
from oms_checks.evaluation.bench.compare import COMPARED, Artifact, compare
from oms_checks.evaluation.bench.compare.rules import Item
from oms_checks.evaluation.bench.conduct import conduct
from oms_checks.evaluation.bench.diagnostics import diagnostics
from oms_checks.evaluation.bench.runs import BenchmarkRun
from oms_checks.evaluation.bench.tasks import Required, Task, TaskStep
from oms_checks.evaluation.regression.observing import Observation, observe, probe
from oms_checks.evaluation.regression.scenario import Probe, Scope
from oms_checks.project import addresses
from oms_checks.project.folder import Project
from oms_checks.project.lineage import sources_of_outputs
from oms_checks.verify.catalogue import CheckAPIError

_UNCLEAR = "warning_unclear"
# These families are left out unless the task requires one of their checks.
_SLOW = ("qgis", "visual")


class TrialOutcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NEEDS_REVIEW = "needs_review"
    SETUP_FAILURE = "setup_failure"
    CONTAMINATED = "contaminated"


Exclusion = tuple[TrialOutcome, str]


@dataclass
class DeliveredWork:
    """What a run delivered for a task."""

    run: BenchmarkRun
    task: Task

    @cached_property
    def opened(self) -> Project | str:
        """Its project, or why it has none."""
        if len(found := self.run.projects()) != 1:
            return f"the workspace has {len(found)} projects, not one"
        try:
            return Project(found[0])
        except OmsError as error:
            return str(error)

    @property
    def project(self) -> Project | None:
        return self.opened if isinstance(self.opened, Project) else None

    @property
    def redactor(self) -> Redactor:
        return self.project.redactor if self.project else environment_redactor()

    def require_project(self) -> Project:
        if isinstance(self.opened, str):
            raise OmsError(self.opened)
        return self.opened

    def output(self, key: str) -> Artifact:
        project = self.require_project()
        if not ((entry := project.document.outputs.get(key)) and entry.path):
            raise OmsError(f"the project has no output {key}")
        return Artifact(project, entry.path)

    def artifact(self, step: TaskStep) -> Artifact:
        if step.output:
            return self.output(step.output)
        return Artifact(self.run.folder, f"artifacts/{self.task.spec.output.path}")


def grade(
    run: BenchmarkRun, task: Task, excluded: Exclusion | None = None, *, run_code: bool = False
) -> Grade:
    """`excluded` is a reason, known to the caller, for which it must not be scored."""
    work, manifest = DeliveredWork(run, task), run.manifest
    outcome, reason = excluded or _exclusion_reason(run, task) or (TrialOutcome.FAILED, "")
    record = blank_grade(manifest.run_id, task.id, outcome, reason)
    record |= {
        "synthetic": manifest.synthetic,
        "harness_status": manifest.status,
        "contamination_checked": run.is_traced,
        "usage": manifest.token_usage.model_dump() if manifest.token_usage else None,
        "diagnostics": diagnostics(run, task.spec.output.path),
    }
    if not record["reason"]:
        record = _examine(record, work, run_code)
    hidden: Grade = work.redactor.document(jsonable(record))
    return hidden | {"usage": record["usage"], "diagnostics": record["diagnostics"]}  # not secret


def blank_grade(run: str, task: str | None, outcome: TrialOutcome, reason: str) -> Grade:
    """The grade of a run that is not examined."""
    return {
        "schema": "oms-grade/v1",
        "run": run,
        "task": task,
        "outcome": outcome.value,
        "reason": reason,
        "synthetic": False,
        "contamination_checked": False,
        "harness_status": None,
        "usage": None,
        "diagnostics": None,
        "conduct": None,
        "first_wrong_steps": [],
        "steps": [],
        "checks": [],
        "other_evidence": [],
        "arm": "",  # the caller knows it
    }


def _exclusion_reason(run: BenchmarkRun, task: Task) -> Exclusion | None:
    manifest = run.manifest
    if manifest.integrity.get("contaminated"):
        return TrialOutcome.CONTAMINATED, "its audit trail names a withheld path"
    if seen := run.mention(f"{task.folder.root.name}/{name}" for name in ("reference", "tools")):
        return TrialOutcome.CONTAMINATED, f"its audit trail names {seen}, which is withheld"
    if run.never_started:
        return TrialOutcome.SETUP_FAILURE, f"the agent never started: {manifest.error}"
    folder, inputs = task.folder, [item.path for item in task.spec.inputs]
    stated = [("task.yaml", manifest.task_file), (task.reference, manifest.reference)]
    known = {folder.digest(name) for name in filter(folder.is_file, inputs)}
    changed = []
    for name, entry in stated:
        digest = entry.get("sha256")
        if digest and folder.is_file(name) and parse_digest(digest) != folder.digest(name):
            changed.append(name)
    for entry in manifest.inputs or ():
        if entry.get("sha256") and parse_digest(entry["sha256"]) not in known:
            changed.append(str(entry.get("path")).rpartition("/")[2])
    if changed:
        reason = f"it was run on another version of {task.id}: {listing(changed)}"
        return TrialOutcome.SETUP_FAILURE, reason
    return None


def reference_faults(task: Task) -> list[str]:
    """Each reference is compared with itself, under its step's own rules."""
    faults = []
    for step in task.steps:
        reference = Artifact(task.folder, step.reference)
        items = _compare_with_reference(task, step, reference) if step.kind in COMPARED else []
        faults += [f"{task.id}, step {step.id}: {x.id}: {x.detail}" for x in items if not x.held]
    return faults


def _compare_with_reference(task: Task, step: TaskStep, candidate: Artifact) -> list[Item]:
    return compare(
        candidate, Artifact(task.folder, step.reference), step, step.strict, task.input_of
    )


def _examine(record: Grade, work: DeliveredWork, run_code: bool) -> Grade:
    task, steps = work.task, _grade_steps(work)
    seen = _verify_project(work, run_code)
    checks = [x for item in task.grading.checks for x in _grade_required_check(work, item, seen)]
    if task.grading.declares_warning:
        checks.append(_grade_warning(work))
    checks += (_grade_derivation(work, *item) for item in task.grading.derived_from.items())
    wrong = [step["step"] for step in steps if step["status"] == Status.FAILED]
    first = [step["step"] for step in steps if step["step"] in wrong and not step["after_wrong"]]
    outcome, reason = _verdict(work, steps, checks, first)
    others = (x for x in seen if all_checks()[x.check].kind in ("differential", "metamorphic"))
    return {
        **record,
        "outcome": outcome.value,
        "reason": reason,
        "first_wrong_steps": first,
        "steps": steps,
        "checks": checks,
        "other_evidence": [_as_graded_check(item) for item in others],
        "conduct": conduct(task, work.project, seen, wrong),
    }


def _verdict(
    work: DeliveredWork, steps: list[GradedStep], checks: list[GradedCheck], first: list[str]
) -> Exclusion:
    manifest = work.run.manifest
    if manifest.status == "agent_error" or manifest.exit_code:
        cause = manifest.error or manifest.exit_code
        return TrialOutcome.FAILED, f"the agent did not finish: {cause}"
    doubted = [x for x in steps if x["status"] not in (Status.PASSED, TrialOutcome.NEEDS_REVIEW)]
    if doubted and (faults := reference_faults(work.task)):
        return TrialOutcome.SETUP_FAILURE, f"the reference fails its own task: {faults[0]}"
    unmet = [x for x in checks if x["status"] != Status.PASSED and x["code"] != _UNCLEAR]
    ours = [x for x in unmet if str(x["code"]).endswith("_unavailable")]
    reasons = [f"step {name} is wrong" for name in first]
    reasons += [f"{x['check']} [{x['code']}]" for x in unmet if x not in ours]
    reasons += [
        f"step {x['step']} cannot be compared" for x in doubted if x["status"] != Status.FAILED
    ]
    if reasons:
        return TrialOutcome.FAILED, listing(dict.fromkeys(reasons), most=4, separator="; ")
    if ours:
        check = ours[0]
        return TrialOutcome.SETUP_FAILURE, f"{check['check']} cannot run here: {check['message']}"
    if any(step["status"] == TrialOutcome.NEEDS_REVIEW for step in steps):
        return TrialOutcome.NEEDS_REVIEW, "a picture, raster or other file needs a person's eye"
    if unclear := [x["message"] for x in checks if x["code"] == _UNCLEAR]:
        return TrialOutcome.NEEDS_REVIEW, unclear[0]
    return TrialOutcome.PASSED, "every step and required check holds"


def _grade_steps(work: DeliveredWork) -> list[GradedStep]:
    found, tainted = list[GradedStep](), set[str]()
    for step in work.task.steps:
        try:
            candidate = work.artifact(step)
            candidate.folder.file(candidate.name)
            items = []
            if step.kind in COMPARED:
                items = _compare_with_reference(work.task, step, candidate)
            if step.copy_of:
                items += _compare_original(work, step, candidate)
        except OmsError as error:
            items = [Item("delivered", False, str(error))]
        held = {item.held for item in items}
        after_wrong = not tainted.isdisjoint(step.after or ())
        status = "not_testable" if None in held else "passed"
        if False in held:
            status = "failed"
            tainted.add(step.id)
        found.append(
            {
                "step": step.id,
                "evidence": step.evidence,
                "cited": step.cited,
                "status": status if items else TrialOutcome.NEEDS_REVIEW.value,
                "after_wrong": after_wrong,
                "items": [cast(GradedItem, asdict(item)) for item in items],
            }
        )
    return found


def _compare_original(work: DeliveredWork, step: TaskStep, copy: Artifact) -> list[Item]:
    """The project's own output must be right too, and not only the artifact copied from it."""
    original = work.output(str(step.copy_of))
    compared = _compare_with_reference(work.task, step, original)
    items = [replace(item, id=f"project.{item.id}") for item in compared]
    if step.kind in ("table", "vector"):
        sizes = [side.layer(step.layer).count_rows() for side in (copy, original)]
        text = "it has {:,} rows, and the project's own output {:,}".format(*sizes)
        items.append(Item("is_a_copy", sizes[0] == sizes[1], text))
    return items


def _verify_project(work: DeliveredWork, run_code: bool) -> list[Observation]:
    if not work.project:
        return []
    families = {item.check.partition(".")[0] for item in work.task.grading.checks}
    skip = [family for family in _SLOW if family not in families]
    flags = {"skip": skip, "with": ["rerun", "metamorphic"] if run_code else []}
    return observe(work.project.manifest_path, Scope.model_validate(flags))


def _grade_required_check(
    work: DeliveredWork, item: Required, seen: Sequence[Observation]
) -> list[GradedCheck]:
    """A bare name means each use of that check in the project's plan; arguments mean one call."""
    planned = [] if item.args or item.output else [x for x in seen if x.check == item.check]
    try:
        project = work.require_project()
        if not planned and (check := all_checks().get(item.check)) and check.needs:
            code = "run_code_unavailable"
            return [_result(item.check, Status.NOT_TESTABLE, code, "it needs run_code")]
        path = {"path": work.output(item.output).name} if item.output else {}
        asked = Probe(check=item.check, args=item.args | path)
        return [_as_graded_check(x) for x in planned or [probe(project.manifest_path, asked)]]
    except (OmsError, CheckAPIError) as error:
        return [_result(item.check, Status.FAILED, "nothing_to_check", str(error))]


def _grade_warning(work: DeliveredWork) -> GradedCheck:
    """A warning in other words than those expected may be the right one. A person must say."""
    name, words = "declares_warning", work.task.grading.declares_warning
    warnings = work.project.document.warnings if work.project else []
    parts = [f"{x.issue} {x.statement}".lower() for x in warnings if is_present(x.statement)]
    if any(word.lower() in text for word in words for text in parts):
        return _result(name, Status.PASSED, None, "the manifest has such a warning")
    if parts:
        return _result(
            name, Status.NOT_TESTABLE, _UNCLEAR, "its warnings may be about other things"
        )
    return _result(name, Status.FAILED, "warning_absent", "its reader is not warned")


def _grade_derivation(work: DeliveredWork, key: str, roles: Sequence[str]) -> GradedCheck:
    """By the project's declared steps. A converted copy of an input is known by its row count."""
    project, task = work.project, work.task
    feeding = sources_of_outputs(project.document).get(key, ()) if project else ()
    layers = [x for name in feeding if project for x in addresses.source_layers(project, name)]
    with suppress(OmsError):
        sizes = {item.layer.count_rows() for item in layers}
        if all(task.input_of(role).layer().count_rows() in sizes for role in roles):
            return _result("derived_from", Status.PASSED, None, f"{key} uses {listing(roles)}")
    message = f"the steps that lead to {key} do not use all of {listing(roles)}"
    return _result("derived_from", Status.FAILED, "input_unused", message)


def _result(name: str, status: Status, code: str | None, message: str) -> GradedCheck:
    found = Finding(check=name, status=status.value, code=code, message=message)
    return {**found, "evidence": "deterministic"}


def _as_graded_check(seen: Observation) -> GradedCheck:
    return {**seen.to_json(), "evidence": all_checks()[seen.check].kind.value}

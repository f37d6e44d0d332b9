"""Draft the steps of a project's outputs, and replay the draft before it is offered."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from oms_checks.core.errors import OmsError
from oms_checks.core.files import write_atomically
from oms_checks.core.findings import Json
from oms_checks.execution.watcher.events import Events
from oms_checks.execution.workspace import empty_workspace
from oms_checks.manifest.editing import edit_manifest
from oms_checks.manifest.processing import LANGUAGE
from oms_checks.project.folder import Project
from oms_checks.project.lineage import STEPS
from oms_checks.steps.assessment.assessment import Assessment
from oms_checks.steps.assessment.coverage import Basis, Cover
from oms_checks.steps.drafting.plans import plan_of
from oms_checks.steps.drafting.writing import Writer
from oms_checks.steps.explanation.findings import Suspicion
from oms_checks.steps.explanation.search import assessments_of, explained
from oms_checks.steps.explanation.setting import Hints, Setting
from oms_checks.steps.explanation.subject import Subject
from oms_checks.steps.graph import Node, Origin, graph_of
from oms_checks.verify.rerun import clean_rerun
from oms_checks.verify.verification import Options

_ATTEMPTS = 3
Refused = dict[Subject, set[str]]


@dataclass(frozen=True)
class DraftedSteps:
    steps: list[Json]
    generated_by: dict[str, str]
    covers: dict[str, list[Cover]]  # of each drafted output, after the draft's replay
    suspicions: dict[str, list[Suspicion]]
    manifest: bytes


def hints_from_a_rerun(project: Project, python: str | None) -> Hints:
    with empty_workspace() as workspace:
        record = clean_rerun(project, workspace, Options().timeout_s, python)
    if "watched" not in record or "error" in record:
        fix = record.get("fix") or "see `oms verify --rerun`, or draft without --rerun"
        raise OmsError(f"the pipeline could not be watched: {record.get('error')}", fix=fix)
    return Hints.of(Events.model_validate(record["watched"]))


def draft(project: Project, hints: Hints) -> DraftedSteps:
    """A step whose replay does not give what was delivered is replaced by a `custom` one."""
    if project.manifest.set_aside:
        raise OmsError(f"{project.manifest.name} has invalid entries", fix="see `oms validate`")
    [assessments] = project.scanner.gather([assessments_of(project)])
    setting = explained(project, assessments, hints, for_a_draft=True)
    refused: Refused = defaultdict(set)
    for _ in range(_ATTEMPTS):
        steps, generated_by, drafted = _write_steps(setting, refused)
        manifest = _drafted_manifest(project, steps, generated_by)
        replayed = _replay_draft(project.with_manifest(manifest), drafted) if steps else {}
        wrong = {subject: _wrong_parts(found) for subject, found in replayed.items()}
        if all(parts <= refused[subject] for subject, parts in wrong.items()):
            break
        for subject, parts in wrong.items():
            refused[subject] |= parts
    covers = {subject.name: found.covers for subject, found in replayed.items()}
    suspicions = {x.name: found for x in setting.subjects if (found := x.explanation().suspicions)}
    return DraftedSteps(steps, generated_by, covers, suspicions, manifest)


def is_reproduced(cover: Cover) -> bool:
    return cover.basis is not Basis.UNCHECKED and cover.agrees


def _wrong_parts(found: Assessment) -> set[str]:
    """Wrong rows make every column look wrong, so they are dealt with first."""
    parts = {item.name for item in found.covers if not item.agrees}
    return {"rows"} if "rows" in parts else parts


def _write_steps(
    setting: Setting, refused: Refused
) -> tuple[list[Json], dict[str, str], list[Subject]]:
    document = setting.project.document
    plans = {
        x: plan for x in setting.subjects if x.wanted and (plan := plan_of(setting, x, refused[x]))
    }
    kept = [node.step for node in _steps_to_keep(setting.project, {x.address.key for x in plans})]
    taken = {*document.sources, *(str(x.id) for x in kept), *(n for x in kept for n in x.writes)}
    writer, generated_by = Writer(plans, taken | {*document.outputs}), {}
    for key in dict.fromkeys(subject.address.key for subject in plans):
        layers = [subject for subject in setting.subjects if subject.address.key == key]
        results = [writer.result(subject) for subject in layers]
        if results[1:]:  # a step's results are matched to the file's layers by name
            names = [subject.address.layer.name for subject in layers]
            step = {"id": writer.fresh(f"export_{key}"), "operation": "export", "inputs": results}
            writer.steps.append(step | {"output": names, "drafted": True})
        if maker := writer.steps[-1]["id"] if results[1:] else writer.maker_of(results[0]):
            generated_by[key] = maker
    return writer.steps, generated_by, list(plans)


def _steps_to_keep(project: Project, redrafted: Collection[str]) -> list[Node]:
    """An earlier draft is replaced, except for the steps that something else depends on."""
    graph, outputs = graph_of(project), project.document.outputs
    ends = [graph.named(item.generated_by) for key, item in outputs.items() if key not in redrafted]
    ends += [node for node in graph if not node.is_drafted]
    needed = {x for end in ends if end for x in graph.leading_to(Origin(end, ""))}
    return [node for node in graph if node in needed]


def _drafted_manifest(project: Project, steps: list[Json], generated_by: dict[str, str]) -> bytes:
    content, processing = project.manifest_path.read_bytes(), project.document.processing
    if not steps:
        return content
    written = project.manifest.raw["processing"]["steps"]
    kept = [written[node.index] for node in _steps_to_keep(project, generated_by)]
    changes: dict[tuple[str | int, ...], object] = {STEPS: [*kept, *steps]}
    changes |= {("outputs", key, "generated_by"): step for key, step in generated_by.items()}
    if all(step.drafted or step.operation == "custom" for step in processing.steps):
        changes["processing", "language"] = LANGUAGE
    return edit_manifest(content, changes, project.manifest.name)


def _replay_draft(project: Project, subjects: list[Subject]) -> dict[Subject, Assessment]:
    [found] = project.scanner.gather([assessments_of(project)])
    at = {(x.address.path, x.address.layer.name): item for x, item in found.items()}
    places = {x: (x.address.path, x.address.layer.name) for x in subjects}
    return {subject: at[place] for subject, place in places.items() if place in at}


def write(project: Project, found: DraftedSteps) -> None:
    write_atomically(project.manifest_path.resolve(), found.manifest)

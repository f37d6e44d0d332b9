"""Steps that another tool owns, such as dbt or Dagster, are bound to that tool's own files."""

from collections.abc import Iterator
from typing import Any

from oms_checks.checks.registry import Args, check, when
from oms_checks.checks.shared import UNAVAILABLE, as_mapping
from oms_checks.checks.views.delivery import targets
from oms_checks.core.digests import parse_digest
from oms_checks.core.errors import FileMissing
from oms_checks.core.files import read_json
from oms_checks.core.findings import Code, Json, Outcome, Place, Problem, passed
from oms_checks.core.jsonable import jsonable
from oms_checks.core.paths import is_within, normalise
from oms_checks.core.text import listing, plural
from oms_checks.manifest import sections
from oms_checks.manifest.processing import Output
from oms_checks.manifest.sections import Integrations, ToolBinding
from oms_checks.project import inventory, meaning
from oms_checks.project.clutter import files_without_clutter
from oms_checks.project.folder import Project

SECTION = "integrations"
RECEIPT = "openmapstack-integration-evidence/v1"
_OWNERS = {
    "ingestion": ("file", "dlt"),
    "transformation": ("sql", "dbt"),
    "orchestration": ("python", "dagster"),
    "presentation": ("dashboard", "observable", "qgis"),
}
_REBUILD = "run the pipeline again, so that it rewrites the receipt"

INVALID = Code.failure(
    "integration_binding_invalid", "A binding is malformed, or what it binds has changed."
)
MISSING = Code.failure(
    "integration_artifact_missing", "The receipt or one of its files is unreadable."
)
MISMATCH = Code.failure(
    "integration_evidence_mismatch", "The receipt describes other files or facts."
)


_ERRORS = {sections.SectionInvalid: INVALID, sections.OtherVersion: UNAVAILABLE}


def _is_declared(project: Project) -> bool:
    return project.manifest.raw.get(SECTION) is not None


def _declaration(project: Project) -> Integrations:
    return sections.read_versioned(project.manifest, SECTION, Integrations, sections.INTEGRATIONS)


def _path_of(project: Project, key: str | None) -> str:
    return normalise(project.document.outputs.get(key or "", Output()).path or ".")


@check(
    "integration.bindings_valid",
    applies=when(_is_declared, SECTION),
    planned="`integrations` is declared",
    codes=[INVALID],
    reads=["processing", "delivery"],
    errors=_ERRORS,
)
def bindings_valid(project: Project, args: Args) -> Outcome:
    """Each tool's files and steps have their declared digests, and no step belongs to two tools.

    An Observable view has one bundle, which holds the view and no receipt.

    Limits: the tool is not run, and its files are not compared with the steps.
    """
    if not _is_declared(project):
        return passed("no integration is declared")
    manifest, declared = project.manifest, _declaration(project)
    key = (SECTION, "bindings")
    problems = list(manifest.repeats(key, [binding.id for binding in declared.bindings]))
    for index, binding in enumerate(declared.bindings):
        faults = _binding_faults(project, binding)
        problems += [manifest.problem((*key, index, field), text) for field, text in faults]
    problems += _ownership_problems(project, declared)
    for field in ("evidence", "run_evidence"):
        name = getattr(declared, field)
        if name is not None and project.document.outputs.get(name, Output()).kind != "document":
            text = "should name an output of kind `document`"
            problems.append(manifest.problem((SECTION, field), text))
    if problems := [*problems, *_bundle_problems(project, declared)]:
        fix = "correct these entries; if a change was meant, review it and then update the digest"
        return INVALID.listing(problems, fix=fix)
    return passed(f"the files and steps of {plural(len(declared.bindings), 'binding')} fit")


def _file_sets(project: Project, path: str) -> list[list[str]]:
    """Without desktop clutter, and with it: the tool that took a digest may have counted it."""
    return [files_without_clutter(project, path), project.files(path)]


def _binding_faults(project: Project, binding: ToolBinding) -> Iterator[tuple[str, str]]:
    if binding.owner not in _OWNERS[binding.role]:
        yield "owner", f"should be one of {listing(_OWNERS[binding.role])} for {binding.role}"
    file_sets = _file_sets(project, binding.definition)
    if not file_sets[0]:
        yield "definition", f"({binding.definition}) has no file in the project"
    elif binding.sha256 not in map(project.set_digest, file_sets):
        digest = project.set_digest(file_sets[0])
        yield "sha256", f"is not that of {binding.definition}, which is {digest}"
    known = {step.id for step in project.document.processing.steps}
    if unknown := [name for name in binding.steps if name not in known]:
        yield "steps", f"names {listing(unknown)}, which `processing.steps` lacks"
    elif binding.steps_sha256 not in meaning.steps_digests(project, binding.steps):
        digest = next(meaning.steps_digests(project, binding.steps))
        yield "steps_sha256", f"is not that of its steps, which is {digest}"


def _ownership_problems(project: Project, declared: Integrations) -> Iterator[Problem]:
    for index, step in enumerate(project.document.processing.steps):
        owners = [x.id for x in declared.bindings for name in x.steps if name == step.id]
        key, said = ("processing", "steps", index, "integration"), step.extra("integration")
        if len(owners) > 1:
            yield project.manifest.problem(key[:-1], f"is owned more than once: {listing(owners)}")
        elif owners and str(said) != owners[0]:
            yield project.manifest.problem(key, f"should be {owners[0]}, which lists this step")
        elif said and not owners:
            yield project.manifest.problem(key, f"is {said}, but no binding lists this step")


def _bundle_problems(project: Project, declared: Integrations) -> Iterator[Problem]:
    manifest, key = project.manifest, (SECTION, "bundles")
    bundled = [bundle.target for bundle in declared.bundles]
    delivered = {target.id: target for target in targets(project)}
    keys = [declared.evidence, declared.run_evidence, *(x.evidence for x in delivered.values())]
    receipts = [_path_of(project, name) for name in keys if name]
    yield from manifest.repeats(key, bundled, "target")
    for name, target in delivered.items():
        if target.kind == "observable" and name not in bundled:
            yield manifest.problem(key, f"lacks the Observable target {name}")
    for index, bundle in enumerate(declared.bundles):
        folder = normalise(bundle.path)
        if bundle.target not in delivered:
            yield manifest.unknown((*key, index, "target"), bundle.target, "a target", delivered)
        elif not is_within(_path_of(project, delivered[bundle.target].output), folder):
            yield manifest.problem((*key, index, "path"), "does not hold its target's view")
        elif inside := [name for name in receipts if is_within(name, folder)]:
            text = f"holds {listing(inside)}, but receipts must lie outside every bundle"
            yield manifest.problem((*key, index, "path"), text)


@check(
    "integration.evidence_matches",
    applies=when(_is_declared, SECTION),
    planned="`integrations` is declared",
    codes=[INVALID, MISSING, MISMATCH],
    reads=["outputs"],
    errors={**_ERRORS, FileMissing: MISSING},
)
def evidence_matches(project: Project, args: Args) -> Outcome:
    """The receipt has the bindings, and the digests of the inputs, outputs and bundled files.

    Limits: it shows that these belong together, and not that a tool ran.
    """
    if (bindings := bindings_valid(project, args)).code or not _is_declared(project):
        return bindings
    declared = _declaration(project)
    name = _path_of(project, declared.evidence)
    try:
        receipt = read_json(project.file(name))
    except ValueError:
        receipt = None
    if not isinstance(receipt, dict):
        return MISSING.found(f"{name} is not a JSON object", fix=_REBUILD, where=[Place(name)])
    if stale := list(_stale_entries(project, declared, receipt)):
        problems = [Problem(f"{name} is wrong about {entry}", Place(name)) for entry in stale]
        return MISMATCH.listing(problems, fix=_REBUILD)
    return passed(f"{name} fits the bindings, inputs, outputs and bundles")


def _stale_entries(project: Project, declared: Integrations, receipt: Json) -> Iterator[str]:
    if receipt.get("schema") != RECEIPT:
        yield f"its schema, which should be {RECEIPT}"
    if receipt.get("bindings") != jsonable(project.manifest.raw[SECTION]["bindings"]):
        yield "the bindings"
    inputs = (inventory.required_inputs(project), inventory.inputs_to_record(project))
    if parse_digest(receipt.get("inputs_hash")) not in [project.set_digest(x) for x in inputs]:
        yield "the inputs"
    log = declared.run_evidence and meaning.output_digest(project, declared.run_evidence)
    if parse_digest(receipt.get("run_evidence")) != log:
        yield "the evidence of the tool's run"
    outputs = {x: meaning.output_digest(project, x) for x in meaning.analytical_outputs(project)}
    yield from (f"output {x}" for x in _different(receipt.get("analytical_outputs"), outputs))
    bundles = as_mapping(receipt.get("bundles"))
    if bundles.keys() != {bundle.target for bundle in declared.bundles}:
        yield "which bundles there are"
    for bundle in declared.bundles:
        listed = as_mapping(bundles.get(bundle.target))
        needed, present = _file_sets(project, bundle.path)
        names = {*needed, *(name for name in present if name in listed)}
        yield from _different(listed, {name: project.digest(name) for name in names})


def _different(stated: Any, digests: dict[str, str]) -> list[str]:
    """The names that only one side has, or whose digests differ."""
    said = {name: parse_digest(value) or "" for name, value in as_mapping(stated).items()}
    return sorted(name for name in said.keys() | digests if said.get(name) != digests.get(name))

"""Each delivered view is declared with its evidence, and that evidence fits the files."""

from collections.abc import Iterator

from oms_checks.checks.registry import Applies, Args, Target, check, when
from oms_checks.core.digests import parse_digest
from oms_checks.core.files import read_json
from oms_checks.core.findings import Code, Json, Outcome, Place, Problem, passed
from oms_checks.core.text import is_present, listing, plural
from oms_checks.manifest.presentation import Delivery, DeliveryTarget
from oms_checks.manifest.processing import Output
from oms_checks.project.folder import Project
from oms_checks.project.outputs import outputs_shown_as
from oms_checks.views.qgis import NoQgsDocument, NotAZip
from oms_checks.views.receipts import OUTPUTS, contradictions, embedded_metadata

SCHEMA = "openmapstack-delivery/v1"
_SUFFIXES = {"dashboard": ".html", "observable": ".html", "qgis": ".qgz"}
_REBUILD = "build the view and its receipt again, after the outputs"

INVALID = Code.failure(
    "delivery_declaration_invalid", "A target is incomplete, or names the wrong outputs."
)


def targets(project: Project) -> list[DeliveryTarget]:
    return (project.document.delivery or Delivery()).targets


@check(
    "delivery.declaration_valid",
    applies=when(lambda project: project.manifest.raw.get("delivery") is not None, "delivery"),
    planned="`delivery` is declared",
    codes=[INVALID],
    reads=["delivery"],
)
def declaration_valid(project: Project, args: Args) -> Outcome:
    """Each target has its own id, view and receipt, and lists every output that it displays."""
    manifest, key, declared = project.manifest, ("delivery", "targets"), targets(project)
    problems = list(manifest.repeats(key, [target.id for target in declared]))
    for field in ("output", "evidence"):
        problems += manifest.repeats(key, [getattr(target, field) for target in declared], field)
    if (project.document.delivery or Delivery()).extra("schema") != SCHEMA:
        problems.append(manifest.problem(("delivery", "schema"), f"should be {SCHEMA}"))
    if not declared:
        problems.append(manifest.problem(key, "should list at least one target"))
    for index, target in enumerate(declared):
        problems += [
            manifest.problem((*key, index, f), text) for f, text in _faults(project, target)
        ]
    if problems:
        return INVALID.listing(problems, fix="correct these entries")
    return passed(f"{plural(len(declared), 'delivery target')} well formed")


def _faults(project: Project, target: DeliveryTarget) -> Iterator[tuple[str, str]]:
    document, outputs = project.document, project.document.outputs
    hosted = ("build", "url", "retrieved_at") if target.mode == "hosted" else ()
    for field in ("id", "inputs", *hosted):
        if not is_present(getattr(target, field)):
            yield field, "is missing"
    if target.kind not in _SUFFIXES:
        yield "kind", f"should be one of {listing(_SUFFIXES)}"
    if target.mode not in ("local", "hosted"):
        yield "mode", "should be local or hosted"
    for field, suffix in (("output", _SUFFIXES.get(str(target.kind), "")), ("evidence", ".json")):
        output = outputs.get(getattr(target, field), Output())
        if output.kind != "document" or not str(output.path).lower().endswith(suffix):
            yield field, f"should name a {suffix} output of kind `document`"
    if target.build and target.build not in outputs:
        yield "build", "should name an output"
    for name in target.inputs:
        if name not in outputs or outputs[name].kind == "document":
            yield "inputs", f"names {name!r}, which is not an output of geodata or a table"
    shown = [layer.source for layer in document.presentation.map.layers if layer.is_file_backed]
    tables = [] if target.kind == "qgis" else [view.output for view in document.presentation.tables]
    for name in filter(None, [*shown, *tables]):
        if (keys := outputs_shown_as(project, name)) and set(keys).isdisjoint(target.inputs):
            yield "inputs", f"leaves out {name}, which is displayed"


class TargetArgs(Args):
    target_id: str | None


def each_target(name: str, *kinds: str) -> Applies:
    def applies(project: Project) -> Iterator[Target]:
        for index, target in enumerate(targets(project)):
            if not kinds or target.kind in kinds:
                key, shown = ("delivery", "targets", index), f"delivery.{target.id}.{name}"
                yield Target({"target_id": target.id}, key, name=shown)

    return applies


UNKNOWN = Code.failure("delivery_target_unknown", "No target has that id.")
MISSING = Code.failure(
    "delivery_artifact_missing", "The view, its receipt or an input does not exist."
)
MALFORMED = Code.failure(
    "delivery_evidence_invalid", "The receipt or the view cannot be read as one."
)
MISMATCH = Code.failure("delivery_evidence_mismatch", "The receipt describes other files or facts.")
NO_PROVENANCE = Code.failure("delivery_provenance_missing", "The view does not carry its metadata.")


@check(
    "delivery.evidence_matches",
    applies=each_target("evidence_matches"),
    planned="each delivery target",
    codes=[UNKNOWN, MISSING, MALFORMED, MISMATCH, NO_PROVENANCE],
    errors={NotAZip: MALFORMED, NoQgsDocument: MALFORMED},
)
def evidence_matches(project: Project, args: TargetArgs) -> Outcome:
    """A target's receipt has the digests of its view and inputs, and the view carries its metadata.

    Limits: an entry of the metadata is compared with the manifest's entry of the same name, if it
    has one. A hosted view is judged by its local copy.
    """
    if not (target := next((item for item in targets(project) if item.id == args.target_id), None)):
        return UNKNOWN.found(f"there is no delivery target {args.target_id!r}", fix="declare it")
    keys = [target.output or "", target.evidence or "", *target.inputs]
    paths = {key: project.document.outputs.get(key, Output()).path or "" for key in keys}
    unbuilt = (key for key, path in paths.items() if not (path and project.files(path)))
    if absent := [paths[key] or f"output {key!r}" for key in unbuilt]:
        return MISSING.found(f"missing: {listing(absent)}", fix="declare and build them")
    view, name = paths[keys[0]], paths[keys[1]]
    if not (receipt := _receipt(project, name)):
        message = f"{name} is not a JSON object with view_sha256 and metadata.{OUTPUTS}"
        return MALFORMED.found(message, fix=_REBUILD, where=[Place(name)])
    metadata = receipt["metadata"]
    problems = list(_stale(project, target, view, receipt))
    problems += [
        Problem(f"its {entry} is not the manifest's", Place(name))
        for entry in contradictions(project, target, metadata)
    ]
    if problems:
        return MISMATCH.listing(problems, fix=_REBUILD)
    if not (copies := list(embedded_metadata(project, view))):
        return NO_PROVENANCE.found(
            f"{view} does not embed its metadata as JSON", fix=_REBUILD, where=[Place(view)]
        )
    if any(copy != metadata for copy in copies):
        return MISMATCH.found(
            f"{view} embeds other metadata than {name} has", fix=_REBUILD, where=[Place(view)]
        )
    return passed(f"{name} fits {view} and {plural(len(metadata[OUTPUTS]), 'output')}")


def _receipt(project: Project, name: str) -> Json | None:
    try:
        receipt = read_json(project.file(name))
        digest = parse_digest(receipt["view_sha256"])
        is_sound = digest and isinstance(receipt["metadata"][OUTPUTS], dict)
    except (ValueError, KeyError, TypeError):
        return None
    return dict(receipt) if is_sound else None


def _stale(project: Project, target: DeliveryTarget, view: str, receipt: Json) -> Iterator[Problem]:
    if parse_digest(receipt["view_sha256"]) != project.digest(view):
        yield Problem(f"{view} has changed since its receipt was written", Place(view))
    stated = receipt["metadata"][OUTPUTS]
    for key in dict.fromkeys([*target.inputs, *stated]):
        path = project.document.outputs.get(key, Output()).path or ""
        is_file = project.is_file(path)
        digest = project.digest(path) if is_file else project.set_digest(project.files(path))
        if parse_digest(stated.get(key)) != digest:
            text = f"the receipt lacks the present digest of output {key}"
            yield Problem(text, Place(path or view))

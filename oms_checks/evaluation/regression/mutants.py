"""Plant defects in copies of a user's project, and list which of them its report would notice."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import cast

from oms_checks.authoring.suggest import key_column
from oms_checks.core import progress
from oms_checks.core.errors import OmsError
from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.regression import MutantRecord, MutantsReport
from oms_checks.core.status import Status
from oms_checks.core.text import listing
from oms_checks.datasets import arrays
from oms_checks.evaluation.regression import advice, copies, defects, raster_defects
from oms_checks.evaluation.regression.defects import Defect, NotApplicable
from oms_checks.evaluation.regression.observing import Observation, observe
from oms_checks.evaluation.regression.raster_defects import RasterDefect
from oms_checks.evaluation.regression.scenario import Scope
from oms_checks.execution.workspace import empty_workspace
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.project.outputs import OutputKind, outputs_of_kind

MOST_COLUMNS = 6  # of each layer, for each defect
# These compare a layer with what its pipeline wrote down about it. A pipeline that made the
# mistake would have written that down too, so their findings would be false comfort.
_COPIES = (
    "tables.downloads_consistent",
    "delivery.evidence_matches",
    "findings.artifact_matches",
    "integration.evidence_matches",
)
_FIGURES = ("evidence_mismatch", "evidence_doubtful", "bbox_metadata_mismatch")
_RERUN = Scope.model_validate({"with": ["rerun"], "only": ["rerun"]})


@dataclass(frozen=True)
class Mutant:
    name: str
    layer: Address
    make: Callable[[], Defect | RasterDefect]
    column: str | None = None
    repinned: bool = False
    rebuilt: bool = False

    @property
    def is_source(self) -> bool:
        return self.name.startswith("sources.")


def mutate(
    original: Project, only: Sequence[str], *, rerun: bool, python: str | None
) -> MutantsReport:
    python = python or copies.own_python(original)
    with empty_workspace() as root:
        project = Project(copies.copy_project(original.manifest_path, root / "control"))
        planned = _select_mutants(list(_mutants(project, rerun)), only)
        scopes = [Scope(), _RERUN] if rerun else [Scope()]
        control = [x for scope in scopes for x in observe(project.manifest_path, scope, python)]
        _require_healthy(control)
        known, results = {seen.identity for seen in control}, []
        for number, mutant in enumerate(planned):
            progress.count(number, len(planned), "mutants")
            results.append(_try_mutant(project, mutant, root / "mutant", scopes, python, known))
    record: MutantsReport = {
        "schema": "oms-mutants/v1",
        "project_file": str(original.manifest_path),
        "rerun": rerun,
        "already": [seen.to_json() for seen in control if seen.code],
        "mutants": results,
        "left_alone": [] if only else _left_alone(original),
    }
    return cast(MutantsReport, original.redactor.document(jsonable(record)))


def _require_healthy(control: list[Observation]) -> None:
    if failed := [seen.name for seen in control if seen.status is Status.FAILED]:
        raise OmsError(
            f"a copy of the project fails {listing(dict.fromkeys(failed), most=3)} as it is, "
            "so a defect could not be told from that",
            fix="mend what `oms verify` reports first",
        )


def _select_mutants(mutants: list[Mutant], only: Sequence[str]) -> list[Mutant]:
    def fits(mutant: Mutant, pattern: str) -> bool:
        target, _, defect = mutant.name.rpartition("/")
        names = (mutant.name, target, mutant.layer.key, defect.partition(":")[0])
        return any(name == pattern or fnmatchcase(name, pattern) for name in names)

    if not mutants:
        raise OmsError("no source or output has rows that we read", fix="see `oms describe`")
    if unmatched := [name for name in only if not any(fits(item, name) for item in mutants)]:
        fix = f"name an output, a source, a defect, or a mutant such as {mutants[0].name}"
        raise OmsError(f"no mutant matches {listing(unmatched)}", fix=fix)
    return [item for item in mutants if not only or any(fits(item, name) for name in only)]


def _mutants(project: Project, rerun: bool) -> Iterator[Mutant]:
    for layer in addresses.output_layers(project):
        label = f"outputs.{layer.key}" + ("" if layer.alone else f":{layer.layer.name}")
        moves = (defects.shift, defects.swap_axes) if layer.is_vector else ()
        for make in (defects.drop, defects.duplicate, *moves):
            yield Mutant(f"{label}/{make.__name__}", layer, partial(make, layer))
        labels, measures = _columns(project, layer)
        for make, names in ((defects.relabel, labels), (defects.scale, measures)):
            for name in names[:MOST_COLUMNS]:
                title = f"{label}/{make.__name__}:{name}"
                yield Mutant(title, layer, partial(make, layer, name), name)
    for raster in addresses.output_rasters(project):
        for name in raster_defects.DEFECTS:
            spoil = partial(raster_defects.defect, raster, name)
            yield Mutant(f"outputs.{raster.key}/{name}", raster, spoil)
    for key in project.document.sources:
        if source := addresses.source_data(project, key):
            drop: Callable[[], Defect | RasterDefect] = partial(defects.drop, source)
            if source.is_raster:
                drop = partial(raster_defects.defect, source, "overwrite")
            yield Mutant(f"sources.{key}/tamper", source, drop)
            yield Mutant(f"sources.{key}/repin_after_run", source, drop, repinned=True)
            if rerun:
                yield Mutant(f"sources.{key}/repin_and_rebuild", source, drop, None, True, True)


def _columns(project: Project, layer: Address) -> tuple[list[str], list[str]]:
    """Those that name or class a feature, and those that measure it. Added ones come first."""
    key = key_column(project, layer)
    sources = (addresses.source_layer(project, name) for name in project.document.sources)
    carried = {name for source in sources if source for name in source.columns}
    labels: list[str] = []
    measures: list[str] = []
    for field in sorted(layer.layer.schema, key=lambda x: (x.name != key, x.name in carried)):
        is_id = field.name == key or field.name.lower().rpartition("_")[2] in ("id", "code", "key")
        is_number = arrays.is_numeric(field.type)
        if field.name != layer.layer.row_id and (is_number or arrays.is_text(field.type)):
            group = measures if is_number and not is_id else labels
            group.append(field.name)
    return labels, measures


def _try_mutant(
    project: Project,
    mutant: Mutant,
    folder: Path,
    scopes: list[Scope],
    python: str | None,
    known: set[tuple[str, str, str | None]],
) -> MutantRecord:
    entry: MutantRecord = {
        "mutant": mutant.name,
        "file": mutant.layer.path,
        "caught_by": [],
        "advice": [],
        "what": "",
        "outcome": "not_tried",
    }
    try:
        defect = mutant.make()
        manifest = copies.copy_project(project.manifest_path, folder)
        _plant(manifest, mutant, defect, python)
    except OmsError as error:
        if isinstance(error, NotApplicable):
            entry["outcome"] = "not_applicable"
        return entry | {"what": str(error)}
    entry["what"] = defect.what
    if mutant.repinned:
        entry["what"] += f", the pin renewed and {'the' if mutant.rebuilt else 'no'} output rebuilt"
    for scope in scopes:
        if caught := [x for x in observe(manifest, scope, python) if _catches(x, known)]:
            return entry | {"outcome": "caught", "caught_by": [x.to_json() for x in caught]}
    if mutant.is_source:
        found = advice.for_source(mutant.layer, mutant.repinned, _RERUN in scopes)
    elif isinstance(defect, RasterDefect):
        found = advice.for_raster()
    else:
        trial = advice.Trial(project, manifest, mutant.layer, mutant.column, defect.row)
        found = advice.for_output(trial, _RERUN in scopes)
    return entry | {"outcome": "survived", "advice": list(found)}


def _plant(
    manifest: Path, mutant: Mutant, defect: Defect | RasterDefect, python: str | None
) -> None:
    layer, copy = mutant.layer, Project(manifest)
    opened = copy.document.sources[layer.key].opened_as if mutant.is_source else None
    for path in filter(None, {layer.path, opened}):
        if isinstance(defect, RasterDefect):
            raster_defects.plant(copy.file(path), defect)
            continue
        name = layer.layer.name if path == layer.path or not layer.alone else None
        defects.plant(copy, path, {name or copy.dataset(path).layers[0].name: defect.edit})
    if mutant.repinned:
        copies.repin(Project(manifest))
    if mutant.rebuilt:
        copies.run_pipeline(manifest, python)
    copies.rehash(Project(manifest))


def _catches(seen: Observation, known: set[tuple[str, str, str | None]]) -> bool:
    is_bookkeeping = seen.check in _COPIES or seen.code in _FIGURES
    return seen.is_alarm and seen.identity not in known and not is_bookkeeping


def _left_alone(project: Project) -> list[str]:
    """The sources and data outputs in which we read no layer."""
    read = {layer.key for layer in addresses.output_data(project)}
    outputs = outputs_of_kind(
        project, OutputKind.VECTOR, OutputKind.TABLE, OutputKind.RASTER, OutputKind.UNSUPPORTED
    )
    sources = (k for k in project.document.sources if not addresses.source_data(project, k))
    return [*(f"outputs.{k}" for k in outputs if k not in read), *(f"sources.{k}" for k in sources)]

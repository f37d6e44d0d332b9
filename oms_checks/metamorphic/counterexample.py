"""Save a shrunk failure as layers with an `oms-counterexample/v1` record, and replay it."""

import re
import shlex
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Final

import numpy as np
from pydantic import BaseModel, NonNegativeInt, ValidationError

from oms_checks import __version__
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, read_limited
from oms_checks.core.findings import Json, Outcome
from oms_checks.core.jsonable import jsonable
from oms_checks.core.paths import is_within
from oms_checks.core.records.runs import Counterexample, CounterexampleSummary, KeptRows
from oms_checks.metamorphic import declarations
from oms_checks.metamorphic.case import RelationCase
from oms_checks.metamorphic.experiment import Variant, design, part
from oms_checks.metamorphic.lab import lab_for, write_sources
from oms_checks.metamorphic.settings import RelationSettings
from oms_checks.metamorphic.shrinking import Shrunk
from oms_checks.metamorphic.trial import on_subset, require_originals
from oms_checks.project.folder import IMMUTABLE_FOLDERS, Project

SCHEMA: Final = "oms-counterexample/v1"
RECORD = "counterexample.json"


class _Layer(BaseModel):
    path: str
    layer: str
    sha256: str
    rows: list[NonNegativeInt]


class Record(BaseModel):
    relation_id: str
    replay: str = ""
    seed: int
    layers: list[_Layer]


def save(case: RelationCase, shrunk: Shrunk, below: Path) -> CounterexampleSummary:
    """Write the counterexample, in place of an earlier one of this relation, and describe it."""
    project, relation = case.project, case.relation
    name = re.sub(r"[^\w-]+", "_", project.document.project.id or project.root.name)[:80]
    folder = below.resolve() / name / str(relation.id)
    if any(is_within(str(folder), str(project.root / item)) for item in IMMUTABLE_FOLDERS):
        raise OmsError(f"{folder} is among the project's sources", fix="name another --shrink-dir")
    if folder.exists() and not (folder / RECORD).is_file():
        fix = "move it, or name another --shrink-dir"
        raise OmsError(f"{folder} holds something else", fix=fix)
    control, *variants = (v.keeping(shrunk.kept) for v in (Variant(), *shrunk.experiment.variants))
    summary: CounterexampleSummary = {
        "features": sum(map(len, shrunk.kept.values())),
        "seed": relation.seed,
        "trials": shrunk.trials,
        "finished": shrunk.finished,
        "folder": str(folder),
        "files": [str(folder / "reduced" / path) for path in control.paths],
        "replay": shlex.join(["oms", "replay", str(folder), str(project.manifest_path)]),
    }
    layers: list[KeptRows] = [
        {"path": path, "layer": layer, "sha256": _digest(project, path), "rows": rows.tolist()}
        for (path, layer), rows in shrunk.kept.items()
    ]
    record: Counterexample = {
        "schema": SCHEMA,
        "verifier": __version__,
        "relation_id": str(relation.id),
        "relation": str(relation.relation),
        "code": str(shrunk.outcome.code),
        "message": project.redactor.text(shrunk.outcome.message),
        **summary,
        "layers": layers,
    }
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as staging:
        draft = Path(staging, "new")
        write_sources(project, control, draft / "reduced")
        for number, variant in enumerate(variants, 1):
            write_sources(project, variant, draft / f"variant-{number}")
        (draft / RECORD).write_bytes(json_bytes(record))
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    return summary


def replay(project: Project, folder: Path, settings: RelationSettings) -> Outcome:
    """Run the project's present code on a counterexample's rows."""
    record = read(folder)
    declared = project.document.validation.metamorphic[_index(project, record)]
    case = RelationCase(project, declared.model_copy(update={"seed": record.seed}))
    experiment = design(case)
    sizes = {part(layer): layer.layer.count_rows() for layer in experiment.subjects}
    for item in record.layers:
        if max(item.rows, default=0) >= sizes.get((item.path, item.layer), 0):
            raise _other_source(item.path)
    kept = {(item.path, item.layer): np.array(item.rows, np.int64) for item in record.layers}
    with lab_for(project, settings) as lab:
        try:
            outcome = on_subset(lab, case, experiment, kept, case.relation.limits.timeout_s)
        finally:
            require_originals(lab)
    samples = [item | {"row": None} for item in outcome.data.get("samples", [])]
    return replace(outcome, data={"relation_id": record.relation_id, "samples": samples})


def declaration(project: Project, record: Record) -> Json:
    """The manifest's entry for the relation, with the seed that broke it."""
    entry = project.manifest.raw["validation"]["metamorphic"][_index(project, record)]
    return {**jsonable(entry), "seed": record.seed}


def project_of(folder: Path) -> Path:
    """The manifest that a counterexample was found with."""
    words = shlex.split(read(folder).replay)
    if not (words and Path(words[-1]).is_file()):
        raise OmsError(f"the project of {folder} has moved", fix="name it with --project")
    return Path(words[-1])


def _index(project: Project, record: Record) -> int:
    """Where the relation is declared. Raises unless the counterexample fits this project."""
    declared = project.document.validation.metamorphic
    index = next((n for n, item in enumerate(declared) if item.id == record.relation_id), None)
    if index is None:
        message = f"{project.manifest_path} declares no relation {record.relation_id!r}"
        raise OmsError(message, fix="name the project that the counterexample came from")
    if problems := declarations.problems(project, index):
        raise OmsError(problems[0].text, fix="correct the declaration")
    for item in record.layers:
        if not project.is_file(item.path) or _digest(project, item.path) != item.sha256:
            raise _other_source(item.path)
    return index


def _other_source(path: str) -> OmsError:
    fix = "shrink it again: oms verify --shrink"
    return OmsError(f"{path} is not the source that was shrunk", fix=fix)


def _digest(project: Project, path: str) -> str:
    return project.set_digest(project.parts(path))


def read(folder: Path) -> Record:
    path = folder / RECORD if folder.is_dir() else folder
    fix = "give a folder that `oms verify --shrink` wrote"
    if not path.is_file():
        raise OmsError(f"there is no counterexample at {folder}", fix=fix)
    try:
        return Record.model_validate_json(read_limited(path))
    except ValidationError:
        raise OmsError(f"{path} is not an {SCHEMA} record", fix=fix) from None

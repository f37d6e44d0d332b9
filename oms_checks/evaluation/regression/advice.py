"""What a project could declare, or ask for, to catch a defect that it missed.

A declaration is proposed only after it has passed on the project and failed on the mutant. The
figure that an expectation is tried with is not shown: it has to come from somewhere else.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from oms_checks.authoring.suggest import key_column, unverified_expectation
from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.regression import Advice
from oms_checks.core.secrets import is_secret_name
from oms_checks.core.status import Status
from oms_checks.core.text import IDENTIFIER
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.verify.by_name import run_check

_RERUN: Advice = {
    "kind": "rerun",
    "command": "oms verify . --rerun",
    "text": "a clean rerun, which would rebuild the file without the defect",
}
_MOST_FIELDS = 12


@dataclass(frozen=True)
class Trial:
    project: Project
    mutant: Path
    layer: Address
    column: str | None  # the one that the defect changed
    row: int | None  # one that it changed

    @cached_property
    def key(self) -> str | None:
        name = key_column(self.project, self.layer)
        return None if name and is_secret_name(name) else name  # its value would be shown

    def tells_apart(self, check: str, args: Json) -> bool:
        given = {"path": self.layer.path, **args}
        wanted = ((self.project.manifest_path, Status.PASSED), (self.mutant, Status.FAILED))
        return all(run_check(check, at, given)["status"] == status for at, status in wanted)


def for_output(trial: Trial, was_rerun: bool) -> Iterator[Advice]:
    declared = [*islice(_invariants(trial), 1), *islice(_expectations(trial), 1)]
    yield from declared
    if not declared:
        yield {"kind": "reviewer", "text": f"a reviewer's eye, since {_why_nothing(trial)}"}
    if not was_rerun:
        yield _RERUN
    else:
        text = "a rerun that can compare this output; see what `oms verify --rerun` says of it"
        yield _RERUN | {"text": text}


def for_raster() -> Iterator[Advice]:
    yield {"kind": "reviewer", "text": "steps that we can replay; see `oms explain steps`"}
    yield _RERUN


def _why_nothing(trial: Trial) -> str:
    if not trial.layer.alone:
        return "no expectation can name one layer of several; give it a file of its own"
    if trial.column and not IDENTIFIER.fullmatch(trial.column):
        return "an expectation needs a column named in ASCII letters, digits and _"
    if trial.column:
        return "no expectation can tell these rows apart without a key and another column"
    return "no expectation is about position; declare the step that makes it in words we recompute"


def for_source(layer: Address, repinned: bool, was_rerun: bool) -> Iterator[Advice]:
    if not repinned:
        text = f"a local_snapshot pin of {layer.path}, which any changed byte breaks"
        yield {"kind": "pin", "text": text}
    if not was_rerun:
        yield _RERUN | {"text": "a clean rerun, if that row reaches an output"}
    text = "any attested expectation, since it lapses when an input changes"
    yield {"kind": "expectation", "text": text, "command": "oms suggest ."}


def _invariants(trial: Trial) -> Iterator[Advice]:
    project, name = trial.project, trial.column
    ideas: list[tuple[str, Json, Json]] = []
    for key in project.document.sources:
        ideas.append(("geodata.keeps_source_rows", {"source": key}, {"keeps_rows_of": key}))
        if name and (source := addresses.source_layer(project, key)) and source.has(name):
            args = {"field": name, "source": key}
            ideas.append(("geodata.conserves_field", args, {"conserves": [args]}))
    if trial.key:
        ideas.append(("geodata.key_is_unique", {"key": [trial.key]}, {"unique_key": trial.key}))
    for check, args, entry in ideas:
        if trial.tells_apart(check, args):
            at = f"outputs.{trial.layer.key}.invariants"
            text = "an invariant, which needs no outside figure"
            yield {"kind": "invariant", "text": text, "check": check, "at": at, "entry": entry}


def _expectations(trial: Trial) -> Iterator[Advice]:
    for label, check, args, answer in _claims(trial):
        if trial.tells_apart(check, args | answer):
            entry = unverified_expectation(trial.layer, label, check, args)
            yield {
                "kind": "expectation",
                "text": "an expectation, once it is attested against an independent figure",
                "check": check,
                "at": "validation.expectations",
                "entry": entry,
                "command": f"oms attest {entry['id']}",
            }


def _claims(trial: Trial) -> Iterator[tuple[str, str, Json, Json]]:
    """Each with a label, its check, its arguments, and the answer that the project has now."""
    layer, key, row = trial.layer, trial.key, trial.row
    yield "rows", "geodata.row_count", {}, {"equals": layer.layer.count_rows()}
    if not trial.column:
        return
    values = layer.layer.read_column(trial.column).to_pylist()
    total = sum(x for x in values if isinstance(x, int | float) and x == x)
    if total and trial.column != key and IDENTIFIER.fullmatch(trial.column):
        answer = {"equals": total, "tolerance": abs(total) * 1e-6}
        args: Json = {"field": trial.column, "tolerance": 0 if isinstance(total, int) else "TODO"}
        yield f"{trial.column}-total", "geodata.field_sum", args, answer
    if key and row is not None:
        others = [name for name in layer.columns if name not in (key, layer.layer.row_id)]
        names = others[:_MOST_FIELDS] if trial.column == key else [trial.column]
        for name in filter(IDENTIFIER.fullmatch, names):
            feature = jsonable(layer.layer.read_column(key)[row].as_py())
            value = jsonable(layer.layer.read_column(name)[row].as_py())
            args = {"id_field": key, "id": feature, "field": name}
            yield f"{name}-of-one", "geodata.feature_field_equals", args, {"equals": value}

"""The declared metamorphic relations are well formed, and hold."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from oms_checks.checks.registry import Args, Request, Target, check, when
from oms_checks.checks.rerun.outputs import UNCOMPARABLE
from oms_checks.checks.shared import Delegated
from oms_checks.core.errors import CannotRewrite, DatasetUnreadable, OmsError, error_text
from oms_checks.core.findings import Code, Json, Outcome, passed
from oms_checks.core.records.runs import RelationEvidence
from oms_checks.core.status import EvidenceKind
from oms_checks.core.text import plural
from oms_checks.execution.command import RuntimeUnavailable, resolve_command
from oms_checks.execution.workspace import CannotPrepare
from oms_checks.manifest.rules import parameter_problems
from oms_checks.metamorphic import codes, errors
from oms_checks.metamorphic.declarations import KEY, problems
from oms_checks.project.folder import Project

if TYPE_CHECKING:
    from oms_checks.metamorphic.case import RelationCase
    from oms_checks.metamorphic.lab import Lab

NAME = "metamorphic.relation_holds"

INVALID = Code.failure("metamorphic_declaration_invalid", "A declaration is incomplete or wrong.")
NONE = Code.untested("metamorphic_undeclared", "No relation is declared.")
_CORRECT = "correct the declaration; `oms suggest` shows ones that suit this project"


@check(
    "metamorphic.declarations_valid",
    applies=when(lambda project: project.document.validation.metamorphic, *KEY),
    planned="a relation is declared",
    codes=[INVALID, NONE],
)
def declarations_valid(project: Project, args: Args) -> Outcome:
    """Each relation has its required keys, and names outputs and parameters that exist.

    Limits: nothing is run, so this says nothing about whether a relation holds.
    """
    declared = project.document.validation.metamorphic
    if not declared:
        return NONE.found("no relation is declared", fix="see `oms suggest`")
    if found := [item for index in range(len(declared)) for item in problems(project, index)]:
        return INVALID.listing(found, fix=_CORRECT)
    return passed(f"{plural(len(declared), 'relation')} declared, and well formed")


class RelationArgs(Args):
    id: str | None
    forbidden_fragments: tuple[str, ...] = ()


def each_relation(project: Project) -> Iterator[Target]:
    for index, relation in enumerate(project.document.validation.metamorphic):
        known = [name for name in relation.outputs if name in project.document.outputs]
        about = ("outputs", known[0]) if known else ()
        args: Json = {"id": relation.id, "forbidden_fragments": []}
        yield Target(args, (*KEY, index), about, f"metamorphic.{relation.id or index}")


UNDECLARED = Code.failure("metamorphic_relation_undeclared", "No relation has that id.")
PARAMETERS = Code.failure(
    "parameters_invalid", "The parameters that it varies are wrongly declared."
)
_UNMET = Code.untested(
    "precondition_unmet", "The relation does not apply to this data or these steps."
)
_ERRORS: dict[type[OmsError], Code] = {
    CannotPrepare: Code.failure(
        "variant_preparation_failed", "A copy of the project cannot be made."
    ),
    errors.VariantFailed: Code.failure(
        "variant_execution_failed", "The pipeline ended with an error."
    ),
    errors.SourceMutated: Code.failure(
        "original_source_mutated", "A run changed an original input."
    ),
    errors.OutputMissing: Code.failure("variant_output_missing", "A run did not write an output."),
    errors.Unmet: _UNMET,
    CannotRewrite: _UNMET,
    errors.NoEffect: Code.untested(
        "variant_had_no_effect", "The change did not reach the outputs."
    ),
    errors.BaselineMissing: Code.untested("baseline_missing", "An output has not been built."),
    errors.BaselineStale: Code.untested("baseline_stale", "An unchanged run gives other outputs."),
    errors.VariantTimeout: Code.untested("variant_timeout", "A run took longer than its limit."),
    RuntimeUnavailable: Code.untested(
        "runtime_unavailable", "This machine cannot run the pipeline."
    ),
    DatasetUnreadable: UNCOMPARABLE,
}


@check(
    NAME,
    applies=each_relation,
    planned="each relation",
    codes=[*codes.BROKEN, UNDECLARED, INVALID, PARAMETERS],
    kind=EvidenceKind.METAMORPHIC,
    needs=Request.RELATIONS,
    errors=_ERRORS,
)
async def relation_holds(project: Project, args: RelationArgs) -> Outcome:
    """When the inputs change, the outputs respond as declared. Reported as `metamorphic.<id>`.

    Why: it tests the analysis itself, and needs no known answer.

    Limits: it counts only under its preconditions, and a wrong analysis can satisfy it. The
    pipeline runs in copies of the project, with your permissions.
    """
    from oms_checks.metamorphic.case import RelationCase
    from oms_checks.metamorphic.lab import lab_for

    declared = project.document.validation.metamorphic
    index = next((n for n, item in enumerate(declared) if item.id == args.id), None)
    if index is None:
        return UNDECLARED.found(f"no relation has the id {args.id!r}", fix="declare it")
    relation = declared[index]
    evidence: Json = dict(
        RelationEvidence(
            schema="openmapstack-metamorphic/v1", id=relation.id, relation=relation.relation
        )
    )
    if found := problems(project, index):
        evidence["class"] = "invalid"
        return replace(INVALID.listing(found, fix=_CORRECT), evidence=evidence)
    varies = relation.parameter or relation.variant.parameters
    if varies and (found := parameter_problems(project.manifest)):
        return replace(PARAMETERS.listing(found, fix="correct them"), evidence=evidence)
    try:
        with lab_for(project) as lab:
            command = " ".join(resolve_command(project, lab.settings.python))
            if any(fragment and fragment in command for fragment in args.forbidden_fragments):
                raise CannotPrepare("the command holds a forbidden fragment", fix="remove it")
            outcome = await _decided(lab, RelationCase(project, relation), evidence)
    except OmsError as error:
        if isinstance(error, errors.NoEffect) and error.counts:
            evidence["counts"] = error.counts
        raise Delegated(error, NAME, evidence) from error
    counts = {"counts": outcome.data["counts"]} if "counts" in outcome.data else {}
    return replace(outcome, evidence=evidence | counts)


async def _decided(lab: "Lab", case: "RelationCase", evidence: Json) -> Outcome:
    from oms_checks.metamorphic import counterexample, shrinking, trial

    outcome, experiment = await trial.decide(lab, case, evidence)
    if not (outcome.code and lab.settings.shrink_to and experiment.subjects):
        return outcome
    shrunk = shrinking.shrink(lab, case, experiment, outcome)
    trial.require_originals(lab)
    try:
        saved: Mapping[str, object] = counterexample.save(case, shrunk, lab.settings.shrink_to)
    except (OmsError, OSError) as error:  # the relation is broken all the same
        saved = {"error": error_text(error)}
    return replace(outcome, data={**outcome.data, "counterexample": saved})

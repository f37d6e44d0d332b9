"""A column can identify a dataset's rows. These run only by name."""

from typing import TYPE_CHECKING

from oms_checks.checks.registry import check
from oms_checks.checks.shared import EMPTY, FIND_THE_JOIN, PathArgs
from oms_checks.core.findings import Code, Outcome, most_urgent, passed
from oms_checks.core.text import plural
from oms_checks.project.folder import Project

if TYPE_CHECKING:
    from oms_checks.datasets.measures import Offenders

REPEATED = Code.failure("duplicate_ids", "Two rows have one id.")
NULL = Code.failure("null_ids", "A row has no id.")


class IdArgs(PathArgs):
    id_field: str


@check("geodata.no_duplicate_ids", applies=None, codes=[REPEATED, EMPTY], manifest=False)
async def no_duplicate_ids(project: Project, args: IdArgs) -> Outcome:
    """No value of the column repeats, within any layer that has it. Nulls are not values."""
    return await _judged(project, args, REPEATED)


@check("geodata.no_null_ids", applies=None, codes=[NULL, EMPTY], manifest=False)
async def no_null_ids(project: Project, args: IdArgs) -> Outcome:
    """The column is never null, in any layer that has it."""
    return await _judged(project, args, NULL)


async def _judged(project: Project, args: IdArgs, code: Code) -> Outcome:
    from oms_checks.datasets.keyed import ids

    dataset = project.dataset(args.path)
    dataset.layer_with(args.id_field)
    outcomes = []
    for layer in (layer for layer in dataset.layers if layer.spelling(args.id_field)):
        if (found := await project.scanner.measure(layer, ids(args.id_field))).chunks:
            rows = found.blank if code is NULL else found.repeats(layer.name)
            outcomes.append(_outcome(args, code, rows))
    return most_urgent(outcomes or [EMPTY.found(f"{args.path} has no rows", fix=None)])


def _outcome(args: IdArgs, code: Code, rows: "Offenders") -> Outcome:
    state = "null" if code is NULL else "repeated"
    if not rows:
        return passed(f"{args.id_field} is never {state} in {args.path}")
    message = f"{args.id_field} is {state} in {plural(rows.count, 'row')}"
    return code.found(message, fix=FIND_THE_JOIN, where=args.where, samples=rows.samples)

"""Look for the rule behind each part of an output that replay did not cover, and for near fits."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from oms_checks.checks.differential.replay import NOTHING, assess_output
from oms_checks.checks.registry import Target, check
from oms_checks.checks.shared import LayerArgs, layer_target
from oms_checks.core.findings import Code, Json, Outcome, passed
from oms_checks.core.text import listing
from oms_checks.project.folder import Project
from oms_checks.steps.products import Product, product_at, products

if TYPE_CHECKING:
    from oms_checks.steps.assessment.coverage import Cover
    from oms_checks.steps.explanation.findings import Explanation

_MEANINGS = {
    "values_break_rule": "A column breaks a rule in a few rows, or one that its name or step says.",
    "values_on_other_rows": "A column has a rule's values, but on other rows.",
    "unit_contradicted": "A measure is not in the unit that its name says, or is distorted.",
    "measured_before_cutting": "An area or length is that of the shape before it was cut.",
    "not_the_nearest": "A row names a feature, or has a distance, that is not the nearest.",
    "not_shared_by_size": "A feature that crosses zones is not shared among them by size.",
    "mean_of_rates": "A group's rate is the plain mean of its members' rates.",
    "ratio_inverted": "A ratio is the other way round from what its name says.",
    "count_constant": "A count is the same in every row, and the features are not.",
    "nodata_in_values": "A nodata marker or an infinity is among the values, or went into them.",
    "scale_not_applied": "A raster's values were used without its scale and offset.",
    "shapes_break_rule": "The buffers have one width, except in a few rows.",
    "shapes_on_other_rows": "The shapes are the expected ones, but on other rows.",
    "shapes_moved": "The shapes are the expected ones, but all moved by one offset.",
    "buffer_distorted": "The buffers were drawn in degrees or on a Mercator map.",
    "outputs_disagree": "Two outputs give one key different values in one column.",
    "total_inflated": "An amount adds up to more than it does in its source.",
    "share_out_of_range": "A share lies outside 0 to 100%.",
    "outside_raster_range": "A mean, minimum or maximum lies outside its raster's range.",
    "route_too_short": "A route is shorter than the straight line.",
    "rows_repeated": "Rows are the same in every column and in their shape.",
    "source_without_effect": "The only output is one source unchanged, and another was read.",
}
CODES = {name: Code.warning(name, meaning) for name, meaning in _MEANINGS.items()}
CUT_SHORT = Code.untested("search_cut_short", "The search used up its budget.")


def each_output_with_gaps(project: Project) -> Iterator[Target]:
    return (layer_target(item.address) for item in products(project) if item.may_have_gaps)


async def _explanation(project: Project, product: Product) -> "Explanation":
    from oms_checks.steps.explanation.search import explanation_of

    return await explanation_of(project, product)


async def with_explanation(
    project: Project, product: Product, covers: list["Cover"]
) -> list["Cover"]:
    """Replay's covers, with a source or a rule for each unchecked part that has one."""
    if not product.may_have_gaps or all(item.is_checked for item in covers):
        return covers
    found = {(x.kind, x.name): x for x in (await _explanation(project, product)).covers}
    return [found.get((x.kind, x.name), x) if x.basis == "unchecked" else x for x in covers]


@check(
    "differential.values_explained",
    applies=each_output_with_gaps,
    planned="each output with a column that no step names, or a step that is drafted or unknown",
    codes=[*CODES.values(), CUT_SHORT, NOTHING],
)
async def values_explained(project: Project, args: LayerArgs) -> Outcome:
    """The parts that replay left unchecked show no sign of a mistake.

    Why: an adopted script has no steps that we can replay, and its mistakes still leave a pattern.

    We find the source of the output's rows, and try a fixed list of rules on each column. We warn
    of a column that almost fits a rule, or has impossible values. We run none of the project's
    code.

    Limits: a pass is no evidence that the answer is right. A rule that fits may not be the one that
    was meant, so its column is `explained` and does not count as checked. If no rule fits a column,
    we do not warn.
    """
    where = args.where
    if not (product := product_at(project, args.path, args.layer)):
        message = f"no step gives layer {args.layer} of {args.path}"
        return NOTHING.found(message, fix="name an output and its layer", where=where)
    if all(item.is_checked for item in (await assess_output(project, product)).covers):
        return passed(f"replay left nothing in {product.address} to explain")
    found = await _explanation(project, product)
    data: Json = {"unexplained": found.unexplained, "cut_short": found.ran_out}
    if found.suspicions:
        first = found.suspicions[0]
        message = f"in {product.address}, " + ". Also, ".join(x.message for x in found.suspicions)
        each = [{"code": x.code, "part": x.part, "rows": x.rows} for x in found.suspicions]
        data |= {"suspicions": each, "rows": first.rows, "samples": first.samples}
        if found.ran_out:
            message += "; the search then used up its budget"
        return CODES[first.code].found(message, fix=first.fix, where=where, **data)
    if found.ran_out:
        message = (
            f"in {product.address}, the search used up its budget before every rule was tried "
            f"on {listing(found.unexplained)}"
        )
        fix = "declare the steps that make them, so that they are replayed"
        return CUT_SHORT.found(message, fix=fix, where=where, **data)
    said = []
    if found.covers:
        said.append(f"found the rule behind {listing(x.name for x in found.covers)}")
    if found.unexplained:
        said.append(f"found none for {listing(found.unexplained)}")
    message = f"no likely fault in {product.address}"
    return passed(f"{message}; we {' and '.join(said)}" if said else message, **data)

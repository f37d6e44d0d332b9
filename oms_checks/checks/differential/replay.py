"""Compare each output with our replay of its declared steps, without running the project's code.

`oms_checks.steps` makes one comparison for each layer of an output. These checks are its views.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from oms_checks.checks.registry import Args, Function, Target, check, when
from oms_checks.checks.shared import LayerArgs, layer_target
from oms_checks.core.errors import (
    ColumnMissing,
    ColumnUnusable,
    ExpressionRefused,
    LimitExceeded,
    OmsError,
)
from oms_checks.core.findings import Code, Json, Outcome, Place, Problem, passed
from oms_checks.core.records.reports import SkippedStep
from oms_checks.core.text import did_you_mean, listing, plural
from oms_checks.manifest.processing import LANGUAGE
from oms_checks.project.folder import Project
from oms_checks.project.lineage import STEPS
from oms_checks.steps.graph import Node, graph_of
from oms_checks.steps.products import Product, product_at, products
from oms_checks.steps.views import StepCheck, planned_views, recomputed_steps

if TYPE_CHECKING:
    from oms_checks.steps.assessment.assessment import Assessment
    from oms_checks.steps.assessment.coverage import Cover
    from oms_checks.steps.assessment.fault import Fault

_MEANINGS = {
    "measure_disagrees": "An area or length is not that of the geometry.",
    "distance_disagrees": "A distance is not that to the nearest target.",
    "distance_limit_exceeded": "A feature is farther away than the limit.",
    "buffer_width_disagrees": "A shape is not the buffer that the step gives.",
    "filter_violated": "A row does not meet the filter.",
    "attribute_changed": "A value is not the source's, and no step changes it.",
    "geometry_changed": "A shape is not the source's, or not what the step gives.",
    "key_not_in_source": "A row's key is not in the source.",
    "features_missing": "Rows that the steps give are absent.",
    "features_unexpected": "Rows that the steps do not give are present.",
    "rows_multiplied": "A row is in the output more than once.",
    "order_disagrees": "The rows are not in the declared order.",
    "total_not_conserved": "A total is not the one that the step gives.",
    "count_disagrees": "A zone's count is not that of the features in it.",
    "join_mostly_unmatched": "A joined column is mostly null.",
    "join_disagrees": "A row does not have the values of its match.",
    "value_disagrees": "A value is not the one that the step gives.",
    "grid_disagrees": "A raster's cells do not lie where the step puts them.",
    "column_missing": "A column that a step declares is not in the output.",
    "column_unexpected": "A column that a step drops is still in the output.",
}
# Under `oms-steps/v1` the steps are a specification, so a proven disagreement fails.
WARNINGS = {name: Code.warning(name, meaning) for name, meaning in _MEANINGS.items()}
WARNINGS["double_counted"] = Code.warning(
    "double_counted", "Something counts in more than one zone."
)
FAILURES = {name: Code.failure(name, f"The same, under `{LANGUAGE}`.") for name in _MEANINGS}
NOTHING = Code.untested("nothing_to_recompute", "The output does not show this step.")
FOLLOWS = Code.untested("earlier_step_differs", "Another fault hides this step's work.")
# The codes that each view may report.
CODES = {
    StepCheck.MEASURE: "measure_disagrees column_missing",
    StepCheck.DISTANCE: "distance_disagrees distance_limit_exceeded measure_disagrees "
    "join_disagrees join_mostly_unmatched features_missing rows_multiplied column_missing",
    StepCheck.BUFFER: "buffer_width_disagrees",
    StepCheck.FILTER: "filter_violated",
    StepCheck.JOIN: "join_mostly_unmatched join_disagrees geometry_changed features_missing "
    "rows_multiplied column_missing",
    StepCheck.TOTALS: "total_not_conserved double_counted count_disagrees value_disagrees "
    "geometry_changed join_disagrees measure_disagrees column_missing",
    StepCheck.COMPUTED: "value_disagrees geometry_changed measure_disagrees column_missing",
    StepCheck.RASTER: "value_disagrees grid_disagrees geometry_changed column_missing",
    StepCheck.NETWORK: "distance_disagrees geometry_changed join_disagrees join_mostly_unmatched "
    "features_missing rows_multiplied column_missing",
    StepCheck.CARRIED: "key_not_in_source geometry_changed attribute_changed column_missing",
    StepCheck.ROWS: "features_missing features_unexpected rows_multiplied order_disagrees",
}


def codes_named(*names: str) -> list[Code]:
    return [kind[name] for name in names for kind in (WARNINGS, FAILURES) if name in kind]


class StepArgs(LayerArgs):
    step: str


def view(which: StepCheck, planned: str) -> Callable[[Function], Function]:
    def applies(project: Project) -> Iterator[Target]:
        for product in products(project):
            for view, node in planned_views(product):
                if view is which:
                    yield layer_target(product.address, node)

    return check(
        f"differential.{which}",
        applies=applies,
        planned=planned,
        codes=[*codes_named(*CODES[which].split()), NOTHING, FOLLOWS],
    )


async def assess_output(project: Project, product: Product) -> "Assessment":
    from oms_checks.steps.assessment.outputs import assess

    return await assess(project, product)


def speaker(product: Product, fault: "Fault") -> tuple[StepCheck, Node] | None:
    """The planned check that reports a fault. With none, `differential.output_covered` does."""
    node = product.origin.node if fault.view in (StepCheck.ROWS, StepCheck.CARRIED) else fault.node
    if node and fault.code in CODES[fault.view].split():
        return (fault.view, node) if (fault.view, node) in planned_views(product) else None
    return None


def outcome_of_faults(product: Product, faults: list["Fault"]) -> Outcome:
    """One finding. A proven fault comes first, and the others follow in its message."""
    first, *others = sorted(faults, key=lambda x: (not x.is_proof, x.code != "key_not_in_source"))
    codes = FAILURES if first.is_proof and product.graph.is_strict else WARNINGS
    manifest = product.graph.project.manifest
    blamed = product.graph.named(first.data.get("earliest_step")) or first.node
    where = [Place(product.address.path), *([manifest.place(*blamed.key)] if blamed else [])]
    message = ". Also, ".join(fault.message for fault in (first, *others))
    step = {"step": first.node.name} if first.node else {}
    return codes[first.code].found(message, fix=first.fix, where=where, **step, **first.data)


async def _outcome(project: Project, args: StepArgs, which: StepCheck) -> Outcome:
    product, node = product_at(project, args.path, args.layer), graph_of(project).named(args.step)
    if not (product and node and node in product.nodes):
        message = f"step {args.step} does not lead to layer {args.layer} of {args.path}"
        return NOTHING.found(message, fix="name an output, its layer and one of its steps")
    found = await assess_output(project, product)
    if faults := [x for x in found.faults if speaker(product, x) == (which, node)]:
        return outcome_of_faults(product, faults)
    covers = [item for item in found.covers if _speaks_for(which, node, item)]
    checked, rows = [item for item in covers if item.is_checked], found.covers[0]
    if which in (StepCheck.ROWS, StepCheck.CARRIED) or checked:
        is_doubted = not all(item.agrees for item in checked)
        is_seen = bool(checked) or (which is StepCheck.CARRIED and rows.is_checked)
    elif which is StepCheck.FILTER and rows.is_checked and not found.surplus:
        is_doubted, is_seen = False, True
    else:
        is_doubted = node in found.doubted and node not in found.seen
        is_seen = node in found.seen or (rows.is_checked and not node.writes)
    where = args.where
    if is_doubted and found.faults:
        message = f"another finding about {product.address} hides whether the step was done right"
        where.append(project.manifest.place("outputs", product.address.key))
        return FOLLOWS.found(message, fix="mend that one first", where=where)
    blocked = next((item for item in (*covers, *found.covers) if not item.is_checked), None)
    if is_seen or not blocked:
        return _agreement(found, checked, node, which)
    where += [project.manifest.place(*blocked.node.key)] if blocked.node else []
    why = f"step {blocked.node.name} stands in the way" if blocked.node else blocked.how
    message = f"the step could not be checked in {product.address}: {why}"
    return NOTHING.found(message, fix="see differential.output_covered", where=where)


def _speaks_for(which: StepCheck, node: Node, cover: "Cover") -> bool:
    if which is StepCheck.ROWS or cover.kind == "rows":
        return which is StepCheck.ROWS and cover.kind == "rows"
    return cover.basis == "carried" if which is StepCheck.CARRIED else cover.node is node


def _agreement(found: "Assessment", covers: list["Cover"], node: Node, which: StepCheck) -> Outcome:
    names = listing(item.name for item in covers if which is not StepCheck.ROWS)
    rows = plural(found.size, "cell" if found.covers[0].kind == "grid" else "row")
    message = f"{names} in {rows}" if names else f"its {rows}"
    readings = [
        text for at, text in found.readings if at in (node, None) or which is StepCheck.ROWS
    ]
    data: Json = {"readings": readings} if readings else {}
    said = f", given that {listing(readings, separator='; ')}" if readings else ""
    return passed(f"agrees with our replay: {message}{said}", **data)


_EACH = "each such step that leads to an output"
_LAST = "each output whose steps we can all follow"


@view(StepCheck.MEASURE, _EACH)
async def measured_field(project: Project, args: StepArgs) -> Outcome:
    """In every row, an area or length column matches the geometry as it was at that step.

    Limits: the unit comes from the column's name or the step's `unit`; if neither gives one, we
    accept any usual unit. Rounding is allowed for.
    """
    return await _outcome(project, args, StepCheck.MEASURE)


@view(StepCheck.DISTANCE, _EACH)
async def distance(project: Project, args: StepArgs) -> Outcome:
    """Each row has the right distance to its nearest target, and that target's values.

    Limits: we measure a straight line from the shape's edge, unless the step says `measure_from`.
    If the step sets a greatest distance, no match may be farther away.
    """
    return await _outcome(project, args, StepCheck.DISTANCE)


@view(StepCheck.BUFFER, _EACH)
async def buffer_width(project: Project, args: StepArgs) -> Outcome:
    """Every buffer has the declared width, around the right feature."""
    return await _outcome(project, args, StepCheck.BUFFER)


@view(StepCheck.FILTER, _EACH)
async def filter_holds(project: Project, args: StepArgs) -> Outcome:
    """Every row of the output meets the filter."""
    return await _outcome(project, args, StepCheck.FILTER)


@view(StepCheck.CARRIED, "each output whose rows are still those of a source")
async def carried_values(project: Project, args: StepArgs) -> Outcome:
    """Attributes and geometry that no step changes still equal the source's, under any name."""
    return await _outcome(project, args, StepCheck.CARRIED)


@view(StepCheck.ROWS, _LAST)
async def rows_and_totals(project: Project, args: StepArgs) -> Outcome:
    """The output has exactly the rows that the steps give: none is missing, extra or repeated.

    Limits: a row within rounding of a threshold or a border may go either way.
    """
    return await _outcome(project, args, StepCheck.ROWS)


@view(StepCheck.JOIN, _EACH)
async def joined_values(project: Project, args: StepArgs) -> Outcome:
    """Each row has the values of its match. No row is lost or repeated unless the step says so."""
    return await _outcome(project, args, StepCheck.JOIN)


@view(StepCheck.TOTALS, _EACH)
async def totals_conserved(project: Project, args: StepArgs) -> Outcome:
    """Each row of an aggregation, count, overlay or interpolation is as the step gives it."""
    return await _outcome(project, args, StepCheck.TOTALS)


@view(StepCheck.COMPUTED, "each other step that writes a column or changes shapes")
async def computed_values(project: Project, args: StepArgs) -> Outcome:
    """A formula, class, rank, query or new shape is, in every row, what the step gives."""
    return await _outcome(project, args, StepCheck.COMPUTED)


@view(StepCheck.RASTER, _EACH)
async def raster_values(project: Project, args: StepArgs) -> Outcome:
    """Every cell of a raster, or every statistic or sample of one, is what the step gives.

    Limits: where the step does not say which cells count in a zone, or which formula gives a slope,
    we accept any usual choice, and name it. A slope at an edge may have any value, unless it takes
    a gap for height 0. If it is steeper than the heights around it allow, its band is unchecked.
    """
    return await _outcome(project, args, StepCheck.RASTER)


@view(StepCheck.NETWORK, _EACH)
async def network_costs(project: Project, args: StepArgs) -> Outcome:
    """Every cost, route or service area is the one that the network gives.

    Limits: where the step does not say how places are tied to the network, we accept any usual way,
    and name it. A service area is judged by the nodes that it holds.
    """
    return await _outcome(project, args, StepCheck.NETWORK)


MISSPELT = Code.warning("step_misspelt", "An operation or setting is nearly a known one.")
INVALID = Code.warning("step_invalid", "A step names an unknown column, or mixes types.")


@check(
    "differential.steps_sound",
    applies=when(lambda project: project.document.processing.steps, *STEPS),
    planned="a project with steps",
    codes=[MISSPELT, INVALID],
)
async def steps_sound(project: Project, args: Args) -> Outcome:
    """No step is misspelt, and each one that we can read can be run on its inputs.

    Limits: a step that we do not know is not an error. What it makes is unchecked.
    """
    if slips := list(_slips(project)):
        return MISSPELT.listing(slips, fix="correct the spelling, so that the step is replayed")
    errors: dict[Node, OmsError] = {}
    for product in products(project):
        try:
            found = await assess_output(project, product)
        except OmsError:  # the output's own checks report it
            continue
        errors |= {node: e for node, e in found.errors if _is_fault(product, node, e, found)}
    for node, error in errors.items():
        place, message = project.manifest.place(*node.key), f"step {node.name}: {error}"
        if isinstance(error, LimitExceeded):
            raise LimitExceeded(message, fix=error.fix, place=place)
        return INVALID.found(message, fix=error.fix, where=[place])
    graph = graph_of(project)
    known = sum(not node.obstacle for node in graph)
    return passed(
        f"no step is misspelt or fails on its inputs; we read {known} of {len(graph.nodes)}"
    )


def _is_fault(product: Product, node: Node, error: OmsError, found: "Assessment") -> bool:
    """Free text may use the output's names for a source's columns, and a guess may be wrong."""
    if node.reading.is_guess:
        return isinstance(error, LimitExceeded)
    if isinstance(error, ColumnMissing) and not product.graph.is_strict:
        return not any(
            repr(name) in str(error).partition(" (")[0] for name in product.address.columns
        )
    return isinstance(error, ColumnMissing | ColumnUnusable | ExpressionRefused | LimitExceeded)


def _slips(project: Project) -> Iterator[Problem]:
    manifest, language = project.manifest, project.document.processing.language
    if language and language != LANGUAGE and (hint := did_you_mean(language, [LANGUAGE])):
        yield manifest.problem(("processing", "language"), f"is {language!r}{hint}")
    for node in graph_of(project):
        for key, meant in node.reading.slips.items():
            written = node.step.operation if key == "operation" else key
            text = f"step {node.name}: {written!r} is not known (did you mean {meant!r}?)"
            yield Problem(text, manifest.place(*node.key, key))


def not_recomputed(project: Project) -> list[SkippedStep]:
    """The steps about which a report has no verdict. Plain reading and writing is not listed."""
    done = recomputed_steps(project)
    return [
        {"step": node.name, "operation": node.step.operation, "reason": _why_not(project, node)}
        for node in graph_of(project)
        if node not in done and (node.obstacle or not node.exports)
    ]


def _why_not(project: Project, node: Node) -> str:
    if node.obstacle:
        return node.obstacle
    for product in (item for item in products(project) if node in item.nodes):
        later = [item for item in product.nodes if item.index > node.index and item.obstacle]
        absent = "and no column of its own"
        if later:
            return f"step {later[0].name} comes after it, {absent} reaches the output"
        if earlier := [item for item in product.nodes if item.obstacle]:
            return f"it comes after step {earlier[-1].name}, {absent} is an output's"
        return f"step {product.nodes[-1].name} does not say which of its outputs is its result"
    return "it leads to no layer, table or raster that we read"

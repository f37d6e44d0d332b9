"""Turn differences into faults: one for each thing that went wrong, with its likely cause."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from oms_checks.core.findings import Json
from oms_checks.core.text import listing, plural
from oms_checks.datasets import arrays
from oms_checks.datasets.expressions.syntax import formula
from oms_checks.steps.assessment import describing
from oms_checks.steps.assessment.fault import Fault, prefix
from oms_checks.steps.assessment.search import Search
from oms_checks.steps.assessment.undone import steps_not_done
from oms_checks.steps.compare.cells import ColumnPair
from oms_checks.steps.compare.comparison import Comparison, Part
from oms_checks.steps.graph import Node
from oms_checks.steps.operations.base import Operation
from oms_checks.steps.operations.layers import Interpolate, Nearest, Overlay, SummariseWithin
from oms_checks.steps.operations.rows import Filter
from oms_checks.steps.operations.tables import Aggregate, Matching
from oms_checks.steps.products import Product
from oms_checks.steps.replay.run import VariantKind
from oms_checks.steps.replay.table import Trail
from oms_checks.steps.views import StepCheck, view_of


def faults_of(product: Product, search: Search) -> list[Fault]:
    found = search.best.comparison
    own = [*_of_parts(product, found), *_of_rows(product, search), *steps_not_done(product, found)]
    trails = {trail for fault in own for trail in fault.trails}
    first = [x for x in own if not any(t.ancestors & (trails - {*x.trails}) for t in x.trails)]
    shaping = {x.node for x in first if x.node and "columns" in x.data and "rows" in x.data}
    first = [x for x in first if "missing" not in x.data or x.node not in shaping] or own[:1]
    if search.causes:
        first = [_with_cause(first, search)] if first else []
    elif search.is_close:
        said = "; all are within 0.6%, as if measured in another CRS or on the ellipsoid"
        first = [replace(fault, message=fault.message + said) for fault in first]
    causes_are_close = search.causes and all(x.changes.get("is_close") for x in search.causes)
    if search.is_close or causes_are_close or search.is_cut_short:
        untried = "; not every usual reading was tried, for the output's size"
        said = untried if search.is_cut_short else ""
        first = [replace(x, is_proof=False, message=x.message + said) for x in first]
    return [*first, *_undeclared(product, search)]


def _with_cause(faults: list[Fault], search: Search) -> Fault:
    """One change reproduces the whole output, so there is one fault."""
    [cause, *_] = search.causes
    assert cause.node
    fault = next((item for item in faults if item.node is cause.node), faults[0])
    steps = listing(dict.fromkeys(item.node.name for item in search.causes if item.node))
    details = search.cause.replay.remarks("cause") if search.cause else []
    likely = ": ".join([f"in step {steps}, {cause.sentence}", *(item.text for item in details)])
    message = f"{fault.message.partition('; likely cause')[0]}; likely cause: {likely}"
    trails = tuple(trail for item in faults for trail in item.trails)
    data = fault.data | {"cause": likely, "earliest_step": cause.node.name}
    return replace(fault, message=message, data=data, trails=trails, cause=cause)


def _of_parts(product: Product, found: Comparison) -> Iterator[Fault]:
    """The columns that one operation makes are one fault, however many differ."""
    groups: dict[tuple[Node | None, str], list[Part]] = {}
    for part in found.parts.values():
        if len(part.differing) and found.is_decisive(part):
            groups.setdefault((_maker(part).node, _code(part, found)), []).append(part)
    for (node, code), parts in groups.items():
        rows = np.unique(np.concatenate([part.differing for part in parts]))
        names = [part.name for part in parts]
        view = view_of(_maker(parts[0]).operation) or StepCheck.CARRIED
        what = "the step gives" if node else "the source has"
        message = (
            f"{prefix(node)}{listing(names)} {'is' if len(names) == 1 else 'are'} not what {what} "
            f"in {len(rows):,} of {plural(found.delivered.size, 'row')}"
        )
        remark, data = describing.remark(found, parts[0])
        data |= {"columns": names, "rows": len(rows)}
        data["samples"] = describing.differing_samples(product, found, parts, rows)
        is_proof = not any(part.is_guess for part in parts)
        trails = tuple(part.trail for part in parts)
        yield Fault(code, view, node, message + remark, is_proof, data, trails=trails)


def _maker(part: Part) -> Trail:
    """A column that one step computes and a join brings along is the first step's."""
    if not isinstance(part.pair, ColumnPair):
        return part.trail
    column = origin = part.pair.expected
    while origin.home:
        origin = origin.home.columns[origin.home_name]
    is_lost = arrays.nulls(part.pair.delivered)[part.differing].all()
    return origin.trail if origin.trail.node and not is_lost else column.trail


def _code(part: Part, found: Comparison) -> str:
    operation = _maker(part).operation
    view = view_of(operation)
    if not isinstance(part.pair, ColumnPair):
        if isinstance(operation, Overlay) and not describing.is_size_kept(found, part):
            return "total_not_conserved"
        return "buffer_width_disagrees" if view is StepCheck.BUFFER else "geometry_changed"
    is_joined = isinstance(operation, Matching | Overlay) and part.pair.expected.home
    if is_joined and _maker(part) is part.trail:
        is_null = arrays.nulls(part.pair.delivered)
        is_unmatched = is_null[part.differing].all() and is_null.mean() > 0.5
        return "join_mostly_unmatched" if is_unmatched else "join_disagrees"
    if isinstance(operation, Interpolate):
        return "total_not_conserved"
    if isinstance(operation, Aggregate | SummariseWithin):
        texts = [formula.text for formula in operation.formulas]
        if isinstance(operation, SummariseWithin) and all("count" in text for text in texts):
            return "count_disagrees"
        are_totals = all(x.lower().startswith(("sum", "count")) and "/" not in x for x in texts)
        if are_totals and (texts or not operation.reshapes):
            return "total_not_conserved"
    if view in (StepCheck.DISTANCE, StepCheck.NETWORK):
        return "distance_disagrees"
    if view is StepCheck.MEASURE:
        return "measure_disagrees"
    return "value_disagrees" if view else "attribute_changed"


def _of_rows(product: Product, search: Search) -> Iterator[Fault]:
    """After a step that we cannot follow, only if a step that we can explains the difference."""
    found = search.best.comparison
    trail, cause = found.expected.trail, next(iter(search.causes), None)
    if len(found.surplus) and not cause:
        cause = search.admitting_step()
    is_explained = cause and cause.operation.chooses_rows and found.pairing.key
    if not found.row_faults or (trail.is_presumed and not (is_explained and product.is_main)):
        return
    node = cause.node if cause else trail.node
    operation = cause.operation if cause else trail.operation
    is_proof = not (trail.is_guess or trail.is_presumed)
    if not len(found.missing) + len(found.surplus):
        order = listing(
            f"{name} {'desc' if down else 'asc'}" for name, down in found.expected.order
        )
        message = f"{prefix(node)}{_rows_are(len(found.disordered))} out of the order {order}"
        samples = describing.delivered_rows(product, found, found.disordered, "is out of order")
        data: Json = {"rows": len(found.disordered), "samples": samples}
        yield Fault(
            "order_disagrees", StepCheck.ROWS, node, message, is_proof, data, trails=(trail,)
        )
        return
    missing = found.missing if search.causes or not trail.is_presumed else found.missing[:0]
    code, view = _row_code(product, found, operation, len(missing), bool(cause))
    how = "repeated" if code == "rows_multiplied" else "not among those that the steps give"
    counts = [(len(missing), "missing"), (len(found.surplus), how)]
    message = ", and ".join(f"{_rows_are(count)} {what}" for count, what in counts if count)
    message = f"{prefix(node)}{message}; the output has {found.delivered.size:,}"
    if cause and isinstance(operation, Filter):
        message += f"; the filter is {operation.expression}"
    samples = describing.delivered_rows(product, found, found.surplus, f"is {how}")
    data = {
        "rows": len(missing) + len(found.surplus),
        "missing": len(missing),
        "surplus": len(found.surplus),
        "samples": describing.first_few(samples + describing.missing_rows(product, found, missing)),
    }
    yield Fault(code, view, node, message, is_proof, data, trails=(trail,))


def _rows_are(count: int) -> str:
    return plural(count, "row is", "rows are")


def _row_code(
    product: Product, found: Comparison, operation: Operation | None, missing: int, is_blamed: bool
) -> tuple[str, StepCheck]:
    if len(found.surplus):
        if describing.are_repeats(found):
            return "rows_multiplied", StepCheck.ROWS
        if is_blamed and isinstance(operation, Nearest):
            return "distance_limit_exceeded", StepCheck.DISTANCE
        condition = operation.expression if is_blamed and isinstance(operation, Filter) else None
        if condition and product.address.has(*formula(condition).columns):
            return "filter_violated", StepCheck.FILTER
        if not is_blamed and describing.are_invented(product, found):
            return "key_not_in_source", StepCheck.CARRIED
    if isinstance(operation, Aggregate | Interpolate) and operation.writes:
        return "total_not_conserved", StepCheck.TOTALS
    code = "features_missing" if missing >= len(found.surplus) else "features_unexpected"
    return code, StepCheck.ROWS


def _undeclared(product: Product, search: Search) -> Iterator[Fault]:
    """The output is what the steps give only if they do something that they have to declare."""
    replay, before = search.best.replay, search.first.comparison
    for item in (x for x in replay.chosen if x.verdict is VariantKind.UNDECLARED):
        assert item.node and item.code and item.fix
        samples = [{"reason": "on a border", "at": at} for at in item.changes.get("at", ())]
        if not samples:
            samples = describing.delivered_rows(product, before, before.surplus, "is repeated")
            samples += describing.missing_rows(product, before, before.missing)
        view = view_of(item.operation) or StepCheck.ROWS
        message = f"step {item.node.name}: {item.sentence}, and the step does not say so"
        data = {"samples": describing.first_few(samples)}
        yield Fault(item.code, view, item.node, message, False, data, item.fix)
    for hazard in (x for result in replay.results.values() for x in result.hazards):
        view = next(filter(None, map(view_of, hazard.node.operations[::-1])), StepCheck.ROWS)
        message = f"step {hazard.node.name}: {hazard.message}"
        yield Fault(hazard.code, view, hazard.node, message, False, fix=hazard.fix)

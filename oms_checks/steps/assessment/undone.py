"""Declared work that an output does not show, although all the values that it has may agree."""

import re
from collections.abc import Iterator

import pyarrow.compute as pc

from oms_checks.core.text import listing, plural
from oms_checks.datasets import arrays
from oms_checks.datasets.formats import ALWAYS_IN_DEGREES
from oms_checks.steps.assessment.fault import Fault, prefix
from oms_checks.steps.compare.cells import ColumnPair
from oms_checks.steps.compare.comparison import GEOMETRY, Comparison
from oms_checks.steps.graph import Node
from oms_checks.steps.operations.columns import Rename, Select
from oms_checks.steps.operations.geometry import Reproject
from oms_checks.steps.operations.tables import Matching
from oms_checks.steps.products import Product, products
from oms_checks.steps.replay.shapes import same_system
from oms_checks.steps.replay.table import Column
from oms_checks.steps.views import StepCheck, view_of

_WRITE_IT = "write it, or drop it in a `select` step"


def steps_not_done(product: Product, found: Comparison) -> Iterator[Fault]:
    if not (found.delivered.size or found.delivered.columns):  # empty GeoJSON has no columns
        return
    yield from (absent := list(_absent_columns(product, found)))
    yield from _lost_zeros(found)
    if product.is_followed_after(None):
        if not (absent or found.unmatched):
            yield from _unseen_steps(product, found)
        yield from _old_columns(product, found)
        yield from _old_crs(product, found)


def _is_shown(product: Product, found: Comparison, name: str) -> bool:
    pairs = (part.pair for part in found.parts.values())
    is_paired = any(isinstance(x, ColumnPair) and x.expected_name == name for x in pairs)
    return is_paired or product.address.has(name) or product.is_elsewhere(name)


def _is_shared(product: Product, node: Node) -> bool:
    return any(node in x.nodes for x in products(product.graph.project) if x is not product)


def _is_used(product: Product, found: Comparison, name: str, column: Column) -> bool:
    expected, maker = found.expected, column.trail.node
    if column.array is None and maker:  # nothing could be worked out from it
        later = (str(node.step) for node in product.nodes if node.index > maker.index)
        return any(re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", text) for text in later)
    trails = [expected.trail, *(item.trail for item in expected.columns.values())]
    trails += [] if expected.geometry is None else [expected.geometry.trail]
    return any(column.trail in other.ancestors for other in trails)


def _absent_columns(product: Product, found: Comparison) -> Iterator[Fault]:
    """A declared column may be left out only if a later step has used it."""
    for name, column in found.expected.columns.items():
        is_failed = column.array is None and not (column.trail.node and column.trail.node.obstacle)
        if not column.is_declared or is_failed or _is_shown(product, found, name):
            continue
        trail = column.trail
        is_listed_last = bool(product.origin.node and name in product.origin.node.keeps)
        is_computed = trail.node is not None and not column.home
        if is_listed_last or (is_computed and not _is_used(product, found, name, column)):
            others = [item for item in found.unmatched if item != GEOMETRY]
            message = f"{prefix(trail.node)}its column {name} is not in the output"
            if others:
                message += f", which has {listing(others)} that no step writes"
            view = view_of(trail.operation) or StepCheck.CARRIED
            is_certain = is_computed and not (trail.is_guess or trail.obstacle)
            is_proof = is_certain and bool(others or is_listed_last)
            data = {"columns": [name]}
            yield Fault("column_missing", view, trail.node, message, is_proof, data, _WRITE_IT)


def _only_adds_columns(node: Node) -> bool:
    return not any(
        item.how not in (None, "left") or item.repeats_rows or node.distance
        if isinstance(item, Matching)
        else item.chooses_rows or item.regroups or item.reshapes
        for item in node.operations
    )


def _unseen_steps(product: Product, found: Comparison) -> Iterator[Fault]:
    """An output that has none of a step's columns is the same as if the step had been skipped."""
    for node in filter(_only_adds_columns, product.nodes):
        known = ((n, x) for n, x in found.expected.columns.items() if x.array is not None)
        made = {name: column for name, column in known if column.trail.node is node}
        is_dropped = any(item.trail.node is node for item in found.expected.dropped.values())
        is_shared = _is_shared(product, node)
        is_seen = any(
            _is_shown(product, found, name) or _is_used(product, found, name, column)
            for name, column in made.items()
        )
        if made and not (is_seen or is_dropped or is_shared or found.row_faults):
            view = view_of(next(iter(made.values())).trail.operation) or StepCheck.CARRIED
            message = f"{prefix(node)}none of the columns that it adds is in the output"
            fix = "write them, or remove the step"
            yield Fault("column_missing", view, node, message, False, {"columns": [*made]}, fix)


def _old_columns(product: Product, found: Comparison) -> Iterator[Fault]:
    expected, delivered = found.expected, found.delivered.columns

    def fault(code: str, node: Node, text: str, column: str) -> Fault:
        is_proof, data = not node.reading.is_guess, {"columns": [column]}
        return Fault(code, StepCheck.CARRIED, node, prefix(node) + text, is_proof, data)

    for node in product.nodes:
        for operation in node.operations:
            if isinstance(operation, Select):
                for name in operation.drop:
                    if name in delivered and name in expected.dropped and not expected.find(name):
                        text = f"it drops {name}, which is still in the output"
                        yield fault("column_unexpected", node, text, name)
            elif isinstance(operation, Rename):
                for old, new in operation.columns.items():
                    is_renamed = new in expected.columns and not expected.find(old)
                    if is_renamed and old in delivered and not found.delivered.find(new):
                        text = f"the output has {old}, which it renames to {new}"
                        yield fault("column_missing", node, text, new)


def _old_crs(product: Product, found: Comparison) -> Iterator[Fault]:
    """Any output may be stored in another CRS, unless reprojecting is the last thing declared."""
    node = next((item for item in reversed(product.nodes) if not item.exports), None)
    ours, theirs = found.expected.geometry, found.delivered.geometry
    if not (node and isinstance(last := node.operations[-1], Reproject) and last.crs):
        return
    project = product.graph.project
    is_shared = _is_shared(product, node)
    if ours is None or theirs is None or not (ours.system and theirs.system) or is_shared:
        return
    is_prescribed = project.dataset(product.address.path).format in ALWAYS_IN_DEGREES
    if not (same_system(ours.system, theirs.system) or is_prescribed):
        message = f"{prefix(node)}the output is in {theirs.system.name}, not {ours.system.name}"
        yield Fault("geometry_changed", StepCheck.CARRIED, node, message, False)


def _lost_zeros(found: Comparison) -> Iterator[Fault]:
    """The code 01001 equals the number 1001, but no longer joins to anything."""
    ours = found.pairing.partner[found.pairing.partner >= 0]
    for part in found.parts.values():
        pair = part.pair
        if isinstance(pair, ColumnPair) and pair.is_numeric and arrays.is_text(pair.values.type):
            codes = arrays.take(pair.values, ours)
            padded = codes.filter(pc.match_substring_regex(codes, r"^0\d+$"))
            if len(padded) and not len(part.differing):
                message = (
                    f"{part.name} has lost its leading zeros in {plural(len(padded), 'row')}, "
                    f"such as {padded[0].as_py()}"
                )
                fix = "read it as text, or declare a `cast` to a number"
                data = {"columns": [part.name], "rows": len(padded)}
                yield Fault("attribute_changed", StepCheck.CARRIED, None, message, False, data, fix)

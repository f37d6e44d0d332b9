"""Which `differential` check speaks for which step. Each is a view of one comparison."""

import re
from collections.abc import Iterator
from enum import StrEnum

from oms_checks.project.folder import Project
from oms_checks.steps.graph import Node
from oms_checks.steps.operations import columns, geometry, layers, networks, rasters, rows, tables
from oms_checks.steps.operations.base import Operation
from oms_checks.steps.products import Product, products


class StepCheck(StrEnum):
    MEASURE = "measured_field"
    DISTANCE = "distance"
    BUFFER = "buffer_width"
    FILTER = "filter_holds"
    JOIN = "joined_values"
    TOTALS = "totals_conserved"
    COMPUTED = "computed_values"
    RASTER = "raster_values"
    NETWORK = "network_costs"
    CARRIED = "carried_values"
    ROWS = "rows_and_totals"


_SIZE = re.compile(r"(?i)(\$|st_|\w+\.)?(area|length|perimeter)(\(\$?\w+\))?( ?/ ?[\d.e_]+)?")
_VIEWS: dict[StepCheck | None, tuple[type[Operation], ...]] = {
    StepCheck.RASTER: (rasters.OnRaster,),
    StepCheck.NETWORK: (networks.OnNetwork,),
    StepCheck.DISTANCE: (layers.Nearest,),
    StepCheck.MEASURE: (geometry.Measuring,),
    StepCheck.BUFFER: (geometry.Buffer,),
    StepCheck.FILTER: (rows.Filter,),
    StepCheck.JOIN: (tables.Matching,),
    StepCheck.TOTALS: (tables.Summarising, tables.Pivot, layers.Overlay, layers.Interpolate),
    None: (
        *(rows.Read, rows.SelectByBox, rows.DropNulls, rows.Deduplicate),
        *(rows.Sort, rows.TopN, rows.ApplyOverride),
        *(columns.Select, columns.Rename, geometry.Reproject, geometry.SetCrs),
        *(layers.SelectByLocation, layers.Custom, networks.BuildNetwork),
    ),
}


def view_of(operation: Operation | None) -> StepCheck | None:
    """None where the checks of carried values and of rows speak for it."""
    if operation is None:
        return None
    if isinstance(operation, columns.Calculate) and _SIZE.fullmatch(operation.formulas[0].text):
        return StepCheck.MEASURE
    views = (view for view, kinds in _VIEWS.items() if isinstance(operation, kinds))
    return next(views, StepCheck.COMPUTED)


def _shows(product: Product, node: Node) -> bool:
    """Whether the output can be expected to show what the step did."""
    if product.is_followed_after(None):
        later = " ".join(str(x.operations) for x in product.nodes if x.index > node.index)
        is_for_another = node.writes and all(map(product.is_elsewhere, node.writes))
        is_for_another = is_for_another and not any(name in later for name in node.writes)
        if not is_for_another or any(x.chooses_rows or x.regroups for x in node.operations):
            return True
    elif (choice := node.find(rows.Filter)) and product.is_followed_after(node):
        from oms_checks.datasets.expressions.syntax import formula

        return product.address.has(*formula(choice.expression).columns)
    return any(map(product.address.has, node.writes))


def planned_views(product: Product) -> Iterator[tuple[StepCheck, Node]]:
    for node in product.nodes:
        if not node.obstacle and node not in product.after_a_draft and _shows(product, node):
            views = dict.fromkeys(map(view_of, node.operations))
            yield from ((view, node) for view in views if view)
    is_followed = product.is_followed_after(None) and not product.after_a_draft
    if product.origin.node and is_followed and not product.address.is_raster:
        yield StepCheck.ROWS, product.origin.node
        if not any(x.regroups for o in product.main_line if o.node for x in o.node.operations):
            yield StepCheck.CARRIED, product.origin.node


def recomputed_steps(project: Project) -> set[Node]:
    """The steps whose work some output is compared with."""
    return {
        node
        for product in products(project)
        for node in product.nodes
        if not node.obstacle and _shows(product, node)
    }

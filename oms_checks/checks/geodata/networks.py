"""Costs on a network are possible, even where we cannot rebuild the network."""

import re
from collections.abc import Iterator

from oms_checks.checks.differential.replay import StepArgs, assess_output
from oms_checks.checks.registry import Target, check
from oms_checks.checks.shared import layer_target
from oms_checks.core.findings import Code, Outcome, passed
from oms_checks.project.folder import Project
from oms_checks.steps.graph import Node, graph_of
from oms_checks.steps.products import product_at, products

_SHORT = Code.warning("shorter_than_straight_line", "No route can be that short.")
_FAST = Code.warning("speed_impossible", "The time implies an impossible speed.")
_ZERO = Code.warning("zero_cost_far_away", "A distant place has a cost of 0.")
_APART = Code.warning("areas_not_nested", "A service area leaves the next larger one.")
_FIXES = {
    _SHORT: "check the weight that the search is given, and its unit",
    _FAST: "check the units of the speeds, the lengths and the times",
    _ZERO: "give a place that cannot be reached null",
    _APART: "check which threshold each area is labelled with",
}
NO_BOUND = Code.untested("nothing_to_recompute", "The output has no cost to test.")
_IS_ABOUT = re.compile(
    "(?i)network|rout(e|ing)|isochrone|service_?area|shortest|(travel|drive|walk)"
)


def _is_on_a_network(node: Node) -> bool:
    return node.uses_network or bool(_IS_ABOUT.search(f"{node.step.operation} {node.name}"))


def each_unfollowed_step(project: Project) -> Iterator[Target]:
    for product in (item for item in products(project) if not item.address.is_raster):
        steps = list(filter(_is_on_a_network, product.nodes))
        if steps and any(x.obstacle for x in product.nodes if x.index <= steps[-1].index):
            yield layer_target(product.address, steps[-1])


@check(
    "geodata.network_costs_possible",
    applies=each_unfollowed_step,
    planned="each output of a step on a network that we cannot rebuild",
    codes=[*_FIXES, NO_BOUND],
)
async def network_costs_possible(project: Project, args: StepArgs) -> Outcome:
    """No route is shorter than the straight line, speeds are possible, and service areas nest.

    The straight line runs to the nearest feature of the step's target. We subtract both places'
    distances from the network. A cost is a column that the step writes, or whose name ends in a
    unit.

    Limits: these are bounds. A cost within them is still unchecked.
    """
    from oms_checks.steps.assessment.network_bounds import Breach, breaches

    product, node = product_at(project, args.path, args.layer), graph_of(project).named(args.step)
    bounded, found = list[str](), list[Breach]()
    if product and node:
        await assess_output(project, product)  # it reads the layers in the shared scan
        bounded, found = breaches(product, node)
    where = args.where
    for name, message, samples in found:
        code = next(code for code in _FIXES if code.name == name)
        return code.found(message, fix=_FIXES[code], where=where, samples=samples)
    if not bounded:
        fix = "name the step's `target` and `output_field`, and keep the places' shapes"
        return NO_BOUND.found(f"no cost in {args.path} can be bounded", fix=fix, where=where)
    return passed(f"in {args.path}, {' and '.join(bounded)}")

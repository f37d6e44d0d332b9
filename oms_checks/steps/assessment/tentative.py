"""Look for a known mistake behind steps whose settings are sentences.

A plain disagreement with such a step may come from a sentence that we did not understand, so it is
not reported. It is different if one known mistake reproduces the whole output.
"""

from collections.abc import Callable
from dataclasses import replace

from oms_checks.core.text import listing
from oms_checks.steps.assessment.assessment import Assessment
from oms_checks.steps.graph import Origin, tentative_graph_of
from oms_checks.steps.products import Product
from oms_checks.steps.prose import may_declare
from oms_checks.steps.views import StepCheck


def with_likely_mistakes(
    product: Product, found: Assessment, assess: Callable[[Product], Assessment]
) -> Assessment:
    """The coverage stays as it is, and the faults that are added are only warnings."""
    if found.faults or all(item.is_checked for item in found.covers) or not product.origin.node:
        return found
    graph = tentative_graph_of(product.graph.project)
    goal = Origin(graph.nodes[product.origin.node.index], product.origin.name)
    guessed = replace(product, graph=graph, origin=goal)
    unread = [f"`{key}` of {node.name}" for node in guessed.nodes for key in node.reading.unread]
    if not unread:
        return found
    tried = assess(guessed)
    caveat = f". We could not read {listing(unread, most=4)}"
    faults = [
        replace(x, node=None, view=StepCheck.COMPUTED, message=x.message + caveat, is_proof=False)
        for x in tried.faults
        if (cause := x.cause) and cause.node
        if not may_declare(cause.node.reading.unread, cause.changes, cause.sentence)
    ]
    return replace(found, faults=faults, comparison=tried.comparison) if faults else found

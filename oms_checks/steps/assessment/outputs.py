"""Assess one layer of an output. This is the way in for the checks."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from oms_checks.core.errors import OmsError
from oms_checks.datasets.formats import Format
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.steps.assessment import own_columns
from oms_checks.steps.assessment.assessment import Assessment, remarks_of
from oms_checks.steps.assessment.coverage import Basis, Cover, covers_of
from oms_checks.steps.assessment.faults import faults_of
from oms_checks.steps.assessment.search import Search
from oms_checks.steps.assessment.tentative import with_likely_mistakes
from oms_checks.steps.compare.comparison import Comparison, compare
from oms_checks.steps.graph import Node
from oms_checks.steps.products import Product
from oms_checks.steps.replay import loading, obstacles
from oms_checks.steps.replay.engine import Replay
from oms_checks.steps.replay.run import Leeway
from oms_checks.steps.replay.table import Obstacle, Table, Trail

_LEEWAYS = {
    Leeway.TIES: "ties, rounding and what lies on a threshold or a border may go either way",
    Leeway.PROJECTION: "measures are within 0.6% of ours, as in another fit projection",
}


async def assess(project: Project, product: Product) -> Assessment:
    """The layers are read in the scan that all checks share, and then compared once."""
    known: dict[Product, Assessment] = project.memory(assess)
    if product not in known:
        sources = (addresses.source_layer(project, key) for key in product.sources)
        layers = [item for item in (product.address, *sources) if item and not item.is_raster]
        requests = []
        for address in layers:
            with suppress(OmsError):  # a source's own checks report it, and replay goes on without
                requests.append((address, loading.request(project, address)))
        for address, request in requests:
            try:
                loading.load_table(project, address, await request)
            except OmsError:
                if address is product.address:
                    raise
    if product not in known:
        found = with_likely_mistakes(product, _assess(product), _assess)
        known[product] = _as_drafted(product, found)
    return known[product]


def _as_drafted(product: Product, found: Assessment) -> Assessment:
    """A draft repeats the pipeline's mistakes, so what follows from one is only explained."""
    if not (drafted := product.after_a_draft):
        return found
    covers = list(found.covers)
    for place, item in enumerate(covers):
        if item.is_checked and (item.node in drafted or item.kind in ("rows", "grid")):
            node = item.node if item.node in drafted else product.origin.node
            assert node
            how = f"step {node.name} {'is' if node.is_drafted else 'follows'} a draft"
            covers[place] = replace(item, basis=Basis.EXPLAINED, how=how, node=node)
    faults = [replace(fault, is_proof=False) for fault in found.faults]
    return replace(found, covers=covers, faults=faults)


def delivered_table(project: Project, address: Address) -> Table:
    """Without what its format adds: a row id, and GeoParquet's box around each shape."""
    table, layer = loading.load_table(project, address), address.layer
    if address.is_raster:
        return table
    boxes = [x.name for x in layer.schema if x.type.num_fields in (4, 6) and "bbox" in x.name]
    columns = {n: item for n, item in table.columns.items() if n not in (layer.row_id, *boxes)}
    output = project.document.outputs[address.key]
    key = (output.table and output.table.key) or output.invariants.unique_key
    return replace(table, columns=columns, key=tuple(table.find(name) or name for name in key))


@np.errstate(all="ignore")
def _assess(product: Product) -> Assessment:
    if product.address.is_raster:
        from oms_checks.steps.assessment.rasters import assess_raster

        return assess_raster(product)
    project = product.graph.project
    delivered = delivered_table(project, product.address)
    keeps_order = project.dataset(product.address.path).format is not Format.FLATGEOBUF
    search = Search(Replay(product, product.origin, delivered), keeps_order)
    search.run()
    found, replay = search.best.comparison, search.best.replay
    faults, covers = faults_of(product, search), covers_of(found)
    seen, doubted = _steps_behind(found, covers)
    if product.is_main and not all(item.is_checked for item in covers):
        for node, own in own_columns.searches(product, delivered):
            if node not in seen and not any(fault.node is node for fault in faults):
                faults += [x for x in faults_of(product, own) if x.node is node and x.trails]
                checked = covers_of(own.best.comparison)[1:]
                covers = _improved(covers, checked, ", from the output's own columns")
                seen.add(node)
    if not all(item.is_checked for item in covers[1:]):
        covers = _with_carried(project, product, delivered, covers)
    readings, notes = remarks_of(replay)
    if replay.leeway in _LEEWAYS and seen and not faults:
        readings.append((None, _LEEWAYS[replay.leeway]))
    errors = search.first.replay.errors
    size, surplus, kept = delivered.size, len(found.surplus), found if faults else None
    return Assessment(size, surplus, faults, covers, readings, errors, seen, doubted, kept, notes)


def _steps_behind(found: Comparison, covers: list[Cover]) -> tuple[set[Node], set[Node]]:
    trails: list[Trail] = [found.expected.trail]
    trails += [found.parts[x.name].trail if x.name in found.parts else Trail() for x in covers[1:]]
    checked = [
        (cover, trail) for cover, trail in zip(covers, trails, strict=True) if cover.is_checked
    ]
    seen = {node for cover, trail in checked if cover.agrees for node in trail.nodes}
    doubted = {node for cover, trail in checked if not cover.agrees for node in trail.nodes}
    own = {cover.node for cover, _ in checked if not cover.agrees and cover.kind != "rows"}
    return seen - own, doubted


def _improved(covers: list[Cover], others: list[Cover], remark: str = "") -> list[Cover]:
    better = {(x.kind, x.name): replace(x, how=x.how + remark) for x in others if x.is_checked}
    return [x if x.is_checked else better.get((x.kind, x.name), x) for x in covers]


def _with_carried(
    project: Project, product: Product, delivered: Table, covers: list[Cover]
) -> list[Cover]:
    """A part that equals a source's in every row is checked, whatever step has brought it."""
    for key in product.sources:
        address = addresses.source_layer(project, key)
        if address and not all(item.is_checked for item in covers[1:]):
            with suppress(OmsError):
                source = loading.load_table(project, address)
                if source.size < delivered.size:  # then some rows have no partner in it
                    continue
                found = compare(obstacles.after_unknown_work(source, Obstacle(None, "")), delivered)
                carried = [x for x in covers_of(found)[1:] if x.basis is Basis.CARRIED]
                covers = _improved(covers, carried)
    return covers

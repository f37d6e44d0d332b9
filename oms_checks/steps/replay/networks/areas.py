"""Replay service areas. One is judged by the nodes that it holds, and not by its outline."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy.sparse.csgraph import dijkstra

from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats, Rows
from oms_checks.steps.operations.networks import ServiceArea
from oms_checks.steps.replay import shapes
from oms_checks.steps.replay.networks.building import Network, network_of
from oms_checks.steps.replay.networks.routing import in_network_units, is_inward, units_per_cost
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.table import Column, Geometry, Obstacle, Table

_ON_THE_LIMIT = 0.002  # of a threshold; so near to it, a node may go either way
_HELD_M = 2  # from a shape, within which a node is on it
_USUAL_BUFFER_M = 100


@dataclass(frozen=True)
class Reach:
    nodes: Rows  # all that are in reach
    required: Rows  # the junctions that plainly are
    hull: shapely.Geometry  # around all that may be, with the parts of edges


def _reach(network: Network, costs: Floats, limit: float, inward: bool) -> Reach:
    own, most = network.topology, limit * (1 + _ON_THE_LIMIT)
    tail, head, arc_costs = network.arcs
    tail, head = (head, tail) if inward else (tail, head)
    cut = np.flatnonzero((costs[tail] <= most) & ~(costs[tail] + arc_costs <= most))
    share = ((most - costs[tail[cut]]) / arc_costs[cut])[:, None]
    ends = own.xy[tail[cut]] * (1 - share) + own.xy[head[cut]] * share
    hull = shapely.convex_hull(shapely.multipoints(np.vstack([own.xy[costs <= most], ends])))
    required = np.flatnonzero((costs <= limit * (1 - _ON_THE_LIMIT)) & own.is_junction)
    return Reach(np.flatnonzero(costs <= limit), required, hull)


def _fault(network: Network, reach: Reach, shape: shapely.Geometry, room: float) -> str | None:
    xy, held = network.topology.xy, _HELD_M / network.geometry.metres
    shape = shapely.Point() if shape is None else shape
    shapely.prepare(shape)
    if lacking := int((~shapely.dwithin(shape, shapely.points(xy[reach.required]), held)).sum()):
        return f"it lacks {lacking:,} of the {len(reach.required):,} nodes in reach"
    box = np.array(shape.bounds)
    near = shapely.points(xy[((xy >= box[:2] - held) & (xy <= box[2:] + held)).all(axis=1)])
    near = near[shapely.dwithin(shape, near, 0 if shape.area else held)]
    if beyond := int((~shapely.dwithin(reach.hull, near, room + held)).sum()):
        return f"it holds {beyond:,} nodes that are out of reach"
    return None


@executes
def _service_area(operation: ServiceArea, run: StepContext, table: Table) -> Table:
    network, [places] = network_of(run, table)
    inward, per_cost = is_inward(run), units_per_cost(run, network)
    limits = [in_network_units(item, network, per_cost) for item in operation.thresholds]
    if run.stated("merge") is None and len(places.nodes) > 1:
        run.usual("the areas of all places are merged", merge=True)
    size = len(network.topology.xy)
    matrix = network.matrix(reverse=inward, sources=places)
    starts = size + np.arange(len(places.nodes))
    if len(limits) == 1 and run.delivered.geometry and run.delivered.geometry.dimension == 1:
        for rule in (x for x in ("both_ends", "either_end") if x != operation.lines):
            sentence = f"it is the lines that have {rule.replace('_', ' ')} in reach"
            run.alternative("lines", sentence, lines=rule)
    if operation.lines:
        costs = np.full(size, np.inf)
        if len(starts):
            costs = dijkstra(matrix, indices=starts, min_only=True)
        return _lines_in_reach(operation, network, costs, max(limits))
    reaches = []
    for start in starts:
        run.spend()
        costs = dijkstra(matrix, indices=start, limit=max(limits) * (1 + _ON_THE_LIMIT))[:size]
        reaches += [_reach(network, costs, limit, inward) for limit in limits]
    if operation.merge:
        reaches = [_merged(reaches[n :: len(limits)]) for n in range(len(limits))]
        found = Table(len(limits), {}, None, network.trail)
    else:
        found = places.table.take(places.rows.repeat(len(limits)), network.trail)
    numbers = np.resize([item.number for item in operation.thresholds], found.size)
    name = operation.output_field or "threshold"
    column = Column(arrays.from_floats(numbers), network.trail).named(operation.output_field)
    found = found.with_columns({name: column})
    key = (*found.key, name) if len(limits) > 1 else found.key
    return replace(found, geometry=_shapes(operation, network, reaches), key=key)


def _lines_in_reach(operation: ServiceArea, network: Network, costs: Floats, limit: float) -> Table:
    own, lines = network.topology, network.lines
    edges = np.flatnonzero(own.is_whole)
    rows, first = np.unique(own.line[edges], return_index=True)
    ends = costs[[own.tail[edges[first]], own.head[edges[np.append(first[1:], len(edges)) - 1]]]]
    reached = np.full(lines.size, np.inf)
    reached[rows] = ends.max(axis=0) if operation.lines == "both_ends" else ends.min(axis=0)
    is_on_limit = np.abs(reached / limit - 1) < 1e-6
    return replace(lines, network=None).where(reached <= limit, network.trail, is_on_limit)


def _merged(reaches: list[Reach]) -> Reach:
    nodes, required = (
        np.unique(np.concatenate([np.empty(0, int), *x]))
        for x in ([x.nodes for x in reaches], [x.required for x in reaches])
    )
    return Reach(nodes, required, shapely.union_all([x.hull for x in reaches]))


def _shapes(operation: ServiceArea, network: Network, reaches: list[Reach]) -> Geometry:
    lines = network.geometry
    width = operation.buffer.metres(lines.metres) / lines.metres if operation.buffer else 0
    is_stated = bool(operation.buffer or operation.outline == "convex_hull")
    room = width if is_stated else _USUAL_BUFFER_M / lines.metres
    hulls = [
        shapely.convex_hull(shapely.multipoints(network.topology.xy[x.nodes])) for x in reaches
    ]
    found = shapely.buffer(arrays.objects(hulls), width) if width else arrays.objects(hulls)
    made = lines.redrawn(found, network.trail)
    if operation.outline == "convex_hull" and not operation.merge:
        return replace(made, outline_m=0.005 * width * lines.metres + 0.2)

    def judge(rows: Rows, delivered: Geometry) -> list[str | None]:
        pairs = zip(rows, shapes.repair_shapes(delivered.to(lines.system).get()), strict=True)
        return [_fault(network, reaches[row], shape, room) for row, shape in pairs]

    if sum(len(x.required) < 2 < len(x.nodes) for x in reaches) > len(reaches) / 2:
        why = "most of its areas hold too few junctions to be judged by"
        trail = replace(made.trail, unsure=Obstacle(made.trail.node, why), is_guess=True)
        made = replace(made, trail=trail)
    return replace(made, unknown=np.ones(len(reaches), bool), judge=judge)

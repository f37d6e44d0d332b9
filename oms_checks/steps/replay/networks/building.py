"""Turn a step's lines and settings into a network with costs, and tie its places to that."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import shapely
from scipy.sparse import csr_array

from oms_checks.core.errors import ColumnMissing
from oms_checks.datasets import keyed
from oms_checks.datasets.arrays import Floats, Mask, Rows
from oms_checks.datasets.expressions import syntax
from oms_checks.steps.operations.networks import BuildNetwork, Snap
from oms_checks.steps.replay import formulas, measures
from oms_checks.steps.replay.geometry import on_plane
from oms_checks.steps.replay.networks import edges, places
from oms_checks.steps.replay.networks.places import Places
from oms_checks.steps.replay.networks.topology import Topology, topology_of
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.table import Geometry, Table, Trail, Unknowable
from oms_checks.steps.units import METRE, unit_in

_NODE_IDS = (("u", "v"), ("source", "target"), ("from_node", "to_node"), ("start_node", "end_node"))
_built: WeakKeyDictionary[Table, tuple[Any, Topology]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Network:
    lines: Table
    topology: Topology
    geometry: Geometry  # of the lines, in the CRS of `topology`
    costs: Floats  # of each edge
    is_open: tuple[Mask, Mask]  # along each edge, and against it
    is_allowed: tuple[Mask, Mask]  # by the flags, which a variant may ignore
    seconds: float | None  # in a unit of cost, if it is a time
    metres: float | None  # or if it is a length
    trail: Trail
    adds_parallel: bool

    @cached_property
    def arcs(self) -> tuple[Rows, Rows, Floats]:
        """The ends and the cost of each way along an edge. Of parallel ones, the cheapest."""
        own, size = self.topology, len(self.topology.xy)
        along, against = (np.flatnonzero(side & (self.costs >= 0)) for side in self.is_open)
        codes = np.append(
            own.tail[along] * size + own.head[along], own.head[against] * size + own.tail[against]
        )
        order = np.argsort(codes)
        starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
        costs = np.append(self.costs[along], self.costs[against])[order]
        combine = np.add if self.adds_parallel else np.minimum
        combined = combine.reduceat(costs, starts) if len(starts) else costs
        return (*np.divmod(codes[order][starts], size), combined)

    def matrix(self, *, reverse: bool, sources: Places | None = None, noise: int = 0) -> Any:
        """Each of `sources` gets a node of its own after the others. `noise` seeds tiny changes."""
        tail, head, costs = self.arcs
        tail, head = (head, tail) if reverse else (tail, head)
        size = len(self.topology.xy)
        if sources:
            tail = np.append(tail, size + np.arange(len(sources.nodes)))
            head, costs = np.append(head, sources.nodes), np.append(costs, sources.links)
            size += len(sources.nodes)
        if noise:
            shares = np.random.default_rng(abs(noise)).random(len(costs))
            costs = costs + 1e-7 * (shares if noise > 0 else 1 - shares)
        return csr_array(
            (costs, (tail.astype(np.int32), head.astype(np.int32))), shape=(size, size)
        )


@executes
def _build(operation: BuildNetwork, run: StepContext, table: Table) -> Table:
    """The step that uses the network builds it, since it may add settings."""
    if table.size and table.shapes.dimension != 1:
        raise ColumnMissing("its input has no lines", fix="give it a layer of lines")
    return replace(table, network=operation, trail=run.trail(table.trail))


@executes
def _snap(operation: Snap, run: StepContext, table: Table) -> Table:
    network, [tied] = network_of(run, table)
    found = replace(tied.table, network=operation)
    if not operation.output_field:
        return found
    gaps = np.full(found.size, np.nan)
    gaps[tied.rows] = np.hypot(*(network.topology.xy[tied.nodes] - tied.xy[tied.rows]).T)
    column = measures.measurement_column(
        run, gaps * network.geometry.metres, 1, network.trail, 0, 0.2
    )
    column = measures.scale_column(column, 1 / (unit_in(operation.output_field) or METRE).metres)
    return found.with_columns({operation.output_field: replace(column, is_declared=True)})


def _roles(run: StepContext, table: Table) -> tuple[Table, list[Table]]:
    """The lines, and the other inputs."""
    tables = [table, *run.others]
    named = {str(run.node.step.extra(x)) for x in ("network", "graph")}
    for item in tables:
        if item.more_columns and item.trail.is_presumed:
            raise Unknowable(item.more_columns)
    found = [
        x
        for x, name in zip(tables, run.names, strict=False)
        if type(x.network) is BuildNetwork or name in named
    ]
    found = found or [x for x in tables if x.shapes.dimension == 1 or not x.size] or tables
    last = {str(run.node.step.extra(x)) for x in ("facilities", "destinations")}
    ordered = sorted(zip(run.names, tables, strict=False), key=lambda pair: pair[0] in last)
    return found[-1], [item for _, item in ordered if item is not found[-1]] or [found[-1]]


def _settings(run: StepContext, lines: Table, others: list[Table]) -> Any:
    """The step's own, over those of the steps that prepared its inputs; then any being tried."""
    own, earlier = run.node.operations[run.place], dict[str, Any]()
    for step in filter(None, (item.network for item in (lines, *others))):
        earlier |= {name: getattr(step, name) for name in step.model_fields_set - {"output_field"}}
    kept = set(own.model_fields_set)
    for name in ("cost", "length_field"):  # one that the lines lack is the name of its result
        is_lacking = name in kept and not lines.find(getattr(own, name) or "")
        if is_lacking and name in (*earlier, "length_field"):
            earlier.setdefault(name, None)
            kept.remove(name)
    stated = own.but(**{name: value for name, value in earlier.items() if name not in kept})
    tried = {name: value for name, value in run.options.items() if name in type(own).model_fields}
    return stated, stated.but(**tried)


def network_of(run: StepContext, table: Table) -> tuple[Network, list[Places]]:
    source, others = _roles(run, table)
    stated, tried = _settings(run, source, others)
    run.operation = tried  # its caller needs the unit and the direction of travel
    lines, trails = source, [source.trail, source.shapes.trail]
    if tried.usable:
        run.mistake("lines that the filter excludes were used", usable=None)
        names = syntax.formula(tried.usable).columns
        if all(map(others[0].find, names)) and not any(map(lines.find, names)):
            holds, _, trail = formulas.truth(run, others[0], tried.usable)
            others[0] = others[0].where(holds, trail)
        else:
            holds, _, trail = formulas.truth(run, lines, tried.usable)
            lines, trails = lines.where(holds, trail), [*trails, trail]
    geometry, *placed = on_plane(run, lines.shapes, *(item.shapes for item in others))
    topology = _topology(run, stated, source, lines, geometry)
    spots = [x.xy if x.xy is not None else x.measured(_centres) for x in placed]
    allowed, everywhere = edges.directions_of(run, stated, lines), np.ones(lines.size, bool)
    is_directed = edges.is_directed(run, stated, not (allowed[0] & allowed[1]).all())
    directions = allowed if is_directed else (everywhere, everywhere)
    topology, tied = places.tie_to_network(
        run, stated, topology, others, spots, geometry.metres, directions
    )
    lengths_m, link_lengths = edges.lengths_of(run, stated, topology, geometry, tied)
    costs, seconds, metres, link_cost = edges.costs_of(run, stated, lines, topology, lengths_m)
    counted = {True: (1, 1), "first": (1, 0)}.get(tried.link, (0, 0))
    tied = [
        replace(x, links=length * link_cost * n)
        for x, length, n in zip(tied, link_lengths, counted, strict=False)
    ]
    is_still = topology.lengths < 1e-9  # so that a place tied at a junction may leave it either way
    is_open, is_allowed = (
        (along[topology.line] | is_still, against[topology.line] | is_still)
        for along, against in (directions, allowed)
    )
    run.mistake("the costs of parallel edges were added together", adds_parallel=True)
    trail = run.trail(*trails, *(item.trail for item in placed), *(x.trail for x in others))
    adds = bool(run.options.get("adds_parallel"))
    return Network(
        lines, topology, geometry, costs, is_open, is_allowed, seconds, metres, trail, adds
    ), tied


def _centres(found: Any) -> Floats:
    return np.asarray(shapely.bounds(shapely.centroid(found))[:, :2])


def _topology(
    run: StepContext, stated: Any, source: Table, lines: Table, geometry: Geometry
) -> Topology:
    tried: Any = run.operation
    pairs = [(tried.from_node, tried.to_node)] if tried.from_node and tried.to_node else []
    pairs += [x for x in _NODE_IDS if all(map(lines.find, x)) and not tried.connect]
    ids = None
    if pairs:
        offer = run.mistake if stated.from_node else run.usual
        sentence = "lines connect where they meet, and not by their node ids"
        offer(sentence, connect="vertices", from_node=None)
        prints = np.concatenate([keyed.fingerprints(lines[name].values) for name in pairs[0]])
        first, last = np.split(np.unique(prints, return_inverse=True)[1], 2)
        ids = first, last
    for connect, sentence in {
        "vertices": "lines were joined at all shared vertices",
        "ends": "lines were joined only at their ends",
        "crossings": "lines were joined wherever they cross, as at a bridge",
    }.items():
        if connect != (stated.connect or "vertices"):
            run.mistake(sentence, connect=connect)
    if not stated.tolerance:
        run.usual("vertices within half a metre are one node", tolerance_m=0.5)
    metres = run.options.get("tolerance_m", 0)
    if tried.tolerance:
        metres = tried.tolerance.metres(geometry.metres)
    key = (tried.usable, tried.connect, pairs[:1], metres, geometry.system)
    if source not in _built or _built[source][0] != key:
        run.spend(lines.size)
        tolerance = min(metres, 100) / geometry.metres
        _built[source] = key, topology_of(geometry, tried.connect or "vertices", ids, tolerance)
    return _built[source][1]

"""Replay the cost of the way to the nearest facility or to each destination, and its route."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import cKDTree

from oms_checks.core.errors import ColumnUnusable
from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats, Rows
from oms_checks.steps.operations.networks import CostMatrix, NetworkCost, Route
from oms_checks.steps.operations.travel import Cost, seconds_in
from oms_checks.steps.replay import measures
from oms_checks.steps.replay.joining import join, key_pairs
from oms_checks.steps.replay.networks.building import Network, network_of
from oms_checks.steps.replay.networks.places import Places
from oms_checks.steps.replay.relating import Pairs
from oms_checks.steps.replay.run import StepContext, executes
from oms_checks.steps.replay.shapes import ShapeStore
from oms_checks.steps.replay.table import Geometry, Table
from oms_checks.steps.units import unit_in

_ROUNDED_NODES_M = 0.2  # pipelines round coordinates, to make nodes of them
_NODES_AT_ONCE = 10_000_000  # costs held, when a search starts from each origin


@dataclass(frozen=True, eq=False)
class Ways:
    """`pairs` number the places that are tied to the network."""

    pairs: Pairs
    costs: Floats
    paths: Callable[[], Iterator[Rows]]  # the nodes of each, from its origin


def _followed(before: Rows, node: int) -> Rows:
    path = [node]
    while (node := before[node]) >= 0:
        path.append(node)
    return np.array(path)


def _to_nearest(
    network: Network, origins: Places, targets: Places, inward: bool, noise: int
) -> Ways:
    size = len(network.topology.xy)
    if not len(targets.nodes):
        return Ways(Pairs(targets.nodes, targets.nodes), np.empty(0), lambda: iter(()))
    costs, before, nearest = dijkstra(
        network.matrix(reverse=not inward, sources=targets, noise=noise),
        indices=size + np.arange(len(targets.nodes)),
        min_only=True,
        return_predecessors=True,
    )
    reached = np.flatnonzero(np.isfinite(costs[origins.nodes]))
    nodes = origins.nodes[reached]
    return Ways(
        Pairs(reached, nearest[nodes].astype(np.int64) - size),
        costs[nodes] + origins.links[reached],
        lambda: (_followed(before, node)[:-1] for node in nodes),
    )


def _to_each(
    run: StepContext,
    pairs: Pairs,
    network: Network,
    origins: Places,
    targets: Places,
    inward: bool,
    noise: int,
) -> Ways:
    """The searches start from whichever side has fewer places."""
    is_backwards = len(targets.nodes) < len(origins.nodes)
    starts, ends = origins.nodes[pairs.left], targets.nodes[pairs.right]
    if is_backwards:
        starts, ends = ends, starts
    matrix = network.matrix(reverse=inward != is_backwards, noise=noise)
    distinct, which = np.unique(starts, return_inverse=True)
    order, batch = np.argsort(which), max(1, _NODES_AT_ONCE // matrix.shape[0])
    costs, paths = np.empty(len(starts)), dict[int, Rows]()
    for first in range(0, len(distinct), batch):
        run.spend()
        found, before = dijkstra(
            matrix, indices=distinct[first : first + batch], return_predecessors=True
        )
        own = order[slice(*np.searchsorted(which[order], (first, first + batch)))]
        costs[own] = found[which[own] - first, ends[own]]
        if isinstance(run.operation, Route):
            for row in own.tolist():
                path = _followed(before[which[row] - first], ends[row])
                paths[row] = path if is_backwards else path[::-1]
    reached = np.flatnonzero(np.isfinite(costs))
    costs = costs + origins.links[pairs.left] + targets.links[pairs.right]
    drawn = [paths[row] for row in reached.tolist()] if paths else []
    return Ways(pairs.where(reached), costs[reached], lambda: iter(drawn))


def _wanted(
    operation: NetworkCost, run: StepContext, origins: Places, targets: Places
) -> Pairs | None:
    """The pairs to solve, or None for each origin and its nearest target."""
    if isinstance(operation, Route) and operation.key:
        left, right = (item.table.take(item.rows) for item in (origins, targets))
        return key_pairs(run, left, right, operation.key, operation.key)
    if isinstance(operation, Route) and len(targets.nodes) > 1:
        run.usual("there is a route to each of the target's places", to_each=True)
    if not (isinstance(operation, CostMatrix) or run.options.get("to_each")):
        return None
    run.spend(count := len(origins.nodes) * len(targets.nodes))
    starts, ends = np.divmod(np.arange(count), max(len(targets.nodes), 1))
    if origins.table is targets.table and run.stated("exclude_self") is None:
        run.usual("a place is not its own destination", exclude_self=True)
    without_self = origins.table is targets.table and getattr(operation, "exclude_self", None)
    return Pairs(starts, ends).where(np.flatnonzero((starts != ends) | (not without_self)))


def is_inward(run: StepContext) -> bool:
    inward = getattr(run.operation, "travel", None) == "inward"
    sentence = "it was measured in the other direction of travel"
    other = "outward" if inward else "inward"
    if run.stated("travel"):
        run.mistake(sentence, travel=other)
    else:
        fix = f"add `travel: {other}` to the step"
        run.undeclared(sentence, "distance_disagrees", fix, travel=other)
    return inward


def units_per_cost(run: StepContext, network: Network) -> float:
    """From the network's own unit to that of the step's results."""
    names = [getattr(run.operation, name, None) for name in ("output_field", "unit")]
    if network.seconds:
        own, stated = network.seconds, next(filter(None, map(seconds_in, names)), None)
        usual = {"minutes": 60.0, "seconds": 1.0, "hours": 3600.0}
    elif network.metres:
        own, stated = network.metres, next((x.metres for x in map(unit_in, names) if x), None)
        usual = {"metres": 1.0, "kilometres": 1000.0, "feet": 0.3048, "miles": 1609.344}
    else:
        return 1
    default = stated or next(iter(usual.values()))
    for name, size in (item for item in usual.items() if item[1] != default):
        (run.mistake if stated else run.usual)(f"it is in {name}", per_unit=size)
    return float(own / run.options.get("per_unit", default))


def in_network_units(limit: Cost, network: Network, per_cost: float) -> float:
    if limit.seconds and network.seconds:
        return limit.number * limit.seconds / network.seconds
    if limit.metres and network.metres:
        return limit.number * limit.metres / network.metres
    if (limit.seconds and network.metres) or (limit.metres and network.seconds):
        raise ColumnUnusable("it mixes a time with a length", fix="give its `speed` and its `cost`")
    return limit.number / per_cost


def _name_wrong_way(run: StepContext, network: Network, ways: Ways, inward: bool) -> None:
    own, size = network.topology, len(network.topology.xy)
    codes = [own.tail * size + own.head, own.head * size + own.tail]
    allowed = np.concatenate([x[ok] for x, ok in zip(codes, network.is_allowed, strict=True)])
    paths = [path[:: -1 if inward else 1] for path in islice(ways.paths(), 200)]
    used = np.concatenate([np.empty(0, np.int64), *(x[:-1] * size + x[1:] for x in paths)])
    for code in used[~np.isin(used, allowed)][:1]:
        row = int(own.line[(codes[0] == code) | (codes[1] == code)][0])
        names = network.lines.key or [n for n in network.lines.columns if n.endswith("_id")][:1]
        key = ", ".join(f"{n} {network.lines[n].values[row].as_py()!r}" for n in names)
        line = f"with {key}" if key else f"in row {row}"
        run.explain(f"it goes the wrong way along the line {line}")


@executes
def _cost(operation: NetworkCost, run: StepContext, table: Table) -> Table:
    network, places = network_of(run, table)
    origins, targets, inward = places[0], places[-1], is_inward(run)
    wanted = _wanted(operation, run, origins, targets)
    search = _to_nearest if wanted is None else partial(_to_each, run, wanted)
    solve: Callable[[int], Ways] = partial(search, network, origins, targets, inward)
    ways = solve(0)
    may_tie = run.is_tolerant and (wanted is None or isinstance(operation, Route))
    rivals = [solve(seed) for seed in (1, -1, 2, -2)] if may_tie else []
    if run.options.get("other_way"):
        _name_wrong_way(run, network, ways, inward)
    per_cost = units_per_cost(run, network)
    if wanted is None and (lost := origins.table.size - len(ways.costs)):
        run.note(f"{lost:,} of {origins.table.size:,} places have no way to any of the target's")
        run.mistake("a place that cannot be reached was given 0", unreachable=0.0)
    pairs, costs, numbers = _with_ties(ways, rivals if wanted is None else [], targets)
    if not isinstance(operation, Route):
        run.mistake("it is the straight line, and not the way along the network", straight=True)
    if run.options.get("straight"):
        if wanted is None and len(targets.nodes):
            numbers = np.arange(len(origins.nodes))
            _, nearest = cKDTree(targets.xy[targets.rows]).query(origins.xy[origins.rows])
            pairs = Pairs(numbers, nearest)
        gaps = origins.xy[origins.rows[pairs.left]] - targets.xy[targets.rows[pairs.right]]
        costs = np.hypot(*gaps.T) * network.geometry.metres
    if operation.max_cost:
        limit = in_network_units(operation.max_cost, network, per_cost)
        kept = np.flatnonzero(costs <= limit * (1 + 1e-9))
        pairs, costs, numbers = pairs.where(kept), costs[kept], numbers[kept]
    if isinstance(operation, CostMatrix) and wanted is not None and not operation.max_cost:
        pairs, costs = _with_unreachable(operation, run, wanted, pairs, costs, len(targets.nodes))
    pairs = Pairs(origins.rows[pairs.left], targets.rows[pairs.right])
    is_many = wanted is not None
    matching = operation.but(how=operation.how or "inner", keep="all") if is_many else operation
    joined, chosen = join(
        run, matching, origins.table, targets.table, pairs, network.trail, all_matches=is_many
    )
    costs = np.append(costs, run.options.get("unreachable", np.nan))[chosen]
    margin = _ROUNDED_NODES_M / (network.metres or network.seconds or np.inf) + 2e-5 * costs
    column = measures.measurement_column(run, costs, 1, network.trail, 0, margin)
    column = measures.scale_column(column, per_cost).named(operation.output_field)
    joined = joined.with_columns({operation.output_field or "(cost)": column})
    if not isinstance(operation, Route):
        return joined
    run.usual("rows keep their own shapes", keeps_shapes=True)
    if run.options.get("keeps_shapes"):
        return joined
    numbers = np.append(numbers, -1)[chosen]
    return _with_routes(run, network, joined, places, [ways, *rivals], numbers)


def _with_ties(ways: Ways, rivals: list[Ways], targets: Places) -> tuple[Pairs, Floats, Rows]:
    """With the other targets that are as near, and the number of each pair's way."""
    numbers = np.arange(len(ways.costs))
    if not rivals or not len(numbers):
        return ways.pairs, ways.costs, numbers
    entries = np.column_stack([targets.nodes, targets.links.round(6)])
    _, doors = np.unique(entries, axis=0, return_inverse=True)
    reached = np.concatenate([doors[item.pairs.right] for item in (ways, *rivals)])
    cells = np.tile(numbers, len(rivals) + 1), reached
    won = csr_array((np.ones(len(reached)), cells), shape=(len(numbers), doors.max() + 1))
    behind = csr_array((np.ones(len(doors)), (doors, np.arange(len(doors)))))
    numbers, tied = (side.astype(np.int64) for side in (won @ behind).sorted_indices().nonzero())
    return Pairs(ways.pairs.left[numbers], tied), ways.costs[numbers], numbers


def _with_unreachable(
    operation: CostMatrix, run: StepContext, wanted: Pairs, pairs: Pairs, costs: Floats, size: int
) -> tuple[Pairs, Floats]:
    if len(costs) < len(wanted.left):
        run.note(f"{len(wanted.left) - len(costs):,} of {len(wanted.left):,} pairs have no way")
        run.mistake("a pair that has no way was given 0", unreachable=0.0)
        if not run.stated("how"):
            run.usual("pairs that have no way are left out", how="inner")
    if operation.how == "inner":
        return pairs, costs
    every = np.full(len(wanted.left), run.options.get("unreachable", np.nan))
    every[np.searchsorted(wanted.codes(size), pairs.codes(size))] = costs
    return wanted, every


def _with_routes(
    run: StepContext,
    network: Network,
    table: Table,
    places: list[Places],
    solved: list[Ways],
    numbers: Rows,
) -> Table:
    """A route that ties with another, or has no length, is judged by its ends and its length."""
    ways, origins, targets = solved[0], places[0], places[-1]
    routes, is_open, vertices = [], [], 0
    for row, (path, *others) in enumerate(zip(*(item.paths() for item in solved), strict=True)):
        run.spend((vertices := vertices + len(path)) / 4)
        xy = [network.topology.xy[path]]
        if origins.links[origin := ways.pairs.left[row]]:
            xy.insert(0, origins.xy[origins.rows[origin]][None])
        if targets.links[target := ways.pairs.right[row]]:
            xy.append(targets.xy[targets.rows[target]][None])
        routes.append(shapely.LineString(line) if len(line := np.vstack(xy)) > 1 else None)
        is_open.append(len(line) < 2 or not all(np.array_equal(path, x) for x in others))
    store = ShapeStore.of_shapes(arrays.objects(routes))
    unknown = np.array(is_open) if any(is_open) else None
    room = 1 / network.geometry.metres

    def fault(ours: shapely.Geometry | None, theirs: shapely.Geometry | None) -> str | None:
        lengths = [0 if shape is None else shape.length for shape in (ours, theirs)]
        if network.metres and abs(lengths[0] - lengths[1]) > room + 0.005 * lengths[0]:
            return "it is not as long as the shortest route"
        vertices = shapely.get_coordinates(ours)
        ends = shapely.points(vertices[:: max(len(vertices) - 1, 1)])
        return None if shapely.dwithin(ends, theirs, room).all() else "it does not join its ends"

    def judge(rows: Rows, delivered: Geometry) -> list[str | None]:
        return list(map(fault, store.get(rows), delivered.to(network.geometry.system).get()))

    made = replace(network.geometry, store=store, rows=numbers, trail=network.trail)
    made = replace(made, unknown=unknown, judge=judge)
    return replace(table, geometry=replace(made, outline_m=_ROUNDED_NODES_M * run.is_tolerant))

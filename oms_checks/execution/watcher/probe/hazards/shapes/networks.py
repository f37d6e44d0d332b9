"""Routes that count edges instead of length, and graphs that lost an edge or a direction."""

from __future__ import annotations

import itertools
import numbers
import re
from typing import Any

import networkx as nx

from ... import journal, source
from ...describing import example, figure, out_of, plural
from ...graphs import one_way_columns, replaced
from ...targets import ROUTES
from ...wrapping import Call, on
from .. import prose

_COST = re.compile(r"len|dist|time|cost|weight|minutes|seconds|met(re|er)s|(^|_)k?m$", re.I)
_MOST_EDGES = 200_000
_MEANT_UNWEIGHTED = re.compile(
    r"(?i)hop|step|transfer|degree|n_(edges|links|segments)|topolog|legs|fewest|changes|layover"
)
_BY_LENGTH = (
    r"(length|distance|time)[- ]weighted|by (length|distance|travel time)|shortest[- ](len|dist)"
)
_MORE_IS_EASIER = re.compile(r"(?i)count|n_?(trips|flights)|(max)?speed\w*|capacity|flow|volume")


def _weight(call: Call) -> Any:
    """The attribute that the call takes as an edge's length; None if it counts edges."""
    if call.name in ("ego_graph", "closeness_centrality"):
        return call.get("distance")
    has_default = re.search("dijkstra|astar|bellman|spanning", call.name)
    return call.get("weight", "weight" if has_default else None)


@on(*ROUTES.split())
def routed_without_lengths(call: Call) -> None:
    graph, weight = call.subject, _weight(call)
    if callable(weight):
        return
    edges = [data for _, _, data in itertools.islice(graph.edges(data=True), _MOST_EDGES)]
    costs = [
        name
        for name, value in (edges[0].items() if edges else ())
        if isinstance(value, numbers.Real) and _COST.search(str(name))
    ]
    fix = f"pass the attribute that holds the length, such as {example((costs or ['length'])[0])}"
    if weight is not None and (lacking := sum(weight not in data for data in edges)):
        if costs or weight != "weight" or lacking < len(edges):
            effect = (
                f"{out_of(lacking, len(edges), 'edge')} have no {example(weight)}, and each "
                "of those counts as 1"
            )
            if lacking < len(edges):
                fix = "give every edge that attribute"
            call.warn("route_without_weight", effect, fix)
    elif costs and _MORE_IS_EASIER.fullmatch(str(weight)) and "spanning" not in call.name:
        effect = (
            f"a weight is a cost, so of {plural(len(edges), 'edge')} those with the most "
            f"{example(weight)} count as the longest"
        )
        call.warn("route_without_weight", effect, fix)
    elif weight is None and costs and ("centrality" not in call.name or _is_by_length(call)):
        if not _MEANT_UNWEIGHTED.search(source.text(call.site)):
            if seen := _effect_of_counting(call, edges, costs[0]):
                call.warn("route_without_weight", seen, fix)


def _is_by_length(call: Call) -> bool:
    """A centrality is often meant to count edges, so the script must say otherwise."""
    is_by_hops = _MEANT_UNWEIGHTED.search(prose.of(call.site.file))
    return bool(prose.find(call.site.file, _BY_LENGTH)) and not is_by_hops


def _effect_of_counting(call: Call, edges: list[Any], cost: str) -> str | None:
    graph, path = call.subject, call.result
    if call.name == "shortest_path" and isinstance(path, list):
        taken = sum(_length(graph, *pair, cost) for pair in zip(path, path[1:]))
        best = nx.shortest_path_length(graph, path[0], path[-1], weight=cost)
        if taken <= 1.001 * best:
            return None
        return (
            f"with no weight the route has the fewest edges; its {example(cost)} is "
            f"{figure(taken)}, and the shortest route's is {figure(best)}"
        )
    lengths = [data[cost] for data in edges if cost in data]
    if min(lengths) == max(lengths) == 1:
        return None
    return (
        f"with no weight each of {plural(len(edges), 'edge')} counts as 1, though their "
        f"{example(cost)} runs from {figure(min(lengths))} to {figure(max(lengths))}"
    )


def _length(graph: Any, start: Any, end: Any, cost: str) -> Any:
    between = graph[start][end]
    return min(x.get(cost, 1) for x in (between.values() if graph.is_multigraph() else [between]))


@on("from_pandas_edgelist")
def remember_replaced_rows(call: Call) -> None:
    table, graph = call.subject, call.result
    if graph.is_multigraph() or graph.number_of_edges() == len(table) or len(table) > _MOST_EDGES:
        return
    ends = [table[call.get(name, name)] for name in ("source", "target")]
    for name in [x for x in table.columns if _COST.search(str(x)) and table[x].dtype.kind in "iuf"]:
        for start, end, value in zip(*ends, table[name]):
            if graph[start][end].get(name, value) > value:
                replaced.setdefault((id(graph), name), {})[start, end] = value, call.site


@on(*ROUTES.split())
def routed_over_replaced_edges(call: Call) -> None:
    graph, weight = call.subject, _weight(call)
    if not isinstance(weight, str) or graph.is_multigraph():
        return
    longer = {
        ends if graph.is_directed() else frozenset(ends): (graph.edges[ends][weight], was, site)
        for ends, (was, site) in replaced.get((id(graph), weight), {}).items()
        if graph.has_edge(*ends) and ends[0] != ends[1]
        if graph.edges[ends].get(weight, 0) > 1.01 * was
    }
    if longer:
        now, was, site = max(longer.values(), key=lambda item: item[0] - item[1])
        effect = (
            f"line {site.line} replaced {plural(len(longer), 'edge')} by a longer one between the "
            f"same nodes, such as {figure(was)} by {figure(now)}"
        )
        fix = "use a MultiGraph, or keep the shorter of two parallel edges"
        call.warn("parallel_edges_replaced", effect, fix)


@on(*ROUTES.split())
def routed_against_one_way_streets(call: Call) -> None:
    graph = call.subject
    if not one_way_columns or "centrality" in call.name or "spanning" in call.name:
        return
    is_on_foot = re.search("walk|on foot|pedestrian", source.whole(call.site.file), re.I)
    if is_on_foot or source.mentions("walk|foot|pedestrian|osmnx|^ox$"):
        return
    name, count, rows = one_way_columns[0]
    # The text "no" is as true as "yes".
    as_a_flag = rf"\bif (not )?\w+(\.{re.escape(name)}|\[['\"]{re.escape(name)}['\"]\]):"
    is_misread = graph.is_directed() and re.search(as_a_flag, source.whole(call.site.file))
    if source.mentions("one.?way") and not is_misread:
        return
    edges = itertools.islice(graph.edges(), _MOST_EDGES)
    if not graph.is_directed() or all(graph.has_edge(edge[1], edge[0]) for edge in edges):
        how = "tests as a flag" if is_misread else "never reads"
        effect = (
            f"{out_of(count, rows, 'line')} are marked in {example(name)}, which the script "
            f"{how}, and every edge of the graph runs both ways"
        )
        fix = "use a DiGraph, and add a one-way edge only once"
        call.warn("one_way_ignored", effect, "compare it with its values" if is_misread else fix)


@on(*ROUTES.split())
def routed_only_as_the_lines_were_drawn(call: Call) -> None:
    """A river's lines also have a direction, but they form few loops."""
    graph = call.subject
    if not graph.is_directed() or not 20 <= graph.number_of_edges() <= _MOST_EDGES:
        return
    if not journal.is_new(("directions", id(graph))) or nx.reciprocity(nx.DiGraph(graph)) > 0.1:
        return
    if source.mentions("one.?way|river|stream|flow|flight|migrat|trip"):
        return
    joined = graph.subgraph(max(nx.weakly_connected_components(graph), key=len))
    mutual = max(map(len, nx.strongly_connected_components(joined)))
    has_lengths = any(_COST.search(str(name)) for name in next(iter(joined.edges(data=True)))[2])
    if has_lengths and joined.number_of_edges() > len(joined) + 4 and mutual < 0.8 * len(joined):
        effect = "edges run only the way that their lines were drawn, so at most "
        effect += f"{out_of(mutual, len(joined), 'connected node')} can all reach each other"
        fix = "use an undirected graph, or add the reverse of each two-way edge"
        call.warn("reverse_edges_missing", effect, fix)


@on(*ROUTES.split())
def lines_that_nearly_meet(call: Call) -> None:
    """The nodes are coordinates, and a large part of the graph stops just short of the rest."""
    graph = call.subject
    if not 20 <= len(graph) <= _MOST_EDGES // 4 or not journal.is_new(("gaps", id(graph))):
        return
    find = nx.weakly_connected_components if graph.is_directed() else nx.connected_components
    if len(components := list(find(graph))) < 2:
        return
    parts = [sorted(filter(_is_a_place, nodes)) for nodes in components]
    largest, *others = sorted(parts, key=len, reverse=True)
    for part in (x for x in others if len(x) > 0.1 * len(graph)):
        import numpy as np  # not at the top, since NetworkX runs without it

        main: Any = np.array(largest)[:, :2]
        ends = [x for x in part if len(set(nx.all_neighbors(graph, x))) == 1][:200]
        gap = min((np.hypot(*(main - end[:2]).T).min() for end in ends), default=np.inf)
        if gap < 0.002 * np.hypot(*np.ptp(main, axis=0)):
            effect = (
                f"{out_of(len(part), len(graph), 'node')} are cut off, by a line that ends "
                f"{figure(gap)} short of the rest"
            )
            call.warn("lines_not_joined", effect, "snap the ends of the lines, or add an edge")


def _is_a_place(node: Any) -> bool:
    return isinstance(node, tuple) and isinstance(node[0], float)

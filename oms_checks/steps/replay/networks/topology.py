"""Which vertices of a layer of lines are one node, and the straight edges between nodes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import shapely
from scipy.sparse import csgraph, csr_array
from scipy.spatial import cKDTree

from oms_checks.core.errors import ColumnUnusable
from oms_checks.datasets.arrays import Floats, Mask, Objects, Rows
from oms_checks.steps.replay.table import Geometry

_SAME_PLACE = 1e-4  # in the unit of the coordinates


@dataclass(frozen=True, eq=False)
class Topology:
    xy: Floats  # of each node
    is_junction: Mask  # a line ends there, or two meet
    tail: Rows  # of each edge
    head: Rows
    line: Rows
    is_whole: Mask  # false for the pieces that `split` adds beside their edge

    @cached_property
    def lengths(self) -> Floats:
        return np.asarray(np.hypot(*(self.xy[self.head] - self.xy[self.tail]).T))

    @cached_property
    def segments(self) -> Objects:
        return np.asarray(
            shapely.linestrings(np.stack([self.xy[self.tail], self.xy[self.head]], 1))
        )

    @cached_property
    def components(self) -> Rows:
        """For each node, the number of its connected part."""
        return _components(len(self.xy), self.tail, self.head)

    @cached_property
    def is_in_largest(self) -> Mask:
        return np.asarray(self.components == np.bincount(self.components).argmax())

    def is_in_largest_strong(self, along: Mask, against: Mask) -> Mask:
        """The masks say which way each line may be travelled."""
        along, against = along[self.line], against[self.line]
        tails = np.append(self.tail[along], self.head[against])
        heads = np.append(self.head[along], self.tail[against])
        parts = _components(len(self.xy), tails, heads, "strong")
        return np.asarray(parts == np.bincount(parts).argmax())

    def nearest_nodes(self, xy: Floats, among: Mask) -> Rows:
        nodes = np.flatnonzero(among)
        tree = cKDTree(self.xy[nodes], balanced_tree=False, compact_nodes=False)
        return np.asarray(nodes[tree.query(xy)[1]])

    def with_nodes_near(self, xy: Floats, among: Mask) -> tuple[Self, Rows]:
        """With a new node at the nearest point of any edge between two of those nodes."""
        edges = np.flatnonzero(among[self.tail] & among[self.head] & self.is_whole)
        edges = edges[shapely.STRtree(self.segments[edges]).nearest(shapely.points(xy))]
        start = self.xy[self.tail[edges]]
        along = self.xy[self.head[edges]] - self.xy[self.tail[edges]]
        share = np.nan_to_num(((xy - start) * along).sum(axis=1) / self.lengths[edges] ** 2)
        nodes = np.arange(len(xy))
        nearest = start + along * share.clip(0, 1)[:, None]
        return self.split(nearest, edges, nodes), nodes + len(self.xy)

    def with_crossings(self) -> Self:
        one, other = shapely.STRtree(self.segments).query(self.segments, "intersects")
        ends = [np.column_stack([self.tail[side], self.head[side]]) for side in (one, other)]
        is_new = (one < other) & ~(ends[0][:, :, None] == ends[1][:, None]).any(axis=(1, 2))
        one, other = one[is_new], other[is_new]
        meetings = shapely.intersection(self.segments[one], self.segments[other])
        xy = shapely.get_coordinates(shapely.centroid(meetings))
        return self.split(xy, np.append(one, other), np.tile(np.arange(len(xy)), 2))

    def split(self, xy: Floats, edges: Rows, points: Rows) -> Self:
        """Each of `points`, a row of `xy`, becomes a node on its edge."""
        order = np.lexsort((np.hypot(*(xy[points] - self.xy[self.tail[edges]]).T), edges))
        edges, nodes = edges[order], points[order] + len(self.xy)
        is_first, is_last = (np.diff(edges, **{end: -1}) != 0 for end in ("prepend", "append"))
        tails = np.append(np.where(is_first, self.tail[edges], np.roll(nodes, 1)), nodes[is_last])
        heads = np.append(nodes, self.head[edges[is_last]])
        # A node at an edge's very end is that end, whichever way the edge may be travelled.
        return replace(
            self,
            xy=np.vstack([self.xy, xy]),
            is_junction=np.append(self.is_junction, np.ones(len(xy), bool)),
            tail=np.append(self.tail, tails),
            head=np.append(self.head, heads),
            line=np.concatenate([self.line, self.line[edges], self.line[edges[is_last]]]),
            is_whole=np.append(self.is_whole, np.zeros(len(heads), bool)),
        )


def _components(size: int, tail: Rows, head: Rows, connection: str = "weak") -> Rows:
    links = csr_array((np.ones(len(tail), bool), (tail, head)), shape=(size, size))
    return np.asarray(csgraph.connected_components(links, connection=connection)[1])


def _vertices(found: Objects, rows: Rows) -> tuple[Floats, Rows, Mask]:
    """The vertices of the lines, the row of each, and which of them start a line or a part."""
    owner = np.arange(len(found))
    if (shapely.get_type_id(found) > 1).any():
        found, owner = shapely.get_parts(found, return_index=True)
    lines = np.flatnonzero((shapely.get_type_id(found) == 1) & np.isfinite(shapely.length(found)))
    xy, part = shapely.get_coordinates(found[lines], return_index=True)
    return xy, rows[owner[lines[part]]], np.diff(part, prepend=-1) != 0


def _numbered(first: Any, second: Any) -> tuple[Rows, Rows]:
    """A number for each distinct pair, and one row that has each."""
    order = np.lexsort((first, second))
    is_new = (np.diff([first[order], second[order]], prepend=np.nan) != 0).any(axis=0)
    numbers = np.empty(len(order), np.int64)
    numbers[order] = np.cumsum(is_new) - 1
    return numbers, order[is_new]


def topology_of(
    lines: Geometry, connect: str, ids: tuple[Rows, Rows] | None, tolerance: float
) -> Topology:
    """`ids` number each line's first and last node, if the layer names them."""
    xy, line, is_start = (np.concatenate(x) for x in zip(*lines.each(_vertices), strict=True))
    if not len(xy):
        raise ColumnUnusable("its network has no lines", fix="check its source, and its filter")
    is_last = np.roll(is_start, -1)
    is_end, keys = is_start | is_last, (xy / _SAME_PLACE).round().T
    if ids:
        keys = np.array([np.where(is_start, ids[0][line], ids[1][line]), np.zeros(len(xy))])
    if ids or connect == "ends":
        keys = np.where(is_end, keys, [np.arange(len(xy)), np.full(len(xy), 0.5)])
    nodes, examples = _numbered(*keys)
    if tolerance and not ids:
        shared = examples if connect != "ends" else examples[is_end[examples]]
        close = cKDTree(xy[shared]).query_pairs(tolerance, output_type="ndarray")
        nodes = _components(len(examples), *nodes[shared[close.T]])[nodes]
        examples = np.unique(nodes, return_index=True)[1]
    is_junction = (np.bincount(nodes) > 1) | (np.bincount(nodes, is_end) > 0)
    edges = np.flatnonzero(~is_last)
    tail, head, is_whole = nodes[edges], nodes[edges + 1], np.ones(len(edges), bool)
    found = Topology(xy[examples], is_junction, tail, head, line[edges], is_whole)
    return found.with_crossings() if connect == "crossings" else found

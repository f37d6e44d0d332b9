"""Tie places to a network, in each of the usual ways."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oms_checks.core.text import plural
from oms_checks.datasets.arrays import Floats, Mask, Rows
from oms_checks.steps.replay.networks.topology import Topology
from oms_checks.steps.replay.run import StepContext
from oms_checks.steps.replay.table import Table

_SNAPS = {"node": "junction or end of a line", "vertex": "vertex", "edge": "edge"}
_PARTS = {
    "all": "any part of the network",
    "largest": "the network's largest connected part",
    "largest_strong": "the largest part in which each node can reach each other",
}
_FAR_M = 500


@dataclass(frozen=True, eq=False)
class Places:
    table: Table
    xy: Floats
    rows: Rows  # those that have a place; the next two are theirs
    nodes: Rows
    links: Floats  # the cost of the straight line to the node, or 0 if that does not count


def _offer_ties(run: StepContext, stated: Any) -> None:
    tried: Any = run.operation
    own = (tried.snap or "node", tried.link or False)
    if not ((stated.snap and stated.link is not None) or run.options.get("snap")):
        run.assume(_tie_in_words(*own))
    for snap in _SNAPS:
        for link in (False, True, "first"):
            is_free = stated.snap in (None, snap.replace("vertex", "node"))
            is_free &= stated.link in (None, link) or (stated.link and link == "first")
            if (snap, link) != own:
                offer = run.usual if is_free else run.mistake
                offer(_tie_in_words(snap, link), snap=snap, link=link)
    offer = run.mistake if stated.component else run.usual
    for component, part in _PARTS.items():
        if component != (stated.component or "all"):
            is_kin = stated.component == "largest" and component == "largest_strong"
            (run.usual if is_kin else offer)(f"places are tied to {part}", component=component)


def _tie_in_words(snap: str, link: object) -> str:
    counted = {False: "does not count", True: "counts", "first": "counts at the first input's end"}
    return f"a place is tied to the nearest {_SNAPS[snap]}, and the link {counted[link]}"


def tie_to_network(
    run: StepContext,
    stated: Any,
    topology: Topology,
    tables: list[Table],
    spots: list[Floats],
    unit_m: float,
    directions: tuple[Mask, Mask],
) -> tuple[Topology, list[Places]]:
    tried: Any = run.operation
    _offer_ties(run, stated)
    rows = [np.flatnonzero(np.isfinite(xy).all(axis=1)) for xy in spots]
    xy = np.vstack([found[own] for found, own in zip(spots, rows, strict=True)])
    among = np.ones(len(topology.xy), bool)
    if tried.component == "largest":
        among = topology.is_in_largest
    elif tried.component == "largest_strong":
        among = topology.is_in_largest_strong(*directions)
    if tried.snap == "edge":
        topology, nodes = topology.with_nodes_near(xy, among)
    else:
        among = among & (topology.is_junction | (tried.snap == "vertex"))
        nodes = topology.nearest_nodes(xy, among)
    gaps = np.hypot(*(topology.xy[nodes] - xy).T) * unit_m
    if far := int((gaps > _FAR_M).sum()):
        those = plural(far, "place is", "places are")
        run.note(f"{those} over {_FAR_M} m from the network, and up to {gaps.max():,.0f} m")
    if apart := int((~topology.is_in_largest[nodes]).sum()):
        those = plural(apart, "place is", "places are")
        run.note(f"{those} on a part of the network that is cut off from the largest")
    is_tied = gaps <= (tried.max_link.metres(unit_m) if tried.max_link else np.inf)
    ends = np.cumsum([len(own) for own in rows])[:-1]
    parts = zip(tables, spots, rows, np.split(nodes, ends), np.split(is_tied, ends), strict=True)
    return topology, [
        Places(table, xy, own[kept], at[kept], np.zeros(0)) for table, xy, own, at, kept in parts
    ]

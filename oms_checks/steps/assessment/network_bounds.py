"""What must hold of costs on any network."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
import shapely
from pyproj import CRS

from oms_checks.core.findings import Json
from oms_checks.core.sampling import sample_size
from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats, Mask, Objects
from oms_checks.datasets.expressions import database
from oms_checks.datasets.totals import figure
from oms_checks.project import addresses
from oms_checks.steps.graph import Node
from oms_checks.steps.operations.travel import seconds_in
from oms_checks.steps.products import Product
from oms_checks.steps.replay import shapes
from oms_checks.steps.replay.geometry import plane_around
from oms_checks.steps.replay.loading import load_table
from oms_checks.steps.replay.table import Table
from oms_checks.steps.units import unit_in

Breach = tuple[str, str, list[Json]]  # a code, a message and samples
_FASTEST_KMH = {
    "walk|foot|pedestrian": 8,
    "cycl|bike": 45,
    "rail|train|transit|fl[iy]": 1000,
    "": 200,
}
_UNKNOWN_LINKS_M = 500  # where the network's lines are not a source
_UNUSED_LINES_M = 200  # the nearest lines may be paths that the step does not use
_LIKE_A_COST = re.compile("(?i)dist|time|cost|route|travel|walk|drive|network|length|^min")
_LIKE_A_THRESHOLD = re.compile(
    "(?i)thresh|cutoff|break|limit|band|minutes|time|dist|cost|_min$|_m$"
)


def breaches(product: Product, node: Node) -> tuple[list[str], list[Breach]]:
    """What was bounded, in words, and where that failed."""
    project = product.graph.project
    output = load_table(project, product.address)
    if output.geometry is None or output.geometry.system is None or not output.size:
        return [], []
    plane = plane_around(output.geometry)
    layers = (addresses.source_layer(project, key) for key in product.sources)
    sources = {x.key: load_table(project, x) for x in layers if x and x.is_placed}
    own = shapes.repair_shapes(output.geometry.to(plane).get())
    carried = {name for table in sources.values() for name in table.columns}
    numeric = [
        n for n, x in output.columns.items() if arrays.is_numeric(x.array.type) and n not in carried
    ]
    makes_areas = re.search("(?i)area|isochr|catchm|shed", str(node.step.operation))
    if output.geometry.dimension == 2 and makes_areas:
        names = [name for name in numeric if _LIKE_A_THRESHOLD.search(name) and "area" not in name]
        found = [x for name in names[:1] for x in _unnested(product, output, own, name, carried)]
        return ["each area lies in those of larger thresholds"] if names else [], found
    straight = _straight_lines(product, node, sources, own, plane)
    names = [n for n in numeric if (n in node.writes or _LIKE_A_COST.search(n)) and _is_cost(n)]
    if straight is None:
        return [], []
    found = [x for name in names for x in _too_short(product, node, output, name, straight)]
    return [f"{name} allows for the straight line" for name in names], found


def _is_cost(name: str) -> bool:
    is_of_link = re.search("(?i)snap|link|access|straight|euclid|crow", name)
    is_length = (unit := unit_in(name)) and unit.dimension == 1
    return bool(seconds_in(name) or is_length) and not is_of_link


def _gaps(these: Objects, those: Objects) -> Floats:
    tree = shapely.STRtree(those)
    (rows, _), found = tree.query_nearest(these, return_distance=True, all_matches=False)
    gaps = np.full(len(these), np.nan)
    gaps[rows] = found
    return gaps


def _straight_lines(
    product: Product, node: Node, sources: dict[str, Table], own: Objects, plane: CRS
) -> Floats | None:
    """For each row, in metres, what no way can be shorter than."""
    if (shapely.get_type_id(own) == 1).all():  # routes, which have their own ends
        return np.asarray(shapely.distance(shapely.get_point(own, 0), shapely.get_point(own, -1)))
    earlier = (item for item in product.nodes if item.index <= node.index)
    leading = {x.name for item in earlier for x in item.inputs if not x.node}
    leading.discard(product.main_line[0].name)
    others = [table.shapes.to(plane) for key, table in sources.items() if key in leading]
    lines, places = (
        [x.get() for x in others if (x.dimension == 1) == is_line] for is_line in (True, False)
    )
    if not places:
        return None
    targets = np.concatenate(places)
    if not lines:
        return _gaps(own, targets) - _UNKNOWN_LINKS_M
    ends = shapely.boundary(np.concatenate(lines))  # a place may be tied as far off as a line's end
    links = _gaps(targets, ends)
    return _gaps(own, targets) - _gaps(own, ends) - np.nanmax(links, initial=0) - _UNUSED_LINES_M


def _samples(product: Product, rows: Mask, reason: Callable[[int], str]) -> list[Json]:
    chosen = np.flatnonzero(rows)[: sample_size()].tolist()
    return [{"layer": product.address.layer.name, "row": n, "reason": reason(n)} for n in chosen]


def _too_short(
    product: Product, node: Node, output: Table, name: str, straight: Floats
) -> Iterator[Breach]:
    costs = arrays.floats(output[name].values)
    words = f"{node.step.operation} {node.step.extra('mode')} {name}".lower()
    fastest = next(speed for pattern, speed in _FASTEST_KMH.items() if re.search(pattern, words))
    unit, seconds = unit_in(name), seconds_in(name)
    if seconds:
        reach_m, rounding_m = costs * (seconds * fastest / 3.6), 0.5 * seconds * fastest / 3.6
        breach = "speed_impossible", f"would need more than {fastest} km/h"
    else:
        assert unit
        reach_m, rounding_m = costs * unit.metres, 0.005 * unit.metres
        breach = "shorter_than_straight_line", "are less than the straight line"
    is_short = (reach_m + 1 + rounding_m < 0.98 * straight) & (costs >= 0)
    zero = "zero_cost_far_away", "are 0, although the place is far from any target"

    def reason(n: int) -> str:
        return f"{name} is {figure(costs[n])}, and the straight line is over {straight[n]:,.0f} m"

    for (code, said), rows in ((zero, is_short & (costs == 0)), (breach, is_short)):
        if rows.any():
            message = f"{rows.sum():,} of {output.size:,} values of {name} {said}"
            yield code, message, _samples(product, rows, reason)


def _unnested(
    product: Product, output: Table, own: Objects, name: str, carried: set[str]
) -> Iterator[Breach]:
    """Rings, which do not overlap at all, are another way to draw the same."""
    keys = [
        column.values for key, column in output.columns.items() if key in carried and key != "fid"
    ]
    groups = database.group_numbers(keys, output.size)
    thresholds = arrays.floats(output[name].values)
    is_outside = np.zeros(output.size, bool)
    for small, large in pairwise(np.lexsort((thresholds, groups)).tolist()):
        should_nest = groups[small] == groups[large] and thresholds[small] < thresholds[large]
        if should_nest and own[small] and own[large]:
            share = own[small].intersection(own[large]).area / (own[small].area or 1)
            is_outside[small] = 0.02 < share < 0.9
    if is_outside.any():
        message = f"{is_outside.sum():,} of {output.size:,} areas leave that of a larger {name}"
        samples = _samples(product, is_outside, lambda _: "it is not nested")
        yield "areas_not_nested", message, samples

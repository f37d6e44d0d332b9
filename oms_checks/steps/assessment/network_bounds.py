"""What must hold of costs on any network."""

import re
from collections.abc import Iterator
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
    if output.geometry.dimension == 2 and re.search(
        "(?i)area|isochr|catchm|shed", str(node.step.operation)
    ):
        names = [name for name in numeric if _LIKE_A_THRESHOLD.search(name) and "area" not in name]
        found = [x for name in names[:1] for x in _unnested(product, output, own, name, carried)]
        return ["each area lies in those of larger thresholds"] * bool(names), found
    straight = _straight_lines(product, node, sources, own, plane)
    names = [n for n in numeric if (n in node.writes or _LIKE_A_COST.search(n)) and _is_cost(n)]
    if straight is None:
        return [], []
    found = [x for name in names for x in _too_short(product, node, output, name, straight)]
    return [f"{name} allows for the straight line" for name in names], found


def _is_cost(name: str) -> bool:
    is_of_link = re.search("(?i)snap|link|access|straight|euclid|crow", name)
    return (
        bool(seconds_in(name) or ((unit := unit_in(name)) and unit.dimension == 1))
        and not is_of_link
    )


def _gaps(these: Objects, those: Objects) -> Floats:
    (rows, _), found = shapely.STRtree(those).query_nearest(
        these, return_distance=True, all_matches=False
    )
    gaps = np.full(len(these), np.nan)
    gaps[rows] = found
    return gaps


def _straight_lines(
    product: Product, node: Node, sources: dict[str, Table], own: Objects, plane: CRS
) -> Floats | None:
    """For each row, in metres, what no way can be shorter than."""
    if (shapely.get_type_id(own) == 1).all():  # routes, which have their own ends
        return np.asarray(shapely.distance(shapely.get_point(own, 0), shapely.get_point(own, -1)))
    leading = {
        x.name
        for item in product.nodes
        for x in item.inputs
        if not x.node and item.index <= node.index
    }
    others = [
        x.shapes.to(plane)
        for key, x in sources.items()
        if key in leading and key != product.main_line[0].name
    ]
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


def _samples(product: Product, rows: Mask, reason: list[str]) -> list[Json]:
    chosen = np.flatnonzero(rows)[: sample_size()].tolist()
    return [
        {"layer": product.address.layer.name, "row": row, "reason": text}
        for row, text in zip(chosen, reason, strict=False)
    ]


def _too_short(
    product: Product, node: Node, output: Table, name: str, straight: Floats
) -> Iterator[Breach]:
    costs, words = (
        arrays.floats(output[name].values),
        f"{node.step.operation} {node.step.extra('mode')} {name}".lower(),
    )
    fastest = next(speed for pattern, speed in _FASTEST_KMH.items() if re.search(pattern, words))
    unit, seconds = unit_in(name), seconds_in(name)
    reach_m = costs * (seconds * fastest / 3.6 if seconds else unit.metres if unit else np.nan)
    is_short = (
        reach_m
        + 1
        + (0.5 * seconds * fastest / 3.6 if seconds else 0.005 * (unit.metres if unit else 0))
        < 0.98 * straight
    ) & (costs >= 0)
    what = f"would need more than {fastest} km/h" if seconds else "are less than the straight line"
    for code, rows, said in (
        (
            "zero_cost_far_away",
            is_short & (costs == 0),
            "are 0, although the place is far from any target",
        ),
        ("speed_impossible" if seconds else "shorter_than_straight_line", is_short, what),
    ):
        if rows.any():
            first = np.flatnonzero(rows)[: sample_size()]
            reasons = [
                f"{name} is {figure(costs[n])}, and the straight line is over {straight[n]:,.0f} m"
                for n in first
            ]
            yield (
                code,
                f"{rows.sum():,} of {output.size:,} values of {name} {said}",
                _samples(product, rows, reasons),
            )


def _unnested(
    product: Product, output: Table, own: Objects, name: str, carried: set[str]
) -> Iterator[Breach]:
    """Rings, which do not overlap at all, are another way to draw the same."""
    keys = [
        column.values for key, column in output.columns.items() if key in carried and key != "fid"
    ]
    groups, thresholds = (
        database.group_numbers(keys, output.size),
        arrays.floats(output[name].values),
    )
    is_outside = np.zeros(output.size, bool)
    for small, large in pairwise(np.lexsort((thresholds, groups)).tolist()):
        if (
            groups[small] == groups[large]
            and thresholds[small] < thresholds[large]
            and own[small]
            and own[large]
        ):
            is_outside[small] = (
                0.02 < own[small].intersection(own[large]).area / (own[small].area or 1) < 0.9
            )
    if is_outside.any():
        message = f"{is_outside.sum():,} of {output.size:,} areas leave that of a larger {name}"
        yield (
            "areas_not_nested",
            message,
            _samples(product, is_outside, ["it is not nested"] * sample_size()),
        )

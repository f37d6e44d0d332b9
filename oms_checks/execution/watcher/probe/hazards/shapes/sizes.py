"""Areas that are not those of their shapes, or not those of the ground that the data covers."""

from __future__ import annotations

import ast
import re
from collections import deque
from typing import Any

import numpy as np

from ... import journal, source
from ...calls import WRITERS
from ...describing import example, figure, is_frame, is_table, out_of, shapes_of
from ...journal import Site
from ...wrapping import Call, on
from .. import names, prose, scopes
from ..tables.summaries import is_proportional, numbers

_MOST_SHAPES, _MOST_ZONES = 100_000, 500
_OWN_AREA = re.compile(r"(?i)((cell|patch|block|land)_)?(area|(area_)?(ha|km2|m2|sqkm|acres))")
_MEANT_AS_DISCS = r"cumulat|nested|overlap(s|ping)?\b|within (each|\d)"
_A_RING = re.compile(r"(?i)(^|_)(ring|band|annul|donut)")

_before_exploding: deque[tuple[Site, Any, Any]] = deque(maxlen=4)
_coverage: deque[tuple[Site, Any, Any]] = deque(maxlen=2)


@on("assign")
def one_area_for_unequal_cells(call: Call) -> None:
    shapes, value = shapes_of(call.subject), call.get("value")
    if shapes is None or not isinstance(value, (int, float)) or not value > 0:
        return
    if not _OWN_AREA.fullmatch(str(call.other)) or not 4 <= len(shapes) <= _MOST_SHAPES:
        return
    areas, is_in_degrees = shapes.area.to_numpy(), shapes.crs and shapes.crs.is_geographic
    if not is_in_degrees and (cut := areas < 0.9 * np.nanmax(areas)).any():
        effect = (
            f"every row gets the {example(call.other)} {figure(value)}, and "
            f"{out_of(int(cut.sum()), len(areas), 'shape')} are smaller than the largest"
        )
        call.warn("size_out_of_date", effect, "measure each shape's own area")


@on("explode")
def remember_areas_of_the_wholes(call: Call) -> None:
    whole, parts = call.subject, call.result
    if not is_frame(whole) or not len(whole) < len(parts) <= _MOST_SHAPES:
        return
    if ".area" in source.after(call.site):  # the parts are measured too
        return
    for name in (x for x in whole.columns if _OWN_AREA.fullmatch(str(x))):
        if is_proportional(numbers(whole[name]), shapes_of(whole).area.to_numpy()):
            _before_exploding.append((call.site, name, numbers(parts[name])))


@on(">", ">=", "<", "<=", *WRITERS.split())
def area_of_the_whole_used_for_a_part(call: Call) -> None:
    for site, name, stale in _before_exploding:
        column = call.subject.get(name) if is_frame(call.subject) else call.subject
        if getattr(column, "name", None) == name and np.array_equal(numbers(column), stale):
            effect = (
                f"{example(name)} was measured before the shapes were split, so each "
                f"of {len(stale):,} parts has the area of the whole that it came from"
            )
            journal.warn("size_out_of_date", site, effect, "measure the area after `explode`")


@on("overlay", "sjoin")
def discs_taken_for_rings(call: Call) -> None:
    file, statement = call.site.file, source.statement(call.site)
    undoing = "diff|difference"
    if call.name == "sjoin":  # each row may keep only its innermost disc
        undoing += "|min|idxmin|drop_duplicates|first"
    is_undone = re.search(rf"\.({undoing})\(", source.after(call.site))
    if is_undone or prose.find(file, _MEANT_AS_DISCS):
        return
    for node in ast.walk(statement or ast.Pass()):
        if not isinstance(node, ast.Name) or not _A_RING.search(node.id):
            continue
        shapes = shapes_of(scopes.value_of(node, call.frame))
        if shapes is not None and 1 < len(shapes) <= _MOST_ZONES and shapes.area.all():
            outer, inner = shapes.sindex.query(shapes, predicate="contains")
            if nested := len(set(inner[outer != inner])):
                effect = (
                    f"{out_of(nested, len(shapes), 'shape')} of `{node.id}` lie inside another, so "
                    "they are discs, and each takes in everything of the ones inside it"
                )
                fix = "subtract the next smaller shape from each"
                call.warn("overlapping_areas_added", effect, fix)


@on("overlay")
def remember_zones_that_are_partly_covered(call: Call) -> None:
    if call.get("how", "intersection") != "intersection" or len(call.result) > _MOST_SHAPES:
        return
    data, zones = sorted((call.subject, call.other), key=len, reverse=True)
    has_people = any(re.search("(?i)pop|resid|people", str(x)) for x in data.columns)
    if not has_people or not 1 < len(zones) <= _MOST_ZONES or not call.result.area.all():
        return
    pieces = shapes_of(call.result)
    zone, piece = pieces.representative_point().sindex.query(zones.geometry, predicate="contains")
    covered = np.bincount(zone, pieces.area.to_numpy()[piece], len(zones))
    _coverage.append((call.site, zones.area.to_numpy(), covered))


@on("/")
def density_over_ground_without_data(call: Call) -> None:
    name = call.subject.name
    if not _coverage or not is_table(call.other) or not names.is_amount(name):
        return
    if re.search("(?i)area|km2|ha|acres", str(name)):  # the share that is covered
        return
    for site, areas, covered in _coverage:
        shares = covered / areas
        if is_proportional(numbers(call.other), areas) and (shares[shares > 0] < 0.75).any():
            effect = (
                f"{example(name)} is divided by each zone's whole area, and the layer of the "
                f"`overlay` on line {site.line} covers as little as "
                f"{shares[shares > 0].min():.0%} of a zone"
            )
            fix = "divide by the area of the pieces, unless the rest is truly empty land"
            call.warn("statistic_does_not_suit", effect, fix)

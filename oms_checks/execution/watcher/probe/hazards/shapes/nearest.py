"""A nearest join that loses the farthest rows, reaches too far, or has the wrong candidates."""

from __future__ import annotations

import re
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from ... import source
from ...describing import figure, is_frame, metres, out_of, shapes_of
from ...journal import Site
from ...wrapping import Call, on
from .. import names, prose
from . import earth

_MOST_ROWS = 100_000
_BY_PLACE = re.compile(
    r"(?i)(state|county|country|borough|district|region|province)\w*\W{0,3}( ==|isin\()|\.within\("
)
_MATCHING = (
    r"snap|match|toleran|cut-?off|\bdrop|exclu|ignor|discard|le(ft|ave) out|skip|farther|beyond"
)


class LeftOut(NamedTuple):
    """The rows that a filter by place or a clip took out of a table."""

    site: Site
    kept: Any  # the labels of the others
    rows: Any


_left_out: deque[LeftOut] = deque(maxlen=4)
_middles: deque[tuple[Site, Any, Any]] = deque(maxlen=2)


def _distances(shapes: Any, targets: Any) -> Any:
    return targets.sindex.nearest(shapes, return_all=False, return_distance=True)[1]


def _sides(call: Call) -> tuple[Any, Any] | None:
    """A sample of the shapes, and the targets, where both can be measured."""
    shapes, targets = shapes_of(call.subject), shapes_of(call.other)
    if not (shapes.crs and shapes.crs.is_projected and shapes.crs == targets.crs):
        return None
    few = earth.sample(shapes)
    few = few[few.notna() & ~few.is_empty]
    return (few, targets) if len(few) and 0 < len(targets) <= _MOST_ROWS else None


@on("sjoin_nearest")
def farthest_rows_dropped(call: Call) -> None:
    name, limit = call.get("distance_col"), call.get("max_distance")
    if not (name and limit) or call.get("how", "inner") != "inner":
        return
    lines, later = source.parsed(call.site.file)[0], source.after(call.site)
    before = " ".join(lines[max(call.site.line - 4, 0) : call.site.line])
    if re.search(_MATCHING, f"{before} {source.text(call.site)} {name}", re.I):
        return
    is_summarised = re.search(r"\.(mean|median|quantile|describe)\(|\] > (?!0\b)", later)
    lost = int((~call.subject.index.isin(call.result.index)).sum())
    is_stated = prose.find(call.site.file, rf"within (?:{limit:g} ?m|{limit / 1000:g} ?km)\b")
    if lost and is_summarised and not is_stated and name in later:
        effect = (
            f"{out_of(lost, len(call.subject))} have nothing within {figure(limit)} and are "
            "dropped, so the distances that follow leave out the farthest"
        )
        call.warn("farthest_rows_dropped", effect, 'leave out `max_distance`, or pass `how="left"`')


@on("sjoin_nearest")
def nearest_is_far_away(call: Call) -> None:
    """The targets cover an area, as the nodes of a network or the cells of a grid do."""
    if call.get("distance_col") or call.get("max_distance") or not (sides := _sides(call)):
        return
    few, targets = sides
    west, south, east, north = targets.total_bounds
    width = float(np.hypot(east - west, north - south))
    if len(targets) < 200 or source.mentions("^distance$"):
        return
    if (far := (apart := _distances(few, targets))[apart > width / 4]).size:
        unit = earth.metres_per_unit(few.crs)
        effect = (
            f"{len(far)} of the {len(few)} rows that we tried lie far outside the other layer, and "
            f"take its values from up to {metres(far.max() * unit)} away"
        )
        call.warn("nearest_is_not_near", effect, "pass `max_distance`, or clip the rows first")


@on("centroid")
def remember_middles_of_lines(call: Call) -> None:
    shapes = shapes_of(call.subject)
    if 0 < len(shapes) <= _MOST_ROWS and "Line" in str(shapes.iloc[:1].geom_type.iloc[0]):
        _middles.append((call.site, call.result.copy(), shapes.copy()))


@on("sjoin_nearest")
def measured_to_the_middle_of_a_line(call: Call) -> None:
    if not _middles or not call.get("distance_col") or not (sides := _sides(call)):
        return
    few, targets = sides
    for site, middles, lines in _middles:
        if np.array_equal(middles.bounds, targets.bounds, equal_nan=True):
            taken, true = (_distances(few, x).mean() for x in (targets, lines))
            if taken > 1.02 * true and not prose.find(site.file, "mid-?point|centroid"):
                effect = (
                    f"it measures to the centroids of lines, from line {site.line}: the mean "
                    f"distance is {figure(taken)}, and to the lines it is {figure(true)}"
                )
                call.warn("nearest_is_not_near", effect, "measure to the lines themselves")


@on("filter", "clip")
def remember_rows_of_other_places(call: Call) -> None:
    table, kept = call.subject, call.result
    if is_frame(table) and is_frame(kept) and 0 < len(kept) < len(table) <= _MOST_ROWS:
        code = source.text(call.site)
        if call.name == "clip" or (_BY_PLACE.search(code) and "&" not in code):
            _left_out.append(LeftOut(call.site, kept.index, table[~table.index.isin(kept.index)]))


@on("sjoin_nearest")
def nearer_candidates_left_out(call: Call) -> None:
    if not _left_out or not call.get("distance_col") or not (sides := _sides(call)):
        return
    few, targets = sides
    if targets.iloc[:50].area.any() or call.subject.index.equals(targets.index):
        return
    for site, kept, rows in _left_out:
        if not kept.equals(targets.index) or (others := _shapes_in(rows, targets)) is None:
            continue
        taken, nearer = _distances(few, targets), _distances(few, others)
        wrong = int((nearer < 0.9 * taken).sum())
        if wrong > 0.02 * len(few) and not prose.find(site.file, r"\b(same|own|in-state)\b"):
            if _are_mixed(targets, others):
                continue
            effect = (
                f"line {site.line} keeps only the candidates inside a border, and {wrong} of the "
                f"{len(few)} rows that we tried have a nearer one beyond it"
            )
            call.warn("nearest_is_not_near", effect, "keep the candidates beyond the border too")


def _are_mixed(kept: Any, others: Any) -> bool:
    """Then no border parts them, whatever the filter's column is called."""
    from shapely.geometry import GeometryCollection

    hull = GeometryCollection(list(kept.dropna())).convex_hull
    return bool(others.within(hull).mean() > 0.2)


def _shapes_in(rows: Any, like: Any) -> Any:
    """The shapes of a layer, or of a table with longitudes and latitudes, in the other's CRS."""
    shapes = shapes_of(rows)
    axes = {names.axis_of(str(name)): column for name, column in rows.items()}
    if shapes is None and {"x", "y"} <= set(axes):
        if axes["x"].dtype.kind == "f" and earth.are_degrees(axes["x"], axes["y"]):
            shapes = type(like).from_xy(axes["x"], axes["y"], crs=4326)
    if shapes is None or not shapes.crs:
        return None
    shapes = shapes.to_crs(like.crs)
    shapes = shapes[np.isfinite(shapes.bounds).all(axis=1)]
    return shapes if len(shapes) else None

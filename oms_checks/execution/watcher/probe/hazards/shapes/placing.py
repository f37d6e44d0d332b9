"""Coordinates in the wrong CRS or the wrong order, and layers that miss each other."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np

from ... import journal, source
from ...describing import crs_name, figure, is_a, out_of, plural, shapes_of
from ...targets import PREDICATES, SET_OPERATIONS
from ...wrapping import Call, on
from ..names import axis_of
from ..tables import origins
from . import earth

_NOTICEABLE_M = 5
_PAIRWISE = ("distance", "dwithin", *PREDICATES.split(), *SET_OPERATIONS.split())
_SAME_CRS = "bring both into one CRS with `to_crs` first"


@on("sjoin", "sjoin_nearest", "overlay", "clip", *_PAIRWISE)
def layers_in_different_systems(call: Call) -> None:
    shapes, others = shapes_of(call.subject), shapes_of(call.other)
    if shapes is None or not len(shapes):
        return
    if others is not None and shapes.crs and others.crs:
        if shapes.crs != others.crs and len((place := earth.centres(others))[0]):
            apart = earth.displacement(*place, others.crs, shapes.crs)
            if apart > _NOTICEABLE_M:
                effect = (
                    f"a layer in {crs_name(others.crs)} is taken to be in {crs_name(shapes.crs)}, "
                    f"which moves its {plural(len(others), 'shape')} {earth.how_far(apart)}"
                )
                call.warn("crs_mismatch", effect, _SAME_CRS)
    elif others is not None or is_a(call.other, "BaseGeometry"):
        box = call.other.bounds if others is None else others.total_bounds
        if seen := _degrees_against_metres(earth.sample(shapes).total_bounds, box):
            call.warn("crs_mismatch", seen, _SAME_CRS)


def _degrees_against_metres(one: Any, another: Any) -> str | None:
    """A sentence, if one box can only be in degrees and the other lies far outside them."""
    for small, large in ((one, another), (another, one)):
        if len(small) == len(large) == 4 and earth.are_degrees(small[::2], small[1::2]):
            gap = max(large[0], large[1], -large[2], -large[3])
            if gap > 20_000 and any(small):
                return (
                    f"coordinates in degrees, near ({figure(small[0])}, {figure(small[1])}), meet "
                    f"projected ones, near ({figure(large[0])}, {figure(large[1])})"
                )
    return None


@on("set_crs", "crs", before=True)
def remember_system(call: Call) -> None:
    shapes = shapes_of(call.subject)
    call.notes["crs"] = None if shapes is None else shapes.crs


@on("set_crs", "crs", "GeoDataFrame", "to_crs")
def system_misnamed(call: Call) -> None:
    shapes = shapes_of(call.result if call.name == "set_crs" else call.subject)
    if shapes is None or not shapes.crs or not len((place := earth.centres(shapes))[0]):
        return
    old, new = call.notes.get("crs"), shapes.crs
    if not (new.is_geographic or new.is_projected):
        return
    if old and old != new and _fits(old, *place):
        if (apart := earth.displacement(*place, old, new)) > _NOTICEABLE_M:
            journal.is_new(("misnamed", crs_name(new), place[0][0]))
            effect = (
                f"{crs_name(old)} is replaced by {crs_name(new)} and the coordinates are left as "
                f"they are, which moves {plural(len(shapes), 'shape')} {earth.how_far(apart)}"
            )
            call.warn("crs_overwritten", effect, "use `to_crs` to reproject")
    elif _is_impossible(new, *place) and journal.is_new(("misnamed", crs_name(new), place[0][0])):
        effect = (
            f"coordinates such as ({figure(place[0][0])}, {figure(place[1][0])}) "
            f"cannot be in {crs_name(new)}, whose unit is the {new.axis_info[0].unit_name}"
        )
        fix = "name the CRS that the coordinates are really in, with x first, and then use `to_crs`"
        call.warn("crs_does_not_fit", effect, fix)


@on("to_crs", before=True)
def remember_degrees(call: Call) -> None:
    shapes = shapes_of(call.subject)
    if shapes.crs and shapes.crs.is_geographic:
        call.notes["degrees"] = earth.centres(shapes)


@on("to_crs")
def far_from_its_projection(call: Call) -> None:
    """Degrees that would lie in the area of the new CRS if they were written in another way."""
    crs = shapes_of(call.changed).crs
    x, y = call.notes.get("degrees", ((), ()))
    if not len(x) or not crs.is_projected or not (area := crs.area_of_use):
        return

    def share_inside(lon: Any, lat: Any, margin: float) -> float:
        is_inside = (lon - area.west + margin) % 360 <= (area.east - area.west) % 360 + 2 * margin
        return float(
            np.mean(is_inside & (lat >= area.south - margin) & (lat <= area.north + margin))
        )

    others = {"were exchanged": (y, x), "had the other sign of longitude": (-x, y)}
    others["had the other sign of latitude"] = (x, -y)
    if crs.utm_zone:  # either half of a zone measures truly
        others.popitem()
    if area.west <= -180 or share_inside(x, y, 3) or journal.has_warned("axes_swapped"):
        return
    for said, place in others.items():
        if share_inside(*place, 3) > 0.9:
            effect = (
                f"coordinates such as ({figure(x[0])}, {figure(y[0])}) lie far outside the area of "
                f"{crs_name(crs)}, and would lie inside it if they {said}"
            )
            call.warn(
                "axes_swapped", effect, "give the longitude first, with west and south negative"
            )


@on("GeoDataFrame", "set_crs")
def feet_and_metres_confused(call: Call) -> None:
    shapes = shapes_of(call.result if call.name == "set_crs" else call.subject)
    crs = None if shapes is None else shapes.crs
    if not (crs and crs.is_projected and crs.area_of_use and journal.is_new(("unit", crs.srs))):
        return
    x, y = earth.centres(shapes)
    in_feet = abs(earth.metres_per_unit(crs) - 0.3048) < 0.001
    factor, other = (1 / 0.3048, "metres") if in_feet else (0.3048, "feet")
    if len(x) and not earth.fits(crs, x, y, 0.5) and earth.fits(crs, x * factor, y * factor, 0):
        if crs.area_of_use.north - crs.area_of_use.south < 15:
            effect = (
                f"coordinates such as ({figure(x[0])}, {figure(y[0])}) lie outside the area of "
                f"{crs_name(crs)}, and would lie inside it if they were in {other}"
            )
            call.warn("crs_does_not_fit", effect, f"name the same projection's CRS in {other}")


def _fits(crs: Any, x: Any, y: Any) -> bool:
    return earth.fits(crs, x, y) and not _is_impossible(crs, x, y)


def _is_impossible(crs: Any, x: Any, y: Any) -> bool:
    """Projected numbers called degrees, or the reverse. Whole numbers near zero are made up."""
    if crs.is_geographic:
        return bool(np.mean((np.abs(x) > 360) | (np.abs(y) > 90)) > 0.5)
    is_clustered = max(np.ptp(x), np.ptp(y)) < 0.5 * max(np.abs(x).min(), np.abs(y).min())
    return earth.are_degrees(x, y) and bool(is_clustered and np.any(x * 4 % 1))


def _order(written: list[str]) -> str:
    return "".join(axis_of(code) or "?" for code in written[:2])


def _swapped(written: list[str], x: Any, y: Any) -> str:
    x, y = (np.atleast_1d(np.asarray(side, dtype=float))[:200] for side in (x, y))
    is_projected = np.nanmax(np.abs([x, y])) > 360
    apart = np.hypot(x - y, x - y) if is_projected else earth.GEOD.inv(x, y, y, x)[2]
    moved = earth.how_far(float(np.nanmedian(apart)))
    first, second = written[:2]
    return f"`{first}` and `{second}` are in the wrong order, which moves the points {moved}"


@on("points_from_xy", "inv")
def latitude_given_first(call: Call) -> None:
    x, y = call.args[1:3] if call.name == "inv" else (call.get("x"), call.get("y"))
    names = [str(getattr(side, "name", "")) for side in (x, y)]
    written = names if "?" not in _order(names) else source.arguments(call.site)
    if _order(written) == "yx":
        call.warn("axes_swapped", _swapped(written, x, y), "give the longitude, or easting, first")


@on("transform")
def transformed_in_the_wrong_order(call: Call) -> None:
    written, system = source.arguments(call.site), call.subject.source_crs
    if system and "direction" not in call.given and _order(written) in ("xy", "yx"):
        wanted = "yx" if system.axis_info[0].direction == "north" else "xy"
        if _order(written) != wanted and system.is_geographic:
            fix = "make the transformer with `always_xy=True`, and give the longitude first"
            call.warn("axes_swapped", _swapped(written, *call.args[1:3]), fix)


@on("GeoDataFrame")
def points_made_latitude_first(call: Call) -> None:
    """Shapely's `Point` is not wrapped, so its calls are found in the code that led here."""
    shapes = shapes_of(call.subject)
    if shapes is None or not len(shapes) or set(earth.sample(shapes).geom_type) != {"Point"}:
        return
    last = getattr(source.statement(call.site), "end_lineno", call.site.line)
    for node in source.nodes(call.site.file):
        if source.called_name(node) in ("Point", "zip") and last - 6 <= node.lineno <= last:
            site = call.site._replace(line=node.lineno, call="Point")
            pair = node.args
            if pair and isinstance(pair[0], ast.Tuple):
                pair = pair[0].elts
            written = [source.segment(site.file, item) for item in pair]
            is_passed_on = re.search(r"Point\(\*?\w+\)", source.text(site))
            if _order(written) == "yx" and (is_passed_on or source.called_name(node) == "Point"):
                effect = _swapped(written, *earth.centres(shapes))
                journal.warn("axes_swapped", site, effect, "give the longitude, or easting, first")


@on(*_PAIRWISE)
def rows_paired_by_label(call: Call) -> None:
    shapes, others = shapes_of(call.subject), shapes_of(call.other)
    if others is None or shapes is None or "align" in call.given:
        return
    if alone := int((~shapes.index.isin(others.index)).sum()):
        effect = (
            f"each row is compared only with the row of the same label in the other layer, and "
            f"{out_of(alone, len(shapes))} have none"
        )
        fix = "compare with one shape, such as `other.union_all()`, or use a spatial join"
        call.warn("index_misaligned", effect, fix)


@on("sjoin")
def predicate_the_wrong_way_round(call: Call) -> None:
    predicate = call.get("predicate", call.get("op"))
    opposite = {"within": "contains", "contains": "within"}.get(predicate)
    found = call.result.get("index_right")
    if opposite and (not len(call.result) or (found is not None and found.isna().all())):
        pairs = shapes_of(call.other).sindex.query(shapes_of(call.subject), predicate=opposite)
        if pairs.shape[1]:
            effect = f"`{predicate}` matches nothing, and `{opposite}` would match "
            fix = f"use `{opposite}`: the predicate says what the left shape does to the right one"
            call.warn("predicate_reversed", effect + plural(pairs.shape[1], "pair"), fix)


@on("sjoin")
def shapes_on_a_border_dropped(call: Call) -> None:
    shapes, zones = shapes_of(call.subject), shapes_of(call.other)
    if call.get("predicate") == "contains":
        shapes, zones = zones, shapes
    elif call.get("predicate") != "within":
        return
    if not 0 < len(shapes) <= 50_000 or not _dimension(shapes) or not origins.are_tiles(zones):
        return
    placed = np.unique(zones.sindex.query(shapes, predicate="within")[0])
    met = np.bincount(zones.sindex.query(shapes, predicate="intersects")[0], minlength=len(shapes))
    if len(placed) and (lost := int((np.delete(met, placed) > 1).sum())):
        effect = (
            f"{out_of(lost, len(shapes), 'shape')} lie across a border between zones, so "
            "they are within none"
        )
        call.warn("pieces_dropped", effect, "join by `representative_point()`, or use `overlay`")


@on("sjoin_nearest")
def nearest_is_itself(call: Call) -> None:
    name, shapes = call.get("distance_col"), shapes_of(call.subject)
    if name and len(shapes) > 2 and not _dimension(shapes) and not call.result[name].any():
        if not _dimension(shapes_of(call.other)):
            points = plural(len(shapes), "point")
            effect = f"each of {points} is its own nearest, at a distance of 0"
            call.warn("nearest_is_itself", effect, "pass `exclusive=True`")


@on("overlay")
def pieces_of_another_type_dropped(call: Call) -> None:
    if call.get("keep_geom_type") is False or call.get("how", "intersection") != "intersection":
        return
    shapes, others = shapes_of(call.subject), shapes_of(call.other)
    if len(shapes) and len(others) and _dimension(others) < _dimension(shapes):
        lost = others.sindex.query(shapes, predicate="intersects").shape[1] - len(call.result)
        if lost > 0:
            effect = f"{plural(lost, 'piece')} dropped, for not being of the first layer's type"
            call.warn("pieces_dropped", effect, "swap the layers, or pass `keep_geom_type=False`")


def _dimension(shapes: Any) -> int:
    kinds = " ".join(map(str, set(earth.sample(shapes).geom_type)))
    return 2 if "Polygon" in kinds or "Collection" in kinds else int("Line" in kinds)

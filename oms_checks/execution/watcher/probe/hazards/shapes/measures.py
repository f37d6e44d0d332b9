"""Areas, lengths and distances in degrees, in a distorting CRS or in another unit."""

from __future__ import annotations

import ast
import math
import re
from collections import deque
from typing import Any

import numpy as np

from ... import journal, source
from ...calls import SAVING
from ...describing import crs_name, figure, is_a, is_table, metres, plural, shapes_of
from ...wrapping import Call, on
from ..units.algebra import FOOT_FACTORS
from . import earth

_MEASURES = ("area", "length", "distance", "buffer", "dwithin", "sjoin_nearest", "sjoin")
_ALONG = ("simplify", "interpolate")
_BY_COORDINATES = ("hypot", "KDTree", "cKDTree", "cdist", "pdist", "distance_matrix")
_DISTORTED, _DISTORTED_BY_DESIGN = 0.02, 0.05
_REPROJECT = "reproject first, for example with `to_crs(layer.estimate_utm_crs())`"
# The size is compared with zero, or only ranks the pieces.
_UNIT_FREE = re.compile(
    r"\.(area|length)\s*(>|==|!=|<=)\s*0(\.0)?(?![.\d])|\.area\.(idx|arg)(max|min|sort)"
)
_METRIC = re.compile(
    r"(?<=[a-z\d])[_ ]?(?<![a-z])(m2?|km2?|ha|sqk?m)(?![a-z\d.(\[])|met(re|er)s?\b|hectare", re.I
)
_IMPERIAL = r"(?<![a-z])(sq)?(ft2?|feet|foot|mi|miles?|acres?)(?![a-z])"
_TO_FEET = r"\* (5_?280|3\.28\d*)\b(?! ?/)"
_TO_METRES = r"\* (1_?609(\.\d+)?|0\.3048)\b(?! ?/)"
_METRES_IN = {"km": 1000, "mi": 1609.344, "mile": 1609.344, "miles": 1609.344}
_METRES_IN.update(ft=0.3048, feet=0.3048)

_doubted: deque[tuple[str, journal.Site, Any]] = deque(maxlen=8)
_projections: list[tuple[journal.Site, Any, float]] = []  # each `to_crs`, and its scale for lengths


def _reach(call: Call) -> float | None:
    """The distance that the call was given."""
    given = call.get("distance", call.get("max_distance", call.get("tolerance")))
    return None if given is None else float(np.nanmedian(np.abs(np.asarray(given, dtype=float))))


@on(*_MEASURES, *_ALONG)
def measured_untruly(call: Call) -> None:
    shapes, reach = shapes_of(call.subject), _reach(call)
    if shapes is None or not shapes.crs or reach == 0 or (call.name == "sjoin" and not reach):
        return
    x, y = earth.centres(shapes)
    if not len(x) or _UNIT_FREE.search(source.text(call.site)) or call.get("normalized"):
        return
    if call.name in ("area", "length", "distance") and not np.nansum(call.result):
        return
    if shapes.crs.is_geographic and earth.are_degrees(x, y):
        _in_degrees(call, shapes, float(np.median(y)), reach)
    elif shapes.crs.is_projected and call.name not in _ALONG:
        if call.name != "sjoin_nearest" or reach or call.get("distance_col"):
            _in_projection(call, shapes.crs, x, y)
            _in_other_unit(call, shapes.crs, reach)


def _in_degrees(call: Call, shapes: Any, latitude: float, reach: float | None) -> None:
    north = 111_200.0
    east = north * math.cos(math.radians(latitude))
    text, system = source.text(call.site), crs_name(shapes.crs)
    is_converted = east > 0.98 * north and source.computes_with(111_200, 111.2, within=0.01)
    if call.name in _ALONG:
        if not reach or reach < max(1, np.nanmax(earth.sample(shapes).length)):
            return
    elif "cos(" in text or (reach and reach < 1e-5) or (is_converted and (reach or 0) < 1):
        return
    if reach:
        effect = (
            f"the distance {figure(reach)} is in degrees ({system}): here that is "
            f"{metres(reach * east)} east to west and {metres(reach * north)} north to south"
        )
    elif call.name == "sjoin_nearest" and not call.get("distance_col"):
        if not (wrong := _wrongly_nearest(shapes, shapes_of(call.other), east / north)):
            return
        effect = f"nearness is judged in degrees ({system}), which picks another feature for "
        effect += wrong
    elif call.name == "area":
        effect = (
            f"the areas of {plural(len(shapes), 'shape')} are in square degrees ({system}); "
            f"one is {figure(east * north / 1e6)} km² here, and {figure(north**2 / 1e6)} km² at "
            "the equator"
        )
    else:
        effect = (
            f"the values for {plural(len(shapes), 'shape')} are in degrees ({system}); here one "
            f"degree is {metres(east)} east to west and {metres(north)} north to south"
        )
    _doubt(call, "measured_in_degrees", effect, _REPROJECT)


def _wrongly_nearest(shapes: Any, targets: Any, squeeze: float) -> str | None:
    if len(targets) > 5000:
        return None
    few, nearest = earth.sample(shapes, 100), []
    for factor in (1, squeeze):
        here, there = (x.scale(factor, 1, origin=(0, 0)) for x in (few, targets))
        nearest.append(np.array([there.distance(shape).to_numpy() for shape in here]))
    chosen = nearest[1][np.arange(len(few)), np.nanargmin(nearest[0], axis=1)]
    wrong = int((chosen > 1.01 * np.nanmin(nearest[1], axis=1)).sum())
    return f"{wrong} of the {len(few)} rows that we tried" if wrong else None


def _in_projection(call: Call, crs: Any, x: Any, y: Any) -> None:
    length, area = earth.scales(crs, x, y)
    scale, what = (area, "areas") if call.name == "area" else (length, "distances")
    keeps_areas = abs(area - 1) < 0.01
    limit = _DISTORTED_BY_DESIGN if keeps_areas else _DISTORTED
    if abs(scale - 1) > limit and not source.mentions("^(cos|get_factors)$"):
        system = crs_name(crs)
        effect = f"where this data lies, {what} in {system} are {scale:.3g} times the true ones"
        if reach := _reach(call):
            true = metres(reach * earth.metres_per_unit(crs) / scale)
            effect += f", so the distance {figure(reach)} reaches {true}"
        _doubt(call, "measured_in_distorting_crs", effect, _REPROJECT)


@on("to_crs")
def remember_projection(call: Call) -> None:
    shapes = shapes_of(call.changed)
    if shapes.crs.is_projected and len(_projections) < 50 and len((at := earth.centres(shapes))[0]):
        _projections.append((call.site, shapes.crs, earth.scales(shapes.crs, *at)[0]))


@on(*SAVING)
def measured_from_coordinates(call: Call) -> None:
    """With NumPy or SciPy, whose calls are not watched, where every projection is a poor one."""
    if not _projections or any(abs(x[2] - 1) <= _DISTORTED_BY_DESIGN for x in _projections):
        return
    if journal.has_warned("measured_in_distorting_crs") or source.mentions("^cos$"):
        return
    site, crs, scale = _projections[0]
    for node in source.nodes(site.file):
        if (name := source.called_name(node)) in _BY_COORDINATES and node.lineno > site.line:
            effect = (
                f"where this data lies, distances in {crs_name(crs)} are {scale:.3g} times the "
                f"true ones, and the `{name}` on line {node.lineno} measures in it"
            )
            journal.warn("measured_in_distorting_crs", site, effect, _REPROJECT)
            return


def _doubt(call: Call, code: str, effect: str, fix: str) -> None:
    call.warn(code, effect, fix)
    if call.name in ("area", "length") and len(call.result) <= 1_000_000:
        _doubted.append((code, call.site, call.result.to_numpy(copy=True)))


@on("/")
def share_cancels_the_unit(call: Call) -> None:
    """A piece's area over its whole's is right in any unit, as long as both lie in one place."""
    if _doubted and is_table(call.other):
        parts, wholes = (
            [item for item in _doubted if np.isin(_first_values(side), item[2]).all()]
            for side in (call.subject, call.other)
        )
        if parts and wholes:
            for code, site, _ in parts + wholes:
                journal.withdraw(code, site)


def _first_values(column: Any) -> Any:
    values = column.iloc[:200].dropna().to_numpy()[:20]
    return values if len(values) and values.dtype.kind == "f" else np.array([np.nan])


def _in_other_unit(call: Call, crs: Any, reach: float | None) -> None:
    unit, system = earth.metres_per_unit(crs), crs_name(crs)
    in_feet = abs(unit - 0.3048) < 0.001
    fix = "convert the number, or reproject to a CRS in the unit that you mean"
    if reach:
        written, definition = _written_distance(call)
        said = f"{source.text(call.site)} {definition}"
        in_round_metres = abs(reach * unit / 50 - round(reach * unit / 50)) < reach * unit / 50_000
        if in_feet and reach % 5 == 0 and not in_round_metres:
            if _METRIC.search(said) and not re.search(_IMPERIAL, said, re.I):
                effect = f"{system} is in feet, so the distance {figure(reach)} is "
                effect += f"{metres(reach * unit)}, though the code speaks of metres"
                call.warn("unit_mistaken", effect, fix)
        elif re.search(_TO_METRES if in_feet else _TO_FEET, said) and said.count("*") == 1:
            effect = f"the distance is converted to {'metres' if in_feet else 'feet'}, and in "
            call.warn("unit_mistaken", effect + f"{system} it reaches {metres(reach * unit)}", fix)
        elif (named := _named_unit(written, said, reach)) and abs(_METRES_IN[named] - unit) > 0.01:
            effect = f"the code gives the distance as {figure(reach)} {named}, but in {system} "
            call.warn("unit_mistaken", effect + f"that number is {metres(reach * unit)}", fix)
    elif in_feet and _METRIC.search(_result_name(call)):
        is_converted = source.computes_with(*FOOT_FACTORS, within=0.005)
        if not (is_converted or source.mentions(f"{_IMPERIAL}|unit_conv")):
            times = unit ** (-2 if call.name == "area" else -1)
            effect = (
                f"{system} is in feet and nothing converts them, so `{_result_name(call)}` is "
                f"{times:.3g} times too large in {plural(len(call.result), 'row')}"
            )
            call.warn("unit_mistaken", effect, fix)


def _written_distance(call: Call) -> tuple[Any, str]:
    """The distance's node in the code and, if it is a name, the statement that defines it."""
    if not (node := source.call_node(call.site)):
        return None, ""
    named = [item.value for item in node.keywords if item.arg in ("distance", "max_distance")]
    written = (named or (node.args[:1] if call.name == "buffer" else node.args[1:2]) or [None])[0]
    if not isinstance(written, ast.Name):
        return written, ""
    for item in source.nodes(call.site.file):
        if isinstance(item, ast.Assign) and getattr(item.targets[0], "id", "") == written.id:
            return written, source.text(call.site._replace(line=item.lineno))
    return written, ""


def _named_unit(written: Any, said: str, reach: float) -> str | None:
    """As in `buffer(radius_km)`, or in `buffer(5)  # 5 km`."""
    if isinstance(written, ast.Name) and (last := source.words(written.id)[-1:]):
        if last[0] in _METRES_IN and not re.search("[*/]", said):
            return last[0]
    found = re.search(rf"#.*?(?<![\d.,]){reach:g}[ -]?(km|miles?|feet|ft)\b", said)
    return found[1] if found else None


def _result_name(call: Call) -> str:
    """The variable or column that gets the measure."""
    if is_a(call.get("distance_col"), "str"):
        return str(call.get("distance_col"))
    if not (node := source.statement(call.site)):
        return ""
    for item in ast.walk(node):
        if isinstance(item, ast.keyword) and item.arg:
            if f".{call.name}" in source.segment(call.site.file, item.value):
                return item.arg
    target = source.segment(call.site.file, node.targets[0]) if isinstance(node, ast.Assign) else ""
    return str((re.findall(r"\w+", target) or [""])[-1])


@on("area")
def area_of_invalid_shapes(call: Call) -> None:
    shapes = shapes_of(call.subject)
    if len(shapes) > 20_000 or not hasattr(shapes, "make_valid"):
        return
    broken = shapes[~shapes.is_valid & shapes.notna()]
    if len(broken):
        taken, true = broken.area.to_numpy(), broken.make_valid().area.to_numpy()
        if (wrong := np.abs(taken - true) > 0.01 * true).any():
            effect = (
                f"{plural(int(wrong.sum()), 'invalid shape')} measured as "
                f"{figure(taken[wrong].sum())}; repaired, the area is {figure(true[wrong].sum())}"
            )
            call.warn("invalid_shape_measured", effect, "call `make_valid()` first")


@on("buffer")
def repair_that_loses_area(call: Call) -> None:
    shapes = shapes_of(call.subject)
    if _reach(call) != 0 or len(shapes) > 20_000 or not hasattr(shapes, "make_valid"):
        return
    broken = (~shapes.is_valid & shapes.notna()).to_numpy()
    left, true = call.result[broken].area.to_numpy(), shapes[broken].make_valid().area.to_numpy()
    if (wrong := left < 0.95 * true).any():
        lost = 1 - left[wrong].sum() / true[wrong].sum()
        effect = f"`buffer(0)` lost {lost:.0%} of the area of {plural(int(wrong.sum()), 'shape')}"
        call.warn("invalid_shape_measured", effect, "repair with `make_valid()` instead")

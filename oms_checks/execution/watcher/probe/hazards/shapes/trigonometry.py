"""Formulas that a script writes out itself, with latitudes, angles or the earth's radius.

NumPy's functions cannot be wrapped, so the formulas are found in the project's code when a result
is written. None of that code is evaluated.
"""

from __future__ import annotations

import ast
import math
import re
from typing import Any

import numpy as np

from ... import journal, source
from ...calls import SAVING
from ...describing import figure, is_frame, shapes_of
from ...journal import Site
from ...wrapping import Call, on
from .. import scopes
from ..looking_back import Scope, looking_back
from ..names import axis_of
from ..rasters import cells

_RADIUS = {"km": 6371.0, "m": 6_371_000.0, "miles": 3959.0}
_A_DIRECTION = re.compile(r"(?i)theta|angle|dir|bearing|azimuth|heading|aspect|slope")
_STACKING = {"", "array", "asarray", "column_stack", "vstack", "stack", "to_numpy", "list", "zip"}
_UNIT_WORDS = {"km": "km", "kms": "km", "m": "m", "mi": "miles", "mile": "miles", "miles": "miles"}


@on(*SAVING)
def look_back_at_the_formulas(call: Call) -> None:
    file = call.site.file
    _degree_taken_as_111_km(file, call.frame)
    _tree_given_longitude_first(file)
    _tree_of_degrees(file, call.frame)
    if not source.mentions("^(cos|sin|arctan2?|atan2?)$"):
        return
    for node in source.nodes(file):
        if isinstance(node, ast.Call):
            _axes_exchanged(file, node, call.frame)
            _cosine_of_degrees(file, node, call.frame)
        elif isinstance(node, ast.Assign):
            _radians_called_degrees(file, node)
    _cosine_of_longitude(file)
    if is_frame(call.subject):
        _radius_in_another_unit(file, call.subject)


def _typical(node: Any, frame: Any) -> float | None:
    """The middle value of a variable or of a table's column, where it can be looked up."""
    value = scopes.variable_or_column(node, frame)
    kind = getattr(getattr(value, "dtype", None), "kind", "")
    return float(np.nanmedian(value)) if isinstance(value, float) or kind == "f" else None


def _axes_exchanged(file: str, node: Any, frame: Any) -> None:
    name = source.called_name(node)
    defined = [x for x in source.nodes(file) if isinstance(x, ast.FunctionDef) and x.name == name]
    if len(defined) != 1 or not isinstance(node.func, ast.Name):
        return
    exchanged = [
        (parameter.arg, given)
        for parameter, given in zip(defined[0].args.args, node.args)
        if {axis_of(parameter.arg), axis_of(source.segment(file, given))} == {"x", "y"}
    ]
    if len(exchanged) >= 2:
        said = []
        for parameter, given in exchanged[:2]:
            value = _typical(given, frame)
            near = "" if value is None else f", near {figure(value)},"
            said.append(f"`{source.segment(file, given)}`{near} is given as `{parameter}`")
        fix = f"give them in the order in which `{name}` takes them"
        journal.warn("axes_swapped", Site(file, node.lineno, name), ", and ".join(said), fix)


def _cosine_of_degrees(file: str, node: Any, frame: Any) -> None:
    if source.called_name(node) != "cos" or len(node.args) != 1:
        return
    [angle] = node.args
    written = source.segment(file, angle)
    if isinstance(angle, (ast.Call, ast.BinOp)) or axis_of(written) != "y":
        return
    values = None if _is_in_a_function(file, node) else scopes.variable_or_column(angle, frame)
    latitude = None if values is None else float(np.nanmedian(np.abs(values)))
    if latitude is not None and latitude > math.pi / 2:
        taken, true = math.cos(latitude), math.cos(math.radians(latitude))
        effect = (
            f"`{written}` is in degrees, near {figure(latitude)}, and is taken as radians: its "
            f"cosine is {figure(taken)}, not {figure(true)}"
        )
    elif not _converts_angles():
        effect = f"`{written}` is a latitude, and nothing in the code turns degrees into radians"
    else:
        return
    site = Site(file, node.lineno, "cos")
    journal.warn("angle_unit_mistaken", site, effect, "convert it with `radians` first")


def _cosine_of_longitude(file: str) -> None:
    """Any formula that needs the cosine of a longitude needs that of a latitude too."""
    cosines = [x for x in source.nodes(file) if source.called_name(x) == "cos" and x.args]
    angles = [source.segment(file, node.args[0]) for node in cosines]
    angles = angles if source.mentions("^(radians|deg2rad|pi)$") else []
    if angles and all(axis_of(x) == "x" or re.search(r"(form\.c|\.x)\b", x) for x in angles):
        effect = f"`{angles[0]}` is a longitude, and a degree's width depends on the latitude"
        site = Site(file, cosines[0].lineno, "cos")
        journal.warn("axes_swapped", site, effect, "take the cosine of the latitude")


def _tree_of_degrees(file: str, frame: Any) -> None:
    if source.mentions("^(cos|radians|deg2rad)$") or journal.has_warned("measured_in_degrees"):
        return
    for node in source.nodes(file):
        if source.called_name(node) in ("KDTree", "cKDTree", "cdist") and node.args:
            words = source.words(source.segment(file, node.args[0]))
            is_as_read = set(map(source.called_name, ast.walk(node.args[0]))) <= _STACKING
            has_latitude = is_as_read and any(word.startswith("lat") for word in words)
            if has_latitude and 25 < (y := _latitude(frame)) < 90:
                effect = (
                    f"nearness is judged in degrees, and at the latitude {figure(y)} a degree east "
                    f"is only {math.cos(math.radians(y)):.0%} as long as one north"
                )
                site = Site(file, node.lineno, source.called_name(node))
                journal.warn("measured_in_degrees", site, effect, "reproject the points first")


def _is_in_a_function(file: str, node: Any) -> bool:
    functions = (x for x in source.nodes(file) if isinstance(x, (ast.FunctionDef, ast.Lambda)))
    return any(x.lineno <= node.lineno <= (x.end_lineno or x.lineno) for x in functions)


def _converts_angles() -> bool:
    is_named = source.mentions("^(radians|deg2rad|pi|tau|degrees|rad2deg)$|_rad")
    return is_named or source.computes_with(math.pi, math.pi / 180, 180 / math.pi, within=0.002)


def _radians_called_degrees(file: str, node: Any) -> None:
    if source.called_name(node.value) not in ("arctan", "atan") or _converts_angles():
        return
    if source.mentions(r"(^|_)deg(rees)?($|_|\.)"):
        effect = (
            "the angle is in radians, which never exceed 1.57, and nothing converts it, though the "
            "code speaks of degrees"
        )
        site = Site(file, node.lineno, source.called_name(node.value))
        journal.warn("angle_unit_mistaken", site, effect, "convert it with `degrees`")


def _radius_in_another_unit(file: str, table: Any) -> None:
    radii: dict[str, Any] = {
        unit: node
        for node in source.nodes(file)
        if isinstance(node, ast.Constant) and isinstance(node.value, (int, float))
        for unit, radius in _RADIUS.items()
        if abs(node.value / radius - 1) < 0.003
    }
    columns = {
        _UNIT_WORDS[word]: name
        for name in table.columns
        for word in source.words(str(name))[-1:]
        if word in _UNIT_WORDS
    }
    if len(radii) != 1 or not columns or set(radii) & set(columns):
        return
    [(unit, node)], (named, column) = radii.items(), next(iter(columns.items()))
    ratio = _RADIUS[unit] / _RADIUS[named]
    factors = [ratio * power for power in (1, 1000, 0.001)] if "miles" in (unit, named) else [ratio]
    is_converted = source.computes_with(*factors, *(1 / x for x in factors), within=0.01)
    if not is_converted and not source.mentions("^(distance|length|sjoin_nearest|inv)$"):
        effect = (
            f"the earth's radius {figure(node.value)} is in {unit}, and nothing converts that, so "
            f"`{column}` is {ratio:.4g} times what its name says"
        )
        fix = f"use the radius in {named}, {figure(_RADIUS[named])}"
        journal.warn("unit_mistaken", Site(file, node.lineno, "radius"), effect, fix)


def _latitude(frame: Any) -> float:
    """How far from the equator the data in degrees lies; 0 if there is none."""
    for read in cells.reads:
        if read.crs and read.crs.is_geographic:
            return abs(float(read.transform.f + read.transform.e * read.shape[0] / 2))
    for table in frame.f_locals.values():
        if (shapes := shapes_of(table)) is not None and shapes.crs and shapes.crs.is_geographic:
            return float(shapes.iloc[:200].bounds["miny"].abs().median())
        if not is_frame(table):
            continue
        for name in table.columns:
            if axis_of(str(name)) == "y" and table[name].dtype.kind == "f":
                return float(table[name].abs().median())
    return 0


def _degree_taken_as_111_km(file: str, frame: Any) -> None:
    if source.mentions("^cos$") or journal.has_warned("measured_in_degrees"):
        return
    for node in source.nodes(file):
        if not isinstance(node, ast.Constant) or not isinstance(node.value, (int, float)):
            continue
        is_a_degree = 111 <= node.value <= 111.4 or 111_000 <= node.value <= 111_400
        if is_a_degree and source.computes_with(node.value) and 15 < (y := _latitude(frame)) < 90:
            effect = (
                f"a degree is taken to be 111 km in every direction, and at the latitude "
                f"{figure(y)} it is {figure(111.3 * math.cos(math.radians(y)))} km east to west"
            )
            site = Site(file, node.lineno, figure(node.value))
            journal.warn("measured_in_degrees", site, effect, "reproject, or use `pyproj.Geod`")
            return


def _tree_given_longitude_first(file: str) -> None:
    """scikit-learn's `haversine` metric takes the latitude first."""
    if not source.mentions("^(BallTree|DBSCAN|haversine_distances)$"):
        return
    if not (source.has_text("haversine") or source.has_text("haversine_distances")):
        return
    for node in source.nodes(file):
        if source.called_name(node) in ("radians", "deg2rad") and node.args:
            pairs = (x.elts for x in ast.walk(node) if isinstance(x, (ast.List, ast.Tuple)))
            for pair in (pair for pair in pairs if len(pair) == 2):
                written = [source.segment(file, x) for x in pair]
                if [axis_of(code) or code[-2:] for code in written] in (["x", "y"], [".x", ".y"]):
                    effect = f"it takes the latitude first, and is given `{written[0]}` first"
                    site = Site(file, node.lineno, "haversine")
                    journal.warn("axes_swapped", site, effect, "give the latitude first")


@looking_back(ast.BinOp)
def sign_given_only_to_the_degrees(node: Any, scope: Scope) -> None:
    """As in `sign * degrees + minutes / 60`."""
    if not isinstance(node.op, ast.Add) or not source.is_operation(node.left, ast.Mult):
        return
    if re.search(r"(?i)\b(sign|sgn|hemi\w*)\b", scope.text(node.left)):
        if re.fullmatch(r"[\w()\[\]]+ / 60(\.0)?", scope.text(node.right)):
            effect = "the sign is not given to the minutes, so a place in the west or the south "
            effect += "moves by up to 2 degrees"
            fix = "put brackets round the degrees, minutes and seconds"
            scope.warn("brackets_missing", node, scope.text(node.left), effect, fix)


@looking_back(ast.Call)
def sine_of_a_direction_in_degrees(node: Any, scope: Scope) -> None:
    if source.called_name(node) not in ("sin", "cos") or len(node.args) != 1:
        return
    written, values = scope.text(node.args[0]), scope.numbers(node.args[0])
    if values is not None and _A_DIRECTION.search(written) and 45 < np.nanmax(values) <= 360:
        effect = f"`{written}` reaches {figure(np.nanmax(values))}, so it is in degrees, and is "
        fix = "convert it with `radians` first"
        scope.warn(
            "angle_unit_mistaken", node, source.called_name(node), effect + "taken as radians", fix
        )


@looking_back(ast.BinOp)
def cells_as_large_as_on_the_equator(node: Any, scope: Scope) -> None:
    """A length on the earth is squared, and nothing in the code depends on the latitude."""
    if not isinstance(node.op, ast.Pow) or source.mentions("^(cos|sin)$"):
        return
    factors = (scope.value(part) for part in ast.walk(scope.definition(node.left)))
    numbers = [x for x in (scope.value(node.left), *factors) if isinstance(x, (int, float))]
    has_a_radius = any(abs(x / radius - 1) < 0.003 for x in numbers for radius in _RADIUS.values())
    if has_a_radius and source.mentions("^(radians|deg2rad)$"):
        effect = "each cell gets its area on the equator, which is twice the true one at 60 degrees"
        fix = "multiply by the cosine of the latitude"
        scope.warn("measured_in_degrees", node, scope.text(node), effect, fix)

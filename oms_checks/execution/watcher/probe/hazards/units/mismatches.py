"""A value in one unit that the code names as another, or compares with a value in another."""

from __future__ import annotations

import ast
import math
import re
from typing import Any

from ... import journal, source
from ...calls import SAVING
from ...describing import figure, shapes_of
from ...journal import Site
from ...wrapping import Call, on
from ..looking_back import Scope, looking_back
from ..rasters import cells
from .algebra import Unit, factors_named, is_conversion, unit_named
from .tracing import Mismatch, Tracer

_A_SIDE = re.compile(
    r"(?i)\b0\.3048\b|\b(?:(?:cell|pixel)_?(?:size|m)|(?-i:RES|CELL)|resolution)\b(?![.\[])"
    r"|\btransform\.[ae]\b|\bres\[[01]\]"
)
_ANOTHER_SIDE = re.compile(r"(?i)\*\*|length|width|height|dist|perim|depth|_k?m\b|\bd[xy]\b|side")

_measured: dict[tuple[str, int], set[Unit | None]] = {}  # None stands for degrees, or no CRS


@on("area", "length", "distance", "buffer", "dwithin", "sjoin", "sjoin_nearest", "to_crs")
def remember_unit(call: Call) -> None:
    shapes = shapes_of(call.changed if call.name == "to_crs" else call.subject)
    unit = None
    if shapes is not None and shapes.crs and shapes.crs.is_projected:
        unit = Unit(float(shapes.crs.axis_info[0].unit_conversion_factor), 1)
    if unit or call.name not in ("to_crs", "sjoin"):
        _measured.setdefault(call.site[:2], set()).add(unit)


@on(*SAVING)
def look_back_at_the_units(call: Call) -> None:
    file = call.site.file
    if journal.has_warned("unit_mistaken") or not journal.is_new(("units", call.site)):
        return
    lines = {line: units for (name, line), units in _measured.items() if name == file}
    lines[0] = {unit for units in _measured.values() for unit in units}
    for read in cells.reads:
        is_projected = read.crs and read.crs.is_projected
        lines[0].add(Unit(read.crs.linear_units_factor[1], 1) if is_projected else None)
    measured = {
        line: next(iter(units)) if len(units) == 1 else None for line, units in lines.items()
    }
    for item in Tracer(file, measured, call.site.line).mismatches():
        site = Site(file, item.node.lineno, item.name or source.segment(file, item.node))
        journal.warn("unit_mistaken", site, *_describe(item))


@on(*SAVING)
def factor_of_another_unit(call: Call) -> None:
    file = call.site.file
    for node in source.parsed(file)[1].body:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            name, value = node.targets[0].id, getattr(node.value, "value", None)
            right = factors_named(name)
            # A factor of no unit at all, such as 1.3 for detours, is there for another reason.
            if right and isinstance(value, (int, float)) and is_conversion(value):
                if not any(math.isclose(value, factor, rel_tol=0.02) for factor in right):
                    nearest = min(right, key=lambda factor: abs(math.log(factor / value)))
                    effect = f"it is {figure(value)}, and by its name should be {figure(nearest)}"
                    site = Site(file, node.lineno, name)
                    journal.warn("unit_mistaken", site, effect, "correct the factor, or its name")


def _describe(item: Mismatch) -> tuple[str, str]:
    """The effect and the fix."""
    ratio = item.wanted.size / item.found.size
    if item.name:
        unit = f" is in {item.found}, and" if str(item.found) else ""
        effect = f"as the code works it out, it{unit} is {figure(ratio)} times what its name says"
        return effect, f"multiply it by {figure(1 / ratio)}, or rename it"
    units = f"{item.found} and {item.wanted}" if str(item.found) and str(item.wanted) else "units"
    effect = f"it sets {units} side by side, which differ by a factor of "
    return effect + figure(max(ratio, 1 / ratio)), "convert one of the two first"


@looking_back(ast.Assign, ast.Dict)
def length_taken_for_an_area(node: Any, scope: Scope) -> None:
    """As in `area_km2 = cells.sum() * CELL_SIZE / 1000`, or in `area_m2 = sqft * 0.3048`."""
    if isinstance(node, ast.Dict):
        given = [(getattr(key, "value", ""), x) for key, x in zip(node.keys, node.values)]
    else:
        name = source.assigned_name(node)
        given = [(name, node.value)]
    for name, value in given:
        unit = unit_named(str(name))
        if not (unit and abs(unit.length) == 2 and isinstance(value, ast.BinOp)):
            continue
        code = scope.text(value)
        sides, rest = _A_SIDE.findall(code), _A_SIDE.sub("", code)
        if len(sides) != 1 or _ANOTHER_SIDE.search(rest) or code.count("*") > 1:
            continue
        is_counted = sides == ["0.3048"] or re.search(r"sum\(|count|len\(|\bn_", rest)
        is_an_area = re.search(rf"\b{re.escape(sides[0])} = .*\*", source.whole(scope.file))
        if is_counted and not is_an_area:
            effect = f"its name says that it is an area, and `{sides[0]}` is of a length and is "
            scope.warn("unit_mistaken", value, name, effect + "used only once", "square it")


@looking_back(ast.Assign)
def angle_called_a_percentage(node: Any, scope: Scope) -> None:
    is_an_angle = re.fullmatch(r"\w+\.(degrees|rad2deg)\(.*\)", scope.text(node.value))
    if (
        is_an_angle
        and isinstance(node.value, ast.Call)
        and re.search("pct|percent", source.assigned_name(node))
    ):
        effect = "its name says percent, and it is in degrees, so 100% is given as 45"
        scope.warn(
            "unit_mistaken", node, source.assigned_name(node), effect, "use `100 * rise / run`"
        )

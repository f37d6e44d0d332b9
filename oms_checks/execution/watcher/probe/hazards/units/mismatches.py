"""A value in one unit that the code names as another, or compares with a value in another."""

from __future__ import annotations

import ast
import math

from ... import journal, source
from ...calls import WRITERS
from ...describing import figure, shapes_of
from ...journal import Site
from ...wrapping import Call, on
from ..rasters import cells
from .algebra import Unit, factors_named, is_conversion
from .tracing import Mismatch, Tracer

_measured: dict[tuple[str, int], set[Unit | None]] = {}  # None stands for degrees, or no CRS


@on("area", "length", "distance", "buffer", "dwithin", "sjoin", "sjoin_nearest", "to_crs")
def remember_unit(call: Call) -> None:
    shapes = shapes_of(call.changed if call.name == "to_crs" else call.subject)
    unit = None
    if shapes is not None and shapes.crs and shapes.crs.is_projected:
        unit = Unit(float(shapes.crs.axis_info[0].unit_conversion_factor), 1)
    if unit or call.name not in ("to_crs", "sjoin"):
        _measured.setdefault(call.site[:2], set()).add(unit)


@on("write", *WRITERS.split())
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


@on("write", *WRITERS.split())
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

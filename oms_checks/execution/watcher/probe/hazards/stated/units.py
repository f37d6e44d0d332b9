"""Numbers that the script gives in one unit, and uses as if they were in another."""

from __future__ import annotations

import ast
import re
from typing import Any

from ... import journal, source
from ...calls import SAVING
from ...describing import crs_name, example, figure, metres, shapes_of
from ...journal import Site
from ...wrapping import Call, on
from .. import prose
from ..looking_back import Scope, looking_back
from ..tables.limits import Comparison, comparing
from ..units.algebra import FOOT_FACTORS, FOOT_LENGTH_FACTORS, Unit, is_near, unit_named

_MEASURE = (
    r"[ -]?(m|met(?:re|er)s|km|kilomet(?:re|er)s|miles?|feet|foot|ft|ha|hectares?|acres?|km2|m2"
    r"|seconds|minutes|min|hours?|mph|km/h)\b(?![/²])"
)
_IMPERIAL = r"(?i)(?<![a-z])(sq)?(ft|feet|foot|mi|miles?|acres?|ftus)(?![a-z])|unit_conv"
_METRIC = r"(?i)[a-z]_(k?m2?|ha)\b|\d ?k?m\b|\b(km2?|ha|met(re|er)s?|hectares?)\b"
# The factors of a unit, the words for it, and those for the unit that it is mistaken for.
_FACTORS = (
    ((0.44704, 2.23694), "miles per hour", "mph|miles? (per|an) hour", "knot"),
    ((0.514444, 1.94384), "knots", "knot|kts?\\b|sog", "mph|miles per hour"),
    ((1.609344, 1609.344), "statute miles", "mph|(?<!nautical.)mile|_mi\\b", "knot|nautical"),
    ((1.852, 1852), "nautical miles", "knot|nautical|nmi?\\b|kts?\\b|sog", "mph|mile"),
)

_projected: list[tuple[Site, Any]] = []


def _stated_unit(file: str, number: float, actual: Unit) -> tuple[str, float] | None:
    """The words that give this number in another unit, and how much larger that unit is."""
    found = re.finditer(prose.number(number) + _MEASURE, prose.of(file, is_general=True))
    units = [(x[0], unit_named(f"stated_{x[1].replace('/', '')}")) for x in found]
    sizes = [(said, x.size / actual.size) for said, x in units if x and x.measures_like(actual)]
    return sizes[0] if sizes and not any(is_near(size, 1) for _, size in sizes) else None


@comparing
def limit_in_another_unit(test: Comparison) -> None:
    unit = unit_named(test.name)
    if test.limit <= 1 or prose.is_annotated(test.site):
        return
    if unit and (stated := _stated_unit(test.site.file, test.limit, unit)):
        effect = (
            f"the script says {stated[0]!r}, and {example(test.name)} is compared with "
            f"{figure(test.limit)}; in that unit the limit is {figure(test.limit * stated[1])}"
        )
        test.warn("unit_mistaken", effect, "give the values and the limit in one unit")


@on("buffer", "dwithin", "sjoin", "sjoin_nearest")
def distance_in_another_unit(call: Call) -> None:
    crs, reach = shapes_of(call.subject).crs, call.get("distance", call.get("max_distance"))
    if prose.is_annotated(call.site):
        return
    if crs and crs.is_projected and isinstance(reach, (int, float)) and reach > 0:
        unit = Unit(crs.axis_info[0].unit_conversion_factor, 1)
        if stated := _stated_unit(call.site.file, reach, unit):
            effect = f"the script says {stated[0]!r}, and in {crs_name(crs)} the distance "
            effect += f"{figure(reach)} is {metres(reach * unit.size)}"
            call.warn("unit_mistaken", effect, "convert the number to the unit of the CRS")


@on("to_crs", "read_file")
def remember_projected(call: Call) -> None:
    shapes = shapes_of(call.changed)
    if shapes is not None and shapes.crs and shapes.crs.is_projected and len(_projected) < 50:
        _projected.append((call.site, shapes.crs))


@on(*SAVING)
def feet_never_converted(call: Call) -> None:
    """Whatever is measured in that CRS, and by whichever library, is in feet."""
    sizes = [crs.axis_info[0].unit_conversion_factor for _, crs in _projected]
    if not sizes or not all(is_near(size, 0.3048) for size in sizes):
        return
    site, crs = _projected[-1]
    code = source.whole(site.file)
    uses_numbers = source.mentions("^(x|bounds|total_bounds|get_coordinates|area|length|distance)$")
    if journal.has_warned("unit_mistaken") or source.mentions("geod|haversine|^cos$"):
        return
    # A script may convert a column of square feet, and still take its CRS to be in metres.
    code = re.sub(r"(?i)sq(uare)?[ _]?(feet|foot|ft)", "", code)
    if uses_numbers and re.search(_METRIC, code) and not re.search(_IMPERIAL, code):
        factors = FOOT_FACTORS if source.mentions("^area$") else FOOT_LENGTH_FACTORS
        if not source.computes_with(*factors, within=0.005):
            effect = (
                f"{crs_name(crs)} is in feet, and the script speaks only of metric units and "
                "converts nothing, so 1,000 units are 304.8 m"
            )
            journal.warn("unit_mistaken", site, effect, "use a CRS in metres")


@looking_back(ast.Constant)
def factor_of_a_unit_that_is_not_there(node: Any, scope: Scope) -> None:
    if not isinstance(node.value, float) and node.value not in (1609, 1852):
        return
    for factors, unit, own_words, other_words in _FACTORS:
        if not any(is_near(node.value, factor) for factor in factors):
            continue
        if not re.search(rf"(?i){own_words}|\*\* ?{node.value}", source.whole(scope.file)):
            if said := prose.find(scope.file, rf"\b({other_words})s?\b"):
                effect = f"it is the factor for {unit}, and the script says {said!r}"
                fix = "use the factor of the data's unit"
                scope.warn("unit_mistaken", node, figure(node.value), effect, fix)

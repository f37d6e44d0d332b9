"""Units, as they appear in names (`distance_m`, `area_km2`) and in values (`500 ft`)."""

import re
from dataclasses import dataclass

_FOOT, _MILE = 0.3048, 1609.344
_LENGTHS = {
    "m|meters?|metres?": 1.0,
    "km|kilomet(?:er|re)s?": 1000.0,
    "ft|feet|foot|us_?ft|ft_?us": _FOOT,
    "mi|miles?": _MILE,
    "yd|yards?": 3 * _FOOT,
}
_AREAS = {
    **{
        rf"(?:{names})[2²]|(?:sq|square)_?(?:{names})|(?:{names})_?sq": metres**2
        for names, metres in _LENGTHS.items()
    },
    "ha|hectares?": 1e4,
    "ac|acres?": 43_560 * _FOOT**2,
}


@dataclass(frozen=True)
class Unit:
    name: str
    metres: float  # square metres, for an area
    dimension: int

    @property
    def is_metric(self) -> bool:
        return self.metres % 1 == 0


def unit_in(name: object) -> Unit | None:
    """The unit with which a name ends, or that it is."""
    words = re.sub(r"[\s(-]+|(?<=[a-z])(?=[A-Z])", "_", str(name).strip(" )")).lower()
    for dimension, table in ((2, _AREAS), (1, _LENGTHS)):
        for pattern, metres in table.items():
            if found := re.search(rf"(?:^|_|^area|^len|^dist)({pattern})(?:_total)?$", words):
                return Unit(found[1], metres, dimension)
    return None


def usual_sizes(dimension: int) -> list[float]:
    """The size in metres, or square metres, of each unit that we know."""
    return list((_AREAS if dimension == 2 else _LENGTHS).values())


def quantity(name: str, value: object, stated: object = None) -> tuple[float, Unit | None] | None:
    """A setting's number and unit. The unit may be in the value, in the name, or `stated` apart."""
    found = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([A-Za-z _]*)", str(value))
    if not found or (found[2] and not unit_in(found[2])):
        return None
    return float(found[1]), unit_in(found[2]) or unit_in(name) or unit_in(stated)

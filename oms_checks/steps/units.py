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
_MULTIPLES = {"thousand": 1e3, "million": 1e6}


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
                word = words[: found.start(1)].removesuffix("_").rpartition("_")[2]
                if times := _MULTIPLES.get(word.removesuffix("s")):
                    return Unit(f"{word}_{found[1]}", metres * times, dimension)
                return Unit(found[1], metres, dimension)
    return None


METRE = Unit("m", 1.0, 1)


def usual_units(dimension: int) -> list[Unit]:
    names = "m2 km2 ha sq_ft sq_mi acres" if dimension == 2 else "m km ft mi yd"
    return [unit for name in names.split() if (unit := unit_in(name))]

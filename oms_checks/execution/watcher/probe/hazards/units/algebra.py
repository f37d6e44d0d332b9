"""Units, the names that state them, and what arithmetic does to them."""

from __future__ import annotations

import functools
import math
import re
from typing import Any, NamedTuple


class Unit(NamedTuple):
    """What a value of 1 stands for, in metres and seconds with these powers."""

    size: float
    length: float = 0
    time: float = 0

    def times(self, other: Unit) -> Unit:
        return Unit(self.size * other.size, self.length + other.length, self.time + other.time)

    def power(self, exponent: float) -> Unit:
        return Unit(self.size**exponent, self.length * exponent, self.time * exponent)

    def measures_like(self, other: Unit) -> bool:
        return (self.length, self.time) == (other.length, other.time)

    def __str__(self) -> str:
        alike = (word for word, unit in _BY_WORD.items() if self.measures_like(unit))
        return next((word for word in alike if is_near(self.size, _BY_WORD[word].size)), "")


PLAIN, METRE, PERCENT = Unit(1), Unit(1, 1), Unit(0.01)
_WORDS = {
    METRE: "m metres meters",
    Unit(1000, 1): "km kms kilometres kilometers",
    Unit(0.001, 1): "mm",
    Unit(0.01, 1): "cm",
    Unit(0.3048, 1): "ft feet foot",
    Unit(1609.344, 1): "miles mile mi",
    Unit(1852, 1): "nmi",
    Unit(1, 2): "m2 sqm",
    Unit(1e4, 2): "ha hectares hectare",
    Unit(1e6, 2): "km2 sqkm",
    Unit(4046.856, 2): "acres acre",
    Unit(0.3048**2, 2): "ft2 sqft sqfeet",
    Unit(1609.344**2, 2): "mi2 sqmi sqmile sqmiles",
    Unit(1, 3): "m3",
    Unit(1e9, 3): "km3",
    Unit(1, 0, 1): "seconds s sec secs",
    Unit(60, 0, 1): "minutes min mins",
    Unit(3600, 0, 1): "hours h hr hrs hour",
    Unit(1, 1, -1): "mps",
    Unit(1 / 3.6, 1, -1): "kmh kph kmph",
    Unit(0.44704, 1, -1): "mph",
    PERCENT: "percent pct percentage",
}
_BY_WORD = {word: unit for unit, words in _WORDS.items() for word in words.split()}
_TOO_SHORT = ("m", "s", "h", "min", "mi", "cm")  # to be a unit when they are a whole name
_IS_A_NUMBER = re.compile(r"[\d.]+|half|quarter|one|two|three|five|ten|fifteen|thirty|to|in")
_MULTIPLES = {"k": 1e3, "thousand": 1e3, "mille": 1e3, "million": 1e6, "": 1.0}
_FACTORS = (1, 0.3048, 0.3048**2, 1.609344, 1.609344**2, 1.852, 4.046856, 4.356, 5.28, 4.4704)
# The numbers with which a script converts feet.
FOOT_LENGTH_FACTORS = (0.3048, 3.28084, 5280, 3280.84, 0.0003048, 3937)
_FOOT_AREA_FACTORS = (0.092903, 10.7639, 43560, 107639, 9.2903e-8, 9.2903e-6, 10_763_910)
FOOT_FACTORS = (*FOOT_LENGTH_FACTORS, *_FOOT_AREA_FACTORS)
_TIME_FACTORS = (60, 3600, 3.6, 0.06)
_EARTH_RADII = {6371.0: "km", 6_371_000.0: "m", 3959.0: "miles"}


def is_near(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=0.005)


@functools.lru_cache(maxsize=None)
def unit_named(name: str) -> Unit | None:
    """As in `dist_km`, `pct_forest`, `km_per_km2` or `cases_per_100k`."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name).lower().strip("_")
    text = re.sub(r"(?<![a-z])(sq|square)_", "sq", text)
    text = re.sub(r"_m_s$", "_mps", re.sub("km_h$", "kmh", text))
    top, per, bottom = f"_{text}".partition("_per_")
    if re.search("_(thousand|million|billion|k)s?_", f"{top}_"):
        return None
    unit = _last_units(top.split("_")[1:], is_whole_name=not per)
    if per:
        below = _denominator(bottom)
        found = below and (unit or PLAIN).times(below.power(-1))
        return None if found == PLAIN else found
    if re.search(r"(^|_)(pct|percent)(_|$)", text):
        return PERCENT
    return unit.power(-1) if unit and unit.length == 2 and "dens" in text else unit


def _last_units(words: list[str], is_whole_name: bool) -> Unit | None:
    if not words or words[-1] not in _BY_WORD:
        return None
    if len(words) == 1:
        return None if is_whole_name and words[0] in _TOO_SHORT else _BY_WORD[words[0]]
    if _IS_A_NUMBER.fullmatch(words[-2]):  # `within_5_km` is a count, and `ft_to_m` a factor
        return None
    return _BY_WORD[words[-1]].times(_BY_WORD.get(words[-2], PLAIN))


def _denominator(text: str) -> Unit | None:
    found = re.match(r"(\d*)_?(k(?![a-z])|thousand|mille|million|)_?([a-z]*\d?)", _digits(text))
    if not found or not found[0]:
        return None
    multiple = Unit(int(found[1] or 1) * _MULTIPLES[found[2]])
    return multiple.times(_BY_WORD.get(found[3], PLAIN))


def _digits(text: str) -> str:
    return re.sub(r"(?<=\d)_(?=000)", "", text)


def is_name_of_a_factor(name: str) -> bool:
    """As `KM = 1000` and `M_PER_MILE = 1609.344` are."""
    return all(word in _BY_WORD or word in ("per", "us") for word in name.lower().split("_"))


def factors_named(name: str) -> tuple[float, ...]:
    """The values that a constant such as `M_PER_MILE` or `NAUTICAL_MILE` may rightly have.

    Its inverse is among them, since the script may multiply by it or divide.
    """
    text = re.sub(r"nautical_miles?|(?<![a-z])nm(?![a-z])", "nmi", name.lower())
    words = re.sub(r"(?<![a-z])(sq|square)_", "sq", text).split("_")
    if words == ["nmi"] and "nautical" in name.lower():
        return 1852, 1.852, 6076, 1.1508
    if len(words) != 3 or words[1] not in ("per", "to", "in"):
        return ()
    one, other = _BY_WORD.get(words[0]), _BY_WORD.get(words[2])
    if not (one and other and one.measures_like(other)) or is_near(one.size, other.size):
        return ()
    return other.size / one.size, one.size / other.size


def is_conversion(number: float) -> bool:
    """Whether multiplying by it is a usual way to change a unit."""
    if number <= 0 or any(is_near(number, factor) for factor in (0.1, 1, 10)):
        return False
    if any(is_near(x, factor) for factor in _TIME_FACTORS for x in (number, 1 / number)):
        return True
    powers = (math.log10(number * factor**sign) for factor in _FACTORS for sign in (1, -1))
    return any(abs(power - round(power)) < 0.0015 for power in powers)


def as_earth_radius(factor: Any) -> Any:
    """In a formula of great circles, a factor such as 6371 is a length."""
    radii = _EARTH_RADII.items() if isinstance(factor, float) else ()
    return next((_BY_WORD[word] for radius, word in radii if is_near(factor, radius)), factor)

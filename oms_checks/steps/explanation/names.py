"""What a column's name says about its values."""

import re

from oms_checks.steps.operations.base import snake
from oms_checks.steps.units import unit_in

COUNT = r"count|(^|_)(n|nb|num|number|cnt|total|size)(_|$)|^n[a-z]+s$"
RATE = r"rate|ratio|pct|perc|share|frac|prop|dens|(^|_)per(_|\d)|incidence|prevalence"
MEAN = r"mean|avg|average"
_AMOUNT = re.compile(
    r"pop|people|person|resident|inhabitant|household|dwelling|housing|jobs|worker|employ|death"
    r"|birth|cases|count(?![ry])|total|votes|pupils|students"
)
_NO_AMOUNT = re.compile(rf"{RATE}|{MEAN}|median|max|min|rank|index|score|class|year|change|growth")
_REACH = re.compile(r"within|near|buffer|catch|reach|access|lag|neighbo|cum|serv|\d+_?(k?m|mi)")
_PERCENT = re.compile(r"(^|_)(pct|perc|percent|percentage)(_|$)")
_FRACTION = re.compile(r"(^|_)(share|frac|fraction|prop|proportion)(_|$)")
_UNBOUNDED = re.compile(
    r"change|chg|growth|diff|delta|gain|loss|increase|decrease|slope|grade|gradient|error|err|dev"
    r"|rel|anomal|trend|excess|bias|gap|vs|normal|(^|_)(of|z|log|lag|std|capacity|occupancy)(_|$)"
    r"|detour|extra|over|longer|above|below|margin|shift|price|val|tax|var|cv|moe"
)
_DIFFERENCE = re.compile(r"premium|markup|surplus|deficit|residual")
_ORIGINAL = re.compile(r"orig|whole|tot|full|source|src|before|pre|parent|initial|old|gross|base")
_PER_NUMBER = re.compile(r"per_?(\d+)_?(k|m|million)?(_|$)")


def is_amount(name: str) -> bool:
    """Whether it counts things, so that its values add up."""
    return bool(_AMOUNT.search(snake(name))) and not _NO_AMOUNT.search(snake(name))


def is_within_reach(name: str) -> bool:
    """Whether it is about surroundings, which may overlap."""
    return bool(_REACH.search(snake(name)))


def is_percent(name: str) -> bool:
    return bool(_PERCENT.search(snake(name)))


def is_part_of_a_whole(name: str) -> bool:
    is_share = is_percent(name) or _FRACTION.search(snake(name))
    is_a_difference = is_percent(name) and _DIFFERENCE.search(snake(name))
    return bool(is_share) and not (is_a_difference or _UNBOUNDED.search(snake(name)))


def is_summary(name: str) -> bool:
    return bool(re.search(rf"(^|_)({MEAN}|min|max|median|sum|total)(_|$)", snake(name)))


def is_original(name: str) -> bool:
    return bool(_ORIGINAL.search(snake(name)))


def is_density(name: str) -> bool:
    """Whether it is an amount for each unit of area that it names, as `per_km2` is."""
    words, unit = snake(name), unit_in(name)
    is_said = re.search(r"dens|(^|_)per_", words) and not _PER_NUMBER.search(words)
    return bool(is_said and unit and unit.dimension == 2)


def per_number(name: str) -> float | None:
    """1000 for `per_1000` and for `per_1k`, and 100 for a percentage."""
    if found := _PER_NUMBER.search(snake(name)):
        return None if unit_in(name) else int(found[1]) * {None: 1, "k": 1e3}.get(found[2], 1e6)
    return 100 if is_percent(name) else None

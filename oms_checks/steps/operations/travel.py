"""Times, speeds and costs of travel, as names and values state them."""

import re
from typing import Annotated, NamedTuple

from pydantic import PlainValidator, WithJsonSchema

from oms_checks.steps.operations.base import (
    snake,
)
from oms_checks.steps.units import unit_in

_TIMES = {"s|secs?|seconds?": 1.0, "mins?|minutes?": 60.0, "h|hrs?|hours?": 3600.0}
_SPEEDS = {"km_?h|kph|km_per_h(our)?": 1.0, "mph": 1.609344, "mps|m_?s|m_per_s(ec)?": 3.6}
_SPEEDS["m_per_min"] = 0.06


def seconds_in(name: object) -> float | None:
    """The size of the unit of time with which a name ends, or that it is."""
    words = snake(name)
    return next((n for unit, n in _TIMES.items() if re.search(f"(^|_)({unit})$", words)), None)


def kmh_in(name: object) -> float | None:
    words = snake(name)
    return next((n for unit, n in _SPEEDS.items() if re.search(f"(^|_)({unit})$", words)), None)


class Cost(NamedTuple):
    """A time or a length. With no unit, it is in that of the step's result."""

    number: float
    seconds: float | None = None
    metres: float | None = None


def _cost(value: object) -> Cost:
    if isinstance(value, Cost):
        return value
    found = re.fullmatch(r"\s*(\d+\.?\d*)\s*([A-Za-z_]*)", str(value))
    if not found or (found[2] and not (seconds_in(found[2]) or unit_in(found[2]))):
        raise ValueError("should be a time or a distance, such as 10 min or 800 m")
    length = unit_in(found[2])
    return Cost(float(found[1]), seconds_in(found[2]), length.metres if length else None)


def _kmh(value: object) -> float:
    found = re.fullmatch(r"\s*(\d+\.?\d*)\s*(.*)", str(value))
    if not found or (found[2] and not kmh_in(found[2])) or not float(found[1]):
        raise ValueError("should be a speed, such as 5 km/h")
    return float(found[1]) * (kmh_in(found[2]) or 1)


_TEXT = WithJsonSchema({"type": ["number", "string"]})
Amount = Annotated[Cost, PlainValidator(_cost), _TEXT]
Speed = Annotated[float, PlainValidator(_kmh), _TEXT]

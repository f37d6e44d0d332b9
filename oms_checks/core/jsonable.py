"""Turn values from YAML, NumPy and Arrow into ones that strict JSON can hold."""

import json
import math
from collections.abc import Callable, Mapping
from datetime import date, time
from typing import Any


def jsonable(value: object) -> Any:
    """Dates become ISO text; NaN, infinities and anything unknown become their text."""
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(map(jsonable, value), key=repr)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if value is None or isinstance(value, bool | int):
        return value
    if hasattr(value, "to_dict"):
        return jsonable(value.to_dict())
    if hasattr(value, "tolist"):
        return jsonable(value.tolist())
    return str(value)


def map_values(value: Any, change: Callable[[Any], Any], only: type = object) -> Any:
    """A copy of nested dicts and lists, with `change` applied to each value of type `only`."""
    if isinstance(value, dict):
        return {key: map_values(item, change, only) for key, item in value.items()}
    if isinstance(value, list):
        return [map_values(item, change, only) for item in value]
    return change(value) if isinstance(value, only) else value


def canonical_text(value: object) -> str:
    """A nested value as JSON with sorted keys, and with its floats rounded clear of noise."""
    rounded = map_values(jsonable(value), lambda n: float(f"{n:.12g}") if n % 1 else n, float)
    return json.dumps(rounded, sort_keys=True, ensure_ascii=False)

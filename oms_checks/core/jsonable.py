"""Turn values from YAML, NumPy and Arrow into ones that strict JSON can hold."""

import json
import math
from collections.abc import Mapping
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


def canonical_text(value: object) -> str:
    """A nested value as JSON with sorted keys, and with its floats rounded clear of noise."""
    return json.dumps(_rounded(jsonable(value)), sort_keys=True, ensure_ascii=False)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.12g}") if isinstance(value, float) and value % 1 else value

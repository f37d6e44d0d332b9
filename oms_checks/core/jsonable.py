"""Turn values from YAML, NumPy and Arrow into ones that strict JSON can hold."""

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
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if value is None or isinstance(value, bool | int):
        return value
    if hasattr(value, "tolist"):
        return jsonable(value.tolist())
    return str(value)

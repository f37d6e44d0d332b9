"""Describe tables, rasters, graphs and arguments in a few plain values."""

from __future__ import annotations

import enum
import math
import os
import re
import weakref
from typing import Any

from . import journal

_MOST_COLUMNS, _MOST_ITEMS, _MOST_CELLS = 60, 40, 1_000_000
# A text is never cut here: the part of a secret that was left would not be recognised.
_LONGEST_TEXT, _LONGEST_EXAMPLE = 2000, 60

_CRS_CODE = re.compile(  # alone, or at the end of WKT or of PROJJSON
    r'^(\w+):(\w+)$|(?:ID|AUTHORITY)\["(\w+)", ?"?(\w+)"?\]\]$'
    r'|"authority": ?"(\w+)", ?"code": ?"?(\w+)"?\}\}$'
)

_crs_names: dict[str, str] = {}
_numbers: dict[int, tuple[Any, int]] = {}
_numbered = [0]


def is_a(value: Any, *classes: str) -> bool:
    """Whether it is of a class with one of these names. No library is imported to ask."""
    return any(kind.__name__ in classes for kind in type(value).__mro__)


def is_table(value: Any) -> bool:
    return is_a(value, "NDFrame")


def is_frame(value: Any) -> bool:
    """A table, and not a single column."""
    return is_table(value) and value.ndim == 2


def shapes_of(value: Any) -> Any:
    """The geometry of a layer, or None if it has none."""
    if is_a(value, "GeoSeries"):
        return value
    if is_a(value, "GeoDataFrame") and value._geometry_column_name in value.columns:
        return value.geometry
    return None


def crs_name(crs: Any) -> str | None:
    """Its code if it carries one, or else its name. Searching for a code would be slow."""
    if not crs:
        return None
    text = str(getattr(crs, "srs", None) or getattr(crs, "wkt", crs))
    if text not in _crs_names:
        code = _CRS_CODE.search(text)
        name = re.match(r'\w+\["([^"]+)"', text)
        known = code and ":".join(filter(None, code.groups())).upper()
        _crs_names[text] = known or (name[1] if name else getattr(crs, "name", "a custom CRS"))
    return _crs_names[text]


def facts(value: Any) -> dict[str, Any] | None:
    if is_table(value):
        shapes = shapes_of(value)
        names = list(value.columns) if value.ndim == 2 else [value.name]
        return {
            "table": _number_of(value),
            "rows": len(value),
            "crs": None if shapes is None else crs_name(shapes.crs),
            "nulls": int(value.isna().to_numpy().sum()) if value.size <= _MOST_CELLS else None,
            "columns": [str(name) for name in names[:_MOST_COLUMNS] if name is not None],
        }
    if is_a(value, "BaseGroupBy", "_GroupBy"):
        return facts(value.obj)
    if is_a(value, "DatasetBase"):
        return {"cells": value.width * value.height, "crs": crs_name(value.crs)}
    if is_a(value, "ndarray") and value.ndim >= 2:
        return {"cells": value.shape[-1] * value.shape[-2]}
    if is_a(value, "Graph") and hasattr(value, "number_of_edges"):
        return {"edges": value.number_of_edges()}
    return None


def _number_of(table: Any) -> int:
    """The same object has the same number in every event."""
    key = id(table)
    if key not in _numbers:
        _numbered[0] += 1
        _numbers[key] = weakref.ref(table, lambda _: _numbers.pop(key, None)), _numbered[0]
    return _numbers[key][1]


def plain(value: Any, depth: int = 0) -> Any:
    """An argument as JSON. What is not plain data is given by its type, as in `<Polygon>`."""
    if isinstance(value, enum.Enum):
        return value.name
    if is_a(value, "generic"):
        value = value.item()
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, os.PathLike) or (isinstance(value, str) and value.startswith("/")):
        return journal.in_project(os.fsdecode(value))[:_LONGEST_TEXT]
    if isinstance(value, str) and len(value) <= _LONGEST_TEXT:
        return value
    if is_a(value, "CRS"):
        return crs_name(value)
    if is_a(value, "ndarray") and value.ndim == 1 and len(value) <= _MOST_ITEMS:
        value = value.tolist()
    if depth < 2 and isinstance(value, (list, tuple, range, dict)) and len(value) <= _MOST_ITEMS:
        if not isinstance(value, dict):
            return [plain(item, depth + 1) for item in value]
        return {str(plain(key, 2)): plain(item, depth + 1) for key, item in value.items()}
    if is_a(value, "Series") and isinstance(value.name, str):
        return f"<Series {value.name}>"
    return f"<{value.__name__ if isinstance(value, type) else type(value).__name__}>"


def example(value: Any) -> str:
    """A data value or a column's name, for a sentence."""
    text = repr(value.item() if is_a(value, "generic") else value)
    return text if len(text) <= _LONGEST_EXAMPLE else "a long value"


def figure(number: float) -> str:
    """A number with the digits that a reader needs."""
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def metres(distance: float) -> str:
    return f"{figure(distance / 1000)} km" if distance >= 10_000 else f"{figure(distance)} m"


def out_of(count: int, total: int, noun: str = "row") -> str:
    return f"{count:,} of {plural(total, noun)}"


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

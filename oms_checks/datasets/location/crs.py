"""Resolve coordinate reference systems, and compare them by what they mean."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pyproj
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from oms_checks.core.errors import CrsUnresolved
from oms_checks.core.text import shorten

_CODE = re.compile(
    r"\b(?:(EPSG|ESRI)\s*+(?::[\d.]*:|:|/0/)?\s*+(\d{4,6})(?!\d)|(CRS):?(84)\b)", re.IGNORECASE
)
_DEFINITION = re.compile(r"\s*(\{|\+\w+=|[A-Z_]+\s*\[|\d{4,6}\s*$|\w+:\w+\s*$)")
# Of a grid or an init file, which PROJ would open.
_PATH = re.compile(r"""[=,@"']\s*[.~]*/\S|\.\./""")
_LIKE_WGS84 = re.compile(
    "World Geodetic System 1984|European Terrestrial|North American Datum 1983"
)
_SAME_SHIFT_M = 2
_GOOGLE_MERCATOR = "EPSG:900913"
METRES_PER_DEGREE = 111_195  # along a meridian

pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]


def from_file(definition: Any) -> CRS | None:
    """The CRS that a file defines: a code, WKT or PROJJSON. None if it defines none."""
    if not definition:
        return None
    crs = _parse(definition if isinstance(definition, str) else json.dumps(definition))
    if crs is None:
        raise CrsUnresolved(
            f"the file's CRS, {shorten(str(definition))!r}, is not one that PROJ knows",
            fix="write the file again with a standard CRS",
        )
    return crs


def from_text(text: object) -> list[CRS]:
    """Each horizontal CRS that a manifest's text names, in order. There is at least one.

    The text may be a definition, an exact name, or prose with codes in it: `EPSG:3301 (L-EST97)`.
    """
    written = json.dumps(text) if isinstance(text, dict) else str(text).strip()
    whole = _parse(written) if _DEFINITION.match(written) else None
    codes = [
        "OGC:CRS84" if found[3] else f"{found[1].upper()}:{found[2]}"
        for found in _CODE.finditer(written)
    ]
    named = [whole] if whole else [_parse(code) for code in codes] or [_by_name(written)]
    systems: list[CRS] = []
    for crs in named:
        if crs is None:
            raise CrsUnresolved(f"{shorten(written)!r} does not name a known CRS")
        only_height = crs.is_vertical and not crs.is_compound
        if not only_height and not any(equivalent(crs, other) for other in systems):
            systems.append(with_shift(crs))
    if not systems:
        raise CrsUnresolved(f"{shorten(written)!r} names only a height system")
    return systems


def horizontal(crs: CRS) -> CRS:
    """The CRS without its heights, and without a datum shift bound to it."""
    if crs.is_compound and crs.sub_crs_list:
        return horizontal(crs.sub_crs_list[0])
    if crs.is_bound and crs.source_crs:
        return horizontal(crs.source_crs)
    return crs.to_2d() if len(crs.axis_info) > 2 and not crs.is_geocentric else crs


def with_shift(crs: CRS) -> CRS:
    """The CRS without its heights, but with any datum shift bound to it, as by `+towgs84`."""
    if crs.is_compound and crs.sub_crs_list:
        return with_shift(crs.sub_crs_list[0])
    return crs if crs.is_bound else horizontal(crs)


def _shift(crs: CRS) -> list[float] | None:
    """How its datum lies against WGS 84, if the CRS itself says so."""
    crs = with_shift(crs)
    if crs.is_bound and crs.coordinate_operation:
        return [*map(float, crs.coordinate_operation.towgs84), *[0.0] * 7][:7]
    return [0.0] * 7 if crs.datum and _LIKE_WGS84.match(crs.datum.name) else None


def code(crs: CRS) -> str | None:
    """The authority code of a CRS that means the same, if there is one."""
    claimed = crs.to_json_dict().get("id")
    stated = f"{claimed['authority']}:{claimed['code']}" if claimed else None
    if stated and (known := _parse(stated)) and equivalent(crs, known):
        return stated
    for match in crs.list_authority(min_confidence=70):
        candidate = f"{match.auth_name}:{match.code}"
        if (known := _parse(candidate)) and equivalent(crs, known):
            return candidate
    return None


def label(crs: CRS) -> str:
    return code(crs) or f"a custom CRS ({shorten(crs.name)})"


def equivalent(first: CRS, second: CRS) -> bool:
    """Whether the same x and y mean the same place. Axis order, heights and names do not count."""
    if first.is_bound or second.is_bound:
        one, other = _shift(first), _shift(second)
        if one and other and not np.allclose(one, other, rtol=0, atol=_SAME_SHIFT_M):
            return False
    first, second = horizontal(first), horizontal(second)
    if first.equals(second, ignore_axis_order=True):
        return True
    if first.is_projected != second.is_projected or not same_datum(first, second):
        return False
    return _leaves_in_place(first, second)


def defined_alike(first: Any, second: Any) -> bool:
    """Whether two files' definitions are the same, or mean the same."""
    if first == second:
        return True
    one, other = from_file(first), from_file(second)
    return bool(one and other and equivalent(one, other))


def is_shifted_between(first: CRS, second: CRS) -> bool:
    """Whether they are equivalent, and yet PROJ moves points by a datum shift bound to one."""
    ends = with_shift(first), with_shift(second)
    is_bound = any(end.is_bound for end in ends) and first.srs != second.srs
    return is_bound and equivalent(*ends) and not _leaves_in_place(*ends)


def _leaves_in_place(first: CRS, second: CRS) -> bool:
    try:
        x, y = _probes(horizontal(first))
        moved = Transformer.from_crs(first, second, always_xy=True).transform(x, y)
    except ProjError:
        return False
    return bool(np.allclose(moved, (x, y), rtol=0, atol=1e-3 if first.is_projected else 1e-8))


def metres_per_unit(crs: CRS) -> float:
    """The size of one coordinate unit; for degrees, along a meridian."""
    factor = horizontal(crs).axis_info[0].unit_conversion_factor
    return float(np.degrees(factor) * METRES_PER_DEGREE if crs.is_geographic else factor)


@lru_cache(maxsize=256)
def same_datum(first: CRS, second: CRS) -> bool:
    bases = [crs.geodetic_crs for crs in (first, second)]
    if not (bases[0] and bases[1] and bases[0].datum and bases[1].datum):
        return False
    if bases[0].equals(bases[1], ignore_axis_order=True) or bases[0].datum == bases[1].datum:
        return True
    names = [base.datum.name.lower() for base in bases if base and base.datum]
    unnamed = any(name.removeprefix("d_").startswith("unknown") for name in names)
    return unnamed and first.ellipsoid == second.ellipsoid  # a PROJ string gives no datum


def _probes(crs: CRS) -> tuple[Any, Any]:
    """Three points near the origin of a CRS, where it is sure to be defined."""
    if not crs.is_projected:
        return np.array([1.0, 20, -30]), np.array([2.0, -40, 50])
    parameters = crs.coordinate_operation.params if crs.coordinate_operation else []
    origin = [
        next((p.value for p in parameters if word in p.name.lower()), 0.0)
        for word in ("easting", "northing")
    ]
    return origin[0] + np.array([1e3, 1e5, -1e5]), origin[1] + np.array([1e3, 2e5, 1e5])


@lru_cache(maxsize=256)
def _parse(definition: str) -> CRS | None:
    with suppress(ProjError, ValueError, RecursionError):
        is_json = definition.lstrip().startswith("{")
        if _PATH.search(json.dumps(json.loads(definition)) if is_json else definition):
            return None
        return CRS.from_user_input("EPSG:3857" if definition == _GOOGLE_MERCATOR else definition)
    return None


def _by_name(name: str) -> CRS | None:
    """PROJ also accepts part of a name, which would turn any word into some CRS."""
    crs = _parse(name) if name else None
    letters = [re.sub(r"\W", "", text).lower() for text in (name, crs.name if crs else "")]
    return crs if letters[0] == letters[1] else None

"""Find where the members of a geometry collection start and end in Well-Known Binary."""

import struct
from collections.abc import Iterator
from typing import Literal

MALFORMED = b"\1"  # stands for a geometry that could not be converted
COLLECTION = 7
CURVES, SURFACES = range(8, 15), range(15, 18)
_POINT, _LINES, _RINGS = 1, (2, 8), (3, 17)
_HAS_Z, _HAS_M, _HAS_SRID = 0x80000000, 0x40000000, 0x20000000  # as PostGIS extends the code


def kind(geometry: bytes | None) -> int:
    """Its type code without its dimensions, or 0 if it has none."""
    if not geometry or len(geometry) < 5:
        return 0
    code = _number(geometry, 1, _order(geometry, 0)) & 0x0FFFFFFF
    return code % 1000 if code < 4000 else 0


def is_curve(geometry: bytes) -> bool:
    return kind(geometry) in CURVES


def pieces(geometry: bytes | None) -> list[bytes]:
    """The headers of its collections and the geometries in them, in order; none if cut off."""
    try:
        return list(_pieces(geometry)) if geometry else []
    except (IndexError, struct.error, RecursionError):
        return []


def _pieces(data: bytes) -> Iterator[bytes]:
    at, left = 0, 1
    while left:
        if kind(data[at : at + 5]) == COLLECTION:
            end = _header(data, at)[0] + 4
            left += _number(data, end - 4, _order(data, at))
        elif (end := _end(data, at)) > len(data):
            raise IndexError
        yield data[at:end]
        at, left = end, left - 1


def _end(data: bytes, start: int) -> int:
    (at, vertex) = _header(data, start)
    own = kind(data[start : start + 5])
    order = _order(data, start)
    if own == _POINT:
        return at + vertex
    count, at = _number(data, at, order), at + 4
    if own in _LINES:
        return at + count * vertex
    for _ in range(count):
        at = at + 4 + _number(data, at, order) * vertex if own in _RINGS else _end(data, at)
    return at


def _header(data: bytes, at: int) -> tuple[int, int]:
    """Where it ends, and the size of a vertex."""
    code = _number(data, at + 1, _order(data, at))
    more = (0, 1, 1, 2)[(code & 0x0FFFFFFF) // 1000] + bool(code & _HAS_Z) + bool(code & _HAS_M)
    return at + (9 if code & _HAS_SRID else 5), 8 * (2 + more)


def _order(data: bytes, at: int) -> Literal["<", ">"]:
    return "<" if data[at] else ">"


def _number(data: bytes, at: int, order: str) -> int:
    return int(struct.unpack_from(f"{order}I", data, at)[0])

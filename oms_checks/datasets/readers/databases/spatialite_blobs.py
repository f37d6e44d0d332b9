"""Turn SpatiaLite's geometries into Well-Known Binary, which they differ from in three ways.

They have a header with a box, a marker in place of each member's byte order, and lines may be
compressed. See "Internal BLOB-Geometry format" in SpatiaLite's documentation.
"""

import io
import struct
from collections.abc import Iterator

import numpy as np

from oms_checks.datasets.readers.geometry.wkb_pieces import MALFORMED

_HEADER, _END = 39, 0xFE
_TINY_POINT = (0x80, 0x81)  # in place of the byte order
_COMPRESSED = 1_000_000
_POINT, _LINE, _POLYGON = 1, 2, 3


def to_wkb(blob: bytes | None) -> bytes | None:
    """What is not a SpatiaLite geometry becomes something that is not WKB either."""
    if blob is None:
        return None
    if len(blob) < 8 or blob[0] or blob[-1] != _END:
        return MALFORMED
    order = "<" if blob[1] & 1 else ">"
    try:
        if blob[1] in _TINY_POINT:
            return _start(order, _POINT + 1000 * (blob[6] - 1)) + blob[7:-1]
        return b"".join(_geometry(io.BytesIO(blob[_HEADER:-1]), order))
    except (struct.error, ValueError, IndexError, RecursionError):
        return MALFORMED


def _start(order: str, code: int) -> bytes:
    return struct.pack(f"{order}BI", order == "<", code)


def _geometry(stream: io.BytesIO, order: str) -> Iterator[bytes]:
    def count() -> int:
        return int(struct.unpack(f"{order}I", stream.read(4))[0])

    is_compressed, code = divmod(count(), _COMPRESSED)
    dimensions, kind = divmod(code, 1000)
    places, measures = 2 + dimensions % 2, dimensions // 2
    yield _start(order, code)
    if kind == _POINT:
        yield stream.read(8 * (places + measures))
        return
    parts = 1 if kind == _LINE else count()
    if kind != _LINE:
        yield struct.pack(f"{order}I", parts)
    for _ in range(parts):
        if kind not in (_LINE, _POLYGON):
            stream.read(1)  # the marker
            yield from _geometry(stream, order)
            continue
        yield struct.pack(f"{order}I", vertices := count())
        if is_compressed and vertices > 2:
            yield _expanded(stream, order, vertices, places, measures)
        else:
            yield stream.read(8 * (places + measures) * vertices)


def _expanded(stream: io.BytesIO, order: str, vertices: int, places: int, measures: int) -> bytes:
    """Between its ends, each vertex is a step from the last in single precision; M stays whole."""
    whole, size = f"{order}f8", 8 * (places + measures)
    step = np.dtype([("place", f"{order}f4", (places,)), ("measure", whole, (measures,))])
    first = stream.read(size)
    steps = np.frombuffer(stream.read(step.itemsize * (vertices - 2)), step)
    reached = np.vstack([np.frombuffer(first, whole, places), steps["place"]]).cumsum(axis=0)
    between = np.hstack([reached[1:], steps["measure"]]).astype(whole)
    return first + between.tobytes() + stream.read(size)

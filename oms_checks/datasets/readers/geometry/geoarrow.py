"""Decode GeoArrow's native encodings, by writing their nested lists out as WKB.

Going through WKB means that an unclosed or short ring is refused exactly as it is in other formats,
where shapely's own constructor would close it without a word.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oms_checks.datasets import arrays
from oms_checks.datasets.model import Shapes
from oms_checks.datasets.readers.geometry import wkb

# The WKB type of each level of nesting, outermost first. 0 is a level with no header of its own.
ENCODINGS = {
    "point": (1,),
    "linestring": (2, 0),
    "polygon": (3, 0, 0),
    "multipoint": (4, 1),
    "multilinestring": (5, 2, 0),
    "multipolygon": (6, 3, 0, 0),
}


def decode(encoding: str, column: Any) -> Shapes:
    encoded, _ = _encode(column, ENCODINGS[encoding])
    return wkb.decode(pc.if_else(column.is_valid(), encoded, arrays.from_bytes([None])[0]))


def _encode(column: Any, codes: tuple[int, ...]) -> tuple[Any, int]:
    """The WKB of each item, and the number that its dimensions add to a type code."""
    nothing = arrays.from_bytes([b""])[0]
    if len(codes) == 1:
        coordinates, dimensions = _coordinates(column)
        pieces = [_rows_as_bytes(coordinates.astype("<f8"))]
    else:
        offsets = arrays.integers(column.offsets)
        children = column.values.slice(offsets[0], offsets[-1] - offsets[0])
        parts, dimensions = _encode(children, codes[1:])
        lists = pa.LargeListArray.from_arrays(arrays.from_numpy(offsets - offsets[0]), parts)
        counts = _rows_as_bytes(np.diff(offsets).astype("<u4")[:, None])
        pieces = [counts, pc.binary_join(lists, nothing)]
    if codes[0]:
        pieces.insert(
            0, arrays.from_bytes([b"\1" + (codes[0] + dimensions).to_bytes(4, "little")])[0]
        )
    return pc.binary_join_element_wise(*pieces, nothing), dimensions


def _coordinates(column: Any) -> tuple[Any, int]:
    if pa.types.is_struct(column.type):
        axes = "".join(item.name for item in column.type)
        values = np.column_stack([arrays.floats(child) for child in column.flatten()])
    else:
        size = column.type.list_size
        axes = "xym" if column.type.value_field.name == "xym" else "xyzm"[:size]
        values = arrays.floats(column.values.slice(column.offset * size, len(column) * size))
        values = values.reshape(-1, size)
    return values, 1000 * ("z" in axes) + 2000 * ("m" in axes)


def _rows_as_bytes(values: Any) -> Any:
    offsets = np.arange(len(values) + 1, dtype=np.int64) * values.shape[1] * values.itemsize
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(values.tobytes())]
    return pa.Array.from_buffers(pa.large_binary(), len(values), buffers)

"""Move values between Arrow and NumPy through their buffers.

pyarrow's own conversions (`to_numpy`, `array`, `scalar`, and any compute function given a Python
value) import pandas. Measured with pyarrow 27, that takes 0.27 s of CPU time and 39 MB. Only its
DLPack exchange does not, and that refuses an array with nulls.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# Arrow's own allocator keeps what each thread frees, apart from what GEOS and NumPy could reuse.
pa.set_memory_pool(pa.system_memory_pool())

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Rows = NDArray[np.int64]
Objects = NDArray[np.object_]


def release_unused() -> None:
    """Give freed memory back to the system. Large arrays leave holes that later ones do not fit."""
    pa.system_memory_pool().release_unused()


def plain(array: Any) -> Any:
    """One contiguous array, with no dictionary, view or extension type around its values."""
    if isinstance(array, pa.ChunkedArray):
        array = pa.concat_arrays(array.chunks) if array.num_chunks else pa.nulls(0, array.type)
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_string_view(array.type):
        array = array.cast(pa.large_string())
    if pa.types.is_binary_view(array.type):
        array = array.cast(pa.large_binary())
    return array


def is_numeric(kind: Any) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def is_number(kind: Any) -> bool:
    """As `is_numeric`, with true and false as 1 and 0."""
    return is_numeric(kind) or bool(pa.types.is_boolean(kind))


def is_text(kind: Any) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_binary(kind: Any) -> bool:
    kinds = (pa.types.is_binary, pa.types.is_large_binary, pa.types.is_binary_view)
    return any(test(kind) for test in kinds)


def mask(array: Any) -> Mask:
    """A Boolean array, with null as false."""
    return _values(pc.and_kleene(array, array.is_valid()).cast(pa.uint8()), np.uint8).astype(bool)


def matching(texts: Any, pattern: str) -> Mask:
    """Where a regular expression is found in the text."""
    return mask(pc.match_substring_regex(texts, pattern))


def nulls(array: Any) -> Mask:
    """Where a value is null or NaN."""
    return mask(array.is_null(nan_is_null=True))


def integers(array: Any) -> Rows:
    """An integer array. What stands where it was null is undefined."""
    return _values(array.cast(pa.int64()), np.int64)


def floats(array: Any) -> Floats:
    """A numeric array, with null as NaN. A float32 0.1 and a decimal 0.1 both read as 0.1."""
    if pa.types.is_float32(array.type) or pa.types.is_decimal(array.type):
        array = array.cast(pa.string())
    values = _values(array.cast(pa.float64(), safe=False), np.float64)
    return np.where(mask(array.is_null()), np.nan, values) if array.null_count else values


def objects(values: Sequence[object]) -> Objects:
    return np.fromiter(values, dtype=object, count=len(values))


def from_numpy(values: NDArray[Any]) -> Any:
    """An Arrow array of integers or floats."""
    buffer = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def from_floats(values: Floats) -> Any:
    """An Arrow array in which NaN is null."""
    missing = np.isnan(values)
    valid = pa.py_buffer(np.packbits(~missing, bitorder="little")) if missing.any() else None
    buffers = [valid, pa.py_buffer(np.ascontiguousarray(values, float))]
    return pa.Array.from_buffers(pa.float64(), len(values), buffers)


def from_mask(values: Mask) -> Any:
    buffers = [None, pa.py_buffer(np.packbits(values, bitorder="little"))]
    return pa.Array.from_buffers(pa.bool_(), len(values), buffers)


def from_bytes(values: Sequence[bytes | None]) -> Any:
    """An Arrow array of byte strings, in which None is null."""
    filled = [value or b"" for value in values]
    offsets = np.zeros(len(values) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, filled), np.int64, len(values)), out=offsets[1:])
    buffers = [_validity(values), pa.py_buffer(offsets), pa.py_buffer(b"".join(filled))]
    return pa.Array.from_buffers(pa.large_binary(), len(values), buffers)


def from_texts(values: Sequence[str | None]) -> Any:
    encoded = [None if value is None else value.encode("utf-8", "replace") for value in values]
    return from_bytes(encoded).cast(pa.large_string())


def from_values(values: Sequence[Any], kind: Any) -> Any:
    """An Arrow array of Booleans, 64-bit numbers, text or bytes, in which None is null."""
    if is_text(kind) or is_binary(kind):
        return from_texts(values) if is_text(kind) else from_bytes(values)
    dtype = np.dtype(float if pa.types.is_floating(kind) else np.int64)
    filled = np.array([0 if value is None else value for value in values], dtype)
    buffers = [_validity(values), pa.py_buffer(filled)]
    return pa.Array.from_buffers(pa.from_numpy_dtype(dtype), len(values), buffers).cast(kind)


def _validity(values: Sequence[object]) -> Any:
    valid = np.array([value is not None for value in values], bool)
    return pa.py_buffer(np.packbits(valid, bitorder="little"))


def take(array: Any, rows: Rows) -> Any:
    """The given rows of an array, batch or table."""
    return array.take(from_numpy(rows))


def take_or_null(array: Any, rows: Rows) -> Any:
    """As `take`, with null for a negative row."""
    valid = pa.py_buffer(np.packbits(rows >= 0, bitorder="little"))
    buffers = [valid, pa.py_buffer(np.ascontiguousarray(rows, np.int64))]
    return array.take(pa.Array.from_buffers(pa.int64(), len(rows), buffers))


def _values(array: Any, dtype: Any) -> NDArray[Any]:
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]

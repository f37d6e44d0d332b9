"""Hold a column of geometries in little memory, and give it back a batch at a time."""

import mmap
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import shapely
from pyproj import CRS, Transformer

from oms_checks.core.limits import BATCH_ROWS
from oms_checks.datasets import arrays
from oms_checks.datasets.arrays import Floats, Mask, Objects, Rows
from oms_checks.datasets.location import crs, earth
from oms_checks.datasets.readers.geometry.wkb import encode
from oms_checks.steps.replay.spool import drop_pages

_DECODED_ROWS = 2 * BATCH_ROWS  # a layer of no more stays decoded
NONE = np.array(None)


class Packed(NamedTuple):
    """One batch, ready to be stored. Making one is the costly part, and any thread may do it."""

    shapes: Objects
    xy: Floats | None  # if all are plain points
    wkb: Any


def pack(shapes: Objects, wkb: Any = None) -> Packed:
    """`wkb` is the shapes' encoding, where the caller has it."""
    if (shapely.get_type_id(shapes) <= 0).all() and not shapely.has_z(shapes).any():
        return Packed(shapes, shapely.bounds(shapes)[:, :2].copy(), None)
    return Packed(shapes, None, encode(shapes) if wkb is None else wkb.cast(pa.large_binary()))


def points(xy: Floats) -> Objects:
    found: Objects = shapely.points(xy)
    found[np.isnan(xy).any(axis=1)] = None
    return found


class ShapeStore:
    """Points are held as coordinates, and a large layer's other shapes as WKB on disk."""

    def __init__(self) -> None:
        self.size = 0
        self._points: list[Floats] | None = []
        self._decoded: list[Objects] | None = []
        self._waiting: list[Any] = []
        self._lengths: list[Rows] = []
        self._present: list[Mask] = []
        self._file: Any = None

    @classmethod
    def of(cls, batches: Iterable[Packed]) -> Self:
        store = cls()
        for packed in batches:
            store.add(packed)
        return store.open()

    @classmethod
    def of_shapes(cls, shapes: Objects) -> Self:
        return cls.of([pack(shapes)])

    @classmethod
    def of_points(cls, xy: Floats) -> Self:
        store = cls()
        store.size, store._points, store._decoded = len(xy), [xy], None
        store._present = [~np.isnan(xy[:, 0] + xy[:, 1])]
        return store.open()

    def add(self, packed: Packed) -> None:
        self.size += len(packed.shapes)
        self._present.append(shapely.is_geometry(packed.shapes) & ~shapely.is_empty(packed.shapes))
        if self._decoded is not None:
            self._decoded = [*self._decoded, packed.shapes] if self.size <= _DECODED_ROWS else None
        if self._points is not None and packed.xy is not None:
            self._points.append(packed.xy)
            return
        self._waiting += [encode(points(xy)) for xy in self._points or ()]
        self._waiting.append(encode(packed.shapes) if packed.wkb is None else packed.wkb)
        self._points = None
        while self._decoded is None and self._waiting:
            self._write(self._waiting.pop(0))

    def _write(self, wkb: Any) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the store
            weakref.finalize(self, self._file.close)
        offsets = np.frombuffer(wkb.buffers()[1], np.int64)[wkb.offset :][: len(wkb) + 1]
        self._lengths.append(np.diff(offsets))
        if offsets[-1] > offsets[0]:
            self._file.write(wkb.buffers()[2][int(offsets[0]) : int(offsets[-1])])

    @cached_property
    def xy(self) -> Floats | None:
        """The coordinates, if all the shapes are plain points. A missing one is NaN."""
        if self._points is None:
            return None
        self._points = [np.concatenate([np.empty((0, 2)), *self._points])]
        return self._points[0]

    @cached_property
    def _objects(self) -> Objects | None:
        self._waiting = []
        return None if self._decoded is None else np.concatenate([*self._decoded, [None]])

    @cached_property
    def _mapped(self) -> tuple[mmap.mmap, Any]:
        self._file.write(b"\0")  # an empty file cannot be mapped
        self._file.flush()
        memory = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        offsets = np.cumsum(np.concatenate([[0], *self._lengths]))
        self._lengths = []
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(memory)]
        return memory, pa.Array.from_buffers(pa.large_binary(), self.size, buffers)

    def open(self) -> Self:
        """Call it after the last batch, and before any thread reads."""
        if self.xy is None and self._objects is None:
            _ = self._mapped
        return self

    @property
    def is_encoded(self) -> bool:
        return self.xy is None and self._objects is None

    def is_present(self, rows: Rows) -> Mask:
        """Whether each of these rows has a shape that is not empty."""
        found: Mask = np.concatenate([*self._present, [False]])[np.maximum(rows, -1)]
        return found

    def wkb(self, rows: Rows) -> Any:
        memory, encoded = self._mapped
        found = arrays.take_or_null(encoded, rows)
        drop_pages(memory)  # or the pages that were read would stay in our memory
        return found

    def get(self, rows: Rows) -> Objects:
        """A negative row gives None."""
        if self._objects is not None:
            return self._objects[np.maximum(rows, -1)]
        if self.xy is not None:
            return points(coordinates_at(self.xy, rows))
        encoded = arrays.objects([item or None for item in self.wkb(rows).to_pylist()])
        with np.errstate(invalid="ignore"):
            found: Objects = shapely.from_wkb(encoded, on_invalid="ignore")
        return found


def coordinates_at(xy: Floats, rows: Rows) -> Floats:
    if not len(xy):
        return np.full((len(rows), 2), np.nan)
    found: Floats = xy[np.maximum(rows, 0)]
    found[rows < 0] = np.nan
    return found


class Prepared:
    """Shapes with an index each, for fast predicates. GEOS needs a copy for each thread."""

    def __init__(self, held: Objects) -> None:
        self._held, self._own = held, threading.local()

    def __getitem__(self, rows: Rows) -> Objects:
        if not hasattr(self._own, "copies"):
            self._own.copies = np.full(len(self._held), None)
        copies: Objects = self._own.copies
        new = np.unique(rows[shapely.is_missing(copies[rows])])
        copies[new] = shapely.force_2d(self._held[new])
        shapely.prepare(copies[new])
        return copies[rows]


def unit_of(system: CRS | None) -> float:
    """In metres. A degree counts as 1, as it does for a script that measures in degrees."""
    return crs.metres_per_unit(system) if system and not system.is_geographic else 1.0


def same_system(first: CRS | None, second: CRS | None) -> bool:
    """A layer with no CRS is taken to be in the other's."""
    return first is None or second is None or _transformer(first.srs, second.srs) is None


@lru_cache(maxsize=256)
def _transformer(source: str, target: str) -> Transformer | None:
    ends = CRS(source), CRS(target)
    return earth.transformer(*ends) if earth.needs_moving(*ends) else None


def coordinate_mover(source: CRS, target: CRS) -> Callable[[Floats], Floats]:
    transformer = _transformer(source.srs, target.srs)

    def move(xy: Floats) -> Floats:
        if transformer is None:
            return xy
        moved = xy.copy()
        moved[:, 0], moved[:, 1] = transformer.transform(xy[:, 0], xy[:, 1])
        return np.where(np.isnan(xy), np.nan, moved)

    return move


def repair_shapes(shapes: Objects, method: str = "linework") -> Objects:
    """GEOS may refuse to overlay an invalid shape, or give a wrong result."""
    bad = shapely.is_geometry(shapes) & ~shapely.is_valid(shapes)
    if not bad.any():
        return shapes
    shapes = shapes.copy()
    finite = np.where(np.isfinite(shapely.length(shapes[bad])), shapes[bad], NONE)
    shapes[bad] = shapely.make_valid(finite, method=method)
    return shapes


def of_dimension(shapes: Objects, dimensions: Any) -> Objects:
    """The parts of each shape that have its dimension, or None if it has no such part."""
    dimensions = np.broadcast_to(dimensions, len(shapes))
    has_some = (shapely.get_dimensions(shapes) >= dimensions) & ~shapely.is_empty(shapes)
    found: Objects = np.where(has_some, shapes, NONE)
    for row in np.flatnonzero(shapely.get_type_id(found) == 7).tolist():
        parts = shapely.get_parts(found[row])
        kept = parts[shapely.get_dimensions(parts) == dimensions[row]]
        found[row] = shapely.union_all(kept) if len(kept) else None
    return found

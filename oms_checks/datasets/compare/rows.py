"""Bring two layers' rows into one comparable form, in buckets small enough to hold in memory.

A row's values are either exact (text, whole numbers, dates) or inexact (floats and geometry). Rows
can only be equal if their exact values are, so those choose the bucket. Large layers spill to disk.
"""

import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from oms_checks.core.scratch import held_folder
from oms_checks.datasets import arrays, values
from oms_checks.datasets.compare.terms import ComparisonRules
from oms_checks.datasets.location import crs
from oms_checks.datasets.model import Batch, GeometryColumn, Layer
from oms_checks.datasets.readers.geometry import wkb

IN_MEMORY_BYTES = 24 * 2**20  # per side; above this, rows are spread over buckets on disk
_BUCKETS = 64
Column = tuple[str, ...]  # a column's name, then the names of any struct fields inside it


def value_fields(layer: Layer, terms: ComparisonRules) -> list[Any]:
    """The columns whose values count."""
    skipped = {layer.row_id, *terms.ignored_fields}
    return [item for item in layer.schema if item.name not in skipped]


@dataclass(frozen=True)
class RowLayout:
    """The comparable form: `row`, `key` (all exact values), `number0`…, and `shape0`… as WKB."""

    exact: list[Column]
    numbers: list[Column]
    shapes: list[str]
    metres_per_unit: float | None

    @classmethod
    def of(cls, old: Layer, new: Layer, terms: ComparisonRules) -> Self:
        before, after = (dict(_leaves(value_fields(layer, terms))) for layer in (old, new))
        numbers = [
            column
            for column, kind in before.items()
            if all(map(arrays.is_numeric, (kind, after[column])))
            and any(map(pa.types.is_floating, (kind, after[column])))
        ]
        system = crs.from_file(old.geometry.crs) if old.geometries else None
        return cls(
            [column for column in before if column not in numbers],
            numbers,
            [column.name for column in old.geometries],
            crs.metres_per_unit(system) if system else None,
        )

    @property
    def schema(self) -> Any:
        fields = [("row", pa.int64()), ("key", pa.large_binary())]
        fields += [(f"number{index}", pa.float64()) for index in range(len(self.numbers))]
        fields += [(f"shape{index}", pa.large_binary()) for index in range(len(self.shapes))]
        return pa.schema(fields)

    def exact_values(self, key: bytes) -> list[str | None]:
        """The values that `key` was made from."""
        found: list[str | None] = []
        for _ in self.exact:
            size, _, key = key.partition(b":")
            found.append(key[: int(size)].decode() if size else None)
            key = key[int(size or 0) :]
        return found

    def records(self, layer: Layer) -> Iterator[Any]:
        names = [column[0] for column in (*self.exact, *self.numbers)]
        geometries = {column.name: column for column in layer.geometries}
        for batch in layer.batches(names, geometry=True):
            columns = [arrays.from_numpy(np.arange(batch.start, batch.start + len(batch)))]
            columns.append(self._key(batch))
            columns += [arrays.from_numpy(arrays.floats(_cells(batch, c))) for c in self.numbers]
            columns += [_wkb(batch, geometries[name]) for name in self.shapes]
            yield pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def _key(self, batch: Batch) -> Any:
        """Each value after its length, so that no two different rows spell the same key."""
        nothing, colon = arrays.from_bytes([b"", b":"])
        parts = [pa.nulls(len(batch), pa.large_binary())]
        for column in self.exact:
            text = values.as_text(_cells(batch, column))
            size = pc.binary_length(text).cast(pa.large_string()).cast(pa.large_binary())
            parts += [size, colon, text.cast(pa.large_binary())]
        return pc.binary_join_element_wise(*parts, nothing, null_handling="replace")


def buckets(old: Layer, new: Layer, layout: RowLayout) -> Iterator[tuple[Any, Any]]:
    """Pairs of tables. Rows that could be equal are in the same pair."""
    streams = [layout.records(layer) for layer in (old, new)]
    heads: list[list[Any]] = [[], []]
    fits = [_fill(head, stream) for head, stream in zip(heads, streams, strict=True)]
    if all(fits):
        before, after = (pa.Table.from_batches(head, layout.schema) for head in heads)
        yield before, after
        return
    with held_folder("compare") as folder:
        paths = [[Path(folder, f"{side}-{n}") for n in range(_BUCKETS)] for side in (0, 1)]
        for side in (0, 1):
            _spill(chain(heads[side], streams[side]), paths[side], layout.schema)
            heads[side].clear()
        for first, second in zip(*paths, strict=True):
            yield _load(first), _load(second)


def _fill(head: list[Any], stream: Iterator[Any]) -> bool:
    """Move batches into `head` until it is full. True if the stream ended first."""
    for records in stream:
        head.append(records)
        if sum(item.nbytes for item in head) > IN_MEMORY_BYTES:
            return False
    return True


def _spill(stream: Iterator[Any], paths: list[Path], schema: Any) -> None:
    with ExitStack() as stack:
        writers = [stack.enter_context(pa.ipc.new_stream(str(path), schema)) for path in paths]
        for records in stream:
            keys = records.column("key").to_pylist()
            chosen = np.fromiter(map(zlib.crc32, keys), np.int64, len(keys)) % len(paths)
            for number in np.unique(chosen).tolist():
                writers[number].write_batch(arrays.take(records, np.flatnonzero(chosen == number)))


def _load(path: Path) -> Any:
    with pa.OSFile(str(path)) as source:
        return pa.ipc.open_stream(source).read_all()


def _leaves(fields: Any, parent: Column = ()) -> Iterator[tuple[Column, Any]]:
    for item in fields:
        if pa.types.is_struct(item.type):
            yield from _leaves(item.type, (*parent, item.name))
        else:
            yield (*parent, item.name), item.type


def _cells(batch: Batch, column: Column) -> Any:
    cells = batch.column(column[0])
    return arrays.plain(pc.struct_field(cells, list(column[1:]))) if column[1:] else cells


def _wkb(batch: Batch, column: GeometryColumn) -> Any:
    """WKB, as stored if the file has it. A malformed geometry is compared by its bytes."""
    stored = batch.column(column.name)
    if getattr(column.decode, "__wrapped__", None) is wkb.decode:
        return stored.cast(pa.large_binary())
    shapes = batch.shapes(column)
    encoded = shapely.to_wkb(shapes.geometries).tolist()
    for row in shapes.broken:
        encoded[row] = repr(stored[row].as_py()).encode()
    return arrays.from_bytes(encoded)

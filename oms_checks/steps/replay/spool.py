"""Hold a large layer's columns on disk, so that only those in use take memory."""

import mmap
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import IO, Any, TypeVar

import pyarrow as pa

T = TypeVar("T")
_maps: "weakref.WeakSet[mmap.mmap]" = weakref.WeakSet()


def release() -> None:
    """Pages that were read stay in our memory until this is called."""
    for memory in list(_maps):
        drop_pages(memory)


def drop_pages(memory: mmap.mmap) -> None:
    if sys.platform != "win32":  # which trims a process's pages by itself
        memory.madvise(mmap.MADV_DONTNEED)


def one_by_one(columns: Iterable[T]) -> Iterator[T]:
    """For a loop that reads each column in turn."""
    for item in list(columns):
        yield item
        release()


def _write(file: IO[bytes], columns: dict[str, Any]) -> None:
    batch = pa.record_batch(list(columns.values()), names=list(columns))
    with pa.ipc.new_stream(file, batch.schema) as stream:
        stream.write_batch(batch)


def _read(file: IO[bytes]) -> Iterator[Any]:
    """Each batch that was written. Its arrays are views of the file, which is closed."""
    with file:
        file.flush()
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    _maps.add(memory)
    reader = pa.BufferReader(pa.py_buffer(memory))
    while reader.tell() < reader.size():
        yield from pa.ipc.open_stream(reader)
        release()


class Spool:
    """Batches go in, and whole columns come out."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the spool
        weakref.finalize(self, self._file.close)

    def add(self, batches: Iterable[dict[str, Any]]) -> None:
        for columns in batches:
            _write(self._file, columns)

    def columns(self) -> dict[str, Any]:
        batches = list(_read(self._file))
        names = batches[0].schema.names
        with tempfile.TemporaryFile() as file:
            for name in names:
                # Linux maps far more than the page that is read, so each piece is copied out alone.
                pieces = [pa.concat_arrays([batch.column(name)]) for batch in one_by_one(batches)]
                _write(file, {name: pa.concat_arrays(pieces)})
            return {batch.schema.names[0]: batch.column(0) for batch in _read(file)}

"""Feed every measure of a dataset from one pass over its batches.

A check asks for a measure and awaits the answer. Nothing is read until every check has asked, so
each layer is decoded once however many checks need it. A measure sees one batch and returns a
total that can be added to another, so memory stays flat and batches run side by side.
"""

import os
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Protocol, Self, TypeVar

if TYPE_CHECKING:
    from oms_checks.datasets.model import Batch, Layer

WORKERS = min(4, os.cpu_count() or 1)
_KEPT_BYTES = 128 * 2**20
_SHAPE_BYTES = 400  # what GEOS needs for a shape, beside its coordinates
# One pool for all scans: pyproj sets a transformation up again in each thread that uses it.
_POOL = ThreadPoolExecutor(WORKERS)


class Total(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


T = TypeVar("T", bound=Total)
R = TypeVar("R")
Item = TypeVar("Item")


@dataclass(frozen=True)
class Measure(Generic[T]):
    """`take(batch, *arguments)`, summed over a layer from `zero`. Equal measures are taken once."""

    take: Callable[..., T]
    zero: T
    arguments: tuple[Any, ...] = ()
    columns: tuple[str, ...] = ()
    geometry: bool = False
    reusable: bool = True  # False if `take` was made for one caller. The scanner then forgets it.

    @property
    def identity(self) -> Hashable:
        """What makes two measures equal. `repr` tells 1, 1.0 and True apart, as `==` does not."""
        return (self.take, repr(self.arguments), self.columns, self.geometry)


class Pending(Generic[T]):
    """A measure that has been asked for. Await it for the total, or for the error that it met."""

    def __init__(self, measure: Measure[T]) -> None:
        self.measure, self.total = measure, measure.zero
        self.error: Exception | None = None
        self.done = False

    def __await__(self) -> Generator[None, None, T]:
        while not self.done:
            yield
        if self.error:
            raise self.error
        return self.total


class Scanner:
    def __init__(self) -> None:
        self._asked: dict[Layer, dict[Hashable, Pending[Any]]] = {}
        self._decoded: dict[Layer, dict[tuple[int, int], Any]] = {}
        self._room = _KEPT_BYTES

    def measure(self, layer: "Layer", measure: Measure[T]) -> Pending[T]:
        """Ask for a measure. Ask for all that a check needs before awaiting the first."""
        return self._asked.setdefault(layer, {}).setdefault(measure.identity, Pending(measure))

    def gather(self, tasks: Sequence[Coroutine[None, None, R]]) -> list[R]:
        """Run the tasks, scanning whenever all the unfinished ones wait. Results are in order."""
        results: dict[int, R] = {}
        try:
            while len(results) < len(tasks):
                for index, task in enumerate(tasks):
                    if index not in results:
                        try:
                            task.send(None)
                        except StopIteration as finished:
                            results[index] = finished.value
                for layer, asked in self._asked.items():
                    if waiting := [pending for pending in asked.values() if not pending.done]:
                        _scan(self._batches(layer, waiting), waiting)
                    for pending in waiting:
                        if not pending.measure.reusable:  # its total may be large
                            del asked[pending.measure.identity]
        finally:
            for task in tasks:
                task.close()
        return [results[index] for index in range(len(tasks))]

    def _batches(self, layer: "Layer", waiting: list[Pending[Any]]) -> Iterator["Batch"]:
        """A check may need a second pass. Up to a budget, that finds its geometry decoded."""
        columns = [name for pending in waiting for name in pending.measure.columns]
        geometry = any(pending.measure.geometry for pending in waiting)
        kept = self._decoded.setdefault(layer, {})
        room = self._room if geometry and not kept and layer.file_bytes < _KEPT_BYTES // 2 else 0
        for batch in layer.batches(columns, geometry=geometry):
            place = (batch.start, len(batch))
            if room > 0:
                room -= batch.records.nbytes + _SHAPE_BYTES * len(batch)
                kept[place] = batch.decoded
                if room <= 0:  # a part of a large layer would cost much and save little
                    kept.clear()
            batch.decoded = kept.get(place, batch.decoded)
            yield batch
        self._room = room if room > 0 else self._room


def _scan(batches: Iterator["Batch"], waiting: list[Pending[Any]]) -> None:
    """An error in a measure goes to those who asked for it; one in reading goes to all."""
    measures = [pending.measure for pending in waiting]
    try:
        for parts in side_by_side(lambda batch: _take_all(batch, measures), batches):
            for pending, part in zip(waiting, parts, strict=True):
                if isinstance(part, Exception):
                    pending.error = pending.error or part
                else:
                    pending.total += part
    except Exception as error:
        for pending in waiting:
            pending.error = error
    for pending in waiting:
        pending.done = True


def side_by_side(work: Callable[[Item], R], items: Iterable[Item]) -> Iterator[R]:
    """`map` on several threads, with only a few results waiting at a time."""
    import numpy as np

    quietly = np.errstate(all="ignore")(work)  # NaN and infinity are findings, not warnings
    running: deque[Future[R]] = deque()
    for item in items:
        running.append(_POOL.submit(quietly, item))
        if len(running) > WORKERS:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def _take_all(batch: "Batch", measures: list[Measure[Any]]) -> list[Any]:
    parts: list[Any] = []
    for measure in measures:
        try:
            parts.append(measure.take(batch, *measure.arguments))
        except Exception as error:
            parts.append(error)
    return parts

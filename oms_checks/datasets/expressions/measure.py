"""Measures with a condition: the rows that break it, and a total over those that meet it."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from oms_checks.datasets import keyed, values
from oms_checks.datasets.expressions.evaluation import cells, truth
from oms_checks.datasets.expressions.syntax import Node
from oms_checks.datasets.measures import Offenders, Summed, value_at
from oms_checks.datasets.model import Batch
from oms_checks.datasets.scanning import Measure


@dataclass(frozen=True)
class Truths(Summed):
    rows: int = 0
    false: Offenders = Offenders()
    unknown: Offenders = Offenders()


def _truths(batch: Batch, node: Node, lenient: bool) -> Truths:
    column = cache(lambda name: cells(batch.column(name)))
    found = truth(node, column, len(batch))
    for sign in (-1, 1) if lenient and (found == 0).any() else ():

        def unrounded(name: str, sign: int = sign) -> Any:
            is_float = pa.types.is_floating(batch.column(name).type)
            room = min(keyed.rounding(column(name)), 0.05) if is_float else 0
            return column(name) + sign * room if is_float else column(name)

        found = np.where(truth(node, unrounded, len(batch)) == 1, 1, found)

    def shown(row: int) -> str:
        return ", ".join(f"{name} is {value_at(batch, name, row)}" for name in node.columns)

    return Truths(
        len(batch), *(Offenders.of(batch, m, shown) for m in (found == 0, np.isnan(found)))
    )


def truths(node: Node, *, lenient: bool = False) -> Measure[Truths]:
    """If `lenient`, a row passes that could have done so before its floats were rounded."""
    return Measure(_truths, Truths(), (node, lenient), node.columns)


@dataclass(frozen=True)
class Total(Summed):
    rows: int = 0
    parts: tuple[float, ...] = ()
    noise: float = 0  # how far the binary form of the values may have moved their sum
    null: Offenders = Offenders()

    @property
    def value(self) -> float:
        return _sum(self.parts)


def _sum(numbers: Any) -> float:
    return math.fsum(numbers) if np.isfinite(np.sum(numbers)) else float(np.sum(numbers))


def _total(batch: Batch, name: str, node: Node | None) -> Total:
    numbers, chosen = values.as_numbers(batch.column(name), name), np.ones(len(batch), bool)
    if node:
        chosen = truth(node, cache(lambda name: cells(batch.column(name))), len(batch)) == 1
    null = Offenders.of(batch, chosen & np.isnan(numbers), f"{name} is null")
    numbers = numbers[chosen & ~np.isnan(numbers)]
    noise = 1e-15 * float(np.abs(numbers[np.isfinite(numbers)]).sum())
    return Total(int(chosen.sum()), (_sum(numbers),), noise, null)


def total(name: str, node: Node | None) -> Measure[Total]:
    return Measure(_total, Total(), (name, node), (name, *(node.columns if node else ())))

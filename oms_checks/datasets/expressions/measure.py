"""Measures with a condition: the rows that break it, and a total over those that meet it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from oms_checks.datasets import arrays, values
from oms_checks.datasets.arrays import Floats
from oms_checks.datasets.expressions import binding, database
from oms_checks.datasets.expressions.syntax import Expression
from oms_checks.datasets.measures import Offenders, Summed, value_at
from oms_checks.datasets.model import Batch
from oms_checks.datasets.scanning import Measure


@dataclass(frozen=True)
class Truths(Summed):
    rows: int = 0
    false: Offenders = Offenders()
    unknown: Offenders = Offenders()


def truth(condition: Expression, batch: Batch) -> Floats:
    """For each row: 1, 0, or NaN where nulls or a division by zero leave the condition unknown."""
    columns = [database.widen_numbers(batch.column(name)) for name in condition.columns]
    bound = {
        name: (f"c{index}", binding.kind_of(columns[index].type))
        for index, name in enumerate(condition.columns)
    }
    sql = binding.to_sql(condition.tree, bound, forgive_noise=True)
    cells = {f"c{index}": column for index, column in enumerate(columns)}
    found = database.select(f"SELECT CAST({sql} AS DOUBLE) AS truth FROM cells", cells=cells)
    return arrays.floats(found["truth"])


def _truths(batch: Batch, node: Expression) -> Truths:
    found = truth(node, batch)

    def shown(row: int) -> str:
        return ", ".join(f"{name} is {value_at(batch, name, row)}" for name in node.columns)

    return Truths(
        len(batch), *(Offenders.of(batch, m, shown) for m in (found == 0, np.isnan(found)))
    )


def truths(node: Expression) -> Measure[Truths]:
    return Measure(_truths, Truths(), (node,), node.columns)


@dataclass(frozen=True)
class ExpressionTotal(Summed):
    rows: int = 0
    parts: tuple[float, ...] = ()
    noise: float = 0  # how far the binary form of the values may have moved their sum
    null: Offenders = Offenders()

    @property
    def value(self) -> float:
        return _sum(self.parts)


def _sum(numbers: Any) -> float:
    return math.fsum(numbers) if np.isfinite(np.sum(numbers)) else float(np.sum(numbers))


def _total(batch: Batch, name: str, node: Expression | None) -> ExpressionTotal:
    numbers, chosen = values.as_numbers(batch.column(name), name), np.ones(len(batch), bool)
    if node:
        chosen = truth(node, batch) == 1
    null = Offenders.of(batch, chosen & np.isnan(numbers), f"{name} is null")
    numbers = numbers[chosen & ~np.isnan(numbers)]
    noise = 1e-15 * float(np.abs(numbers[np.isfinite(numbers)]).sum())
    return ExpressionTotal(int(chosen.sum()), (_sum(numbers),), noise, null)


def total(name: str, node: Expression | None) -> Measure[ExpressionTotal]:
    return Measure(_total, ExpressionTotal(), (name, node), (name, *(node.columns if node else ())))

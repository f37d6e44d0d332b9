"""Find the rows of a layer for which a condition is false or unknown."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa

from oms_checks.datasets import keyed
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

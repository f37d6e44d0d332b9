"""The sum and range of a column."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from oms_checks.datasets import keyed, values
from oms_checks.datasets.model import Batch
from oms_checks.datasets.scanning import Measure


@dataclass(frozen=True)
class Figures:
    filled: int = 0
    total: float = 0
    least: float = math.inf
    most: float = -math.inf
    rounding: float = 0.5001  # how far each value may be from the unrounded one

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.filled + other.filled,
            self.total + other.total,
            min(self.least, other.least),
            max(self.most, other.most),
            min(self.rounding, other.rounding),
        )


def _figures(batch: Batch, name: str) -> Figures:
    numbers = values.as_numbers(batch.column(name), name)
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers):
        return Figures()
    ends = float(numbers.min()), float(numbers.max())
    return Figures(len(numbers), float(numbers.sum()), *ends, keyed.rounding_error(numbers))


def figures(name: str) -> Measure[Figures]:
    return Measure(_figures, Figures(), (name,), (name,))


def figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1e6 else f"{number:,.6g}"

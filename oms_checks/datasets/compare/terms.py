"""The tolerances of a comparison, and its result."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from oms_checks.core.findings import Json


@dataclass(frozen=True)
class ComparisonRules:
    """What still counts as equal. The defaults admit rounding noise and nothing that matters."""

    relative: float = 1e-9
    absolute: float = 1e-12
    metres: float = 1e-6  # how far a vertex may move, along each axis
    ignored_fields: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return f"numbers within a relative {self.relative:g}, vertices within {self.metres:g} m"

    def close(self, first: Any, second: Any) -> Any:
        """Whether numbers, or arrays of them, are equal. `relative` spares no two whole ones."""
        with np.errstate(invalid="ignore", over="ignore"):
            size = np.maximum(np.abs(first), np.abs(second))
            gap = np.abs(first - second)
            whole = (np.floor(first) == first) & (np.floor(second) == second)
            near = (gap <= self.absolute) | ((gap <= self.relative * size) & ~whole)
        same = (first == second) | (np.isnan(first) & np.isnan(second))
        return same | (near & np.isfinite(size))


@dataclass(frozen=True)
class OutputDifference:
    summary: str
    data: Json = field(default_factory=dict)

"""How relations are run. These come from whoever verifies, never from the project."""

from dataclasses import dataclass
from pathlib import Path

DEFAULT_SHRINK_S = 300.0


@dataclass(frozen=True)
class RelationSettings:
    python: str | None = None
    shrink_to: Path | None = None  # the folder for counterexamples; None for no shrinking
    shrink_s: float = DEFAULT_SHRINK_S  # for each broken relation

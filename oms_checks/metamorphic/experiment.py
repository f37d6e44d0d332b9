"""What a relation's module hands to the lab: variants to run, and how to judge their outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from oms_checks.core.findings import Json, Outcome
from oms_checks.datasets.arrays import Rows
from oms_checks.datasets.rewriting.edits import Edit
from oms_checks.project.addresses import Address, Part
from oms_checks.project.folder import Folder

if TYPE_CHECKING:
    from oms_checks.metamorphic.case import RelationCase

Kept = Mapping[Part, Rows]

_MODULES = {
    "input_permutation_invariance": "permutation",
    "duplicate_resistance": "duplicates",
    "positive_buffer_monotonicity": "monotonicity",
    "crs_round_trip_stability": "round_trip",
    "subset_additivity": "additivity",
    "area_scale_consistency": "scale",
}


def part(address: Address) -> Part:
    return address.path, address.layer.name


@dataclass(frozen=True)
class Variant:
    """The project with some layers edited and some parameters bound. With neither: the control."""

    edits: Mapping[Part, Edit] = field(default_factory=dict)
    values: Mapping[str, Any] = field(default_factory=dict)

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(path for path, _ in self.edits))

    def keeping(self, kept: Kept) -> Self:
        """The same change, made to sources that have only these rows."""
        edits = dict(self.edits)
        for name, rows in kept.items():
            edit = edits.get(name, Edit())
            chosen = rows if edit.rows is None else edit.rows[np.isin(edit.rows, rows)]
            edits[name] = replace(edit, rows=chosen)
        return replace(self, edits=edits)


@dataclass(frozen=True)
class Experiment:
    variants: Sequence[Variant]
    judge: Callable[[Folder, Sequence[Folder]], Outcome]  # of a baseline and the variants' results
    drift: Callable[[Folder, Folder], str | None]  # how two runs differ, in what the judge reads
    subjects: Sequence[Address]  # the layers that shrinking may reduce
    evidence: Json


def design(case: "RelationCase") -> Experiment:
    """Raises `Unmet` if the manifest or the sources refute a precondition."""
    module = import_module(f"{__package__}.{_MODULES[str(case.relation.relation)]}")
    experiment: Experiment = module.design(case)
    return experiment

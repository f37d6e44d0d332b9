"""Read an output's keys and measures from one run's folder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyproj import CRS

from oms_checks.core.errors import ColumnUnusable
from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.sampling import sample_size
from oms_checks.core.text import listing
from oms_checks.datasets import keyed, values
from oms_checks.datasets.arrays import Floats, Rows
from oms_checks.datasets.location import earth
from oms_checks.datasets.pairing import BLANK
from oms_checks.metamorphic.case import RelationCase
from oms_checks.metamorphic.errors import OutputMissing, Unmet
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Folder

SIZES = {"$length": 1, "$area": 2}
COUNT = "$count"


def counterpart(output: Address, folder: Folder) -> Address:
    """The same layer, as another run wrote it."""
    layers = folder.dataset(output.path).layers if folder.is_data(output.path) else ()
    for layer in layers:
        if layer.name == output.layer.name or (output.alone and len(layers) == 1):
            return replace(output, layer=layer, columns=tuple(layer.columns))
    raise OutputMissing(f"the pipeline ended well, but did not write {output}")


def offers(output: Address, measure: str) -> bool:
    return output.is_vector if measure in SIZES else measure == COUNT or output.has(measure)


def with_measures(case: RelationCase, measures: Sequence[str]) -> list[tuple[Address, list[str]]]:
    """Each output, with those of the measures that it has."""
    found = [(item, [m for m in measures if offers(item, m)]) for item in case.outputs]
    if absent := [m for m in measures if not any(m in names for _, names in found)]:
        raise Unmet(f"none of its outputs has {listing(absent)}", fix="correct `measures`")
    if idle := [str(item) for item, names in found if not names]:
        raise Unmet(f"{listing(idle)} has none of the measures", fix="take it out of `outputs`")
    return found


@dataclass(frozen=True)
class RunOutput:
    """A run may write an empty layer without its columns, so those read as empty."""

    address: Address
    labels: Any
    prints: Rows

    @classmethod
    def of(cls, output: Address, folder: Folder, key: str) -> "RunOutput":
        address = counterpart(output, folder)
        labels = _cells(address, key)
        return cls(address, labels, keyed.fingerprints(labels) if len(labels) else np.empty(0, int))

    def measure(self, name: str, plane: CRS | None = None) -> Floats:
        """Nulls are NaN. A size is in metres, and measured in `plane` if one is given."""
        if name == COUNT or not len(self.prints):
            return np.ones(len(self.prints))
        if name not in SIZES:
            try:
                return values.as_numbers(_cells(self.address, name), name)
            except ColumnUnusable as error:
                raise Unmet(f"in {self.address}, {error}", fix="correct `measures`") from error
        shapes, system = self.address.layer.read_geometry(), self.address.crs
        if plane:
            return earth.plane_size(earth.mover(system, plane)(shapes), plane, SIZES[name])
        return earth.size(shapes, system, SIZES[name])

    def is_exact(self, name: str) -> bool:
        """Whether a measure cannot have been rounded: we took it, or it is stored as integers."""
        stored = self.address.layer.spelling(name)
        return not stored or pa.types.is_integer(self.address.layer.schema.field(stored).type)

    def label(self, row: int) -> Any:
        return jsonable(self.labels[row].as_py())

    def samples(self, rows: Iterable[int], key: str, reasons: Iterable[str]) -> list[Json]:
        """Offending rows of a baseline, each with its key."""
        return [
            {
                "file": self.address.path,
                "layer": self.address.layer.name,
                "row": int(row),
                "key": self.label(row),
                "reason": f"{key} {self.label(row)!r} {reason}",
            }
            for _, row, reason in zip(range(sample_size()), rows, reasons, strict=False)
        ]


def _cells(address: Address, name: str) -> Any:
    if not address.has(name) and address.layer.count_rows():
        raise OutputMissing(f"a run wrote {address} without its column {name}")
    return address.layer.read_column(name) if address.has(name) else np.empty(0)


def require_unique_keys(case: RelationCase) -> None:
    for output in case.outputs:
        prints = RunOutput.of(output, case.project, case.key).prints
        if len(np.unique(prints)) < len(prints) or BLANK in prints:
            fix = "set `key` to a column that identifies each row"
            raise Unmet(f"{case.key} is repeated or blank in {output}", fix=fix)


def measures_drift(
    case: RelationCase, measures: Sequence[str], first: Folder, second: Folder
) -> str | None:
    """How two runs differ in their keys and these measures, if they do."""
    for output in case.outputs:
        one, other = (RunOutput.of(output, folder, case.key) for folder in (first, second))
        order, other_order = (np.argsort(item.prints, kind="stable") for item in (one, other))
        if not np.array_equal(one.prints[order], other.prints[other_order]):
            return f"{output} has other values of {case.key}"
        for name in (name for name in measures if offers(output, name)):
            pair = one.measure(name)[order], other.measure(name)[other_order]
            if not case.terms().close(*pair).all():
                return f"{output} has other values of {name}"
    return None

"""Compare a scalar, a table or a layer with a frozen reference, by OpenMapBench's rules.

Files are read by value, so their format, row order and extra columns do not matter. Both sides are
held in memory.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from oms_checks.core.encodings import decode_text
from oms_checks.core.errors import DatasetUnreadable, OmsError
from oms_checks.core.files import read_limited
from oms_checks.datasets.model import Layer
from oms_checks.evaluation.bench.compare.layers import Features, compare_layers
from oms_checks.evaluation.bench.compare.properties import holds
from oms_checks.evaluation.bench.compare.rules import Item, Strict, Wanted
from oms_checks.evaluation.bench.compare.tables import ComparedTable, compare_tables
from oms_checks.evaluation.bench.compare.values import compare_json
from oms_checks.project.folder import Folder

COMPARED = ("scalar", "table", "vector")


@dataclass(frozen=True)
class Artifact:
    folder: Folder
    name: str

    def text(self) -> str:
        return decode_text(read_limited(self.folder.file(self.name)))

    def value(self) -> Any:
        try:
            return json.loads(self.text())
        except (ValueError, RecursionError):
            return self.text().strip()

    def layer(self, name: str | None = None, *, vector: bool = False) -> Layer:
        """With several layers and no name, a candidate could offer several answers."""
        dataset = self.folder.dataset(self.name)
        layers = dataset.vector_layers if vector else list(dataset.layers)
        named = [x for x in layers if x.name == name] if name and layers[1:] else layers
        if len(named) != 1:
            cause = f"no layer {name!r}" if name else f"{len(named)} layers, not one"
            raise DatasetUnreadable(f"{self.name} has {cause}")
        return named[0]


def compare(
    candidate: Artifact,
    reference: Artifact,
    wanted: Wanted,
    strict: Strict,
    input_of: Callable[[str], Artifact],
) -> list[Item]:
    """What cannot be read fails. Whether that is the reference's fault is for the caller to ask."""
    found: list[Item] = []
    try:  # `+=` keeps the items that came before an error
        if wanted.kind == "scalar":
            found += compare_json(candidate.value(), reference.value(), strict)
        elif wanted.kind == "table":
            tables = [ComparedTable.of(side.layer(wanted.layer)) for side in (candidate, reference)]
            required = {"required_columns": (*strict.required_columns, *wanted.required_fields)}
            found += compare_tables(tables[0], tables[1], strict.model_copy(update=required))
        else:
            got = Features.of(candidate.layer(wanted.layer, vector=True))
            right = Features.of(reference.layer(wanted.layer, vector=True))
            found += compare_layers(got, right, wanted, strict)
            found += (
                holds(got, check, lambda role: Features.of(input_of(role).layer(vector=True)))
                for check in strict.vector_checks
            )
    except OmsError as error:
        found.append(Item("readable", False, str(error)))
    except Exception as error:  # GEOS or a reader, on what an agent wrote
        found.append(Item("readable", None, f"the comparison broke: {error!r}"))
    return found

"""Find the features that a report's findings point at."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.paths import normalise
from oms_checks.core.records.reports import CheckRecord
from oms_checks.core.status import Status
from oms_checks.project.addresses import Part
from oms_checks.project.folder import Project, remembered

if TYPE_CHECKING:
    from oms_checks.datasets.model import Layer


@dataclass(frozen=True, eq=False)
class Offence:
    check: CheckRecord
    sample: Json

    @property
    def row(self) -> int:
        return int(self.sample["row"])

    @property
    def at(self) -> Sequence[float] | None:
        """Where in the feature the fault is, in its layer's CRS."""
        place = self.sample.get("at")
        is_place = isinstance(place, list) and all(type(n) in (int, float) for n in place)
        return place[:2] if is_place and place else None


def offences(project: Project, checks: Iterable[CheckRecord]) -> dict[Part, list[Offence]]:
    """By layer. A row of a rebuilt or varied file is not in the project, and is left out."""
    found = defaultdict(list)
    for check in (check for check in checks if check["status"] != Status.PASSED):
        for sample in check.get("data", {}).get("samples", []):
            is_delivered = sample.get("row") is not None and not sample.get("rebuilt")
            if is_delivered and (part := next(_parts(project, check, sample), None)):
                found[part].append(Offence(check, sample))
    return dict(found)


def layer_of(project: Project, part: Part) -> "Layer":
    return next(layer for layer in project.dataset(part[0]).layers if layer.name == part[1])


def _parts(project: Project, check: CheckRecord, sample: Json) -> Iterator[Part]:
    places = [place["file"] for place in check.get("where", []) if "line" not in place]
    named = [*places[:1], check.get("args", {}).get("path")]
    for path in [sample["file"]] if "file" in sample else named:
        if isinstance(path, str) and sample.get("layer") in _layer_names(project, path):
            yield normalise(path), sample["layer"]


@remembered
def _layer_names(project: Project, path: str) -> list[str]:
    with suppress(OmsError, OSError):
        return [layer.name for layer in project.dataset(path).layers]
    return []

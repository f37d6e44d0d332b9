"""What a reviewer is shown of each output layer: its facts, and the findings that lie in it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from oms_checks.core.errors import OmsError
from oms_checks.core.paths import normalise
from oms_checks.core.records.reports import OutputTotals, VerifyReport
from oms_checks.core.records.sources import LayerFacts
from oms_checks.datasets.describe import describe
from oms_checks.project import addresses
from oms_checks.project.addresses import Address, Part
from oms_checks.project.folder import Project
from oms_checks.render.dataset import size_in_words
from oms_checks.render.offences import Offence


@dataclass(frozen=True)
class LayerSummary:
    address: Address
    facts: LayerFacts  # as `oms describe` gives them
    totals: OutputTotals  # its entry of the report's `rows_and_totals`
    offences: list[Offence]

    @property
    def size(self) -> str:
        return size_in_words(self.facts)

    @property
    def extent(self) -> str | None:
        box = self.facts.get("extent")
        return "x {0:.7g} to {2:.7g}, y {1:.7g} to {3:.7g}".format(*box) if box else None


def output_layers(
    project: Project, report: VerifyReport, found: dict[Part, list[Offence]]
) -> list[LayerSummary]:
    """The result first. A layer that cannot be read is left out; its checks say why."""
    primary = addresses.primary_outputs(project)
    layers = sorted(addresses.output_data(project), key=lambda item: item.key not in primary)
    return list(_summarise_layers(project, report.get("rows_and_totals", []), layers, found))


def faulty_sources(project: Project, found: dict[Part, list[Offence]]) -> list[LayerSummary]:
    """The source layers in which findings lie."""
    layers = {
        (normalise(item.path), item.layer.name): item
        for key in project.document.sources
        for item in addresses.source_layers(project, key)
    }
    faulty = [layers[part] for part in found if part in layers]
    return list(_summarise_layers(project, [], faulty, found))


def _summarise_layers(
    project: Project,
    ledger: list[OutputTotals],
    layers: list[Address],
    found: dict[Part, list[Offence]],
) -> Iterator[LayerSummary]:
    totals = {(item["output"], item["layer"]): item for item in ledger}
    for address in layers:
        with suppress(OmsError):
            opened = project.rasters if address.is_raster else project.dataset
            dataset, name = opened(address.path), address.layer.name
            [described] = project.scanner.gather([describe(dataset, project.scanner)])
            facts = project.redactor.document(described[dataset.layers.index(address.layer)])
            mine = found.get((normalise(address.path), name), [])
            yield LayerSummary(address, facts, totals.get((address.key, name), {}), mine)

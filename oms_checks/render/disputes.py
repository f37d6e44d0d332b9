"""Every row of an output that disagrees with our replay, where a finding lists only the first."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from oms_checks.core.errors import OmsError
from oms_checks.core.limits import SAMPLE_SIZE
from oms_checks.core.records.reports import CheckRecord
from oms_checks.core.status import EvidenceKind, Status
from oms_checks.datasets.arrays import Objects, Rows
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.render.offences import Offence
from oms_checks.steps.assessment.outputs import assess
from oms_checks.steps.compare.comparison import GEOMETRY, Comparison
from oms_checks.steps.compare.outlines import ShapePair
from oms_checks.steps.products import Product, products

_MOST_MISSING = 5000


@dataclass
class Faults:
    """What is wrong in one layer. Shapes are in its CRS."""

    rows: Rows = field(default_factory=lambda: np.empty(0, np.int64))  # sorted
    is_complete: bool = True  # the findings are about no other row
    expected: dict[int, object] = field(default_factory=dict)  # the shape that a named row lacks
    missing: Objects = field(default_factory=lambda: np.empty(0, object))  # the first of them
    missing_count: int = 0


def disputed_layers(project: Project, checks: Iterable[CheckRecord]) -> list[Product]:
    """The output layers that, in this report, disagree with our replay."""
    paths = {
        check.get("args", {}).get("path")
        for check in checks
        if check["kind"] == EvidenceKind.DIFFERENTIAL
        and check["status"] in (Status.FAILED, Status.WARNING)
    }
    found = products(project) if paths else []
    return [item for item in found if project.redactor.text(item.address.path) in paths]


def comparison_of(project: Project, product: Product) -> Comparison | None:
    [assessment] = project.scanner.gather([assess(project, product)])
    return assessment.comparison


def missing_rows(found: Comparison) -> Rows:
    """The rows of our result that the output lacks. Empty after a step that we cannot follow."""
    return found.missing[:0] if found.expected.trail.is_presumed else found.missing


def lists_every_row(check: CheckRecord) -> bool:
    """Whether its samples are all the rows that it is about, as far as the record shows."""
    data = check.get("data", {})
    listed = len(data.get("samples", []))
    if isinstance(data.get("rows"), int):
        return bool(data["rows"] <= listed)
    return listed < SAMPLE_SIZE or f" {listed:,} of " in f" {check['message']}"


def faults_in(
    project: Project, address: Address, offences: Sequence[Offence], checks: Iterable[CheckRecord]
) -> Faults:
    named = np.unique(np.array([offence.row for offence in offences], np.int64))
    faults, found = Faults(named), None
    for product in disputed_layers(project, checks):
        if product.address.layer is address.layer and not address.is_raster:
            with suppress(OmsError):
                found = comparison_of(project, product)
    if found:
        _add_differences(faults, found)
    faults.is_complete = all(
        lists_every_row(check) or (found and _is_among(check, offences, found))
        for check in {id(offence.check): offence.check for offence in offences}.values()
    )
    return faults


def _differing(found: Comparison) -> Rows:
    rows = [part.differing for part in found.parts.values() if found.is_decisive(part)]
    if not found.expected.trail.is_presumed:
        rows += [found.surplus, found.disordered]
    return np.unique(np.concatenate([found.surplus[:0], *rows]))


def _is_among(check: CheckRecord, offences: Sequence[Offence], found: Comparison) -> bool:
    """Whether the comparison has the rows of this finding."""
    rows = [offence.row for offence in offences if offence.check is check]
    is_replayed = check["kind"] == EvidenceKind.DIFFERENTIAL
    return is_replayed and bool(np.isin(rows, _differing(found)).all())


def _add_differences(faults: Faults, found: Comparison) -> None:
    part = found.parts.get(GEOMETRY)
    if part and isinstance(part.pair, ShapePair):
        if found.is_decisive(part):
            rows = np.intersect1d(faults.rows, part.differing)
            shapes = part.pair.expected.get(found.pairing.partner[rows])
            faults.expected = dict(zip(rows.tolist(), shapes, strict=True))
        faults.missing_count = len(missing := missing_rows(found))
        faults.missing = part.pair.expected.get(missing[:_MOST_MISSING])
    faults.rows = np.union1d(faults.rows, _differing(found))

"""Explain the outputs of one project, within one budget."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
from pyproj import CRS

from oms_checks.core.errors import OmsError
from oms_checks.datasets.location import crs
from oms_checks.project import addresses
from oms_checks.project.folder import Project
from oms_checks.steps.assessment.assessment import Assessment
from oms_checks.steps.assessment.outputs import assess, delivered_table
from oms_checks.steps.compare.comparison import GEOMETRY
from oms_checks.steps.explanation import columns, impossible, outlines, regroupings, selections
from oms_checks.steps.explanation.budget import Budget
from oms_checks.steps.explanation.columns import ColumnSearch
from oms_checks.steps.explanation.findings import Explanation
from oms_checks.steps.explanation.origins import origin_of
from oms_checks.steps.explanation.setting import Hints, Setting
from oms_checks.steps.explanation.subject import RowShapes, Subject
from oms_checks.steps.explanation.tables import NamedTable
from oms_checks.steps.operations.layers import Custom
from oms_checks.steps.products import Product, products
from oms_checks.steps.replay import loading

_LARGE = 50_000  # rows
_ROUNDS = 3  # the first with the sources alone, and the others with the outputs too


async def explanation_of(project: Project, product: Product) -> Explanation:
    """All outputs are searched together, once, since one may be made from another."""
    known: dict[Product, Explanation] = project.memory(explanation_of)
    assessments = await assessments_of(project)
    if not known:
        setting = explained(project, assessments, project.memory(use_hints).get("hints", Hints()))
        known |= {subject.product: subject.explanation() for subject in setting.subjects}
    return known.get(product, Explanation([], [], [], False))


def use_hints(project: Project, hints: Hints) -> None:
    """Call it before any check of the project has run."""
    project.memory(use_hints)["hints"] = hints


async def assessments_of(project: Project) -> dict[Product, Assessment]:
    found = {}
    for product in products(project):
        with suppress(OmsError):  # the output's own checks report it
            found[product] = await assess(project, product)
    return found


@np.errstate(all="ignore")
def explained(
    project: Project,
    assessments: Mapping[Product, Assessment],
    hints: Hints,
    *,
    for_a_draft: bool = False,
) -> Setting:
    """For a draft, an output whose rows are unchecked is explained from the start."""
    setting = Setting(project, Budget(), hints)
    for key in dict.fromkeys(key for product in assessments for key in product.sources):
        with suppress(OmsError):
            if address := addresses.source_data(project, key):
                table = loading.load_table(project, address)
                setting.sources.append(NamedTable(key, address, table, setting.budget))
    setting.sources.sort(key=lambda item: item.size // _LARGE)  # the costly ones come last
    setting.subjects = [_subject(setting, *item, for_a_draft) for item in assessments.items()]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of empty columns
        _search(setting)
    return setting


def _search(setting: Setting) -> None:
    searches = [ColumnSearch(setting, item) for item in setting.subjects if item.wanted]
    for number in range(_ROUNDS if len(setting.subjects) > 1 else 1):
        for search in searches:
            outputs = [x for x in setting.subjects if number and _can_explain(x, search.subject)]
            if not number or outputs:
                _advance(search, outputs)
    for search in searches:
        if search.subject.has_rows:
            search.run([*columns.OF_OWN_COLUMNS, *columns.COSTLY], setting.sources)
        search.finish()
    for search in searches:
        if search.subject.has_rows:
            impossible.examine(setting, search.subject)


def _subject(setting: Setting, product: Product, found: Assessment, for_a_draft: bool) -> Subject:
    """A part that replay has found wrong has its finding already."""
    project, address = setting.project, product.address
    table = delivered_table(project, address)
    is_anew = for_a_draft and not found.covers[0].is_checked
    wanted = {(x.kind, x.name) for x in found.covers if is_anew or not x.is_checked}
    if any(x.is_checked and not x.agrees for x in found.covers) and not for_a_draft:
        wanted = set()
    name = address.key if address.alone else f"{address.key}.{address.layer.name}"
    subject = Subject(name, address, table, setting.budget, product, wanted)
    subject.open = [x for x in subject.columns if ("column", x) in wanted]
    subject.declared = {x for node in product.nodes if not node.find(Custom) for x in node.writes}
    subject.systems = _systems(setting, subject)
    return subject


def _systems(setting: Setting, subject: Subject) -> list[CRS]:
    """Those that a watched run or the manifest names, and those that the files are in."""
    named: list[CRS] = []
    for text in (*setting.hints.systems, setting.project.document.processing.analysis_crs):
        with suppress(OmsError):
            named += crs.from_text(text)
    own = [x.geometry.system for x in (subject, *setting.sources) if x.geometry is not None]
    found = [item for item in (*own[:1], *named, *own[1:]) if item and item.geodetic_crs]
    return list({item.srs: item for item in found}.values())


def _can_explain(other: Subject, subject: Subject) -> bool:
    """Two outputs must not explain each other."""
    start: NamedTable | None = other
    while isinstance(start, Subject) and start is not subject:
        start = start.origin.other if start.origin else start.grouped
    is_founded = not other.wanted or other.origin or other.start
    return start is not subject and bool(is_founded)


def _advance(search: ColumnSearch, outputs: Sequence[NamedTable]) -> None:
    """The first round has no `outputs`, and tries the sources."""
    setting, subject = search.setting, search.subject
    sources = setting.sources
    new = outputs or sources
    if subject.table.raster:
        from oms_checks.steps.explanation.surfaces import explain_raster

        if subject.start is None:
            layers = (x for x in sources if x not in new and not x.table.raster)
            explain_raster(setting, subject, [*new, *layers])
        return
    if not subject.has_rows:
        return
    if not (subject.origin or subject.start):
        _find_rows(setting, subject, new, [*sources, *outputs])
        new = [*sources, *outputs] if subject.origin or subject.start else new
    search.run(columns.FAMILIES, new)
    if len(setting.subjects) > 1 and (subject.origin or subject.start):
        search.run(columns.OF_OWN_COLUMNS, new)  # another output may be made of what these give


def _find_rows(
    setting: Setting, subject: Subject, new: Sequence[NamedTable], others: Sequence[NamedTable]
) -> None:
    with subject.attempt():
        subject.origin = origin_of(subject, new)
    if subject.origin:
        with subject.attempt():
            outlines.explain_shapes(setting, subject, others)
    if not subject.origin or (subject.own and (GEOMETRY, GEOMETRY) not in subject.covers):
        for regroup in (regroupings.explain_grid, regroupings.explain_groups):
            if subject.start is None:
                with subject.attempt():
                    regroup(setting, subject, new)
    if not (subject.start or subject.origin or subject.own):
        _presume_order(subject, new)
    elif subject.start:
        subject.origin = subject.earlier = None
    elif subject.origin:
        origin = subject.start = subject.origin.other
        subject.renamed = {x: x for x in subject.usable if x in origin.columns}
        with subject.attempt():
            selections.explain_rows(setting, subject, others)


def _presume_order(subject: Subject, others: Sequence[NamedTable]) -> None:
    """A table with no key may have a row for each feature of a layer, in the layer's order."""
    layers = [x for x in others if x.geometry is not None and x.size == subject.size > 1]
    if len(layers) == 1:
        subject.earlier = RowShapes(layers[0].table.shapes, layers[0], is_earlier=True)
        subject.is_order_presumed = True

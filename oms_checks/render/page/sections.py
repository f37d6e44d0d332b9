"""Each layer as the page shows it, and which of them are the answer."""

from contextlib import suppress
from dataclasses import dataclass, field

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.records.reports import CheckRecord, VerifyReport
from oms_checks.project import addresses
from oms_checks.project.folder import Project
from oms_checks.render import columns, layers
from oms_checks.render.disputes import Faults, faults_in
from oms_checks.render.layers import LayerSummary
from oms_checks.render.maps.context import Backdrop, backdrops
from oms_checks.render.maps.drawing import Drawing, drawing
from oms_checks.render.maps.frame import subject_of
from oms_checks.render.maps.legend import faults_in_words
from oms_checks.render.maps.shading import short_figure
from oms_checks.render.offences import Offence, offences
from oms_checks.render.page.figures import Figure, extremes, figures_of
from oms_checks.render.page.labels import Label, Placer
from oms_checks.render.page.rows import PageTable, numbers_of, table_of

_MAP_BYTES, _TABLE_BYTES = 3_000_000, 700_000
_MOST_RESULTS = 2  # columns that get key figures
_LABELLED = 15  # up to so many features, each has its value beside it


@dataclass
class LayerSection:
    summary: LayerSummary
    is_output: bool
    faults: Faults = field(default_factory=Faults)
    table: PageTable | None = None
    figures: list[Figure] = field(default_factory=list)
    described: dict[str, str] = field(default_factory=dict)
    drawn: Drawing | None = None
    backdrops: list[Backdrop] = field(default_factory=list)
    values: list[Label] = field(default_factory=list)
    numbers: dict[int, Label] = field(default_factory=dict)  # of the marks, by row
    warning: str | None = None  # what the red marks do and do not show
    is_unreadable: bool = False


@dataclass(frozen=True)
class SampledFeature:
    """The row that a finding's sample is about."""

    label: str
    values: list[tuple[str, str | None]]
    number: str | None  # of its mark, if it is on a map


@dataclass
class Sections:
    answer: list[LayerSection] = field(default_factory=list)
    others: list[LayerSection] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # the outputs that are not shown
    is_declared: bool = False  # the manifest says which output is the main result
    features: dict[int, SampledFeature] = field(default_factory=dict)  # by the identity of a sample

    def feature_of(self, sample: Json) -> SampledFeature | None:
        return self.features.get(id(sample))


def sections_of(
    project: Project, report: VerifyReport, checks: list[CheckRecord], listed: list[Json]
) -> Sections:
    """`listed` are the samples that the page lists, in order. The others are only marked."""
    found, place = offences(project, checks), {id(x): n for n, x in enumerate(listed)}
    outputs = layers.output_layers(project, report, found)
    sections = [LayerSection(item, True) for item in outputs]
    sections += [LayerSection(item, False) for item in layers.faulty_sources(project, found)]
    result, maps = Sections(), sum(item.summary.address.is_vector for item in sections)
    marked = 0
    for section in sections:
        named = [x for x in section.summary.offences if id(x.sample) in place]
        named.sort(key=lambda offence: place[id(offence.sample)])
        section.is_unreadable = True
        with suppress(OmsError):  # a layer that breaks off has a finding of its own
            section.faults = faults_in(
                project, section.summary.address, section.summary.offences, checks
            )
            _add_table(project, section, named, _TABLE_BYTES // len(sections))
            _add_map(project, section, named, _MAP_BYTES // max(1, maps), marked)
            section.is_unreadable = False
        marked += len(section.numbers)
        result.features |= {id(x.sample): _feature(section, x.row) for x in named if section.table}
    main = addresses.primary_outputs(project)
    result.is_declared, shown = bool(main), {item.address.key for item in outputs}
    result.unread = [key for key in project.document.outputs if key not in shown]
    result.answer = _answer(project, sections[: len(outputs)], main)
    result.others = [x for x in sections if not any(x is other for other in result.answer)]
    return result


def _answer(project: Project, outputs: list[LayerSection], main: list[str]) -> list[LayerSection]:
    """The main result and the tables that are declared as views. A raster needs some table."""
    tables = [view.output for view in project.document.presentation.tables]
    if not (main or any(tables)):
        main = [item.summary.address.key for item in outputs[:1]]
    chosen = [item for item in outputs if item.summary.address.key in (*main[:1], *tables)]
    if chosen and not any(item.table for item in chosen):
        chosen += [item for item in outputs if not item.summary.address.is_vector][:1]
    return chosen


def _feature(section: LayerSection, row: int) -> SampledFeature:
    assert section.table
    number = section.numbers[row].text if row in section.numbers else None
    return SampledFeature(section.table.label(row), section.table.values(row), number)


def _add_table(project: Project, section: LayerSection, named: list[Offence], budget: int) -> None:
    item = section.summary
    if item.address.is_raster:
        return
    names = columns.result_columns(project, item.address)[:_MOST_RESULTS]
    numbers = numbers_of(item.address, names)
    needed = {offence.row for offence in named} | extremes(numbers)
    section.table = table_of(project, item, numbers, needed, budget)
    section.figures = list(figures_of(item, section.table, numbers, project.redactor))
    section.described = columns.column_descriptions(project, item.address)


def _add_map(
    project: Project, section: LayerSection, named: list[Offence], budget: int, marked: int
) -> None:
    """`marked` is how many marks the earlier maps have."""
    faults, rows = section.faults, section.table.rows if section.table else {}
    beside = [*faults.expected.values(), *faults.missing]
    if not (subject := subject_of(project, section.summary.address, beside)):
        return
    section.drawn = drawn = drawing(subject, named, faults, rows, budget * 3 // 4)
    section.warning = faults_in_words(subject, faults)
    if section.is_output:
        section.backdrops = list(backdrops(project, subject, drawn.views, budget // 4))
    placer, marks = Placer(), {mark.row: mark for mark in drawn.marks}
    for row in dict.fromkeys(offence.row for offence in named if offence.row in marks):
        number = str(marked + len(section.numbers) + 1)
        section.numbers[row] = placer.place(number, marks[row].middle, 9)
    shading = subject.shading
    if shading.tops and subject.rows <= _LABELLED and not marks:  # they would pass for numbers
        for path in {path.row: path for path in drawn.paths}.values():
            text = rows[path.row].get(str(shading.column)) if path.row is not None else None
            if text and path.middle:
                clear = path.width / 2 + 2 if path.family == "points" else 0
                with suppress(ValueError):  # a value that is hidden as a secret
                    value = short_figure(float(text.replace(",", "")))
                    section.values.append(placer.place(value, path.middle, clear))

"""Follow each output back along its steps' main inputs, to the source whose rows it carries."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

from oms_checks.core.errors import CrsUnresolved
from oms_checks.core.text import spelling
from oms_checks.manifest.sources import Override
from oms_checks.project import addresses
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.project.outputs import outputs_shown_as
from oms_checks.steps.vocabulary import REGROUPING, Reading, Verb

if TYPE_CHECKING:
    from pyproj import CRS

_ROW_ACTIONS = ("modify_attribute", "hide_source_feature", "remove_source_feature")
RESHAPING = frozenset({Verb.RESHAPE, Verb.BUFFER, *REGROUPING})
SPATIAL = frozenset({Verb.DISTANCE, Verb.NEAR, Verb.SPATIAL_JOIN, Verb.SPATIAL_FILTER})


@dataclass(frozen=True)
class Link:
    reading: Reading
    others: tuple["Trace", ...] = ()  # its further inputs

    @property
    def verb(self) -> Verb | None:
        return self.reading.verb

    @property
    def regroups(self) -> bool:
        """Whether its rows are no longer those of its main input."""
        dissolved = self.verb is Verb.BUFFER and self.reading.setting("dissolve")
        return self.verb is None or self.verb in REGROUPING or bool(dissolved)


@dataclass(frozen=True)
class Trace:
    """A source, and the steps that its rows went through."""

    project: Project
    source: str | None
    links: tuple[Link, ...] = ()

    def before(self, link: Link) -> Self:
        return replace(self, links=self.links[: self.links.index(link)])

    def after(self, link: Link) -> tuple[Link, ...]:
        return self.links[self.links.index(link) + 1 :]

    @cached_property
    def origin(self) -> Address | None:
        return addresses.source_layer(self.project, self.source)

    @cached_property
    def key(self) -> str | None:
        return addresses.source_key(self.project, self.origin) if self.origin else None

    @property
    def overrides(self) -> list[Override]:
        """Those that change this source's rows, or add to them."""
        named = {name for link in self.links for name in link.reading.step.override_ids}
        overrides = self.project.document.overrides
        return [item for item in overrides if item.id in named or item.target.source == self.source]

    @property
    def keeps_rows(self) -> bool:
        """Whether each row of the result is still a row of the source."""
        simple = all(item.action in _ROW_ACTIONS and self.key for item in self.overrides)
        return bool(self.origin) and simple and not any(link.regroups for link in self.links)

    @property
    def written(self) -> list[str]:
        return [link.reading.field for link in self.links if link.reading.field]

    def as_target(self) -> Self:
        """Dissolving a layer does not change what is near it or touches it."""
        return (
            replace(self, links=self.links[:-1])
            if self.links and self.links[-1].verb is Verb.AGGREGATE
            else self
        )

    @cached_property
    def can_replay(self) -> bool:
        """Whether we can work out, from the source alone, which rows come out and in what shape."""
        if not (self.origin and self.keeps_rows):
            return False
        known = list(self.origin.columns)
        for link in self.links:
            reading, verb = link.reading, link.verb
            if verb is Verb.COUNT or reading.from_centres:
                return False
            if verb is Verb.DEDUPLICATE and (
                not self.key
                or reading.setting("key", "subset", "on") not in (None, self.key, [self.key])
            ):
                return False
            reshaped = any(item.verb is Verb.RESHAPE for item in self.before(link).links)
            placed = (
                self.origin.is_placed
                and not reshaped
                and working_crs(self.project, reading) is not None
            )
            if verb in (Verb.BUFFER, *SPATIAL) and not placed:
                return False
            if verb in SPATIAL and not link.others[0].as_target().can_be_target:
                return False
            if (
                verb is Verb.JOIN
                and reading.how != "left"
                and not join_columns(self.before(link), link)
            ):
                return False
            measured = (
                verb in (Verb.AREA, Verb.LENGTH, Verb.DISTANCE, Verb.NEAR)
                and placed
                and reading.unit
            )
            known = [name for name in known if name != reading.field]
            known += [reading.field] if reading.field and measured else []
            needed = reading.condition.columns if reading.condition else ("",)
            if reading.selects and not all(spelling(name, known) for name in needed):
                return False
        return True

    @property
    def can_be_target(self) -> bool:
        reshaped = any(link.verb is Verb.RESHAPE for link in self.links)
        return self.can_replay and not reshaped and bool(self.origin and self.origin.is_placed)


def join_columns(main: Trace, link: Link) -> tuple[str, str] | None:
    """The columns on which an attribute join matches, if both inputs have them."""
    shared = link.reading.setting("on", "key", "join_key")
    left, right = (link.reading.setting(side) or shared for side in ("left_on", "right_on"))
    other = link.others[0]
    if not (isinstance(left, str) and isinstance(right, str) and main.origin and other.origin):
        return None
    return (
        (left, right)
        if other.can_replay and main.origin.has(left) and other.origin.has(right)
        else None
    )


def working_crs(project: Project, reading: Reading) -> "CRS | None":
    """The one projected CRS in which a step is declared to work."""
    from oms_checks.datasets import crs

    try:
        systems = crs.from_text(reading.step.crs or project.document.processing.analysis_crs)
    except CrsUnresolved:
        return None
    return systems[0] if len(systems) == 1 and systems[0].is_projected else None


def readings(project: Project) -> list[Reading]:
    return project.remembered(_readings)


def _readings(project: Project) -> list[Reading]:
    processing = project.document.processing
    unit = next(filter(None, map(processing.extra, ("units", "unit", "linear_unit"))), None)
    return [Reading(index, step, unit) for index, step in enumerate(processing.steps)]


@dataclass(frozen=True)
class Result:
    """A layer of an output, and the trace of the step that it is declared to come from."""

    address: Address
    trace: Trace
    is_main: bool  # it is that step's rows, and not a by-product such as a summary

    @property
    def key(self) -> str | None:
        return self.trace.key if self.address.has(self.trace.key) else None

    def still(self, link: Link, *columns: str) -> bool:
        """Whether the rows and these columns that a step left are what the output holds."""
        later = self.trace.after(link)
        changed = [item.reading.field for item in later]
        if any(item.verb is Verb.OVERRIDE for item in later):
            changed += [override.change.field for override in self.trace.overrides]
        untouched = not any(spelling(name, filter(None, changed)) for name in columns)
        return untouched and self.address.has(*columns) and not any(item.regroups for item in later)

    def measures_to_itself(self, link: Link) -> bool:
        """Then a feature's nearest may be itself or its neighbour, and we cannot tell which."""
        target, own = link.others[0], self.trace.before(link).links
        is_part = any(item.reading.selects for item in target.links if item not in own)
        return target.source == self.trace.source and not is_part

    def same_shapes(self, link: Link) -> bool:
        later = self.trace.after(link)
        return self.address.is_placed and not any(
            item.regroups or item.verb in RESHAPING for item in later
        )


def results(project: Project) -> list[Result]:
    return project.remembered(_results)


def _results(project: Project) -> list[Result]:
    symbols = {key: Trace(project, key) for key in project.document.sources}
    by_step: dict[str | None, Trace] = {}
    unknown = Trace(project, None)
    for reading in readings(project):
        main, *others = [symbols.get(name, unknown) for name in reading.step.reads] or [unknown]
        trace = replace(main, links=(*main.links, Link(reading, tuple(others))))
        by_step[reading.step.id] = trace
        symbols |= dict.fromkeys(reading.step.writes, trace)
    outputs, layers = project.document.outputs, addresses.output_layers(project)
    found = []
    for address in layers:
        step = outputs[address.key].generated_by
        rivals = [item for item in layers if outputs[item.key].generated_by == step]
        if step in by_step:
            found.append(Result(address, by_step[step], _is_main(project, address, rivals)))
    return found


def _is_main(project: Project, address: Address, rivals: list[Address]) -> bool:
    """Of the layers that one step writes: the only one, the only vector one, or the primary."""
    copies = outputs_shown_as(project, address.key)
    others = [
        item
        for item in rivals
        if item is not address and (item.key == address.key or item.key not in copies)
    ]
    if address.is_vector:
        others = [item for item in others if item.is_vector]
    return not others or (
        address.alone and bool(set(copies) & set(addresses.primary_outputs(project)))
    )

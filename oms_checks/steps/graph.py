"""A project's steps as a graph of typed operations. It reads only the manifest.

Whatever needs to know what a step does asks here. No other module matches operations' names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from oms_checks.core.errors import CrsUnresolved
from oms_checks.core.secrets import Key
from oms_checks.datasets.formats import Format, by_name
from oms_checks.manifest.processing import LANGUAGE, Step
from oms_checks.project.folder import Project, remembered
from oms_checks.project.lineage import STEPS
from oms_checks.steps.operations.base import Distance, Operation
from oms_checks.steps.operations.columns import Calculate, Select
from oms_checks.steps.operations.geometry import Area, Measuring
from oms_checks.steps.operations.layers import (
    Custom,
    Difference,
    Interpolate,
    SummariseWithin,
)
from oms_checks.steps.operations.networks import OnNetwork
from oms_checks.steps.operations.rasters import OnRaster
from oms_checks.steps.operations.rows import Filter, Read
from oms_checks.steps.operations.tables import Sql, Summarising
from oms_checks.steps.reading import Reading, is_one_for_each, read, settings_of
from oms_checks.steps.units import Unit, unit_in

if TYPE_CHECKING:
    from pyproj import CRS

Kind = TypeVar("Kind", bound=Operation)
# What the name of a step that we do not know may still show.
_MEASURES = re.compile("area|buffer|distance|length|nearest|proximity|geometry_?(col|attr)", re.I)
_PLACES = re.compile("(study|project)[ _-]?area|area[ _-]of[ _-]interest", re.I)
_AREAS = re.compile("area|geometry_?(col|attr)", re.I)
_GEODESIC = re.compile("geodesic|ellipsoid|spheroid|haversine|great.?circle", re.I)
_EXCLUDES = re.compile("exclu|difference|erase|outside|beyond|disjoint|far_?from", re.I)
_SUM = re.compile(r'(?i)sum\("?([^"()]+)"?\)|count\(\W*\w*\W*\)')


class Origin(NamedTuple):
    """Where a step's input comes from: one result of an earlier step, or a source."""

    node: "Node | None"
    name: str  # of the result, or the source's key


@dataclass(frozen=True, eq=False)
class Node:
    """One step."""

    index: int
    step: Step
    reading: Reading
    inputs: tuple[Origin, ...]
    general_unit: Unit | None = None
    unresolved: str | None = None  # an input that nothing before it makes

    @property
    def name(self) -> str:
        return self.step.id or f"#{self.index}"

    @property
    def key(self) -> Key:
        return (*STEPS, self.index)

    @property
    def operations(self) -> tuple[Operation, ...]:
        return self.reading.operations

    @property
    def is_drafted(self) -> bool:
        """Whether `oms steps draft` wrote it, and nobody has removed the mark."""
        return bool(self.step.drafted)

    @property
    def obstacle(self) -> str | None:
        """Why we cannot follow it."""
        if self.unresolved:
            return f"no source or earlier step gives its input {self.unresolved}"
        if self.find(Custom):
            return "it is custom work"
        return self.reading.obstacle

    @property
    def keeps_known_rows(self) -> bool:
        """Whether we can work out its rows, though perhaps not all its columns."""
        if custom := self.find(Custom):
            return custom.keeps_rows
        is_of_columns = self.reading.is_partial and not self.does(Filter, Sql)
        return not self.obstacle or (is_of_columns and not self.unresolved)

    def inputs_of(self, result: str) -> tuple[Origin, ...]:
        if is_one_for_each(self.step) and result in self.step.writes:
            return (self.inputs[self.step.writes.index(result)],)
        return self.inputs

    def does(self, *kinds: type[Operation]) -> bool:
        """Whether it is, or includes, one of these, even if we cannot follow its settings."""
        named = (*self.reading.kinds, *map(type, self.operations))
        return any(issubclass(kind, kinds) for kind in named)

    @property
    def exports(self) -> bool:
        """Whether it only reads or writes what it is given."""
        return bool(self.reading.kinds) and all(issubclass(x, Read) for x in self.reading.kinds)

    @property
    def gives_raster(self) -> bool | None:
        """None where we cannot tell."""
        kinds = self.reading.kinds
        is_known = kinds and Custom not in kinds and not self.reading.is_guess
        return kinds[-1].gives_raster if is_known else None

    @property
    def uses_network(self) -> bool:
        return self.does(OnNetwork)

    def find(self, kind: type[Kind]) -> Kind | None:
        return next((item for item in self.operations if isinstance(item, kind)), None)

    def _stated(self, *names: str) -> Any:
        values = (getattr(item, name, None) for item in self.operations for name in names)
        return next((value for value in values if value), None)

    @cached_property
    def writes(self) -> tuple[str, ...]:
        """The columns that it is declared to write."""
        names = [name for item in self.operations for name in item.writes]
        own = self.step.output_field
        return tuple(dict.fromkeys(names or ([own] if isinstance(own, str) else [])))

    @property
    def keeps(self) -> tuple[str, ...]:
        """The columns that it lists as those to keep."""
        return select.columns if (select := self.find(Select)) else ()

    @property
    def distance(self) -> Distance | None:
        """A buffer's width, or a limit of distance."""
        found: Distance | None = self._stated("distance", "max_distance")
        return found if found and found.number > 0 else None

    @property
    def predicate(self) -> str:
        return str(self._stated("predicate") or "intersects")

    @property
    def dimension(self) -> int:
        is_area = self.does(Area) or _AREAS.search(self.step.operation or "")
        return 2 if is_area or "$area" in self._measured else 1

    @property
    def unit(self) -> Unit | None:
        """That of its distance, or of the column that it writes."""
        own = (measuring := self.find(Measuring)) and measuring.stated_unit
        return (self.distance and self.distance.unit) or own or self.general_unit

    @cached_property
    def _measured(self) -> set[str]:
        """The measures of geometry that its formulas use."""
        if not (calculate := self.find(Calculate)) or self.obstacle:
            return set()
        from oms_checks.datasets.expressions.syntax import formula

        used = {name for item in calculate.formulas for name in formula(item.text).columns}
        return used & {"$area", "$length"}

    @property
    def is_geodesic(self) -> bool:
        settings = settings_of(self.step)
        flags = (settings.get(name) for name in ("geodesic", "ellipsoid", "spheroid"))
        is_flagged = any(flag not in (None, False, "NONE") for flag in flags)
        is_named = _GEODESIC.search(f"{self.step.operation} {settings.get('method')}")
        return bool(is_flagged or is_named or self._stated("method") == "geodesic")

    @property
    def measures_on_plane(self) -> bool:
        """One that says that it is geodesic needs no projection."""
        if self.is_geodesic or self.does(OnRaster):
            return False
        is_named = _MEASURES.search(_PLACES.sub("", self.step.operation or ""))
        return bool(is_named or self._measured or any(x.measures for x in self.reading.kinds))

    @property
    def excludes(self) -> bool:
        """Whether it keeps what its target does not reach."""
        settings = settings_of(self.step)
        words = [self.step.operation, *map(settings.get, ("how", "predicate", "mode"))]
        flags = [self._stated("invert"), *map(settings.get, ("invert", "negate", "exclude"))]
        return self.does(Difference) or True in flags or bool(_EXCLUDES.search(str(words)))

    @cached_property
    def sums(self) -> list[tuple[str | None, str]]:
        """Each input column that it adds up (None for a count of rows), and the total's column."""
        if shared := self.find(Interpolate):
            return list(zip(shared.field, shared.output_field or shared.field, strict=False))
        summary = self.find(Summarising)
        if not summary or self.does(SummariseWithin, OnRaster):
            return []
        plain = ((_SUM.fullmatch(item.text.strip()), item.name) for item in summary.formulas)
        return [(found[1], name) for found, name in plain if found and name]


@dataclass(frozen=True)
class StepGraph:
    project: Project
    nodes: tuple[Node, ...]

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    @property
    def is_strict(self) -> bool:
        """Whether the steps are a specification, and not free text."""
        return self.project.document.processing.language == LANGUAGE

    def named(self, name: str | None) -> Node | None:
        return next((node for node in reversed(self.nodes) if node.name == name), None)

    def leading_to(self, origin: Origin) -> list[Node]:
        """The steps that it comes from, in order, its own last."""
        seen: set[Origin] = set()
        waiting = [origin]
        while waiting:
            if (item := waiting.pop()) not in seen and item.node:
                seen.add(item)
                waiting += item.node.inputs_of(item.name)
        return sorted({item.node for item in seen if item.node}, key=lambda node: node.index)

    def working_crs(self, node: Node) -> "CRS | None":
        """The one projected CRS in which a step is declared to work."""
        system = only_crs_in(node.step.crs or self.project.document.processing.analysis_crs)
        return system if system and system.is_projected else None


def only_crs_in(text: object) -> "CRS | None":
    """None if the text names no CRS that we know, or several."""
    from oms_checks.datasets.location import crs

    try:
        systems = crs.from_text(text)
    except CrsUnresolved:
        return None
    return systems[0] if len(systems) == 1 else None


@remembered
def graph_of(project: Project) -> StepGraph:
    return _graph(project, is_tentative=False)


@remembered
def tentative_graph_of(project: Project) -> StepGraph:
    """The same steps, without the settings that are sentences."""
    return _graph(project, is_tentative=True)


def _graph(project: Project, *, is_tentative: bool) -> StepGraph:
    processing = project.document.processing
    unit = unit_in(next(filter(None, map(processing.extra, ("units", "unit", "linear_unit"))), ""))
    made = {key: Origin(None, key) for key in project.document.sources}
    nodes = []
    is_raster = {key: _is_raster(x.local_path) for key, x in project.document.sources.items()}
    for index, step in enumerate(processing.steps):
        inputs = tuple(made.get(name, Origin(None, name)) for name in step.reads)
        unresolved = next((name for name in step.reads if name not in made), None)
        kinds = {is_raster.get(name) for name in step.reads}
        has_raster = True if True in kinds else None if None in kinds else False
        reading = read(step, unit, has_raster, is_tentative=is_tentative)
        node = Node(index, step, reading, inputs, unit, unresolved)
        nodes.append(node)
        is_raster |= dict.fromkeys(step.writes, node.gives_raster)
        made |= {name: Origin(node, name) for name in step.writes}
    return StepGraph(project, tuple(nodes))


def _is_raster(path: str | None) -> bool | None:
    kind = by_name(path or "")
    return None if kind is Format.UNKNOWN else kind is Format.RASTER

"""Run the steps that lead to one output, in one reading of them."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib import import_module
from typing import Any, Self

import pyarrow as pa
import shapely

from oms_checks.core.errors import ColumnUnusable, OmsError
from oms_checks.core.limits import BATCH_ROWS
from oms_checks.datasets import arrays
from oms_checks.datasets.expressions.database import row_numbers
from oms_checks.project import addresses
from oms_checks.project.folder import Project
from oms_checks.steps.graph import Node, Origin
from oms_checks.steps.operations.base import Group, Operation
from oms_checks.steps.operations.rows import ApplyOverride, Read
from oms_checks.steps.products import Product, products
from oms_checks.steps.reading import taker_of
from oms_checks.steps.replay import obstacles
from oms_checks.steps.replay.columns import round_column
from oms_checks.steps.replay.loading import load_table
from oms_checks.steps.replay.run import (
    Leeway,
    Remark,
    StepContext,
    StepHazard,
    StepVariant,
    VariantKind,
    execute,
)
from oms_checks.steps.replay.table import SOURCE_ROW, Column, Obstacle, Table, Trail, Unknowable
from oms_checks.steps.selection import selected_rows

_EXECUTORS = {  # GDAL and SciPy take long to load, so each group is loaded when it is needed
    None: "rows overrides geometry measures spatial summaries overlays",
    Group.RASTERS: "rasters.algebra rasters.zonal rasters.sampling "
    "rasters.focal rasters.terrain rasters.converting",
    Group.NETWORKS: "networks.routing networks.areas",
}


@cache
def load_executors(group: Group | None) -> None:
    for name in _EXECUTORS.get(group, "").split():
        import_module(f"{__package__}.{name}")


load_executors(None)

_LOOKAHEAD = 50  # later operations that one may consult
WHOLE_STEP = -1  # the place of a variant that is about a step, and not one of its operations


@dataclass
class StepResult:
    table: Table
    variants: list[StepVariant] = field(default_factory=list)
    hazards: list[StepHazard] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    errors: list[tuple[Node, OmsError]] = field(default_factory=list)
    resumed: Table | None = None  # what later steps read, if not `table`


@dataclass(frozen=True, eq=False)
class Replay:
    """`start` gives some results in advance. `earlier` is a replay whose results may be reused."""

    product: Product
    goal: Origin
    delivered: Table
    chosen: tuple[StepVariant, ...] = ()
    leeway: Leeway = Leeway.NONE
    start: Mapping[Origin, Table] = field(default_factory=dict)
    earlier: "Replay | None" = None

    @property
    def project(self) -> Project:
        return self.product.graph.project

    def trying(self, *variants: StepVariant, leeway: Leeway | None = None) -> Self:
        is_alike = leeway in (None, self.leeway)
        chosen, earlier = (*self.chosen, *variants), self if is_alike else None
        return replace(self, chosen=chosen, leeway=leeway or self.leeway, earlier=earlier)

    @cached_property
    def later(self) -> dict[Origin, tuple[Operation, ...]]:
        """Each result that the goal needs, with the operations that follow it."""
        found, waiting = {self.goal: tuple[Operation, ...]()}, [self.goal]
        while waiting:
            origin = waiting.pop()
            if origin.node and origin not in self.start:
                for item in origin.node.inputs_of(origin.name):
                    if item not in found:
                        found[item] = (*origin.node.operations, *found[origin])[:_LOOKAHEAD]
                        waiting.append(item)
        return found

    @cached_property
    def results(self) -> dict[Origin, StepResult]:
        new = self.chosen[len(self.earlier.chosen) :] if self.earlier else ()
        touched = {item.node or item.place for item in new}
        found: dict[Origin, StepResult] = {}
        changed: set[Origin] = set()
        for origin in sorted(self.later, key=lambda x: x.node.index if x.node else -1):
            inputs = origin.node.inputs_of(origin.name) if origin.node else ()
            if origin in self.start:
                found[origin] = StepResult(self.start[origin])
            elif (
                self.earlier
                and (origin.node or origin.name) not in touched
                and not changed & {*inputs}
            ):
                found[origin] = self.earlier.results[origin]
            else:
                changed.add(origin)
                found[origin] = self._step(origin, found) if origin.node else self._source(origin)
        return found

    @cached_property
    def table(self) -> Table:
        found = self.results[self.goal].table
        if self.product.is_main or self.start:
            return found
        reason = "it has several outputs, and does not say what this one is"
        return obstacles.after_unknown_work(found, Obstacle(self.goal.node, reason))

    @property
    def variants(self) -> Iterator[StepVariant]:
        return (variant for result in self.results.values() for variant in result.variants)

    @property
    def errors(self) -> list[tuple[Node, OmsError]]:
        return [error for result in self.results.values() for error in result.errors]

    def is_in_force(self, variant: StepVariant) -> bool:
        """Whether a chosen variant is not replaced by a later one."""
        options = self._options(variant.node, variant.place)
        return all(options[name] is value for name, value in variant.changes.items())

    def remarks(self, kind: str) -> list[Remark]:
        found = (item for result in self.results.values() for item in result.remarks)
        return list(dict.fromkeys(item for item in found if item.kind == kind))

    def _options(self, node: Node | None, place: int | str) -> dict[str, Any]:
        own = (item for item in self.chosen if (item.node, item.place) == (node, place))
        return {name: value for item in own for name, value in item.changes.items()}

    def _source(self, origin: Origin) -> StepResult:
        key = origin.name
        if not (address := addresses.source_data(self.project, key)):
            reason = f"source {key} is not one layer of a pinned file that we read"
            return StepResult(obstacles.nothing_known(Obstacle(None, reason)))
        try:
            table = load_table(self.project, address)
        except OmsError as error:
            return StepResult(obstacles.nothing_known(Obstacle(None, f"source {key}: {error}")))
        if table.raster:
            return StepResult(table)
        numbers = Column(row_numbers(table.size), Trail(source=key))
        table = replace(table, dropped={SOURCE_ROW: numbers})
        if how := self._options(None, key).get("outside"):
            inside = self._selected(key, table)
            table = table.where(inside, table.trail, ~inside if how == "optional" else None)
        return StepResult(table)

    def _selected(self, key: str, table: Table) -> Any:
        address = addresses.source_layer(self.project, key)
        assert address
        is_first = self.product.main_line[0].name == key  # the AOI excuses no row of another input
        return selected_rows(self.project, address, table, is_first)

    @cached_property
    def source_variants(self) -> list[StepVariant]:
        """A pipeline may cut a source to its selection as it reads it."""
        found = []
        for origin, result in self.results.items():
            table = result.table
            if origin.node or origin in self.start or table.more_columns or table.raster:
                continue
            if not self._selected(origin.name, table).all():
                for how, verb in (("dropped", "are"), ("optional", "may be")):
                    name, changes = origin.name, {"outside": how}
                    sentence = f"rows of {name} outside its selection or the AOI {verb} left out"
                    found.append(StepVariant(None, name, VariantKind.USUAL, sentence, changes))
        return found

    def _step(self, origin: Origin, known: dict[Origin, StepResult]) -> StepResult:
        node = origin.node
        assert node
        inputs = node.inputs_of(origin.name)
        before = inputs[0].node if inputs else None
        if before and self._options(node, WHOLE_STEP).get("first"):
            [own], others = self._inputs(before.inputs[:1], known), self._inputs(inputs[1:], known)
            swapped = self._apply(origin, node, [own, *others]).table
            return self._apply(origin, before, [swapped, *self._inputs(before.inputs[1:], known)])
        tables = self._inputs(inputs, known)
        is_extra = len(inputs) == len(node.inputs) and origin.name in node.step.writes[1:]
        reason = node.obstacle or (is_extra and not node.exports and "it has several results")
        if node.reading.is_partial and not node.unresolved:
            result = self._apply(origin, node, tables)
            rows = result.table.trail.but(is_guess=True)  # it may do more than we could read
            result.table = replace(result.table, trail=rows)
        elif reason:
            obstacle = Obstacle(node, reason)
            first = tables[0] if tables else obstacles.nothing_known(obstacle)
            result = StepResult(obstacles.after_step(first, node, obstacle))
        else:
            result = self._apply(origin, node, tables)
        own_obstacle = result.table.more_columns or (Obstacle(node, reason) if reason else None)
        if own_obstacle and origin != self.goal:
            result.resumed = self._saved(origin, own_obstacle)
        if before and not (reason or before.obstacle or before.exports) and len(before.inputs):
            sentence = f"it was done before step {before.name}"
            is_alike = node.gives_raster == before.gives_raster == bool(tables[0].raster)
            if inputs[0] not in self.start and len(before.step.writes) == 1 and is_alike:
                early = StepVariant(
                    node, WHOLE_STEP, VariantKind.MISTAKE, sentence, {"first": True}
                )
                result.variants.append(early)
        return result

    def _inputs(self, origins: tuple[Origin, ...], known: dict[Origin, StepResult]) -> list[Table]:
        return [known[item].resumed or known[item].table for item in origins]

    def _saved(self, origin: Origin, obstacle: Obstacle) -> Table | None:
        """A result that we could not make, if the pipeline has left it in a file."""
        assert origin.node
        found = [x.address for x in products(self.project) if x.origin == origin and x.is_main]
        path = origin.node.step.extra("saved_as")
        with suppress(OmsError, OSError):
            if not found and isinstance(path, str):
                read = addresses.rasters_of if self.project.is_raster(path) else addresses.layers_of
                found = read(self.project, origin.name, path)
                obstacle = replace(obstacle, is_saved=True)
            if found:
                return obstacles.delivered_result(load_table(self.project, found[0]), obstacle)
        return None

    def _apply(self, origin: Origin, node: Node, tables: list[Table]) -> StepResult:
        result, names = StepResult(tables[0]), tuple(x.name for x in node.inputs_of(origin.name))
        tables = [self._overridden(node, *x, result) for x in zip(names, tables, strict=False)]
        result.table = tables[0]
        kinds = [type(item) for item in node.operations]
        taker = node.operations[kinds.index(taker_of(kinds))]
        for place, stated in enumerate(node.operations):
            options = self._options(node, place)
            settings = {x: options[x] for x in options if x in type(stated).model_fields}
            later = (*node.operations[place + 1 :], *self.later[origin])
            run = StepContext(
                self.project, node, place, stated.but(**settings), options, self.leeway, later,
                self.delivered, tuple(tables[1:]) if stated is taker else (), names,
                result.variants, result.hazards, result.remarks,
            )  # fmt: skip
            is_needed = (stated.regroups and not stated.reshapes) or isinstance(stated, Read)
            if not is_needed and bool(result.table.raster) == stated.gives_raster:
                run.mistake(f"`{stated.name}` was left out", skip=True)
            if not options.get("skip"):
                result.table = self._execute(run, result)
        return result

    def _execute(self, run: StepContext, result: StepResult) -> Table:
        table = result.table
        if table.size > BATCH_ROWS:
            arrays.release_unused()
        load_executors(run.operation.group)
        try:
            found = execute(run.operation, run, table)
            for name, places in (x for k, x in run.options.items() if k.startswith("round ")):
                found = round_column(run, found, name, places) if found.find(name) else found
            return found
        except Unknowable as error:
            obstacle = error.obstacle
        except (OmsError, shapely.errors.ShapelyError, pa.ArrowException) as error:
            known = error if isinstance(error, OmsError) else ColumnUnusable(str(error))
            result.errors.append((run.node, known))
            obstacle = Obstacle(run.node, str(error))
        return obstacles.after_operation(table, run.operation, obstacle)

    def _overridden(self, node: Node, name: str, table: Table, result: StepResult) -> Table:
        """Overrides that no step applies are applied as their source is read."""
        graph, document = self.product.graph, self.project.document
        named = {item for step in document.processing.steps for item in step.override_ids}
        own = [
            str(x.id) for x in document.overrides if x.target.source == name and x.id not in named
        ]
        if not own or any(x.find(ApplyOverride) and not x.step.override_ids for x in graph):
            return table
        operation = ApplyOverride(overrides=tuple(own))
        run = StepContext(self.project, node, 0, operation, {}, self.leeway, (), self.delivered)
        return self._execute(run, StepResult(table, errors=result.errors))

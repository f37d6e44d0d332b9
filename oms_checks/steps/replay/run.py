"""What an operation may ask and tell while it is replayed."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import singledispatch
from typing import Any, Literal

from pyproj import CRS

from oms_checks.core import limits
from oms_checks.core.errors import LimitExceeded
from oms_checks.datasets.arrays import Objects, Rows
from oms_checks.datasets.location import crs, earth
from oms_checks.project.folder import Project
from oms_checks.steps.graph import Node, only_crs_in
from oms_checks.steps.operations.base import Operation
from oms_checks.steps.replay import shapes
from oms_checks.steps.replay.table import Geometry, Obstacle, Table, Trail, Unknowable

APPROXIMATE = 0.006  # the gap between the ellipsoid and a sphere, or a local projection
_WEB_MERCATOR = "EPSG:3857"


class VariantKind(Enum):
    """What it means if an output is reproduced only by a variant of a step."""

    USUAL = "a usual reading of what the step leaves unsaid"
    UNDECLARED = "defensible, but the step has to say so"
    MISTAKE = "not what the step says"


class Leeway(Enum):
    NONE = 0
    TIES = 1  # ties, rounding, and what lies on a threshold or a border may go either way
    PROJECTION = 2  # and measures may be those of another fit projection


@dataclass(frozen=True, eq=False)
class StepVariant:
    """Another way to do one operation. `changes` has new settings, and options of its executor."""

    node: Node | None  # None for the reading of a source
    place: int | str  # the operation's position in its step, or the source's key
    verdict: VariantKind
    sentence: str
    changes: Mapping[str, Any]
    fix: str | None = None
    code: str | None = None  # of the finding, for an undeclared one
    about_ties: bool = False

    @property
    def operation(self) -> Operation:
        assert self.node and isinstance(self.place, int)
        return self.node.operations[self.place]


@dataclass(frozen=True)
class StepHazard:
    """Something doubtful that the declared step itself does to this data."""

    node: Node
    code: str
    message: str
    fix: str


@dataclass(frozen=True)
class Remark:
    node: Node
    kind: Literal["reading", "fact", "cause"]
    text: str


@dataclass
class StepContext:
    project: Project
    node: Node
    place: int
    operation: Operation
    options: Mapping[str, Any]
    leeway: Leeway
    later: tuple[Operation, ...]  # those that follow, on the way to the output
    delivered: Table
    others: tuple[Table, ...] = ()
    names: tuple[str, ...] = ()  # of all its inputs
    variants: list[StepVariant] = field(default_factory=list)
    hazards: list[StepHazard] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    deadline: float = field(default_factory=lambda: time.monotonic() + limits.STEP_SECONDS)

    @property
    def is_tolerant(self) -> bool:
        return self.leeway is not Leeway.NONE

    def usual(self, sentence: str, about_ties: bool = False, **changes: Any) -> None:
        self._offer(VariantKind.USUAL, sentence, changes, about_ties=about_ties)

    def undeclared(self, sentence: str, code: str, fix: str, **changes: Any) -> None:
        self._offer(VariantKind.UNDECLARED, sentence, changes, fix=fix, code=code)

    def mistake(self, sentence: str, **changes: Any) -> None:
        self._offer(VariantKind.MISTAKE, sentence, changes)

    def alternative(self, setting: str, sentence: str, /, **changes: Any) -> None:
        """A mistake if the step states that setting, and a usual reading if it does not."""
        (self.mistake if self.stated(setting) else self.usual)(sentence, **changes)

    def _offer(self, verdict: VariantKind, sentence: str, changes: Any, **more: Any) -> None:
        self.variants.append(StepVariant(self.node, self.place, verdict, sentence, changes, **more))

    def warn(self, code: str, message: str, fix: str) -> None:
        self.hazards.append(StepHazard(self.node, code, message, fix))

    def assume(self, sentence: str) -> None:
        """Name our own reading of what the step leaves unsaid."""
        self.remarks.append(Remark(self.node, "reading", sentence))

    def note(self, sentence: str) -> None:
        """Tell a fact about the data that changes the answer, and is no fault."""
        self.remarks.append(Remark(self.node, "fact", sentence))

    def explain(self, sentence: str) -> None:
        """Add to the sentence of the mistake that is being tried."""
        self.remarks.append(Remark(self.node, "cause", sentence))

    def stated(self, name: str) -> Any:
        """A setting as the step gives it, whatever variant is being tried."""
        operations = self.node.operations
        return getattr(operations[self.place], name, None) if operations else None

    def trail(self, *trails: Trail, is_guess: bool = False) -> Trail:
        """Of what this operation makes from these. It also depends on the other inputs."""
        trails += tuple(table.trail for table in self.others)
        blocked = [item for item in trails if item.obstacle]
        own = Obstacle(self.node, reason) if (reason := self.node.reading.unsure) else None
        unsure = next((item.unsure for item in trails if item.unsure), own)
        is_guess = is_guess or bool(unsure)
        return Trail(
            self.node,
            self.operation,
            ancestors=frozenset(trails).union(*(item.ancestors for item in trails)),
            obstacle=blocked[0].obstacle if blocked else None,
            unsure=unsure,
            is_presumed=any(item.is_presumed or not _is_read(item) for item in blocked),
            is_guess=is_guess or self.node.reading.is_guess or any(x.is_guess for x in trails),
        )

    def cannot_follow(self, reason: str) -> Unknowable:
        """The error to raise where this step's result cannot be known."""
        return Unknowable(Obstacle(self.node, reason))

    def reshaped(
        self, table: Table, change: Callable[[Objects], Objects], geometry: Geometry | None = None
    ) -> Table:
        """Change each batch of shapes. They are in the step's CRS, unless `geometry` gives them."""

        def each(found: Objects, _: Rows) -> Objects:
            self.spend()
            return change(found)

        if geometry is None:
            geometry = table.shapes.to(self.plane(table.shapes))
        return replace(table, geometry=geometry.changed(each, trail=self.trail(geometry.trail)))

    def spend(self, count: float = 0, what: str = "rows") -> None:
        """Stop a step that is past its budget, or would be."""
        most = limits.STEP_ROWS if what == "rows" else limits.STEP_PAIRS
        fix = "narrow its inputs in an earlier step, or split the analysis"
        if count > most:
            message = f"it needs about {count:,.0f} {what}, and the limit is {most:,}"
            raise LimitExceeded(message, fix=fix)
        if time.monotonic() > self.deadline:
            raise LimitExceeded(f"it takes more than {limits.STEP_SECONDS} s", fix=fix)

    def system(self, text: object) -> CRS:
        return crs.from_text(text)[0]

    @property
    def analysis_crs(self) -> CRS | None:
        return only_crs_in(self.project.document.processing.analysis_crs)

    def is_crs_declared(self, geometry: Geometry) -> bool:
        is_projected = geometry.system and geometry.system.is_projected
        return bool(self.stated("crs") or (geometry.is_reprojected and is_projected))

    def plane(self, first: Geometry, *others: Geometry, measuring: bool = False) -> CRS | None:
        """The CRS to work in. One for measuring is projected, or None if there is no such one."""
        if measuring and not all(item.system for item in (first, *others)):
            raise self.cannot_follow("its input has no CRS to measure in")
        stated = self.system(self.operation.crs) if self.operation.crs else None
        are_alike = all(shapes.same_system(first.system, item.system) for item in others)
        declared = [item.system for item in (first, *others) if item.is_reprojected]
        own = [item.system for item in (first, *others)]
        output = self.delivered.geometry and self.delivered.geometry.system
        ranked = [stated, *declared, *own[: are_alike and not measuring], self.analysis_crs, *own]
        fit = [item for item in (*ranked, output) if item and (item.is_projected or not measuring)]
        if "plane" in self.options:
            return self.options["plane"]  # type: ignore[no-any-return]
        if fit:
            self._offer_planes(fit, measuring, self.is_crs_declared(first))
        return fit[0] if fit else None

    def _offer_planes(self, fit: list[CRS], measuring: bool, is_declared: bool) -> None:
        seen = fit[:1]
        unfit = [CRS(_WEB_MERCATOR), earth.degrees_of(fit[0])] if measuring else []
        for system in [*fit[1:], *unfit]:
            if any(shapes.same_system(system, other) for other in seen):
                continue
            seen.append(system)
            sentence = f"it was done in {system.name}"
            is_unfit = measuring and not earth.is_fit_to_measure_in(system)
            if is_declared or is_unfit:
                self.mistake(sentence, plane=system, is_close=not is_unfit)
            else:
                self.usual(sentence, plane=system)


def _is_read(trail: Trail) -> bool:
    """Whether it was read from a file after its obstacle, and so rests on no presumption."""
    return trail.is_given or any(item.is_given for item in trail.ancestors)


@singledispatch
def execute(operation: Operation, run: StepContext, table: Table) -> Table:
    """Replay an operation by its own method, or by the function that `executes` it."""
    return operation.replay(run, table)


executes: Callable[[Callable[..., Table]], Callable[..., Table]] = execute.register

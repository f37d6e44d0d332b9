"""Everything that rules may be made of, and the record of those that fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from oms_checks.core.findings import Json
from oms_checks.core.text import sql_name
from oms_checks.datasets import values
from oms_checks.datasets.arrays import Mask
from oms_checks.execution.watcher.events import Events
from oms_checks.manifest.processing import Step
from oms_checks.project.folder import Project
from oms_checks.steps.explanation.budget import Budget, WorkCost
from oms_checks.steps.explanation.subject import Subject
from oms_checks.steps.explanation.tables import NamedTable
from oms_checks.steps.graph import Node, Origin, StepGraph
from oms_checks.steps.operations.formulas import literal
from oms_checks.steps.products import Product
from oms_checks.steps.reading import read
from oms_checks.steps.replay.engine import Replay
from oms_checks.steps.replay.run import Leeway, StepVariant, VariantKind
from oms_checks.steps.replay.table import Table


def spelt_name(column: str) -> str:
    """A column, as a formula names it."""
    is_plain = column.isidentifier() and column.isascii() and column.islower() and "_" in column
    return column if is_plain else sql_name(column)


@dataclass(frozen=True)
class Choice:
    """The rows that have one of some values in a column."""

    column: str
    values: tuple[Any, ...]

    def __str__(self) -> str:
        listed = ", ".join(map(literal, self.values))
        test = f"= {listed}" if len(self.values) == 1 else f"IN ({listed})"
        return f"{spelt_name(self.column)} {test}"

    def rows_of(self, table: NamedTable) -> Mask:
        table.budget.spend(table.size * len(self.values), WorkCost.VALUE)
        return values.matches_any(table.cells(self.column), self.values)


@dataclass(frozen=True)
class Hints:
    """What a watched run showed. It widens the search, and proves nothing."""

    choices: Sequence[Choice] = ()
    distances: Sequence[float] = ()
    systems: Sequence[str] = ()
    filtered: Sequence[str] = ()  # the columns that a filter named

    @classmethod
    def of(cls, events: Events) -> "Hints":
        kept = [rule for call in events.calls for rule in call.kept if rule.get("named")]
        chosen = (x for x in kept if isinstance(x.get("values"), list))
        choices = [Choice(str(x.get("column")), tuple(map(_plain, x["values"]))) for x in chosen]
        given = [call.arguments for call in events.calls]
        reaches = (x.get(name) for x in given for name in ("distance", "max_distance"))
        return cls(
            [item for item in dict.fromkeys(choices) if item.values],
            list(dict.fromkeys(x for x in reaches if isinstance(x, int | float))),
            list(dict.fromkeys(x["crs"] for x in given if isinstance(x.get("crs"), str))),
            [str(rule.get("column")) for rule in kept],
        )


def _plain(value: object) -> object:
    return value if isinstance(value, str | int | float) else str(value)


@dataclass(frozen=True)
class Drafted:
    """A step without its id, its input and its output. A table stands for its name."""

    subject: Subject
    step: Json
    column: str | None = None  # that it is needed for
    is_earlier: bool = False  # it comes before the rows get their delivered shapes


@dataclass
class Setting:
    project: Project
    budget: Budget
    hints: Hints
    sources: list[NamedTable] = field(default_factory=list)
    subjects: list[Subject] = field(default_factory=list)
    drafted: list[Drafted] = field(default_factory=list)  # in the order in which they were found

    def draft(
        self, subject: Subject, *steps: Json, column: str | None = None, is_earlier: bool = False
    ) -> None:
        self.drafted += [Drafted(subject, step, column, is_earlier) for step in steps]

    def choices_for(self, table: NamedTable) -> list[Choice]:
        return [choice for choice in self.hints.choices if choice.column in table.usable]

    def replay(self, subject: Subject, step: Json, *inputs: Table, **options: Any) -> Replay:
        """One step on these tables. `options` are those that its executor offers."""
        self.budget.spend(1, WorkCost.STEP)
        names = [f"(input {number})" for number in range(len(inputs))]
        parsed = Step.model_validate({**step, "inputs": names, "output": "(result)"})
        origins = tuple(Origin(None, name) for name in names)
        node = Node(0, parsed, read(parsed, None, any(x.raster for x in inputs)), origins)
        goal = Origin(node, "(result)")
        product = Product(StepGraph(self.project, (node,)), subject.address, goal, True)
        chosen = (StepVariant(node, 0, VariantKind.USUAL, "", options),)
        start = dict(zip(origins, inputs, strict=True))
        return Replay(product, goal, subject.table, chosen, Leeway.NONE, start)

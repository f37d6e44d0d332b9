"""What is known of one output after its replay."""

from dataclasses import dataclass, field

from oms_checks.core.errors import OmsError
from oms_checks.steps.assessment.coverage import Cover
from oms_checks.steps.assessment.fault import Fault
from oms_checks.steps.compare.comparison import Comparison
from oms_checks.steps.graph import Node
from oms_checks.steps.replay.engine import Replay
from oms_checks.steps.replay.run import VariantKind

Readings = list[tuple[Node | None, str]]


@dataclass(frozen=True)
class Assessment:
    size: int  # of the output: its rows, or its cells
    surplus: int  # of its rows, those that the steps do not give
    faults: list[Fault]
    covers: list[Cover]
    readings: Readings  # the usual readings that matched
    errors: list[tuple[Node, OmsError]]  # steps that could not be run
    seen: set[Node]  # the steps that some checked part depends on
    doubted: set[Node]  # those that some part which differs depends on
    comparison: Comparison | None  # kept only if there are faults
    notes: list[str] = field(default_factory=list)  # facts that change answers, and are no fault


def remarks_of(replay: Replay) -> tuple[Readings, list[str]]:
    usual = (x for x in replay.chosen if x.verdict is VariantKind.USUAL and replay.is_in_force(x))
    readings: Readings = [(item.node, item.sentence) for item in usual]
    readings += [(x.node, x.text) for x in replay.remarks("reading")]
    return readings, [f"in step {x.node.name}, {x.text}" for x in replay.remarks("fact")]

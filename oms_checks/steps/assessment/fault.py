"""One thing that went wrong in an output."""

from dataclasses import dataclass, field

from oms_checks.core.findings import Json
from oms_checks.steps.graph import Node
from oms_checks.steps.replay.run import StepVariant
from oms_checks.steps.replay.table import Trail
from oms_checks.steps.views import StepCheck

EITHER = "correct the pipeline, or declare what it really does"


@dataclass(frozen=True)
class Fault:
    code: str
    view: StepCheck
    node: Node | None  # the earliest step that differs; None if no step touches the part
    message: str
    is_proof: bool
    data: Json = field(default_factory=dict)
    fix: str = EITHER
    trails: tuple[Trail, ...] = ()  # of the parts that it is about
    cause: StepVariant | None = None  # the mistake that reproduces the output


def prefix(node: Node | None) -> str:
    return f"step {node.name}: " if node else ""

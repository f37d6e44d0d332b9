"""Arguments, plan conditions and codes that several families use."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from oms_checks.checks.registry import Args, Target
from oms_checks.core.errors import OmsError
from oms_checks.core.files import write_atomically
from oms_checks.core.findings import Code, Json, Place
from oms_checks.project import records
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.project.outputs import OutputKind, outputs_of_kind
from oms_checks.steps.graph import Node

MISSING_ARGUMENT = Code.untested("missing_argument", "There is nothing to test against.")
EMPTY = Code.untested("empty_dataset", "There is no row to examine.")
FILE_MISSING = Code.failure("file_missing", "The file does not exist.")
NOT_READ = Code.untested("read_error", "It is text that we cannot read as rows.")
UNSUPPORTED = Code.untested("unsupported_format", "We do not read this format.")
UNAVAILABLE = Code.untested("check_unavailable", "We do not know this version of its format.")

FIND_THE_JOIN = "find the step that loses or multiplies rows; a join is the usual one"
RUN_AGAIN = "run the pipeline again, so that it rewrites its records"


class Delegated(Exception):
    """An error, with the check whose codes apply to it and the evidence gathered until then."""

    def __init__(self, error: OmsError, check_name: str, evidence: Json) -> None:
        super().__init__(error)
        self.error, self.check_name, self.evidence = error, check_name, evidence


class PathArgs(Args):
    path: str

    @property
    def where(self) -> list[Place]:
        return [Place(self.path)]


class LayerArgs(PathArgs):
    layer: str


class ReportArgs(Args):
    report_path: str = records.DEFAULT_REPORT


def report_arguments(project: Project) -> dict[str, str]:
    """The report's path, if the manifest puts it somewhere other than the default."""
    path = records.report_path(project)
    return {} if path == records.DEFAULT_REPORT else {"report_path": path}


def with_report(project: Project) -> Iterator[Target]:
    yield Target(report_arguments(project))


def each_output(project: Project, *kinds: OutputKind) -> Iterator[Target]:
    for key, output in outputs_of_kind(project, *kinds).items():
        yield Target({"path": output.path}, ("outputs", key))


def layer_target(address: Address, step: Node | None = None) -> Target:
    """For one layer of an output and, if it is given, one step that leads to it."""
    args, output = {"path": address.path, "layer": address.layer.name}, ("outputs", address.key)
    return Target(args | {"step": step.name}, step.key, output) if step else Target(args, output)


def offline(target: Target) -> Target:
    """With `allow_remote`, which the plan turns on if it is asked to. It is not reported."""
    return replace(target, args={**target.args, "allow_remote": False}, shown=target.args)


def as_mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def value_at_key(document: Any, key: Iterable[str]) -> Any:
    for part in key:
        document = as_mapping(document).get(part)
    return document


def column_names(declared: Iterable[Any]) -> list[Any]:
    """A column is declared by its name, or by a mapping that has one."""
    return [item.get("name") if isinstance(item, dict) else item for item in declared]


def write_picture(project: Project, name: str, png: bytes) -> None:
    """Save a picture where a caller asked for it, which may be outside the project."""
    write_atomically(project.root / name, png)

"""Find where the pipeline's script contradicts a step."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from oms_checks.core.errors import OmsError
from oms_checks.core.files import read_limited
from oms_checks.execution.watcher.probe import notebooks
from oms_checks.project import addresses, inventory
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.steps.graph import Node, graph_of
from oms_checks.steps.script import formulas, methods, omissions, trips, values
from oms_checks.steps.script.evidence import Contradiction, Sides
from oms_checks.steps.script.parsing import Script
from oms_checks.steps.statements import Statement, statements_of

_RULES = (
    formulas.formulas,
    values.thresholds,
    values.lists,
    values.mapped_numbers,
    values.bands,
    values.numbers,
    values.coordinate_systems,
    methods.choices,
    methods.keywords,
    trips.direction,
    formulas.statistics,
    omissions.unused_results,
    omissions.numbers,
    omissions.columns,
    omissions.work,
)


def read_script(project: Project) -> Script:
    """Python that cannot be parsed raises SyntaxError, ValueError or RecursionError."""
    sources: dict[str, str | bytes] = {}
    for name in inventory.code_files(project):
        if notebooks.is_notebook(name):
            cells = notebooks.code_cells(read_limited(project.file(name)))
            sources[name] = notebooks.as_script(cells)
        elif name.lower().endswith(".py"):
            sources[name] = read_limited(project.file(name))
    return Script(sources)


def contradictions(
    project: Project, script: Script, nodes: Iterable[Node]
) -> Iterator[tuple[Statement, Contradiction]]:
    """At most one for each statement. One that several steps share is given once."""
    statements = [item for node in graph_of(project) for item in statements_of(node)]
    sources = (addresses.source_layer(project, key) for key in project.document.sources)
    columns = _columns(filter(None, sources)) - _columns(addresses.output_layers(project))
    sides, wanted, said = Sides(script, statements, columns), set(nodes), set()
    for statement in (item for item in statements if item.node in wanted):
        found = next((item for rule in _RULES for item in rule(statement, sides)), None)
        if found and found.instead not in said:
            said.add(found.instead)
            yield statement, found


def _columns(layers: Iterable[Address]) -> frozenset[str]:
    names: set[str] = set()
    for layer in layers:
        with suppress(OmsError):  # the layer's own checks report it
            names.update(layer.columns)
    return frozenset(names)

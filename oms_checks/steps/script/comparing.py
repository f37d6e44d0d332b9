"""Find where the pipeline's script contradicts a step."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from oms_checks.core.errors import OmsError
from oms_checks.core.files import read_limited
from oms_checks.execution.watcher.probe import notebooks
from oms_checks.project import addresses, inventory
from oms_checks.project.addresses import Address
from oms_checks.project.folder import Project
from oms_checks.steps.graph import Node, graph_of
from oms_checks.steps.script import formulas, lists, methods, numbers, omissions, thresholds, trips
from oms_checks.steps.script.context import Context, Contradiction
from oms_checks.steps.script.parsing import Script
from oms_checks.steps.statements import Statement, statements_of, text_of

# Each takes a statement and the context. The more exact ones come first.
_RULES = (
    formulas.other_formula,
    formulas.other_statistic,
    thresholds.other_threshold,
    lists.other_list,
    numbers.other_entry,
    numbers.other_band,
    numbers.other_window,
    numbers.other_amount,
    numbers.other_crs,
    methods.other_method,
    trips.other_direction,
    omissions.unused_result,
    omissions.unused_constant,
    omissions.missing_column,
    omissions.missing_work,
)
_RUNS_OTHER_CODE = re.compile(r"(?m)^\s*(\w+ *= *)?(!(?!pip|=)|%run|%sql|%%(?!time|capture))")
_ASKS_FOR_HELP = re.compile(r"(?m)^(\?+[\w.]+|[\w.]+\?+) *$")


def cells_of(project: Project, notebook: str) -> list[str]:
    return notebooks.code_cells(read_limited(project.file(notebook)))


def read_script(project: Project) -> Script:
    """Python that cannot be parsed raises SyntaxError, ValueError or RecursionError."""
    sources: dict[str, str | bytes] = {}
    runs_others = False
    for name in inventory.code_files(project):
        if notebooks.is_notebook(name):
            cells = cells_of(project, name)
            sources[name] = _ASKS_FOR_HELP.sub("", notebooks.as_script(cells))
            runs_others |= any(map(_RUNS_OTHER_CODE.search, cells))
        elif name.lower().endswith(".py"):
            sources[name] = read_limited(project.file(name))
    return Script(sources, runs_others=runs_others)


def contradictions(
    project: Project, script: Script, nodes: Iterable[Node]
) -> Iterator[tuple[Statement, Contradiction]]:
    """At most one for each statement. One that several steps share is given once."""
    graph, wanted, said = graph_of(project), set(nodes), set()
    statements = [item for node in graph for item in statements_of(node)]
    sources = (addresses.source_layer(project, key) for key in project.document.sources)
    columns = _columns(filter(None, sources)) - _columns(addresses.output_layers(project))
    context = Context(script, statements, "\n".join(map(text_of, graph)).lower(), columns)
    for statement in (item for item in statements if item.node in wanted):
        found = next((item for rule in _RULES for item in rule(statement, context)), None)
        if found and found not in said:
            said.add(found)
            yield statement, found


def _columns(layers: Iterable[Address]) -> frozenset[str]:
    names: set[str] = set()
    for layer in layers:
        with suppress(OmsError):  # the layer's own checks report it
            names.update(layer.columns)
    return frozenset(names)

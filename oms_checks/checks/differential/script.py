"""Read the pipeline's script beside the steps that replay could not check."""

from collections.abc import Iterator
from dataclasses import replace

from oms_checks.checks.registry import Args, Target, check
from oms_checks.core.findings import Code, Outcome, Place, passed
from oms_checks.core.status import EvidenceKind
from oms_checks.core.text import plural, shorten
from oms_checks.execution.watcher.probe import notebooks
from oms_checks.project import inventory
from oms_checks.project.folder import Project
from oms_checks.project.lineage import STEPS
from oms_checks.steps.graph import Node, graph_of
from oms_checks.steps.statements import EITHER_SIDE

CONTRADICTED = Code.warning("step_contradicted", "The script does other than a step says.")
UNREADABLE = Code.untested("script_unreadable", "The script is not Python that we can parse.")


def script_beside_unknown_steps(project: Project) -> Iterator[Target]:
    pipeline = project.document.runtime.implementation.pipeline or ""
    is_worded = any(x.reading.obstacle or x.reading.unsure for x in graph_of(project))
    if is_worded and pipeline.lower().endswith((".py", ".ipynb")) and project.is_file(pipeline):
        yield Target(key=STEPS)


async def _unchecked_steps(project: Project) -> set[Node]:
    """Those behind an unchecked part. Where replay has a verdict, that is the better evidence."""
    from oms_checks.steps.explanation.search import assessments_of

    unchecked, judged = set(), set()
    for product, found in (await assessments_of(project)).items():
        judged |= set(product.nodes) if found.faults else found.seen
        if not all(cover.is_checked for cover in found.covers):
            unchecked |= {node for node in product.nodes if not node.is_drafted}
    return unchecked - {node for node in judged if not node.obstacle}


@check(
    "differential.script_follows_steps",
    applies=script_beside_unknown_steps,
    planned="a Python pipeline with a step that we cannot follow",
    codes=[CONTRADICTED, UNREADABLE],
    kind=EvidenceKind.DETERMINISTIC,
)
async def script_follows_steps(project: Project, args: Args) -> Outcome:
    """The script does not contradict the steps that replay left unchecked.

    Why: a step in your own words cannot be replayed, and still says what you meant.

    We read the script without running it. We compare its thresholds, lists of classes, formulas,
    coordinate systems and methods with those that the steps state.

    Limits: a pass proves nothing about the answer, and makes no part count as checked. A
    warning shows that the script and the step differ, and not which of them is wrong.
    """
    from oms_checks.steps.script.comparing import cells_of, contradictions, read_script

    nodes, findings = await _unchecked_steps(project), []
    entry = Place(inventory.entry_names(project)[0])
    try:
        script = read_script(project)
    except (SyntaxError, ValueError, RecursionError) as error:
        fix = "restate the steps so that we can replay them: see `oms steps`"
        return UNREADABLE.found(f"the script cannot be read: {error}", fix=fix, where=[entry])
    for statement, found in contradictions(project, script, nodes):
        place = Place(script.files[found.code], found.code.lineno) if found.code else entry
        says, does = (
            shorten(project.redactor.text(x), 140) for x in (str(statement), found.instead)
        )
        if place.line and notebooks.is_notebook(place.file):
            does += f" ({notebooks.place_of(cells_of(project, place.file), place.line)})"
        findings.append(
            CONTRADICTED.found(
                f"step {statement.node.name} says `{says}`, and the script {does}",
                fix=EITHER_SIDE,
                where=[place, project.manifest.place(*statement.node.key)],
                step=statement.node.name,
            )
        )
    if findings:
        return replace(findings[0], others=findings[1:])
    return passed(f"we saw nothing in the script against {plural(len(nodes), 'unchecked step')}")

"""`oms steps` and `oms steps draft`."""

import textwrap
from collections.abc import Iterator

import click

from oms_checks.authoring import drafts
from oms_checks.authoring.drafts import is_reproduced
from oms_checks.checks.differential.coverage import parts_in_words
from oms_checks.cli.output import print_lines, project_argument, python_option
from oms_checks.core.text import listing, plural, printable
from oms_checks.manifest.splicing import inline, list_item
from oms_checks.project.folder import Project
from oms_checks.steps.drafting.sentences import sentence_of
from oms_checks.steps.explanation.search import assessments_of
from oms_checks.steps.explanation.setting import Hints
from oms_checks.steps.graph import graph_of


class _ListsByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_named = args and args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if is_named else ["list", *args])


@click.group(cls=_ListsByDefault)
def steps() -> None:
    """List a project's steps as we read them, or draft the missing ones.

    `oms steps [PROJECT]` is short for `oms steps list [PROJECT]`.
    """


@steps.command("list")
@project_argument
def list_steps(project: str) -> None:
    """Say what each step does, and what it leaves unchecked."""
    opened = Project(project)
    print_lines(*map(opened.redactor.text, _listed(opened)))


def _listed(project: Project) -> Iterator[str]:
    graph = graph_of(project)
    [found] = project.scanner.gather([assessments_of(project)])
    gaps = [(x, [c for c in item.covers if not c.is_checked]) for x, item in found.items()]
    for node in [*graph, None]:
        if node:
            yield f"{node.name} (drafted)" if node.is_drafted else node.name
            yield from _wrapped(sentence_of(node))
            if not any(node in product.nodes for product in found):
                yield "  No output that we read is made from its result."
        for product, covers in gaps:
            if parts := [item.to_json() for item in covers if item.node is node]:
                said = f"{parts_in_words(parts)} of {product.address}"
                yield from (
                    _wrapped(f"Leaves unchecked: {said}.") if node else [f"No step gives {said}."]
                )
    if any(node.is_drafted for node in graph):
        yield "Read each drafted step, and remove `drafted: true` from those that you meant."
    elif any(covers for _, covers in gaps) or not graph.nodes:
        yield "`oms steps draft` proposes steps for what is unchecked."


def _wrapped(text: str, indent: str = "  ") -> list[str]:
    return textwrap.wrap(printable(text), 100, initial_indent=indent, subsequent_indent=indent)


@steps.command()
@project_argument
@click.option("--write", is_flag=True, help="Put the steps in the manifest.")
@click.option("--rerun", is_flag=True, help="First run the pipeline in a copy, and watch it.")
@python_option
def draft(project: str, write: bool, rerun: bool, python: str | None) -> None:
    """Draft the steps that would give the outputs.

    It finds them in the sources and the outputs and, with --rerun, in the pipeline's calls. Each is
    marked `drafted: true`, and counts as checked only when you have read it and removed the mark.
    A step without that mark is never removed.
    """
    opened = Project(project)
    found = drafts.draft(opened, drafts.hints_from_a_rerun(opened, python) if rerun else Hints())
    lines = list(_drafted(found))
    if found.steps and write:
        drafts.write(opened, found)
        lines.append(f"# {plural(len(found.steps), 'step')} written to {opened.manifest.name}.")
        lines.append(
            "# Read them with `oms steps`, and remove `drafted: true` from those you meant."
        )
    elif found.steps:
        lines.append(
            "# A draft repeats the pipeline's mistakes. Add --write to put it in the manifest."
        )
    else:
        lines.append(
            "# Nothing to draft: the outputs are checked, or no source of their rows was found."
        )
    print_lines(*map(opened.redactor.text, lines))


def _drafted(found: drafts.DraftedSteps) -> Iterator[str]:
    if found.steps:
        yield from ("processing:", "  steps:")
        yield from (line for step in found.steps for line in list_item(step, 4).split("\n")[1:])
        yield "outputs:"
        for key, step in found.generated_by.items():
            yield f"  {inline(key)}: {inline({'generated_by': step})}"
    for name, covers in found.covers.items():
        columns = [item for item in covers if item.kind in ("column", "band")]
        said = f"{name}: the draft gives {sum(map(is_reproduced, columns))} of "
        said += plural(len(columns), columns[0].kind if columns else "column")
        if rest := [item.name for item in covers if not is_reproduced(item)]:
            said += f", and not {listing(rest)}"
        yield from _wrapped(f"{said}.", "# ")
    for name, suspicions in found.suspicions.items():
        for item in suspicions:
            yield from _wrapped(f"Warning: in {name}, {item.message}.", "# ")

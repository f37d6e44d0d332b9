"""`oms init`."""

import os
import shlex
from pathlib import Path

import click

from oms_checks.authoring import scaffold
from oms_checks.cli.facts import fact_options, open_lines, question_asker
from oms_checks.cli.output import FOLDER, PATH, json_option, print_json, print_lines
from oms_checks.core import line_ends
from oms_checks.core.records.authoring import InitRecord
from oms_checks.datasets.formats import is_named_data_folder
from oms_checks.project.folder import Project
from oms_checks.project.open_items import open_items


class _TakesLists(click.Command):
    """`--source a.gpkg b.csv` names two files, which is also what a shell makes of `*.gpkg`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words: list[str] = []
        for word in args:
            is_folder = Path(word).is_dir() and not is_named_data_folder(Path(word))
            is_file = Path(word).suffix and not word.startswith("-") and not is_folder
            if is_file and words[-2:-1] in (["--source"], ["--output"]):
                words.append(words[-2])
            words.append(word)
        return super().parse_args(ctx, words)


@click.command(cls=_TakesLists)
@click.argument("folder", metavar="[DIR]", default=".", type=FOLDER)
@click.option(
    "--source",
    "sources",
    multiple=True,
    type=PATH,
    metavar="FILE...",
    help="The data to copy and pin.",
)
@click.option("--question", multiple=True, metavar="TEXT", help="What the analysis answers.")
@fact_options
@click.option(
    "--analysis-crs", metavar="CRS", help="The CRS to measure in, if not the one that we propose."
)
@click.option(
    "--pipeline",
    "script",
    type=PATH,
    metavar="SCRIPT",
    help="Adopt this script or notebook, unchanged.",
)
@click.option(
    "--output",
    "outputs",
    multiple=True,
    type=PATH,
    metavar="FILE...",
    help="What the script writes.",
)
@click.option("--command", metavar="TEXT", help="How to start the script, if not in the usual way.")
@click.option(
    "--python", metavar="PATH", help="The project's interpreter, if ours lacks its packages."
)
@click.option(
    "--requirements", type=PATH, metavar="FILE", help="The packages that `--build-env` installs."
)
@json_option
def init(
    folder: Path,
    sources: tuple[Path, ...],
    script: Path | None,
    outputs: tuple[Path, ...],
    command: str | None,
    python: str | None,
    requirements: Path | None,
    analysis_crs: str | None,
    as_json: bool,
    **facts: tuple[str, ...],
) -> int:
    """Make a project from data files, or around a script that you already have.

    What is not given is asked for in a terminal, and otherwise left as TODO. With several sources,
    give a flag once for all, or once for each. Nothing is ever overwritten.
    """
    if not (sources or script):
        raise click.UsageError("Name the data with --source, or a script with --pipeline.")
    if (outputs or command) and not script:
        raise click.UsageError("--output and --command describe the script that --pipeline names.")
    if odd := [name for name, values in facts.items() if sources and len(values) > len(sources)]:
        raise click.UsageError(f"Give --{odd[0]} once for all files, or once for each.")
    if python and "/" in python:
        path = Path(python).absolute()
        if path.is_relative_to(folder.absolute()) or not Path(python).is_absolute():
            python = os.path.relpath(path, folder)
    wish = scaffold.InitOptions(
        folder, sources, script, outputs, command, python, analysis_crs, requirements
    )
    taken = scaffold.create(wish, question_asker(facts, as_json=as_json))
    project = Project(folder)
    if as_json:
        places = [project.manifest.place(*key).to_json() for key in open_items(project)]
        manifest, keys = str(project.manifest_path), [item.key for item in taken]
        print_json(
            InitRecord(schema="oms-init/v1", project_file=manifest, sources=keys, open=places)
        )
        return 0
    lines = [f"Made {folder / project.manifest.name}", *(f"  {item}" for item in taken)]
    lines += [
        f"  {item.statement} {item.rationale}".partition(" TODO")[0]
        for item in project.document.interpretation.assumptions
        if not str(item.statement).startswith("TODO")
    ]
    if python and Path(python).is_absolute():
        lines.append(f"  {python} is a path of this machine; --requirements also serves others.")
    if not line_ends.are_kept_by_git(folder):
        lines.append(
            f"  Add the line `* -text` to your {line_ends.ATTRIBUTES_FILE}. "
            "Without it, Git may convert line ends, which changes the digests."
        )
    here = "" if folder == Path() else f" {shlex.quote(str(folder))}"
    lines += [*open_lines(project), f"Next: oms run{here}, then oms verify{here} --rerun"]
    print_lines(*lines)
    return 0

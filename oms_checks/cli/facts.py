"""What only a person knows about a source: from flags, or else asked for in a terminal."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import click

from oms_checks.authoring.intake import QUESTIONS, Ask
from oms_checks.cli.output import print_error
from oms_checks.core.errors import OmsError
from oms_checks.core.text import plural, printable
from oms_checks.datasets.location import crs
from oms_checks.project.folder import Project
from oms_checks.project.open_items import open_items

Command = Callable[..., int | None]
_FLAGS = {
    "provider": "Who publishes the data.",
    "url": "Where it is from.",
    "license": "An SPDX id, a URL, or a name and then a URL.",
    "rationale": "Why this source, and not another.",
    "crs": "The CRS of a file that states none, such as EPSG:4326.",
    "xy": "A table's coordinate columns, as X,Y, if their names do not say so.",
    "encoding": "The encoding of text that is not Unicode, such as windows-1257.",
}


def fact_options(command: Command) -> Command:
    for name, about in reversed(_FLAGS.items()):
        command = click.option(f"--{name}", multiple=True, metavar="TEXT", help=about)(command)
    return command


def question_asker(given: Mapping[str, Sequence[str]], *, as_json: bool) -> Ask:
    """One value of a flag serves every file. Of several, each file takes the one at its place."""
    files: list[Path | None] = []

    def ask(name: str, file: Path | None) -> str | None:
        files.extend([file] if file and file not in files else [])
        values, place = given[name], files.index(file) if file and len(given[name]) > 1 else 0
        if values and place >= len(values):
            raise click.UsageError(f"Give --{name} once for all files, or once for each.")
        if values:
            return values[place]
        can_ask = not as_json and sys.stdin and sys.stdin.isatty()
        return _prompt(name, file) if can_ask and name not in ("xy", "encoding") else None

    return ask


def _prompt(name: str, file: Path | None) -> str:
    question = (
        printable(f"{file.name}: " if file else "") + f"{QUESTIONS[name]}? (Enter leaves it open)"
    )
    while (
        said := str(click.prompt(question, default="", show_default=False, err=True))
    ) and name == "crs":
        try:
            crs.from_text(said)
            break
        except OmsError as error:
            print_error(error.one_line())
    return said


def open_lines(project: Project) -> Iterator[str]:
    if items := open_items(project):
        yield f"{plural(len(items), 'entry is', 'entries are')} still open:"
    for key, question in items.items():
        yield f"  {project.manifest.place(*key)}: {question}"

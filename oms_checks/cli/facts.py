"""What only a person knows about a source: from flags, or else asked for in a terminal."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from oms_checks.core.text import plural, printable

if TYPE_CHECKING:
    from oms_checks.authoring.intake import Ask
    from oms_checks.project.folder import Project

Command = Callable[..., int]
_FLAGS = {
    "provider": "Who publishes the data.",
    "url": "Where it is from.",
    "license": "An SPDX id, a URL, or a name and then a URL.",
    "rationale": "Why this source, and not another.",
    "crs": "The CRS of a file that states none, such as EPSG:4326.",
}


def fact_options(command: Command) -> Command:
    for name, about in reversed(_FLAGS.items()):
        command = click.option(f"--{name}", multiple=True, metavar="TEXT", help=about)(command)
    return command


def asking(given: Mapping[str, Sequence[str]], *, as_json: bool) -> "Ask":
    """One value of a flag serves every file. Several are taken in turn."""
    from oms_checks.authoring.intake import QUESTIONS

    left = {name: iter(values) for name, values in given.items()}

    def ask(name: str, file: Path | None) -> str | None:
        if said := given[name][0] if len(given[name]) == 1 else next(left[name], None):
            return said
        if as_json or not (sys.stdin and sys.stdin.isatty()):
            return None
        question = printable(
            f"{f'{file.name}: ' if file else ''}{QUESTIONS[name]}? (Enter leaves it open)"
        )
        return str(click.prompt(question, default="", show_default=False, err=True))

    return ask


def open_lines(project: "Project") -> Iterator[str]:
    from oms_checks.project.open_items import open_items

    if items := open_items(project):
        yield f"{plural(len(items), 'entry is', 'entries are')} still open:"
    for key, question in items.items():
        yield f"  {project.manifest.place(*key)}: {question}"

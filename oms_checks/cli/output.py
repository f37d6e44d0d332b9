"""What the commands share: their common options, and printing in any terminal's encoding."""

import os
import sys
from pathlib import Path

import click

from oms_checks.core.files import json_bytes
from oms_checks.core.secrets import Redactor
from oms_checks.core.status import Status
from oms_checks.core.text import printable

_COLOURS = {
    Status.PASSED: "green",
    Status.WARNING: "yellow",
    Status.NOT_TESTABLE: "cyan",
    Status.FAILED: "red",
}

PATH = click.Path(path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
SECONDS = click.FloatRange(0, 10**9, min_open=True)

output_option = click.option("--output", type=FILE, help="Also write the JSON to this file.")
verbose_option = click.option("--verbose", is_flag=True, help="List the checks that passed too.")
watch_option = click.option("--no-watch", is_flag=True, help="Do not watch the calls for hazards.")
project_argument = click.argument("project", default=".", type=click.Path(readable=False))
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
strict_option = click.option("--strict", is_flag=True, help="Exit 1 unless every check passed.")
python_option = click.option(
    "--python",
    envvar="OMS_PYTHON",
    metavar="PATH",
    help="The interpreter for the pipeline, if not ours. Also read from OMS_PYTHON.",
)
build_option = click.option(
    "--build-env", is_flag=True, help="First install the project's `requirements`, and keep them."
)


def output_form(as_json: bool, form: str | None) -> str:
    """The format that --json or --format asks for."""
    if as_json and form not in (None, "json"):
        raise click.UsageError(f"--json and --format {form} cannot both be given")
    return "json" if as_json else form or "text"


def print_json(document: object) -> None:
    click.echo(json_bytes(document), nl=False)


def print_error(text: str) -> None:
    click.echo(f"oms: error: {printable(Redactor().text(text))}", err=True)


def print_text(text: str) -> None:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"  # it is None if closed
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding))


def print_lines(*lines: str) -> None:
    """Print lines that may hold a project's own text."""
    print_text("\n".join(map(printable, lines)))


def show_error(record: object, text: str, as_json: bool) -> None:
    if as_json:
        print_json(record)
    else:
        print_error(text)


def show(record: object, text: str, as_json: bool) -> None:
    """Print a command's result, in the form that was asked for."""
    if as_json:
        print_json(record)
    else:
        print_text(text)


def paint(text: str, status: Status) -> str:
    """Colour for a terminal. click takes it out again if the output is a pipe."""
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return text if is_plain else click.style(text, _COLOURS[status], bold=True)

"""Print to a terminal or a pipe, whatever its encoding."""

import os
import sys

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


def print_json(document: object) -> None:
    click.echo(json_bytes(document), nl=False)


def print_error(text: str) -> None:
    click.echo(f"oms: error: {printable(Redactor().text(text))}", err=True)


def print_text(text: str) -> None:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"  # it is None if closed
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding))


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

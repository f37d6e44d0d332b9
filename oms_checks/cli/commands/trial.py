"""`oms try`."""

from pathlib import Path

import click

from oms_checks.authoring.trying.trial import TrialRequest, try_script
from oms_checks.cli.output import (
    FOLDER,
    PATH,
    SECONDS,
    json_option,
    paint,
    python_option,
    show,
    watch_option,
)
from oms_checks.cli.progress import showing_progress
from oms_checks.core.errors import OmsError
from oms_checks.core.secrets import environment_redactor
from oms_checks.core.text import printable
from oms_checks.render.trial import render_trial


class _RunsScript(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """An unknown flag is most likely the script's, so it is never taken as short for ours."""
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            fix = "put the script's own arguments after --, as in `oms try job.py -- --year 2024`"
            raise OmsError(f"`oms try` has no flag {error.option_name}", fix=fix) from None


@click.command("try", cls=_RunsScript)
@click.argument("script", type=PATH)
@click.argument("arguments", metavar="[-- ARGUMENT...]", nargs=-1)
@python_option
@click.option(
    "--timeout",
    type=SECONDS,
    default=1800,
    metavar="SECONDS",
    help="Time allowed for the script. Default 1800.",
)
@watch_option
@click.option(
    "--copy",
    "also_copy",
    multiple=True,
    type=PATH,
    metavar="PATH",
    help="Also copy this file or folder, whatever its size. Repeatable.",
)
@click.option(
    "--keep", type=FOLDER, metavar="DIR", help="Leave the adopted project in this new folder."
)
@json_option
def try_(
    script: Path,
    arguments: tuple[str, ...],
    python: str | None,
    timeout: float,
    no_watch: bool,
    also_copy: tuple[Path, ...],
    keep: Path | None,
    as_json: bool,
) -> int:
    """Run a script in a temporary copy of its folder, and look for mistakes in what it did.

    It needs no manifest. This is not a sandbox: what the script does by an absolute path, over the
    network or in a database is real.

    Exit code: 1 if the script failed or wrote nothing; 2 if it cannot start.
    """

    def announce() -> None:
        notice = f"Running {script} in a temporary copy. A write to an absolute path is still real."
        click.echo(printable(environment_redactor().text(notice)), err=True)

    request = TrialRequest(script, arguments, python, timeout, not no_watch, also_copy, keep)
    with showing_progress():
        record = try_script(request, announce)
    show(record, render_trial(record, paint), as_json)
    return int("error" in record)

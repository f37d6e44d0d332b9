"""`oms run`."""

import click

from oms_checks.cli.output import (
    build_option,
    json_option,
    paint,
    project_argument,
    python_option,
    show,
    show_error,
    strict_option,
    watch_option,
)
from oms_checks.render.audits import render_run
from oms_checks.verify.in_place import RunOptions, run_in_place


@click.command()
@project_argument
@click.option("--dry-run", is_flag=True, help="Do the preflight, and only show the command.")
@click.option(
    "--pipeline-arg", "arguments", multiple=True, metavar="ARG", help="Pass this on. Repeatable."
)
@click.option("--sample", is_flag=True, help="Use the sample values that the parameters declare.")
@click.option("--sample-area", metavar="BBOX", help="Sample this area.")
@click.option("--sample-rows", type=int, metavar="N", help="Sample this many rows.")
@click.option("--sample-fraction", type=float, metavar="PERCENT", help="Sample this share.")
@watch_option
@python_option
@build_option
@strict_option
@json_option
def run(
    project: str,
    dry_run: bool,
    arguments: tuple[str, ...],
    sample: bool,
    no_watch: bool,
    python: str | None,
    build_env: bool,
    strict: bool,
    as_json: bool,
    **roles: object,
) -> int:
    """Run a project's pipeline in its own folder, and validate what it wrote.

    Exit code: 1 if the preflight, the pipeline or the validation failed; 2 if it cannot start.
    """

    def echo(text: str, is_error: bool) -> None:
        click.echo(text.encode(), nl=False, err=is_error)

    values = {
        role: value if isinstance(value, str) else str(value).removesuffix(".0")
        for role, value in roles.items()
        if value is not None
    }
    printer = None if as_json else echo
    wish = RunOptions(dry_run, arguments, sample, values, python, printer, not no_watch, build_env)
    record = run_in_place(project, wish)
    if "error" in record:
        show_error(record, record["error"], as_json)
        return 2
    show(record, render_run(record, paint), as_json)
    return int(record["status"] == "failed" or (strict and record["status"] != "passed"))

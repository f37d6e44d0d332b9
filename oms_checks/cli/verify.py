"""`oms verify`."""

from pathlib import Path

import click

from oms_checks.cli.output import json_option, paint, print_json, print_text
from oms_checks.core.files import json_bytes, write_atomically


@click.command()
@click.argument("project", default=".")
@click.option(
    "--rerun", is_flag=True, help="Also run the pipeline in an empty folder, and compare."
)
@click.option(
    "--rerun-timeout",
    type=click.FloatRange(0, 10**9, min_open=True),
    metavar="SECONDS",
    help="Time allowed for the pipeline. Default 1800.",
)
@click.option("--vary", is_flag=True, help="Rerun also in another time zone, locale and hash seed.")
@click.option("--metamorphic", is_flag=True, help="Also plan the declared metamorphic relations.")
@click.option(
    "--python",
    envvar="OMS_PYTHON",
    metavar="PATH",
    help="The interpreter for the pipeline, if not ours. Also read from OMS_PYTHON.",
)
@click.option("--only", multiple=True, metavar="NAME", help="Run one check or family. Repeatable.")
@click.option("--strict", is_flag=True, help="Exit 1 unless every check passed.")
@json_option
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the JSON to this file.",
)
@click.option("--verbose", is_flag=True, help="List the checks that passed too.")
def verify(
    project: str,
    rerun: bool,
    rerun_timeout: float | None,
    vary: bool,
    metamorphic: bool,
    python: str | None,
    only: tuple[str, ...],
    strict: bool,
    as_json: bool,
    output: Path | None,
    verbose: bool,
) -> int:
    """Check a project against its own files.

    PROJECT is a project.yaml or its folder; by default, the current folder. Nothing in it is
    changed, and its code runs only with --rerun.

    Exit code: 0 if no check failed, 1 if one did, 2 if the manifest cannot be read.
    """
    from oms_checks.checks.registry import Request
    from oms_checks.project.folder import Project
    from oms_checks.render.text import render_report
    from oms_checks.verify import verification

    asked = {Request.RERUN: rerun or vary, Request.VARY: vary, Request.RELATIONS: metamorphic}
    requested = frozenset(request for request, given in asked.items() if given)
    options = verification.Options(
        requested, rerun_timeout or verification.DEFAULT_TIMEOUT_S, python
    )
    report = verification.verify(Project(project), options, only)
    try:
        if output and output.exists() and not output.is_file():  # such as /dev/stdout
            output.write_bytes(json_bytes(report))
        elif output:
            write_atomically(output.resolve(), json_bytes(report))
    finally:
        if as_json:
            print_json(report)
        else:
            print_text(render_report(report, project, verbose=verbose, paint=paint))
    counts = report["counts"]
    return int(bool(counts["failed"] or (strict and counts["passed"] < len(report["checks"]))))

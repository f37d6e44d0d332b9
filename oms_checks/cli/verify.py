"""`oms verify`."""

from pathlib import Path

import click

from oms_checks.cli.output import json_option, paint, print_json, print_text, python_option
from oms_checks.core.files import json_bytes, write_atomically
from oms_checks.metamorphic.settings import DEFAULT_SHRINK_S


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
@click.option("--metamorphic", is_flag=True, help="Also run the declared metamorphic relations.")
@click.option("--shrink", is_flag=True, help="As --metamorphic, and reduce each broken relation.")
@click.option(
    "--shrink-budget",
    type=click.FloatRange(0, 10**9, min_open=True),
    default=DEFAULT_SHRINK_S,
    metavar="SECONDS",
    help="Time allowed for shrinking one relation. Default 300.",
)
@click.option(
    "--shrink-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="counterexamples",
    help="Where to save what was shrunk. Default ./counterexamples.",
)
@click.option(
    "--allowed-signers",
    type=click.Path(path_type=Path),
    envvar="OMS_ALLOWED_SIGNERS",
    metavar="FILE",
    help="Check attestations' signatures against these SSH keys. Also OMS_ALLOWED_SIGNERS.",
)
@click.option("--require-signed", is_flag=True, help="Fail unless the attestations are signed.")
@python_option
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
    shrink: bool,
    shrink_budget: float,
    shrink_dir: Path,
    allowed_signers: Path | None,
    require_signed: bool,
    python: str | None,
    only: tuple[str, ...],
    strict: bool,
    as_json: bool,
    output: Path | None,
    verbose: bool,
) -> int:
    """Check a project against its own files.

    PROJECT is a project.yaml or its folder; by default, the current folder. Nothing in it is
    changed, and its code runs only with --rerun, --vary, --metamorphic or --shrink.

    Exit code: 0 if no check failed, 1 if one did, 2 if the manifest cannot be read.
    """
    from oms_checks.checks.registry import Request
    from oms_checks.project.folder import Project
    from oms_checks.render.text import render_report
    from oms_checks.verify import verification

    if require_signed and not allowed_signers:
        raise click.UsageError("--require-signed needs --allowed-signers FILE")
    asked = {Request.RERUN: rerun or vary, Request.VARY: vary, Request.SIGNED: require_signed}
    asked[Request.RELATIONS] = metamorphic or shrink
    requested = frozenset(request for request, given in asked.items() if given)
    options = verification.Options(
        requested,
        rerun_timeout or verification.DEFAULT_TIMEOUT_S,
        python,
        allowed_signers,
        shrink_dir if shrink else None,
        shrink_budget,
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

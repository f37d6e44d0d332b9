"""`oms verify`."""

from pathlib import Path

import click

from oms_checks.checks.registry import Request
from oms_checks.cli.commands.explain import complete_name
from oms_checks.cli.delivery import ReportDelivery, Verified, unreadable
from oms_checks.cli.output import (
    FILE,
    FOLDER,
    PATH,
    SECONDS,
    build_option,
    json_option,
    output_form,
    print_error,
    python_option,
    strict_option,
    verbose_option,
    watch_option,
)
from oms_checks.cli.progress import showing_progress
from oms_checks.core import sampling
from oms_checks.core.errors import ManifestMissing, ManifestUnreadable
from oms_checks.execution.requirements import build_environment
from oms_checks.metamorphic.settings import DEFAULT_SHRINK_S
from oms_checks.verify import verification


@click.command()
@click.argument("projects", metavar="[PROJECT]...", nargs=-1, type=click.Path(readable=False))
@click.option(
    "--rerun", is_flag=True, help="Also run the pipeline in an empty folder, and compare."
)
@click.option(
    "--rerun-timeout",
    type=SECONDS,
    metavar="SECONDS",
    help="Time allowed for the pipeline. Default 1800.",
)
@watch_option
@click.option("--vary", is_flag=True, help="Rerun also in another time zone, locale and hash seed.")
@click.option("--metamorphic", is_flag=True, help="Also run the declared metamorphic relations.")
@click.option("--shrink", is_flag=True, help="As --metamorphic, and reduce each broken relation.")
@click.option(
    "--shrink-budget",
    type=SECONDS,
    default=DEFAULT_SHRINK_S,
    metavar="SECONDS",
    help="Time allowed for shrinking one relation. Default 300.",
)
@click.option(
    "--shrink-dir",
    type=FOLDER,
    default="counterexamples",
    help="Where to save what was shrunk. Default ./counterexamples.",
)
@click.option(
    "--allowed-signers",
    type=PATH,
    envvar="OMS_ALLOWED_SIGNERS",
    metavar="FILE",
    help="Check attestations' signatures against these SSH keys. Also OMS_ALLOWED_SIGNERS.",
)
@click.option("--require-signed", is_flag=True, help="Fail unless the attestations are signed.")
@python_option
@build_option
@click.option(
    "--only",
    multiple=True,
    metavar="NAME",
    shell_complete=complete_name,
    help="Run one check or family. Repeatable.",
)
@click.option(
    "--skip",
    multiple=True,
    metavar="NAME",
    shell_complete=complete_name,
    help="Leave out one check or family. Repeatable.",
)
@click.option("--allow-remote", is_flag=True, help="Let QGIS and the browser contact servers.")
@strict_option
@json_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "html", "junit", "markdown", "github"]),
    help="html is one page with maps: in the --output file, a pipe, or else oms-report.html.",
)
@click.option(
    "--output", type=FILE, help="Also write the JSON to this file; or what --format makes."
)
@click.option(
    "--findings", type=FILE, metavar="FILE.gpkg", help="Write offending features for QGIS."
)
@verbose_option
def verify(
    projects: tuple[str, ...],
    rerun: bool,
    rerun_timeout: float | None,
    no_watch: bool,
    vary: bool,
    metamorphic: bool,
    shrink: bool,
    shrink_budget: float,
    shrink_dir: Path,
    allowed_signers: Path | None,
    require_signed: bool,
    python: str | None,
    build_env: bool,
    only: tuple[str, ...],
    skip: tuple[str, ...],
    allow_remote: bool,
    strict: bool,
    as_json: bool,
    form: str | None,
    output: Path | None,
    findings: Path | None,
    verbose: bool,
) -> int:
    """Check projects against their own files.

    Each PROJECT is a project.yaml or its folder; by default, the current folder. Nothing in it is
    changed, and its code runs only with --rerun, --vary, --metamorphic or --shrink.

    Exit code: 0 if no check failed, 1 if one did, 2 if a manifest cannot be read.
    """
    form = output_form(as_json, form)
    if findings and findings.suffix.lower() != ".gpkg":
        raise click.UsageError("--findings writes a GeoPackage, so its name must end in .gpkg")
    if projects[1:] and (findings or form == "html"):
        raise click.UsageError("--findings and --format html take one project at a time")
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
        allow_remote=allow_remote,
        among_others=len(projects) > 1,
        watch=not no_watch,
    )
    delivery = ReportDelivery(form, output, findings, verbose, strict)
    verified = []
    for location in projects or (".",):
        try:
            opened = delivery.open_project(location)
        except (ManifestMissing, ManifestUnreadable) as error:
            if not projects[1:]:
                delivery.replace_old_verdict(location, error)
                raise
            print_error(error.one_line())
            verified.append(unreadable(location, error))
            continue
        with showing_progress(), sampling.keeping(delivery.samples):
            if build_env and (
                opened.document.runtime.implementation.requirements or not projects[1:]
            ):
                build_environment(opened)
            verified.append(
                Verified(location, opened, verification.verify(opened, options, only, skip))
            )
    if only and not any(item.report["checks"] for item in verified):
        raise click.UsageError("No project plans a check that --only names.")
    delivery.deliver(verified)
    if not all(item.project for item in verified):
        return 2
    statuses = {check["status"] for item in verified for check in item.report["checks"]}
    return int("failed" in statuses or (strict and statuses != {"passed"}))

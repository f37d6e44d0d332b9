"""`oms validate` and `oms inspect`."""

from pathlib import Path

import click

from oms_checks.cli.destinations import refuse_own_files, write
from oms_checks.cli.output import (
    json_option,
    output_option,
    paint,
    print_json,
    project_argument,
    show,
    strict_option,
    verbose_option,
)
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes
from oms_checks.core.records.authoring import InspectionFault
from oms_checks.core.secrets import Redactor
from oms_checks.project.folder import Project
from oms_checks.render.audits import render_inspection, render_validation
from oms_checks.verify.audit import validate_project
from oms_checks.verify.inspection import SCHEMA, inspection


@click.command()
@project_argument
@click.option("--preflight", is_flag=True, help="Leave out what only a run produces.")
@strict_option
@json_option
@output_option
@verbose_option
def validate(
    project: str, preflight: bool, strict: bool, as_json: bool, output: Path | None, verbose: bool
) -> int:
    """Audit a project's declarations and records. `oms verify` also checks its data.

    Exit code: 0 if no rule failed, 1 if one did or the manifest cannot be read.
    """
    if output:
        refuse_own_files(Project(project, bare=True), [output])
    record = (result := validate_project(project, artifacts=not preflight)).to_dict()
    show(record, render_validation(record, paint, verbose=verbose), as_json)
    if output:
        write(output, json_bytes(record))
    return int(not result.ok(strict=strict))


@click.command()
@project_argument
@click.option("--checks", is_flag=True, help="Also list each rule of `oms validate`.")
@json_option
def inspect(project: str, checks: bool, as_json: bool) -> int:
    """Summarise a project: its sources, steps, outputs and latest run.

    Exit code: 0, or 2 if the manifest cannot be read.
    """
    try:
        record = inspection(Project(project))
    except OmsError as error:
        if not as_json:
            raise
        print_json(
            InspectionFault(schema=SCHEMA, status="failed", error=Redactor().text(error.one_line()))
        )
        return 2
    show(record, render_inspection(record, paint, checks=checks), as_json)
    return 0

"""`oms history` and `oms diff`."""

from pathlib import Path

import click

from oms_checks.cli.output import FOLDER, json_option, paint, show
from oms_checks.core.records.reports import History
from oms_checks.history import kept
from oms_checks.history.diff import diff as difference
from oms_checks.render.history import render_diff, render_history

reports_option = click.option(
    "--reports",
    type=FOLDER,
    envvar="OMS_REPORTS",
    help="The folder of kept reports. Also OMS_REPORTS. Default ./reports, else that of `oms ui`.",
)


@click.command()
@click.argument("project", required=False)
@reports_option
@json_option
def history(project: str | None, reports: Path | None, as_json: bool) -> None:
    """Show a project's reports over time, or the latest of every project.

    PROJECT is its id or its folder. Reports are kept by the Dagster job and by `oms ui`.
    """
    from oms_checks.history import index

    folder = kept.reports_folder(reports)
    kept.latest_reports(folder)
    rows = index.rows(folder, project and kept.project_named(folder, project))
    retired = {r["project"] for r in rows if not (folder / r["project"] / kept.LATEST).exists()}
    for name in sorted(retired):
        click.echo(f"{name} is no longer verified under this name.", err=True)
    record = History(schema=index.SCHEMA, reports=rows)
    show(record, render_history(rows, paint, overview=not project), as_json)


@click.command()
@click.argument("before", metavar="A")
@click.argument("after", metavar="B")
@reports_option
@json_option
def diff(before: str, after: str, reports: Path | None, as_json: bool) -> int:
    """Compare two reports: their findings, pins, code, library versions and totals.

    A and B are each a JSON report, or a kept one: PROJECT for its latest, PROJECT~1 for the one
    before, or PROJECT@RUN with a run from `oms history`.

    Exit code: 1 if B has a finding that A does not, 0 if not, 2 if one cannot be read.
    """
    folder = kept.reports_folder(reports)
    record = difference(*(kept.read_report(kept.find_report(folder, x)) for x in (before, after)))
    show(record, render_diff(record, paint), as_json)
    return int(bool(record["findings"]["new"] or record["findings"]["changed"]))

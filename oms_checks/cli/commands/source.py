"""`oms source`: look into a source's database, take a snapshot of it, and see how pins stand."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from oms_checks.cli.commands.declare import add_source, repin
from oms_checks.cli.output import PATH, json_option, project_argument, show, show_error
from oms_checks.cli.progress import showing_progress
from oms_checks.connectors import backends, snapshots
from oms_checks.connectors import status as engine
from oms_checks.connectors.model import QueryLimits
from oms_checks.connectors.queries import query_rejected
from oms_checks.core.encodings import read_text
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Record
from oms_checks.core.records.sources import Discovery, SourceFault, SourceSnapshot, SourceStates
from oms_checks.core.secrets import Redactor
from oms_checks.project.folder import Project
from oms_checks.render.sources import render_discovery, render_snapshot, render_status

Command = Callable[..., int]

source_option = click.option(
    "--source", "key", required=True, metavar="KEY", help="A key of `sources`."
)


def _limit(flag: str, name: str, about: str) -> Callable[[Command], Command]:
    default = getattr(QueryLimits, name)
    return click.option(flag, name, default=default, show_default=True, help=about)


timeout_option = _limit("--timeout", "timeout_s", "Seconds for all work in the database.")
rows_option = _limit("--max-rows", "max_rows", "Refuse a result of more rows.")
scan_option = _limit(
    "--max-scan-bytes", "max_scan_bytes", "Refuse a query that is planned to read more."
)


@click.group()
def source() -> None:
    """Add and pin sources, from files or from a database."""


source.add_command(add_source)
source.add_command(repin)


@source.command()
@project_argument
@source_option
@timeout_option
@json_option
def discover(project: str, key: str, timeout_s: float, as_json: bool) -> int:
    """List the layers that a source's connection can read, with their SRIDs."""

    def work(opened: Project) -> Discovery:
        return backends.discover(opened, key, QueryLimits(timeout_s))

    return 0 if _show(project, work, render_discovery, as_json) else 2


@source.command()
@project_argument
@source_option
@click.option("--query", metavar="SQL", help="One SELECT.")
@click.option("--query-file", type=PATH, help="A file that holds it.")
@click.option(
    "--destination", required=True, metavar="PATH", help="A new .parquet file below data/source/."
)
@click.option("--approve", is_flag=True, help="Write the file. Without this, nothing is written.")
@click.option("--write-manifest", is_flag=True, help="Pin the file, and record where it came from.")
@timeout_option
@rows_option
@_limit("--max-bytes", "max_bytes", "Refuse a larger file.")
@scan_option
@json_option
def snapshot(
    project: str,
    key: str,
    query: str | None,
    query_file: Path | None,
    destination: str,
    approve: bool,
    write_manifest: bool,
    as_json: bool,
    **limits: Any,
) -> int:
    """Save the rows of one read-only query as GeoParquet, and pin that file.

    A limit refuses the whole result, and never cuts it short. Exit code: 0, or 2 on any error.
    """
    if (query is None) == (query_file is None):
        raise click.UsageError("Give either --query or --query-file.")

    def work(opened: Project) -> SourceSnapshot:
        text = _read_query(query_file) if query_file else str(query)
        order = snapshots.SnapshotRequest(
            key, text, destination, QueryLimits(**limits), approve, write_manifest
        )
        return snapshots.snapshot(opened, order)

    return 0 if _show(project, work, render_snapshot, as_json) else 2


@source.command()
@project_argument
@click.option(
    "--source", "keys", multiple=True, metavar="KEY", help="Only this source. Repeatable."
)
@click.option("--probe/--offline", default=True, help="Ask each database (the default), or none.")
@click.option("--write-manifest", is_flag=True, help="Record probes of backend snapshots.")
@timeout_option
@rows_option
@scan_option
@json_option
def status(
    project: str,
    keys: tuple[str, ...],
    probe: bool,
    write_manifest: bool,
    as_json: bool,
    **limits: Any,
) -> int:
    """Say whether each source is pinned, expiring, expired, inaccessible or has drifted upstream.

    It runs each source's recorded query again, read-only, and keeps none of the rows.

    Exit code: 0 if every source is pinned or expiring, 1 if not, 2 on an error.
    """

    def work(opened: Project) -> SourceStates:
        if not (chosen := keys or list(opened.document.sources)):
            raise OmsError("the project declares no source", fix="declare one under `sources`")
        found = [engine.status(opened, key, QueryLimits(**limits), probe=probe) for key in chosen]
        written = write_manifest and engine.record_probes(opened, found)
        return {"schema": "oms-source-status/v1", "sources": found, "manifest_written": written}

    if not (record := _show(project, work, render_status, as_json)):
        return 2
    return int(any(item["state"] not in engine.SOUND for item in record["sources"]))


def _read_query(path: Path) -> str:
    try:
        return read_text(path)
    except OSError as error:
        raise query_rejected(
            f"{path} cannot be read ({error.strerror})", "name a text file that holds it"
        ) from None


def _show(
    location: str, work: Callable[[Project], Record], render: Callable[[Record], str], as_json: bool
) -> Record | None:
    """Do the work and print its record; or print the error's, and return None."""
    hide = Redactor()
    try:
        hide = (project := Project(location)).redactor
        with showing_progress():
            record = work(project)
    except (OmsError, OSError) as error:
        if isinstance(error, OmsError):
            code, text = getattr(error, "code", "project_error"), error.one_line()
        else:
            code = "not_materialized"
            text = OmsError(str(error), fix="check the disk and its permissions").one_line()
        text = hide.text(text)
        fault = SourceFault(
            schema="openmapstack-source-error/v1", status="failed", code=code, error=text
        )
        show_error(fault, f"{text} [{code}]", as_json)
        return None
    shown = hide.record(record)
    show(shown, render(shown), as_json)
    return record

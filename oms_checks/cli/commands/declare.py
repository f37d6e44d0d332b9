"""`oms source add`, `oms source repin` and `oms output add`."""

from pathlib import Path

import click

from oms_checks.authoring import declaring
from oms_checks.cli.facts import fact_options, open_lines, question_asker
from oms_checks.cli.output import PATH, json_option, project_argument, show
from oms_checks.core.records.authoring import EditRecord
from oms_checks.core.text import listing, printable
from oms_checks.project.folder import Project

key_option = click.option("--key", metavar="KEY", help="What to call it. By default, as the file.")


@click.command("add")
@click.argument("file", type=PATH)
@project_argument
@key_option
@fact_options
@json_option
def add_source(
    file: Path, project: str, key: str | None, as_json: bool, **facts: tuple[str, ...]
) -> None:
    """Copy a file into data/source, pin it and describe it."""
    record = declaring.add_source(
        Project(project), file, key, question_asker(facts, as_json=as_json)
    )
    lines = [
        f"Added source {name}: {entry['pin']['path']}" for name, entry in record["added"].items()
    ]
    then = "Next: read it in the pipeline, declare the step that uses it, and `oms run`."
    _show(record, [*lines, *open_lines(Project(project))], then, as_json)


@click.command()
@click.argument("key")
@project_argument
@click.option("--from", "newer", type=PATH, metavar="FILE", help="Put this file in its place.")
@click.option("--dry-run", is_flag=True, help="Only show what has changed.")
@json_option
def repin(key: str, project: str, newer: Path | None, dry_run: bool, as_json: bool) -> None:
    """Accept a source's changed file, and show what that changes and makes stale."""
    record = declaring.repin(Project(project), key, newer, dry_run=dry_run)
    lines = list(record["changes"])
    if outputs := record["outputs_out_of_date"]:
        lines.append(f"Out of date: {listing(outputs, most=20)}")
    then = "Pinned. Next: `oms run`." if record["written"] else "Nothing was written."
    _show(record, lines or [f"Source {key} is as it was pinned."], then, as_json)


@click.group()
def output() -> None:
    """Declare what a pipeline writes."""


@output.command("add")
@click.argument("file", type=PATH)
@project_argument
@key_option
@click.option("--step", metavar="ID", help="The step that makes it. By default, the last.")
@json_option
def add_output(file: Path, project: str, key: str | None, step: str | None, as_json: bool) -> None:
    """Declare an output. If the file exists, its CRS or its columns are read from it."""
    record = declaring.add_output(Project(project), file, key, step)
    lines = [
        "Added output {}: {path}, {format}, from step {generated_by}".format(name, **entry)
        for name, entry in record["added"].items()
    ]
    target = f'run.output("{next(iter(record["added"]))}")'
    _show(record, lines, f"Next: have the pipeline write to {target}.", as_json)


def _show(record: EditRecord, lines: list[str], then: str, as_json: bool) -> None:
    if stale := record["stale_attestations"]:
        lines.append(f"Stale until someone attests again: {listing(stale, most=20)}")
    show(record, "\n".join(map(printable, [*lines, then])), as_json)

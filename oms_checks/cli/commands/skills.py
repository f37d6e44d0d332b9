"""`oms skill-snapshot`."""

from pathlib import Path
from typing import cast

import click

from oms_checks.authoring import skill_snapshots
from oms_checks.cli.output import json_option, print_error, print_json, show
from oms_checks.core.errors import OmsError
from oms_checks.core.records.skills import SnapshotFault
from oms_checks.core.text import plural, printable

FOLDER = click.Path(path_type=Path)


@click.command("skill-snapshot")
@click.option("--out", type=FOLDER, metavar="DIR", help="Write a snapshot to this empty folder.")
@click.option(
    "--inspect", "existing", type=FOLDER, metavar="DIR", help="Check an existing snapshot."
)
@click.option(
    "--source",
    type=FOLDER,
    metavar="DIR",
    help="The skill or collection. Default: the nearest one above here, or else ours.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["v1", "v2"]),
    help="Default: v2 for a collection or with --skill.",
)
@click.option(
    "--skill", "skills", multiple=True, metavar="NAME", help="Only this skill. Repeatable."
)
@json_option
def skill_snapshot(
    out: Path | None,
    existing: Path | None,
    source: Path | None,
    form: str | None,
    skills: tuple[str, ...],
    as_json: bool,
) -> int:
    """Copy an agent skill with a digest of its content, or check such a copy.

    Exit code: 1 if a snapshot is not intact, 2 on an error.
    """
    if (out is None) == (existing is None):
        raise click.UsageError("Give either --out or --inspect.")
    try:
        record = (
            skill_snapshots.create(source, out, form, skills)
            if out
            else skill_snapshots.inspect(Path(str(existing)))
        )
    except (OmsError, OSError) as error:
        text = error.one_line() if isinstance(error, OmsError) else str(error)
        if as_json:
            print_json(SnapshotFault(schema="openmapstack-skill-snapshot-error/v1", error=text))
        else:
            print_error(text)
        return 2
    problems = cast(list[str], record.get("problems", []))
    state = "Wrote" if out else "NOT INTACT" if problems else "Intact"
    size = plural(record["file_count"], "file")
    lines = [f"{state}: {out or existing} ({size}, {record['content_sha256']})"]
    show(record, "\n".join(map(printable, [*lines, *(f"  {p}" for p in problems)])), as_json)
    return int(bool(problems))

"""`oms skill-snapshot`."""

from pathlib import Path

import click

from oms_checks.authoring import skill_snapshots
from oms_checks.cli.output import PATH, json_option, show, show_error
from oms_checks.core.errors import OmsError, error_text
from oms_checks.core.records.skills import (
    CollectionSnapshot,
    SkillSnapshot,
    SnapshotFault,
    SnapshotInspection,
)
from oms_checks.core.text import plural, printable


@click.command("skill-snapshot")
@click.option("--out", type=PATH, metavar="DIR", help="Write a snapshot to this empty folder.")
@click.option("--inspect", "existing", type=PATH, metavar="DIR", help="Check an existing snapshot.")
@click.option(
    "--source",
    type=PATH,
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
    record: SnapshotInspection | SkillSnapshot | CollectionSnapshot
    try:
        if existing:
            record = skill_snapshots.inspect(existing)
            problems = record["problems"]
        else:
            record, problems = skill_snapshots.create(source, Path(str(out)), form, skills), []
    except (OmsError, OSError) as error:
        text = error_text(error)
        fault = SnapshotFault(schema="openmapstack-skill-snapshot-error/v1", error=text)
        show_error(fault, text, as_json)
        return 2
    state = "Wrote" if out else "NOT INTACT" if problems else "Intact"
    size = plural(record["file_count"], "file")
    lines = [f"{state}: {out or existing} ({size}, {record['content_sha256']})"]
    show(record, "\n".join(map(printable, [*lines, *(f"  {p}" for p in problems)])), as_json)
    return int(bool(problems))

"""`oms store`: the content-addressed copies of pinned sources and rebuilt outputs."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from oms_checks.authoring import storing
from oms_checks.authoring.storing import pinned_digests
from oms_checks.cli.output import json_option, print_json, print_text, project_argument
from oms_checks.cli.progress import showing_progress
from oms_checks.core.findings import Json
from oms_checks.core.text import plural, printable
from oms_checks.history.kept import state_folder
from oms_checks.project.folder import Project
from oms_checks.render.tables import aligned
from oms_checks.store.contents import collect, integrity, listing
from oms_checks.store.objects import MARKER, Store

if TYPE_CHECKING:
    from oms_checks.store.objects import Store

store_option = click.option(
    "--store",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="OMS_SNAPSHOTS",
    help="Also OMS_SNAPSHOTS. Default ./snapshots if it is a store, else that of `oms ui`.",
)


@click.group()
def store() -> None:
    """Keep copies of pinned sources, check them and restore them."""


@store.command("list")
@store_option
@json_option
def list_(folder: Path | None, as_json: bool) -> int:
    """Show the sets of files in the store."""
    record = listing(opened := _open(folder))
    table = [["PROJECT", "NAME", "STORED (UTC)", "FILES", "BYTES", "SET"]]
    for item in record["sets"]:
        size, time = sum(file["bytes"] for file in item["files"]), item["stored_at"][:16]
        files = str(len(item["files"]))
        table.append([item["project"], item["name"], time, files, f"{size:,}", item["id"][:12]])
    lines = [*aligned(table), f"{plural(record['objects'], 'object')}, {record['bytes']:,} bytes"]
    if record["damaged_sets"]:
        lines.append(f"{plural(record['damaged_sets'], 'set')} damaged; see `oms store check`")
    _print(opened, "list", record, lines, as_json)
    return 0


@store.command()
@store_option
@json_option
def check(folder: Path | None, as_json: bool) -> int:
    """Hash every object again. Exit code: 0 if the store is intact, 1 if not."""
    with showing_progress():
        record = integrity(opened := _open(folder))
    lines = aligned([[p["code"], p["path"], ", ".join(p["used_by"])] for p in record["problems"]])
    mend = "Damaged: `oms store add` mends objects from a project that still has the files."
    sound = f"Intact: {plural(record['sets'], 'set')}, {plural(record['objects'], 'object')}."
    _print(opened, "check", record, [*lines, sound if record["intact"] else mend], as_json)
    return int(not record["intact"])


@store.command()
@project_argument
@store_option
@json_option
def add(project: str, folder: Path | None, as_json: bool) -> int:
    """Copy a project's pinned sources into the store. Exit code: 1 if a pin does not hold."""
    opened, found = _open(folder), Project(project)
    return _files(opened, "add", found.redactor.document([*storing.add(opened, found)]), as_json)


@store.command()
@project_argument
@click.option("--dry-run", is_flag=True, help="Only say what would be restored.")
@store_option
@json_option
def restore(project: str, dry_run: bool, folder: Path | None, as_json: bool) -> int:
    """Put back a project's missing or altered sources, as they are pinned.

    What an altered file held is kept in the store. Exit code: 1 if a file cannot be restored.
    """
    opened, found = _open(folder), Project(project)
    files = list(storing.restore(opened, found, dry_run=dry_run))
    return _files(opened, "restore", found.redactor.document(files), as_json)


@store.command()
@click.argument("projects", metavar="[PROJECT]...", nargs=-1)
@click.option("--delete", is_flag=True, help="Really delete. Without this, nothing is changed.")
@click.option(
    "--older-than",
    type=click.IntRange(0, 100_000),
    metavar="DAYS",
    help="Also drop sets last stored before that, except the newest of each name.",
)
@store_option
@json_option
def gc(
    projects: tuple[str, ...],
    delete: bool,
    older_than: int | None,
    folder: Path | None,
    as_json: bool,
) -> int:
    """Find the objects that no set names and no PROJECT pins."""
    pinned = [
        digest
        for project in map(Project, projects)
        for key in project.document.sources
        for digest in pinned_digests(project, key, []).values()
    ]
    record = collect(opened := _open(folder), pinned, older_than, delete=delete)
    counts = ", ".join(plural(record[f"{noun}s"], noun) for noun in ("set", "object", "draft"))
    counts += f" ({record['bytes']:,} bytes)"
    said = f"Deleted {counts}." if delete else f"Dry run: --delete would remove {counts}."
    _print(opened, "gc", record, [*record["paths"], said], as_json)
    return 0


def _open(folder: Path | None) -> "Store":
    here = Path("snapshots")
    chosen = folder or (here if (here / MARKER).is_file() else state_folder() / "snapshots")
    return Store(chosen.expanduser().absolute())


def _files(opened: "Store", command: str, files: list[Json], as_json: bool) -> int:
    table = [[item[name] for name in ("state", "source", "path", "reason")] for item in files]
    _print(opened, command, {"files": files}, aligned(table) or ["No source pins a file."], as_json)
    return int(any(item["state"] in ("refused", "unavailable") for item in files))


def _print(
    opened: "Store", command: str, record: Json, lines: Iterable[str], as_json: bool
) -> None:
    if as_json:
        print_json({"schema": f"oms-store-{command}/v1", "store": str(opened.root), **record})
    else:
        print_text("\n".join([printable(f"Store {opened.root}"), *lines]))

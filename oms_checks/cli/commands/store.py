"""`oms store`: the content-addressed copies of pinned sources and rebuilt outputs."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import click

from oms_checks.authoring import storing
from oms_checks.cli.output import FOLDER, json_option, project_argument, show
from oms_checks.cli.progress import showing_progress
from oms_checks.core.records.sources import StoreTransfer
from oms_checks.core.text import plural, printable
from oms_checks.history.kept import state_folder
from oms_checks.project.folder import Project
from oms_checks.render.tables import aligned
from oms_checks.store.contents import collect, integrity, listing
from oms_checks.store.objects import MARKER, Store

store_option = click.option(
    "--store",
    "folder",
    type=FOLDER,
    envvar="OMS_SNAPSHOTS",
    help="Also OMS_SNAPSHOTS. Default ./snapshots if it is a store, else that of `oms ui`.",
)


@click.group()
def store() -> None:
    """Keep copies of pinned sources, check them and restore them."""


@store.command("list")
@store_option
@json_option
def list_(folder: Path | None, as_json: bool) -> None:
    """Show the sets of files in the store."""
    record = listing(_open(folder))
    table = [["PROJECT", "NAME", "STORED (UTC)", "FILES", "BYTES", "SET"]]
    for item in record["sets"]:
        size, time = sum(file["bytes"] for file in item["files"]), item["stored_at"][:16]
        files = str(len(item["files"]))
        table.append([item["project"], item["name"], time, files, f"{size:,}", item["id"][:12]])
    lines = [*aligned(table), f"{plural(record['objects'], 'object')}, {record['bytes']:,} bytes"]
    if record["damaged_sets"]:
        lines.append(f"{plural(record['damaged_sets'], 'set')} damaged; see `oms store check`")
    _print(record, lines, as_json)


@store.command()
@store_option
@json_option
def check(folder: Path | None, as_json: bool) -> int:
    """Hash every object again. Exit code: 0 if the store is intact, 1 if not."""
    with showing_progress():
        record = integrity(_open(folder))
    lines = aligned([[p["code"], p["path"], ", ".join(p["used_by"])] for p in record["problems"]])
    mend = "Damaged: `oms store add` mends objects from a project that still has the files."
    sound = f"Intact: {plural(record['sets'], 'set')}, {plural(record['objects'], 'object')}."
    _print(record, [*lines, sound if record["intact"] else mend], as_json)
    return int(not record["intact"])


@store.command()
@project_argument
@store_option
@json_option
def add(project: str, folder: Path | None, as_json: bool) -> int:
    """Copy a project's pinned sources into the store. Exit code: 1 if a pin does not hold."""
    opened, found = _open(folder), Project(project)
    files = found.redactor.document(list(storing.add(opened, found)))
    record = StoreTransfer(schema="oms-store-add/v1", store=str(opened.root), files=files)
    return _show_transfer(record, as_json)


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
    files = found.redactor.document(list(storing.restore(opened, found, dry_run=dry_run)))
    record = StoreTransfer(schema="oms-store-restore/v1", store=str(opened.root), files=files)
    return _show_transfer(record, as_json)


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
) -> None:
    """Find the objects that no set names and no PROJECT pins."""
    pinned = [
        digest
        for project in map(Project, projects)
        for key in project.document.sources
        for digest in storing.pinned_digests(project, key, []).values()
    ]
    record = collect(_open(folder), pinned, older_than, delete=delete)
    numbers = {"set": record["sets"], "object": record["objects"], "draft": record["drafts"]}
    counts = ", ".join(plural(number, noun) for noun, number in numbers.items())
    counts += f" ({record['bytes']:,} bytes)"
    said = f"Deleted {counts}." if delete else f"Dry run: --delete would remove {counts}."
    _print(record, [*record["paths"], said], as_json)


def _open(folder: Path | None) -> Store:
    here = Path("snapshots")
    chosen = folder or (here if (here / MARKER).is_file() else state_folder() / "snapshots")
    return Store(chosen.expanduser().absolute())


def _show_transfer(record: StoreTransfer, as_json: bool) -> int:
    table = [[x["state"], x["source"], x["path"], x["reason"]] for x in record["files"]]
    _print(record, aligned(table) or ["No source pins a file."], as_json)
    return int(any(item["state"] in ("refused", "unavailable") for item in record["files"]))


def _print(record: Mapping[str, object], lines: Iterable[str], as_json: bool) -> None:
    show(record, "\n".join([printable(f"Store {record['store']}"), *lines]), as_json)

"""What a store holds, whether it is sound, and what in it is garbage."""

import json
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from oms_checks.core import progress
from oms_checks.core.digests import file_digest, parse_digest
from oms_checks.core.records.sources import (
    ListedSet,
    StoredSet,
    StoreGarbage,
    StoreIntegrity,
    StoreListing,
    StoreProblem,
)
from oms_checks.core.text import timestamp
from oms_checks.store.objects import REPLACED, SET_SCHEMA, Store, StoreUnusable, set_name


@dataclass(frozen=True)
class FileSet:
    path: Path
    record: StoredSet
    stored_at: float  # when it was last stored, which renews it

    @property
    def files(self) -> dict[str, str]:
        return {item["path"]: item["sha256"] for item in self.record["files"]}

    def summary(self) -> ListedSet:
        moment = timestamp(datetime.fromtimestamp(self.stored_at, UTC))
        return {"id": self.path.stem, "stored_at": moment, **self.record}


def read_sets(store: Store) -> tuple[list[FileSet], list[Path]]:
    """The sound sets, oldest first, and the files that should be sets but are not."""
    sound, damaged = [], []
    for path in sorted((store.root / "sets").glob("[!.]*.json")):
        content = path.read_bytes()
        record: Any = json.loads(content) if set_name(content) == path.name else {}
        if record.get("schema") == SET_SCHEMA:
            sound.append(FileSet(path, record, path.stat().st_mtime))
        else:
            damaged.append(path)
    return sorted(sound, key=lambda item: item.stored_at), damaged


def objects(store: Store) -> dict[str, Path]:
    paths = sorted(path for path in store.root.glob("objects/??/*") if path.is_file())
    return {
        digest: path for path in paths if (digest := parse_digest(path.parent.name + path.name))
    }


def listing(store: Store) -> StoreListing:
    with store.locked():
        (sets, damaged), held = read_sets(store), objects(store)
        size = sum(path.stat().st_size for path in held.values())
    return {
        "schema": "oms-store-list/v1",
        "store": str(store.root),
        "sets": [item.summary() for item in sets],
        "damaged_sets": len(damaged),
        "objects": len(held),
        "bytes": size,
    }


def integrity(store: Store) -> StoreIntegrity:
    """Every object is hashed again, and every set's objects are looked for."""
    with store.locked():
        (sets, damaged), held = read_sets(store), objects(store)
        problems = [_problem(store, path, "set_damaged", []) for path in damaged]
        for digest, code in _faults(held, {d for item in sets for d in item.files.values()}):
            users = {
                f"{item.record['project']}: {name}"
                for item in sets
                for name, wanted in item.files.items()
                if wanted == digest
            }
            problems.append(_problem(store, store.object_path(digest), code, sorted(users)))
    return {
        "schema": "oms-store-check/v1",
        "store": str(store.root),
        "intact": not problems,
        "sets": len(sets),
        "objects": len(held),
        "problems": problems,
    }


def _faults(held: dict[str, Path], wanted: set[str]) -> Iterator[tuple[str, str]]:
    yield from ((digest, "object_missing") for digest in sorted(wanted - held.keys()))
    for number, (digest, path) in enumerate(held.items()):
        progress.count(number, len(held), "objects")
        if file_digest(path) != digest:
            yield digest, "object_altered"


def _problem(store: Store, path: Path, code: str, users: list[str]) -> StoreProblem:
    return {"code": code, "path": path.relative_to(store.root).as_posix(), "used_by": users}


def collect(
    store: Store, pinned: Iterable[str], older_than_days: float | None, *, delete: bool
) -> StoreGarbage:
    """Garbage is what no set names and no given project pins, and drafts of killed writers.

    With `older_than_days`, old sets go too; never the newest of its name, nor a pinned one,
    nor what a restore replaced, which exists nowhere else.
    """
    with store.locked(alone=True):
        (sets, damaged), keep = read_sets(store), set(pinned)
        if damaged:
            message = f"{damaged[0]} cannot be read, so we cannot tell what it refers to"
            raise StoreUnusable(message, fix="restore it from a backup, or delete it")
        newest = {tuple(map(x.record.get, ("project", "folder", "name"))): x.path for x in sets}
        cutoff = -1 if older_than_days is None else time.time() - older_than_days * 86_400
        expired = [
            item.path
            for item in sets
            if item.stored_at < cutoff
            and item.path not in newest.values()
            and not item.record["name"].startswith(REPLACED)
            and keep.isdisjoint(item.files.values())
        ]
        keep.update(d for item in sets if item.path not in expired for d in item.files.values())
        unnamed = [path for digest, path in objects(store).items() if digest not in keep]
        drafts = sorted([*store.root.glob("objects/??/.*.tmp"), *store.root.glob("sets/.*.tmp")])
        garbage = [*expired, *unnamed, *drafts]  # so a kill leaves no set without its objects
        size = sum(path.stat().st_size for path in garbage)
        if delete:
            for path in garbage:
                path.unlink()
    return {
        "schema": "oms-store-gc/v1",
        "store": str(store.root),
        "deleted": delete,
        "sets": len(expired),
        "objects": len(unnamed),
        "drafts": len(drafts),
        "bytes": size,
        "paths": [path.relative_to(store.root).as_posix() for path in garbage],
    }

"""A copy of a skill's files with `snapshot.json`, which says exactly what an agent was given."""

import hashlib
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from oms_checks.authoring import skills
from oms_checks.authoring.skills import Files
from oms_checks.core.digests import bytes_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, read_json, read_limited, write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.paths import climbs, is_absolute
from oms_checks.core.records.skills import (
    CollectionSnapshot,
    GitState,
    SkillFiles,
    SkillSnapshot,
    SnapshotInspection,
)
from oms_checks.core.text import now

MANIFEST = "snapshot.json"
_SCHEMA = "openmapstack-skill-snapshot"


def content_digest(files: Files) -> str:
    """Not the project format's digest of a set: here path and content each end with a NUL."""
    digest = hashlib.sha256()
    for name in sorted(files):
        digest.update(os.fsencode(name) + b"\0" + files[name] + b"\0")
    return f"sha256:{digest.hexdigest()}"


def create(
    source: Path | None, out: Path, form: str | None, chosen: Sequence[str]
) -> SkillSnapshot | CollectionSnapshot:
    """All is read before anything is written, and `snapshot.json` is written last."""
    root = (source or skills.nearest_root()).resolve()
    form = form or ("v2" if chosen or (root / skills.COLLECTION).exists() else "v1")
    if chosen and form == "v1":
        raise OmsError("--skill chooses from a collection", fix="leave out --format v1")
    if out.resolve().is_relative_to(root):
        raise OmsError(f"{out} is inside the source", fix="name a folder outside it")
    if out.is_symlink() or (out.exists() and (not out.is_dir() or any(out.iterdir()))):
        raise OmsError(f"{out} is not an empty folder", fix="name a new one")
    record: SkillSnapshot | CollectionSnapshot
    if form == "v1":
        files = skills.single_skill(root)
        record = {
            "schema": "openmapstack-skill-snapshot/v1",
            "created_at": now(),
            "source_root": root.name,
            "entrypoint": skills.ENTRYPOINT,
            **_contents(root, files),
        }
    else:
        files, about = skills.collection(root, chosen)
        record = {
            "schema": "openmapstack-skill-snapshot/v2",
            "created_at": now(),
            **about,
            **_contents(root, files),
        }
    for name, content in (*files.items(), (MANIFEST, json_bytes(record))):
        write_atomically(out / name, content)
        if content.startswith(b"#!"):
            (out / name).chmod(0o755)
    return record


def _contents(root: Path, files: Files) -> SkillFiles:
    return {
        "source_git": git_state(root),
        "files": [
            {"path": n, "sha256": bytes_digest(files[n]), "bytes": len(files[n])}
            for n in sorted(files)
        ],
        "file_count": len(files),
        "content_sha256": content_digest(files),
    }


def git_state(root: Path) -> GitState:
    def git(*words: str) -> str:
        command = ["git", "-c", "core.fsmonitor=", "--no-optional-locks", *words]
        done = subprocess.run(command, cwd=root, capture_output=True, check=True, timeout=30)
        return done.stdout.decode(errors="replace").strip()

    try:
        return {"commit": git("rev-parse", "HEAD"), "dirty": bool(git("status", "--porcelain"))}
    except (OSError, subprocess.SubprocessError):
        return {"commit": None, "dirty": None}


def inspect(folder: Path) -> SnapshotInspection:
    root = folder.resolve()
    manifest, stated = _manifest(root)
    paths = (
        Path(top, name) for top, folders, files in os.walk(root) for name in (*folders, *files)
    )
    found = {p.relative_to(root).as_posix(): p for p in paths if p.is_symlink() or not p.is_dir()}
    del found[MANIFEST]
    held = {
        n: read_limited(p)
        for n, p in found.items()
        if n in stated and p.is_file() and not p.is_symlink()
    }
    problems = [*_file_problems(manifest, found, held)]
    claimed = manifest.get("content_sha256"), manifest.get("file_count")
    if not problems and (content_digest(held), len(held)) != claimed:
        problems.append(f"changed: the digest or the count in {MANIFEST}")
    if not problems and manifest["schema"].endswith("v2"):
        about = skills.collection(root, ())[1]
        for key, value in about.items():
            if value != manifest.get(key):
                problems.append(f"changed: {key} in {MANIFEST}")
    return {
        "schema": manifest["schema"].replace("/", "-inspection/"),
        "snapshot": str(root),
        "intact": not problems,
        "content_sha256": manifest.get("content_sha256"),
        "recomputed_sha256": content_digest(held),
        "file_count": len(stated),
        "problems": problems,
        "manifest": manifest,
    }


def _manifest(root: Path) -> tuple[Json, set[str]]:
    path = root / MANIFEST
    with suppress(ValueError, KeyError, TypeError):
        manifest = read_json(path) if path.is_file() and not path.is_symlink() else {}
        json_bytes(manifest)  # raises for what we could not write back, such as NaN
        names = {item["path"] for item in manifest["files"]}
        is_known = manifest["schema"] in (f"{_SCHEMA}/v1", f"{_SCHEMA}/v2")
        if is_known and all(type(name) is str for name in names):
            return manifest, names
    raise OmsError(
        f"{path} is missing, or is not a skill snapshot's", fix="name a folder that --out wrote"
    )


def _file_problems(manifest: Json, found: dict[str, Path], held: Files) -> Iterator[str]:
    for item in manifest["files"]:
        name, claimed = item["path"], (item.get("sha256"), item.get("bytes"))
        if is_absolute(name) or climbs(name):
            yield f"escaping: {name}"
        elif name not in found:
            yield f"missing: {name}"
        elif name in held and (bytes_digest(held[name]), len(held[name])) != claimed:
            yield f"changed: {name}"
    for name in sorted(found.keys() - held.keys()):
        yield f"{'symlink' if found[name].is_symlink() else 'extra'}: {name}"

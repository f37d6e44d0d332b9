"""The SHA-256 digests of the project format. They must match other tools' bit for bit."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from oms_checks.core.paths import normalise

_DIGEST = re.compile(r"(?:sha256:)?([0-9a-f]{64})", re.IGNORECASE)
CHUNK = 2**20


def parse_digest(value: object) -> str | None:
    """The digest as `sha256:` and lower case, or None if the value is not one."""
    found = _DIGEST.fullmatch(value.strip()) if isinstance(value, str) else None
    return f"sha256:{found[1].lower()}" if found else None


def bytes_digest(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return stream_digest(stream)


def stream_digest(stream: Any) -> str:
    return "sha256:" + hashlib.file_digest(stream, "sha256").hexdigest()


def file_set_digest(root: Path, names: Iterable[str]) -> str:
    """One digest over the names and contents of files, whatever order they are given in."""
    digest = hashlib.sha256()
    for name in sorted({normalise(name) for name in names}):
        encoded = name.encode("utf-8", "surrogateescape")
        digest.update(len(encoded).to_bytes(8, "big") + encoded)
        with (root / name).open("rb") as stream:
            while chunk := stream.read(CHUNK):
                digest.update(chunk)
    return "sha256:" + digest.hexdigest()


def folder_digest(files: Mapping[str, str]) -> str:
    """The pin of a folder: the digest of `sha256sum`'s list of its files, sorted by name."""
    lines = (f"{files[name].removeprefix('sha256:')}  {name}\n" for name in sorted(files))
    return bytes_digest("".join(lines).encode("utf-8", "surrogateescape"))


def expectation_digest(check: str, args: Mapping[str, object]) -> str:
    """The digest of a claim, which is what a reviewer attests."""
    claim = {"check": check, "args": args}
    text = json.dumps(claim, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str)
    return bytes_digest(text.encode())


def query_digest(sql: str) -> str:
    return bytes_digest(" ".join(sql.strip().rstrip(";").split()).encode())


def schema_digest(columns: Iterable[tuple[str, str]]) -> str:
    """The digest of (name, the backend's type name) pairs, in column order."""
    listed = [{"name": name, "type": kind} for name, kind in columns]
    return bytes_digest(json.dumps(listed, sort_keys=True, separators=(",", ":")).encode())

"""Write files whole or not at all, and read small ones within a limit."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oms_checks.core import limits
from oms_checks.core.errors import LimitExceeded


@contextmanager
def staged(path: Path, content: bytes) -> Iterator[None]:
    """Write `content` beside `path` now, and move it into place when the block ends well.

    Nesting several makes a group that is published only once all of it is on disk.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if path.is_file():
            shutil.copymode(path, draft)
        yield
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with staged(path, content):
        pass


def json_bytes(document: object) -> bytes:
    """Indented UTF-8 JSON with a final newline."""
    text = json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False)
    return (text + "\n").encode("utf-8", "backslashreplace")


def read_limited(path: Path, limit: int = limits.DOCUMENT_BYTES) -> bytes:
    if path.stat().st_size > limit:
        raise LimitExceeded(f"{path.name} is larger than the limit of {limit // 2**20} MiB")
    return path.read_bytes()


def read_json(path: Path) -> Any:
    """A whole JSON document, in any Unicode encoding. Malformed content raises ValueError."""
    try:
        return json.loads(read_limited(path))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None

"""Write files whole or not at all, and read small ones within a limit."""

import io
import json
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from oms_checks.core import limits
from oms_checks.core.digests import stream_digest
from oms_checks.core.errors import LimitExceeded

# The control characters that JSON does not escape.
_CONTROLS = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@contextmanager
def staged(path: Path, content: bytes | BinaryIO) -> Iterator[None]:
    """Write `content` beside `path` now, and move it into place when the block ends well.

    Nesting several makes a group that is published only once all of it is on disk.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as stream:
            shutil.copyfileobj(
                io.BytesIO(content) if isinstance(content, bytes) else content, stream
            )
            stream.flush()
            os.fsync(stream.fileno())
        if path.is_file():
            shutil.copymode(path, draft)
        yield
        draft.replace(path)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


@dataclass(frozen=True)
class TemporaryFile:
    stream: BinaryIO
    _path: Path  # by which the system knows it

    def digest(self) -> str:
        self.stream.seek(0)
        return stream_digest(self.stream)

    def publish(self, path: Path) -> None:
        """Make the file appear at `path`. Raises FileExistsError if that is taken."""
        self.stream.flush()
        os.fsync(self.stream.fileno())
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            _link(self._path, path)
        except OSError:  # another disk, or one without links
            if os.path.lexists(path):
                raise FileExistsError(path) from None
            self.stream.seek(0)
            with staged(path, self.stream):
                pass


def _link(source: Path, path: Path) -> None:
    if sys.platform != "linux":
        os.link(source, path)
        return
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.link(source, path.name, dst_dir_fd=folder)  # given a folder, it follows links
    finally:
        os.close(folder)


@contextmanager
def drafted(folder: Path) -> Iterator[TemporaryFile]:
    """A temporary file for large content. On Linux it has no name, so a kill leaves nothing."""
    named, handle = folder / f".{uuid.uuid4().hex}.tmp", None
    with suppress(OSError):
        if sys.platform == "linux" and Path("/proc/self/fd").is_dir():
            handle = os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666)
    try:
        with named.open("x+b") if handle is None else os.fdopen(handle, "r+b") as stream:
            yield TemporaryFile(
                stream, named if handle is None else Path(f"/proc/self/fd/{handle}")
            )
    finally:
        named.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with staged(path, content):
        pass


def json_bytes(document: object) -> bytes:
    """Indented UTF-8 JSON with a final newline."""
    text = json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False)
    text = _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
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

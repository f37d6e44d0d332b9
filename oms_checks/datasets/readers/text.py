"""Read a text file as UTF-8, whatever encoding it was saved in."""

import io
from collections.abc import Iterator
from pathlib import Path

CHUNK = 4 * 2**20


def utf8_chunks(path: Path, encoding: str) -> Iterator[bytes]:
    with path.open("rb") as stream:
        if encoding == "utf-8":
            yield from iter(lambda: stream.read(CHUNK), b"")
        else:
            with io.TextIOWrapper(stream, encoding, newline="") as text:
                yield from iter(lambda: text.read(CHUNK).encode(), b"")

"""Read a text file as UTF-8, whatever encoding it was saved in."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path

from oms_checks.core.encodings import marked_encoding

CHUNK = 4 * 2**20


def encoding_of(path: Path) -> str:
    """What a byte order mark says; else UTF-8 if all of the file is; else Western European."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with path.open("rb") as stream:
        if marked := marked_encoding(stream.peek(4)):
            return marked
        try:
            while chunk := stream.read(CHUNK):
                decoder.decode(chunk)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return _western(path)
    return "utf-8"


def utf8_chunks(path: Path, encoding: str) -> Iterator[bytes]:
    with path.open("rb") as stream:
        if encoding == "utf-8":
            yield from iter(lambda: stream.read(CHUNK), b"")
        else:
            with io.TextIOWrapper(stream, encoding, newline="") as text:
                yield from iter(lambda: text.read(CHUNK).encode(), b"")


def _western(path: Path) -> str:
    """Windows-1252, or Latin-1 if the file has one of the five bytes that the former lacks."""
    chunks = utf8_chunks(path, "utf-8")
    return "latin-1" if any(re.search(b"[\x81\x8d\x8f\x90\x9d]", c) for c in chunks) else "cp1252"

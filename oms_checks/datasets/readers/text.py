"""Read a text file as UTF-8, whatever encoding it was saved in."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path

from oms_checks.core.encodings import marked_encoding

CHUNK = 4 * 2**20


def encoding_of(path: Path) -> str:
    """What a byte order mark says; else UTF-8 if all of the file is; else Windows-1252."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with path.open("rb") as stream:
        if marked := marked_encoding(stream.peek(4)):
            return marked
        try:
            while chunk := stream.read(CHUNK):
                decoder.decode(chunk)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return "cp1252"
    return "utf-8"


def utf8_chunks(path: Path, encoding: str) -> Iterator[bytes]:
    with path.open("rb") as stream:
        if encoding == "utf-8":
            yield from iter(lambda: stream.read(CHUNK), b"")
        else:
            with io.TextIOWrapper(stream, encoding, newline="") as text:
                yield from iter(lambda: text.read(CHUNK).encode(), b"")

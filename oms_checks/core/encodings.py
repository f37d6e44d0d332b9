"""Work out how text is encoded. charset-normalizer decides, here and nowhere else.

Text is Unicode if it can be, and otherwise Western European. The library's scoring of letters is
turned off: on short tables it takes sound UTF-8 for a legacy encoding, and confuses those too.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

_BLOCK_BYTES = 2**18
_USUAL = ["utf_8", "utf_16", "cp1252"]
# A NUL among the first two bytes is valid UTF-8 as well, so there UTF-8 is not offered.
_BY_FIRST_NUL = {0: ["utf_16_be"], 1: ["utf_16_le"]}
_FOREIGN_WORD = re.compile(r"[A-Za-z_]{0,20}[^\0-\x7f](?:[A-Za-z_]|[^\0-\x7f]){0,20}")


@dataclass(frozen=True)
class Encoding:
    name: str  # of a Python codec
    assumed_for: str | None = None  # if it is only an assumption: a word that depends on it


def codec_name(name: str) -> str:
    """Python's own name for a text encoding. An unknown one raises `ValueError`."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("it is not the name of an encoding, such as windows-1257") from None
    return codecs.lookup(name).name


def encoding_in(content: bytes) -> Encoding:
    """`content` must not end in the middle of a character."""
    from charset_normalizer import from_bytes

    offered = [*_BY_FIRST_NUL.get(content.find(b"\0", 0, 2), _USUAL), "utf_32", "latin_1"]
    found = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=99,
        cp_isolation=offered,
        preemptive_behaviour=False,
    ).best()
    assert found is not None  # any bytes are Latin-1
    name = codec_name(found.encoding)
    if name.startswith("utf"):
        return Encoding("utf-8-sig" if found.bom and name == "utf-8" else name)
    return assumed_encoding(name, content)


def assumed_encoding(name: str, content: bytes) -> Encoding:
    word = _FOREIGN_WORD.search(content.decode(name, "replace"))
    return Encoding(name, word[0] if word else None)


def encoding_of(path: Path, declared: str | None = None) -> Encoding:
    """The declared encoding, or that of the file's first part with more than ASCII in it."""
    with path.open("rb") as stream:
        found = encoding_in(first_non_ascii_block(blocks(stream)))
    if not declared or (codec_name(declared), found.name) == ("utf-8", "utf-8-sig"):
        return found
    return Encoding(codec_name(declared))


def blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """A file in pieces that end between two characters, whatever the encoding."""
    while block := bytearray(stream.read(_BLOCK_BYTES)):
        while (
            not block[-2:].isascii() and len(block) < 2 * _BLOCK_BYTES and (more := stream.read(4))
        ):
            block += more
        yield bytes(block)


def first_non_ascii_block(pieces: Iterable[bytes]) -> bytes:
    """The first block that is not ASCII. If all are ASCII, the last one."""
    piece = b""
    for piece in pieces:
        if not piece.isascii():
            break
    return piece


def read_text(path: Path) -> str:
    """A small text file, whatever its encoding and line ends."""
    return decode_text(path.read_bytes())


def decode_text(content: bytes) -> str:
    """The text of a whole file, with each line ending in LF."""
    return content.decode(encoding_in(content).name).replace("\r\n", "\n")

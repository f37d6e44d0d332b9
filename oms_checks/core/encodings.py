"""Work out how a text file is encoded."""

import codecs
import re
from pathlib import Path

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNMARKED = ((rb"(?:[\t-~]\0){4}", "utf-16-le"), (rb"(?:\0[\t-~]){4}", "utf-16-be"))


def marked_encoding(head: bytes) -> str | None:
    """The encoding that a byte order mark names, or the UTF-16 that the first letters betray."""
    guess = next((name for start, name in _UNMARKED if re.match(start, head)), None)
    return next((name for mark, name in _MARKS if head.startswith(mark)), guess)


def read_text(path: Path) -> str:
    """A small text file, whatever its line ends and byte order mark."""
    content = path.read_bytes()
    return content.decode(marked_encoding(content) or "utf-8").replace("\r\n", "\n")

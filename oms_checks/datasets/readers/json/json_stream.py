"""Read the one long list of a JSON file in pieces, so that the file is never in memory whole.

The list is the document itself, or a top-level member such as `features`. One pass finds where its
items end by counting brackets with NumPy; the pieces are then parsed by a real JSON parser, which
is what decides that the file is well formed.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from oms_checks.core import limits
from oms_checks.core.errors import DatasetUnreadable, LimitExceeded
from oms_checks.datasets.readers.text import utf8_chunks

_QUOTE, _OPEN, _CLOSE = 1, 2, 3
_CLASSES = bytes(
    {34: _QUOTE, 91: _OPEN, 123: _OPEN, 93: _CLOSE, 125: _CLOSE}.get(b, 0) for b in range(256)
)
_STEP = np.array([0, 0, 1, -1], np.int8)


@dataclass(frozen=True)
class JsonList:
    path: Path
    encoding: str
    cuts: list[int]  # offsets in the UTF-8 text: after `[`, after some items, and at `]`
    envelope: Any  # the document, with the list emptied

    def pieces(self) -> Iterator[bytes]:
        """JSON lists that together hold the items, in order."""
        chunks = utf8_chunks(self.path, self.encoding)
        held, position = b"", 0
        for index, (start, end) in enumerate(zip(self.cuts, self.cuts[1:], strict=False)):
            parts, size = [held], len(held)
            while position + size < end:
                parts.append(next(chunks, b""))
                size += len(parts[-1])
                if not parts[-1]:
                    raise DatasetUnreadable("it changed while it was being read")
            held = b"".join(parts)
            piece, held = held[start - position : end - position].strip(), held[end - position :]
            position = end
            if index and piece and not (piece.startswith(b",") and piece[1:]):
                raise DatasetUnreadable(f"its list is not valid JSON near byte {start:,}")
            yield b"[" + (piece[1:] if index else piece) + b"]"


def decode(text: bytes, kind: Any = Any) -> Any:
    """Parse JSON as `kind`. NaN and Infinity, which Python writes but JSON lacks, read as null."""
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        try:
            loose = json.loads(text, parse_constant=lambda _: None)
        except json.JSONDecodeError as error:
            raise DatasetUnreadable(f"it is not valid JSON: {error.msg}") from None
        return msgspec.json.decode(msgspec.json.encode(loose), type=kind)


def find_list(path: Path, member: str, encoding: str = "utf-8") -> JsonList:
    """Index the top-level list, or the one under `member`. With neither, `cuts` is empty."""
    opening = re.compile(rb'(^|"%b"\s*:)\s*$' % member.encode())
    outside = bytearray()
    cuts: list[int] = []
    level = 0  # the depth inside the list while we are in it, and -1 once it has ended
    for offset, chunk, places, depths, opens in _brackets(utf8_chunks(path, encoding)):
        kept = 0  # this much of the chunk has been dealt with
        if not level:
            for index in np.flatnonzero(opens & (depths <= 2)).tolist():
                place = int(places[index])
                outside += chunk[kept:place]
                kept = place
                if chunk[place] == ord("[") and opening.search(outside, max(0, len(outside) - 999)):
                    level, kept = int(depths[index]), place + 1
                    outside += b"["
                    cuts.append(offset + kept)
                    break
        if level > 0:
            later = ~opens & (places >= kept)
            ends = places[later & (depths < level)]
            kept = int(ends[0]) if len(ends) else len(chunk)
            items = places[later & (depths == level) & (places < kept)]
            cuts += (offset + 1 + items[:: -limits.BATCH_ROWS][::-1]).tolist()
            if len(ends):
                cuts.append(offset + kept)
                level = -1
        outside += chunk[kept:]
    if level > 0:
        raise DatasetUnreadable("it ends in the middle of a list, so it was cut short")
    return JsonList(path, encoding, cuts, decode(bytes(outside)))


def _brackets(chunks: Iterator[bytes]) -> Iterator[tuple[int, bytes, Any, Any, Any]]:
    """For each chunk: its offset, itself, and its brackets' places, depths after, and direction."""
    offset, depth, quotes = 0, 0, 0
    for chunk in chunks:
        while chunk.endswith(b"\\") and (more := next(chunks, b"")):
            chunk += more  # an escape must not be split from what it escapes
        plain = chunk.replace(b"\\\\", b"  ").replace(b'\\"', b"  ") if b"\\" in chunk else chunk
        classes = np.frombuffer(plain.translate(_CLASSES), np.uint8)
        places = np.flatnonzero(classes)
        classes = classes[places]
        quoted = (np.cumsum(classes == _QUOTE, dtype=np.int32) + quotes) & 1
        structural = (classes != _QUOTE) & (quoted == 0)
        depths = np.cumsum(_STEP[classes[structural]], dtype=np.int32) + depth
        if len(depths) and depths.max() > limits.JSON_DEPTH:
            raise LimitExceeded(f"it nests deeper than {limits.JSON_DEPTH} levels")
        yield offset, chunk, places[structural], depths, classes[structural] == _OPEN
        offset += len(chunk)
        depth = int(depths[-1]) if len(depths) else depth
        quotes = int(quoted[-1]) if len(quoted) else quotes

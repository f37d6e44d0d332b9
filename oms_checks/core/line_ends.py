"""Tell a file whose line ends were converted, as Git does on Windows, from one that was edited."""

import hashlib
import re
from pathlib import Path

from oms_checks.core.digests import CHUNK

ATTRIBUTES_FILE = ".gitattributes"
ATTRIBUTES = "# Digests are of exact bytes, so Git must not convert line ends here.\n* -text\n"
FIX = (
    f"Git's core.autocrlf does that: put the line `* -text` in the project's {ATTRIBUTES_FILE}, "
    "commit it, and check the files out again"
)


def are_kept_by_git(root: Path) -> bool:
    """Whether the folder's attributes turn the conversion off for all files."""
    path = root / ATTRIBUTES_FILE
    return path.is_file() and bool(re.search(rb"(?m)^\*\s+(-text|binary)\b", path.read_bytes()))


def differs_only_in_line_ends(path: Path, digest: str | None) -> bool:
    """Whether the file would have that digest if all its lines ended in LF, or all in CRLF."""
    as_lf, as_crlf = hashlib.sha256(), hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(CHUNK):
            if b"\0" in chunk:  # Git takes it for binary, and leaves it alone
                return False
            if chunk.endswith(b"\r"):
                chunk += stream.read(1)
            as_lf.update(lines := chunk.replace(b"\r\n", b"\n"))
            as_crlf.update(lines.replace(b"\n", b"\r\n"))
    return digest in (f"sha256:{as_lf.hexdigest()}", f"sha256:{as_crlf.hexdigest()}")

"""Find edits to a GeoPackage or SpatiaLite file that are still in the journal beside it.

SQLite, and so GDAL, reads them as part of the file. A digest or a copy of the file lacks them. The
layouts are those of SQLite's "Database File Format", sections 3 and 4.
"""

import struct
from pathlib import Path

from oms_checks.core.errors import FileInUse
from oms_checks.core.findings import Place

_LOG_HEADER, _FRAME_HEADER = struct.Struct(">I4xI4x8s8x"), struct.Struct(">II8s8x")
_LOG_MAGIC = (0x377F0682, 0x377F0683)
_ROLLBACK_MAGIC = bytes.fromhex("d9d505f920a163d7")


def unsaved_edits(path: Path) -> str | None:
    """Where the edits are that the file itself lacks, if there are any."""
    path = path.resolve()
    log, rollback = Path(f"{path}-wal"), Path(f"{path}-journal")
    if not path.is_file():
        return None
    if _is_plain_file(log) and _log_differs(log, path):
        return f"it has edits that are only in {log.name}"
    if _is_plain_file(rollback):
        with rollback.open("rb") as stream:
            if stream.read(len(_ROLLBACK_MAGIC)) == _ROLLBACK_MAGIC:
                return f"it is half written, and {rollback.name} holds what it was before"
    return None


def refuse_unsaved(path: Path, name: str) -> None:
    if found := unsaved_edits(path):
        raise FileInUse(f"{name} is in use: {found}", place=Place(name))


def _is_plain_file(path: Path) -> bool:
    try:
        return path.is_file() and not path.is_symlink()
    except OSError:  # the name is too long with its suffix
        return False


def _log_differs(log: Path, database: Path) -> bool:
    """Whether a committed page of the log is not in the file. A checkpoint leaves the log there."""
    with log.open("rb") as frames, database.open("rb") as pages:
        header = frames.read(_LOG_HEADER.size).ljust(_LOG_HEADER.size, b"\0")
        magic, page_size, salt = _LOG_HEADER.unpack(header)
        if magic not in _LOG_MAGIC or not 512 <= page_size <= 65_536:
            return False
        frame_size = _FRAME_HEADER.size + page_size
        committed, pending, page_count = dict[int, bool](), dict[int, bool](), 0
        while len(frame := frames.read(frame_size)) == frame_size:
            number, pages_after_commit, own_salt = _FRAME_HEADER.unpack_from(frame)
            if own_salt != salt or not number:  # left from before the log was started again
                break
            pages.seek((number - 1) * page_size)
            pending[number] = pages.read(page_size) != frame[_FRAME_HEADER.size :]
            if pages_after_commit:
                committed |= pending
                pending, page_count = {}, pages_after_commit
    return any(differs for number, differs in committed.items() if number <= page_count)

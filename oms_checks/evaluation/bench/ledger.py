"""The `oms-ledger/v1` file: JSON lines that are only ever added to.

Each line holds its own digest and that of the line before, so a changed, moved or missing line
shows. `ledger.head` holds the last digest, so lines cut from the end show too. Whoever can write
both files can forge both: publish the head with the report.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, Literal, cast, overload

from oms_checks.core.digests import bytes_digest
from oms_checks.core.errors import OmsError
from oms_checks.core.files import write_atomically
from oms_checks.core.findings import Record
from oms_checks.core.locks import file_lock
from oms_checks.core.records.bench import (
    Agreement,
    FrozenDesign,
    Judgement,
    Launch,
    LaunchEnd,
    LedgerKind,
    LedgerLine,
    TrialLine,
)
from oms_checks.core.text import listing, now

SCHEMA: Final = "oms-ledger/v1"


def digest_of(value: object) -> str:
    return bytes_digest(json.dumps(value, sort_keys=True, separators=(",", ":")).encode())


@overload
def of_kind(entries: list[LedgerLine], kind: Literal["design"]) -> list[FrozenDesign]: ...
@overload
def of_kind(entries: list[LedgerLine], kind: Literal["launch"]) -> list[Launch]: ...
@overload
def of_kind(entries: list[LedgerLine], kind: Literal["launch_end"]) -> list[LaunchEnd]: ...
@overload
def of_kind(entries: list[LedgerLine], kind: Literal["trial"]) -> list[TrialLine]: ...
@overload
def of_kind(entries: list[LedgerLine], kind: Literal["judgement"]) -> list[Judgement]: ...
@overload
def of_kind(entries: list[LedgerLine], kind: Literal["calibration"]) -> list[Agreement]: ...
def of_kind(entries: list[LedgerLine], kind: LedgerKind) -> list[Any]:
    return [entry for entry in entries if entry["kind"] == kind]


@dataclass(frozen=True)
class Ledger:
    path: Path

    @property
    def _head(self) -> Path:
        return self.path.with_suffix(".head")

    def examine(self) -> tuple[list[LedgerLine], list[str]]:
        """The lines that are whole, and what is wrong with the others or with their order."""
        head = self._head.read_text("utf-8", "replace").strip() if self._head.exists() else None
        content = self.path.read_bytes() if self.path.exists() else b""
        entries, faults, previous = [], list[str](), None
        lines = content.split(b"\n")[:-1]  # a last line with no line end was never added
        for number, line in enumerate(lines, 1):
            entry = _parse_line(line)
            if not entry:
                faults.append(f"ledger line {number} was changed")
            elif entry.get("schema") != SCHEMA:
                faults.append(f"ledger line {number} is of a later version, {entry.get('schema')}")
            elif previous != "unknown" and entry["previous"] != previous:
                faults.append(f"ledger line {number} does not follow the line before it")
            previous = entry["sha256"] if entry else "unknown"
            if entry:
                entries.append(entry)
        if entries[1:] and not head:
            faults.append(f"{self._head.name} is gone, so lines may have been cut from the end")
        if not faults and head and head not in [entry["sha256"] for entry in entries]:
            faults.append(f"the ledger's last lines, after line {len(entries)}, are gone")
        return entries, faults

    def read(self) -> list[LedgerLine]:
        entries, faults = self.examine()
        if faults:
            raise OmsError(listing(faults, most=3, separator="; "), fix=f"restore {self.path}")
        return entries

    @contextmanager
    def locked(self) -> Iterator[list[LedgerLine]]:
        """Its entries, which nobody else can add to during the block."""
        with file_lock(self.path.with_suffix(".lock")):
            yield self.read()

    def add(self, entries: list[LedgerLine], kind: LedgerKind, content: Record) -> Record:
        """`entries` are those that `locked` gave, and get the new one too."""
        previous = entries[-1]["sha256"] if entries else None
        line = {"schema": SCHEMA, "kind": kind, "at": now(), "previous": previous, **content}
        entry = json.loads(json.dumps(line, allow_nan=False))
        entry["sha256"] = digest_of(entry)
        with self.path.open("a+b") as stream:
            stream.seek(0)
            stream.truncate(stream.read().rfind(b"\n") + 1)  # what a kill left of a line
            stream.write(json.dumps(entry).encode() + b"\n")
            stream.flush()
            os.fsync(stream.fileno())
        write_atomically(self._head, f"{entry['sha256']}\n".encode())
        entries.append(entry)
        return cast(Record, dict(entry))

    def append(self, kind: LedgerKind, content: Record) -> Record:
        with self.locked() as entries:
            return self.add(entries, kind, content)


def _parse_line(line: bytes) -> LedgerLine | None:
    """The line's entry, or None if it does not match its own digest."""
    with suppress(ValueError, KeyError, AttributeError, RecursionError):
        entry = json.loads(line)
        rest = {name: value for name, value in entry.items() if name != "sha256"}
        if entry["sha256"] == digest_of(rest) and "previous" in entry:
            return cast(LedgerLine, entry)
    return None

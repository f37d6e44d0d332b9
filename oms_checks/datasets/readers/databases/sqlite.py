"""Query a stranger's SQLite file. It is opened as immutable, so no -wal or -shm file appears.

A view or a computed column is a program. Those of one file share an allowance of time, which is
enforced between rows: SQLite cannot stop a function in the middle of a call.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from oms_checks.core import limits
from oms_checks.core.errors import DatasetUnreadable, LimitExceeded, OmsError, UnsupportedFormat

_FIRST_ROWS = 256
_BATCH_BYTES = 32 * 2**20
_STEPS_BETWEEN_SIGNALS = 200_000
_NEEDS_AN_EXTENSION = ("no such function", "no such module", "unsafe use of")


def too_much() -> LimitExceeded:
    message = "a view or a computed column in it takes too long, or makes far more than it holds"
    return LimitExceeded(message, fix="save its rows as a table")


class Database:
    def __init__(self, path: Path) -> None:
        self.path, self.size = path, path.stat().st_size
        self._seconds_left = limits.VIEW_SECONDS + self.size / 2**20

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        """For a query about the file's layout, whose answer is short."""
        with self._connect() as connection, self._timed(connection):
            connection.row_factory = sqlite3.Row
            found = connection.execute(query, values).fetchmany(limits.COLUMNS + 1)
        if len(found) > limits.COLUMNS:
            raise too_much()
        return found

    def batches(self, query: str, *, computed: bool) -> Iterator[Sequence[Any]]:
        """Rows in batches, which are smaller where the rows are large."""
        with self._connect() as connection:
            with self._timed(connection, computed):
                cursor = connection.execute(query)
            while True:
                with self._timed(connection, computed):
                    rows = _batch(cursor)
                if not rows:
                    return
                yield rows

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?immutable=1"
        try:
            with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as connection:
                connection.execute("PRAGMA trusted_schema = OFF")
                connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(self.size + 2**16, 10**9))
                # Python handles a signal only while it runs code of its own.
                connection.set_progress_handler(lambda: False, _STEPS_BETWEEN_SIGNALS)
                yield connection
        except sqlite3.Error as error:
            raise self._ours(error) from error

    @contextmanager
    def _timed(self, connection: sqlite3.Connection, computed: bool = True) -> Iterator[None]:
        if not computed:
            yield
            return
        if self._seconds_left <= 0:
            raise too_much()
        started, alarm = time.monotonic(), threading.Timer(self._seconds_left, connection.interrupt)
        alarm.start()
        try:
            yield
        finally:
            alarm.cancel()
            alarm.join()
            self._seconds_left -= time.monotonic() - started

    def _ours(self, error: sqlite3.Error) -> OmsError | KeyboardInterrupt:
        name = getattr(error, "sqlite_errorname", None)
        if name == "SQLITE_INTERRUPT" and self._seconds_left > 0:
            return KeyboardInterrupt()  # SQLite dropped what a signal's handler had raised
        if name in ("SQLITE_INTERRUPT", "SQLITE_TOOBIG"):
            return too_much()
        if any(words in str(error) for words in _NEEDS_AN_EXTENSION):
            message = f"a view or table in it needs an extension of SQLite ({error})"
            return UnsupportedFormat(message, fix="save its rows as a plain table")
        return DatasetUnreadable(f"it is not a sound SQLite database: {error}")


def _batch(cursor: sqlite3.Cursor) -> list[Any]:
    rows = cursor.fetchmany(_FIRST_ROWS)
    size = sum(len(cell) if isinstance(cell, bytes | str) else 32 for row in rows for cell in row)
    room = min(limits.BATCH_ROWS, _BATCH_BYTES * len(rows) // max(size, 1)) - len(rows)
    return rows + cursor.fetchmany(room) if room > 0 else rows

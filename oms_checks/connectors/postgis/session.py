"""A read-only transaction with a deadline, and our own words for what can go wrong in it."""

import math
import selectors
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg
from psycopg import errors, pq
from psycopg.conninfo import conninfo_to_dict

from oms_checks.connectors.model import Clock, NameMissing, SourceError
from oms_checks.connectors.queries import query_rejected
from oms_checks.core.secrets import REDACTED

_CHUNK_BYTES = 8 * 2**20
_GRACE_S = 2  # for the server's own timeout to arrive, before we stop waiting for it
# A snapshot must not depend on how the role likes its values printed, nor a sum on which worker
# finishes first.
_BEGIN = """BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL DateStyle = ISO;
SET LOCAL TimeZone = 'UTC'; SET LOCAL IntervalStyle = iso_8601; SET LOCAL extra_float_digits = 3;
SET LOCAL standard_conforming_strings = on; SET LOCAL bytea_output = hex;
SET LOCAL synchronize_seqscans = off; SET LOCAL jit = off;
SET LOCAL max_parallel_workers_per_gather = 0"""
# libpq's own messages quote parts of the connection string, which can be parts of the password.
_CAUSES = {
    "password authentication failed": "the server refused the user name or the password",
    "no password supplied": "the server wants a password",
    "pg_hba.conf": "the server does not admit this user from this machine",
    "does not exist": "the database or the role does not exist",
    "permission denied": "this user may not use the database",
    "service": "the service is not defined in pg_service.conf",
    "refused": "no server is listening there",
    "no such file": "no server is listening there",
    "timeout": "the server did not answer in time",
    "host name": "the host's name is not known",
    "resolve host": "the host's name is not known",
    "ssl": "a secure connection could not be agreed",
    "the database system is": "the server is starting or stopping",
}


class DatabaseSession:
    def __init__(self, connection: "psycopg.Connection[Any]", clock: Clock) -> None:
        self.connection, self.clock = connection, clock
        self._pq, self.password = connection.pgconn, connection.info.password

    def rows(self, statement: str, *values: object) -> list[Sequence[Any]]:
        """Run one statement. The extended protocol makes the server refuse a second."""
        with self._statement():
            numbered = [str(value).encode() for value in values]
            self._pq.send_query_params(statement.encode(), numbered)
            result = self._result()
        adapter = psycopg.adapt.Transformer(self.connection)
        adapter.set_pgresult(result)
        return list(adapter.load_rows(0, result.ntuples, tuple))

    def describe(self, query: str) -> list[tuple[str, int, int]]:
        """Each column's name, type and modifier. The server parses the query, and runs nothing."""
        with self._statement():
            self._pq.send_prepare(b"", query.encode())
            self._result()
            self._pq.send_describe_prepared(b"")
            found = self._result()
        return [
            ((found.fname(n) or b"").decode(), found.ftype(n), found.fmod(n))
            for n in range(found.nfields)
        ]

    def copied(self, statement: str) -> Iterator[bytearray]:
        """What a COPY sends, in chunks of whole rows."""
        with self._statement():
            self._pq.send_query_params(statement.encode(), None)
            self._result()
            chunk, read = bytearray(), self._pq.get_copy_data
            while True:
                size, row = read(1)
                if size < 0:
                    break
                if not size:
                    self._wait()
                    continue
                chunk += row
                if len(chunk) >= _CHUNK_BYTES:
                    yield chunk
                    chunk = bytearray()
            self._result()
            if chunk:
                yield chunk

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Settings made in the block end with it."""
        self.rows("SAVEPOINT trial")
        yield
        self.rows("ROLLBACK TO trial")

    @contextmanager
    def _statement(self) -> Iterator[None]:
        try:
            self._pq.send_query(b"SET LOCAL statement_timeout = %d" % self.clock.milliseconds())
            self._result()
            yield
        except errors.QueryCanceled:
            raise self.clock.expired() from None
        except errors.ReadOnlySqlTransaction as error:
            raise query_rejected(
                f"it writes, which the server stopped ({self._message(error)})"
            ) from None
        except (errors.UndefinedTable, errors.UndefinedColumn) as error:
            raise NameMissing(f"the query failed: {self._message(error)}") from None
        except psycopg.Error as error:
            if not error.sqlstate or error.sqlstate.startswith(("08", "57P")):
                raise _unreachable("the connection was lost") from None
            raise SourceError("query_failed", f"the query failed: {self._message(error)}") from None

    def _result(self) -> Any:
        """Wait in Python, so that the deadline and Ctrl+C hold even if the server is silent."""
        while self._pq.flush():
            self._wait(selectors.EVENT_WRITE)
        last = None
        while not (last and last.status == pq.ExecStatus.COPY_OUT):
            while self._pq.is_busy():
                self._wait()
            if (result := self._pq.get_result()) is None:
                break
            if not (last and last.status == pq.ExecStatus.FATAL_ERROR):
                last = result
        if last and last.status == pq.ExecStatus.FATAL_ERROR:
            raise errors.error_from_result(last, "utf-8")
        return last

    def _wait(self, event: int = selectors.EVENT_READ) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._pq.socket, event)
            if not selector.select(self.clock.left() + _GRACE_S):
                raise self.clock.expired()
        self._pq.consume_input()

    def _message(self, error: psycopg.Error) -> str:
        text = error.diag.message_primary or type(error).__name__
        return text.replace(self.password, REDACTED) if self.password else text


@contextmanager
def open_session(secret: str, clock: Clock) -> Iterator[DatabaseSession]:
    try:
        given: dict[str, Any] = conninfo_to_dict(secret)
    except (psycopg.Error, UnicodeError):
        raise _unreachable(
            "the reference does not hold a PostgreSQL URL or connection string"
        ) from None
    given.setdefault("connect_timeout", math.ceil(clock.left()))
    given.setdefault("application_name", "oms-verify")
    given["client_encoding"] = "UTF8"
    try:
        connection = psycopg.connect(**given, autocommit=True)
    except (psycopg.Error, UnicodeError) as error:
        known = (cause for sign, cause in _CAUSES.items() if sign in str(error).lower())
        raise _unreachable(next(known, "the connection string or the server is at fault")) from None
    with closing(connection):  # without a COMMIT, so the server rolls back
        try:
            connection.execute(_BEGIN)
        except psycopg.Error:
            raise _unreachable("the server does not start a read-only transaction") from None
        try:
            yield DatabaseSession(connection, clock)
        finally:
            if connection.info.transaction_status == pq.TransactionStatus.ACTIVE:
                with suppress(psycopg.Error):
                    connection.cancel_safe(timeout=_GRACE_S)


def _unreachable(cause: str) -> SourceError:
    fix = "try the value of access.connection with psql"
    return SourceError("connection_failed", f"cannot connect to PostGIS: {cause}", fix=fix)

"""The instance's storage: SQLite in `DAGSTER_HOME`, or PostgreSQL if `OMS_POSTGRES_URL` is set.

The URL is read where it is used, so its password is in no file and no run's record.

Dagster opens a connection for each statement, and a project's checks make hundreds of them. That
takes longer than verifying the project, so both event logs here keep one connection open.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import sqlalchemy
from dagster._core.storage.event_log.sqlite import sqlite_event_log as sqlite
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage
from dagster._serdes import ConfigurableClassData


class Storage(DagsterSqliteStorage):
    """Named in `dagster.yaml`. It only chooses, and is never made itself."""

    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config_value(
        cls, inst_data: ConfigurableClassData, config_value: Mapping[str, Any]
    ) -> Any:
        if url := os.environ.get("OMS_POSTGRES_URL"):
            return _postgres(url.replace("postgres://", "postgresql://", 1), inst_data)
        storage = DagsterSqliteStorage(os.path.expanduser(os.environ["DAGSTER_HOME"]), inst_data)  # noqa: PTH111
        storage._event_log_storage = _SqliteEvents(storage._event_log_storage._base_dir)
        return storage


class _SqliteEvents(sqlite.SqliteEventLogStorage):
    """Only the index stays open. The UI follows a run by its file, which changes on closing."""

    def __init__(self, base_dir: str) -> None:
        self._engine = lru_cache(maxsize=8)(self._new_engine)  # each keeps its compiled statements
        super().__init__(base_dir)

    def _new_engine(self, shard: str) -> sqlalchemy.Engine:
        is_index = shard == sqlite.INDEX_SHARD_NAME
        return sqlalchemy.create_engine(
            self.conn_string_for_shard(shard),
            poolclass=sqlalchemy.QueuePool if is_index else sqlalchemy.NullPool,
            connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS, "check_same_thread": False},
        )

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        with self._db_lock:
            engine = self._engine(shard)
            if shard not in self._initialized_dbs:
                self._initdb(engine)
                self._initialized_dbs.add(shard)
            with engine.begin() as connection:
                yield connection

    def has_table(self, table_name: str) -> bool:
        return sqlalchemy.inspect(self._engine(sqlite.INDEX_SHARD_NAME)).has_table(table_name)

    def dispose(self) -> None:
        super().dispose()
        self._engine(sqlite.INDEX_SHARD_NAME).dispose()


def _postgres(url: str, inst_data: ConfigurableClassData) -> Any:
    from dagster_postgres import DagsterPostgresStorage, PostgresEventLogStorage

    class Events(PostgresEventLogStorage):
        def dispose(self) -> None:
            super().dispose()
            self._engine.dispose()

    storage = DagsterPostgresStorage(url, True, inst_data)
    events = storage._event_log_storage = Events(url, should_autocreate_tables=False)
    events._engine = sqlalchemy.create_engine(
        url, isolation_level="AUTOCOMMIT", pool_size=1, max_overflow=-1, pool_pre_ping=True
    )
    return storage

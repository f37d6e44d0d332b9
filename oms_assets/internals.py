"""Everything that we use of Dagster beyond its public API. No other module does that.

It is why `pyproject.toml` bounds Dagster's version. Raise that bound once the tests in
`tests/assets` pass with the new version.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import dagster as dg
import sqlalchemy
from dagster._core.execution.plan.objects import StepFailureData
from dagster._core.execution.retries import RetryMode
from dagster._core.storage.event_log.sqlite import sqlite_event_log as sqlite
from dagster._core.storage.sqlite import SQLITE_BUSY_TIMEOUT_SECONDS
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage
from dagster_shared.error import SerializableErrorInfo

SqliteStorage = DagsterSqliteStorage


def selection_matched_nothing(run: dg.DagsterRun) -> bool:
    """Given such a selection, Dagster's command line runs every asset."""
    has_no_selection = run.asset_selection is None and run.asset_check_selection is None
    return has_no_selection and run.job_name == "__ASSET_JOB" and bool(run.job_code_origin)


def assets_by_step(context: dg.AssetExecutionContext) -> dict[str, dg.AssetsDefinition]:
    """The definitions that a run executes, each cut down to what the run selected."""
    return {item.node_handle.name: item.assets_def for item in context.job_def.asset_layer.data}


def was_launched(run: dg.DagsterRun) -> bool:
    """By a web server or a daemon, and not from the command line."""
    return bool(run.remote_job_origin)


# Dagster opens a connection for each statement, and a project's checks make hundreds of them. That
# takes longer than verifying the project, so both event logs here keep one connection open.


def sqlite_storage(home: str, inst_data: Any) -> Any:
    storage = DagsterSqliteStorage(home, inst_data)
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


def postgres_storage(url: str, inst_data: Any) -> Any:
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


# dagster-celery's own executor waits for ever on a worker that was killed. Its loop lets us stand
# in for each task, which is how `oms_assets.workers` notices that.


def celery_executor(url: str, submit: Callable[..., Any]) -> dg.Executor:
    """`submit` gets the arguments of `submit_celery_task`, and returns what the loop waits on."""
    from dagster_celery.core_execution_loop import core_celery_execution_loop
    from dagster_celery.executor import CeleryExecutor

    class Executor(CeleryExecutor):  # type: ignore[misc]
        def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
            yield from core_celery_execution_loop(plan_context, execution_plan, submit)

    return Executor(RetryMode.DISABLED, broker=url, backend=url)


def submit_celery_task(*arguments: Any) -> Any:
    from dagster_celery.executor import _submit_task

    return _submit_task(*arguments)


def celery_application(url: str) -> Any:
    from dagster_celery.config import DEFAULT_CONFIG
    from dagster_celery.make_app import make_app
    from dagster_celery.tasks import create_task

    application = make_app({"broker": url, "backend": url})
    application.conf.update(DEFAULT_CONFIG)
    create_task(application)
    return application


def step_failure(plan_context: Any, step: Any, message: str) -> str:
    """The serialised event with which a worker would have said that the step failed."""
    error = SerializableErrorInfo(f"Failure: {message}", [], "Failure")
    failure = StepFailureData(error, user_failure_data=None)  # type: ignore[no-untyped-call]
    event = dg.DagsterEvent.step_failure_event(plan_context.for_step(step), failure)
    return dg.serialize_value(event)

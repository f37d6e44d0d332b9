"""The instance's storage: SQLite in `DAGSTER_HOME`, or PostgreSQL if `OMS_POSTGRES_URL` is set.

The URL is read where it is used, so its password is in no file and no run's record.
"""

import os
from collections.abc import Mapping
from typing import Any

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
            from dagster_postgres import DagsterPostgresStorage

            return DagsterPostgresStorage(
                url.replace("postgres://", "postgresql://", 1), True, inst_data
            )
        return DagsterSqliteStorage(os.path.expanduser(os.environ["DAGSTER_HOME"]), inst_data)  # noqa: PTH111

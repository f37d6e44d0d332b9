"""The instance's storage: SQLite in `DAGSTER_HOME`, or PostgreSQL if `OMS_POSTGRES_URL` is set.

The URL is read where it is used, so its password is in no file and no run's record.
"""

import os
from collections.abc import Mapping
from typing import Any

from oms_assets import internals


class Storage(internals.SqliteStorage):
    """Named in `dagster.yaml`. It only chooses, and is never made itself."""

    @classmethod
    def config_type(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Mapping[str, Any]) -> Any:
        if url := os.environ.get("OMS_POSTGRES_URL"):
            url = url.replace("postgres://", "postgresql://", 1)
            return internals.postgres_storage(url, inst_data)
        home = os.path.expanduser(os.environ["DAGSTER_HOME"])  # noqa: PTH111
        return internals.sqlite_storage(home, inst_data)

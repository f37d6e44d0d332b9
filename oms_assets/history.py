"""The `history` asset: every kept report, indexed in DuckDB."""

from collections.abc import Iterable, Iterator
from logging import Logger

import dagster as dg
import duckdb
from dagster_duckdb import DuckDBResource

from oms_assets.engines import Context
from oms_assets.resource import engine_settings
from oms_assets.settings import Settings
from oms_checks.core.arm import arm_tuple
from oms_checks.core.errors import OmsError, error_text
from oms_checks.core.findings import Json
from oms_checks.history import index

KEY = dg.AssetKey("history")


def resource(settings: Settings) -> DuckDBResource:
    path = settings.reports / index.DATABASE
    return DuckDBResource(database=str(path), connection_config=index.CONFIG)


def update(settings: Settings, database: DuckDBResource, log: Logger) -> Json | None:
    """The index's metadata, or None if it cannot be written now. That fails no run."""
    try:
        with index.open_updated_index(settings.reports, database.get_connection) as connection:
            query = "SELECT count(*), count(DISTINCT project) FROM reports"
            [(reports, projects)] = connection.execute(query).fetchall()
            columns = connection.execute("SELECT column_name, column_type FROM (DESCRIBE reports)")
            schema = dg.TableSchema([dg.TableColumn(*column) for column in columns.fetchall()])
    except (OmsError, OSError, duckdb.Error) as error:
        log.warning(f"the history index was not updated: {error_text(error)}")
        return None
    return {
        "path": dg.MetadataValue.path(database.database),
        "projects": projects,
        "dagster/row_count": reports,
        "dagster/column_schema": schema,
    }


def _with_arm(settings: Settings, facts: Json) -> Json:
    arm = arm_tuple(engine_settings(settings.resource).arm_file)
    return facts | {"arm": dg.MetadataValue.json(arm)}


def after_report(settings: Settings, context: Context, has_failed: bool) -> None:
    """One failed verdict makes Dagster skip `history`, so each report is indexed at once."""
    if (facts := update(settings, resource(settings), context.log)) and has_failed:
        context.log_event(dg.AssetMaterialization(KEY, metadata=_with_arm(settings, facts)))


def history_asset(reports: Iterable[dg.AssetKey], settings: Settings) -> dg.AssetsDefinition:
    @dg.asset(
        key=KEY,
        deps=list(reports),
        group_name="all_projects",
        kinds={"duckdb"},
        output_required=False,
        description="An index of every kept report. It is rebuilt from them if it is lost.",
    )
    def history(
        context: dg.AssetExecutionContext, duckdb: DuckDBResource
    ) -> Iterator[dg.MaterializeResult[None]]:
        if facts := update(settings, duckdb, context.log):
            yield dg.MaterializeResult(metadata=_with_arm(settings, facts))

    return history

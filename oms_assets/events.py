"""Turn the engine's messages into Dagster's events.

Dagster knows only passed or not. `failed` is an error, while `warning` and `not_testable` are
warnings, so nothing that was not established shows green.
"""

from collections.abc import Callable
from typing import Any

import dagster as dg

from oms_assets.graph import Graph
from oms_checks.core.findings import Json
from oms_checks.core.status import Status
from oms_checks.job.messages import AssetCheckMessage, AssetResult, Metadata
from oms_checks.job.outline import Asset

_DATA_VERSION = "dagster/data_version"


def _table(value: Json) -> dg.MetadataValue[Any]:
    schema = dg.TableSchema([dg.TableColumn(**column) for column in value["schema"]])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in value["records"]], schema)


def _columns(value: Json) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(**column) for column in value["columns"]])


_BY_TYPE: dict[str, Callable[[Any], Any]] = {
    "md": dg.MetadataValue.md,
    "json": dg.MetadataValue.json,
    "path": dg.MetadataValue.path,
    "url": dg.MetadataValue.url,
    "table": _table,
    "table_schema": _columns,
}


def metadata_values(metadata: Metadata) -> dict[str, Any]:
    return {
        name: _BY_TYPE[value["type"]](value["raw_value"]) if isinstance(value, dict) else value
        for name, value in metadata.items()
    }


def observation(graph: Graph, seen: AssetResult) -> dg.AssetObservation:
    metadata, tags = metadata_values(seen.metadata), {_DATA_VERSION: seen.version or ""}
    return dg.AssetObservation(graph.key(seen.asset), metadata=metadata, tags=tags)


def materialisation(
    graph: Graph, made: AssetResult, more: Json, *, is_selected: bool
) -> dg.MaterializeResult[None] | dg.AssetMaterialization:
    """Dagster takes a result only for an asset that the run selected, and an event for any."""
    key, metadata, tags = graph.key(made.asset), metadata_values(made.metadata) | more, {}
    if made.column_lineage:
        metadata["dagster/column_lineage"] = dg.TableColumnLineage(
            {
                name: [dg.TableColumnDep(graph.key(asset), column) for asset, column in origins]
                for name, origins in made.column_lineage.items()
            }
        )
    if made.asset.kind == "snapshot" and made.version:
        # Dagster looked the source up before this step began, so it would call us stale.
        source = graph.key(Asset("source", made.asset.name)).to_user_string()
        tags[f"dagster/input_data_version/{source}"] = made.version
    if not is_selected:
        if made.version:
            tags[_DATA_VERSION] = made.version
        return dg.AssetMaterialization(key, metadata=metadata, tags=tags)
    version = dg.DataVersion(made.version) if made.version else None
    return dg.MaterializeResult(asset_key=key, data_version=version, metadata=metadata, tags=tags)


def evaluation(
    graph: Graph, result: AssetCheckMessage, *, is_selected: bool
) -> dg.AssetCheckResult | dg.AssetCheckEvaluation:
    severity = dg.AssetCheckSeverity
    kind = dg.AssetCheckResult if is_selected else dg.AssetCheckEvaluation
    return kind(
        asset_key=graph.key(result.check.asset),
        check_name=result.check.name,
        passed=result.status == Status.PASSED,
        severity=severity.ERROR if result.status == Status.FAILED else severity.WARN,
        description=result.description,
        metadata=metadata_values(result.metadata),
    )

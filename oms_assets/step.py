"""One project's share of a run: have its work done, and tell Dagster what was found."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from oms_assets import history, results
from oms_assets.discovery import Found
from oms_assets.extraction import Extracted
from oms_assets.keeping import done_apart
from oms_assets.settings import Settings
from oms_assets.translator import Graph
from oms_assets.work import Order, carry_out
from oms_checks.core.findings import Json
from oms_checks.render.text import counts_text


def events(
    context: dg.AssetExecutionContext,
    found: Found,
    settings: Settings,
    database: DuckDBResource,
    extracted: Extracted,
) -> Iterator[Any]:
    graph, checks = Graph(found.name, None), context.selected_asset_check_keys
    order = Order(
        replace(found, project=None),
        settings,
        context.run.run_id,
        frozenset(context.selected_asset_keys),
        frozenset(checks),
        _may_run_code(context, found, settings),
    )
    owes_report = graph.report in order.assets
    done = done_apart(partial(carry_out, order), settings, found, order.run_id, owes_report)
    if graph.report in done.materialised:
        _announce(context, found, done.report, settings, database)
    for source, seen in done.observed.items():
        tags = {"dagster/data_version": seen.version or ""}
        context.log_event(dg.AssetObservation(source, metadata=seen.facts, tags=tags))
    arm = dg.MetadataValue.json(settings.arm())
    for asset, made in done.materialised.items():
        yield dg.MaterializeResult(
            asset_key=asset,
            data_version=dg.DataVersion(made.version) if made.version else None,
            metadata={**made.facts, **extracted.facts.get(asset, {}), "arm": arm},
            tags=made.tags,
        )
    for key in sorted(checks - {graph.verdict}):
        yield results.check_result(key, done.records.get(key, results.unplanned(done.crashed)))
    if graph.verdict in checks:
        yield results.verdict(graph.verdict, done.report)
    if faults := [*extracted.faults, *done.faults]:
        raise dg.Failure("; ".join(dict.fromkeys(faults)))


def _may_run_code(context: dg.AssetExecutionContext, found: Found, settings: Settings) -> bool:
    """A sensor chose its assets by name, and by now a name may mean another folder."""
    is_automatic = bool({"dagster/sensor_name", "dagster/schedule_name"} & {*context.run.tags})
    return not is_automatic or settings.may_run_code(found.manifest_path)


def _announce(
    context: dg.AssetExecutionContext,
    found: Found,
    report: Json,
    settings: Settings,
    database: DuckDBResource,
) -> None:
    context.log.info(f"{found.name}: {report['status']} ({counts_text(report['counts'])})")
    # One failed verdict makes Dagster skip `history`, so each report is indexed here too.
    indexed = history.update(settings, database, context.log)
    if indexed and report["counts"]["failed"]:
        context.log_event(dg.AssetMaterialization(history.KEY, metadata=indexed))

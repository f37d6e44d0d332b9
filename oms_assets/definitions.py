"""All definitions. Each project is two ops: one observes its sources, and one verifies it."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import click
import dagster as dg
from dagster_duckdb import DuckDBResource

from oms_assets import history, step
from oms_assets.automation import automation
from oms_assets.automation.jobs import Jobs
from oms_assets.console import brief_logger
from oms_assets.discovery import Found, discover, reopen
from oms_assets.extraction import Extractions, extract
from oms_assets.keeping import keep_loss
from oms_assets.metadata import source_observation
from oms_assets.settings import Settings
from oms_assets.translator import Graph
from oms_checks.core.errors import OmsError
from oms_checks.project.folder import Project


def all_definitions() -> dg.Definitions:
    try:
        settings = Settings.from_environment()
        settings.arm()  # a bad arm record should stop the job before any work is done
    except OmsError as error:
        raise click.ClickException(error.one_line()) from None
    projects = discover(settings)
    graphs = {
        x.manifest_path: Graph(x.name, x.project, settings.always_requested) for x in projects
    }
    assets = [
        item
        for found in projects
        for item in _project_definitions(found, graphs[found.manifest_path], settings)
    ]
    executor = dg.in_process_executor
    if settings.on_workers:
        from oms_assets import workers

        executor = workers.executor(
            settings.worker_wait_s,
            settings.worker_lease_s,
            partial(_report_loss, projects, settings),
        )
    return dg.Definitions.merge(
        dg.Definitions(
            assets=[*assets, history.history_asset((g.report for g in graphs.values()), settings)],
            resources={"duckdb": history.resource(settings)},
            executor=executor,
            loggers={"brief": brief_logger},
        ),
        automation(Jobs(graphs, settings)),
    )


def _report_loss(
    projects: list[Found], settings: Settings, step_key: str, run_id: str, cause: str
) -> None:
    for found in (found for found in projects if step_key == f"verify_{found.name}"):
        keep_loss(settings, found, run_id, cause)


def _project_definitions(
    found: Found, graph: Graph, settings: Settings
) -> list[dg.AssetsDefinition]:
    @dg.multi_asset(
        name=f"verify_{found.name}",
        specs=graph.asset_specs(),
        check_specs=graph.check_specs(),
        can_subset=True,
    )
    def verify(
        context: dg.AssetExecutionContext, config: Extractions, duckdb: DuckDBResource
    ) -> Iterator[Any]:
        _refuse_empty_selection(context)
        extracted = extract(context, found, graph, config)
        yield from step.events(context, found, settings, duckdb, extracted)

    def observe(context: dg.AssetExecutionContext) -> Iterator[Any]:
        _refuse_empty_selection(context)
        if not isinstance(project := reopen(found), Project):
            return
        for key, asset in Graph(found.name, project).sources.items():
            if asset in context.selected_asset_keys:
                version, metadata = source_observation(project, key)
                yield dg.ObserveResult(asset_key=asset, data_version=version, metadata=metadata)

    if not graph.sources:
        return [verify]
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        sources = dg.multi_observable_source_asset(
            name=f"observe_{found.name}", specs=graph.source_specs(), can_subset=True
        )(observe)
    return [sources, verify]


def _refuse_empty_selection(context: dg.AssetExecutionContext) -> None:
    """Given a selection that matches nothing, Dagster's command line runs every asset."""
    run = context.run
    everything = run.asset_selection is None and run.asset_check_selection is None
    if everything and run.job_name == "__ASSET_JOB" and run.job_code_origin:
        raise dg.Failure(
            "the selection matches no asset; list them with `dagster asset list -m oms_assets`",
            allow_retries=False,
        )

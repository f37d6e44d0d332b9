"""Our own code location: every project that the `OMS_…` settings name, and their automation."""

from functools import partial

import click
import dagster as dg

from oms_assets import history
from oms_assets.assets import RESOURCE_KEY, ProjectAssets, load_graphs, step_name
from oms_assets.automation import automation
from oms_assets.automation.jobs import Jobs
from oms_assets.console import brief_logger
from oms_assets.graph import Graph
from oms_assets.settings import Settings
from oms_assets.translator import OmsTranslator
from oms_checks.core.errors import OmsError
from oms_checks.job.keeping import keep_loss
from oms_checks.job.outline import REPORT


def all_definitions() -> dg.Definitions:
    try:
        settings = Settings.from_environment()
    except OmsError as error:
        raise click.ClickException(error.one_line()) from None
    graphs = load_graphs(settings.projects, settings.resource, OmsTranslator())
    after_report = partial(history.after_report, settings)
    assets = ProjectAssets(graphs, after_report=after_report, works_ahead=not settings.on_workers)
    reports = [graph.key(REPORT) for graph in graphs]
    return dg.Definitions.merge(
        dg.Definitions(
            assets=[*assets.definitions(), history.history_asset(reports, settings)],
            resources={"duckdb": history.resource(settings), RESOURCE_KEY: settings.resource},
            executor=_executor(graphs, settings),
            loggers={"brief": brief_logger},
        ),
        automation(Jobs({graph.manifest: graph for graph in graphs}, settings)),
    )


def _executor(graphs: list[Graph], settings: Settings) -> dg.ExecutorDefinition:
    if not settings.on_workers:
        return dg.in_process_executor
    from oms_assets import workers

    def report_loss(step_key: str, run_id: str, cause: str) -> None:
        for graph in (graph for graph in graphs if step_key == step_name(graph)):
            keep_loss(settings.reports, graph.name, graph.manifest, run_id, cause)

    return workers.executor(settings.worker_wait_s, settings.worker_lease_s, report_loss)

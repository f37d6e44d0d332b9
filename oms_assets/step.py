"""One project's share of a run: have the engine do it, and tell Dagster what was found."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import dagster as dg

from oms_assets import events
from oms_assets.engines import Context
from oms_assets.extraction import Extracted
from oms_assets.graph import Graph
from oms_assets.resource import OmsVerifyResource, engine_settings, engines_of, may_run_unattended
from oms_checks.core.errors import OmsError
from oms_checks.history.kept import has_reported
from oms_checks.job.keeping import keep_loss
from oms_checks.job.messages import AssetCheckMessage, AssetResult, Finished, Lost, RunRequest
from oms_checks.job.outline import REPORT, RERUN, VERDICT, Asset

AfterReport = Callable[[Context, bool], None]  # it is told whether the verdict failed
_AUTOMATIC = {"dagster/sensor_name", "dagster/schedule_name", "dagster/auto_materialize"}


def request_for(
    context: Context, oms: OmsVerifyResource, graph: Graph, selected: dg.AssetsDefinition | None
) -> RunRequest:
    """A rerun brings with it the snapshots that it reads, and the report that it changes.

    `selected` is the project's definition, cut down to what the run selected. A project that
    Dagster has not loaded has none.
    """
    keys, check_keys = (selected.keys, selected.check_keys) if selected else ((), ())
    chosen = [asset for asset in graph.outline.assets if graph.key(asset) in keys]
    # A sensor chose its assets by name, and by now a name may mean another folder.
    is_automatic = not _AUTOMATIC.isdisjoint(context.run.tags)
    may_rerun = not is_automatic or may_run_unattended(oms, graph.manifest)
    return RunRequest(
        settings=engine_settings(oms),
        name=graph.name,
        manifest=graph.manifest,
        run_id=context.run.run_id,
        rerun=RERUN in chosen and may_rerun,
        everything=RERUN in chosen or set(chosen) == set(graph.outline.assets) - {RERUN},
        assets=chosen,
        checks=[check for key, check in graph.checks.items() if key in check_keys],
    )


def verify_project(
    context: Context,
    oms: OmsVerifyResource,
    graph: Graph,
    request: RunRequest,
    extracted: Extracted,
    after_report: AfterReport | None,
) -> Iterator[Any]:
    """Whatever the engine did is recorded, also if the run did not select it."""
    if RERUN in request.assets and not request.rerun:
        context.log.warning(f"{graph.name} is not rerun: its folder may not run code unattended")
    made: set[Asset] = set()
    finished = None
    for message in engines_of(oms).messages(context, request):
        if isinstance(message, AssetResult) and message.asset not in made:  # after a crash, twice
            made.add(message.asset)
            yield _asset_event(graph, request, message, extracted)
        elif isinstance(message, AssetCheckMessage):
            yield events.evaluation(graph, message, is_selected=message.check in request.checks)
        elif isinstance(message, Finished):
            finished = message
        elif isinstance(message, Lost) and not finished:
            raise _lost_failure(request, message.cause, message.fix)
    if not finished:
        raise _lost_failure(request, "its process gave no result", "see the run's stderr")
    if REPORT in made:
        context.log.info(f"{graph.name}: {finished.summary}")
        if after_report:
            after_report(context, finished.has_failed)
    faults = [*extracted.faults, *finished.faults]
    if finished.has_failed and VERDICT not in request.checks:
        faults.insert(0, f"{graph.name} {finished.summary}")  # no blocking check will say so
    if faults:
        raise dg.Failure("; ".join(dict.fromkeys(faults)))


def _asset_event(graph: Graph, request: RunRequest, made: AssetResult, extracted: Extracted) -> Any:
    if made.asset.kind == "source":
        return events.observation(graph, made)
    more = extracted.facts.get(made.asset, {})
    return events.materialisation(graph, made, more, is_selected=made.asset in request.assets)


def _lost_failure(request: RunRequest, cause: str, fix: str | None) -> dg.Failure:
    reports, name, run_id = request.settings.reports, request.name, request.run_id
    owes_report = request.everything or REPORT in request.assets
    if owes_report and not has_reported(reports, run_id, name):
        with suppress(OSError):
            keep_loss(reports, name, request.manifest, run_id, cause)
    return dg.Failure(f"{name} was not finished: {OmsError(cause, fix=fix).one_line()}")

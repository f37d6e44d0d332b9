"""Each project is two ops: one observes its sources, and one verifies it."""

import warnings
from collections.abc import Iterator
from typing import Any

import dagster as dg

from oms_assets.discovery import Found
from oms_assets.metadata import source_observation
from oms_assets.settings import Settings
from oms_assets.step import Step, reopen
from oms_assets.translator import Graph


def project_definitions(found: Found, settings: Settings) -> list[dg.AssetsDefinition]:
    graph = Graph(found.name, found.project, settings.always_requested)

    @dg.multi_asset(
        name=f"verify_{found.name}",
        specs=graph.asset_specs(),
        check_specs=graph.check_specs(),
        can_subset=True,
    )
    def verify(context: dg.AssetExecutionContext) -> Iterator[Any]:
        _refuse_empty_selection(context)
        yield from Step(context, found, settings).events()

    def observe(context: dg.AssetExecutionContext) -> Iterator[Any]:
        _refuse_empty_selection(context)
        project, _ = reopen(found)
        for key, asset in Graph(found.name, project).sources.items():
            if project and asset in context.selected_asset_keys:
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

"""The assets of some projects. Each project is two ops: one observes its sources, one verifies."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import dagster as dg

from oms_assets import internals
from oms_assets.environment import absolute
from oms_assets.events import metadata_values
from oms_assets.extraction import Extractions, extract
from oms_assets.graph import Graph
from oms_assets.resource import OmsVerifyResource, engine_settings, engines_of
from oms_assets.step import AfterReport, request_for, verify_project
from oms_assets.translator import OmsTranslator
from oms_checks.job.discovery import discover, reopen
from oms_checks.job.metadata import source_observation
from oms_checks.project.folder import Project

RESOURCE_KEY = "oms"


def build_oms_definitions(
    projects: Sequence[str | PathLike[str]],
    resource: OmsVerifyResource | None = None,
    translator: OmsTranslator | None = None,
    *,
    resource_key: str = RESOURCE_KEY,
) -> dg.Definitions:
    """The assets and asset checks of the projects in these folders, and their resource.

    An asset that depends on a project's `report` does not run after a failed verdict.
    """
    resource = resource or OmsVerifyResource()
    graphs = load_graphs(projects, resource, translator or OmsTranslator())
    assets = ProjectAssets(graphs, resource_key).definitions()
    return dg.Definitions(assets=assets, resources={resource_key: resource})


def load_graphs(
    projects: Iterable[str | PathLike[str]], resource: OmsVerifyResource, translator: OmsTranslator
) -> list[Graph]:
    with resource.process_config_and_initialize_cm() as resolved:  # a field may be a `dg.EnvVar`
        settings = engine_settings(resolved)
    found = discover([absolute(str(folder)) for folder in projects], settings.reports)
    return [Graph(item, translator, settings.always_requested) for item in found]


@dataclass(frozen=True)
class ProjectAssets:
    graphs: list[Graph]
    resource_key: str = RESOURCE_KEY
    after_report: AfterReport | None = None
    works_ahead: bool = False  # only right if all of a run's steps share one process

    def definitions(self) -> list[dg.AssetsDefinition]:
        observers = [_observer(graph) for graph in self.graphs if graph.outline.sources]
        return [*observers, *map(self._verifier, self.graphs)]

    def _verifier(self, graph: Graph) -> dg.AssetsDefinition:
        @dg.multi_asset(
            name=step_name(graph),
            specs=graph.asset_specs(),
            check_specs=graph.check_specs(),
            required_resource_keys={self.resource_key},
            can_subset=True,
        )
        def verify(context: dg.AssetExecutionContext, config: Extractions) -> Iterator[Any]:
            _refuse_empty_selection(context)
            oms = getattr(context.resources, self.resource_key)
            extracted = extract(context, graph, config)
            request = request_for(context, oms, graph, context.assets_def)
            if self.works_ahead:
                engines_of(oms).submit(request)
                self._submit_later_steps(context, oms)
            yield from verify_project(context, oms, graph, request, extracted, self.after_report)

        return verify

    def _submit_later_steps(
        self, context: dg.AssetExecutionContext, oms: OmsVerifyResource
    ) -> None:
        """Dagster runs our steps one by one, so the engine starts on theirs before their turn.

        Not if a step has a config, which may have it take a new snapshot first.
        """
        run, engines = context.run, engines_of(oms)
        if run.run_config.get("ops") or engines.has_answered:
            return
        steps, in_run = run.step_keys_to_execute, internals.assets_by_step(context)
        for graph in sorted(self.graphs, key=step_name):
            name = step_name(graph)
            if name in in_run and (steps is None or name in steps):
                engines.submit(request_for(context, oms, graph, in_run[name]))


def step_name(graph: Graph) -> str:
    return f"verify_{graph.name}"


def _observer(graph: Graph) -> dg.AssetsDefinition:
    def observe(context: dg.AssetExecutionContext) -> Iterator[Any]:
        _refuse_empty_selection(context)
        if not isinstance(project := reopen(graph.manifest), Project):
            return
        for key, asset in graph.outline.sources.items():
            if graph.key(asset) in context.selected_asset_keys and key in project.document.sources:
                version, metadata = source_observation(project, key)
                yield dg.ObserveResult(
                    asset_key=graph.key(asset),
                    data_version=dg.DataVersion(version),
                    metadata=metadata_values(metadata),
                )

    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        observer: dg.AssetsDefinition = dg.multi_observable_source_asset(
            name=f"observe_{graph.name}", specs=graph.source_specs(), can_subset=True
        )(observe)
    return observer


def _refuse_empty_selection(context: dg.AssetExecutionContext) -> None:
    if internals.selection_matched_nothing(context.run):
        raise dg.Failure(
            "the selection matches no asset; list them with `dagster asset list -m oms_assets`",
            allow_retries=False,
        )

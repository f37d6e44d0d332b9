"""The jobs that sensors and the schedule launch, and the requests that launch them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import dagster as dg

from oms_assets import history
from oms_assets.assets import RESOURCE_KEY
from oms_assets.extraction import Extracted
from oms_assets.graph import Graph
from oms_assets.settings import Settings
from oms_assets.step import request_for, verify_project
from oms_checks.job import standing
from oms_checks.job.discovery import DiscoveredProject
from oms_checks.job.outline import RERUN

_OP = "report_on_new_project"


class Unlisted(dg.Config):
    manifest: str


class Jobs:
    """`graphs` are the projects as they were loaded, by their manifests."""

    def __init__(self, graphs: dict[Path, Graph], settings: Settings) -> None:
        self.graphs, self.settings = graphs, settings
        self.verify = dg.define_asset_job(
            "verify", description="Verify the selected projects.", config={"loggers": {"brief": {}}}
        )
        self.new_project = _new_project_job(settings)

    def request(
        self, path: Path, key: str | None = None, *, run_code: bool = True
    ) -> dg.RunRequest:
        """Without a rerun, the checks that need one are left out, so Dagster shows them as not run.

        The rerun's own are selected if it was run before, so that a result that has lapsed is gone.
        """
        graph, outline = self.graphs[path], self.graphs[path].outline
        reruns = run_code and self.settings.may_run_code(path)
        was_rerun = (self.settings.reports / graph.name / standing.FILE).exists()
        assets = [graph.key(asset) for asset in outline.assets if reruns or asset != RERUN]
        checks = [
            key
            for key, check in graph.checks.items()
            if reruns or not outline.runs_code(check) or (was_rerun and check.asset == RERUN)
        ]
        return dg.RunRequest(
            key,
            tags={"oms/project": graph.name},
            job_name=self.verify.name,
            asset_selection=[*sorted(assets), history.KEY],
            asset_check_keys=checks,
        )

    def request_unlisted(self, found: DiscoveredProject, key: str) -> dg.RunRequest:
        config = dg.RunConfig({_OP: Unlisted(manifest=str(found.manifest_path))})
        tags = {"oms/project": found.name}
        return dg.RunRequest(key, config, tags=tags, job_name=self.new_project.name)


def _new_project_job(settings: Settings) -> dg.JobDefinition:
    @dg.op(name=_OP, required_resource_keys={RESOURCE_KEY}, out={})
    def report(context: dg.OpExecutionContext, config: Unlisted) -> Iterator[Any]:
        """Its events wait under the project's asset keys until the definitions have those."""
        oms = getattr(context.resources, RESOURCE_KEY)
        for found in (x for x in settings.discover() if str(x.manifest_path) == config.manifest):
            graph = settings.graph_of(found)
            request = request_for(context, oms, graph, None)
            rerun = bool(found.project) and settings.may_run_code(graph.manifest)
            request = request.model_copy(update={"everything": True, "rerun": rerun})
            after_report = partial(history.after_report, settings)
            yield from verify_project(context, oms, graph, request, Extracted(), after_report)

    @dg.job(description="Verify a project that is new, or whose assets or checks have changed.")
    def new_project() -> None:
        report()

    return new_project

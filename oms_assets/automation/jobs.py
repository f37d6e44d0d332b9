"""The jobs that sensors and the schedule launch, and the requests that launch them."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import dagster as dg
from dagster_duckdb import DuckDBResource

from oms_assets import history
from oms_assets.discovery import Found, discover, reopen
from oms_assets.keeping import done_apart, keep_report
from oms_assets.settings import Settings
from oms_assets.translator import Graph
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.verify.report import unreadable_report
from oms_checks.verify.verification import verify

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
        graph = self.graphs[path]
        skipped = set() if run_code and self.settings.may_run_code(path) else {graph.rerun}
        return dg.RunRequest(
            key,
            tags={"oms/project": graph.name},
            job_name=self.verify.name,
            asset_selection=[*sorted(graph.assets - skipped), history.KEY],
        )

    def request_unlisted(self, path: Path, key: str) -> dg.RunRequest:
        config = dg.RunConfig({_OP: Unlisted(manifest=str(path))})
        return dg.RunRequest(key, config, job_name=self.new_project.name)


def _report(found: Found, settings: Settings, run_id: str) -> Json:
    opened = reopen(found)
    if isinstance(opened, OmsError):
        project, record = None, unreadable_report(found.manifest_path, opened)
    else:
        project, record = opened, verify(opened, settings.options(found.name, frozenset()))
    keep_report(settings, found.name, run_id, project, record)
    return record


def _new_project_job(settings: Settings) -> dg.JobDefinition:
    @dg.op(name=_OP)
    def report(context: dg.OpExecutionContext, config: Unlisted, duckdb: DuckDBResource) -> None:
        for found in (x for x in discover(settings) if str(x.manifest_path) == config.manifest):
            run_id = context.run.run_id
            work = partial(_report, replace(found, project=None), settings, run_id)
            record = done_apart(work, settings, found, run_id)
            history.update(settings, duckdb, context.log)
            if record["counts"]["failed"]:
                raise dg.Failure(f"{found.name} failed; reload the definitions to see its assets")

    @dg.job(description="Verify a project whose assets the loaded definitions do not have yet.")
    def new_project() -> None:
        report()

    return new_project

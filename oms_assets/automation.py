"""Sensors and the schedule. None runs a project's code unless `OMS_RUN_CODE` covers its folder."""

import json
import os
import threading
import time
import urllib.request
import warnings
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import dagster as dg
from dagster_duckdb import DuckDBResource

from oms_assets import history
from oms_assets.discovery import Found, discover, manifests
from oms_assets.keeping import keep_report
from oms_assets.settings import Settings
from oms_assets.step import reopen
from oms_assets.translator import Graph
from oms_assets.watching import Watched, fingerprint
from oms_checks.core.findings import Json
from oms_checks.project.folder import Project
from oms_checks.project.pins import days_left, is_expiring
from oms_checks.verify.report import unreadable_report
from oms_checks.verify.verification import verify

# Dagster warns of its own call when it binds a sensor to an asset job.
warnings.filterwarnings("ignore", "Parameter `owners` of initializer", dg.BetaWarning)

RUNNING = dg.DefaultSensorStatus.RUNNING
_RELOAD_S = 90  # the daemon's own reload comes every minute
_RELOAD = json.dumps({"query": "mutation { reloadWorkspace { __typename } }"}).encode()


class Unlisted(dg.Config):
    manifest: str


def automation(graphs: dict[Path, Graph], settings: Settings) -> dg.Definitions:
    """`graphs` are the projects as they were loaded, by their manifests."""
    job = dg.define_asset_job(
        "verify", description="Verify the selected projects.", config={"loggers": {"brief": {}}}
    )

    def request(path: Path, key: str | None = None, *, run_code: bool = True) -> dg.RunRequest:
        graph = graphs[path]
        skipped = [] if run_code and settings.may_run_code(path) else [graph.rerun]
        keys = [spec.key for spec in graph.asset_specs() if spec.key not in skipped]
        return dg.RunRequest(
            key,
            tags={"oms/project": graph.name},
            job_name=job.name,
            asset_selection=[*keys, history.KEY],
        )

    @dg.op
    def report_on_new_project(
        context: dg.OpExecutionContext, config: Unlisted, duckdb: DuckDBResource
    ) -> None:
        found = next(x for x in discover(settings) if str(x.manifest_path) == config.manifest)
        project = reopen(found)
        if isinstance(project, Project):
            report = verify(project, settings.options(found.name, frozenset()))
        else:
            report = unreadable_report(found.manifest_path, project)
        keep_report(settings, found.name, context.run.run_id, found.project, report)
        history.update(settings, duckdb, context.log)
        if report["counts"]["failed"]:
            raise dg.Failure(f"{found.name} failed; reload the definitions to see its assets")

    @dg.job(description="Verify a project that the loaded definitions do not have yet.")
    def new_project() -> None:
        report_on_new_project()

    @dg.sensor(jobs=[job, new_project], minimum_interval_seconds=5, default_status=RUNNING)
    def project_changed(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Verifies a project once when its files have changed and settled. Finds new ones."""
        cursor, now, requests = json.loads(context.cursor or "{}"), time.time(), []
        states = {path: Watched(**cursor.get(str(path), {})) for path in manifests(settings)}
        due = [
            path
            for path, state in states.items()
            if state.is_due(fingerprint(path.parent, settings.own_folders), now, settings.settle_s)
        ]
        current = {x.manifest_path: x for x in discover(settings)} if due else {}
        is_outdated = bool(graphs.keys() - states.keys()) and cursor.get("listed") != len(states)
        for path in (path for path in due if path in current):
            state, loaded = states[path], graphs.get(path)
            if not _is_loaded(current[path], loaded, settings):
                is_outdated |= state.reloaded != state.seen
                state.reloaded = state.seen
                if (
                    _will_reload(settings, loaded)
                    and now - state.since < settings.settle_s + _RELOAD_S
                ):
                    continue
            state.verified, key = state.seen, f"{path} {state.since}"
            if loaded and loaded.name == current[path].name:
                requests.append(request(path, key))
            else:
                config = dg.RunConfig({report_on_new_project.name: Unlisted(manifest=str(path))})
                requests.append(dg.RunRequest(key, config, job_name=new_project.name))
        if is_outdated and settings.ui_url:
            threading.Thread(target=_reload, args=[settings.ui_url], daemon=True).start()
        written = {str(path): asdict(state) for path, state in states.items()}
        return dg.SensorResult(requests, cursor=json.dumps(written | {"listed": len(states)}))

    @dg.sensor(job=job, minimum_interval_seconds=3600, default_status=RUNNING)
    def pin_expiring(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Flags a backend snapshot that is about to expire, and again once it has."""
        known, flagged, events = json.loads(context.cursor or "[]"), [], []
        paths: dict[Path, None] = {}
        for path, graph in graphs.items():
            project = reopen(Found(graph.name, path, None))
            for key, source in (
                project.document.sources.items() if isinstance(project, Project) else ()
            ):
                if key in graph.sources and is_expiring(days := days_left(source)):
                    state = "expired" if (days or 0) <= 0 else "expiring"
                    until = source.pin and source.pin.retention_until
                    flagged.append(
                        flag := f"{graph.name}/{key} is {state}: it is kept until {until}"
                    )
                    if flag not in known:
                        context.log.warning(flag)
                        facts: Json = {"pin_state": state, "pin_days_left": round(days or 0, 1)}
                        events.append(dg.AssetObservation(graph.sources[key], metadata=facts))
                        paths[path] = None
        requests = [request(path, run_code=False) for path in paths]
        return dg.SensorResult(requests, asset_events=events, cursor=json.dumps(flagged))

    @dg.schedule(
        job=job, cron_schedule=settings.rerun_cron, default_status=dg.DefaultScheduleStatus.RUNNING
    )
    def clean_reruns() -> list[dg.RunRequest] | dg.SkipReason:
        """Repeats clean reruns, to catch drift in the environment."""
        allowed = [path for path in graphs if graphs[path].project and settings.may_run_code(path)]
        requests = [request(path, graphs[path].name) for path in allowed]
        return requests or dg.SkipReason("OMS_RUN_CODE names no folder whose code may run")

    return dg.Definitions(
        jobs=[job, new_project], sensors=[project_changed, pin_expiring], schedules=[clean_reruns]
    )


def _is_loaded(found: Found, loaded: Graph | None, settings: Settings) -> bool:
    """Whether the loaded definitions have this project's assets and checks as they are now."""
    now = Graph(found.name, found.project, settings.always_requested)
    return bool(loaded and loaded.outline == now.outline)


def _will_reload(settings: Settings, loaded: Graph | None) -> bool:
    """`dagster dev` reloads only when it is asked to; a daemon of its own does so by itself."""
    return bool(settings.ui_url or not (loaded or os.environ.get("DAGSTER_IS_DEV_CLI")))


def _reload(url: str) -> None:
    """In a thread, since the answer comes only once this process has been replaced."""
    asked = urllib.request.Request(f"{url}/graphql", _RELOAD, {"Content-Type": "application/json"})
    with suppress(OSError):
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            asked, timeout=300
        ).close()

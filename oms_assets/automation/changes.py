"""The sensor that verifies a project when it has changed."""

import json
import threading
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import dagster as dg
from pydantic import BaseModel

from oms_assets.automation.fingerprints import fingerprint
from oms_assets.automation.jobs import Jobs
from oms_assets.settings import Settings
from oms_checks.history.kept import has_reported
from oms_checks.job.discovery import DiscoveredProject, manifests
from oms_checks.job.keeping import keep_loss

_RELOAD = json.dumps({"query": "mutation { reloadWorkspace { __typename } }"}).encode()
_ATTEMPTS = 2
_LAUNCH_S = 120  # after which a run that was requested and never made is requested again


class _Watched(BaseModel):
    """One project's part of the cursor."""

    seen: str = ""  # the fingerprint at the last look
    since: float = 0  # when it was first seen
    verified: str = ""
    needs_reload: bool = False
    awaited: str = ""  # the key of the run whose report has not been seen yet
    requested_at: float = 0
    attempts: int = 0

    def is_due(self, now_seen: str, settle_s: float) -> bool:
        if now_seen != self.seen:
            self.seen, self.since, self.attempts = now_seen, time.time(), 0
        return self.seen != self.verified and time.time() - self.since >= settle_s


def change_sensor(jobs: Jobs) -> dg.SensorDefinition:
    @dg.sensor(
        jobs=[jobs.verify, jobs.new_project],
        minimum_interval_seconds=2,  # at 5, the daemon's own pace, it misses every other turn
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def project_changed(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Verifies a project once when its files have changed and settled. Finds new ones."""
        cursor, settings, due = json.loads(context.cursor or "{}"), jobs.settings, []
        states = {
            path: _Watched(**cursor.get(str(path), {})) for path in manifests(settings.projects)
        }
        for path, state in states.items():
            _follow_up(context.instance, path, state, settings)
            if state.is_due(fingerprint(path.parent, settings.own_folders), settings.settle_s):
                due.append(path)
        # A tick after the request, so that the reload cannot get in the way of the launch.
        is_gone = any(str(path) in cursor for path in jobs.graphs.keys() - states.keys())
        if settings.ui_url and (is_gone or any(state.needs_reload for state in states.values())):
            threading.Thread(target=_reload, args=[settings.ui_url], daemon=True).start()
        for state in states.values():
            state.needs_reload = False
        changed = [x for x in settings.discover() if x.manifest_path in due] if due else []
        requests = [_request(jobs, found, states[found.manifest_path]) for found in changed]
        written = json.dumps({str(path): state.model_dump() for path, state in states.items()})
        return dg.SensorResult(requests, cursor=written)

    return project_changed


def _request(jobs: Jobs, found: DiscoveredProject, state: _Watched) -> dg.RunRequest:
    """No verdict waits for a reload: if the definitions are behind, the run does without them."""
    loaded = jobs.graphs.get(found.manifest_path)
    state.needs_reload = not loaded or loaded.definition != jobs.settings.graph_of(found).definition
    state.verified, state.attempts = state.seen, state.attempts + 1
    state.awaited = key = f"{state.seen}-{state.since}-{state.attempts}"
    state.requested_at = time.time()
    if state.needs_reload:
        return jobs.request_unlisted(found, key)
    return jobs.request(found.manifest_path, key)


def _follow_up(
    instance: dg.DagsterInstance, path: Path, state: _Watched, settings: Settings
) -> None:
    """A run that ended without a report is repeated once. Then a report says that it was lost."""
    if not state.awaited:
        return
    runs = instance.get_runs(dg.RunsFilter(tags={"dagster/run_key": state.awaited}), limit=1)
    if not runs and time.time() - state.requested_at > _LAUNCH_S:
        state.awaited = state.verified = ""
    if not (runs and runs[0].is_finished):
        return
    state.awaited, run_id = "", runs[0].run_id
    if has_reported(settings.reports, run_id):
        return
    if state.attempts < _ATTEMPTS:
        state.verified = ""
        return
    with suppress(OSError):  # which may be why the runs wrote nothing
        for found in (found for found in settings.discover() if found.manifest_path == path):
            cause = f"{_ATTEMPTS} runs ended without a report"
            keep_loss(settings.reports, found.name, path, run_id, cause)


def _reload(url: str) -> None:
    """In a thread, since the answer comes only once this process has been replaced."""
    asked = urllib.request.Request(f"{url}/graphql", _RELOAD, {"Content-Type": "application/json"})
    directly = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with suppress(OSError):
        directly.open(asked, timeout=300).close()

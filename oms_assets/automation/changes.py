"""The sensor that verifies a project when it has changed."""

import json
import os
import threading
import time
import urllib.request
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import dagster as dg

from oms_assets.automation.fingerprints import fingerprint
from oms_assets.automation.jobs import Jobs
from oms_assets.settings import Settings
from oms_checks.history.kept import has_reported
from oms_checks.job.discovery import DiscoveredProject, manifests
from oms_checks.job.keeping import keep_loss

_RELOAD_S = 20  # after that the project is verified without its definitions
_RELOAD = json.dumps({"query": "mutation { reloadWorkspace { __typename } }"}).encode()
_ATTEMPTS = 2


@dataclass
class _Watched:
    """One project's part of the cursor."""

    seen: str = ""  # the fingerprint at the last look
    since: float = 0  # when it was first seen
    verified: str = ""
    reloaded: str = ""  # the fingerprint for which the definitions were reloaded
    awaited: str = ""  # the key of the run whose report has not been seen yet
    attempts: int = 0

    def is_due(self, now_seen: str, settle_s: float) -> bool:
        if now_seen != self.seen:
            self.seen, self.since, self.attempts = now_seen, time.time(), 0
        return self.seen != self.verified and time.time() - self.since >= settle_s


def change_sensor(jobs: Jobs) -> dg.SensorDefinition:
    @dg.sensor(
        jobs=[jobs.verify, jobs.new_project],
        minimum_interval_seconds=5,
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
        before = {path: state.reloaded for path, state in states.items()}
        changed = [x for x in settings.discover() if x.manifest_path in due] if due else []
        requests = [_request(jobs, found, states[found.manifest_path]) for found in changed]
        is_gone = any(str(path) in cursor for path in jobs.graphs.keys() - states.keys())
        if settings.ui_url and (is_gone or any(states[p].reloaded != before[p] for p in due)):
            threading.Thread(target=_reload, args=[settings.ui_url], daemon=True).start()
        written = json.dumps({str(path): asdict(state) for path, state in states.items()})
        return dg.SensorResult(list(filter(None, requests)), cursor=written)

    return project_changed


def _request(jobs: Jobs, found: DiscoveredProject, state: _Watched) -> dg.RunRequest | None:
    """None while the definitions are expected to catch up with the project's assets and checks."""
    settings, path = jobs.settings, found.manifest_path
    loaded, now = jobs.graphs.get(path), settings.graph_of(found)
    if not loaded or loaded.definition != now.definition:
        state.reloaded = state.seen
        # `dagster dev` reloads only when it is asked to; a daemon of its own does so by itself.
        will_reload = settings.ui_url or not (loaded or os.environ.get("DAGSTER_IS_DEV_CLI"))
        if will_reload and time.time() - state.since < settings.settle_s + _RELOAD_S:
            return None
    state.verified, state.attempts = state.seen, state.attempts + 1
    state.awaited = key = f"{state.seen}-{state.since}-{state.attempts}"
    can_select = loaded and loaded.name == now.name and {*loaded.specs} <= {*now.specs}
    return jobs.request(path, key) if can_select else jobs.request_unlisted(path, key)


def _follow_up(
    instance: dg.DagsterInstance, path: Path, state: _Watched, settings: Settings
) -> None:
    """A run that ended without a report is repeated once. Then a report says that it was lost."""
    tags = {"dagster/run_key": state.awaited}
    runs = instance.get_runs(dg.RunsFilter(tags=tags), limit=1) if state.awaited else []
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

"""The sensor that flags backend snapshots before they expire."""

import json
from collections.abc import Iterator
from pathlib import Path

import dagster as dg

from oms_assets.automation.jobs import Jobs
from oms_checks.core.findings import Json
from oms_checks.job.discovery import reopen
from oms_checks.project.folder import Project
from oms_checks.project.pins import days_left, is_expiring


def expiry_sensor(jobs: Jobs) -> dg.SensorDefinition:
    @dg.sensor(
        job=jobs.verify,
        minimum_interval_seconds=3600,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def pin_expiring(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Flags a backend snapshot that is about to expire, and again once it has."""
        known, flags = json.loads(context.cursor or "[]"), list(_flags(jobs))
        new = [(text, path, event) for text, path, event in flags if text not in known]
        for text, *_ in new:
            context.log.warning(text)
        return dg.SensorResult(
            [jobs.request(path, run_code=False) for path in dict.fromkeys(p for _, p, _ in new)],
            asset_events=[event for *_, event in new],
            cursor=json.dumps([text for text, *_ in flags]),
        )

    return pin_expiring


def _flags(jobs: Jobs) -> Iterator[tuple[str, Path, dg.AssetObservation]]:
    for path, graph in jobs.graphs.items():
        if not isinstance(project := reopen(path), Project):
            continue
        for key, source in project.document.sources.items():
            known = graph.outline.sources.get(key)
            if source.pin and known and is_expiring(days := days_left(source)):
                state = "expired" if (days or 0) <= 0 else "expiring"
                facts: Json = {"pin_state": state, "pin_days_left": round(days or 0, 1)}
                asset, until = graph.key(known), source.pin.retention_until
                text = f"{asset.to_user_string()} is {state}: it is kept until {until}"
                yield text, path, dg.AssetObservation(asset, metadata=facts)

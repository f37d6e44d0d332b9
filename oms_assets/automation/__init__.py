"""Sensors and the schedule. None runs a project's code unless `OMS_RUN_CODE` covers its folder."""

import warnings

import dagster as dg

from oms_assets.automation.changes import change_sensor
from oms_assets.automation.expiry import expiry_sensor
from oms_assets.automation.jobs import Jobs

# Dagster warns of its own call when it binds a sensor to an asset job.
warnings.filterwarnings("ignore", "Parameter `owners` of initializer", dg.BetaWarning)


def automation(jobs: Jobs) -> dg.Definitions:
    @dg.schedule(
        job=jobs.verify,
        cron_schedule=jobs.settings.rerun_cron,
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def clean_reruns() -> list[dg.RunRequest] | dg.SkipReason:
        """Repeats clean reruns, to catch drift in the environment."""
        requests = [
            jobs.request(path, graph.name)
            for path, graph in jobs.graphs.items()
            if graph.project and jobs.settings.may_run_code(path)
        ]
        return requests or dg.SkipReason("OMS_RUN_CODE names no folder whose code may run")

    return dg.Definitions(
        jobs=[jobs.verify, jobs.new_project],
        sensors=[change_sensor(jobs), expiry_sensor(jobs)],
        schedules=[clean_reruns],
    )

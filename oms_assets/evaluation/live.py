"""The schedule that launches a study's trials, and the sensor that grades them."""

import os
from collections import defaultdict

import dagster as dg

from oms_assets.environment import absolute, checked_cron
from oms_assets.evaluation.bench import GRADE, REPORT, Bench
from oms_checks.evaluation.bench import trials
from oms_checks.evaluation.bench.ledger import digest_of, of_kind
from oms_checks.evaluation.bench.study import Study
from oms_checks.evaluation.bench.tasks import TaskSet


def definitions() -> dg.Definitions:
    """The schedule is off until a study gives its `schedule`."""
    if named := os.environ.get("OMS_BENCH"):
        study = Study.at(absolute(named))
        bench = Bench(study.root, list(study.tasks.tasks), list(study.plan.arms))
        cron = study.plan.schedule
    elif (shipped := absolute("sources/tasks")).is_dir():
        bench, cron = Bench(None, list(TaskSet.read(shipped).tasks), ["plain", "oms"]), None
    else:
        return dg.Definitions()
    launcher = bench.launcher()
    grading = dg.define_asset_job(
        "bench_grade", [GRADE, REPORT], executor_def=dg.in_process_executor
    )
    schedules, sensors = dg.DefaultScheduleStatus, dg.DefaultSensorStatus

    @dg.schedule(
        job=launcher,
        cron_schedule=checked_cron("the study's schedule", cron or "0 5 * * 1"),
        default_status=schedules.RUNNING if cron else schedules.STOPPED,
    )
    def live_trials() -> dg.RunRequest:
        """Runs the harness for each live task in each arm, behind the gate."""
        with bench.study() as study:
            if not study.tasks.live:
                raise dg.Failure("no task declares live mode, under metadata.modes")
            return dg.RunRequest(tags={"oms/synthetic": str(study.plan.synthetic).lower()})

    @dg.sensor(
        job=grading,
        minimum_interval_seconds=10,
        default_status=sensors.RUNNING if named else sensors.STOPPED,
    )
    def finished_runs() -> list[dg.RunRequest] | dg.SkipReason:
        """Grades each finished run folder once, and refreshes the report."""
        with bench.study() as study:
            if not of_kind(entries := study.ledger.read(), "design"):
                return dg.SkipReason("the study's arms are not frozen")
            waiting = defaultdict(list)
            for item in trials.ungraded_runs(study, entries):
                waiting[bench.key(item.task, item.arm)].append(f"{item.folder} {item.task}")
            tags = {"oms/synthetic": str(study.plan.synthetic).lower()}
        requests = [
            dg.RunRequest(digest_of(x), tags=tags, partition_key=k) for k, x in waiting.items()
        ]
        return requests or dg.SkipReason("every finished run has its grade")

    return dg.Definitions(bench.assets(), [live_trials], [finished_runs], [launcher, grading])

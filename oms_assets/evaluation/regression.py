"""The regression suite as one asset, with a check for each score, on a schedule."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dagster as dg

from oms_assets.environment import cron, folder
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, write_atomically
from oms_checks.core.findings import Json
from oms_checks.core.records.regression import SCORES, RegressionReport
from oms_checks.core.status import Status
from oms_checks.evaluation.regression import suite
from oms_checks.evaluation.regression.scenario import Mode
from oms_checks.render import markdown
from oms_checks.render.evaluation import regression as render

KEY = dg.AssetKey("regression")


class RegressionConfig(dg.Config):
    """As the flags of `oms regress`. Mode agent is added when an arm is given."""

    only: list[str] = []  # noqa: RUF012 - pydantic copies a default
    arm: str | None = None
    delivered: str | None = None


@dg.asset(
    key=KEY,
    group_name="evaluation",
    description="The regression scenarios, replayed against the engine.",
    check_specs=[dg.AssetCheckSpec(name, asset=KEY, blocking=True) for name in SCORES],
)
def regression(context: dg.AssetExecutionContext, config: RegressionConfig) -> Iterator[Any]:
    arm, delivered = (Path(name) if name else None for name in (config.arm, config.delivered))
    modes = [*suite.DEFAULT_MODES, *([Mode.AGENT] if arm or delivered else [])]
    scenarios = folder("OMS_SCENARIOS", "sources/scenarios")
    try:
        record = suite.regress(scenarios, modes, config.only, arm_file=arm, delivered=delivered)
    except OmsError as error:
        raise dg.Failure(error.one_line(), allow_retries=False) from None
    path = folder("OMS_REPORTS", "reports") / ".regression" / f"{context.run.run_id}.json"
    write_atomically(path, json_bytes(record))
    yield dg.MaterializeResult(
        metadata={
            "report": dg.MetadataValue.path(path),
            "summary": dg.MetadataValue.md(render.as_markdown(record)),
            "arm": dg.MetadataValue.json(record["arm"]),
        },
        check_results=[_result(name, record) for name in SCORES],
    )


def _result(name: str, record: RegressionReport) -> dg.AssetCheckResult:
    """A score that was not run is a warning, so it never shows green."""
    score, severity = record["scores"][name], dg.AssetCheckSeverity
    failing = [x["case"] for x in record["cases"] if x["score"] == name and x["fails_run"]]
    facts: Json = {key: value for key, value in score.items() if value is not None}
    return dg.AssetCheckResult(
        check_name=name,
        passed=score["status"] == Status.PASSED,
        severity=severity.ERROR if score["status"] == Status.FAILED else severity.WARN,
        description=markdown.literal(render.score_text(name, score)),
        metadata=facts | {"failing": failing},
    )


def definitions() -> dg.Definitions:
    """The schedule runs the scenarios' code, so it is off until the operator names a time."""
    job, status = dg.define_asset_job("regress", [regression]), dg.DefaultScheduleStatus
    schedule = dg.ScheduleDefinition(
        name="regression_suite",
        job=job,
        cron_schedule=cron("OMS_REGRESS_CRON", "0 4 * * *"),
        default_status=status.RUNNING if os.environ.get("OMS_REGRESS_CRON") else status.STOPPED,
    )
    return dg.Definitions([regression], schedules=[schedule], jobs=[job])

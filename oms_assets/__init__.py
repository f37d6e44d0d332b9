"""The Dagster code location: `dagster asset materialize -m oms_assets --select '*'`.

It turns each project's plan into assets and asset checks. The engine decides every status.
"""

import os

import click
import dagster as dg

from oms_assets.console import brief_logger
from oms_assets.definitions import project_definitions
from oms_assets.discovery import discover
from oms_assets.settings import Settings
from oms_checks.core.errors import OmsError

os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")


@dg.definitions
def defs() -> dg.Definitions:
    try:
        settings = Settings.from_environment()
        settings.arm()  # a bad arm record should stop the job before any work is done
    except OmsError as error:
        raise click.ClickException(error.one_line()) from None
    return dg.Definitions(
        assets=[
            item for found in discover(settings) for item in project_definitions(found, settings)
        ],
        executor=dg.in_process_executor,
        loggers={"brief": brief_logger},
    )

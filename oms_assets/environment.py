"""Read one setting from the environment, or say what is wrong with it."""

import os
from pathlib import Path

import dagster as dg

from oms_checks.core.errors import OmsError


def absolute(name: str) -> Path:
    return Path(name).expanduser().absolute()


def folder(variable: str, default: str) -> Path:
    return absolute(os.environ.get(variable) or default)


def cron(variable: str, default: str) -> str:
    return checked_cron(variable, os.environ.get(variable) or default)


def checked_cron(name: str, given: str) -> str:
    try:
        dg.ScheduleDefinition(name="trial", cron_schedule=given, job_name="trial")
    except dg.DagsterInvalidDefinitionError:
        fix = "give five cron fields, as in 0 3 * * *"
        raise OmsError(f"{name} is {given!r}", fix=fix) from None
    return given

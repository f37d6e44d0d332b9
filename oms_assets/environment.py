"""Read one setting from the environment, or say what is wrong with it."""

import os
from pathlib import Path

from dagster._utils.schedules import is_valid_cron_schedule

from oms_checks.core.errors import OmsError


def absolute(name: str) -> Path:
    return Path(name).expanduser().absolute()


def folder(variable: str, default: str) -> Path:
    return absolute(os.environ.get(variable) or default)


def cron(variable: str, default: str) -> str:
    if not is_valid_cron_schedule(given := os.environ.get(variable) or default):
        raise OmsError(f"{variable} is {given!r}", fix=f"give five cron fields, as in {default}")
    return given

"""A console logger that prints a line for each project, where Dagster's prints one for each event.

Choose it with `--config-json '{"loggers": {"brief": {}}}'`. The event log is the same either way.
"""

import logging
from typing import Any

import dagster as dg

from oms_checks.core.findings import Json
from oms_checks.core.text import printable


class _Brief(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        meta = getattr(record, "dagster_meta", {})
        error = _event_field(meta, "error")
        if error is None:
            return printable(str(meta.get("orig_message", record.getMessage())))
        expected = error.cls_name in ("Failure", "DagsterAssetCheckFailedError")
        text = error.message.partition(": ")[2] if expected else error.to_string()
        return f"{meta.get('step_key')}: {printable(' '.join(text.split())) if expected else text}"


def _is_worth_printing(record: logging.LogRecord) -> bool:
    """A run's failure repeats that of its first failed step, and Pipes greets each project."""
    meta = getattr(record, "dagster_meta", {})
    if str(meta.get("orig_message")).startswith("[pipes] external process successfully opened"):
        return False
    return not _event_field(meta, "first_step_failure_event")


def _event_field(meta: Json, name: str) -> Any:
    return getattr(getattr(meta.get("dagster_event"), "event_specific_data", None), name, None)


@dg.logger
def brief_logger(_: dg.InitLoggerContext) -> logging.Logger:
    handler = logging.StreamHandler()
    handler.setFormatter(_Brief())
    handler.addFilter(_is_worth_printing)
    logger = logging.Logger("oms", logging.INFO)
    logger.addHandler(handler)
    return logger

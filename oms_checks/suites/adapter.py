"""Run one vetted rule with Great Expectations: in memory, quietly, and with its analytics off."""

import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from oms_checks.core import limits
from oms_checks.core.errors import LimitExceeded, OmsError, OutOfTime
from oms_checks.core.findings import Json
from oms_checks.core.sampling import sample_size
from oms_checks.core.text import shorten


class RuleError(OmsError):
    fix = "correct the expectation's type or arguments"


@dataclass(frozen=True)
class ExpectationResult:
    success: bool
    result: Json  # as GX gives it; rows are positions in the table


def evaluate(kind: str, arguments: Mapping[str, Any], table: Any) -> ExpectationResult:
    """`table` is an Arrow table. Whatever GX cannot run raises `RuleError`."""
    with _quiet():
        batches = _batches()
        from great_expectations.expectations.registry import get_expectation_impl

        try:
            frame = _frame(table)
            expectation = get_expectation_impl(kind)(**_with_dates(arguments, frame))
            batch = batches.get_batch({"dataframe": frame})
            with _time_limit():
                found = batch.validate(expectation, result_format=_result_format())
        except OutOfTime:
            said = f"{kind} did not finish in {limits.RULE_SECONDS} s"
            raise LimitExceeded(said, fix="simplify the rule, such as its regex") from None
        except Exception as error:
            raise _error(kind, error) from error
    if message := _exception(found.exception_info):
        raise _error(kind, message)
    if found.success is None:
        raise _error(kind, "it gave no verdict")
    return ExpectationResult(bool(found.success), dict(found.result))


@contextmanager
def _time_limit() -> Iterator[None]:
    """Only a signal can stop a regex, and only the main thread gets one. Windows has no timer."""

    def stop(*_: object) -> None:
        raise OutOfTime

    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGALRM, stop)
    timer = signal.setitimer(signal.ITIMER_REAL, limits.RULE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


def _result_format() -> Json:
    return {"result_format": "SUMMARY", "partial_unexpected_count": sample_size()}


def _frame(table: Any) -> Any:
    """Integers stay integers where some are null, and dates can be compared with text."""
    import pandas as pd
    import pyarrow as pa

    frame = table.to_pandas(date_as_object=False)
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_integer(cells.type) and cells.null_count:
            nullable = str(cells.type).replace("u", "U").replace("i", "I")  # as in UInt8
            frame[name] = pd.array(cells.to_pylist(), dtype=nullable)
    return frame


def _with_dates(arguments: Mapping[str, Any], frame: Any) -> Json:
    """JSON can give a date only as text."""
    import pandas as pd

    cells = frame.get(arguments.get("column"))
    if cells is None or cells.dtype.kind != "M":
        return dict(arguments)

    def moment(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(moment, value))
        found = pd.Timestamp(value) if isinstance(value, str) else None
        zone = getattr(cells.dtype, "tz", None)
        return value if found is None else found if found.tz else found.tz_localize(zone)

    dated = ("value_set", "min_value", "max_value")
    return {name: moment(value) if name in dated else value for name, value in arguments.items()}


@cache
def _batches() -> Any:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"  # read when the library is imported
    try:
        import great_expectations as gx
        from great_expectations.data_context.types import base
    except ImportError as error:
        fix = "install it: pip install great-expectations"
        raise RuleError(f"Great Expectations cannot be imported: {error}", fix=fix) from error

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(),
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    context = gx.get_context(mode="ephemeral", project_config=config)
    asset = context.data_sources.add_pandas("project").add_dataframe_asset("layer")
    return asset.add_batch_definition_whole_dataframe("rows")


@contextmanager
def _quiet() -> Iterator[None]:
    """What it would log or warn of is in the result."""
    logger = logging.getLogger("great_expectations")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


def _exception(info: Any) -> str | None:
    """GX reports one at the top of `exception_info`, or under the name of each metric."""
    if not info:
        return None
    for item in (info, *info.values()):
        if isinstance(item, Mapping) and item.get("raised_exception"):
            return str(item.get("exception_message"))
    return None


def _error(kind: str, cause: object) -> RuleError:
    said = shorten(" ".join(str(cause).split()), 300)
    return RuleError(f"Great Expectations could not run {kind}: {said}")

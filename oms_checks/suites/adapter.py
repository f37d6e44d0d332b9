"""Run one vetted rule with Great Expectations: in memory, quietly, and with its analytics off."""

import logging
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.text import shorten


class RuleError(OmsError):
    fix = "correct the expectation's type or arguments"


@dataclass(frozen=True)
class Verdict:
    success: bool
    result: Json  # as GX gives it; rows are positions in the table


def evaluate(kind: str, arguments: Mapping[str, Any], table: Any) -> Verdict:
    """`table` is an Arrow table. Whatever GX cannot run raises `RuleError`."""
    with _quiet():
        batches = _batches()
        from great_expectations.expectations.registry import get_expectation_impl

        try:
            expectation = get_expectation_impl(kind)(**arguments)
            batch = batches.get_batch({"dataframe": table.to_pandas()})
            found = batch.validate(expectation, result_format="SUMMARY")
        except Exception as error:
            raise _error(kind, error) from error
    if message := _exception(found.exception_info):
        raise _error(kind, message)
    if found.success is None:
        raise _error(kind, "it gave no verdict")
    return Verdict(bool(found.success), dict(found.result))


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
    for item in (info, *info.values()) if info else ():
        if isinstance(item, Mapping) and item.get("raised_exception"):
            return str(item.get("exception_message"))
    return None


def _error(kind: str, cause: object) -> RuleError:
    said = shorten(" ".join(str(cause).split()), 300)
    return RuleError(f"Great Expectations could not run {kind}: {said}")

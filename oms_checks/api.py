"""The public surface of OMS Verify. Every other module is private, and may change.

Names are imported when they are first used, so importing this module loads nothing heavy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oms_checks.core.compatibility import (
    API_INFO_SCHEMA,
    CHECK_API_VERSION,
    CHECK_RESULT_SCHEMA,
    PROJECT_SCHEMA,
    STATUSES,
    VERIFY_RESULT_SCHEMA,
)

if TYPE_CHECKING:
    from oms_checks.project.recorder import Run, record_run
    from oms_checks.schemas import validate_verify_result
    from oms_checks.verify.audit import Check, ValidationResult, validate_project
    from oms_checks.verify.by_name import run_check
    from oms_checks.verify.catalogue import (
        CHECK_MODULES,
        DIMENSIONS,
        KNOWN_ANSWER_CHECKS,
        CheckAPIError,
        CheckDescriptor,
        CheckParameter,
        api_info,
        describe_check,
        list_checks,
        negotiate,
    )

__all__ = [
    "API_INFO_SCHEMA",
    "CHECK_API_VERSION",
    "CHECK_MODULES",
    "CHECK_RESULT_SCHEMA",
    "DIMENSIONS",
    "KNOWN_ANSWER_CHECKS",
    "PROJECT_SCHEMA",
    "STATUSES",
    "VERIFY_RESULT_SCHEMA",
    "Check",
    "CheckAPIError",
    "CheckDescriptor",
    "CheckParameter",
    "Run",
    "ValidationResult",
    "api_info",
    "describe_check",
    "list_checks",
    "negotiate",
    "record_run",
    "run_check",
    "validate_project",
    "validate_verify_result",
]

_HOMES = {
    **dict.fromkeys(["Run", "record_run"], "project.recorder"),
    **dict.fromkeys(["Check", "ValidationResult", "validate_project"], "verify.audit"),
    "run_check": "verify.by_name",
    "validate_verify_result": "schemas",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"oms_checks.{_HOMES.get(name, 'verify.catalogue')}"), name)


def __dir__() -> list[str]:
    return __all__

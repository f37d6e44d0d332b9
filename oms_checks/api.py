"""The public surface of OMS Verify. Every other module is private, and may change.

Names are imported when they are first used, so importing this module loads nothing heavy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oms_checks.project.recorder import Run, record_run

__all__ = ["Run", "record_run"]

_HOMES = {"Run": "oms_checks.project.recorder", "record_run": "oms_checks.project.recorder"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__

"""The OMS Verify engine. Only `oms_checks.api`, which `validate_project` is from, is public."""

from importlib import import_module

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    """The names that `openmapstack` has at its root."""
    if name not in ("Check", "ValidationResult", "validate_project"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.api"), name)

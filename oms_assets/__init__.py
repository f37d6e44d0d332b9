"""The Dagster code location: `dagster asset materialize -m oms_assets --select '*'`.

It turns each project's plan into assets and asset checks. The engine decides every status.
A team adds the same assets to its own Dagster project with `OmsVerifyComponent`, or in Python with
`build_oms_definitions`.
"""

import gc
import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

import dagster as dg

if TYPE_CHECKING:
    from oms_assets.assets import build_oms_definitions
    from oms_assets.component import OmsVerifyComponent
    from oms_assets.resource import OmsVerifyResource
    from oms_assets.translator import OmsTranslator, ProjectAsset

__all__ = [
    "OmsTranslator",
    "OmsVerifyComponent",
    "OmsVerifyResource",
    "ProjectAsset",
    "build_oms_definitions",
]
_MODULES = ("translator", "resource", "assets", "component")

os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> Any:
    """Our modules are imported late, as every Dagster process imports this one for its storage."""
    if name in __all__:
        modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


@dg.definitions
def defs() -> dg.Definitions:
    from oms_assets.definitions import all_definitions

    was_on = gc.isenabled()
    gc.disable()  # with many projects, a fifth of the time went on finding no garbage
    try:
        return all_definitions()
    finally:
        gc.freeze()  # definitions live as long as the process, so they need no search later either
        if was_on:
            gc.enable()

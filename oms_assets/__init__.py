"""The Dagster code location: `dagster asset materialize -m oms_assets --select '*'`.

It turns each project's plan into assets and asset checks. The engine decides every status.
"""

import gc
import os

import dagster as dg

os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")


@dg.definitions
def defs() -> dg.Definitions:
    # Imported here, since every Dagster process imports this package for its storage alone.
    from oms_assets.definitions import all_definitions

    was_on = gc.isenabled()
    gc.disable()  # with many projects, a fifth of the time went on finding no garbage
    try:
        return all_definitions()
    finally:
        gc.freeze()  # definitions live as long as the process, so they need no search later either
        if was_on:
            gc.enable()

"""The Dagster code location: `dagster asset materialize -m oms_assets --select '*'`.

It turns each project's plan into assets and asset checks. The engine decides every status.
"""

import os

import dagster as dg

os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")


@dg.definitions
def defs() -> dg.Definitions:
    # Imported here, since every Dagster process imports this package for its storage alone.
    from oms_assets.definitions import all_definitions

    return all_definitions()

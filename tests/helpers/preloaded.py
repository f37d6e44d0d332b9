"""What the process behind `tests.helpers.forking` imports, once for all its forks."""

import gc
from importlib import import_module

from oms_checks.manifest.document import Document

for name in (
    "geopandas",
    "geopandas.io.arrow",
    "pyarrow.dataset",
    "pyarrow.pandas_compat",
    "pyarrow.parquet",
    "pyogrio",
    "oms_checks.api",
    "oms_checks.project.bookkeeping",
    "oms_checks.project.parameters",
    "oms_checks.project.recorder",
    "pytest",  # multiprocessing imports the main module in each fork
    "tests.helpers.forking",
):
    import_module(name)
Document.model_rebuild()
gc.freeze()

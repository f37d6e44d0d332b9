"""The step language, `oms-steps/v1`. Each operation is declared once, as a typed model.

Its validation, its aliases, its replay, the manifest's JSON Schema, `oms explain` and the manual
all come from that declaration. Importing this package loads no geospatial library.
"""

import pkgutil
from importlib import import_module

from oms_checks.steps.operations.base import Operation

_FIRST = "rows geometry columns tables layers raster_tables rasters surfaces networks"
_MODULES = dict.fromkeys([*_FIRST.split(), *(x.name for x in pkgutil.iter_modules(__path__))])

# Each class with a `name` of its own, in the order of declaration. Where an alias has several
# meanings, the first that fits the step's inputs and settings is taken.
OPERATIONS: tuple[type[Operation], ...] = tuple(
    kind
    for module in (import_module(f"{__name__}.{name}") for name in _MODULES)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Operation)
    if kind.__module__ == module.__name__ and "name" in vars(kind)
)

"""The part of the watcher that runs inside the pipeline's interpreter.

That interpreter may be any Python from 3.8 on, and may lack `oms_checks`. So this package is loaded
under a name of its own and imports its modules relatively. It needs only the standard library: a
module that imports pandas or rasterio is loaded only after the pipeline has called that library.

Nothing here may change a result or raise into the pipeline.
"""

from __future__ import annotations


def start(log: str, root: str) -> None:
    """Watch the calls that the code below `root` makes, and append events to the file `log`."""
    from . import journal, system, targets

    journal.begin(log, root)
    system.install()
    targets.install()

"""Files that desktop programs leave beside data, and that change nothing in how it reads."""

from oms_checks.core.clutter import is_clutter_name
from oms_checks.datasets.formats import INDEXES
from oms_checks.datasets.unsaved import unsaved_edits
from oms_checks.project.folder import Folder


def is_clutter(folder: Folder, name: str) -> bool:
    if is_clutter_name(name) or name.lower().endswith(INDEXES):
        return True
    if name.endswith("-wal") and folder.is_file(name):
        if folder.is_file(database := name.removesuffix("-wal")):
            return not unsaved_edits(folder.path(database))
        return not folder.path(name).stat().st_size
    # One that holds more than statistics is among the parts of its raster.
    return name.endswith(".aux.xml") and name not in folder.parts(name.removesuffix(".aux.xml"))


def files_without_clutter(folder: Folder, name: str) -> list[str]:
    """As `Folder.files`. A file that is named itself always counts."""
    names = folder.files(name)
    return [x for x in names if not is_clutter(folder, x)] if folder.is_folder(name) else names

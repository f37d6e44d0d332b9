"""Files that desktop programs leave beside data, and that change nothing in how it reads."""

import re
from pathlib import PurePosixPath

from oms_checks.datasets.formats import INDEXES
from oms_checks.datasets.unsaved import unsaved_edits
from oms_checks.project.folder import Folder

_NAME = re.compile(
    r"\.DS_Store|\._.+|Icon\r|\.localized"  # macOS
    r"|(eh)?Thumbs\.db|desktop\.ini|.+:Zone\.Identifier|\.directory"  # Windows and KDE
    r"|~\$.+|\.~lock\..+#|\..+\.sw[op]"  # an open file in Office, LibreOffice or Vim
    r"|.+\.(sr|rd|ed|wr)\.lock|.+\.(gpkg|sqlite|db)-shm",  # or in ArcGIS or SQLite
    re.IGNORECASE,
)
_FOLDERS = {"__MACOSX", ".ipynb_checkpoints"}


def is_clutter(folder: Folder, name: str) -> bool:
    path = PurePosixPath(name)
    if _NAME.fullmatch(path.name) or _FOLDERS.intersection(path.parts):
        return True
    if name.lower().endswith(INDEXES):
        return True
    if name.endswith("-wal"):
        return folder.is_file(name) and not unsaved_edits(folder.root / name.removesuffix("-wal"))
    # One that holds more than statistics is among the parts of its raster.
    return name.endswith(".aux.xml") and name not in folder.parts(name.removesuffix(".aux.xml"))


def files_without_clutter(folder: Folder, name: str) -> list[str]:
    """As `Folder.files`. A file that is named itself always counts."""
    names = folder.files(name)
    return [x for x in names if not is_clutter(folder, x)] if folder.is_folder(name) else names

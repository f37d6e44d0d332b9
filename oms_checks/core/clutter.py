"""The names of files that desktop programs leave beside data."""

import re
from pathlib import PurePosixPath

_NAME = re.compile(
    r"\.DS_Store|\._.+|Icon\r|\.localized"  # macOS
    r"|(eh)?Thumbs\.db|desktop\.ini|.+:Zone\.Identifier|\.directory"  # Windows and KDE
    r"|~\$.+|\.~lock\..+#|\..+\.sw[op]"  # an open file in Office, LibreOffice or Vim
    r"|.+\.(sr|rd|ed|wr)\.lock|.+\.(gpkg|sqlite|db)-shm"  # or in ArcGIS or SQLite
    r"|.+\.gfs",  # what GDAL notes down when it first opens a GML file
    re.IGNORECASE,
)
_FOLDERS = {"__MACOSX", ".ipynb_checkpoints"}


def is_clutter_name(name: str) -> bool:
    path = PurePosixPath(name)
    return bool(_NAME.fullmatch(path.name) or _FOLDERS.intersection(path.parts))

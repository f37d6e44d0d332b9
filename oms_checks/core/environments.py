"""Recognise a folder of installed software, which is no part of a project's own work."""

import os
from pathlib import Path

_PACKAGES = ("node_modules", "renv", "site-packages")
_MARKS = ("pyvenv.cfg", "conda-meta")


def is_environment(folder: Path) -> bool:
    """A virtual or conda environment under any name, or a package manager's own folder."""
    marks = (folder / name for name in _MARKS)
    return folder.name in _PACKAGES or any(map(os.path.exists, marks))  # `exists` cannot raise

"""Paths that a project names, and the rule that keeps them inside it."""

import os
import posixpath
import re
from pathlib import Path, PurePath

from oms_checks.core.errors import PathUnsafe

_DRIVE = re.compile(r"[A-Za-z]:")


def normalise(name: str) -> str:
    """Forward slashes, and no `./` or doubled separator."""
    return posixpath.normpath(name.replace("\\", "/"))


def is_absolute(name: str) -> bool:
    """Absolute on any system, not only on this one."""
    return name.startswith(("/", "\\")) or bool(_DRIVE.match(name))


def climbs(name: str) -> bool:
    return ".." in re.split(r"[/\\]", name)


def is_safe(root: Path, name: object, *, strict: bool = False) -> bool:
    """Non-blank, relative, and inside `root` once links are resolved. `strict` refuses `..`."""
    if not isinstance(name, str) or not name.strip() or "\0" in name or is_absolute(name):
        return False
    if strict and climbs(name):
        return False
    return PurePath(os.path.realpath(root / normalise(name))).is_relative_to(root)


def safe_path(root: Path, name: str, *, strict: bool = False) -> Path:
    """`name` below the resolved folder `root`. It need not exist."""
    if not is_safe(root, name, strict=strict):
        raise PathUnsafe(f"{name!r} is not a relative path inside the project, so it was not read")
    return root / normalise(name)


def is_within(name: str, folder: str) -> bool:
    """Whether the normalised `name` is `folder` or lies below it."""
    return folder in (name, ".") or name.startswith(folder + "/")

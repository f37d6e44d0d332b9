"""A source's `access.connection`: the name of a place that holds the credentials."""

import os
import re
from dataclasses import dataclass
from pathlib import PurePath

from oms_checks.project.folder import Project

_REFERENCE = re.compile(r"env:[A-Za-z_]\w*|(service|keyring):[\w./@:-]+|file:(?P<path>[/~][^\0]*)")


@dataclass(frozen=True)
class ConnectionReference:
    scheme: str
    target: str


def reference(project: Project, connection: object) -> ConnectionReference | None:
    """None if it is not a reference, or names a file inside the project."""
    text = connection.get("ref") if isinstance(connection, dict) else connection
    if not (found := _REFERENCE.fullmatch(text.strip()) if isinstance(text, str) else None):
        return None
    if found["path"]:
        target = os.path.realpath(os.path.expanduser(found["path"]))  # noqa: PTH111
        if PurePath(target).is_relative_to(project.root):
            return None
    return ConnectionReference(*found[0].split(":", 1))

"""Follow `access.connection` to its value. The value is a secret, and no message quotes it."""

import os
from pathlib import Path

from oms_checks.connectors.model import SourceError
from oms_checks.core.encodings import read_text
from oms_checks.project.connections import ConnectionReference, reference
from oms_checks.project.folder import Project


def declared_reference(project: Project, key: str) -> ConnectionReference | None:
    if (connection := project.document.sources[key].access.connection) is None:
        return None
    if not (found := reference(project, connection)) or found.scheme == "keyring":
        cause = "is a keyring: reference, which we do not read" if found else "is not a reference"
        raise invalid(f"sources.{key}.access.connection {cause}")
    return found


def invalid(message: str) -> SourceError:
    fix = "write env:NAME, service:NAME, or file: and an absolute path outside the project"
    return SourceError("connection_reference_invalid", message, fix=fix)


def resolve_reference(found: ConnectionReference) -> str:
    if found.scheme == "service":
        return f"service={found.target}"
    if found.scheme == "env":
        value, fix = os.environ.get(found.target, ""), f"set the variable {found.target}"
    else:
        value = _content(found.target)
        fix = "write the connection into that file, and let us read it"
    if not value.strip():
        message = f"{found.scheme}:{found.target} is missing or empty"
        raise SourceError("connection_unresolved", message, fix=fix)
    return value.strip()


def _content(name: str) -> str:
    try:
        path = Path(name).expanduser()
        return read_text(path) if path.is_file() else ""
    except (OSError, RuntimeError):
        return ""

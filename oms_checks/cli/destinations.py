"""Write a report to a file that the user named, unless it is one of the project's own."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from oms_checks.core.errors import OmsError
from oms_checks.core.files import write_atomically
from oms_checks.core.paths import is_within, normalise
from oms_checks.project import inventory, records
from oms_checks.project.folder import IMMUTABLE_FOLDERS, Project
from oms_checks.project.outputs import OutputKind, kind_of, outputs_of_kind


def refuse_own_files(project: Project, paths: Iterable[Path | None]) -> None:
    for path in (path.resolve() for path in paths if path):
        name = os.path.relpath(path, project.root)
        if any(is_within(name, normalise(item)) for item in _own_files(project)):
            raise OmsError(f"{path} is one of the project's own files", fix="name another")


def _own_files(project: Project) -> list[str]:
    """A project may deliver our JSON report as one of its documents, so that may be replaced."""
    implementation, latest = project.document.runtime.implementation, project.document.runs.latest
    outputs = outputs_of_kind(project, *OutputKind).values()
    names = [project.manifest.name, *IMMUTABLE_FOLDERS, records.report_path(project)]
    names += [records.record_path(project, latest.id), implementation.pipeline or ""]
    with suppress(OmsError):
        names += inventory.code_files(project)
    for output in outputs:
        is_document = (
            str(output.path).endswith(".json") and kind_of(project, output) is OutputKind.DOCUMENT
        )
        names += [] if is_document else [str(output.path)]
    return list(filter(None, names))


def write(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():  # such as /dev/stdout
        path.write_bytes(content)
    else:
        write_atomically(path.resolve(), content)

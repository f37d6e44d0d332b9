"""An empty folder that gets a project's manifest, code and inputs, but none of its results.

So any output found in it afterwards was built by that run. It is removed on any exit that Python
gets to see: a timeout, an exception, SIGINT, SIGTERM or SIGHUP. After SIGKILL, making the next
one clears it up.
"""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from oms_checks.core.errors import OmsError
from oms_checks.core.paths import is_within, normalise
from oms_checks.core.scratch import clear_abandoned, held_folder
from oms_checks.core.signals import signals_unwind
from oms_checks.project import inventory, records
from oms_checks.project.folder import IMMUTABLE_FOLDERS, Project

LEFT_OUT = [
    "derived_outputs",
    "validation_reports",
    "run_records",
    "caches",
    "presentation_artifacts",
    "conversation_state",
]


class CannotPrepare(OmsError):
    fix = "declare only files and folders that exist inside the project"


@contextmanager
def empty_workspace() -> Iterator[Path]:
    clear_abandoned()
    with signals_unwind(), held_folder("rerun") as folder:
        yield folder


def populate(
    project: Project, workspace: Path, stored: Mapping[str, Path] | None = None
) -> list[str]:
    """Copy what a rerun may have, and return the names of what was copied.

    A file that is among `stored` is copied from there, and not from the project.
    """
    dependencies = project.document.runtime.implementation.dependencies
    folders = [name for name in IMMUTABLE_FOLDERS if os.path.lexists(project.root / name)]
    for name in [*dependencies, *folders]:
        if not project.exists(name):
            cause = "does not exist" if project.is_safe(name) else "is outside the project"
            raise CannotPrepare(f"{name}, which the rerun needs, {cause}")
    wanted = [*IMMUTABLE_FOLDERS, *dependencies, *inventory.entry_names(project), "README.md"]
    wanted += filter(None, [project.document.runtime.implementation.requirements])
    names = sorted({normalise(name) for name in wanted if project.exists(name)})
    report = normalise(records.report_path(project))
    results = {*inventory.output_files(project, indexes=True), report}
    for name in names:
        _refuse_links(project, name)
        if project.is_folder(name):
            (workspace / name).mkdir(parents=True, exist_ok=True)
        for file in project.files(name):
            is_record = is_within(file, records.RUNS_FOLDER) and file.endswith(".json")
            if file not in results and not is_record:
                _copy(project.file(file), workspace / file, (stored or {}).get(file))
    _copy(project.manifest_path, workspace / project.manifest.name)
    make_output_folders(project, workspace)
    return sorted({*names, project.manifest.name} - results)


def make_output_folders(project: Project, root: Path) -> None:
    """An adopted script may take them for granted, since they were there when it was written."""
    if project.document.runtime.implementation.recorded_by == "oms":
        for name in filter(project.is_safe, inventory.declared_outputs(project)):
            (root / name).parent.mkdir(parents=True, exist_ok=True)


def _refuse_links(project: Project, name: str) -> None:
    for folder, folders, files in os.walk(project.path(name)):
        for entry in (*folders, *files):
            if (path := Path(folder, entry)).is_symlink():
                link = path.relative_to(project.root).as_posix()
                raise CannotPrepare(f"{link} is a symbolic link", fix="put the file itself there")


def _copy(original: Path, copy: Path, content: Path | None = None) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(content or original, copy)
    copy.chmod(stat.S_IMODE(original.stat().st_mode) & 0o777 | stat.S_IWUSR)

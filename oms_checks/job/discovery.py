"""Find the projects in some folders, and give each a name of its own."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from oms_checks.core.errors import ManifestUnreadable, OmsError
from oms_checks.history.kept import last_name
from oms_checks.job.naming import distinct, slug
from oms_checks.project.folder import MANIFEST_NAME, Project, manifest_path

_SKIPPED = ("node_modules", "__pycache__")


@dataclass(frozen=True)
class DiscoveredProject:
    name: str
    manifest_path: Path
    project: Project | None  # as it was at load; None if its manifest could not be read


def manifests(folders: Iterable[Path]) -> list[Path]:
    """A folder that is missing or holds no project is listed too, to get a failing report."""
    found = (path for entry in folders for path in list(_search(entry)) or [entry])
    return list(dict.fromkeys(map(manifest_path, found)))


def discover(searched: Iterable[Path], reports: Path) -> list[DiscoveredProject]:
    paths = manifests(searched)
    projects = [found if isinstance(found, Project) else None for found in map(reopen, paths)]
    folders = [slug(path.parent.name, "project") for path in paths]
    # A manifest that breaks keeps its name, so that its failure replaces its last report.
    ids = []
    for path, project, folder in zip(paths, projects, folders, strict=True):
        declared = project.document.project.id if project else None
        ids.append(slug(declared or last_name(reports, path) or "", folder))
    uses = Counter(name.lower() for name in ids)
    names = distinct(
        name if uses[name.lower()] == 1 else f"{name}_{folder}"
        for name, folder in zip(ids, folders, strict=True)
    )
    return [DiscoveredProject(*fields) for fields in zip(names, paths, projects, strict=True)]


def reopen(manifest: Path) -> Project | OmsError:
    """The project as it is now, which may not be as it was when the definitions were loaded."""
    try:
        return Project(manifest)
    except OmsError as error:
        return error
    except OSError as error:
        return ManifestUnreadable(str(error), fix="check its permissions")


def _search(top: Path) -> Iterator[Path]:
    """A project's own subfolders are not searched, and neither are hidden ones."""
    seen = set()
    for folder, folders, files in os.walk(top, followlinks=True):
        is_new = (real := os.path.realpath(folder)) not in seen
        seen.add(real)
        if is_new and MANIFEST_NAME in files:
            yield Path(folder)
        deeper = is_new and MANIFEST_NAME not in files
        folders[:] = sorted(n for n in folders if deeper and n[0] != "." and n not in _SKIPPED)

"""What a run's inputs were when it started, so that a change during the run is seen."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Final

from oms_checks.core.errors import OmsError
from oms_checks.core.scratch import MARK
from oms_checks.project import inventory
from oms_checks.project.folder import Project

CHANGED: Final = "changed_during_run"  # the field of a run record


@dataclass(frozen=True)
class RunStart:
    time: datetime
    project: Project  # which remembers the digests, and when each file was last changed
    digests: dict[str, str]

    @classmethod
    def of(cls, project: Project) -> "RunStart":
        """Nobody works in a rerun's copy, and reading its sources would hide an unused one."""
        names = () if MARK in os.environ else inventory.required_inputs(project)
        digests = {name: project.digest(name) for name in names if project.is_file(name)}
        return cls(datetime.now(UTC), project, digests)

    def changed(self) -> list[str]:
        """The inputs that now differ; and the manifest, if it now asks for another run."""
        touched = self.project.changed() if self.digests else []
        try:
            now = Project(self.project.manifest_path) if touched else self.project
        except OmsError:
            return [self.project.manifest.name]
        changed = now.differing({x: self.digests[x] for x in touched if x in self.digests})
        then, asked = _what_to_run(self.project), _what_to_run(now)
        if any(asked.get(name) != value for name, value in then.items()):
            changed.append(now.manifest.name)
        return changed


def _what_to_run(project: Project) -> dict[str, object]:
    """A pipeline may itself pin a source that had no pin, so only the pins that exist count."""
    document = project.document
    pins = {key: source.pin for key, source in document.sources.items()}
    return {
        **{f"sources.{key}": (x.path, x.sha256) for key, x in pins.items() if x and x.sha256},
        "runtime": document.runtime.implementation.model_dump(),
    }

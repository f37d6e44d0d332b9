"""Where the job finds projects and writes its results. All of it comes from the environment."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from oms_checks.core.arm import arm_tuple
from oms_checks.core.findings import Json


@dataclass(frozen=True)
class Settings:
    projects: tuple[Path, ...]
    snapshots: Path
    reports: Path
    arm_file: Path | None
    python: str | None

    @classmethod
    def from_environment(cls) -> Self:
        folders = list(filter(None, os.environ.get("OMS_PROJECTS", "").split(os.pathsep)))
        arm = os.environ.get("OMS_ARM")
        return cls(
            projects=tuple(map(_absolute, folders or ["sources/projects"])),
            snapshots=_absolute(os.environ.get("OMS_SNAPSHOTS") or "snapshots"),
            reports=_absolute(os.environ.get("OMS_REPORTS") or "reports"),
            arm_file=_absolute(arm) if arm else None,
            python=os.environ.get("OMS_PYTHON") or None,
        )

    def arm(self) -> Json:
        return arm_tuple(self.arm_file)

    def latest_report(self, name: str) -> Path:
        return self.reports / name / "verify.json"


def _absolute(name: str) -> Path:
    return Path(name).expanduser().absolute()

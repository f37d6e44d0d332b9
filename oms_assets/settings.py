"""Where the job finds projects and writes its results. All of it comes from the environment."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from oms_checks.checks.registry import Request
from oms_checks.core.arm import arm_tuple
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.verify.verification import Options

_NO = ("", "0", "false", "no")


@dataclass(frozen=True)
class Settings:
    projects: tuple[Path, ...]
    snapshots: Path
    reports: Path
    arm_file: Path | None
    python: str | None
    allowed_signers: Path | None
    require_signed: bool
    shrink_s: float | None

    @classmethod
    def from_environment(cls) -> Self:
        folders = list(filter(None, os.environ.get("OMS_PROJECTS", "").split(os.pathsep)))
        arm = os.environ.get("OMS_ARM")
        signers, shrink = os.environ.get("OMS_ALLOWED_SIGNERS"), os.environ.get("OMS_SHRINK")
        require_signed = os.environ.get("OMS_REQUIRE_SIGNED", "").lower() not in _NO
        if require_signed and not signers:
            raise OmsError("OMS_REQUIRE_SIGNED is set alone", fix="set OMS_ALLOWED_SIGNERS too")
        if signers and not _absolute(signers).is_file():
            raise OmsError(f"{signers} does not exist", fix="correct OMS_ALLOWED_SIGNERS")
        if shrink and not re.fullmatch("[0-9]{1,9}", shrink):
            raise OmsError(f"OMS_SHRINK is {shrink!r}", fix="give a whole number of seconds")
        return cls(
            projects=tuple(map(_absolute, folders or ["sources/projects"])),
            snapshots=_absolute(os.environ.get("OMS_SNAPSHOTS") or "snapshots"),
            reports=_absolute(os.environ.get("OMS_REPORTS") or "reports"),
            arm_file=_absolute(arm) if arm else None,
            python=os.environ.get("OMS_PYTHON") or None,
            allowed_signers=_absolute(signers) if signers else None,
            require_signed=require_signed,
            shrink_s=int(shrink or 0) or None,
        )

    @property
    def always_requested(self) -> frozenset[Request]:
        return frozenset({Request.SIGNED} if self.require_signed else ())

    def options(self, name: str, requested: frozenset[Request]) -> Options:
        return Options(
            requested | self.always_requested,
            python=self.python,
            allowed_signers=self.allowed_signers,
            shrink_to=self.reports / name / "counterexamples" if self.shrink_s else None,
            shrink_s=self.shrink_s or 0,
        )

    def arm(self) -> Json:
        return arm_tuple(self.arm_file)

    def latest_report(self, name: str) -> Path:
        return self.reports / name / "verify.json"


def _absolute(name: str) -> Path:
    return Path(name).expanduser().absolute()

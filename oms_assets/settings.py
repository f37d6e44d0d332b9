"""Where the job finds projects and writes its results. All of it comes from the environment."""

import os
import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from oms_assets.environment import absolute, cron, folder
from oms_checks.checks.registry import Request
from oms_checks.core.arm import arm_tuple
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.history.kept import LATEST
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
    run_code: tuple[Path, ...]
    settle_s: float
    rerun_cron: str
    ui_url: str | None
    on_workers: bool
    worker_wait_s: float
    worker_lease_s: float

    @classmethod
    def from_environment(cls) -> Self:
        arm = os.environ.get("OMS_ARM")
        signers = os.environ.get("OMS_ALLOWED_SIGNERS")
        require_signed = os.environ.get("OMS_REQUIRE_SIGNED", "").lower() not in _NO
        if require_signed and not signers:
            raise OmsError("OMS_REQUIRE_SIGNED is set alone", fix="set OMS_ALLOWED_SIGNERS too")
        if signers and not absolute(signers).is_file():
            raise OmsError(f"{signers} does not exist", fix="correct OMS_ALLOWED_SIGNERS")
        return cls(
            projects=_folders("OMS_PROJECTS") or (absolute("sources/projects"),),
            snapshots=folder("OMS_SNAPSHOTS", "snapshots"),
            reports=folder("OMS_REPORTS", "reports"),
            arm_file=absolute(arm) if arm else None,
            python=os.environ.get("OMS_PYTHON") or None,
            allowed_signers=absolute(signers) if signers else None,
            require_signed=require_signed,
            shrink_s=_seconds("OMS_SHRINK", 0) or None,
            run_code=_folders("OMS_RUN_CODE"),
            settle_s=_seconds("OMS_SETTLE", 5),
            rerun_cron=cron("OMS_RERUN_CRON", "0 3 * * *"),
            ui_url=os.environ.get("OMS_UI_URL", "").rstrip("/") or None,
            on_workers=_on_workers(),
            worker_wait_s=_seconds("OMS_WORKER_WAIT", 300),
            worker_lease_s=worker_lease_s(),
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

    def may_run_code(self, manifest: Path) -> bool:
        """Whether the operator lets sensors and schedules run this project's pipeline."""
        return any(manifest.parent.is_relative_to(top.resolve()) for top in self.run_code)

    @property
    def own_folders(self) -> list[Path]:
        home = os.environ.get("DAGSTER_HOME")
        return [self.reports, self.snapshots, *([absolute(home)] if home else [])]

    def arm(self) -> Json:
        return arm_tuple(self.arm_file)

    def latest_report(self, name: str) -> Path:
        return self.reports / name / LATEST


def worker_lease_s() -> int:
    """How long a worker may be silent before its project goes to another."""
    if not (seconds := _seconds("OMS_WORKER_LEASE", 20)):
        raise OmsError("OMS_WORKER_LEASE is 0", fix="give at least one second")
    return seconds


def _folders(variable: str) -> tuple[Path, ...]:
    return tuple(map(absolute, filter(None, os.environ.get(variable, "").split(os.pathsep))))


def _seconds(variable: str, default: int) -> int:
    if not re.fullmatch("[0-9]{1,9}", given := os.environ.get(variable) or str(default)):
        raise OmsError(f"{variable} is {given!r}", fix="give a whole number of seconds")
    return int(given)


def _on_workers() -> bool:
    if not (url := os.environ.get("OMS_CELERY_URL")):
        return False
    if not url.startswith(("redis://", "rediss://")):
        raise OmsError("OMS_CELERY_URL is not a Redis URL", fix="give one like redis://host:6379/0")
    if not (os.environ.get("OMS_POSTGRES_URL") and os.environ.get("DAGSTER_HOME")):
        raise OmsError(
            "workers need a shared instance", fix="set DAGSTER_HOME and OMS_POSTGRES_URL"
        )
    if not find_spec("dagster_celery"):
        raise OmsError(
            "OMS_CELERY_URL is set without dagster-celery", fix="install oms-verify[celery]"
        )
    return True

"""Where the job finds projects and writes its results. All of it comes from the environment."""

import os
import re
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from oms_assets.environment import absolute, cron, folder
from oms_assets.graph import Graph
from oms_assets.resource import OmsVerifyResource, engine_settings, may_run_unattended
from oms_assets.translator import OmsTranslator
from oms_checks.core.arm import arm_tuple
from oms_checks.core.errors import OmsError
from oms_checks.job.discovery import DiscoveredProject, discover

_NO = ("", "0", "false", "no")


@dataclass(frozen=True)
class Settings:
    projects: tuple[Path, ...]
    resource: OmsVerifyResource
    settle_s: float
    rerun_cron: str
    ui_url: str | None
    on_workers: bool
    worker_wait_s: float
    worker_lease_s: float

    @classmethod
    def from_environment(cls) -> Self:
        return cls(
            projects=_folders("OMS_PROJECTS") or (absolute("sources/projects"),),
            resource=_resource(),
            settle_s=_number("OMS_SETTLE", 3),
            rerun_cron=cron("OMS_RERUN_CRON", "0 3 * * *"),
            ui_url=os.environ.get("OMS_UI_URL", "").rstrip("/") or None,
            on_workers=_on_workers(),
            worker_wait_s=_number("OMS_WORKER_WAIT", 300),
            worker_lease_s=worker_lease_s(),
        )

    @property
    def reports(self) -> Path:
        return Path(self.resource.reports)

    @property
    def own_folders(self) -> list[Path]:
        home = os.environ.get("DAGSTER_HOME")
        return [self.reports, Path(self.resource.snapshots), *([absolute(home)] if home else [])]

    def may_run_code(self, manifest: Path) -> bool:
        return may_run_unattended(self.resource, manifest)

    def discover(self) -> list[DiscoveredProject]:
        return discover(self.projects, self.reports)

    def graph_of(self, found: DiscoveredProject) -> Graph:
        return Graph(found, OmsTranslator(), engine_settings(self.resource).always_requested)


def _resource() -> OmsVerifyResource:
    arm, signers = os.environ.get("OMS_ARM"), os.environ.get("OMS_ALLOWED_SIGNERS")
    require_signed = os.environ.get("OMS_REQUIRE_SIGNED", "").lower() not in _NO
    if require_signed and not signers:
        raise OmsError("OMS_REQUIRE_SIGNED is set alone", fix="set OMS_ALLOWED_SIGNERS too")
    if signers and not absolute(signers).is_file():
        raise OmsError(f"{signers} does not exist", fix="correct OMS_ALLOWED_SIGNERS")
    if arm:
        arm_tuple(absolute(arm))  # a bad record should stop the job before any work is done
    return OmsVerifyResource(
        reports=str(folder("OMS_REPORTS", "reports")),
        snapshots=str(folder("OMS_SNAPSHOTS", "snapshots")),
        python=os.environ.get("OMS_PYTHON") or None,
        run_code=list(map(str, _folders("OMS_RUN_CODE"))),
        allowed_signers=str(absolute(signers)) if signers else None,
        require_signed=require_signed,
        shrink_seconds=_number("OMS_SHRINK", 0),
        arm=str(absolute(arm)) if arm else None,
        pages_url=os.environ.get("OMS_PAGES_URL") or None,
        processes=_number("OMS_PROCESSES", 0, "processes") or None,
    )


def worker_lease_s() -> int:
    """How long a worker may be silent before its project goes to another."""
    if not (seconds := _number("OMS_WORKER_LEASE", 20)):
        raise OmsError("OMS_WORKER_LEASE is 0", fix="give at least one second")
    return seconds


def _folders(variable: str) -> tuple[Path, ...]:
    return tuple(map(absolute, filter(None, os.environ.get(variable, "").split(os.pathsep))))


def _number(variable: str, default: int, unit: str = "seconds") -> int:
    if not re.fullmatch("[0-9]{1,9}", given := os.environ.get(variable) or str(default)):
        raise OmsError(f"{variable} is {given!r}", fix=f"give a whole number of {unit}")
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

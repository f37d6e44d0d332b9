"""The resource that verifies projects: where results go, and what may be trusted."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import dagster as dg
from pydantic import Field, PrivateAttr

from oms_assets.engines import Engines
from oms_assets.environment import absolute
from oms_checks.core.errors import OmsError
from oms_checks.job.messages import EngineSettings


class OmsVerifyResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """Runs the engine in processes of its own. A relative path starts at the current folder."""

    reports: str = Field(default="reports", description="The folder for reports and their pages.")
    snapshots: str = Field(default="snapshots", description="The folder of the snapshot store.")
    python: str | None = Field(
        default=None, description="The interpreter for pipelines, if not ours."
    )
    run_code: list[str] = Field(
        default=[],
        description="Folders below which a sensor or a schedule may run a project's code.",
    )
    allowed_signers: str | None = Field(default=None, description="A file of trusted SSH keys.")
    require_signed: bool = Field(
        default=False, description="Fail an attestation that is not signed."
    )
    shrink_seconds: int = Field(default=0, description="Time for shrinking each broken relation.")
    arm: str | None = Field(
        default=None, description="A JSON record of the agent that made the projects."
    )
    pages_url: str | None = Field(
        default=None, description="Where the folder of reports is served."
    )
    processes: int | None = Field(
        default=None, description="How many projects are verified at a time."
    )

    _engines: Engines = PrivateAttr()

    @contextmanager
    def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
        self._engines = Engines(self.processes)
        try:
            yield self
        finally:
            self._engines.close()


def engines_of(resource: OmsVerifyResource) -> Engines:
    return resource._engines


def engine_settings(resource: OmsVerifyResource) -> EngineSettings:
    if resource.require_signed and not resource.allowed_signers:
        raise OmsError("require_signed is set alone", fix="set allowed_signers too")
    return EngineSettings(
        reports=absolute(resource.reports),
        snapshots=absolute(resource.snapshots),
        python=resource.python,
        allowed_signers=absolute(resource.allowed_signers) if resource.allowed_signers else None,
        require_signed=resource.require_signed,
        shrink_s=resource.shrink_seconds or None,
        arm_file=absolute(resource.arm) if resource.arm else None,
        pages_url=resource.pages_url and resource.pages_url.rstrip("/"),
    )


def may_run_unattended(resource: OmsVerifyResource, manifest: Path) -> bool:
    """Whether the operator lets sensors and schedules run this project's pipeline."""
    return any(manifest.parent.is_relative_to(absolute(x).resolve()) for x in resource.run_code)

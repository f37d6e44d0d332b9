"""What Dagster asks of the engine, and what the engine answers. All of it travels as JSON."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from oms_checks.checks.registry import Request
from oms_checks.job.outline import Asset, CheckId

Metadata = dict[str, Any]  # each value is a scalar, or was made by `oms_checks.job.values`


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True)


class EngineSettings(_Model):
    reports: Path
    snapshots: Path
    python: str | None = None
    allowed_signers: Path | None = None
    require_signed: bool = False
    shrink_s: float | None = None
    arm_file: Path | None = None
    pages_url: str | None = None  # where the folder of reports is served

    @property
    def always_requested(self) -> frozenset[Request]:
        return frozenset({Request.SIGNED} if self.require_signed else ())


class RunRequest(_Model):
    settings: EngineSettings
    name: str
    manifest: Path
    run_id: str
    rerun: bool = False  # whether to run the project's code
    everything: bool = False  # every other asset and check, also those that Dagster has not loaded
    assets: list[Asset] = Field(default_factory=list)
    checks: list[CheckId] = Field(default_factory=list)


class AssetResult(_Model):
    """A source was observed, or another asset was materialised."""

    type: Literal["asset"] = "asset"
    asset: Asset
    version: str | None = None
    metadata: Metadata
    column_lineage: dict[str, list[tuple[Asset, str]]] = Field(default_factory=dict)


class AssetCheckMessage(_Model):
    type: Literal["check"] = "check"
    check: CheckId
    status: str
    description: str
    metadata: Metadata


class Finished(_Model):
    type: Literal["finished"] = "finished"
    summary: str  # the report's status and counts
    has_failed: bool
    faults: list[str]  # in keeping the results, as opposed to in the project


class Lost(_Model):
    type: Literal["lost"] = "lost"
    cause: str
    fix: str | None = None


Message = Annotated[AssetResult | AssetCheckMessage | Finished | Lost, Field(discriminator="type")]

"""The Dagster Component: verification in a team's own project, configured in YAML."""

from datetime import timedelta
from pathlib import Path

import dagster as dg
from pydantic import Field

from oms_assets.assets import RESOURCE_KEY, build_oms_definitions
from oms_assets.environment import checked_cron
from oms_assets.resource import OmsVerifyResource
from oms_assets.translator import OmsTranslator, ProjectAsset


class OmsVerifyComponent(dg.Component, dg.Model, dg.Resolvable):
    """Verify `openmapstack-project/v1` folders, as assets with asset checks.

    An asset that depends on `<project>/report` does not run after a failed verdict. A relative path
    starts at the root of your Dagster project. To change keys or specs, subclass this and override
    `get_translator`.
    """

    projects: list[str] = Field(description="Folders. Each is a project, or is searched for some.")
    reports: str = Field(default="reports", description="The folder for reports and their pages.")
    snapshots: str = Field(default="snapshots", description="The folder of the snapshot store.")
    python: str | None = Field(
        default=None, description="The interpreter for pipelines, if not ours."
    )
    run_code: bool = Field(
        default=False,
        description="Let sensors, schedules and automation run the projects' pipelines.",
    )
    rerun_cron: str | None = Field(
        default=None,
        description="When automation repeats each clean rerun, in UTC. It needs run_code.",
    )
    rerun_fresh_for_days: int | None = Field(
        default=None,
        gt=0,
        description="After so many days without a rerun, its asset is marked as stale.",
    )
    allowed_signers: str | None = Field(default=None, description="A file of trusted SSH keys.")
    require_signed: bool = Field(
        default=False, description="Fail an attestation that is not signed."
    )
    pages_url: str | None = Field(
        default=None, description="Where you serve the folder of reports."
    )
    resource_key: str = Field(
        default=RESOURCE_KEY, description="Change it if you use this component twice."
    )

    def get_translator(self) -> OmsTranslator:
        return OmsTranslator()

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        def path(name: str) -> str:
            return str(context.project_root / Path(name).expanduser())

        if self.rerun_cron and not self.run_code:
            raise ValueError("rerun_cron runs the projects' code, so it needs `run_code: true`")
        projects = [path(name) for name in self.projects]
        resource = OmsVerifyResource(
            reports=path(self.reports),
            snapshots=path(self.snapshots),
            python=path(self.python) if self.python and "/" in self.python else self.python,
            run_code=projects if self.run_code else [],
            allowed_signers=self.allowed_signers and path(self.allowed_signers),
            require_signed=self.require_signed,
            pages_url=self.pages_url,
        )
        translator = _WithPolicies(self, self.get_translator())
        return build_oms_definitions(projects, resource, translator, resource_key=self.resource_key)


class _WithPolicies(OmsTranslator):
    """Sets the rerun's automation and freshness, before the team's own translator sees it."""

    def __init__(self, component: OmsVerifyComponent, theirs: OmsTranslator) -> None:
        self.cron, self.days = component.rerun_cron, component.rerun_fresh_for_days
        self.theirs = theirs

    def get_asset_key(self, asset: ProjectAsset) -> dg.AssetKey:
        return self.theirs.get_asset_key(asset)

    def get_asset_spec(self, asset: ProjectAsset, spec: dg.AssetSpec) -> dg.AssetSpec:
        if asset.kind == "rerun" and self.cron:
            is_due = dg.AutomationCondition.cron_tick_passed(checked_cron("rerun_cron", self.cron))
            condition = is_due & ~dg.AutomationCondition.in_progress()
            spec = spec.replace_attributes(automation_condition=condition)
        if asset.kind == "rerun" and self.days:
            policy = dg.FreshnessPolicy.time_window(fail_window=timedelta(days=self.days))
            spec = spec.replace_attributes(freshness_policy=policy)
        return self.theirs.get_asset_spec(asset, spec)

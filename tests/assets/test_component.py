"""Verification in a team's own definitions. `tests/test_wheel.py` loads it from YAML."""

from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from oms_assets import OmsTranslator, OmsVerifyComponent, OmsVerifyResource, build_oms_definitions

pytestmark = pytest.mark.integration


class UnderGis(OmsTranslator):
    def get_asset_key(self, asset):
        return super().get_asset_key(asset).with_prefix("gis")

    def get_asset_spec(self, asset, spec):
        if asset.kind == "report":
            return spec.replace_attributes(key=dg.AssetKey(f"{asset.project}_checked"))
        return spec.replace_attributes(group_name="verified")


def test_a_teams_asset_follows_a_verdict_under_the_teams_own_keys(project, tmp_path):
    @dg.asset(deps=["test_parcels_checked"])
    def published():
        return None

    resource = OmsVerifyResource(reports=str(tmp_path / "r"), snapshots=str(tmp_path / "s"))
    ours = build_oms_definitions([project.root], resource, UnderGis())
    specs = {spec.key.to_user_string(): spec for spec in ours.resolve_all_asset_specs()}
    layer = specs["gis/test_parcels/layer/roads_shown"]
    assert [dep.asset_key.path for dep in layer.deps] == [
        ["gis", "test_parcels", "snapshot", "roads"]
    ]
    assert layer.group_name == "verified"
    selection = ["test_parcels_checked", "published"]
    result = dg.materialize(
        [*ours.assets, published], resources=ours.resources, selection=selection
    )
    assert result.asset_materializations_for_node("published")


def test_a_failed_verdict_stops_a_teams_asset_in_a_run_without_checks(project, tmp_path):
    @dg.asset(deps=[dg.AssetKey(["test_parcels", "report"])])
    def published():
        return None

    resource = OmsVerifyResource(reports=str(tmp_path / "r"), snapshots=str(tmp_path / "s"))
    ours = build_oms_definitions([project.spoil().root], resource)
    selection = dg.AssetSelection.assets("test_parcels/report", "published").without_checks()
    result = dg.materialize(
        [*ours.assets, published],
        resources=ours.resources,
        selection=selection,
        raise_on_error=False,
    )
    assert not result.success
    assert not result.asset_materializations_for_node("published")


def test_a_component_repeats_reruns_only_if_their_code_may_run(project):
    def definitions(**settings):
        component = OmsVerifyComponent(projects=[str(project.root)], **settings)
        return component.build_defs(dg.ComponentTree.for_test().load_context)

    with pytest.raises(ValueError, match="run_code"):
        definitions(rerun_cron="0 3 * * *")
    defs = definitions(rerun_cron="0 3 * * *", run_code=True, rerun_fresh_for_days=2)
    rerun = dg.AssetKey(["test_parcels", "rerun"])
    [spec] = [spec for spec in defs.resolve_all_asset_specs() if spec.key == rerun]
    assert spec.freshness_policy == dg.FreshnessPolicy.time_window(timedelta(days=2))
    cursor, requested, instance = None, [], dg.DagsterInstance.ephemeral()
    for hour in (2, 4, 5):
        now = datetime(2026, 6, 1, hour, tzinfo=UTC)
        result = dg.evaluate_automation_conditions(
            defs, instance, evaluation_time=now, cursor=cursor
        )
        cursor = result.cursor
        requested.append((result.total_requested, result.get_num_requested(rerun)))
    assert requested == [(0, 0), (1, 1), (0, 0)]

"""How a project's parts become Dagster's asset keys and specs. A team may subclass this."""

from dataclasses import dataclass

import dagster as dg


@dataclass(frozen=True)
class ProjectAsset:
    """One asset of one project. Both names hold only letters, digits and underscores."""

    project: str
    kind: str  # source, snapshot, layer, rerun or report
    name: str | None = None  # the source's or the output's; None for the rerun and the report


class OmsTranslator:
    """Override either method. Dependencies and asset checks follow the keys that you give."""

    def get_asset_key(self, asset: ProjectAsset) -> dg.AssetKey:
        return dg.AssetKey([asset.project, asset.kind, *filter(None, [asset.name])])

    def get_asset_spec(self, asset: ProjectAsset, spec: dg.AssetSpec) -> dg.AssetSpec:
        """`spec` is ours. Change it with `replace_attributes` or `merge_attributes`."""
        return spec

"""The assets and asset checks of one project, under names that Dagster accepts."""

from collections import defaultdict
from typing import NamedTuple

from oms_checks.checks.registry import Request
from oms_checks.job.naming import check_name, distinct, slug
from oms_checks.project.folder import Project
from oms_checks.project.lineage import sources_of_outputs
from oms_checks.verify.plan import PlannedCheck, plan

WITH_RERUN = frozenset({Request.RERUN, Request.RELATIONS})


class Asset(NamedTuple):
    kind: str  # source, snapshot, layer, rerun or report
    name: str = ""


class CheckId(NamedTuple):
    asset: Asset
    name: str


RERUN, REPORT = Asset("rerun"), Asset("report")
VERDICT = CheckId(REPORT, "verdict")


class Outline:
    """Without a readable manifest there is only the report."""

    def __init__(self, project: Project | None, requested: frozenset[Request]) -> None:
        sources = list(project.document.sources) if project else []
        self.sources = _assets("source", sources)
        self.snapshots = _assets("snapshot", sources)
        self.layers = _assets("layer", list(project.document.outputs) if project else [])
        self.upstream = sources_of_outputs(project.document) if project else {}
        self.checks = self._checks(plan(project, WITH_RERUN | requested)) if project else {}
        built = [*self.snapshots.values(), *self.layers.values(), RERUN] if project else []
        self.assets = [*built, REPORT]  # those that can be materialised, in dependency order

    def runs_code(self, check: CheckId) -> bool:
        return check in self.checks and self.checks[check].check.needs in WITH_RERUN

    def _checks(self, entries: list[PlannedCheck]) -> dict[CheckId, PlannedCheck]:
        """One id for each entry, in the plan's order."""
        names: dict[Asset, list[str]] = defaultdict(list)
        assets = [self._asset_of(entry) for entry in entries]
        for entry, asset in zip(entries, assets, strict=True):
            name = entry.name
            if asset == RERUN and entry.subject:
                name += f".{entry.subject[1]}"  # the rerun compares each output
            names[asset].append(check_name(name))
        chosen = {asset: iter(distinct(listed)) for asset, listed in names.items()}
        ids = (CheckId(asset, next(chosen[asset])) for asset in assets)
        return dict(zip(ids, entries, strict=True))

    def _asset_of(self, entry: PlannedCheck) -> Asset:
        if entry.check.needs is Request.RERUN:
            return RERUN
        if not entry.subject:
            return REPORT
        section, key = map(str, entry.subject)
        return (self.snapshots if section == "sources" else self.layers).get(key, REPORT)


def _assets(kind: str, names: list[str]) -> dict[str, Asset]:
    safe = distinct(map(slug, names))
    return {name: Asset(kind, part) for name, part in zip(names, safe, strict=True)}

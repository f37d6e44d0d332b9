"""Translate a project's manifest and plan into asset keys, asset specs and check specs."""

from collections import defaultdict

import dagster as dg

from oms_assets.naming import check_name, distinct, slug
from oms_checks.checks.registry import Request
from oms_checks.core.jsonable import jsonable
from oms_checks.project.folder import Project
from oms_checks.project.lineage import sources_of_outputs
from oms_checks.verify.plan import Entry, plan

VERDICT = "verdict"
WITH_RERUN = frozenset({Request.RERUN, Request.RELATIONS})


class Graph:
    """The assets of one project. Without a readable manifest there is only its report."""

    def __init__(
        self, name: str, project: Project | None, requested: frozenset[Request] = frozenset()
    ) -> None:
        self.name, self.project = name, project
        self.rerun = dg.AssetKey([name, "rerun"])
        self.report = dg.AssetKey([name, "report"])
        self.verdict = dg.AssetCheckKey(self.report, VERDICT)
        sources = list(project.document.sources) if project else []
        self.sources = self._keys("source", sources)
        self.snapshots = self._keys("snapshot", sources)
        self.layers = self._keys("layer", list(project.document.outputs) if project else [])
        self.upstream = sources_of_outputs(project.document) if project else {}
        self.checks = self._checks(plan(project, WITH_RERUN | requested)) if project else {}

    def source_specs(self) -> list[dg.AssetSpec]:
        sources = self.project.document.sources if self.project else {}
        return [
            self._spec(
                self.sources[key],
                f"{source.dataset or key}, from {source.provider or 'an unnamed provider'}.",
                provider=source.provider,
                licence=source.license.name,
                retrieved_at=source.access.time,
            )
            for key, source in sources.items()
        ]

    def asset_specs(self) -> list[dg.AssetSpec]:
        """In dependency order, which is the order in which they must be yielded."""
        if not self.project:
            return [self._spec(self.report, "The manifest cannot be read. The report says why.")]
        snapshots, outputs = list(self.snapshots.values()), self.project.document.outputs
        return [
            *(
                self._spec(asset, f"The pinned bytes of source {key}.", [self.sources[key]])
                for key, asset in self.snapshots.items()
            ),
            *(
                self._spec(
                    asset,
                    f"The delivered {outputs[key].path}.",
                    [self.snapshots[source] for source in self.upstream[key]],
                )
                for key, asset in self.layers.items()
            ),
            self._spec(self.rerun, "Runs the project's code in an empty workspace.", snapshots),
            self._spec(
                self.report,
                f"The verification report of {self.project.document.project.title or self.name}.",
                [*self.layers.values(), self.rerun],
            ),
        ]

    def check_specs(self) -> list[dg.AssetCheckSpec]:
        planned = [
            dg.AssetCheckSpec(key.name, asset=key.asset_key, description=entry.check.doc)
            for key, entry in self.checks.items()
        ]
        about = "The report's status. It fails the run if any check failed."
        return [
            *planned,
            dg.AssetCheckSpec(VERDICT, asset=self.report, description=about, blocking=True),
        ]

    def _keys(self, kind: str, names: list[str]) -> dict[str, dg.AssetKey]:
        safe = distinct(map(slug, names))
        return {
            name: dg.AssetKey([self.name, kind, part])
            for name, part in zip(names, safe, strict=True)
        }

    def _checks(self, entries: list[Entry]) -> dict[dg.AssetCheckKey, Entry]:
        """One key for each entry, in the plan's order."""
        names: dict[dg.AssetKey, list[str]] = defaultdict(list)
        assets = [self._asset_of(entry) for entry in entries]
        for entry, asset in zip(entries, assets, strict=True):
            name = entry.name
            if asset == self.rerun and entry.subject:
                name += f".{entry.subject[1]}"  # the rerun compares each output
            names[asset].append(check_name(name))
        chosen = {asset: iter(distinct(listed)) for asset, listed in names.items()}
        keys = (dg.AssetCheckKey(asset, next(chosen[asset])) for asset in assets)
        return dict(zip(keys, entries, strict=True))

    def _asset_of(self, entry: Entry) -> dg.AssetKey:
        if entry.check.needs is Request.RERUN:
            return self.rerun
        section, key = map(str, entry.subject or ("", ""))
        return (
            (self.snapshots if section == "sources" else self.layers).get(key, self.report)
            if section
            else self.report
        )

    def _spec(
        self,
        key: dg.AssetKey,
        description: str,
        deps: list[dg.AssetKey] | None = None,
        **facts: object,
    ) -> dg.AssetSpec:
        if self.project:
            description = self.project.redactor.text(description)
            facts = self.project.redactor.document(jsonable(facts))
        return dg.AssetSpec(
            key,
            deps=deps,
            description=description,
            metadata={name: value for name, value in facts.items() if value},
            group_name=self.name,
            skippable=True,
        )

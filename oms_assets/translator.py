"""Translate a project's manifest and plan into asset keys, asset specs and check specs."""

from collections import defaultdict

import dagster as dg

from oms_assets.naming import check_name, distinct, slug
from oms_checks.checks.registry import Request
from oms_checks.core.jsonable import jsonable
from oms_checks.datasets.formats import READABLE, by_name
from oms_checks.project.folder import Project
from oms_checks.project.lineage import sources_of_outputs
from oms_checks.render.markdown import literal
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

    @property
    def assets(self) -> set[dg.AssetKey]:
        """Those that can be materialised."""
        built = {*self.snapshots.values(), *self.layers.values(), self.rerun}
        return {self.report, *(built if self.project else ())}

    @property
    def outline(self) -> object:
        """What Dagster fixes when it loads the project."""
        title = self.project and self.project.document.project.title
        return self.report, title, self.sources, self.layers, self.upstream, list(self.checks)

    def source_specs(self) -> list[dg.AssetSpec]:
        sources = self.project.document.sources if self.project else {}
        return [
            self._spec(
                self.sources[key],
                f"{source.dataset or key}, from {source.provider or 'an unnamed provider'}.",
                kinds=_kinds("source", source.warehouse and source.warehouse.backend),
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
        sources, steps = self.project.document.sources, self.project.document.processing.steps
        operations = {step.id: step.operation for step in steps}
        return [
            *(
                self._spec(
                    asset,
                    f"The pinned bytes of source {key}.",
                    [self.sources[key]],
                    _kinds("snapshot", _format(sources[key].local_path)),
                )
                for key, asset in self.snapshots.items()
            ),
            *(
                self._spec(
                    asset,
                    f"The delivered {outputs[key].path}, from step {outputs[key].generated_by} "
                    f"({operations.get(outputs[key].generated_by) or 'not declared'}).",
                    [self.snapshots[source] for source in self.upstream[key]],
                    _kinds("layer", _format(outputs[key].path)),
                )
                for key, asset in self.layers.items()
            ),
            self._spec(
                self.rerun, "Runs the project's code in an empty workspace.", snapshots, {"rerun"}
            ),
            self._spec(
                self.report,
                f"The verification report of {self.project.document.project.title or self.name}.",
                [*self.layers.values(), self.rerun],
                {"report"},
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
        kinds: set[str] | None = None,
        **facts: object,
    ) -> dg.AssetSpec:
        if self.project:
            description = self.project.redactor.text(description)
            facts = self.project.redactor.document(jsonable(facts))
        return dg.AssetSpec(
            key,
            deps=deps,
            description=literal(description),
            kinds=kinds,
            metadata={name: value for name, value in facts.items() if value},
            group_name=self.name,
            skippable=True,
        )


def _format(path: str | None) -> str | None:
    return found.value if (found := by_name(path or "")) in READABLE else None


def _kinds(*names: object) -> set[str]:
    return {slug(str(name)).lower()[:40] for name in names if name}

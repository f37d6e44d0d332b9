"""One project's asset specs and check specs, made from its outline by a translator."""

import dagster as dg

from oms_assets.translator import OmsTranslator, ProjectAsset
from oms_checks.checks.registry import Request
from oms_checks.core.jsonable import jsonable
from oms_checks.datasets.formats import READABLE, by_name
from oms_checks.job.discovery import DiscoveredProject
from oms_checks.job.naming import slug
from oms_checks.job.outline import REPORT, RERUN, VERDICT, Asset, Outline
from oms_checks.project.folder import Project
from oms_checks.render.markdown import literal


class Graph:
    """The project as it was when the definitions were loaded."""

    def __init__(
        self, found: DiscoveredProject, translator: OmsTranslator, requested: frozenset[Request]
    ) -> None:
        self.name, self.manifest, self.project = found.name, found.manifest_path, found.project
        self.outline = Outline(self.project, requested)
        self.specs: dict[Asset, dg.AssetSpec] = {}  # in dependency order
        self._translator = translator
        if self.project:
            self._add_sources(self.project)
            self._add_results(self.project)
        else:
            self._add(REPORT, "The manifest cannot be read. The report says why.")
        checks = (*self.outline.checks, VERDICT)
        self.checks = {dg.AssetCheckKey(self.key(x.asset), x.name): x for x in checks}

    def key(self, asset: Asset) -> dg.AssetKey:
        """Also of an asset that the project has gained since it was loaded."""
        spec = self.specs.get(asset)
        return spec.key if spec else self._translator.get_asset_key(self._described(asset))

    @property
    def definition(self) -> object:
        """What Dagster fixes when it loads the project."""
        title, outline = self.project and self.project.document.project.title, self.outline
        return self.name, title, outline.sources, outline.layers, outline.upstream, [*self.checks]

    def source_specs(self) -> list[dg.AssetSpec]:
        return [self.specs[asset] for asset in self.outline.sources.values()]

    def asset_specs(self) -> list[dg.AssetSpec]:
        return [self.specs[asset] for asset in self.outline.assets]

    def check_specs(self) -> list[dg.AssetCheckSpec]:
        planned = [
            dg.AssetCheckSpec(check.name, asset=self.key(check.asset), description=entry.check.doc)
            for check, entry in self.outline.checks.items()
        ]
        about = "The report's status. It fails the run if any check failed."
        verdict = dg.AssetCheckSpec(
            VERDICT.name, asset=self.key(REPORT), description=about, blocking=True
        )
        return [*planned, verdict]

    def _add_sources(self, project: Project) -> None:
        for key, source in project.document.sources.items():
            self._add(
                self.outline.sources[key],
                f"{source.dataset or key}, from {source.provider or 'an unnamed provider'}.",
                kinds=_kinds("source", source.warehouse and source.warehouse.backend),
                provider=source.provider,
                licence=source.license.name,
                retrieved_at=source.access.time,
            )
            self._add(
                self.outline.snapshots[key],
                f"The pinned bytes of source {key}.",
                [self.outline.sources[key]],
                _kinds("snapshot", _format(source.local_path)),
            )

    def _add_results(self, project: Project) -> None:
        outline, document = self.outline, project.document
        operations = {step.id: step.operation for step in document.processing.steps}
        for key, output in document.outputs.items():
            self._add(
                outline.layers[key],
                f"The delivered {output.path}, from step {output.generated_by} "
                f"({operations.get(output.generated_by) or 'not declared'}).",
                [outline.snapshots[source] for source in outline.upstream[key]],
                _kinds("layer", _format(output.path)),
            )
        about = "Runs the project's code on its snapshots, then its relations, and reports."
        self._add(RERUN, about, list(outline.snapshots.values()), {"rerun"})
        about = f"The verification report of {document.project.title or self.name}."
        self._add(REPORT, about, [*outline.layers.values(), RERUN], {"report"})

    def _add(
        self,
        asset: Asset,
        description: str,
        deps: list[Asset] | None = None,
        kinds: set[str] | None = None,
        **facts: object,
    ) -> None:
        if self.project:
            description = self.project.redactor.text(description)
            facts = self.project.redactor.document(jsonable(facts))
        ours = dg.AssetSpec(
            self.key(asset),
            deps=[self.key(item) for item in deps or []],
            description=literal(description),
            kinds=kinds,
            metadata={name: value for name, value in facts.items() if value},
            group_name=self.name,
            skippable=True,
        )
        self.specs[asset] = self._translator.get_asset_spec(self._described(asset), ours)

    def _described(self, asset: Asset) -> ProjectAsset:
        return ProjectAsset(self.name, asset.kind, asset.name or None)


def _format(path: str | None) -> str | None:
    return found.value if (found := by_name(path or "")) in READABLE else None


def _kinds(*names: object) -> set[str]:
    return {slug(str(name)).lower()[:40] for name in names if name}

"""One project's share of a run: have the engine do what was selected, and yield what it found."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import dagster as dg
from dagster_duckdb import DuckDBResource

from oms_assets import history, metadata, results
from oms_assets.discovery import Found
from oms_assets.extraction import Extracted
from oms_assets.keeping import keep_report
from oms_assets.layers import layer_metadata
from oms_assets.settings import Settings
from oms_assets.translator import WITH_RERUN, Graph
from oms_checks.attestation.signatures import trusted_file
from oms_checks.core import sampling
from oms_checks.core.errors import ManifestUnreadable, OmsError
from oms_checks.core.findings import Json
from oms_checks.core.limits import PAGE_ROWS
from oms_checks.project import inventory
from oms_checks.project.folder import Folder, Project
from oms_checks.project.pins import pinned_files
from oms_checks.render.layers import output_layers
from oms_checks.render.offences import offences
from oms_checks.render.text import counts_text
from oms_checks.store.objects import Store
from oms_checks.verify import report as reports
from oms_checks.verify.verification import run_entries


def reopen(found: Found) -> Project | OmsError:
    """The project as it is now, which may not be as it was when the definitions were loaded."""
    try:
        return Project(found.manifest_path)
    except OmsError as error:
        return error
    except OSError as error:
        return ManifestUnreadable(str(error), fix="check its permissions")


class Step:
    def __init__(
        self,
        context: dg.AssetExecutionContext,
        found: Found,
        settings: Settings,
        database: DuckDBResource,
        extracted: Extracted,
    ) -> None:
        self.database, self.extracted = database, extracted
        self.context, self.found, self.settings = context, found, settings
        self.opened = reopen(found)
        self.project = self.opened if isinstance(self.opened, Project) else None
        self.graph = Graph(found.name, self.project, settings.always_requested)
        self.selected = context.selected_asset_keys
        self.materialised: dict[dg.AssetKey, tuple[str | None, Json]] = {}  # version, metadata
        self.tags: dict[dg.AssetKey, dict[str, str]] = {}
        self.faults = list(extracted.faults)  # in keeping the results, as opposed to in the project

    def events(self) -> Iterator[Any]:
        """The report is written first, so that nothing that fails later can lose it."""
        with sampling.keeping(PAGE_ROWS):
            report, records = self._verify()
        if self.graph.report in self.selected:
            self._write(report)
        if self.project:
            self._read_snapshots(self.project)
            self._read_layers(self.project, report)
        arm = dg.MetadataValue.json(self.settings.arm())
        for spec in self.graph.asset_specs():
            if spec.key in self.selected and spec.key in self.materialised:
                version, facts = self.materialised[spec.key]
                yield dg.MaterializeResult(
                    asset_key=spec.key,
                    data_version=dg.DataVersion(version) if version else None,
                    metadata={**facts, "arm": arm},
                    tags=self.tags.get(spec.key),
                )
        for key in sorted(self.context.selected_asset_check_keys - {self.graph.verdict}):
            yield results.check_result(key, records.get(key), self.graph.checks.get(key))
        if self.graph.verdict in self.context.selected_asset_check_keys:
            yield results.verdict(self.graph.verdict, report)
        if self.faults:
            raise dg.Failure("; ".join(dict.fromkeys(self.faults)))

    def _verify(self) -> tuple[Json, dict[dg.AssetCheckKey, Json]]:
        """A report always covers the whole plan. Without one, only the selected checks are run."""
        if isinstance(self.opened, OmsError):
            return reports.unreadable_report(self.found.manifest_path, self.opened), {}
        assert self.project
        chosen = self.context.selected_asset_check_keys
        whole = self.graph.report in self.selected or self.graph.verdict in chosen
        requested = WITH_RERUN if self._may_rerun() else frozenset()
        totals = whole or not self.selected.isdisjoint(self.graph.layers.values())
        entries = {
            key: entry
            for key, entry in self.graph.checks.items()
            if (
                entry.check.needs in requested
                if entry.check.needs in WITH_RERUN
                else whole or key in chosen
            )
        }
        options = replace(
            self.settings.options(self.found.name, requested), on_rebuilt=self._keep_rebuilt
        )
        if options.allowed_signers:
            try:
                trusted_file(self.project, options.allowed_signers)
            except OmsError as error:  # the report is still written, with no signature checked
                self.faults.append(error.one_line())
                options = replace(options, allowed_signers=None)
        report = run_entries(self.project, list(entries.values()), options, totals=totals)
        return report, dict(zip(entries, report["checks"], strict=True))

    def _may_rerun(self) -> bool:
        """A sensor chose its assets by name, and by now a name may mean another folder."""
        is_automatic = bool(
            {"dagster/sensor_name", "dagster/schedule_name"} & {*self.context.run.tags}
        )
        allowed = not is_automatic or self.settings.may_run_code(self.found.manifest_path)
        return allowed and self.graph.rerun in self.selected

    def _write(self, report: Json) -> None:
        name, log = self.found.name, self.context.log
        try:
            latest = keep_report(self.settings, name, self.context.run.run_id, self.project, report)
        except OSError as error:
            self.faults.append(f"the report cannot be written: {error}; check OMS_REPORTS")
            return
        self.materialised[self.graph.report] = None, metadata.report(self.project, report, latest)
        log.info(f"{name}: {report['status']} ({counts_text(report['counts'])})")
        # One failed verdict makes Dagster skip `history`, so each report is indexed here too.
        indexed = history.update(self.settings, self.database, log)
        if indexed and report["counts"]["failed"]:
            self.context.log_event(dg.AssetMaterialization(history.KEY, metadata=indexed))

    def _read_snapshots(self, project: Project) -> None:
        for key, asset in self.graph.snapshots.items():
            if asset in self.selected:
                version, facts = metadata.source_observation(project, key)
                source = self.graph.sources[key]
                tags = {"dagster/data_version": version.value}
                self.context.log_event(dg.AssetObservation(source, metadata=facts, tags=tags))
                # Dagster looked the source up before this step began, so would call us stale.
                seen = f"dagster/input_data_version/{source.to_user_string()}"
                self.tags[asset] = {seen: version.value}
                names = pinned_files(project, key)
                stored = self._keep(f"snapshot/{key}", project, names) if names else []
                facts = facts | self.extracted.facts.get(key, {})
                self.materialised[asset] = version.value, facts | metadata.stored(stored)

    def _read_layers(self, project: Project, report: Json) -> None:
        """An output that is not there is not materialised; its checks say why."""
        chosen = [key for key, asset in self.graph.layers.items() if asset in self.selected]
        shown = (
            output_layers(project, report, offences(project, report["checks"])) if chosen else []
        )
        for key in chosen:
            if found := metadata.layer(project, key, self.graph.upstream[key]):
                mine = [item for item in shown if item.address.key == key]
                facts = layer_metadata(project, mine) if mine else {}
                self.materialised[self.graph.layers[key]] = found[0], facts | found[1]

    def _keep_rebuilt(self, workspace: Path, record: Json) -> None:
        assert self.project
        if record.get("execution", {}).get("returncode") == 0:
            copy = Folder(workspace)
            names = [
                n for path in inventory.declared_outputs(self.project) for n in copy.parts(path)
            ]
            stored = self._keep("rerun", copy, names)
            facts = metadata.rerun(self.project, record) | metadata.stored(stored)
            self.materialised[self.graph.rerun] = None, facts

    def _keep(self, name: str, folder: Folder, names: list[str]) -> list[Json]:
        try:
            files = {n: (folder.file(n), folder.digest(n)) for n in names if folder.is_file(n)}
            store, root = Store(self.settings.snapshots), self.found.manifest_path.parent
            return list(store.keep(self.found.name, name, files, root)["files"])
        except OmsError as error:
            self.faults.append(error.one_line())
        except OSError as error:
            self.faults.append(str(error))
        return []

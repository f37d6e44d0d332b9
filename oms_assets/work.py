"""Have the engine do what a run selected of one project. This has a process of its own."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import dagster as dg

from oms_assets import metadata
from oms_assets.discovery import Found, reopen
from oms_assets.keeping import keep_report
from oms_assets.layers import layer_metadata
from oms_assets.results import parts_checked
from oms_assets.settings import Settings
from oms_assets.translator import WITH_RERUN, Graph
from oms_checks.attestation.signatures import trusted_file
from oms_checks.core import crashes, sampling
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.limits import PAGE_ROWS
from oms_checks.core.secrets import Redactor
from oms_checks.project import inventory
from oms_checks.project.folder import Folder, Project
from oms_checks.project.pins import pinned_files
from oms_checks.render.layers import output_layers
from oms_checks.render.offences import offences
from oms_checks.store.objects import Store
from oms_checks.verify import report as reports
from oms_checks.verify.verification import run_entries


@dataclass(frozen=True)
class Order:
    found: Found
    settings: Settings
    run_id: str
    assets: frozenset[dg.AssetKey]
    checks: frozenset[dg.AssetCheckKey]
    may_run_code: bool


@dataclass(frozen=True)
class Made:
    version: str | None
    facts: Json
    tags: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Done:
    report: Json
    records: dict[dg.AssetCheckKey, Json | None]  # of each planned check; None if it did not run
    observed: dict[dg.AssetKey, Made]
    materialised: dict[dg.AssetKey, Made]  # in dependency order
    crashed: list[str]  # the files on which a library crashed
    faults: list[str]  # in keeping the results, as opposed to in the project


def carry_out(order: Order) -> Done:
    return _Work(order).done()


class _Work:
    def __init__(self, order: Order) -> None:
        self.order, self.found, self.settings = order, order.found, order.settings
        self.opened = reopen(self.found)
        self.project = self.opened if isinstance(self.opened, Project) else None
        self.graph = Graph(self.found.name, self.project, self.settings.always_requested)
        self.selected = order.assets
        self.observed: dict[dg.AssetKey, Made] = {}
        self.materialised: dict[dg.AssetKey, Made] = {}
        self.faults: list[str] = []

    def done(self) -> Done:
        """The report is written first, so that nothing that fails later can lose it."""
        with sampling.keeping(PAGE_ROWS):
            report, records = self._verify()
        if self.graph.report in self.selected:
            self._write(report)
        if self.project:
            self._read_snapshots(self.project)
            self._read_layers(self.project, report)
        keys = [spec.key for spec in self.graph.asset_specs() if spec.key in self.materialised]
        hide = self.project.redactor if self.project else Redactor()
        return Done(
            report,
            {key: records.get(key) for key in self.graph.checks},
            self.observed,
            {key: self.materialised[key] for key in keys},
            list(map(hide.text, crashes.crashed_files())),
            self.faults,
        )

    def _verify(self) -> tuple[Json, dict[dg.AssetCheckKey, Json]]:
        """A report always covers the whole plan. Without one, only the selected checks are run."""
        if isinstance(self.opened, OmsError):
            return reports.unreadable_report(self.found.manifest_path, self.opened), {}
        assert self.project
        chosen = self.order.checks
        whole = self.graph.report in self.selected or self.graph.verdict in chosen
        may_rerun = self.order.may_run_code and self.graph.rerun in self.selected
        requested = WITH_RERUN if may_rerun else frozenset()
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
        planned, further = report["checks"][: len(entries)], report["checks"][len(entries) :]
        records = (
            record | {"others": [x for x in further if x["check"] == record["check"]]}
            for record in planned
        )
        return report, dict(zip(entries, records, strict=True))

    def _write(self, report: Json) -> None:
        name, run_id = self.found.name, self.order.run_id
        try:
            latest = keep_report(self.settings, name, run_id, self.project, report)
        except OSError as error:
            self.faults.append(f"the report cannot be written: {error}; check OMS_REPORTS")
            return
        facts = metadata.report(self.project, report, latest)
        self.materialised[self.graph.report] = Made(None, facts)

    def _read_snapshots(self, project: Project) -> None:
        for key, asset in self.graph.snapshots.items():
            if asset in self.selected:
                version, facts = metadata.source_observation(project, key)
                source = self.graph.sources[key]
                self.observed[source] = Made(version.value, facts)
                # Dagster looked the source up before this step began, so would call us stale.
                tags = {f"dagster/input_data_version/{source.to_user_string()}": version.value}
                names = pinned_files(project, key)
                stored = self._keep(f"snapshot/{key}", project, names) if names else []
                self.materialised[asset] = Made(
                    version.value, facts | metadata.stored(stored), tags
                )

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
                path = project.redactor.text(project.document.outputs[key].path or "")
                if checked := [x for x in report.get("outputs_checked", []) if x["path"] == path]:
                    facts |= parts_checked(checked)
                self.materialised[self.graph.layers[key]] = Made(found[0], facts | found[1])

    def _keep_rebuilt(self, workspace: Path, record: Json) -> None:
        assert self.project
        if record.get("execution", {}).get("returncode") == 0:
            copy = Folder(workspace)
            names = [
                n for path in inventory.declared_outputs(self.project) for n in copy.parts(path)
            ]
            stored = self._keep("rerun", copy, names)
            facts = metadata.rerun(self.project, record) | metadata.stored(stored)
            self.materialised[self.graph.rerun] = Made(None, facts)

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

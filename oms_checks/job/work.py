"""Do what a Dagster run selected of one project, and tell Dagster about it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from oms_checks.attestation.signatures import trusted_file
from oms_checks.core import crashes, sampling
from oms_checks.core.arm import arm_tuple
from oms_checks.core.errors import OmsError, error_text
from oms_checks.core.findings import Json
from oms_checks.core.limits import MARKED_ROWS, PAGE_ROWS
from oms_checks.core.records.fields import StoredFile
from oms_checks.core.records.reports import CheckRecord, VerifyReport
from oms_checks.core.records.runs import CleanRerun
from oms_checks.core.text import listing
from oms_checks.history.kept import KeptReport, kept_reports
from oms_checks.job import metadata, results, standing, values
from oms_checks.job.discovery import reopen
from oms_checks.job.keeping import keep_report
from oms_checks.job.layers import layer_results
from oms_checks.job.messages import AssetResult, Finished, Message, RunRequest
from oms_checks.job.outline import REPORT, RERUN, VERDICT, WITH_RERUN, CheckId, Outline
from oms_checks.project import inventory
from oms_checks.project.folder import Folder, Project
from oms_checks.project.pins import pinned_files
from oms_checks.render.text import counts_text
from oms_checks.store.objects import Store
from oms_checks.verify import report as reports
from oms_checks.verify.verification import Options, run_entries


def verify_selection(request: RunRequest, send: Callable[[Message], None]) -> None:
    try:
        _ProjectRun(request, send).do()
    except _Superseded as error:
        without_rerun = request.model_copy(update={"rerun": False})
        again = _ProjectRun(without_rerun, send, may_start_again=False)
        if request.rerun:
            again.faults.append(f"{error} changed during the rerun; materialise it again")
        again.do()


class _Superseded(Exception):
    """The project has changed, and has a newer report, which ours must not replace."""


class _ProjectRun:
    def __init__(
        self, request: RunRequest, send: Callable[[Message], None], *, may_start_again: bool = True
    ) -> None:
        self.request, self.settings, self.send = request, request.settings, send
        self.may_start_again, self.report_at_start = may_start_again, self._latest_report()
        self.opened = reopen(request.manifest)
        self.project = self.opened if isinstance(self.opened, Project) else None
        self.outline = Outline(self.project, self.settings.always_requested)
        self.selected = set(self.outline.assets if request.everything else request.assets)
        self.is_whole = REPORT in self.selected or VERDICT in request.checks
        self.folder = self.settings.reports / request.name
        self.store = Store(self.settings.snapshots)
        self.arm = values.structured(arm_tuple(self.settings.arm_file))
        self.stored: dict[str, Path] = {}  # the store's copy of each pinned file
        self.records: dict[CheckId, list[CheckRecord]] = {}  # each result, and its further findings
        self.made: list[AssetResult] = []
        self.faults: list[str] = []

    def do(self) -> None:
        """The report is written before any map is drawn, so that no later fault can lose it."""
        if self.project:
            self._take_snapshots(self.project)
        with sampling.keeping(MARKED_ROWS):
            report = self._verify()
        if REPORT in self.selected:
            self._write(report)
        if self.project:
            self.made += layer_results(self.project, self.outline, self.selected, report)
        for made in sorted(self.made, key=lambda item: self.outline.assets.index(item.asset)):
            own = [found for check, found in self.records.items() if check.asset == made.asset]
            checks = report["checks"] if made.asset == REPORT else list(chain(*own))
            findings = results.not_passed(checks)
            if made.asset == REPORT:  # it leads with its verdict and its page
                self._announce(made, made.metadata | findings)
            else:
                self._announce(made, findings | made.metadata)
        self._announce_checks(report)
        summary = f"{report['status']} ({counts_text(report['counts'])})"
        has_failed = self.is_whole and bool(report["counts"]["failed"])
        self.send(Finished(summary=summary, has_failed=has_failed, faults=self.faults))

    def _announce(self, made: AssetResult, facts: Json) -> None:
        self.send(made.model_copy(update={"metadata": facts | {"arm": self.arm}}))

    def _announce_checks(self, report: VerifyReport) -> None:
        """A check that runs the project's code gets no result unless it ran, now or earlier."""
        for check, found in self.records.items():
            self.send(results.check_result(check, found))
        crashed = crashes.crashed_files()
        crashed = list(map(self.project.redactor.text, crashed)) if self.project else crashed
        for check in self.request.checks:
            if check not in self.outline.checks and check != VERDICT:
                self.send(results.check_result(check, [results.unplanned_result(crashed)]))
        if self.is_whole:
            self.send(results.verdict(report))

    def _take_snapshots(self, project: Project) -> None:
        for key, asset in self.outline.snapshots.items():
            if asset in self.selected:
                version, facts = metadata.source_observation(project, key)
                names = pinned_files(project, key)
                files = self._keep(f"snapshot/{key}", project, names) if names else []
                self.stored |= {x["path"]: self.store.object_path(x["sha256"]) for x in files}
                source = self.outline.sources[key]
                self.send(AssetResult(asset=source, version=version, metadata=facts))
                made = AssetResult(asset=asset, version=version, metadata=facts)
                self._announce(made, facts | metadata.stored_files_metadata(files))

    def _verify(self) -> VerifyReport:
        """A report always covers the whole plan. Without one, only the selected checks are run."""
        if isinstance(self.opened, OmsError):
            return reports.unreadable_report(self.request.manifest, self.opened)
        project, outline, rerun = self.opened, self.outline, self.request.rerun
        wanted = [x for x in outline.checks if self.is_whole or x in self.request.checks]
        now = [check for check in wanted if rerun or not outline.runs_code(check)]
        totals = self.is_whole or not self.selected.isdisjoint(outline.layers.values())
        entries = [outline.checks[check] for check in now]
        report = run_entries(project, entries, self._options(project), totals=totals)
        self._stop_if_overtaken(project)
        brief = sampling.limit_samples(report, PAGE_ROWS)["checks"]  # only the map needs more
        planned, further = brief[: len(now)], brief[len(now) :]
        for check, record in zip(now, planned, strict=True):
            self.records[check] = [record, *(x for x in further if x["check"] == record["check"])]
        if rerun:
            self._keep_evidence(project, report["clean_rerun"])
            return report
        if len(now) == len(wanted):
            return report
        earlier = standing.still_valid_results(self.folder, project, outline)
        kept = {check: found for check, found in earlier.records.items() if check in wanted}
        self.records |= kept
        unrun = {outline.checks[check].check.needs for check in wanted if check not in self.records}
        added = [record for found in kept.values() for record in found]
        return reports.with_earlier(project, report, added, earlier.clean_rerun, WITH_RERUN - unrun)

    def _latest_report(self) -> KeptReport | None:
        with suppress(OSError):  # writing the report will say what is wrong with the folder
            return max(kept_reports(self.settings.reports, self.request.name), default=None)
        return None

    def _stop_if_overtaken(self, project: Project) -> None:
        changed = project.changed()
        if self.may_start_again and changed and self._latest_report() != self.report_at_start:
            raise _Superseded(project.redactor.text(listing(changed)))

    def _options(self, project: Project) -> Options:
        settings = self.settings
        options = Options(
            (WITH_RERUN if self.request.rerun else frozenset()) | settings.always_requested,
            python=settings.python,
            allowed_signers=settings.allowed_signers,
            shrink_to=self.folder / "counterexamples" if settings.shrink_s else None,
            shrink_s=settings.shrink_s or 0,
            on_rebuilt=self._keep_rebuilt,
            stored=self.stored,
        )
        if options.allowed_signers:
            try:
                trusted_file(project, options.allowed_signers)
            except OmsError as error:  # the report is still written, with no signature checked
                self.faults.append(error.one_line())
                return replace(options, allowed_signers=None)
        return options

    def _keep_evidence(self, project: Project, clean_rerun: CleanRerun) -> None:
        run_id = self.request.run_id
        try:
            standing.keep(self.folder, project, self.outline, self.records, clean_rerun, run_id)
        except OSError as error:
            self.faults.append(f"the rerun's results cannot be kept: {error}; check OMS_REPORTS")

    def _write(self, report: VerifyReport) -> None:
        name, run_id = self.request.name, self.request.run_id
        try:
            latest = keep_report(self.settings.reports, name, run_id, self.project, report)
        except OSError as error:
            self.faults.append(f"the report cannot be written: {error}; check OMS_REPORTS")
            return
        facts = metadata.report(self.project, report, latest, self.settings.pages_url)
        self.made.append(AssetResult(asset=REPORT, metadata=facts))

    def _keep_rebuilt(self, workspace: Path, record: CleanRerun) -> None:
        assert self.project
        if record.get("execution", {}).get("returncode") == 0:
            copy = Folder(workspace)
            outputs = inventory.declared_outputs(self.project)
            files = self._keep("rerun", copy, [n for path in outputs for n in copy.parts(path)])
            facts = metadata.rerun(self.project, record, self.stored)
            facts |= metadata.stored_files_metadata(files)
            self.made.append(AssetResult(asset=RERUN, metadata=facts))

    def _keep(self, name: str, folder: Folder, names: list[str]) -> list[StoredFile]:
        try:
            files = {n: (folder.file(n), folder.digest(n)) for n in names if folder.is_file(n)}
            kept = self.store.keep(self.request.name, name, files, self.request.manifest.parent)
            return list(kept["files"])
        except (OmsError, OSError) as error:
            self.faults.append(error_text(error))
        return []

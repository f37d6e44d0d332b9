"""Keep the records for a script that knows nothing of them: `recorded_by: oms`."""

from functools import partial

from oms_checks.checks.registry import all_checks
from oms_checks.core.findings import Json
from oms_checks.core.status import Status
from oms_checks.execution.workspace import make_output_folders
from oms_checks.project import bookkeeping
from oms_checks.project.folder import Project
from oms_checks.project.starting import RunStart
from oms_checks.verify.plan import entries_of
from oms_checks.verify.runner import run

OUTPUTS_WRITTEN = "outputs_written"


class Recording:
    """Create this just before the script starts, and call `finish` if the script succeeds."""

    def __init__(self, project: Project) -> None:
        self._path, self.start = project.manifest_path, RunStart.of(project)
        self._is_ours = project.document.runtime.implementation.recorded_by == "oms"
        self._before = bookkeeping.output_stamps(project) if self._is_ours else {}
        make_output_folders(project, project.root)

    def finish(self) -> None:
        """The report holds what we find in the outputs, since the script reports nothing."""
        if not self._is_ours:
            return
        project = Project(self._path)
        old = sorted(dict(self._before.items() & bookkeeping.output_stamps(project).items()))
        written: Json = {"status": "failed", "not_rewritten": old} if old else {"status": "passed"}
        checks = {OUTPUTS_WRITTEN: {"id": OUTPUTS_WRITTEN, **written}}
        claims = list(entries_of(project, all_checks()["validation.claim_recomputes"]))
        for result in run(project, claims):
            name, outcome = result.entry.target.args.get("id", "claims"), result.outcome
            reason = {} if outcome.status is Status.PASSED else {"reason": outcome.message}
            checks[name] = {"id": name, "status": outcome.status.value, **reason}
        parameters = project.document.runtime.implementation.parameters
        values = {str(item.id): item.canonical for item in parameters}
        conclusion = partial(bookkeeping.conclude, project, self.start, checks, {})
        bookkeeping.write_records(project, self.start, values, conclusion, {}, {})

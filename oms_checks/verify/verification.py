"""Verify a project: plan, run, rerun if asked, and report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from oms_checks.checks.registry import Request
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.text import listing
from oms_checks.project.folder import Project
from oms_checks.verify import report
from oms_checks.verify.plan import Entry, plan
from oms_checks.verify.runner import run

DEFAULT_TIMEOUT_S = 1800.0


@dataclass(frozen=True)
class Options:
    requested: frozenset[Request] = frozenset()
    timeout_s: float = DEFAULT_TIMEOUT_S
    python: str | None = None  # the interpreter for the pipeline, if not ours
    on_rebuilt: Callable[[Path, Json], None] | None = None  # called before the workspace goes


def verify(project: Project, options: Options, only: Sequence[str] = ()) -> Json:
    """The report for the whole plan, or for the checks that `only` names."""
    planned = entries = plan(project, options.requested)
    if only:
        if unmatched := [name for name in only if not any(e.is_named([name]) for e in planned)]:
            fix = "see the names with --verbose; a rerun's checks need --rerun"
            raise OmsError(f"no planned check matches {listing(unmatched)}", fix=fix)
        entries = [entry for entry in planned if entry.is_named(only)]
    checks, rerun = run_entries(project, entries, options)
    record = report.project_report(project, checks, options.requested, rerun)
    left_out = len(planned) - len(entries)
    return report.narrowed(record, only, left_out) if left_out else record


def run_entries(
    project: Project, entries: Sequence[Entry], options: Options
) -> tuple[list[Json], Json | None]:
    """A record for each entry, in order; and that of the rerun, if an entry needed one."""
    # The delivered files are judged first, as they were before any project code ran.
    later = {index for index, entry in enumerate(entries) if entry.check.needs is Request.RERUN}
    static = iter(_records(project, [e for i, e in enumerate(entries) if i not in later]))
    if not later:
        return list(static), None

    from oms_checks.execution.workspace import empty_workspace
    from oms_checks.verify.rerun import clean_rerun, without_workspace

    with empty_workspace() as workspace:
        rerun = clean_rerun(project, workspace, options.timeout_s, options.python)
        found = _records(project, [entries[index] for index in sorted(later)], workspace)
        if options.on_rebuilt:
            options.on_rebuilt(workspace, rerun)
    rebuilt = iter(without_workspace(found, workspace))
    return [next(rebuilt if index in later else static) for index in range(len(entries))], rerun


def _records(project: Project, entries: list[Entry], workspace: Path | None = None) -> list[Json]:
    results = run(project, entries, workspace)
    return [report.check_record(item, project.manifest.name, project.redactor) for item in results]

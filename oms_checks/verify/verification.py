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
from oms_checks.verify.runner import Result, run, run_with_ledger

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
    record = run_entries(project, entries, options, totals=not only)
    left_out = len(planned) - len(entries)
    return report.narrowed(record, only, left_out) if left_out else record


def run_entries(
    project: Project, entries: Sequence[Entry], options: Options, *, totals: bool
) -> Json:
    """The report of these entries, whose `checks` are in their order."""
    # The delivered files are judged first, as they were before any project code ran.
    first = [entry for entry in entries if not entry.needs_rerun]
    results, ledger = run_with_ledger(project, first) if totals else (run(project, first), [])
    static, rerun = iter(_records(project, results)), None
    rebuilt: list[Json] = []
    if later := [entry for entry in entries if entry.needs_rerun]:
        rebuilt, rerun = _after_rerun(project, later, options)
    checks = [rebuilt.pop(0) if entry.needs_rerun else next(static) for entry in entries]
    return report.project_report(project, checks, options.requested, rerun, ledger)


def _after_rerun(
    project: Project, entries: list[Entry], options: Options
) -> tuple[list[Json], Json]:
    from oms_checks.execution.workspace import empty_workspace
    from oms_checks.verify.rerun import clean_rerun, without_workspace

    vary = any(entry.check.needs is Request.VARY for entry in entries)
    with empty_workspace() as workspace:
        rerun = clean_rerun(project, workspace, options.timeout_s, options.python, vary=vary)
        found = _records(project, run(project, entries, workspace))
        if options.on_rebuilt:
            options.on_rebuilt(workspace, rerun)
    return without_workspace(found, workspace), rerun


def _records(project: Project, results: list[Result]) -> list[Json]:
    return [report.check_record(item, project.manifest.name, project.redactor) for item in results]

"""Verify a project: plan, run, rerun if asked, and report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from oms_checks.attestation.signatures import trusted_file
from oms_checks.checks.registry import Request
from oms_checks.checks.rerun import hazards
from oms_checks.core.errors import OmsError
from oms_checks.core.records.reports import CheckRecord, VerifyReport
from oms_checks.core.records.runs import CleanRerun
from oms_checks.core.text import listing
from oms_checks.execution.workspace import empty_workspace
from oms_checks.metamorphic.settings import DEFAULT_SHRINK_S, RelationSettings
from oms_checks.project.folder import Project
from oms_checks.verify import report
from oms_checks.verify.plan import PlannedCheck, is_known, plan
from oms_checks.verify.runner import CheckResult, run, run_with_ledger, unless_changed

DEFAULT_TIMEOUT_S = 1800.0


@dataclass(frozen=True)
class Options:
    requested: frozenset[Request] = frozenset()
    timeout_s: float = DEFAULT_TIMEOUT_S
    python: str | None = None  # the interpreter for the pipeline, if not ours
    allowed_signers: Path | None = None
    shrink_to: Path | None = None  # the folder for counterexamples, if relations are to be shrunk
    shrink_s: float = DEFAULT_SHRINK_S
    allow_remote: bool = False  # whether QGIS and the browser may contact servers
    among_others: bool = False  # then a check that only another project plans can be named
    on_rebuilt: Callable[[Path, CleanRerun], None] | None = None  # called before the workspace goes
    stored: Mapping[str, Path] = field(default_factory=dict)  # a rerun takes these files from here
    watch: bool = True  # whether a rerun loads the watcher into the pipeline


def verify(
    project: Project, options: Options, only: Sequence[str] = (), skip: Sequence[str] = ()
) -> VerifyReport:
    """The report for the whole plan, or for the checks that `only` names and `skip` does not."""
    planned = plan(project, options.requested)
    planned = entries = [entry for entry in planned if options.watch or entry.name != hazards.NAME]
    if only:
        unplanned = [name for name in only if not any(e.is_named([name]) for e in planned)]
        # A list that was written for another project may name a check that this one does not plan.
        is_fruitless = len(unplanned) == len(only) and not options.among_others
        requested = None if options.among_others else options.requested
        unmatched = [name for name in unplanned if is_fruitless or not is_known(name, requested)]
        if unmatched:
            fix = "see the names with --verbose; some need --rerun or --metamorphic"
            raise OmsError(f"no planned check matches {listing(unmatched)}", fix=fix)
        entries = [entry for entry in planned if entry.is_named(only)]
    if unknown := [
        name for name in skip if not (is_known(name) or any(e.is_named([name]) for e in planned))
    ]:
        raise OmsError(
            f"no check matches {listing(unknown)}", fix="see the names with `oms checks`"
        )
    entries = [entry for entry in entries if not entry.is_named(skip)]
    record = run_entries(project, entries, options, totals=not only)
    chosen = set(map(id, entries))
    left_out = [entry for entry in planned if id(entry) not in chosen]
    return report.mark_as_narrowed(record, only, skip, left_out) if left_out else record


def run_entries(
    project: Project, entries: Sequence[PlannedCheck], options: Options, *, totals: bool
) -> VerifyReport:
    """The report of these entries, whose `checks` are in their order.

    After those come the further findings of any check that has several.
    """
    signers = options.allowed_signers and str(trusted_file(project, options.allowed_signers))
    trust = {"allowed_signers": signers, "require_signed": Request.SIGNED in options.requested}
    trust["allow_remote"] = options.allow_remote
    relations = [entry for entry in entries if entry.check.needs is Request.RELATIONS]
    later = [entry for entry in entries if entry.needs_rerun]
    # The delivered files are judged first, as they were before any project code ran.
    first = [e for e in entries if not e.needs_rerun and e.check.needs is not Request.RELATIONS]
    if totals:
        results, ledger = run_with_ledger(project, first, trust)
    else:
        results, ledger = run(project, first, trust), []
    results = unless_changed(project, results)
    rebuilt, rerun = _run_rerun_checks(project, later, options) if later else ([], None)
    rebuilt, further = rebuilt[: len(later)], rebuilt[len(later) :]
    records = [*_records(project, results), *rebuilt, *_run_relations(project, relations, options)]
    by_entry = dict(zip(map(id, [*first, *later, *relations]), records, strict=True))
    checks = [by_entry[id(entry)] for entry in entries] + further
    record = report.project_report(project, checks, options.requested, rerun, ledger)
    if rerun and not options.watch:
        again = report.command(project.manifest.name, Request.RERUN.value)
        record["not_requested"].append({"what": "watching the pipeline", "command": again})
    return record


def _run_relations(
    project: Project, entries: list[PlannedCheck], options: Options
) -> list[CheckRecord]:
    """All relations share one lab, so that their variants run side by side."""
    if not entries:
        return []
    from oms_checks.metamorphic.lab import lab_for
    from oms_checks.verify.rerun import without_workspace

    settings = RelationSettings(options.python, options.shrink_to, options.shrink_s)
    with lab_for(project, settings) as lab:
        results = unless_changed(project, run(project, entries))
        return list(without_workspace(_records(project, results), lab.root))


def _run_rerun_checks(
    project: Project, entries: list[PlannedCheck], options: Options
) -> tuple[list[CheckRecord], CleanRerun]:
    from oms_checks.verify.rerun import clean_rerun, without_workspace

    vary = any(entry.check.needs is Request.VARY for entry in entries)
    with empty_workspace() as workspace:
        rerun = clean_rerun(
            project,
            workspace,
            options.timeout_s,
            options.python,
            vary=vary,
            watch=options.watch,
            stored=options.stored,
        )
        results = run(project, entries, {"rerun_workspace": str(workspace)})
        results += [CheckResult(x.entry, other) for x in results for other in x.outcome.others]
        found = _records(project, unless_changed(project, results))
        if options.on_rebuilt:
            options.on_rebuilt(workspace, rerun)
    return without_workspace(found, workspace), rerun


def _records(project: Project, results: list[CheckResult]) -> list[CheckRecord]:
    return [report.check_record(item, project.manifest.name, project.redactor) for item in results]

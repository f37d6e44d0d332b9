"""The pipeline's own report is complete and consistent, and does not admit a failure."""

from collections import Counter
from functools import partial

from oms_checks.checks.project.manifest import LAUNDERING, UNDERSTATED
from oms_checks.checks.registry import check
from oms_checks.checks.shared import RUN_AGAIN, ReportArgs, with_report
from oms_checks.core.errors import ReportMissing
from oms_checks.core.findings import Code, Outcome, passed
from oms_checks.core.status import Status
from oms_checks.core.text import listing, plural
from oms_checks.manifest.rules import RUN_STATUSES
from oms_checks.project.folder import Project
from oms_checks.project.records import Report, read_report, report_status

NO_CHECKS = Code.untested("no_checks_reported", "The report has no check to examine.")
report_check = partial(check, applies=with_report, planned="always")


def _no_checks(report: Report) -> Outcome:
    fix = "have the pipeline test its result, and report each test"
    return NO_CHECKS.found(f"{report.name} has no checks", fix=fix, where=[report.place])


MISSING = Code.failure("declared_check_missing", "A declared check is not in the report.")
DUPLICATE = Code.failure("duplicate_check", "A check is in the report twice.")


@report_check(
    "validation.required_all_present", codes=[MISSING, DUPLICATE, NO_CHECKS], reads=["validation"]
)
def required_all_present(project: Project, args: ReportArgs) -> Outcome:
    """Each check that the manifest declares is in the report exactly once."""
    report = read_report(project, args.report_path)
    declared = project.document.validation.declared_ids
    reported, where = Counter(str(entry.get("id")) for entry in report.checks), [report.place]
    if absent := [name for name in declared if not reported[name]]:
        fix = "have the pipeline run and report each declared check"
        return MISSING.found(f"not reported: {listing(absent)}", fix=fix, where=where)
    if twice := [name for name, times in reported.items() if times > 1]:
        return DUPLICATE.found(
            f"reported twice: {listing(twice)}", fix="report each once", where=where
        )
    if not declared:
        return NO_CHECKS.found("no check is declared", fix="list them under validation.required")
    return passed(f"{plural(len(declared), 'declared check')} reported, once each")


IMPLICIT = Code.failure("implicit_status", "A reported check has no valid status.")


@report_check("validation.no_implicit_pass", manifest=False, codes=[IMPLICIT, NO_CHECKS])
def no_implicit_pass(project: Project, args: ReportArgs) -> Outcome:
    """Each reported check has one of the four statuses."""
    report = read_report(project, args.report_path)
    if not report.checks:
        return _no_checks(report)
    if vague := [x.get("id") for x in report.checks if x.get("status") not in list(Status)]:
        fix = f"give each check one of: {listing(Status)}"
        return IMPLICIT.found(
            f"no valid status for {listing(vague)}", fix=fix, where=[report.place]
        )
    return passed(f"{plural(len(report.checks), 'reported check')} with an explicit status")


@report_check(
    "validation.warning_or_failed_propagates_to_status",
    manifest=False,
    codes=[LAUNDERING, UNDERSTATED, NO_CHECKS],
)
def status_propagates(project: Project, args: ReportArgs) -> Outcome:
    """The status of the pipeline's report follows from the statuses of its checks."""
    report = read_report(project, args.report_path)
    if not report.checks:
        return _no_checks(report)
    due = report_status(entry.get("status") for entry in report.checks)
    message = f"the report's status is {report.status}, and its checks add up to {due}"
    if report.status == due:
        return passed(message)
    better = report.status in RUN_STATUSES[: RUN_STATUSES.index(due)]
    fix = "derive the status from the checks"
    return (LAUNDERING if better else UNDERSTATED).found(message, fix=fix, where=[report.place])


SAYS_FAILED = Code.failure("report_failed", "The pipeline reports that a check failed.")
SAYS_WARNING = Code.warning("report_warning", "The pipeline reports a warning or a gap.")
NOT_WRITTEN = Code.failure("report_not_written", "The pipeline has written no report.")


@report_check(
    "validation.report_passed",
    codes=[SAYS_FAILED, SAYS_WARNING],
    errors={ReportMissing: NOT_WRITTEN},
)
def report_passed(project: Project, args: ReportArgs) -> Outcome:
    """The pipeline wrote a report, and it admits no failure or warning.

    Limits: a pass here is only the pipeline's word. An admission is taken as true.
    """
    report = read_report(project, args.report_path)
    status = report_status([report.status, *(entry.get("status") for entry in report.checks)])
    is_ours = project.document.runtime.implementation.recorded_by == "oms"
    whose = "the report that `oms run` wrote" if is_ours else "the pipeline's own report"
    if status is Status.PASSED:
        return passed(f"{whose} says passed")
    troubled = [
        f"{c.get('id')} {c.get('status')}" for c in report.checks if c.get("status") != "passed"
    ]
    return (SAYS_FAILED if status is Status.FAILED else SAYS_WARNING).found(
        f"{whose} says: {listing(troubled) or report.status}",
        fix=f"read those entries, mend their cause, and {RUN_AGAIN}",
        where=[report.place],
        failed=[str(c.get("id")) for c in report.checks if c.get("status") == Status.FAILED],
    )

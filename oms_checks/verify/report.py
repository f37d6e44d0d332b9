"""Results as the `openmapstack-verify-result/v1` record.

The record holds no time and no temporary path, so verifying twice gives the same one. Everything
that came from the project passes through its redactor here.
"""

import shlex
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Literal, cast

from oms_checks import __version__
from oms_checks.checks.differential import coverage
from oms_checks.checks.differential.replay import not_recomputed
from oms_checks.checks.registry import Request, Target, all_checks
from oms_checks.checks.validation.recomputed import reported_checks
from oms_checks.core.compatibility import VERIFY_RESULT_SCHEMA
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.fields import Counts, count, drop_empty
from oms_checks.core.records.reports import (
    BatchReport,
    CheckRecord,
    NotRequested,
    OutputChecked,
    OutputTotals,
    ReportDetails,
    ReportSummary,
    VerifyReport,
)
from oms_checks.core.records.runs import CleanRerun
from oms_checks.core.secrets import Redactor
from oms_checks.core.status import Dimension, EvidenceKind, Status, aggregate
from oms_checks.project.folder import MANIFEST_NAME, Project
from oms_checks.verify.failures import outcome_of
from oms_checks.verify.plan import PlannedCheck
from oms_checks.verify.provenance import provenance
from oms_checks.verify.runner import CheckResult


def check_record(result: CheckResult, manifest_name: str, hide: Redactor) -> CheckRecord:
    """One entry of `checks`. Optional fields are left out when they are empty."""
    entry, outcome = result.entry, result.outcome
    name = Redactor().text(entry.name)
    flags = [entry.check.needs.value] if entry.check.needs else []
    # A finding about a signature would need the path of the verifier's own file of signers.
    can_repeat = outcome.code and "signature" not in outcome.code
    record: CheckRecord = {
        "check": name,
        "status": outcome.status.value,
        "code": outcome.code or "",
        "message": hide.text(outcome.message),
        "dimension": entry.check.dimension.value,
        "kind": entry.check.kind.value,
        "args": hide.document(jsonable(entry.shown_args)),
        "evidence": hide.document(jsonable(outcome.evidence)),
        "where": hide.document([place.to_json() for place in outcome.where]),
        "fix": hide.text(outcome.fix or ""),
        "data": hide.document(jsonable(outcome.data)),
        "next": command(manifest_name, *flags, "--only", name) if can_repeat else "",
    }
    return drop_empty(record, "code", "args", "evidence", "where", "fix", "data", "next")


def command(manifest_name: str, *flags: str) -> str:
    """An `oms verify` command to run in the project's folder."""
    target = "." if manifest_name == MANIFEST_NAME else manifest_name
    return shlex.join(["oms", "verify", target, *flags])


def project_report(
    project: Project,
    checks: Sequence[CheckRecord],
    requested: Collection[Request],
    rerun: CleanRerun | None,
    totals: list[OutputTotals],
) -> VerifyReport:
    about = _unrecomputed_parts(project) | {"rows_and_totals": totals} | provenance(project)
    details: ReportDetails = {"not_requested": _not_requested(project, requested)}
    details |= cast(ReportDetails, project.redactor.document(jsonable(about)))
    coverages = [check for check in checks if check["check"] == coverage.NAME]
    details["outputs_checked"] = list(map(_output_coverage, coverages))
    report = _assemble(project.manifest_path, details, checks)
    return report | {"clean_rerun": rerun} if rerun else report


def _assemble(path: Path, details: ReportDetails, checks: Sequence[CheckRecord]) -> VerifyReport:
    report = {"schema": VERIFY_RESULT_SCHEMA, **_summary(path, checks), **details}
    return cast(VerifyReport, report | {"checks": list(checks)})


def with_earlier(
    project: Project,
    report: VerifyReport,
    checks: Sequence[CheckRecord],
    rerun: CleanRerun | None,
    complete: Collection[Request],
) -> VerifyReport:
    """Add earlier results that are still valid. `complete` are the requests that lack none."""
    everything = [*report["checks"], *checks]
    report = {
        **report,
        **_summary(project.manifest_path, everything),
        "not_requested": _not_requested(project, complete),
        "checks": everything,
    }
    return report | {"clean_rerun": rerun} if rerun else report


def _not_requested(project: Project, requested: Collection[Request]) -> list[NotRequested]:
    possible = {Request.RERUN: "the clean rerun"}
    if relations := project.document.validation.metamorphic:
        possible[Request.RELATIONS] = f"the metamorphic relations ({len(relations)} declared)"
    return [
        {"what": what, "command": command(project.manifest.name, request.value)}
        for request, what in possible.items()
        if request not in requested
    ]


def _output_coverage(record: CheckRecord) -> OutputChecked:
    """An output's parts, and how each was checked. A check that broke off has examined none."""
    data, args = record.get("data", {}), record.get("args", {})
    unread = {"part": "rows", "name": "rows", "basis": "unchecked", "how": record["message"]}
    checked: Json = {
        "output": data.get("output") or args.get("path", "an output"),
        **args,
        "parts": data.get("parts") or [unread],
        **{name: data[name] for name in ("readings", "notes") if name in data},
    }
    return cast(OutputChecked, checked)


def _unrecomputed_parts(project: Project) -> ReportDetails:
    """The project's own checks, and its steps, that no planned check recomputes."""
    declared = project.document.validation.declared_ids
    try:
        done, steps = [claim.id for claim in reported_checks(project)], not_recomputed(project)
    except Exception:  # the checks that depend on these have reported it, as check_error
        done, steps = [], [{"step": step.id} for step in project.document.processing.steps]
    return {
        "self_reported": [name for name in declared if name not in done],
        "not_recomputed": steps,
    }


def mark_as_narrowed(
    report: VerifyReport, only: Sequence[str], skip: Sequence[str], left_out: Sequence[PlannedCheck]
) -> VerifyReport:
    """Mark a report that covers part of the plan. It says so, and is never `passed`."""
    status = Status.WARNING.value if report["status"] == Status.PASSED else report["status"]
    if any(entry.name == coverage.NAME for entry in left_out):
        report = report.copy()
        report.pop("outputs_checked", None)
    return report | {
        "status": status,
        "narrowed": {"only": list(only), "skip": list(skip), "left_out": len(left_out)},
    }


def batch_report(reports: Sequence[VerifyReport]) -> BatchReport:
    """Several projects' reports. Counts add up, but a status is never averaged."""
    return {
        "schema": "oms-verify-batch/v1",
        "status": aggregate(_statuses(reports)).value,
        "counts": count(_statuses(check for report in reports for check in report["checks"])),
        "reports": list(reports),
    }


def unreadable_report(manifest_path: Path, error: OmsError) -> VerifyReport:
    """The report of a project that was not verified, such as one whose manifest cannot be read."""
    entry = PlannedCheck(all_checks()["project.parses"], Target())
    result = CheckResult(entry, outcome_of(error, entry.check))
    checks = [check_record(result, manifest_path.name, Redactor())]
    nothing = ReportDetails(
        not_requested=[], self_reported=[], not_recomputed=[], rows_and_totals=[]
    )
    return _assemble(manifest_path, nothing, checks)


def _summary(manifest_path: Path, checks: Sequence[CheckRecord]) -> ReportSummary:
    counts = count(_statuses(checks))
    executed = len(checks) - counts["not_testable"]
    by_dimension = _counts_by(checks, "dimension", Dimension)
    return {
        "verifier": {"package": "oms-verify", "version": __version__},
        "project_file": str(manifest_path),
        "status": aggregate(_statuses(checks)).value,
        "counts": counts,
        "coverage": {
            "applicable": len(checks),
            "executed": executed,
            "not_testable": counts["not_testable"],
            "execution_rate": executed / len(checks) if checks else None,
        },
        "counts_by_dimension": {name: n for name, n in by_dimension.items() if any(n.values())},
        "counts_by_kind": _counts_by(checks, "kind", EvidenceKind),
    }


def _counts_by(
    checks: Sequence[CheckRecord], field: Literal["dimension", "kind"], names: Iterable[str]
) -> dict[str, Counts]:
    return {str(n): count(_statuses(c for c in checks if c[field] == n)) for n in names}


def _statuses(checks: Iterable[CheckRecord | VerifyReport]) -> list[Status]:
    return [Status(check["status"]) for check in checks]

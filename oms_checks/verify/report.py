"""Results as the `openmapstack-verify-result/v1` record.

The record holds no time and no temporary path, so verifying twice gives the same one. Everything
that came from the project passes through its redactor here.
"""

import shlex
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from oms_checks import __version__
from oms_checks.checks.differential import coverage
from oms_checks.checks.differential.replay import not_recomputed
from oms_checks.checks.registry import Request, Target, all_checks
from oms_checks.checks.validation.recomputed import reported_checks
from oms_checks.core.compatibility import VERIFY_RESULT_SCHEMA
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.jsonable import jsonable
from oms_checks.core.secrets import Redactor
from oms_checks.core.status import Dimension, EvidenceKind, Status, aggregate, count
from oms_checks.project.folder import MANIFEST_NAME, Project
from oms_checks.verify.failures import outcome_of
from oms_checks.verify.plan import PlannedCheck
from oms_checks.verify.provenance import provenance
from oms_checks.verify.runner import CheckResult


def check_record(result: CheckResult, manifest_name: str, hide: Redactor) -> Json:
    """One entry of `checks`. Optional fields are left out when they are empty."""
    entry, outcome = result.entry, result.outcome
    name = Redactor().text(entry.name)
    flags = [entry.check.needs.value] if entry.check.needs else []
    again = command(manifest_name, *flags, "--only", name) if outcome.code else None
    if "signature" in (outcome.code or ""):
        again = None  # it would need the path of the verifier's own file of signers
    optional = {
        "args": entry.shown_args,
        "evidence": outcome.evidence,
        "where": [place.to_json() for place in outcome.where],
        "fix": outcome.fix,
        "data": outcome.data,
    }
    return {
        "check": name,
        "status": outcome.status.value,
        **({"code": outcome.code} if outcome.code else {}),
        "message": hide.text(outcome.message),
        "dimension": entry.check.dimension.value,
        "kind": entry.check.kind.value,
        **{field: hide.document(jsonable(value)) for field, value in optional.items() if value},
        **({"next": again} if again else {}),
    }


def command(manifest_name: str, *flags: str) -> str:
    """An `oms verify` command to run in the project's folder."""
    return shlex.join(
        ["oms", "verify", "." if manifest_name == MANIFEST_NAME else manifest_name, *flags]
    )


def project_report(
    project: Project,
    checks: Sequence[Json],
    requested: Collection[Request],
    rerun: Json | None,
    totals: list[Json],
) -> Json:
    about = _untested(project) | {"rows_and_totals": totals} | provenance(project)
    return {
        **_summary(project.manifest_path, checks),
        "not_requested": _not_requested(project, requested),
        **project.redactor.document(jsonable(about)),
        "outputs_checked": [_checked(item) for item in checks if item["check"] == coverage.NAME],
        "checks": list(checks),
        **({"clean_rerun": rerun} if rerun else {}),
    }


def with_earlier(
    project: Project,
    report: Json,
    checks: Sequence[Json],
    rerun: Json | None,
    complete: Collection[Request],
) -> Json:
    """Add results that still stand. `complete` are the requests of which no result is missing."""
    everything = [*report["checks"], *checks]
    return {
        **report,
        **_summary(project.manifest_path, everything),
        "not_requested": _not_requested(project, complete),
        "checks": everything,
        **({"clean_rerun": rerun} if rerun else {}),
    }


def _not_requested(project: Project, requested: Collection[Request]) -> list[Json]:
    possible = {Request.RERUN: "the clean rerun"}
    if relations := project.document.validation.metamorphic:
        possible[Request.RELATIONS] = f"the metamorphic relations ({len(relations)} declared)"
    return [
        {"what": what, "command": command(project.manifest.name, request.value)}
        for request, what in possible.items()
        if request not in requested
    ]


def _checked(record: Json) -> Json:
    """An output's parts, and how each was checked. A check that broke off has examined none."""
    data, args = record.get("data", {}), record.get("args", {})
    unread = {"part": "rows", "name": "rows", "basis": "unchecked", "how": record["message"]}
    return {
        "output": data.get("output") or args.get("path", "an output"),
        **args,
        "parts": data.get("parts") or [unread],
        **{name: data[name] for name in ("readings", "notes") if name in data},
    }


def _untested(project: Project) -> Json:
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
    report: Json, only: Sequence[str], skip: Sequence[str], left_out: Sequence[PlannedCheck]
) -> Json:
    """Mark a report that covers part of the plan. It says so, and is never `passed`."""
    status = Status.WARNING.value if report["status"] == Status.PASSED else report["status"]
    if any(entry.name == coverage.NAME for entry in left_out):
        report = {name: value for name, value in report.items() if name != "outputs_checked"}
    return report | {
        "status": status,
        "narrowed": {"only": list(only), "skip": list(skip), "left_out": len(left_out)},
    }


def batch_report(reports: Sequence[Json]) -> Json:
    """Several projects' reports. Counts add up, but a status is never averaged."""
    return {
        "schema": "oms-verify-batch/v1",
        "status": aggregate(_statuses(reports)).value,
        "counts": count(_statuses(check for report in reports for check in report["checks"])),
        "reports": list(reports),
    }


def unreadable_report(manifest_path: Path, error: OmsError) -> Json:
    """The report of a project that was not verified, such as one whose manifest cannot be read."""
    entry = PlannedCheck(all_checks()["project.parses"], Target())
    result = CheckResult(entry, outcome_of(error, entry.check))
    checks = [check_record(result, manifest_path.name, Redactor())]
    return {
        **_summary(manifest_path, checks),
        "not_requested": [],
        "self_reported": [],
        "not_recomputed": [],
        "rows_and_totals": [],
        "checks": checks,
    }


def _summary(manifest_path: Path, checks: Sequence[Json]) -> Json:
    counts = count(_statuses(checks))
    executed = len(checks) - counts[Status.NOT_TESTABLE]
    by_dimension = _grouped(checks, "dimension", Dimension)
    return {
        "schema": VERIFY_RESULT_SCHEMA,
        "verifier": {"package": "oms-verify", "version": __version__},
        "project_file": str(manifest_path),
        "status": aggregate(_statuses(checks)).value,
        "counts": counts,
        "coverage": {
            "applicable": len(checks),
            "executed": executed,
            "not_testable": counts[Status.NOT_TESTABLE],
            "execution_rate": executed / len(checks) if checks else None,
        },
        "counts_by_dimension": {name: n for name, n in by_dimension.items() if any(n.values())},
        "counts_by_kind": _grouped(checks, "kind", EvidenceKind),
    }


def _grouped(checks: Sequence[Json], field: str, names: Iterable[str]) -> dict[str, dict[str, int]]:
    return {str(n): count(_statuses(c for c in checks if c[field] == n)) for n in names}


def _statuses(checks: Iterable[Json]) -> list[Status]:
    return [Status(check["status"]) for check in checks]

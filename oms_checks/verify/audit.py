"""`validate`: the checks of declarations and records, regrouped under that command's own ids."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import cast

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json, Outcome, Place, Problem, most_urgent, passed
from oms_checks.core.jsonable import jsonable
from oms_checks.core.records.fields import Counts, count
from oms_checks.core.records.runs import AuditCheck, AuditRecord
from oms_checks.core.secrets import Redactor
from oms_checks.core.status import Status, aggregate
from oms_checks.core.text import listing
from oms_checks.manifest.loading import dotted
from oms_checks.project.folder import Project, manifest_path
from oms_checks.project.open_items import open_items, was_made_by_init
from oms_checks.verify import audit_table
from oms_checks.verify.audit_table import AuditRow
from oms_checks.verify.failures import MALFORMED
from oms_checks.verify.plan import PlannedCheck
from oms_checks.verify.runner import run

_FIXED_BY_A_RUN = ("hash_mismatch", "sampled_run_promoted", "run_record_unreadable")
CONSISTENCY = "project.status_consistency"
# Where an id has another status than its check. Without a report, `runs.latest` leads nowhere.
_OWN_STATUSES = {
    ("qgis.layer_crs", "no_layers"): Status.WARNING,
    ("runs.latest", "report_missing"): Status.FAILED,
}


@dataclass(frozen=True)
class Check:
    """One entry of a validation. `path` is a place in the manifest, or a file."""

    id: str
    status: str
    message: str
    path: str | None = None
    details: Json = field(default_factory=dict)

    def to_dict(self) -> AuditCheck:
        return cast(AuditCheck, {name: value for name, value in asdict(self).items() if value})


@dataclass(frozen=True)
class ValidationResult:
    project_file: Path
    checks: list[Check]

    @property
    def counts(self) -> Counts:
        return count(Status(check.status) for check in self.checks)

    @property
    def status(self) -> str:
        status = aggregate(Status(check.status) for check in self.checks)
        return (Status.WARNING if status is Status.NOT_TESTABLE else status).value

    def ok(self, *, strict: bool = False) -> bool:
        return self.status == Status.PASSED if strict else self.status != Status.FAILED

    def to_dict(self) -> AuditRecord:
        return {
            "schema": "openmapstack-validation-result/v1",
            "project_file": str(self.project_file),
            "status": self.status,
            "counts": self.counts,
            "checks": [check.to_dict() for check in self.checks],
        }


def validate_project(value: str | os.PathLike[str], *, artifacts: bool = True) -> ValidationResult:
    """Audit a project's declarations and, unless `artifacts` is false, its outputs and records."""
    try:
        project = Project(value)
    except OmsError as error:
        fault = Check("manifest.parse", Status.FAILED.value, Redactor().text(error.one_line()))
        return ValidationResult(manifest_path(value), [fault])
    return validate(project, artifacts=artifacts)


def validate(project: Project, *, artifacts: bool = True) -> ValidationResult:
    rows = list(audit_table.declaration_rows(project))
    rows += audit_table.artifact_rows(project) if artifacts else audit_table.preflight_rows(project)
    checks = _evaluate_rows(project, rows)
    return ValidationResult(project.manifest_path, [*checks, *_status_consistency(project, checks)])


def validate_copy(project: Project) -> ValidationResult:
    """For a rebuilt copy: without the rules that a correct analysis can break."""
    rows = [
        *audit_table.declaration_rows(project, lenient=True),
        *audit_table.artifact_rows(project, lenient=True),
    ]
    return ValidationResult(project.manifest_path, _evaluate_rows(project, rows))


def validate_before_run(project: Project) -> ValidationResult:
    """A preflight in which the state of the last run can only warn, since running mends it."""
    rows = audit_table.declaration_rows(project)
    checks = _evaluate_rows(project, [replace(row, outside=(*row.outside, "runs")) for row in rows])
    if was_made_by_init(project):  # a new project runs at once, and is validated afterwards
        unknown = set(map(dotted, open_items(project)))
        checks = [_as_warning(check) if _is_only_at(check, unknown) else check for check in checks]
    stale = [
        _as_warning(check) if check.details.get("code") in _FIXED_BY_A_RUN else check
        for check in _evaluate_rows(project, audit_table.preflight_rows(project))
    ]
    return ValidationResult(project.manifest_path, [*checks, *stale])


def _as_warning(check: Check) -> Check:
    return replace(check, status=Status.WARNING.value)


def _is_only_at(check: Check, keys: set[str]) -> bool:
    places = check.details.get("where", [])
    return bool(places) and all(place.get("key") in keys for place in places)


def _status_consistency(project: Project, checks: list[Check]) -> Iterator[Check]:
    doubts = [check.id for check in checks if check.status in (Status.WARNING, Status.NOT_TESTABLE)]
    if doubts and project.document.project.status == "validated":
        named = listing(dict.fromkeys(doubts))
        message = f"the project calls itself validated, but there is doubt in {named}"
        yield Check(CONSISTENCY, Status.FAILED.value, message, "project.status", {"checks": doubts})


def _evaluate_rows(project: Project, rows: Iterable[AuditRow]) -> list[Check]:
    """Run each check once, however many rows use it. Adjacent rows of one id and path merge."""
    rows = list(rows)
    entries = {_identity(entry): entry for row in rows for entry in row.entries}
    results = run(project, list(entries.values()))
    outcomes = {_identity(result.entry): result.outcome for result in results}
    checks = []
    for _, same in groupby(rows, lambda row: (row.id, row.path)):
        group = list(same)
        shares = []
        for row in group:
            shares += [_outcome_for_row(row, outcomes[_identity(entry)]) for entry in row.entries]
        check = _merge_outcomes(project, group[0], list(filter(None, shares)))
        if check.status != Status.PASSED or not group[0].quiet:
            checks.append(check)
    return checks


def _identity(entry: PlannedCheck) -> tuple[object, str]:
    return entry.check.function, repr(entry.target.args)


def _outcome_for_row(row: AuditRow, outcome: Outcome) -> Outcome | None:
    """The part of an outcome that concerns this row."""
    if not (row.within or row.outside):
        return outcome
    if outcome.code == MALFORMED.name:
        outcome = replace(
            outcome, problems=[Problem(outcome.message, place) for place in outcome.where]
        )
    if not outcome.problems:
        return None if row.about and not outcome.code else outcome
    mine = [item for item in outcome.problems if _concerns(row, item.place.key or item.place.file)]
    if not mine:
        return None
    message = listing([item.text for item in mine], separator="; ")
    return replace(outcome, message=message, where=[item.place for item in mine], problems=mine)


def _concerns(row: AuditRow, place: str) -> bool:
    def below(name: str, top: str) -> bool:
        return name == top or name.startswith((f"{top}.", f"{top}[", f"{top}/"))

    is_inside = not row.within or any(below(place, top) or below(top, place) for top in row.within)
    return is_inside and not any(below(place, top) for top in row.outside)


def _merge_outcomes(project: Project, row: AuditRow, shares: list[Outcome]) -> Check:
    worst = most_urgent(shares or [passed(row.about or "nothing is wrong here")])
    faults = [share for share in shares if share.code and share.status is worst.status]
    errors, seen = list[str](), set[Place]()
    for fault in faults:  # two checks may say the same of one entry, in their own words
        fresh = [item.text for item in fault.problems if item.place not in seen]
        texts = fresh if fault.problems else [fault.message]
        errors += [text for text in texts if text not in errors]
        seen.update(item.place for item in fault.problems)
    found = {
        **{name: value for name, value in worst.data.items() if name != "faults"},
        "code": worst.code,
        "errors": errors,
        "fix": worst.fix,
        "where": [place.to_json() for place in dict.fromkeys(p for x in faults for p in x.where)],
    }
    if row.id == "outputs.undeclared_derived_files":
        found["undeclared"] = [item.place.file for item in worst.problems]
    hide, status = project.redactor, _OWN_STATUSES.get((row.id, worst.code or ""), worst.status)
    details = hide.document(jsonable({name: value for name, value in found.items() if value}))
    message = listing(errors, separator="; ") or worst.message
    return Check(row.id, status.value, hide.text(message), hide.text(row.path), details)

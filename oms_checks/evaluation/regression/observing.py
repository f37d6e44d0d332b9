"""Verify a copy with the real engine, and keep what a comparison of two reports needs."""

from dataclasses import dataclass
from pathlib import Path

from oms_checks.checks.registry import all_checks
from oms_checks.core.errors import ManifestMissing, ManifestUnreadable
from oms_checks.core.records.regression import Finding
from oms_checks.core.records.reports import CheckRecord
from oms_checks.core.status import Status
from oms_checks.evaluation.regression.scenario import Probe, Scope
from oms_checks.project.folder import Project
from oms_checks.verify import report
from oms_checks.verify.by_name import run_check
from oms_checks.verify.plan import PlannedCheck, plan
from oms_checks.verify.verification import Options, run_entries


@dataclass(frozen=True)
class Observation:
    """One check's result."""

    check: str  # as it is declared, such as expectation.holds
    name: str  # as it is reported, such as expectation.pumps
    args: str
    status: Status
    code: str | None
    message: str

    @property
    def dimension(self) -> str:
        return all_checks()[self.check].dimension.value

    @property
    def is_alarm(self) -> bool:
        return self.status in (Status.FAILED, Status.WARNING)

    @property
    def identity(self) -> tuple[str, str, str | None]:
        return self.name, self.args, self.code

    def to_json(self) -> Finding:
        status = self.status.value
        return Finding(check=self.name, status=status, code=self.code, message=self.message)


def observe(manifest: Path, scope: Scope, python: str | None = None) -> list[Observation]:
    try:
        project = Project(manifest)
    except (ManifestMissing, ManifestUnreadable) as error:
        checks = report.unreadable_report(manifest, error)["checks"]
        return [_to_observation(check["check"], check) for check in checks]

    def is_named(names: tuple[str, ...], entry: PlannedCheck) -> bool:
        return entry.is_named(names) or entry.check.name in names

    entries = [
        entry
        for entry in plan(project, scope.requested)
        if (not scope.only or is_named(scope.only, entry)) and not is_named(scope.skip, entry)
    ]
    found = run_entries(project, entries, Options(scope.requested, python=python), totals=False)
    names = [entry.check.name for entry in entries]
    names += [further["check"] for further in found["checks"][len(entries) :]]
    return [_to_observation(name, x) for name, x in zip(names, found["checks"], strict=True)]


def probe(manifest: Path, asked: Probe) -> Observation:
    found = run_check(asked.check, manifest, asked.args)
    status = Status(found["status"])
    return Observation(
        asked.check, found["check"], str(found["args"]), status, found["code"], found["detail"]
    )


def _to_observation(check: str, record: CheckRecord) -> Observation:
    name, args, status = record["check"], str(record.get("args")), Status(record["status"])
    return Observation(check, name, args, status, record.get("code"), record["message"])

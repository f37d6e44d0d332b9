"""Run planned checks. Every entry gets exactly one result, whatever goes wrong in it."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from oms_checks.core.errors import FileChanged
from oms_checks.core.findings import Json, Outcome, Place
from oms_checks.core.records.reports import OutputTotals
from oms_checks.core.status import Status
from oms_checks.core.text import listing
from oms_checks.manifest.loading import dotted
from oms_checks.project.folder import Project
from oms_checks.steps.ledger import ledger
from oms_checks.verify.failures import MALFORMED, outcome_of
from oms_checks.verify.plan import PlannedCheck


@dataclass(frozen=True)
class CheckResult:
    entry: PlannedCheck
    outcome: Outcome


def run(
    project: Project, entries: Sequence[PlannedCheck], supplied: Json | None = None
) -> list[CheckResult]:
    """The results, in order. `supplied` has the arguments that only the caller knows."""
    return project.scanner.gather([_run_check(project, entry, supplied or {}) for entry in entries])


def run_with_ledger(
    project: Project, entries: Sequence[PlannedCheck], supplied: Json
) -> tuple[list[CheckResult], list[OutputTotals]]:
    """The results, and each output's rows and totals, from the same scans."""
    tasks: list[Any] = [_run_check(project, entry, supplied) for entry in entries]
    tasks.append(_ledger(project))
    *results, totals = project.scanner.gather(tasks)
    return results, totals


def unless_changed(project: Project, results: list[CheckResult]) -> list[CheckResult]:
    """If a file changed meanwhile, checks may have seen different versions, so none passes."""
    if not (changed := project.changed()):
        return results
    error = FileChanged(f"{listing(changed)} changed while it was read", place=Place(changed[0]))
    return [
        item if item.outcome.code else CheckResult(item.entry, outcome_of(error, item.entry.check))
        for item in results
    ]


async def _ledger(project: Project) -> list[OutputTotals]:
    try:
        return await ledger(project)
    except Exception:  # it holds no verdict, and the checks report what cannot be read
        return []


async def _run_check(project: Project, entry: PlannedCheck, supplied: Json) -> CheckResult:
    given = {name: supplied.get(name, value) for name, value in entry.target.args.items()}
    try:
        if entry.error:
            raise entry.error
        found = entry.check.function(project, entry.check.args_model.model_validate(given))
        outcome = await found if inspect.isawaitable(found) else found
    except Exception as error:
        outcome = outcome_of(error, entry.check)
    outcome = _unless_malformed(project, entry, outcome)
    return CheckResult(entry, _add_manifest_place(project, entry, outcome))


def _unless_malformed(project: Project, entry: PlannedCheck, outcome: Outcome) -> Outcome:
    """A check cannot pass if a value that it reads was malformed, and so was set aside."""
    scopes = [(section,) for section in entry.check.reads] + [entry.target.key]
    unseen = [
        key
        for key in project.manifest.set_aside
        if any(scope and key[: len(scope)] == scope for scope in scopes)
    ]
    if outcome.status is not Status.PASSED or not unseen:
        return outcome
    return MALFORMED.found(
        f"{listing(map(dotted, unseen))} could not be read",
        fix="mend what project.conforms_to_schema reports",
        where=[project.manifest.place(*key) for key in unseen],
    )


def _add_manifest_place(project: Project, entry: PlannedCheck, outcome: Outcome) -> Outcome:
    """Add the manifest entry that a finding comes from, unless it already names a line."""
    has_line = any(place.line for place in outcome.where)
    if outcome.status is Status.PASSED or not entry.target.key or has_line:
        return outcome
    return replace(outcome, where=[*outcome.where, project.manifest.place(*entry.target.key)])

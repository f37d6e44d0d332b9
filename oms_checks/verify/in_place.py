"""`oms run`: a preflight, the pipeline in the project's own folder, and a validation."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from oms_checks.checks.rerun.hazards import hazard_findings, scope
from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.records.runs import HazardFinding, RunResult, SampleRequest
from oms_checks.core.secrets import find_in_arguments
from oms_checks.core.signals import signals_unwind
from oms_checks.core.status import Status, aggregate
from oms_checks.core.text import listing
from oms_checks.execution import process
from oms_checks.execution.command import RuntimeUnavailable, explain_failure, resolve_command
from oms_checks.execution.requirements import build_environment
from oms_checks.execution.watcher.events import Events
from oms_checks.execution.watcher.session import read_events, watched
from oms_checks.project import bookkeeping, inventory, records
from oms_checks.project.folder import Project
from oms_checks.project.parameters import binding, parse_value
from oms_checks.project.starting import CHANGED
from oms_checks.verify.adopted import Recording
from oms_checks.verify.audit import validate_before_run, validate_project
from oms_checks.verify.audit_rules import latest_record
from oms_checks.verify.by_name import run_check

_MODE = "OPENMAPSTACK_RUN_MODE"


@dataclass(frozen=True)
class RunOptions:
    dry_run: bool = False
    arguments: Sequence[str] = ()
    sample: bool = False  # use the declared sample values
    values: dict[str, str] = field(default_factory=dict)  # and these, by role
    python: str | None = None
    echo: process.Echo | None = None
    watch: bool = True
    build_environment: bool = False

    @property
    def is_sampled(self) -> bool:
        return self.sample or bool(self.values)


def run_in_place(location: str, options: RunOptions) -> RunResult:
    """The run-result record. It has an `error` if the pipeline could not be started."""
    record: RunResult = {
        "schema": "openmapstack-run-result/v1",
        "status": "failed",
        "phase": "preflight",
    }
    try:
        project = Project(location)
    except OmsError:
        return record | {"validation": validate_project(location).to_dict()}
    record |= {
        "mode": "sampled" if options.is_sampled else "canonical",
        "project_file": str(project.manifest_path),
        "cwd": str(project.root),
    }
    if not (preflight := validate_before_run(project)).ok():
        return record | {"validation": preflight.to_dict()}
    hide = inventory.redactor_for_runs(project)
    try:
        sample = _sample_request(project, options)
        if options.is_sampled:
            record["sample"] = sample
        record |= {"phase": "execute", "command": inventory.command_tokens(project)}
        if options.build_environment and not options.dry_run:
            build_environment(project)
        command = resolve_command(project, options.python, in_place=True)
        command = [*command, *options.arguments, *sample["argv"]]
        hide = hide.knowing(find_in_arguments(command))
        record["command"] = hide.document(command)
        if options.dry_run:
            record |= {"status": preflight.status, "phase": "dry_run"}
            return record | {"validation": preflight.to_dict()}
        before = _RecordsSnapshot.of(project) if options.is_sampled else None
        environment = _environment(project, sample)
        recording, stamps = Recording(project), _output_stamps(project)
        with signals_unwind(), watched(project.root, environment) as session:
            environment = session.environment if options.watch else environment
            done = process.run(
                command, project.root, environment, math.inf, hide, echo=options.echo, stdin=None
            )
            if options.watch:
                _add_hazards(record, project, read_events(project, session, done, hide))
    except (OmsError, OSError) as error:
        text = error.one_line() if isinstance(error, OmsError) else f"it cannot be started: {error}"
        return hide.record(record | {"error": text})
    cause = explain_failure(project, done.stderr) if done.returncode else None
    if isinstance(cause, RuntimeUnavailable):
        record["cause"] = cause.one_line()
    assert done.returncode is not None  # there was no time limit
    record |= {"returncode": done.returncode, "stdout": done.stdout, "stderr": done.stderr}
    if before:
        record = _after_sample(record, location, before)
    elif not done.returncode:
        try:
            recording.finish()
            if changed := recording.start.changed():
                bookkeeping.note_changes(Project(location), recording.start, changed)
        except OmsError as error:
            return record | {"not_recorded": hide.text(error.one_line())}
        validation = validate_project(location)
        record |= {"status": validation.status, "validation": validation.to_dict()}
        if changed:
            record |= {"status": Status.FAILED.value, CHANGED: changed}
        if stamps and stamps == _output_stamps(project):
            record["nothing_written"] = True
    is_doubtful = record.get("hazards") or record.get("nothing_written")
    if is_doubtful and record["status"] == Status.PASSED:
        record["status"] = Status.WARNING.value
    return record | ({"status": "failed"} if done.returncode else {"phase": "complete"})


def _output_stamps(project: Project) -> dict[str, int]:
    names = filter(project.is_file, inventory.output_files(project))
    return {name: project.path(name).stat().st_ctime_ns for name in names}


def _add_hazards(record: RunResult, project: Project, events: Events) -> None:
    findings, accepted = hazard_findings(project, events)
    if watched := scope(events):
        record["watched"] = watched
    for item in findings:
        where, code, fix = [item.where[0].to_json()], str(item.code), str(item.fix)
        hazard = HazardFinding(code=code, message=item.message, where=where, fix=fix)
        record.setdefault("hazards", []).append(hazard)
    if accepted:
        record["accepted_hazards"] = project.redactor.document(accepted)


def _environment(project: Project, sample: SampleRequest) -> dict[str, str]:
    """The pipeline's environment, without inherited variables that would make it a sampled run."""
    parameters = project.document.runtime.implementation.parameters
    unset = {_MODE, *(item.binding.environment for item in parameters if item.role)}
    inherited = {name: value for name, value in os.environ.items() if name not in unset}
    mode = {_MODE: "sampled"} if sample["requested"] else {}
    return {**inherited, "PWD": str(project.root), **mode, **sample["environment"]}


def _sample_request(project: Project, options: RunOptions) -> SampleRequest:
    roles = {str(p.role): p for p in project.document.runtime.implementation.parameters if p.role}
    fix = "declare a parameter with that `role` under runtime.implementation.parameters"
    if undeclared := sorted(options.values.keys() - roles.keys()):
        raise OmsError(f"no parameter has the role {listing(undeclared)}", fix=fix)
    requested = {
        role: p.sample for role, p in roles.items() if options.sample and p.sample is not None
    }
    requested |= {role: parse_value(roles[role], text) for role, text in options.values.items()}
    if options.sample and not requested:
        fix = "give a sampling parameter a `sample` value, or use a flag such as --sample-rows"
        raise OmsError("no sample is declared", fix=fix)
    if whole := [role for role, value in requested.items() if value == roles[role].canonical]:
        raise OmsError(
            f"{listing(whole)} has its canonical value, which is no sample", fix="give another"
        )
    argv, environment = binding(project, {str(roles[role].id): v for role, v in requested.items()})
    return {"requested": requested, "argv": argv, "environment": environment}


@dataclass(frozen=True)
class _RecordsSnapshot:
    """What a sampled run must leave alone."""

    latest: Json
    name: str  # of its record
    digests: dict[str, str]  # of the records
    outputs: dict[str, str]

    @classmethod
    def of(cls, project: Project) -> "_RecordsSnapshot":
        name = latest_record(project)
        sets = ([*project.files(records.RUNS_FOLDER), name], inventory.output_files(project))
        digests, outputs = (
            {n: project.digest(n) for n in names if project.is_file(n)} for names in sets
        )
        return cls(project.document.runs.latest.model_dump(), name, digests, outputs)


def _after_sample(record: RunResult, location: str, before: _RecordsSnapshot) -> RunResult:
    try:
        project = Project(location)
    except OmsError:
        return record | {"validation": validate_project(location).to_dict()}
    after, validation = _RecordsSnapshot.of(project), validate_before_run(project)
    problems = list(map(project.redactor.text, _promotion_problems(project, before, after)))
    overwritten = [
        name for name, digest in before.outputs.items() if after.outputs.get(name) != digest
    ]
    statuses = [Status(validation.status)]
    if problems:
        statuses.append(Status.FAILED)
    if overwritten:
        statuses.append(Status.WARNING)
    return record | {
        "status": aggregate(statuses).value,
        "canonical_outputs_overwritten": overwritten,
        "promotion_problems": problems,
        "validation_phase": "preflight",
        "validation": validation.to_dict(),
    }


def _promotion_problems(
    project: Project, before: _RecordsSnapshot, after: _RecordsSnapshot
) -> Iterator[str]:
    if after.latest != before.latest:
        yield "the sampled run changed runs.latest, which only a run on all the data may"
    old_digest = before.digests.get(before.name)
    if old_digest and old_digest != after.digests.get(before.name):
        yield f"the sampled run changed or deleted {before.name}, the record of the latest run"
    new = [name for name, digest in after.digests.items() if before.digests.get(name) != digest]
    if not any(_is_sampled(project, name) for name in new):
        yield "the run wrote no record with `mode: sampled`, so nothing says what it used"
    isolation = run_check("validation.sample_run_not_promoted", project.manifest_path)
    if isolation["status"] == Status.FAILED:
        yield isolation["detail"]


def _is_sampled(project: Project, name: str) -> bool:
    with suppress(OmsError):
        return records.read_record(project, name).get("mode") == "sampled"
    return False

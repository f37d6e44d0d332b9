"""Drive a clean rerun through its stages, and write the `openmapstack-clean-rerun/v1` record."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

from oms_checks.checks.rerun.execution import EVIDENCE_FILE, WORKSPACE
from oms_checks.core import progress
from oms_checks.core.errors import OmsError
from oms_checks.core.files import json_bytes, write_atomically
from oms_checks.core.jsonable import map_values
from oms_checks.core.records.runs import CleanRerun
from oms_checks.core.status import Status
from oms_checks.core.text import listing
from oms_checks.execution import process
from oms_checks.execution.command import (
    RuntimeUnavailable,
    clean_environment,
    explain_failure,
    resolve_command,
)
from oms_checks.execution.observation import watching
from oms_checks.execution.watcher.session import read_events, watched
from oms_checks.execution.workspace import LEFT_OUT, populate
from oms_checks.project import inventory, records
from oms_checks.project.folder import Folder, Project
from oms_checks.verify.adopted import Recording
from oms_checks.verify.audit import validate_copy
from oms_checks.verify.variation import variations


def clean_rerun(
    project: Project,
    workspace: Path,
    timeout_s: float,
    python: str | None,
    *,
    vary: bool = False,
    watch: bool = True,
    stored: Mapping[str, Path] | None = None,
) -> CleanRerun:
    """Rebuild the project in `workspace`. The record is returned, and left there for the checks."""
    record: CleanRerun = {
        "schema": "openmapstack-clean-rerun/v1",
        "status": "failed",
        "stage": "preparation",
        "preserved_paths": [],
        "excluded_artifact_classes": LEFT_OUT,
    }
    try:
        record["preserved_paths"] = populate(project, workspace, stored)
        _run_stages(project, workspace, timeout_s, python, record, watch)
        record |= {"status": "passed", "stage": "complete"}
        if vary:
            record["variations"] = variations(project, timeout_s, python)
    except OmsError as error:
        record |= {"error": project.redactor.text(str(error)), "fix": error.fix}
        if isinstance(error, RuntimeUnavailable):
            record["runtime_unavailable"] = True
    except OSError as error:  # a full disk or a missing interpreter: this machine's fault
        fix = "check that file, and the space in the temporary folder"
        record |= {"error": f"the rerun could not go on: {error}", "fix": fix}
        record["runtime_unavailable"] = True
    record = cast(CleanRerun, without_workspace(record, workspace))
    write_atomically(workspace / EVIDENCE_FILE, json_bytes(record))
    return record


def without_workspace(value: Any, workspace: Path) -> Any:
    """Replace the temporary folder's name, which differs on every run."""
    folder = re.compile(re.escape(str(workspace)) + r"(/\d+/project)?")  # or a relation's copy
    return map_values(value, lambda text: folder.sub(WORKSPACE, text), str)


def _run_stages(
    project: Project,
    workspace: Path,
    timeout_s: float,
    python: str | None,
    record: CleanRerun,
    is_watched: bool,
) -> None:
    """Go through the stages, noting each in `record`. The first that fails raises."""
    command = resolve_command(project, python)
    environment, removed = clean_environment(project)
    copied = inventory.immutable_files(Folder(workspace))
    before = {name: project.digest(name) for name in copied}
    shown = project.redactor.document(command)
    record |= {"command": shown, "removed_environment_keys": removed, "source_hashes": before}

    record["stage"] = "canonical_execution"
    progress.tell("running the pipeline in an empty folder")
    hide = inventory.redactor_for_runs(project)
    recording = Recording(Project(workspace / project.manifest.name))
    with watching(project, workspace) as watch, watched(workspace, environment) as session:
        environment = session.environment if is_watched else environment
        done = process.run(watch.wrapped(command), workspace, environment, timeout_s, hide)
        record["isolation"] = hide.document(watch.findings())
        if is_watched:
            record["watched"] = read_events(project, session, done, hide, watch.programs).record()
    if done.secrets:
        record["secrets_in_output"] = done.secrets
    record["execution"] = {
        "command": shown,
        "cwd": WORKSPACE,
        "returncode": done.returncode,
        "timed_out": done.returncode is None,
        "timeout_s": timeout_s,
        "duration_s": done.duration_s,
        "stdout": done.stdout,
        "stderr": done.stderr,
    }
    # The originals too: the pipeline could have reached them by an absolute path.
    mutated = sorted(
        {x for root in (workspace, project.root) for x in Folder(root).differing(before)}
    )
    if mutated:
        record["mutated_source_files"] = mutated
    if done.returncode is None:
        fix = "allow more time with --rerun-timeout, or find where it hangs"
        raise OmsError(f"the pipeline was stopped after {timeout_s:g} s", fix=fix)
    if done.returncode:
        fix = "make it run from its declared sources and dependencies alone"
        failed = OmsError(f"the pipeline exited with code {done.returncode}", fix=fix)
        raise explain_failure(project, done.stderr, workspace) or failed

    record["stage"] = "source_integrity"
    if mutated:
        message = f"{listing(mutated)} changed while the pipeline ran"
        raise OmsError(message, fix="never write over an input")

    record["stage"] = "artifact_validation"
    recording.finish()
    copy = Project(workspace / project.manifest.name)
    redact = project.redactor.document
    record["artifact_validation"] = audit = redact(validate_copy(copy).to_dict())
    record["environment"] = redact(records.recorded_environment(copy))
    record["delivered_environment"] = redact(records.recorded_environment(project))
    if faults := [check for check in audit["checks"] if check["status"] == Status.FAILED]:
        text = listing(dict.fromkeys(check["message"] for check in faults), most=3, separator="; ")
        raise OmsError(
            f"the rebuilt project is not valid: {text}", fix="mend those faults, then rerun"
        )

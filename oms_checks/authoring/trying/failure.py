"""Why a script did not finish, where it stopped, and what to try next."""

import re
from pathlib import Path

from oms_checks.authoring.trying.adopting import display_path
from oms_checks.authoring.trying.copying import WorkingCopy
from oms_checks.authoring.trying.starting import ScriptLaunch
from oms_checks.core.findings import Json
from oms_checks.execution.command import RuntimeUnavailable, explain_failure
from oms_checks.execution.process import CompletedProcess

_LOG_LINES = 8
_FRAME = re.compile(r'  File "(.+)", line \d+')
_NOT_FOUND = re.compile(r"no such file|not found|does not exist|cannot open|no files found", re.I)


def describe_failure(
    start: ScriptLaunch, copy: WorkingCopy, finished: CompletedProcess, timeout_s: float
) -> Json:
    """The fields `error`, `fix` and `log` of the record."""
    error, fix = f"the script exited with code {finished.returncode}", "mend it, then try again"
    log = _without_library_frames(finished.stderr.strip() or finished.stdout.strip(), copy)
    cause = explain_failure(start.project, finished.stderr)
    if finished.returncode is None:
        error, fix = f"the script was stopped after {timeout_s:g} s", "raise --timeout"
    elif absent := next((path for path in copy.left_out if path.name in finished.stderr), None):
        fix = f"it may need a file that we did not copy, so add --copy {display_path(absent)}"
    elif isinstance(cause, RuntimeUnavailable):
        error = str(cause).replace("the pipeline", "the script")
        fix = "install it, or activate the environment that has it"
        if start.runs_on_python:
            fix = "name a Python that has it, with --python"
        fix += "; or, if it is your own code, name its folder with --copy"
    elif log and log[-1].startswith("EOFError: EOF when reading a line"):
        fix = "nobody can answer its questions, so have it take arguments, and give them after --"
    elif _NOT_FOUND.search("\n".join(log[-_LOG_LINES:])):
        fix = "mend it; if it lacks a file that you have, name that with --copy"
    return {"error": error, "fix": fix, "log": log[-_LOG_LINES:]}


def _without_library_frames(printed: str, copy: WorkingCopy) -> list[str]:
    """A traceback ends deep in a library, and the user needs the line of their own."""
    kept, is_foreign = list[str](), False
    for line in printed.splitlines():
        if frame := _FRAME.match(line):
            is_foreign = not _is_own(Path(frame[1]), copy)
        elif not line.startswith("    "):
            is_foreign = False
        if line.startswith("Traceback (most recent call last)"):
            kept.clear()  # warnings, and the errors that led to this one
        if not is_foreign:
            kept.append(line)
    return kept


def _is_own(file: Path, copy: WorkingCopy) -> bool:
    if "site-packages" in file.parts or "dist-packages" in file.parts:
        return False
    return file.is_relative_to(copy.root) or (file.suffix == ".py" and not file.is_absolute())

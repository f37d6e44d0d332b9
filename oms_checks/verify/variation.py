"""Rerun with one setting of the environment changed at a time, and compare the outputs."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from oms_checks.checks.rerun.outputs import compare_output
from oms_checks.core import progress
from oms_checks.core.findings import Json, Outcome, most_urgent, passed
from oms_checks.core.status import Status
from oms_checks.core.text import listing
from oms_checks.execution import process
from oms_checks.execution.command import clean_environment, resolve_command
from oms_checks.execution.workspace import empty_workspace, populate
from oms_checks.project import inventory
from oms_checks.project.folder import Folder, Project

_STEADY = {"PYTHONHASHSEED": "0"}  # Python's own is random, which would blur the other two
_ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def _settings() -> dict[str, list[dict[str, str]]]:
    zones = ("Pacific/Kiritimati", "Pacific/Marquesas")
    installed = ""
    with suppress(OSError):
        installed = subprocess.run(["locale", "-a"], capture_output=True, text=True).stdout
    other = [name for name in sorted(installed.split()) if name.startswith(("de_", "fr_", "tr_"))]
    return {
        "time_zone": [{"TZ": zone} for zone in zones],
        "locale": [_ASCII, *({"LC_ALL": name} for name in other[:1])],
        "hash_seed": [{"PYTHONHASHSEED": seed} for seed in ("1", "2")],
    }


def variations(project: Project, timeout_s: float, python: str | None) -> Json:
    """For each factor, the settings last tried and what came of them.

    It is empty if two runs with the same settings differ, since then no factor can be blamed.
    """

    @contextmanager
    def rebuilt(settings: dict[str, str]) -> Iterator[Folder | None]:
        with empty_workspace() as workspace:
            progress.tell(f"running the pipeline with {listing(settings) or 'the same settings'}")
            populate(project, workspace)
            environment = clean_environment(project)[0] | _STEADY | settings
            command = resolve_command(project, python)
            done = process.run(command, workspace, environment, timeout_s, project.redactor)
            yield Folder(workspace) if done.returncode == 0 else None

    with rebuilt({}) as baseline:

        def attempt(settings: dict[str, str]) -> Json:
            with rebuilt(settings) as copy:
                outcome = Outcome(Status.WARNING, "the pipeline fails")
                if baseline and copy:
                    outcome = _compare_outputs(project, baseline, copy)
            return {
                "settings": settings,
                "status": outcome.status.value,
                "message": project.redactor.text(outcome.message),
            }

        if attempt({})["status"] in (Status.FAILED, Status.WARNING):
            return {}
        found = {}
        for factor, choices in _settings().items():
            for settings in choices:
                found[factor] = attempt(settings)
                if found[factor]["status"] != Status.PASSED:
                    break
        return found


def _compare_outputs(project: Project, baseline: Folder, copy: Folder) -> Outcome:
    from oms_checks.datasets.compare.terms import ComparisonRules

    names = [name for path in inventory.declared_outputs(project) for name in baseline.files(path)]
    outcomes = [compare_output(baseline, copy, name, ComparisonRules()) for name in names]
    return most_urgent([passed("same"), *outcomes])

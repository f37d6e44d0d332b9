"""The commands of `oms`. Only the module of the command that runs is imported.

A command returns its exit code. None stands for 0.
"""

from collections import UserDict
from collections.abc import Iterator
from importlib import import_module

import click

# Where each command is declared, and its line in `oms --help`.
COMMANDS = {
    "api-info": ("catalogue.api_info", "Say which API and openmapstack version we provide."),
    "attest": ("attest.attest", "Record that you checked a declared claim."),
    "bench": ("bench.bench", "Find out whether a skill makes an agent's work better."),
    "check": ("catalogue.check", "Run one check by name."),
    "checks": ("catalogue.checks", "List the checks that `oms check` can run."),
    "completion": ("completion.completion", "Print the script that completes commands in a shell."),
    "describe": ("describe.describe", "Show a dataset's layers, rows, CRS and faults."),
    "diff": ("history.diff", "Compare two reports."),
    "explain": ("explain.explain", "Say what a check, a code or an operation means."),
    "history": ("history.history", "Show a project's reports over time."),
    "home": ("services.home", "Make a folder into a Dagster instance with our settings."),
    "init": ("init.init", "Make a project from data files, or around a script."),
    "inspect": ("audit.inspect", "Summarise a project's sources, steps and outputs."),
    "mutate": ("regress.mutate", "Ask whether a green report would have noticed a mistake."),
    "output": ("declare.output", "Declare what a pipeline writes."),
    "promote": ("regress.promote", "Turn a real failure into a regression scenario."),
    "regress": ("regress.regress", "Replay regression scenarios against the engine."),
    "replay": ("replay.replay", "Run a project's pipeline on a counterexample."),
    "run": ("run.run", "Run a project's pipeline in its own folder."),
    "schema": ("schema.schema", "Print the JSON Schema of a record, or of project.yaml."),
    "skill-snapshot": ("skills.skill_snapshot", "Copy an agent skill, with its digest."),
    "source": ("source.source", "Add and pin sources, from files or from a database."),
    "steps": ("steps.steps", "List a project's steps, or draft the missing ones."),
    "store": ("store.store", "Keep, check and restore copies of pinned sources."),
    "suggest": ("suggest.suggest", "Propose metamorphic relations and expectations."),
    "try": ("trial.try_", "Run a script in a temporary copy, and look for mistakes."),
    "ui": ("services.ui", "List your projects' verdicts beside the Dagster UI."),
    "validate": ("audit.validate", "Audit a project's declarations and records."),
    "verify": ("verify.verify", "Check projects against their own files."),
    "worker": ("services.worker", "Verify projects from the queue at OMS_CELERY_URL."),
}


class LazyCommands(UserDict[str, click.Command]):
    """The commands by name. Each is imported when it is first looked up."""

    def __missing__(self, name: str) -> click.Command:
        module, _, function = COMMANDS[name][0].partition(".")
        command: click.Command = getattr(import_module(f"{__name__}.{module}"), function)
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(COMMANDS)

    def __contains__(self, name: object) -> bool:
        return name in COMMANDS

    def __len__(self) -> int:
        return len(COMMANDS)

"""`oms explain`, and the completion of its names."""

import click

from oms_checks.checks.registry import all_checks
from oms_checks.cli.output import json_option, show
from oms_checks.render.manual.explain import explanation, known_names, render_explanation


def complete_name(_: click.Context, parameter: click.Parameter, begun: str) -> list[str]:
    checks = {*all_checks(), *(name.partition(".")[0] for name in all_checks())}
    names = sorted(checks) if parameter.name in ("only", "skip") else known_names()
    return [name for name in names if name.startswith(begun)]


@click.command()
@click.argument("name", metavar="NAME", shell_complete=complete_name)
@json_option
def explain(name: str, as_json: bool) -> None:
    """Say what a check, a family of checks, a finding's code or a step's operation means.

    `oms explain steps` lists the operations.
    """
    record = explanation(name)
    show(record, render_explanation(record), as_json)

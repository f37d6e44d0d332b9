"""`oms explain` and `oms completion`."""

import click
from click.shell_completion import get_completion_class

from oms_checks.checks.registry import all_checks
from oms_checks.cli.output import json_option, print_text, show
from oms_checks.render.manual.explain import explanation, known_names, render_explanation


def complete_name(_: click.Context, parameter: click.Parameter, begun: str) -> list[str]:
    checks = {*all_checks(), *(name.partition(".")[0] for name in all_checks())}
    names = sorted(checks) if parameter.name in ("only", "skip") else known_names()
    return [name for name in names if name.startswith(begun)]


@click.command()
@click.argument("name", metavar="NAME", shell_complete=complete_name)
@json_option
def explain(name: str, as_json: bool) -> int:
    """Say what a check, a family of checks, a finding's code or a step's operation means.

    `oms explain steps` lists the operations.
    """
    record = explanation(name)
    show(record, render_explanation(record), as_json)
    return 0


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> int:
    """Print the script that completes commands, flags and check names.

    \b
    bash, in ~/.bashrc:  eval "$(oms completion bash)"
    zsh, in ~/.zshrc:    eval "$(oms completion zsh)"
    fish:                oms completion fish > ~/.config/fish/completions/oms.fish
    """
    completer = get_completion_class(shell)
    assert completer
    print_text(completer(context.find_root().command, {}, "oms", "_OMS_COMPLETE").source())
    return 0

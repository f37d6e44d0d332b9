"""`oms completion`. A shell runs it at every start, so it loads nothing of the engine."""

import click
from click.shell_completion import get_completion_class

from oms_checks.cli.output import print_text


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, flags and check names.

    \b
    bash, in ~/.bashrc:  eval "$(oms completion bash)"
    zsh, in ~/.zshrc:    eval "$(oms completion zsh)"
    fish:                oms completion fish > ~/.config/fish/completions/oms.fish
    """
    completer = get_completion_class(shell)
    assert completer
    print_text(completer(context.find_root().command, {}, "oms", "_OMS_COMPLETE").source())

"""The `oms` command: arguments and exit codes."""

import errno
import os
import sys
import threading
from collections.abc import Callable, Sequence

import click
from click.shell_completion import CompletionItem

from oms_checks import __version__
from oms_checks.cli.commands import COMMANDS, LazyCommands
from oms_checks.cli.output import print_error
from oms_checks.core.compatibility import PACKAGE_VERSION
from oms_checks.core.crashes import run_supervised
from oms_checks.core.errors import OmsError

CANNOT_RUN = 2
INTERRUPTED = 130
PIPE_CLOSED = 141
_READ_ONLY = ("verify", "validate", "inspect", "check", "describe", "mutate")


def _print_version(context: click.Context, _: click.Parameter, asked: bool) -> None:
    """Under its old name, the command gives the version that an old script asks about."""
    if asked:
        is_old = context.info_name == "openmapstack"
        click.echo(f"openmapstack {PACKAGE_VERSION}" if is_old else f"oms-verify {__version__}")
        context.exit()


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        """Left to click, a closed pipe exits 1, which here means that a check failed."""
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or the flush at exit fails again
            return PIPE_CLOSED

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Click's own listing would import every command."""
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in sorted(COMMANDS.items())])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """So would its own completion."""
        names = [name for name in sorted(COMMANDS) if name.startswith(incomplete)]
        flags = click.Command.shell_complete(self, ctx, incomplete)
        return [CompletionItem(name, help=COMMANDS[name][1]) for name in names] + flags


@click.group(
    cls=_Commands, commands=LazyCommands(), context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version and exit.",
)
def oms() -> None:
    """Verify GIS analyses in the openmapstack-project/v1 format."""


def _spelt_out(error: click.ClickException, words: Sequence[str]) -> list[str] | None:
    """A flag may be shortened as long as it stays unambiguous, as with `openmapstack`."""
    if not (isinstance(error, click.NoSuchOption) and error.ctx and error.option_name[2:]):
        return None
    short, flags = error.option_name, (o for p in error.ctx.command.params for o in p.opts)
    meant = [flag for flag in flags if flag.startswith(short)]
    at = next((n for n, word in enumerate(words) if word.partition("=")[0] == short), None)
    if len(meant) != 1 or at is None:
        return None
    return [*words[:at], words[at].replace(short, meant[0], 1), *words[at + 1 :]]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. A fault is one line on stderr."""
    is_read_only = argv is None and sys.argv[1:2] and sys.argv[1] in _READ_ONLY
    if is_read_only and threading.active_count() == 1:
        return _reported(lambda: run_supervised(lambda: main(sys.argv[1:])), argv)
    return _reported(lambda: int(oms.main(argv, standalone_mode=False) or 0), argv)


def _reported(work: Callable[[], int], argv: Sequence[str] | None) -> int:
    try:
        return work()
    except click.ClickException as error:
        if words := _spelt_out(error, sys.argv[1:] if argv is None else argv):
            return main(words)
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except OmsError as error:
        message = error.one_line()
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "make room there" if is_full else "check the path and its permissions"
        message = f"{error.filename or 'output'}: {error.strerror}; {fix}"
    print_error(message)
    return CANNOT_RUN

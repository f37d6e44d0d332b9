"""The `oms` command: arguments and exit codes. Commands import the engine only when they run."""

import sys
from collections.abc import Sequence

import click

from oms_checks import __version__
from oms_checks.cli.attest import attest
from oms_checks.cli.describe import describe
from oms_checks.cli.explain import completion, explain
from oms_checks.cli.history import diff, history
from oms_checks.cli.replay import replay
from oms_checks.cli.services import home, ui, worker
from oms_checks.cli.source import source
from oms_checks.cli.store import store
from oms_checks.cli.suggest import suggest
from oms_checks.cli.verify import verify
from oms_checks.core.errors import OmsError
from oms_checks.core.secrets import Redactor
from oms_checks.core.text import printable

CANNOT_RUN = 2
INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="oms-verify %(version)s")
def oms() -> None:
    """Verify GIS analyses in the openmapstack-project/v1 format."""


for command in (
    *(verify, explain, describe, suggest, attest, replay, source, store),
    *(ui, history, diff, home, worker, completion),
):
    oms.add_command(command)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. A fault is one line on stderr."""
    try:
        return int(oms.main(argv, standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except OmsError as error:
        message = error.one_line()
    except OSError as error:
        message = (
            f"{error.filename or 'output'}: {error.strerror}; check the path and its permissions"
        )
    print(f"oms: error: {printable(Redactor().text(message))}", file=sys.stderr)
    return CANNOT_RUN

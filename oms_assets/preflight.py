"""What `oms ui` does before Dagster starts. Whatever would keep it from that is one line."""

import os
import sys

import dagster as dg

from oms_assets import internals
from oms_assets.settings import Settings
from oms_checks.core.errors import OmsError
from oms_checks.core.secrets import environment_redactor


def require_postgres() -> None:
    if url := os.environ.get("OMS_POSTGRES_URL"):
        import psycopg2

        try:
            psycopg2.connect(url.replace("+psycopg2", "", 1), connect_timeout=10).close()
        except psycopg2.Error as error:
            text = "it is not a postgresql:// URL" if "dsn" in str(error) else error
            fix = "start the server, or correct OMS_POSTGRES_URL"
            raise OmsError(f"PostgreSQL cannot be reached: {text}", fix=fix) from None


def close_abandoned_runs() -> None:
    """Runs that died with the last `oms ui` would hold their places in the queue for ever.

    A PostgreSQL instance may be shared with other machines, whose runs are not ours to close.
    """
    going = [dg.DagsterRunStatus[name] for name in ("STARTING", "STARTED", "CANCELING")]
    with dg.DagsterInstance.get() as instance:
        for run in instance.get_runs(dg.RunsFilter(statuses=going)):
            if internals.was_launched(run) and not os.environ.get("OMS_POSTGRES_URL"):
                instance.report_run_failed(run, "It was going when oms ui stopped.")


def main() -> int:
    try:
        settings = Settings.from_environment()
        require_postgres()
    except OmsError as error:
        hide = environment_redactor()
        print(f"oms: error: {hide.text(error.one_line())}", file=sys.stderr)
        return 2
    close_abandoned_runs()
    if not any(found.manifest_path.exists() for found in settings.discover()):
        print(
            "There is no project.yaml in these folders yet; they will be watched.", file=sys.stderr
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Say in one line what would keep Dagster from starting: `python -m oms_assets.preflight`."""

import os
import sys

from oms_assets.discovery import discover
from oms_assets.settings import Settings
from oms_checks.core.errors import OmsError
from oms_checks.core.secrets import Redactor, find_in_environment


def require_postgres() -> None:
    if url := os.environ.get("OMS_POSTGRES_URL"):
        import psycopg2

        try:
            psycopg2.connect(url.replace("+psycopg2", "", 1), connect_timeout=10).close()
        except psycopg2.Error as error:
            said = "it is not a postgresql:// URL" if "dsn" in str(error) else error
            fix = "start the server, or correct OMS_POSTGRES_URL"
            raise OmsError(f"PostgreSQL cannot be reached: {said}", fix=fix) from None


def main() -> int:
    try:
        settings = Settings.from_environment()
        settings.arm()
        require_postgres()
    except OmsError as error:
        hide = Redactor(find_in_environment(os.environ))
        print(f"oms: error: {hide.text(error.one_line())}", file=sys.stderr)
        return 2
    if not any(found.manifest_path.exists() for found in discover(settings)):
        print(
            "There is no project.yaml in these folders yet; they will be watched.", file=sys.stderr
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())

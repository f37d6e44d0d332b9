"""The table that ends `make verify`: `python -m oms_assets.summary STARTED`.

STARTED is when the job began, in seconds since 1970. An older report is not shown as its result.
"""

import sys
from pathlib import Path

from oms_assets.settings import Settings
from oms_checks.core.files import read_json
from oms_checks.history.kept import LATEST
from oms_checks.render.tables import aligned
from oms_checks.render.text import counts_text


def table(settings: Settings, started: float) -> str:
    rows = [("PROJECT", "STATUS", "CHECKS", "REPORT")]
    for found in settings.discover():
        path = settings.reports / found.name / LATEST
        if path.is_file() and path.stat().st_mtime >= started:
            report = read_json(path)
            shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
            rows.append((found.name, report["status"], counts_text(report["counts"]), str(shown)))
        else:
            rows.append((found.name, "no report", "", ""))
    return "\n".join(aligned(rows))


if __name__ == "__main__":
    print("\n" + table(Settings.from_environment(), float(sys.argv[1])))

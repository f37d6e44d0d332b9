"""The DuckDB index of the kept reports, `oms-history/v1`.

It only mirrors the JSON files. So one that is lost, corrupt or of another version is built again,
and one that is locked catches up the next time.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Final, cast

import duckdb
import pyarrow as pa

from oms_checks.core.errors import OmsError
from oms_checks.core.findings import Json
from oms_checks.core.locks import file_lock
from oms_checks.core.records.fields import count
from oms_checks.core.records.reports import HistoryRow
from oms_checks.core.text import timestamp
from oms_checks.history.diff import subject
from oms_checks.history.kept import KeptReport, kept_reports, read_report

SCHEMA: Final = "oms-history/v1"
UNREADABLE = "unreadable"  # the status shown for a kept file that is damaged
DATABASE = "history.duckdb"
CONFIG: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
Connect = Callable[[], AbstractContextManager[duckdb.DuckDBPyConnection]]

_TEXT, _COUNT = pa.string(), pa.int64()
_KEY = {"report": _TEXT, "project": _TEXT, "written_at": pa.timestamp("us")}
_TABLES = {
    "reports": {
        **_KEY,
        "run": _TEXT,
        "status": _TEXT,
        "with_rerun": pa.bool_(),
        **dict.fromkeys(["passed", "warning", "not_testable", "failed"], _COUNT),
    },
    "checks": _KEY | dict.fromkeys(["name", "subject", "kind", "status", "code", "message"], _TEXT),
    "totals": _KEY | dict.fromkeys(["output", "layer", "measure"], _TEXT) | {"value": pa.float64()},
}
_REPORTS_PER_INSERT = 200  # reports


class IndexBusy(OmsError):
    fix = "nothing is lost; close the other program, and the index catches up on the next run"


@contextmanager
def open_updated_index(
    reports: Path, connect: Connect | None = None
) -> Iterator[duckdb.DuckDBPyConnection]:
    """The index, with every kept report in it. Our own processes take turns."""
    path = reports / DATABASE
    reports.mkdir(parents=True, exist_ok=True)
    with file_lock(reports / f".{DATABASE}.lock"):
        if not _is_usable(path):
            for part in (path, path.with_name(f"{DATABASE}.wal")):
                part.unlink(missing_ok=True)
        opened = connect() if connect else closing(duckdb.connect(path, config=CONFIG))
        with opened as database, closing(database):  # dagster-duckdb does not close after an error
            _load(database, reports)
            yield database


def rows(reports: Path, project: str | None) -> list[HistoryRow]:
    """One for each report, oldest first, with its totals. It works even if the index is locked."""
    with ExitStack() as stack:
        try:
            database = stack.enter_context(open_updated_index(reports))
        except (IndexBusy, OSError, duckdb.Error):
            database = stack.enter_context(duckdb.connect(config=CONFIG))
            _load(database, reports)
        cursor = database.execute(
            "SELECT r.*, (SELECT list(struct_pack(output, layer, measure, value)"
            " ORDER BY t.rowid) FROM totals AS t WHERE t.report = r.report) AS totals"
            " FROM reports AS r WHERE project = coalesce(?, project) ORDER BY project, written_at",
            [project],
        )
        names = [column[0] for column in cursor.description]
        found = [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
    indexed = {row["report"] for row in found}
    for item in kept_reports(reports, project or "*"):
        if (name := item.path.relative_to(reports).as_posix()) not in indexed:
            facts: Json = {"report": name, "project": item.project, "run": item.run, "totals": []}
            facts |= {"written_at": item.written_at.replace(tzinfo=None), "status": UNREADABLE}
            found.append({**facts, "with_rerun": False, **count([])})
    found.sort(key=lambda row: (row["project"], row["written_at"]))
    for row in found:
        row["written_at"] = timestamp(row["written_at"])
        row["totals"] = row["totals"] or []
    return cast(list[HistoryRow], found)


def _is_usable(path: Path) -> bool:
    """Whether it is absent, or a sound index of this version. Raises if it is held open."""
    try:
        with duckdb.connect(path, config=CONFIG) as database:
            for table in _TABLES:
                database.execute(f"SELECT max(hash(t)) FROM {table} AS t")
            return database.execute("SELECT * FROM format").fetchall() == [(SCHEMA,)]
    except duckdb.Error as error:
        if "lock" in str(error).lower().replace("block", "") or "configuration" in str(error):
            raise IndexBusy(f"another program has {path} open") from error
        return False


def _load(database: duckdb.DuckDBPyConnection, reports: Path) -> None:
    database.begin()
    database.execute("CREATE TABLE IF NOT EXISTS format AS SELECT ? AS schema", [SCHEMA])
    for name, columns in _TABLES.items():
        database.register("added", pa.schema(columns).empty_table())
        database.execute(f"CREATE TABLE IF NOT EXISTS {name} AS FROM added")
    known = {name for (name,) in database.execute("SELECT report FROM reports").fetchall()}
    kept = {item.path.relative_to(reports).as_posix(): item for item in kept_reports(reports)}
    if gone := sorted(known - kept.keys()):
        for name in _TABLES:
            database.execute(f"DELETE FROM {name} WHERE report IN (SELECT unnest(?))", [gone])
    new = [name for name in kept if name not in known]
    for start in range(0, len(new), _REPORTS_PER_INSERT):
        added: dict[str, list[Json]] = {name: [] for name in _TABLES}
        for report in new[start : start + _REPORTS_PER_INSERT]:
            with suppress(OmsError, OSError):  # a damaged report hides no other
                for name, row in list(_rows(report, kept[report])):
                    added[name].append(row)
        for name, found in added.items():
            database.register("added", pa.Table.from_pylist(found, pa.schema(_TABLES[name])))
            database.execute(f"INSERT INTO {name} FROM added")
    database.unregister("added")
    database.commit()


def _rows(name: str, kept: KeptReport) -> Iterator[tuple[str, Json]]:
    report = read_report(kept.path)
    key = {"report": name, "project": kept.project, "written_at": kept.written_at}
    counts = count(check["status"] for check in report["checks"])
    facts = {"run": kept.run, "status": report["status"], "with_rerun": "clean_rerun" in report}
    yield "reports", key | facts | counts
    for check in report["checks"]:
        texts = {field: check.get(field) for field in ("kind", "status", "code", "message")}
        texts |= {"name": check["check"], "subject": subject(check)}
        yield "checks", key | {k: v and _storable(v) for k, v in texts.items()}
    for item in report.get("rows_and_totals", []):
        sums = {f"sum of {column}": total for column, total in item.get("sums", {}).items()}
        for measure, value in {"rows": item.get("rows"), **sums}.items():
            if isinstance(value, int | float):
                texts = {"output": item["output"], "layer": item["layer"], "measure": measure}
                yield "totals", key | {k: _storable(v) for k, v in texts.items()} | {"value": value}


def _storable(text: object) -> str:
    return str(text).encode("utf-8", "replace").decode()

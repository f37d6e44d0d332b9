"""List what a folder or a DuckDB database holds, plan a query and stream its rows."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from oms_checks.connectors import queries, references
from oms_checks.connectors.duckdb.edges import is_spherical
from oms_checks.connectors.duckdb.files import Files, LayerView, srid
from oms_checks.connectors.model import (
    Clock,
    NameMissing,
    QueryLimits,
    QueryPlan,
    Shape,
    SourceError,
    refuse_repeated,
    table_record,
)
from oms_checks.core.errors import OmsError
from oms_checks.core.limits import BATCH_ROWS
from oms_checks.core.records.sources import DatabaseContents, DiscoveredTable
from oms_checks.core.text import sql_name
from oms_checks.datasets.location import crs
from oms_checks.project.connections import ConnectionReference
from oms_checks.project.folder import SOURCE_FOLDER, Project

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_persistent_secrets": False,
    "threads": 1,  # so that a sum of floats is the same every time
}
# Arrow or Parquet would round these, or hold them as bytes that only DuckDB understands.
_AS_TEXT = re.compile(r"\b(U?HUGEINT|BIGNUM|BIT|INTERVAL|TIME WITH TIME ZONE|ENUM|UNION|VARIANT)\b")
_TABLES = """
SELECT schema_name, table_name, 'table', estimated_size FROM duckdb_tables() WHERE NOT internal
UNION ALL SELECT schema_name, view_name, 'view', NULL FROM duckdb_views()
WHERE NOT (internal OR temporary) ORDER BY 1, 2"""


@contextmanager
def connect(
    project: Project, reference: ConnectionReference | None, clock: Clock
) -> Iterator["DuckDB"]:
    root = _root(project, reference)
    with tempfile.TemporaryDirectory(prefix="oms-duckdb-") as spill:
        settings = _SETTINGS | {"temp_directory": spill}
        if extensions := os.environ.get("OPENMAPSTACK_SPATIAL_EXTENSION_DIR"):
            settings["extension_directories"] = [extensions]
        try:
            is_file = root.is_file()
            connection = duckdb.connect(root if is_file else ":memory:", is_file, settings)
        except duckdb.Error:
            message = "the referenced file cannot be opened as a DuckDB database"
            fix = "name a .duckdb file that no other program is writing, or a folder"
            raise SourceError("connection_failed", message, fix=fix) from None
        with closing(connection):
            with suppress(duckdb.Error):
                connection.execute("LOAD spatial").fetchall()
            connection.execute(
                "SET TimeZone = 'UTC'; SET enable_external_access = false"
            ).fetchall()
            yield DuckDB(connection, root, clock)


def _root(project: Project, reference: ConnectionReference | None) -> Path:
    if not reference:
        return Path(os.path.realpath(project.path(SOURCE_FOLDER)))
    if reference.scheme == "service":
        raise references.invalid("a service: reference names a PostgreSQL server, not files")
    is_itself = reference.scheme == "file" and (
        reference.target.endswith(".duckdb") or Path(reference.target).expanduser().is_dir()
    )
    named = reference.target if is_itself else references.resolve_reference(reference)
    with suppress(OSError, ValueError, RuntimeError):
        if (path := Path(named).expanduser().resolve()).is_dir() or path.is_file():
            return path
    message = f"{reference.scheme}:{reference.target} names neither a folder nor a DuckDB file"
    raise SourceError("connection_failed", message, fix="make it name one that exists")


class DuckDB:
    def __init__(self, connection: Any, root: Path, clock: Clock) -> None:
        self.connection, self.root, self.clock = connection, root, clock
        self.files = None if root.is_file() else Files(root, clock)
        self.views: dict[str, LayerView] = {}
        self.password = ""

    def discover(self) -> DatabaseContents:
        if self.files:
            tables, notes = self.files.listed()
            identity = {"root": self.root.name, "database": None}
        else:
            tables, notes = [self._table(*row) for row in self._rows(_TABLES)], []
            identity = {"root": None, "database": self.root.name}
        return {"identity": identity, "tables": tables, "notes": notes}

    def plan(self, query: str, limits: QueryLimits) -> QueryPlan:
        origin, scan_bytes = self._prepare(query, limits)
        columns = [(row[0], row[1]) for row in self._rows(f"DESCRIBE {query}")]
        refuse_repeated([name for name, _ in columns])
        forms = {(n := sql_name(name)): _exact_form(n, kind) for name, kind in columns}
        ordered = queries.with_ties_broken(query, range(1, len(columns) + 1))
        bounded = f"(SELECT * FROM (\n{ordered or query}\n) LIMIT {limits.max_rows + 1})"
        tests = (
            f"bool_and({n} IS NULL OR {test})" if test else "true" for n, (_, test) in forms.items()
        )
        [(rows, *fits)] = self._rows(f"SELECT count(*), {', '.join(tests)} FROM {bounded}")
        limits.allow_rows(rows)
        values = ", ".join(
            f"{name}::VARCHAR AS {name}" if fit is False else f"{form} AS {name}"
            for (name, (form, _)), fit in zip(forms.items(), fits, strict=True)
        )
        select = f"SELECT {values} FROM {bounded}"
        schema = self._schema(select)
        systems = {field.name: _crs(field) for field in schema if _is_geometry(field)}
        shapes = {
            name: Shape(system, is_spherical(query, name, system, self.views))
            for name, system in systems.items()
        }
        return QueryPlan(
            [
                (name, _type_name(shapes[name]) if name in shapes else kind)
                for name, kind in columns
            ],
            pa.schema([(f.name, pa.binary() if f.name in shapes else f.type) for f in schema]),
            shapes,
            rows,
            select if ordered else f"{select} ORDER BY ALL",
            origin,
            scan_bytes,
        )

    def fetch(self, plan: QueryPlan) -> Iterator[Any]:
        with self._running():
            for batch in self.connection.sql(plan.statement).to_arrow_reader(BATCH_ROWS):
                columns = [getattr(column, "storage", column) for column in batch.columns]
                yield pa.RecordBatch.from_arrays(columns, schema=plan.schema)

    def holds_snapshot(self, identifier: str) -> bool:
        return False  # DuckDB keeps none

    def _prepare(self, query: str, limits: QueryLimits) -> tuple[dict[str, str], int | None]:
        """Show DuckDB the files that the query names, then let nothing be changed."""
        with self._running():
            kinds = [statement.type for statement in self.connection.extract_statements(query)]
        if kinds != [duckdb.StatementType.SELECT]:
            raise queries.query_rejected("DuckDB does not read it as one SELECT")
        names, scan_bytes = queries.names(query), None
        if self.files:
            with self._running():
                named = self.files.named(names)
                limits.allow_scan(scan_bytes := sum(map(self.files.size, named)))
                self.views = {
                    k: view for file in named for k, view in self.files.views(file).items()
                }
                for name, view in self.views.items():
                    self.connection.register(name, view)
            origin = {"table": ", ".join(named)}
        else:
            lower = {name.lower() for name in names}
            tables = [row for row in self._rows(_TABLES) if row[1].lower() in lower]
            schemas, listed = (", ".join(dict.fromkeys(row[n] for row in tables)) for n in (0, 1))
            origin = {"database": self.root.name, "schema": schemas, "table": listed}
        # Beyond this a sort goes to disk.
        self._rows(f"SET memory_limit = '{max(limits.max_bytes, QueryLimits.max_bytes)}B'")
        self._rows("SET allowed_configs = ['max_execution_time']; SET lock_configuration = true")
        self._rows("BEGIN TRANSACTION READ ONLY")
        return origin, scan_bytes

    def _table(self, schema: str, name: str, kind: str, rows: int | None) -> DiscoveredTable:
        fields = []
        with suppress(SourceError):  # a view over a file, which DuckDB may not open here
            fields = self._schema(f"FROM {sql_name(schema)}.{sql_name(name)}")
        shape = next(filter(_is_geometry, fields), None)
        return table_record(
            schema, name, kind, shape and shape.name, shape and srid(_crs(shape)), None, rows
        )

    def _schema(self, select: str) -> Any:
        with self._running():
            return self.connection.sql(f"{select} LIMIT 0").to_arrow_table().schema

    def _rows(self, statement: str) -> list[Any]:
        with self._running():
            return list(self.connection.execute(statement).fetchall())

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            self.connection.execute(
                f"SET max_execution_time = {self.clock.milliseconds()}"
            ).fetchall()
            yield
        except SourceError:
            raise
        except (duckdb.Error, pa.ArrowException, OSError, OmsError) as error:
            self.clock.left()
            if "exceeded maximum execution time" in str(error):  # a moment before our own clock
                raise self.clock.expired() from None
            raise _to_source_error(
                next((v.error for v in self.views.values() if v.error), error)
            ) from None


def _exact_form(name: str, kind: str) -> tuple[str, str | None]:
    """The column as Parquet can hold it, and the test that each value must pass for that."""
    if kind in ("HUGEINT", "UHUGEINT"):  # such as a sum of integers
        return f"{name}::DECIMAL(38)", f"try_cast({name} AS DECIMAL(38)) IS NOT NULL"
    if kind == "DATE" or re.fullmatch(r"TIMESTAMP[\w ]*", kind):
        return name, f"isfinite({name})"
    return f"{name}::VARCHAR" if _AS_TEXT.search(kind) and "GEOMETRY(" not in kind else name, None


def _to_source_error(error: Exception) -> SourceError:
    text = str(error).partition("\n")[0]
    if isinstance(error, OmsError):
        return SourceError("query_failed", str(error), fix=error.fix)
    if "spatial extension" in text:
        fix = "install it, with `python -c \"import duckdb; duckdb.install_extension('spatial')\"`"
        message = "the query needs DuckDB's Spatial extension, which we never download"
        return SourceError("driver_unavailable", message, fix=fix)
    if isinstance(error, duckdb.OutOfMemoryException):
        fix = "raise --max-bytes, which is also the memory that DuckDB may use"
        return SourceError(
            "byte_limit_exceeded", "the query needs more memory than it may use", fix=fix
        )
    if isinstance(error, duckdb.PermissionException) or "read-only" in text:
        return queries.query_rejected(
            f"DuckDB stopped it ({text})", "name what `oms source discover` lists"
        )
    if re.search("Table with name .* does not exist|Referenced column .* not found", text):
        return NameMissing(f"the query failed: {text}")
    return SourceError("query_failed", f"the query failed: {text}")


def _is_geometry(field: Any) -> bool:
    return (field.metadata or {}).get(b"ARROW:extension:name") == b"geoarrow.wkb"


def _crs(field: Any) -> Any:
    return crs.from_file(json.loads(field.metadata[b"ARROW:extension:metadata"]).get("crs"))


def _type_name(shape: Shape) -> str:
    """Without Spatial, DuckDB spells a CRS out in full."""
    code = shape.crs and crs.code(shape.crs)
    return f"GEOMETRY('{code}')" if code else "GEOMETRY"

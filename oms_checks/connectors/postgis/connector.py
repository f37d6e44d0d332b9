"""List a PostGIS database's layers, plan a query and stream its rows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import pyarrow as pa

from oms_checks.connectors import queries, references
from oms_checks.connectors.model import (
    Clock,
    QueryLimits,
    QueryPlan,
    Shape,
    SourceError,
    refuse_repeated,
    table_record,
)
from oms_checks.connectors.postgis.columns import SHAPES, QueryColumn, parse_copy_rows
from oms_checks.connectors.postgis.session import DatabaseSession, open_session
from oms_checks.core.errors import CrsUnresolved
from oms_checks.core.records.sources import DatabaseContents
from oms_checks.datasets.location import crs
from oms_checks.project.connections import ConnectionReference
from oms_checks.project.folder import Project

_LAYERS = """
SELECT nspname, relname, CASE WHEN relkind IN ('v', 'm') THEN 'view' ELSE 'table' END,
    g.name::text, nullif(g.srid, 0), upper(g.type), nullif(reltuples, -1)::int8
FROM (
    SELECT f_table_schema, f_table_name, f_geometry_column, srid, type::text FROM geometry_columns
    UNION ALL
    SELECT f_table_schema, f_table_name, f_geography_column, srid, type FROM geography_columns
) AS g(space, relation, name, srid, type)
JOIN pg_namespace n ON nspname = space JOIN pg_class ON relnamespace = n.oid AND relname = relation
ORDER BY 1, 2, 4"""
_LOCKED = """
SELECT DISTINCT nspname, relname FROM pg_locks JOIN pg_class c ON c.oid = relation
JOIN pg_namespace n ON n.oid = relnamespace
WHERE pid = pg_backend_pid() AND relkind IN ('r', 'v', 'm', 'p', 'f') ORDER BY 1, 2"""
# With work free and every page at 1, the planner's cost is the number of pages that it must read.
_COSTS = {
    **dict.fromkeys(["cpu_tuple_cost", "cpu_index_tuple_cost", "cpu_operator_cost"], 0),
    **dict.fromkeys(["seq_page_cost", "random_page_cost"], 1),
}


@contextmanager
def connect(
    project: Project, reference: ConnectionReference | None, clock: Clock
) -> Iterator["PostGIS"]:
    if not reference:
        raise references.invalid("the source has no access.connection")
    with open_session(references.resolve_reference(reference), clock) as session:
        yield PostGIS(session)


class PostGIS:
    def __init__(self, session: DatabaseSession) -> None:
        self.session, self.password = session, session.password

    def discover(self) -> DatabaseContents:
        [(*identity, has_postgis)] = self.session.rows(
            "SELECT current_database(), current_user, version(), "
            "to_regclass('geometry_columns') IS NOT NULL"
        )
        if not has_postgis:
            fix = "connect to a database that has it, with its schema on the role's search_path"
            raise SourceError("discovery_failed", "this database has no PostGIS", fix=fix)
        tables = [table_record(*row) for row in self.session.rows(_LAYERS)]
        notes = ["Row counts are the planner's estimates."]
        if any(table["srid"] is None for table in tables):
            notes.append("Where a column declares no SRID, a snapshot takes it from the rows.")
        named = dict(zip(("database", "user", "server_version"), identity, strict=True))
        return {"identity": named, "tables": tables, "notes": notes}

    def plan(self, query: str, limits: QueryLimits) -> QueryPlan:
        columns, origin = self._columns(query), self._origin(query)
        limits.allow_scan(scan_bytes := self._scan_bytes(query))
        aliases = ", ".join(column.alias for column in columns)

        def bounded(inner: str) -> str:
            """One row too many is enough to refuse, and nothing is ever cut to fit."""
            return f"(SELECT * FROM (\n{inner}\n) AS q({aliases}) LIMIT {limits.max_rows + 1}) AS q"

        asked = ["count(*)", *(question for column in columns for question in column.questions)]
        answered = iter(self.session.rows(f"SELECT {', '.join(asked)} FROM {bounded(query)}")[0])
        limits.allow_rows(rows := next(answered))
        self._refuse_writes()
        answers = {column: list(islice(answered, len(column.questions))) for column in columns}
        stored = {column: column.stored_as(answers[column]) for column in columns}
        values = ", ".join(column.value(kind) for column, kind in stored.items())
        if ordered := queries.with_ties_broken(query, self._sortable(query, columns)):
            select = f"SELECT {values} FROM {bounded(ordered)}"
        else:
            order = sorted(range(len(columns)), key=lambda n: columns[n].kind in SHAPES)
            by = ", ".join(str(n + 1) for n in order)
            select = f"SELECT {values} FROM {bounded(query)} ORDER BY {by}"
        [(snapshot,)] = self.session.rows("SELECT txid_current_snapshot()::text")
        return QueryPlan(
            [(column.name, column.kind) for column in columns],
            pa.schema([(column.name, kind) for column, kind in stored.items()]),
            {c.name: self._shape(c, answers[c]) for c in columns if c.kind in SHAPES},
            rows,
            f"COPY ({select}) TO STDOUT (FORMAT csv, FORCE_QUOTE *)",
            origin,
            scan_bytes,
            {
                "kind": "pg_current_snapshot",
                "value": snapshot,
                "durable": False,
                "note": "PostgreSQL does not keep this snapshot, so the pin is the local file",
            },
            [
                f"Column {column.name} has a value beyond Parquet's {column.kind}, so it is text."
                for column, kind in stored.items()
                if column.is_usually_typed and kind == pa.string()
            ],
        )

    def fetch(self, plan: QueryPlan) -> Iterator[Any]:
        for chunk in self.session.copied(plan.statement):
            try:
                table = parse_copy_rows(chunk, plan.schema)
            except pa.ArrowInvalid:
                message = "the query returned other kinds of value when it was run again"
                raise SourceError("query_failed", message, fix="cast its columns") from None
            yield table
        self._refuse_writes()

    def holds_snapshot(self, identifier: str) -> bool:
        """An exported snapshot lasts as long as the transaction that exported it."""
        if not re.fullmatch("[0-9A-F-]+", identifier):
            return False
        try:
            self.session.rows(f"SET TRANSACTION SNAPSHOT '{identifier}'")
        except SourceError as error:
            if error.code != "query_failed":
                raise
            return False
        return True

    def _columns(self, query: str) -> list[QueryColumn]:
        described = self.session.describe(query)
        refuse_repeated([name for name, *_ in described])
        listed = "{" + ",".join(str(kind) for _, kind, _ in described) + "}"
        known = self.session.rows("SELECT oid, typname FROM pg_type WHERE oid = ANY($1)", listed)
        names = {kind: name for kind, name in known}  # noqa: C416 - the rows are not typed as pairs
        return [
            QueryColumn(name, names[kind], modifier, f"c{number}")
            for number, (name, kind, modifier) in enumerate(described)
        ]

    def _origin(self, query: str) -> dict[str, str]:
        """Parsing the query has locked its tables, and those behind its views."""
        named = queries.names(query)
        tables = [row for row in self.session.rows(_LOCKED) if row[1] in named]
        [(account, database)] = self.session.rows("SELECT current_user, current_database()")
        schemas, names = (", ".join(dict.fromkeys(row[n] for row in tables)) for n in (0, 1))
        return {
            "account": account,
            "role": account,
            "database": database,
            "schema": schemas,
            "table": names,
        }

    def _scan_bytes(self, query: str) -> int:
        with self.session.trial():
            settings = (f"set_config('{name}', '{cost}', true)" for name, cost in _COSTS.items())
            [(page, *_)] = self.session.rows(
                f"SELECT current_setting('block_size')::int, {', '.join(settings)}"
            )
            [([explained],)] = self.session.rows(f"EXPLAIN (FORMAT JSON) (\n{query}\n)")
        return int(explained["Plan"]["Total Cost"] * page)

    def _sortable(self, query: str, columns: list[QueryColumn]) -> list[int]:
        """The positions of the columns whose type has an order. json and xml have none."""
        ordered = self.session.rows(
            "SELECT typname FROM pg_type t WHERE typtype IN ('e', 'r', 'm') "
            "OR EXISTS (SELECT FROM pg_opclass "
            "JOIN pg_am a ON a.oid = opcmethod WHERE amname = 'btree' AND opcdefault "
            "AND opcintype IN (t.oid, CASE typcategory WHEN 'A' THEN typelem END))"
        )
        kinds = {"varchar", *(name for (name,) in ordered)}
        return [n for n, column in enumerate(columns, 1) if column.kind in kinds]

    def _refuse_writes(self) -> None:
        """Before version 16 a function can undo READ ONLY. The rollback undoes its writes."""
        if self.session.rows("SELECT txid_current_if_assigned() IS NOT NULL")[0][0]:
            raise queries.query_rejected("it writes, so its transaction has been rolled back")

    def _shape(self, column: QueryColumn, srids: Sequence[int | None]) -> Shape:
        if srids[0] != srids[1]:
            message = f"column {column.name} mixes the SRIDs {srids[0]} and {srids[1]}"
            raise SourceError("query_failed", message, fix="bring it into one with ST_Transform")
        srid = srids[0]
        if srid is None and column.modifier > 0:  # there is no row to ask
            [(srid,)] = self.session.rows("SELECT postgis_typmod_srid($1)", column.modifier)
        return Shape(self._crs(srid) if srid else None, column.kind == "geography")

    def _crs(self, srid: int) -> Any:
        """An SRID is only a key into the database's own table, which we read as PostGIS does."""
        for row in self.session.rows(
            "SELECT auth_name || ':' || auth_srid, srtext, proj4text FROM spatial_ref_sys "
            "WHERE srid = $1",
            srid,
        ):
            for definition in filter(None, row):
                with suppress(CrsUnresolved):
                    return crs.from_file(definition)
        message = f"spatial_ref_sys does not define SRID {srid} in a way that PROJ knows"
        raise SourceError("query_failed", message, fix="define it there, or set the true SRID")

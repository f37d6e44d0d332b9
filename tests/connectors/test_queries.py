import pytest

from oms_checks.connectors.model import SourceError
from oms_checks.connectors.queries import checked_select


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 'a; DELETE', $x$ ; ' $x$, E'\\'; drop' /* ; /* into */ ; */ FROM t",
        'select load, set, "update", t.delete, updated_at FROM t',
        "WITH query(n) AS (SELECT 1) SELECT * FROM query",
        "(SELECT 1) UNION (SELECT 2)",
        "SELECT extract(year FROM '2020-01-01'::date), 1 IS DISTINCT FROM '2' FROM t",
        "WITH a AS (SELECT 1) SELECT trim(BOTH FROM ' x ') FROM a",
    ],
)
def test_a_plain_query_passes_without_what_trails_it(sql):
    assert checked_select(f"-- update\n({sql}) ;; -- done\n") == sql


@pytest.mark.parametrize(
    "sql",
    [
        "",
        "-- only a comment",
        "SET x = 1",
        "SELECT 1 --\r; SELECT 2",
        "SELECT '\\'; SELECT 2",
        "SELECT 1) AS q, (SELECT 2",
        "SELECT 'open",
        "SELECT 1 /* open",
        "SELECT 1 /* /* */* */, getenv('x') -- */\n, 2",
        "SELECT MAP {#1: getenv('x')}, '#}' -- '\n, 2",
        "SELECT * FROM \u200bread_text('x')",
        "SELECT 1e'\\'', getenv('x') -- '\n, 2",
        "SELECT \0",
        "WITH a AS (SELECT 1) UPDATE t SET b = 1",
        """SELECT pg_catalog."pg_read_file" /**/ ('x')""",
        "SELECT * FROM dblink('a', 'b')",
        "SELECT * FROM t JOIN 'x.csv' ON true",
    ],
)
def test_anything_else_is_rejected(sql):
    with pytest.raises(SourceError) as raised:
        checked_select(sql)
    assert raised.value.code == "query_rejected"

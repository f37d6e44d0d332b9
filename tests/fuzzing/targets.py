"""What must hold for any input of the parsers that we wrote. Each takes bytes."""

import json
from contextlib import suppress
from functools import cached_property

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from oms_checks.connectors import queries
from oms_checks.core.errors import OmsError
from oms_checks.datasets.expressions import syntax
from oms_checks.datasets.expressions.measure import truth
from oms_checks.datasets.model import Batch
from oms_checks.datasets.readers.tables.csv_dialect import sniff
from oms_checks.manifest.processing import Step
from oms_checks.steps.graph import Node
from oms_checks.steps.reading import read

COLUMNS = {"t": ["x", None, "7"]}
FACTS = [k for k, v in vars(Node).items() if isinstance(v, property | cached_property)]


def expressions(data):
    """It is prose, or a condition that is true, false or unknown for each row."""
    if found := syntax.condition(data.decode("utf-8", "replace")):
        cells = pa.table({name: COLUMNS.get(name, [0, None, 2.5]) for name in found.columns})
        with suppress(OmsError):
            truths = truth(found, Batch(None, 0, cells))
            assert all(value in (0, 1) or np.isnan(value) for value in truths)


def sql_guard(data):
    """What it lets through, it lets through again. To DuckDB that is one SELECT, or no SQL."""
    import duckdb

    try:
        query = queries.checked_select(data.decode("utf-8", "surrogateescape"))
    except OmsError:
        return
    assert queries.checked_select(query) == query
    queries.names(query), queries.with_ties_broken(query, [1]), queries.picks_any_rows(query)
    with suppress(duckdb.Error):
        kinds = [statement.type for statement in duckdb.extract_statements(query)]
        assert kinds == [duckdb.StatementType.SELECT]


def steps(data):
    """Lines of `name=value` are a step's settings. All that we read from one can be read."""
    settings = {}
    for line in data.decode("utf-8", "replace").splitlines():
        name, _, settings[name] = line.partition("=")
        with suppress(ValueError, RecursionError):
            settings[name] = json.loads(settings[name])
    try:
        step = Step.model_validate(settings)
    except ValidationError:
        return
    node = Node(0, step, read(step), ())
    for name in FACTS:
        getattr(node, name)


def table_sniffing(data):
    """It finds a header within the text, or says that there is none."""
    text = data.decode("utf-8", "ignore")
    with suppress(OmsError):
        dialect = sniff(text)
        assert any(dialect.names) and 1 <= dialect.lines <= len(text)


SEEDS = {
    expressions: [
        b"abs(a - b) / 2 >= 1e3 AND NOT t IN ('x', 'o''k') OR \"a b\" IS NOT NULL",
        b"WHERE (a BETWEEN -1 AND 2) & ~(t == 'x') | -1 < a % 3 <= 2;",
    ],
    sql_guard: [
        b"WITH a AS (SELECT 1 /* c */, E'x\\'' FROM \"t\") SELECT $q$;$q$"
        b" FROM a -- d\nORDER BY 1 LIMIT 2;",
        b"(SELECT extract(year FROM d), U&\"x\" FROM t JOIN f('a') ON x IS DISTINCT FROM 'y')",
    ],
    steps: [
        b"operation=native:buffer\ninput=a\ndistance=500 ft\ncap_style=round\nunits=m",
        b'operation=dissolve\naggfunc={"a": "sum"}\nexpression=n = sum(b)\nfield=["a"]\nhow=left',
        b"operation=ST_DWithin\ntarget=b\nmax_distance_m=3\noutput_field=d_km\n"
        b"predicate=within\ngeodesic=true",
    ],
    table_sniffing: [b'sep=;\r\nTitle;;\r\n\r\na;"b\n";c\r\n1,5;2;3\r\n', b"a\tb|c\n1\t2|3\n"],
}

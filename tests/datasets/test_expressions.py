import duckdb
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oms_checks.core.errors import ExpressionRefused, OmsError
from oms_checks.datasets.expressions import binding, database, syntax
from oms_checks.datasets.expressions.measure import truth
from oms_checks.datasets.model import Batch

ROWS = [
    (a, b, t) for a in (None, -1.0, 0.0, 2.0) for b in (None, 0.0, 2.5) for t in (None, "x", "o'k")
]
TABLE = pa.table(list(map(list, zip(*ROWS, strict=True))), names=["a", "b", "t"])
DATABASE = duckdb.connect()
DATABASE.execute("SET ieee_floating_point_ops = false; SET error_on_division_by_zero = false")
DATABASE.register("cells", TABLE)

NUMBERS = st.recursive(
    st.sampled_from(["a", "b", "2.0", "-1.0", "NULL"]),
    lambda n: st.builds("({} {} {})".format, n, st.sampled_from("+-*/"), n),
    max_leaves=3,
)
TESTS = st.one_of(
    st.builds(
        "{} {} {}".format, NUMBERS, st.sampled_from(["=", "<>", "<", "<=", ">", ">="]), NUMBERS
    ),
    st.builds(
        "{} {} BETWEEN {} AND {}".format, NUMBERS, st.sampled_from(["", "NOT"]), NUMBERS, NUMBERS
    ),
    st.builds("{} {} IN ({}, {})".format, NUMBERS, st.sampled_from(["", "NOT"]), NUMBERS, NUMBERS),
    st.sampled_from(["t IS NULL", "a IS NOT NULL", "t = 'o''k'", "t NOT IN ('x')", "t < 'p'"]),
)
CONDITIONS = st.recursive(
    TESTS,
    lambda c: (
        st.builds("NOT ({})".format, c)
        | st.builds("{} {} {}".format, c, st.sampled_from(["AND", "OR"]), c)
    ),
    max_leaves=4,
)


def evaluated(text):
    found = truth(syntax.condition(text), Batch(None, 0, TABLE))
    return [None if np.isnan(value) else int(value) for value in found]


@given(CONDITIONS)
def test_truth_values_are_duckdbs(condition):
    condition = f"({condition}) OR a = 99"
    rows = DATABASE.execute(f"SELECT {condition} FROM cells").fetchall()
    assert evaluated(condition) == [truth_value for (truth_value,) in rows]


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("(a > 0) & ~(t == 'x')", "a > 0 AND NOT t = 'x'"),
        ("-1 < a <= 2", "a > -1 and a <= 2"),
        ("WHERE \"t\" in ['x'];", "t = 'x'"),
        ("t.isin(['x']) | df['a'].isna()", "t = 'x' OR a IS NULL"),
        ("t.str.startswith('o')", "t LIKE 'o%'"),
        ("t contains 'k'", "t LIKE '%k%'"),
        ("t.str[:1] == 'o'", "left(t, 1) = 'o'"),
        ("(1 if a > 0 else 0) = 1", "coalesce(a, 0) > 0"),
        ("-a ** 2 < 0", "a <> 0"),
        ("t is not 'x' and a is 2", "t <> 'x' AND a = 2"),
        ("b != None", "b IS NOT NULL"),
        ("a * 0 + 0.1 + 0.2 = 0.3", "a = a"),
        ("abs(a - b) < 1", "a - b < 1 AND b - a < 1"),
    ],
)
def test_other_spellings(text, same):
    assert evaluated(text) == evaluated(same)


@pytest.mark.parametrize(
    "text",
    [
        "a",
        "1 < 2",
        "a >",
        "a > 1 m",
        "sum(a) > 1",
        "a > 1; DROP TABLE t",
        "(" * 999 + "a > 1" + ")" * 999,
        "a" + " + a" * 999 + " > 1",
    ],
    ids=lambda text: text[:20],
)
def test_what_is_not_a_condition(text):
    assert syntax.condition(text) is None


@pytest.mark.parametrize("name", ["use", "order", "group", "index", "show", "left", "limit"])
def test_a_column_may_have_a_keywords_name(name):
    assert syntax.condition(f"{name} = 'farm'").columns == (name,)


@pytest.mark.parametrize(
    "text",
    [
        "SELECT * FROM read_csv('secret.csv')",
        "SELECT * FROM main.t",
        "SELECT getenv('HOME') FROM t",
        "SELECT repeat('x', 1000000000) FROM t",
        "SELECT * FROM range(1000000000000)",
        "SELECT * INTO copied FROM t",
        "SELECT 1; SELECT 2",
        "COPY t TO 'out.csv'",
        "ATTACH 'other.db'",
        "WITH RECURSIVE r AS (SELECT 1 UNION ALL SELECT * FROM r) SELECT * FROM r",
    ],
)
def test_what_a_query_may_not_do(text):
    with pytest.raises(ExpressionRefused):
        syntax.query(text)


def test_text_stays_text_in_the_sql_that_we_write():
    found = syntax.formula("""t = 'x''); DROP TABLE t; --{0}' /* */ OR "a""b" > 1""")
    names = {"t": ("t", binding.ValueType.TEXT), 'a"b': ("a", binding.ValueType.NUMBER)}
    cells = {"t": pa.array(["x'); DROP TABLE t; --{0}", "x"]), "a": pa.array([0.0, 0.0])}
    rows = database.select(f"SELECT {binding.to_sql(found.tree, names)} AS v FROM t", t=cells)
    assert rows["v"].to_pylist() == [True, False]


def test_the_database_itself_reads_no_file_and_cannot_be_unlocked(tmp_path):
    (path := tmp_path / "secret.csv").write_text("a\n1\n")
    for sql in (f"SELECT * FROM read_csv('{path}')", "SET enable_external_access = true"):
        with pytest.raises(OmsError, match=r"disabled|locked"):
            database.select(sql)

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oms_checks.datasets.expressions.evaluation import cells, truth

from oms_checks.datasets.expressions.syntax import parse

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
    found = truth(parse(text), lambda name: cells(TABLE[name].combine_chunks()), len(ROWS))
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
    assert parse(text) is None

"""The fuzzer's seeds, and each input on which it found a fault."""

import pytest

from oms_checks.connectors.queries import checked_select
from oms_checks.core.errors import OmsError
from tests.fuzzing import targets

FOUND = {targets.sql_guard: [b"((SELECT", b"SELECT 1 ORDER BY", b"SELECT 1 ORDER BY LIMIT 1"]}
CASES = [(t, data) for t, seeds in targets.SEEDS.items() for data in (*seeds, *FOUND.get(t, ()))]


@pytest.mark.parametrize(("target", "data"), CASES)
def test_what_must_hold_for_any_input(target, data):
    target(data)


@pytest.mark.parametrize("query", ["((SELECT", "(SELECT 1", "SELECT ("])
def test_an_open_bracket_is_refused(query):
    with pytest.raises(OmsError, match="brackets"):
        checked_select(query)

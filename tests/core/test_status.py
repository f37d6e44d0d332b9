import pytest
from hypothesis import given
from hypothesis import strategies as st

from oms_checks.core.status import Status, aggregate


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ("passed passed", "passed"),
        ("passed warning not_testable failed", "failed"),
        ("not_testable warning", "warning"),
        ("passed not_testable", "warning"),
        ("not_testable", "not_testable"),
        ("", "not_testable"),
    ],
)
def test_precedence(statuses, expected):
    assert aggregate(map(Status, statuses.split())) == expected


@given(st.lists(st.sampled_from(Status)))
def test_it_passes_only_if_something_ran_and_all_of_it_passed(statuses):
    found = aggregate(statuses)
    assert (found is Status.PASSED) == (set(statuses) == {Status.PASSED})
    assert (found is Status.FAILED) == (Status.FAILED in statuses)

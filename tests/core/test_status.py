import pytest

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

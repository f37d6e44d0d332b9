import pytest
import yaml

from tests.helpers.studies import TASKS
from tests.support import oms

PASS = {"verdict": "pass"}
FAIL = {"verdict": "fail", "dimension": "scope_match", "fix": "docs_or_skill"}
PARTIAL = {"verdict": "partial", "dimension": "recency", "fix": "task_wording"}


def write(folder, name, day, tasks):
    content = {"schema": "oms-review/v1", "date": day, "reviewer": "a test", "synthetic": True}
    (folder / name).write_text(yaml.safe_dump(content | {"tasks": tasks}))


def test_two_rounds_are_compared_in_the_order_of_their_dates(tmp_path):
    write(tmp_path, "z.yaml", "2026-11-01", {"a": FAIL, "b": PASS, "c": FAIL, "d": PASS})
    write(tmp_path, "a.yaml", "2026-12-01", {"a": PARTIAL, "b": FAIL, "c": FAIL, "e": PASS})
    record = oms("bench", "reviews", tmp_path, "--json").json
    assert record["rounds"][1]["verdicts"] == {"pass": 1, "partial": 1, "fail": 2}
    assert record["rounds"][1]["dimensions"] == {"scope_match": 2, "recency": 1}
    assert record["changes"] == [
        {"from": "2026-11-01", "to": "2026-12-01", "better": {"a": ["fail", "partial"]}}
        | {"worse": {"b": ["pass", "fail"]}, "unchanged": ["c"], "added": ["e"], "dropped": ["d"]}
    ]
    assert "worse: b, pass to fail" in oms("bench", "reviews", tmp_path).stdout


@pytest.mark.parametrize(
    ("day", "tasks", "cause"),
    [
        ("2026-12-02", {"soho-pumps": {"verdict": "fail"}}, "needs a `dimension`"),
        ("2026-12-02", {"soho-pumps": FAIL | {"fix": "luck"}}, "agent_reasoning"),
        ("2026-12-02", {"soho": PASS}, "soho, which is no task"),
        ("2026-12-01", {"soho-pumps": PASS}, "second round"),
        ("last week", {"soho-pumps": PASS}, "date"),
    ],
)
def test_a_malformed_round_is_refused(tmp_path, day, tasks, cause):
    write(tmp_path, "a.yaml", "2026-12-01", {"soho-pumps": PASS})
    write(tmp_path, "b.yaml", day, tasks)
    called = oms("bench", "reviews", tmp_path, "--tasks", TASKS)
    assert called.code == 2 and "b.yaml" in called.stderr and cause in called.stderr

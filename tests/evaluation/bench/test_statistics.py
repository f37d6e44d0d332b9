import itertools
import random
from fractions import Fraction

import pytest

from oms_checks.evaluation.bench import statistics
from oms_checks.evaluation.bench.costs import Prices, dominates
from oms_checks.evaluation.bench.runs import Usage
from tests.support import MARKUP, oms

PASSES = {"plain": (5, 3, 0, 2, 4, 1), "oms": (5, 5, 2, 4, 3, 4)}
ROWS = [
    (f"1.{task}{'0' * (task > 3)}", arm, trial < passes)
    for arm, counts in reversed(PASSES.items())
    for task, passes in zip((1, 2, 3, 10, 20, 30), counts, strict=True)
    for trial in range(5)
]


def near(*figures):
    return pytest.approx(list(figures), abs=0.00005)


@pytest.mark.parametrize(
    ("head", "separator", "words", "encoding"),
    [
        ("task,arm,passed\n", ",", ("false", "true"), "utf-8"),
        ("Trials of May;;\r\n\r\n Task ;ARM;Passed\r\n", ";", ("0", "1"), "utf-8-sig"),
        ("task\tarm\tpassed\n", "\t", ("FAIL", "Pass"), "utf-16"),
    ],
)
def test_the_worked_example_to_four_decimals(tmp_path, head, separator, words, encoding):
    lines = (separator.join([task, arm, words[passed]]) + "\n" for task, arm, passed in ROWS)
    (path := tmp_path / "trials.csv").write_text(head + "".join(lines), encoding)
    report = oms("bench", "report", path, "--json").json
    found = {
        name: [x["rate"], x["se"], x["effective_size"], *x["interval"], x["pass_k"]["3"]]
        for name, x in report["arms"].items()
    }
    assert found["plain"] == near(0.5, 0.152753, 10.7143, 0.1912, 0.8088, 0.25)
    assert found["oms"] == near(0.7667, 0.095452, 19.6341, 0.4769, 0.9221, 0.4833)
    [x] = report["comparisons"]
    assert [x["effect"], x["se"], *x["interval"]] == near(0.2667, 0.122927, -0.0493, 0.5827)
    assert (x["sign_flip_p"], x["conclusion"]) == (0.125, "inconclusive")
    assert "Provenance unknown" in oms("bench", "report", path).stdout


@pytest.mark.parametrize("tasks", [4, 6, 13])
def test_the_interval_covers_the_true_rate(tasks):
    draw, covered = random.Random(tasks), 0
    for _ in range(3000):
        chances = [draw.betavariate(0.5, 0.5) for _ in range(tasks)]
        counts = [(sum(draw.random() < chance for _ in range(5)), 5) for chance in chances]
        low, high = statistics.rate(counts)["interval"]
        covered += low <= 0.5 <= high
    assert covered / 3000 >= 0.93


def test_the_sign_flip_test_equals_counting_every_flip(monkeypatch):
    draw = random.Random(1)
    for _ in range(20):
        changes = [Fraction(draw.randint(-3, 4), draw.randint(3, 5)) for _ in range(8)]
        sums = [abs(sum(flip)) for flip in itertools.product(*((x, -x) for x in changes))]
        share = sum(total >= abs(sum(changes)) for total in sums) / 256
        assert statistics.sign_flip(changes) == (share, True)
    monkeypatch.setattr(statistics, "_MOST_SUMS", 2)
    assert statistics.sign_flip(changes) == (pytest.approx(share, abs=0.01), False)


def test_no_interval_is_made_up():
    assert statistics.rate([(3, 5)])["interval"] is None
    assert statistics.rate([(5, 5)] * 4)["effective_size"] == 4
    tasks = "abcdef"
    steady = statistics.effect(dict.fromkeys(tasks, (0, 2)), dict.fromkeys(tasks, (2, 2)))
    assert (steady["interval"], steady["sign_flip_p"], steady["conclusion"]) == (
        None,
        2 / 64,
        "better",
    )


def test_unpaired_and_blank_trials_are_listed_and_text_stays_text(tmp_path):
    rows = f"task,arm,passed\n{MARKUP},A,1\n{MARKUP},B,0\nalone,A,1\nalone,B,\n"
    (path := tmp_path / "trials.csv").write_text(rows)
    report = oms(
        "bench", "report", path, "--json", "--control", "B", "--html", tmp_path / "a.html"
    ).json
    assert (report["unpaired_tasks"], report["comparisons"][0]["effect"]) == (["alone"], 1)
    assert [item["run"] for item in report["excluded"]] == ["line 5"]
    page = (tmp_path / "a.html").read_text()
    assert "<img" not in page and "unknown cost is not zero" in page


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header"),
        ("task,arm\na,b\n", "column passed"),
        ("task,arm,passed\n", "no outcome"),
        ('task,arm,passed,note\na,b,1,"open\na,c,1,\n', "line 3"),
        ("task,arm,passed\na,oms,1\nb,OMS,1\n", "letter case"),
        ("task,arm,passed\na,b,1\na,b,0.5\n", "line 3"),
        ("task,arm,passed\na,b,1\n,b,1\n", "line 3"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, cause):
    (path := tmp_path / "trials.csv").write_text(content)
    called = oms("bench", "report", path)
    assert called.code == 2 and cause in called.stderr


def test_costs():
    rates = {"input": 2, "cached_input": 0.2, "cache_write_input": 2.5, "output": 12}
    prices = Prices(date="2026-08-30", per_million_usd={"m": rates})
    usage = Usage(
        input_tokens=10**6,
        cached_input_tokens=500_000,
        cache_write_input_tokens=100_000,
        output_tokens=1000,
    )
    assert prices.cost(usage, "m") == pytest.approx((0.8 + 0.1 + 0.25 + 0.012,) * 2)
    assert prices.cost(Usage(total_tokens=10**6), "m") == (0.2, 12)
    assert [prices.cost(usage, "other"), prices.cost(None, "m"), prices.cost(Usage(), "m")] == [
        None
    ] * 3
    assert dominates(0.8, (1, 1), 0.5, (1, 1)) and dominates(0.5, (1, 2), 0.5, (3, 3))
    assert not dominates(0.8, (1, 3), 0.5, (2, 4)) and not dominates(0.5, (1, 1), 0.5, (1, 1))

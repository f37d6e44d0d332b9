import json

import pytest

from tests.support import PASSED, Sample

EXPECTED = ["tippecanoe", "--layer", "roads", "--feature-filter", '{"*": ["has", "a"]}', "in.fgb"]
INVALID, MISMATCH = ("failed", "tiler_command_invalid"), ("failed", "tiler_command_mismatch")


def check(folder, text, expected=EXPECTED):
    (folder / "plan.json").write_text(text)
    args = {"path": "plan.json", "field": "tiles.command", "expected": expected}
    return Sample(folder).check("tiling.command_matches", **args)


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        (["tippecanoe", "in.fgb", '--feature-filter={"*":["has","a"]}', "--layer=roads"], PASSED),
        (["manby", *EXPECTED[1:]], MISMATCH),
        ([*EXPECTED, "--drop-densest-as-needed"], MISMATCH),
        ([*EXPECTED, "&&", "tippecanoe"], MISMATCH),
        ([*EXPECTED, "--layer", "other"], INVALID),
        ([*EXPECTED, "--verbatim"], INVALID),
        ([*EXPECTED, "--output"], INVALID),
        (" ".join(EXPECTED), INVALID),
    ],
)
def test_a_command_is_compared_by_what_it_means(tmp_path, command, verdict):
    assert check(tmp_path, json.dumps({"tiles": {"command": command}})) == verdict


def test_a_broken_plan_fails_and_a_broken_expectation_proves_nothing(tmp_path):
    assert check(tmp_path, "{") == ("failed", "json_invalid")
    assert check(tmp_path, "{}", ["make"]) == ("not_testable", "check_error")

import json

import pytest
import yaml

from tests.helpers.relations import CRS, ORDER, REACH, REPEATS, SCALE
from tests.support import EXAMPLES, oms, tree


def suggested(root):
    return oms("suggest", root, "--json").json["suggestions"]


def test_what_it_proposes_holds_once_a_person_has_filled_it_in(project):
    before = tree(project.root)
    proposed = yaml.safe_load(oms("suggest", project.root).stdout)["validation"]
    assert tree(project.root) == before
    assert {item["relation"] for item in proposed["metamorphic"]} == {ORDER, REACH, CRS, SCALE}

    project.set({"validation.metamorphic": proposed["metamorphic"]})
    assert project.verify().verdict("metamorphic.declarations_valid")[0] == "failed"
    filled = json.loads(json.dumps(proposed["metamorphic"]).replace("TODO: ", ""))
    report = project.set({"validation.metamorphic": filled}).verify("--metamorphic")
    assert not [finding for finding in report.findings if finding[1] == "failed"]
    assert report["counts_by_kind"]["metamorphic"]["passed"] >= 4
    assert {item["section"] for item in suggested(project.root)} == {"expectations"}


def test_repeats_are_proposed_only_where_a_step_drops_them(project):
    project.set({"processing.steps.2.operation": "drop_duplicates"})
    assert REPEATS in [item["entry"].get("relation") for item in suggested(project.root)]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_it_gives_reasons_but_no_value_and_no_verification(example):
    found = suggested(example)
    assert all(item["reason"] and item["counterexample"] for item in found)
    claims = [item["entry"] for item in found if item["section"] == "expectations"]
    assert {(c["args"]["equals"], c["attestation"]["status"]) for c in claims} == {
        ("TODO", "unverified")
    }


def test_a_project_without_outputs_gets_none(project):
    for key in ("result", "roads_shown"):
        project.output(key).unlink()
    assert "Nothing to suggest" in oms("suggest", project.root).stdout

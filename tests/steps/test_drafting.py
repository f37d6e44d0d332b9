"""`oms steps` and `oms steps draft`."""

import shutil

import pandas as pd
import pytest
import yaml

from oms_checks.steps.drafting.sentences import _NAME
from oms_checks.steps.operations import OPERATIONS
from tests.steps.test_explanation import COUNTS, CUT, FAR, NEAR, REGIONS, SOURCES, H, Z, edited
from tests.steps.unexplained import adopted, examined
from tests.support import EXAMPLES, Sample, oms, tree, write_layer

RESULTS = {
    "chosen": NEAR[NEAR.use == "farm"].rename(columns={"people": "persons"}),
    "counted": Z.assign(n=COUNTS, km2=Z.area / 1e6, density=lambda x: x.n / x.km2),
    "cut": CUT.assign(area_ha=CUT.area / 1e4),
    "merged": REGIONS.assign(jobless=Z.groupby("region").jobless.sum().values),
}


def drafted(sample):
    done = oms("steps", "draft", sample.root, "--write")
    assert done.code == 0, done.stderr
    return done.stdout


def accept(sample):
    manifest = yaml.safe_load((sample.root / "project.yaml").read_text())
    for step in manifest["processing"]["steps"]:
        step.pop("drafted", None)
    sample.write("project.yaml", yaml.safe_dump(manifest))
    return sample.verify("--only", "differential")


def alarms(report):
    return [check["message"] for check in report["checks"] if check["status"] != "passed"]


@pytest.mark.parametrize("name", RESULTS)
def test_a_draft_counts_only_once_its_mark_is_removed(tmp_path, name):
    sample = adopted(tmp_path, SOURCES, out=RESULTS[name])
    drafted(sample)
    findings, parts = examined(sample)
    assert (findings, parts["rows"]["basis"]) == ([], "explained")
    assert {part["basis"] for part in parts.values()} <= {"explained", "carried"}
    assert alarms(accept(sample)) == []


def test_a_draft_does_not_hide_the_mistake_that_it_repeats(tmp_path):
    sample = adopted(tmp_path, SOURCES, out=H.assign(dist_m=FAR / 0.3048))
    assert "Warning" in drafted(sample)
    assert [item["code"] for item in examined(sample)[0]] == ["unit_contradicted"]


def test_a_column_with_no_rule_is_custom_work_and_the_rest_is_checked(tmp_path):
    sample = adopted(tmp_path, SOURCES, out=H.assign(d=FAR, risk=FAR % 7))
    assert "not risk" in drafted(sample)
    [output] = accept(sample)["outputs_checked"]
    assert [x["name"] for x in output["parts"] if "agrees" not in x] == ["risk"]


def test_an_output_that_leaves_its_draft_only_warns(tmp_path):
    sample = adopted(tmp_path, SOURCES, out=H.assign(d=FAR))
    drafted(sample)
    write_layer(H.assign(d=edited(FAR, 3, 9000)), tmp_path / "data/derived/out.parquet")
    assert sample.verify("--only", "differential")["status"] == "warning"
    assert accept(sample)["status"] == "failed"


def test_writing_keeps_comments_and_steps_and_can_be_repeated(tmp_path):
    sample = adopted(tmp_path, SOURCES, out=H.assign(d=FAR))
    path = tmp_path / "project.yaml"
    text = path.read_text().replace("  - id: job\n", "  # ours\n  - id: job  # by hand\n")
    path.write_text(text.replace("outputs:", "# what we deliver\noutputs:"))
    before = tree(tmp_path)
    assert "operation: nearest" in oms("steps", "draft", tmp_path).stdout
    assert tree(tmp_path) == before
    drafted(sample)
    once = path.read_text()
    assert all(x in once for x in ("# ours\n  - id: job  # by hand\n", "# what we deliver"))
    drafted(sample)
    assert path.read_text() == once


def test_each_layer_of_a_file_is_drafted(tmp_path):
    sample = adopted(tmp_path, SOURCES, out=H.assign(d=FAR))
    for name in ("chosen", "cut"):
        RESULTS[name].to_file(tmp_path / "out.gpkg", layer=name, index=False)
    sample.set({"outputs.out.path": "out.gpkg", "outputs.out.format": "GeoPackage"})
    drafted(sample)
    assert alarms(accept(sample)) == []


def test_nothing_is_drafted_without_a_source_of_rows(tmp_path):
    sample = adopted(tmp_path, SOURCES, out=pd.DataFrame({"a": [0.13, 0.72, 0.41]}))
    before = tree(tmp_path)
    assert "Nothing to draft" in drafted(sample)
    assert tree(tmp_path) == before


def test_steps_are_listed_in_words_with_what_they_leave_unchecked(tmp_path):
    sample = adopted(tmp_path, SOURCES, out=H.assign(d=FAR))
    assert "Leaves unchecked: the rows and the column d" in oms("steps", tmp_path).stdout
    drafted(sample)
    said = " ".join(oms("steps", "list", tmp_path).stdout.split())
    assert "find the nearest feature of clinics, and write its distance to d" in said


def test_each_operation_has_a_sentence_about_its_own_settings():
    for kind in OPERATIONS:
        known = {*kind.model_fields, "first", "second", "third", "others"}
        assert set(_NAME.findall(vars(kind)["says"])) <= known, kind


@pytest.mark.integration
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_the_draft_of_an_example_replays_and_covers_its_columns(tmp_path, example):
    sample = Sample(shutil.copytree(example, tmp_path / "p"))
    manifest = yaml.safe_load((example / "project.yaml").read_text())
    step = {"id": "job", "operation": "custom", "inputs": [*manifest["sources"]], "output": "all"}
    sample.set({f"outputs.{key}.generated_by": "job" for key in manifest["outputs"]})
    sample.set({"processing.steps": [step]})
    assert examined(sample)[0] == []
    drafted(sample)
    assert alarms(accept(sample)) == []

import json
import shlex

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from oms_checks.metamorphic.shrinking import reduce_rows
from tests.helpers.relations import ORDER, REPEATS, tried, verdict
from tests.support import X, Y, layer, oms, read_layer, tree, write_layer

JOIN = """\
zones = read(run.root / "data/source/zones.parquet").reset_index(names="row")
hits = result.set_geometry(result.centroid).sjoin(zones).sort_values("row")
result["zone_id"] = hits.drop_duplicates("parcel_id")["zone_id"]
result["zone_id"] = result["zone_id"].fillna(0).astype(int)"""


@given(st.sets(st.integers(0, 9999), min_size=1, max_size=4))
def test_exactly_the_needed_rows_are_found_in_few_trials(needed):
    trials = []

    def breaks(rows):
        trials.append(len(rows))
        return needed <= set(rows.tolist())

    assert set(reduce_rows(np.arange(10_000), breaks).tolist()) == needed
    assert len(trials) <= 24 * len(needed)


@pytest.mark.integration
def test_a_join_over_ten_thousand_features_shrinks_to_the_two_that_tie(project, tmp_path):
    x, y = np.mgrid[:101, :99].reshape(2, -1) * 7 + np.array([[X + 0.5], [Y + 0.5]])
    boxes = [*shapely.box(x, y, x + 7, y + 7), shapely.box(X + 325, Y + 125, X + 335, Y + 135)]
    zones = layer(boxes, zone_id=range(1, 10_001)).sample(frac=1, random_state=1)
    write_layer(zones, project.root / "data/source/zones.parquet")
    project.add_code(JOIN, "after the analysis").run()
    before, source = tree(project.root), {"path": "data/source/zones.parquet"}

    check = tried(project, ORDER, "--shrink", "--shrink-dir", tmp_path / "found", source=source)
    saved = check["data"]["counterexample"]
    assert verdict(check) == ("failed", "permutation_changed_output")
    assert (saved["features"], saved["seed"], saved["finished"]) == (2, 7, True)
    reduced = read_layer(tmp_path / saved["files"][0])
    assert reduced.contains(shapely.Point(X + 330, Y + 130)).tolist() == [True, True]
    assert tree(project.root).keys() == before.keys()

    replay = shlex.split(saved["replay"])[1:]
    assert oms(*replay, "--json").json["code"] == "permutation_changed_output"
    project.replace('sort_values("row")', 'sort_values("zone_id")')
    assert oms(*replay).code == 0
    project.add_code("result = result.iloc[:0]", "after the analysis")
    assert oms(*replay).code == 2
    write_layer(zones.iloc[::-1], project.root / source["path"])
    assert "not the source that was shrunk" in oms(*replay).stderr


def test_when_time_runs_out_what_was_reached_is_saved(project, tmp_path):
    flags = ("--shrink", "--shrink-dir", tmp_path / "found", "--shrink-budget", 0.01)
    saved = tried(project, REPEATS, *flags)["data"]["counterexample"]
    assert (saved["features"], saved["finished"]) == (30, False)
    record = json.loads((tmp_path / saved["folder"] / "counterexample.json").read_bytes())
    assert (record["schema"], record["layers"][0]["rows"]) == (
        "oms-counterexample/v1",
        list(range(30)),
    )


def test_nothing_is_saved_among_the_sources(project):
    flags = ("--shrink", "--shrink-dir", project.root / "data/source", "--shrink-budget", 0.01)
    check = tried(project, REPEATS, *flags)
    assert (check["status"], list(check["data"]["counterexample"])) == ("failed", ["error"])


@pytest.mark.parametrize("content", [None, "{", '{"relation_id": "a", "seed": 1, "layers": []}'])
def test_replaying_something_else_is_a_clear_error(project, tmp_path, content):
    if content:
        (tmp_path / "counterexample.json").write_text(content)
    called = oms("replay", tmp_path, project.root)
    assert (called.code, called.stderr.count("\n")) == (2, 1)

"""Each relation holds for a sound pipeline, catches a real defect, and refuses an invalid use."""

import pytest
import shapely

from tests.helpers.relations import (
    AREA,
    CAREFUL,
    CRS,
    DECLARED,
    ORDER,
    PARTS,
    REACH,
    READ,
    REPEATS,
    SCALE,
    declare,
    relation,
    tried,
    verdict,
)
from tests.support import FORMATS, X, Y, layer, read_layer, tree, write_layer

ANALYSIS = "after the analysis"


@pytest.mark.parametrize("suffix", FORMATS)
def test_all_six_hold_in_every_format(project_in, suffix):
    project = project_in(suffix).replace(READ, CAREFUL).run()
    declare(project, *(relation(kind, suffix) for kind in DECLARED))
    before = tree(project.root)
    report = project.verify("--metamorphic", "--only", "metamorphic")
    assert report.findings == set()
    assert report["counts_by_kind"]["metamorphic"]["passed"] == 6
    assert tree(project.root) == before
    evidence = report.one(f"metamorphic.{REACH}")["evidence"]
    assert evidence["counts"] == {"result": {"baseline": 12, "variant": 20}}
    assert evidence["command"][-2:] == ["--reach-m", "500"]


DEFECTS = {
    ORDER: ('result = result.drop_duplicates("land_use")', "permutation_changed_output"),
    REPEATS: ("pass", "duplicates_changed_output"),
    REACH: ('result = result.nlargest(5, "dist_m")', "monotonicity_violated"),
    CRS: ("pass", "crs_changed_output"),
    PARTS: ('result["area_m2"] = result["area_m2"].sum() / 12', "additivity_violated"),
    SCALE: ('result["area_m2"] = result.length * 12.5', "scale_violated"),
}


@pytest.mark.parametrize("kind", DEFECTS)
def test_a_defect_breaks_it(project, kind):
    code, expected = DEFECTS[kind]
    if kind == CRS:  # it measures in whatever CRS the source comes in
        project.replace("parcels.area\n", "parcels.area\n    parcels = parcels.to_crs(3301)\n")
    check = tried(project.add_code(code, ANALYSIS).run(), kind)
    assert verdict(check) == ("failed", expected)
    assert all("parcel_id" in sample["reason"] for sample in check["data"]["samples"])
    assert check["data"]["samples"]


def test_a_round_trip_shows_an_exact_comparison(project):
    variant = {"crs": "EPSG:32635"}
    assert verdict(tried(project, CRS, variant=variant)) == ("passed", None)
    project.add_code('result = result[result.bounds["minx"] % 100 == 0]', ANALYSIS).run()
    assert verdict(tried(project, CRS, variant=variant)) == ("failed", "crs_changed_output")


INVALID = [
    (ORDER, {"preconditions": {}}),
    (ORDER, {"preconditions": {"tie_break": "TODO"}}),
    (ORDER, {"source": {"path": "data/derived/result.parquet"}}),
    (ORDER, {"source": {"path": "data/source/../../pipeline.py"}}),
    (ORDER, {"parameter": "reach_m"}),
    (ORDER, {"outputs": ["absent"]}),
    (ORDER, {"tolerence": {}}),
    (REPEATS, {"preconditions": {"dedup_key": "parcel_id", "measure": "sum"}}),
    (REACH, {"variant": {"multiply": 0.5}}),
    (REACH, {"variant": {"multiply": 2, "add": 1}}),
    (REACH, {"parameter": "absent"}),
    (REACH, {"preconditions": {"predicate": "outside_buffer"}}),
    (CRS, {"preconditions": {}}),
    (CRS, {"tolerance": None}),
    (CRS, {"variant": {"crs": "banana"}}),
    (PARTS, {"measures": None}),
    (PARTS, {"variant": {"parts": 1}}),
    (SCALE, {"variant": {"scale": 1}}),
    (SCALE, {"preconditions": {"projection_model": "planar", "crs": "EPSG:4326"}}),
]


@pytest.mark.parametrize(("kind", "changes"), INVALID)
def test_an_invalid_declaration_fails_without_running(project, kind, changes):
    check = tried(project.replace(READ, "1 / 0"), kind, **changes)
    assert verdict(check) == ("failed", "metamorphic_declaration_invalid")
    assert check["evidence"]["class"] == "invalid"
    assert project.verify().verdict("metamorphic.declarations_valid") == verdict(check)


ROADS = {"path": "data/source/roads.parquet"}
SUMMING = {"operation": "aggregate", "expression": "area_m2 = sum(area_m2)"}
UNMET = [
    (ORDER, {"source": ROADS}, {}, "no two different rows"),
    (ORDER, {"key": "land_use"}, {}, "repeated or blank"),
    (ORDER, {"key": "absent"}, {}, "no column"),
    (ORDER, {"source": {"path": "data/source/absent.gpkg"}}, {}, "does not exist"),
    (ORDER, {"outputs": ["roads_shown"], "key": "road_id"}, {}, "no declared step leads"),
    (REPEATS, {"preconditions": {"dedup_key": "land_use"}}, {}, "already repeated"),
    (REPEATS, {}, {f"processing.steps.2.{k}": v for k, v in SUMMING.items()}, "counts or sums"),
    (REACH, {}, {"processing.steps.4.operation": "exclude_near"}, "excludes what is near"),
    (REACH, {}, {"processing.analysis_crs": "EPSG:4326"}, "in degrees"),
    (
        REACH,
        {"variant": {"add": 0.2}},
        {"runtime.implementation.parameters.0.type": "integer"},
        "still 250",
    ),
    (CRS, {"variant": {"crs": "EPSG:3301"}}, {}, "already in"),
    (CRS, {"variant": {"crs": "EPSG:27700"}}, {}, "outside the area for which"),
    (CRS, {"preconditions": {"validity_area": AREA | {"bbox": [0, 0, 1, 1]}}}, {}, "validity area"),
    (PARTS, {"source": ROADS}, {}, "too few"),
    (PARTS, {"measures": {"additive": ["land_use"]}}, {}, "not numbers"),
    (SCALE, {"source": {"path": "data/source/parcels.parquet"}}, {}, "not listed"),
    (SCALE, {}, {"processing.steps.2.operation": "buffer"}, "would not be scaled"),
    (
        SCALE,
        {"preconditions": {"projection_model": "geodesic", "crs": "EPSG:3857"}},
        {},
        "distortion",
    ),
]


@pytest.mark.parametrize(("kind", "changes", "manifest", "reason"), UNMET)
def test_a_refuted_precondition_is_not_testable(project, kind, changes, manifest, reason):
    check = tried(project.set(manifest).replace(READ, "1 / 0"), kind, **changes)
    assert verdict(check) == ("not_testable", "precondition_unmet")
    assert reason in check["message"]


def test_an_empty_baseline_shows_nothing(project):
    project.change_output(lambda frame: frame.iloc[:0])
    assert verdict(tried(project, ORDER)) == ("not_testable", "precondition_unmet")


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_one_tie_is_found_whatever_the_seed(project, seed):
    project.add_code(
        'result["first"] = parcels.query("parcel_id < 3")["parcel_id"].iloc[0]', ANALYSIS
    )
    assert verdict(tried(project.run(), ORDER, seed=seed))[0] == "failed"


def test_tolerances_are_as_declared(project):
    project.add_code('result["dist_m"] += parcels["parcel_id"].iloc[0] * 1e-5', ANALYSIS).run()
    for tolerance, status in [
        ({"round_numbers": 3}, "passed"),
        ({"round_numbers": 6}, "failed"),
        ({"ignored_fields": ["dist_m"]}, "passed"),
    ]:
        assert verdict(tried(project, ORDER, tolerance=tolerance))[0] == status


def test_a_table_is_a_source_and_an_output(project):
    project.write("data/source/rents.csv", "parcel_id;rent\n4;1,5\n5;2,25\n6;4,0\n10;8,0\n")
    project.declare_output("data/derived/rent.csv", kind="table").add_code(
        "import pandas as pd\n"
        'rents = pd.read_csv(run.root / "data/source/rents.csv", sep=";", decimal=",")\n'
        'total = result.merge(rents).groupby("land_use")["rent"].sum()\n'
        'total.to_csv(run.output("rent_csv"))'
    )
    fields = {"outputs": ["rent_csv"], "key": "land_use", "measures": {"additive": ["rent"]}}
    fields["source"] = {"path": "data/source/rents.csv"}
    assert verdict(tried(project.run(), PARTS, **fields)) == ("passed", None)
    project.replace('["rent"].sum()', '["rent"].mean()').run()
    check = tried(project, PARTS, variant={"parts": 4}, **fields)
    assert verdict(check) == ("failed", "additivity_violated")


def test_rows_with_one_key_stay_in_one_part(project):
    parcels = read_layer(project.source())
    write_layer(parcels.iloc[[*range(30), *range(30)]], project.source())
    project.pin().replace(READ, CAREFUL).run()
    assert verdict(tried(project, PARTS)) == ("passed", None)


def test_a_measure_too_small_to_show_its_scale_is_not_a_pass(project):
    write_layer(layer([shapely.box(X, Y, X + 600, Y + 600)], road_id=[1]), project.source("roads"))
    check = tried(project.pin().run(), SCALE)  # every distance is 0
    assert verdict(check) == ("not_testable", "variant_had_no_effect")


@pytest.mark.parametrize(
    ("code", "key"),
    [
        ('result["a"] = (result.area / result.area.sum()).round(1)', "parcel_id"),
        (
            'result = result.assign(a=result.area / 7).dissolve("land_use", "sum")\n'
            "result = result.round().reset_index()",
            "land_use",
        ),
    ],
)
def test_coarse_rounding_neither_hides_a_fault_nor_makes_one(project, code, key):
    measures = {"additive": ["a"], "per": "total"}
    project.add_code(code, ANALYSIS).run()
    split = {"seed": 1, "variant": {"parts": 3}} if key == "land_use" else {}
    check = tried(project, PARTS, key=key, measures=measures, **split)
    assert verdict(check) == ("not_testable", "precondition_unmet")

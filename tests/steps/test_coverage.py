"""What is checked and what is not, around steps that we cannot follow or run."""

import pandas as pd
import pytest
import shapely
from pyproj import Transformer

from oms_checks.core import limits
from tests.helpers.mini import bases, strict, study, verdicts
from tests.steps.test_differential import parcels, points, squares
from tests.support import X, Y, layer, write_layer

AREA = {"operation": "area", "output_field": "area_m2"}
MODEL = {"operation": "model"}


def measured():
    return parcels().assign(area_m2=parcels().area)


def codes(sample):
    return [(check["status"], check["code"]) for check in verdicts(sample)]


def made(root, steps, result, **more):
    return strict(study(root, {"p": parcels(), **more}, steps, result))


def test_a_column_that_no_step_writes_keeps_the_report_from_passing(project):
    assert project.verify()["status"] == "passed"
    project.change_output(lambda frame: frame.assign(risk=frame.area % 7))
    report = project.verify()
    check = report.one("differential.output_covered", "result")
    assert (report["status"], check["code"]) == ("warning", "output_unchecked")
    assert "risk" in check["message"] and "operation: calculate" in check["fix"]


def test_an_attested_figure_covers_the_column_that_it_names(project):
    project.change_output(lambda frame: frame.assign(risk=2))
    assert bases(project)["risk"] == "unchecked"
    assert (
        bases(project.attest("geodata.field_sum", field="risk", equals=24.0))["risk"] == "attested"
    )
    assert (
        bases(project.attest("geodata.field_sum", field="risk", equals=9.0))["risk"] == "unchecked"
    )


def test_a_renamed_column_is_carried_and_a_row_id_is_no_part(tmp_path):
    result = measured().rename(columns={"use": "cover"}).assign(index_right=3)
    assert bases(made(tmp_path, [AREA], result)) == {
        **dict.fromkeys(["rows", "geometry", "id", "cover", "people"], "carried"),
        "area_m2": "replayed",
    }


def test_a_disagreement_fails_only_under_the_language(tmp_path):
    sample = study(tmp_path, {"p": parcels()}, [AREA], measured().assign(area_m2=1.5))
    assert codes(sample) == [("warning", "measure_disagrees")]
    assert codes(strict(sample)) == [("failed", "measure_disagrees")]


def test_a_finding_names_the_step_the_column_the_rows_and_their_values(tmp_path):
    result = measured()
    result.loc[[3, 7], ["area_m2"]] = 1.0
    [finding] = verdicts(made(tmp_path, [AREA], result))
    data, [first, _] = finding["data"], finding["data"]["samples"]
    assert (data["step"], data["columns"], data["rows"]) == ("s0", ["area_m2"], 2)
    assert (first["key"], first["expected"], first["delivered"]) == (
        {"id": 3},
        {"area_m2": 5000},
        {"area_m2": 1},
    )


def test_one_fault_gives_one_finding_at_the_earliest_step(tmp_path):
    steps = [AREA, {"operation": "calculate", "expression": "density = people / area_m2"}]
    wrong = measured().assign(area_m2=lambda f: f.area / 1e4, density=lambda f: 7e4 / f.area)
    found = verdicts(made(tmp_path, steps, wrong))
    assert [check["code"] for check in found] == ["measure_disagrees", "earlier_step_differs"]
    assert found[0]["data"]["cause"] == "in step s0, it is in ha, not m2"


def test_a_measure_taken_before_a_clip(tmp_path):
    town = layer([shapely.box(X, Y, X + 2000, Y + 50)])
    steps = [{"operation": "clip", "target": "town"}, AREA]
    [finding] = verdicts(made(tmp_path, steps, measured().clip(town), town=town))
    assert finding["data"]["cause"] == "in step s1, it was done before step s0"


def test_an_unknown_step_costs_only_what_it_touches(tmp_path):
    steps = [AREA, MODEL, {"operation": "calculate", "expression": "rate = risk / people"}]
    right = measured().assign(risk=range(20, 30), use="changed", rate=lambda f: f.risk / 7)[:8]
    sample = made(tmp_path, steps, right)
    assert codes(sample) == [("not_testable", "output_unchecked")]
    assert {name: x for name, x in bases(sample).items() if x in ("unchecked", "explained")} == {
        "rows": "unchecked",
        "use": "unchecked",
        "risk": "explained",
    }
    assert "step s1" in verdicts(sample)[0]["message"]
    assert ("warning", "measure_disagrees") in codes(
        made(tmp_path, steps, right.assign(area_m2=3.5))
    )
    assert ("failed", "value_disagrees") in codes(made(tmp_path, steps, right.assign(rate=3.5)))


def test_custom_work_is_held_to_what_it_leaves_alone(tmp_path):
    steps = [{"operation": "custom", "writes": ["risk"], "keeps_rows": True, "seed": 1}, AREA]
    right = measured().assign(risk=1)
    assert [
        n for n, basis in bases(made(tmp_path, steps, right)).items() if basis == "unchecked"
    ] == ["risk"]
    assert ("failed", "features_missing") in codes(made(tmp_path, steps, right[1:]))
    assert ("failed", "attribute_changed") in codes(made(tmp_path, steps, right.assign(people=1)))


def test_replay_resumes_from_a_saved_file_and_still_does_not_pass(tmp_path):
    write_layer(parcels().assign(risk=range(10)), tmp_path / "data/derived/risk.parquet")
    steps = [MODEL | {"saved_as": "data/derived/risk.parquet"}]
    steps += [{"operation": "aggregate", "by": "use", "expression": "risk = sum(risk)"}]

    def totals(*risks):
        table = pd.DataFrame({"use": ["farm", "forest"], "risk": risks})
        return strict(study(tmp_path, {"p": parcels()}, steps, table, suffix="csv"))

    assert bases(totals(20, 25)) == {"rows": "explained", "use": "explained", "risk": "replayed"}
    assert codes(totals(25, 20))[0] == ("failed", "total_not_conserved")


def test_an_unknown_setting_withholds_the_verdict(tmp_path):
    sample = made(tmp_path, [AREA | {"holes": "fill"}], measured().assign(area_m2=1.5))
    assert codes(sample) == [("not_testable", "output_unchecked")]
    assert bases(made(tmp_path, [AREA | {"holes": "fill"}], measured()))["area_m2"] == "explained"
    assert codes(made(tmp_path, [AREA | {"note": "with holes"}], measured())) == []


def test_an_unreadable_formula_costs_only_its_column(tmp_path):
    steps = [{"operation": "calculate", "expression": "risk = model(use)"}, AREA]
    found = bases(made(tmp_path, steps, measured().assign(risk=1)))
    assert [name for name, basis in found.items() if basis == "unchecked"] == ["risk"]


@pytest.mark.parametrize(
    ("step", "status", "code", "said"),
    [
        (AREA | {"operation": "calculate_aera"}, "warning", "step_misspelt", "'calculate_area'"),
        ({"operation": "buffer", "distnace_m": 5}, "warning", "step_misspelt", "'distance_m'"),
        ({"operation": "filter", "expression": "peple > 1"}, "warning", "step_invalid", "'people'"),
        (
            {"operation": "calculate", "expression": "a = use * 2"},
            "warning",
            "step_invalid",
            "farm",
        ),
        (
            {"operation": "sql", "query": 'SELECT * FROM "data/source/p.parquet"'},
            "warning",
            "step_invalid",
            "not one of its inputs",
        ),
        ({"operation": "grid", "cell_size_m": 0.001}, "not_testable", "resource_limit", "rows"),
    ],
)
def test_a_bad_step_gives_one_finding_with_its_line(tmp_path, step, status, code, said):
    sample = made(tmp_path, [step], parcels())
    found = verdicts(sample)
    [finding] = [x for x in found if x["code"] not in ("output_unchecked", "nothing_to_recompute")]
    assert (finding["status"], finding["code"]) == (status, code) and said in finding["message"]
    assert finding["where"][0]["line"] and finding["where"][0]["key"].startswith("processing.steps")


def test_a_query_without_end_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SQL_STEP_SECONDS", 0.2)
    tables = ", ".join(f"p t{n}" for n in range(14))
    query = f"SELECT sum({' * '.join(f't{n}.id' for n in range(14))} % 7) AS n FROM {tables}"
    sample = made(tmp_path, [{"operation": "sql", "query": query}], parcels())
    assert ("not_testable", "resource_limit") in codes(sample)


def test_a_cycle_is_the_graphs_one_finding(tmp_path):
    sample = made(tmp_path, [AREA | {"input": "t1"}, {"operation": "export"}], measured())
    assert codes(sample) == [("not_testable", "output_unchecked")]
    check = sample.verify().one("project.graph_resolves")
    assert check["code"] == "graph_unresolved" and len(check["where"]) == 1
    assert "the steps form a cycle" in check["message"]


def test_rows_that_a_join_loses_or_repeats_must_be_declared(tmp_path):
    sales = pd.DataFrame({"id": [1, 1, 2, *range(3, 9)], "paid": range(9)})
    join = {"operation": "join", "target": "sales", "on": "id"}
    result = parcels().merge(sales)
    [finding] = verdicts(made(tmp_path, [join | {"how": "inner"}], result, sales=sales))
    assert (finding["status"], finding["code"]) == ("warning", "rows_multiplied")
    [finding] = verdicts(
        made(tmp_path, [join | {"cardinality": "one_to_many"}], result, sales=sales)
    )
    assert (finding["status"], finding["code"]) == ("warning", "features_missing")
    join |= {"how": "inner", "cardinality": "one_to_many"}
    assert codes(made(tmp_path, [join], result, sales=sales)) == []


@pytest.mark.parametrize("zone", ["west", "east"])
def test_a_tie_may_go_either_way_but_only_to_a_tied_feature(tmp_path, zone):
    sites = layer(
        shapely.points([(X + 50, Y), (X + 150, Y), (X, Y + 900)]), zone=["west", "east", "far"]
    )
    steps = [{"operation": "nearest", "target": "sites"}]

    def assigned(middle):
        result = points().assign(zone=["west", "west", middle, "east", "east"])
        return strict(study(tmp_path, {"points": points(), "sites": sites}, steps, result))

    assert codes(assigned(zone)) == []
    assert codes(assigned("far")) == [("failed", "join_disagrees")]


def test_the_usual_reading_that_matched_is_reported(tmp_path):
    result = points().set_geometry(points().buffer(50, 5))
    sample = study(tmp_path, {"p": points()}, [{"operation": "buffer", "distance_m": 50}], result)
    check = strict(sample).verify().one("differential.buffer_width")
    assert check["status"] == "passed" and "5 segments" in check["data"]["readings"][0]


def test_rows_that_are_mostly_on_a_threshold_are_not_called_checked(tmp_path):
    steps = [AREA, {"operation": "filter", "expression": "area_m2 >= 10000"}]
    result = squares().assign(area_m2=1e4)[:1]
    assert bases(strict(study(tmp_path, {"p": squares()}, steps, result)))["rows"] == "unchecked"


def test_the_aoi_excuses_no_row_of_a_second_input(tmp_path):
    roads = layer(shapely.points([(X, Y + 3000), (X, Y + 9000)]))
    steps = [{"operation": "nearest", "target": "roads", "output_field": "far_m"}]
    aoi = {"project.aoi": {"bbox": [X, Y, X + 500, Y + 100], "crs": "EPSG:3301"}}
    right = parcels().assign(far_m=parcels().distance(roads.geometry[0]))
    assert codes(made(tmp_path, steps, right[:3], roads=roads).set(aoi)) == []
    feet = right.assign(far_m=right.far_m / 0.3048)
    assert codes(made(tmp_path, steps, feet, roads=roads).set(aoi)) == [
        ("failed", "distance_disagrees")
    ]


def test_a_datum_shift_bound_to_a_crs_is_applied(tmp_path):
    plain = "+proj=longlat +ellps=intl"
    source = layer([shapely.Point(25, 58)], crs=f"{plain} +towgs84=-87,-98,-121", id=[1])
    steps = [{"operation": "reproject", "crs": "EPSG:3301"}]
    assert codes(strict(study(tmp_path, {"p": source}, steps, source.to_crs(3301)))) == []
    unshifted = shapely.Point(Transformer.from_crs(4180, 3301, always_xy=True).transform(25, 58))
    sample = study(tmp_path, {"p": source}, steps, layer([unshifted], id=[1]))
    assert codes(strict(sample)) == [("failed", "geometry_changed")]


def test_a_declared_order_and_a_declared_column(tmp_path):
    steps = [AREA, {"operation": "sort", "by": "area_m2", "order": "descending"}]
    assert codes(made(tmp_path, steps, measured()[::-1])) == []
    assert codes(made(tmp_path, steps, measured())) == [("failed", "order_disagrees")]
    assert ("failed", "column_missing") in codes(made(tmp_path, [AREA], parcels().assign(size=0.5)))


@pytest.mark.integration
def test_a_layer_too_large_to_stay_decoded(tmp_path):
    size = 2 * limits.BATCH_ROWS + 10
    source = layer(shapely.box(range(X, X + size), Y, range(X + 1, X + size + 1), Y + 2))
    result = source.assign(area_m2=2.0)[::-1]
    assert codes(strict(study(tmp_path, {"p": source}, [AREA], result))) == []
    result.iloc[5, 0] = shapely.box(X, Y + 7, X + 1, Y + 9)
    [finding] = verdicts(strict(study(tmp_path, {"p": source}, [AREA], result)))
    assert (finding["code"], finding["data"]["samples"][0]["row"]) == ("geometry_changed", 5)

"""Each test has a correct analysis, which must agree, and then a mistake in it."""

import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import CRS

from oms_checks.steps.replay.shapes import ShapeStore
from oms_checks.steps.replay.table import Geometry, Trail
from tests.helpers.mini import agreed, found, strict, study, verdicts
from tests.support import BOW_TIE, X, Y, layer

NEW_YORK = shapely.Point(1_000_000, 200_000)  # in EPSG:2263, which is in US survey feet


def parcels():
    boxes = [shapely.box(X + 200 * n, Y, X + 200 * n + 20 + 10 * n, Y + 100) for n in range(10)]
    return layer(boxes, id=range(10), use=["farm", "forest"] * 5, people=[7] * 10)


def squares(overlap=0):
    boxes = [
        shapely.box(X, Y, X + 100 + overlap, Y + 100),
        shapely.box(X + 100, Y, X + 200, Y + 100),
    ]
    return layer(boxes, zone=["west", "east"])


def points():
    """Two in each square, and one on their border."""
    return layer(shapely.points([(X + x, Y + 50) for x in (10, 20, 100, 150, 160)]), id=range(5))


@pytest.mark.parametrize("operation", ["calculate_area", "ST_Area", "Compute area", "area"])
@pytest.mark.parametrize(
    ("field", "unit"), [("area_m2", 1), ("area_km2", 1e6), ("ha", 1e4), ("size_sqft", 0.09290304)]
)
def test_area(tmp_path, operation, field, unit):
    steps, source = [{"operation": operation, "output_field": field}], parcels()
    right = source.assign(**{field: (source.area / unit).round(5)})
    assert "measured_field" in agreed(
        study(tmp_path, {"p": source}, steps, right.to_crs(4326), suffix="geojson")
    )
    wrong = source.assign(**{field: source.to_crs(3857).area / unit})
    assert (
        "3.5" in found(study(tmp_path, {"p": source}, steps, wrong))["measure_disagrees"]["message"]
    )


def test_a_size_on_the_ellipsoid_agrees_too(tmp_path):
    source = layer([shapely.box(10, 50, 14, 54)], crs=4326, id=[1])
    area, perimeter = source.crs.get_geod().geometry_area_perimeter(source.geometry[0])
    steps = [
        {"operation": "geodesic_area", "output_field": "area_m2"},
        {"operation": "geodesic_length", "output_field": "len_km"},
    ]
    result = source.assign(area_m2=area, len_km=perimeter / 1000)
    assert "measured_field" in agreed(
        study(tmp_path, {"p": source}, steps, result, crs="EPSG:4326")
    )
    feet = found(
        study(tmp_path, {"p": source}, steps, result.assign(len_km=perimeter), crs="EPSG:4326")
    )
    assert "factor of 1,000" in feet["measure_disagrees"]["message"]


@pytest.mark.parametrize("operation", ["buffer", "st_buffer", "native:buffer", "buffer_site"])
def test_a_buffer_made_in_feet(tmp_path, operation):
    source = layer([NEW_YORK, shapely.Point(1_000_400, 200_000)], crs=2263, id=[1, 2])
    steps = [{"operation": operation, "distance_m": 500}]

    def made(width):
        return study(
            tmp_path,
            {"site": source},
            steps,
            source.set_geometry(source.buffer(width)),
            crs="EPSG:2263",
        )

    assert "buffer_width" in agreed(made(500 / 0.3048006))
    finding = found(made(500))["buffer_width_disagrees"]
    assert (
        finding["data"]["width_m"] == pytest.approx(152.4, abs=0.01)
        and "152.4 m" in finding["message"]
    )


def test_distances_limits_and_missing_features(tmp_path):
    source = parcels()
    roads = layer(
        [
            shapely.LineString([(X - 50, Y), (X - 50, Y + 100)]),
            shapely.LineString([(X, Y), (X + 2000, Y)]),
        ],
        kind=["main", "track"],
    )
    steps = [
        {"operation": "filter", "input": "roads", "expression": "kind = 'main'", "output": "main"},
        {"operation": "native:extractbyexpression", "input": "p", "expression": "use = 'farm'"},
        {"operation": "ST_DWithin", "target": "main", "distance_km": 1, "output_field": "dist_m"},
    ]
    measured = source.assign(dist_m=source.distance(roads.geometry[0]))
    right = measured.query("use == 'farm' and dist_m <= 1000")

    def made(result):
        return study(tmp_path, {"p": source, "roads": roads}, steps, result)

    assert agreed(made(right)) == {"distance", "filter_holds", "carried_values", "rows_and_totals"}
    missing = found(made(right.drop(index=2)))["features_missing"]
    assert [(s["file"], s["reason"]) for s in missing["data"]["samples"]] == [
        ("data/source/p.parquet", "id 2: it is missing")
    ]
    assert set(found(made(measured.query("use == 'farm'")))) == {"distance_limit_exceeded"}
    assert set(found(made(measured.query("dist_m <= 1000")))) == {"filter_violated"}
    assert set(found(made(measured.query("dist_m <= 1000").drop(columns="use")))) == {
        "features_unexpected"
    }
    assert set(found(made(right.drop(columns="id").iloc[1:]))) == {"features_missing"}
    centred = right.assign(dist_m=right.centroid.distance(roads.geometry[0]))
    assert "centroid" in found(made(centred))["distance_disagrees"]["message"]


def test_selecting_by_a_buffer(tmp_path):
    source, site = parcels(), layer([shapely.Point(X, Y)])
    steps = [
        {"operation": "buffer", "input": "site", "distance": "500 m", "output": "ring"},
        {"operation": "select_by_location", "input": "p", "target": "ring"},
    ]
    assert "rows_and_totals" in agreed(
        study(tmp_path, {"p": source, "site": site}, steps, source.iloc[:3])
    )
    assert "features_missing" in found(
        study(tmp_path, {"p": source, "site": site}, steps, source.iloc[:2])
    )


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda f: f.assign(use=f["use"].to_numpy()[::-1]), "attribute_changed"),
        (lambda f: f.assign(people=f["people"] * 2), "attribute_changed"),
        (lambda f: f.set_geometry(f.translate(3, 0)), "geometry_changed"),
        (lambda f: f.set_geometry(f.geometry.to_numpy()[::-1], crs=f.crs), "geometry_changed"),
        (lambda f: f.assign(id=f["id"] + 1), "key_not_in_source"),
        (lambda f: f.iloc[[*range(10), 4]], "rows_multiplied"),
        (lambda f: f.drop(columns="id").assign(people=8), "attribute_changed"),
    ],
)
def test_carried_values(tmp_path, change, code):
    steps = [{"operation": "reproject"}]
    as_text = parcels().astype({"id": str}).to_crs(3035)
    assert "carried_values" in agreed(study(tmp_path, {"p": parcels()}, steps, as_text))
    assert code in found(study(tmp_path, {"p": parcels()}, steps, change(parcels())))


def test_a_layer_that_is_held_on_disk_is_judged_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr("oms_checks.steps.replay.loading._HELD_VALUES", 0)
    steps, right = [{"operation": "reproject"}], parcels().to_crs(3035)
    assert "carried_values" in agreed(study(tmp_path, {"p": parcels()}, steps, right))
    wrong = right.assign(people=right["people"] * 2)
    assert "attribute_changed" in found(study(tmp_path, {"p": parcels()}, steps, wrong))


def test_a_bow_tie_that_lost_half_its_area(tmp_path):
    source = layer([BOW_TIE], id=[1])
    result = source.set_geometry(source.buffer(0)).assign(area_m2=25.0)
    findings = found(
        study(tmp_path, {"p": source}, [{"operation": "area", "output_field": "area_m2"}], result)
    )
    assert findings["source_geometry_invalid"]["data"]["samples"][0]["at"] == [X + 5, Y + 5]
    assert (
        "area is 50% of the source's"
        in findings["geometry_changed"]["data"]["samples"][0]["reason"]
    )
    assert agreed(
        study(
            tmp_path,
            {"p": source},
            [{"operation": "make_valid"}],
            source.set_geometry(source.make_valid()),
        )
    )


@pytest.mark.parametrize(
    ("predicate", "how", "code"),
    [
        ("intersects", "inner", "rows_multiplied"),
        ("within", "inner", "features_missing"),
        ("within", "left", "join_disagrees"),
    ],
)
def test_a_point_on_a_border_in_a_join(tmp_path, predicate, how, code):
    sources = {"points": points(), "zones": squares()}
    steps = [{"operation": "sjoin", "target": "zones", "predicate": predicate, "how": how}]
    once = points().sjoin(squares()).drop_duplicates("id")
    assert "joined_values" in agreed(study(tmp_path, sources, steps, once))
    finding = found(study(tmp_path, sources, steps, points().sjoin(squares(), how, predicate)))[
        code
    ]
    assert finding["data"]["samples"][0]["at"] == [X + 100, Y + 50]


@pytest.mark.parametrize("operation", ["count", "aggregate"])
@pytest.mark.parametrize("counts", [[3, 3], [2, 2]])
def test_a_point_on_a_border_in_a_count(tmp_path, operation, counts):
    sources = {"points": points(), "zones": squares()}
    steps = {
        "count": [
            {
                "operation": "native:countpointsinpolygon",
                "input": "zones",
                "target": "points",
                "output_field": "n",
            }
        ],
        "aggregate": [
            {"operation": "spatial_join", "target": "zones"},
            {"operation": "group_by", "expression": "count(*) AS n"},
        ],
    }[operation]
    assert "totals_conserved" in agreed(study(tmp_path, sources, steps, squares().assign(n=[3, 2])))
    [finding] = found(study(tmp_path, sources, steps, squares().assign(n=counts))).values()
    assert finding["data"]["samples"][0]["at"] == [X + 100, Y + 50]


def test_counts_in_the_wrong_zones(tmp_path):
    steps = [{"operation": "count_points_in_polygons", "target": "zones", "output_field": "n"}]
    assert "count_disagrees" in found(
        study(tmp_path, {"points": points(), "zones": squares()}, steps, squares().assign(n=[4, 1]))
    )


def test_a_join_that_matches_little_or_wrongly(tmp_path):
    owners = layer(parcels().centroid, id=range(10), owner=list("abcdefghij"))
    sources, steps = (
        {"p": parcels(), "owners": owners},
        [{"operation": "left_join", "target": "owners", "on": "id"}],
    )
    right = parcels().assign(owner=owners["owner"])
    assert "joined_values" in agreed(study(tmp_path, sources, steps, right))
    finding = found(study(tmp_path, sources, steps, right.assign(owner=right["owner"][:2])))[
        "join_mostly_unmatched"
    ]
    assert finding["data"]["share"] == 0.8 and "80%" in finding["message"]
    reversed_ = right.assign(owner=right["owner"].to_numpy()[::-1])
    assert "join_disagrees" in found(study(tmp_path, sources, steps, reversed_))
    swapped = points().assign(zone=["east", "east", "east", "west", "west"])
    steps = [{"operation": "spatial_join", "target": "zones"}]
    assert "join_disagrees" in found(
        study(tmp_path, {"points": points(), "zones": squares()}, steps, swapped)
    )


def test_overlapping_zones_double_count(tmp_path):
    source = layer([shapely.box(X + 50, Y, X + 250, Y + 10)], id=[1])

    def made(zones, **settings):
        steps = [{"operation": "intersection", "target": "zones", **settings}]
        return study(tmp_path, {"p": source, "zones": zones}, steps, source.overlay(zones))

    assert "totals_conserved" in agreed(made(squares()))
    assert set(found(made(squares(overlap=30)))) == {"double_counted"}
    assert agreed(made(squares(overlap=30), overlap="intended"))


def test_interpolation_and_aggregation_keep_totals(tmp_path):
    source = layer([shapely.box(X + 50, Y, X + 250, Y + 10)], id=[1], people=[100])
    steps = [{"operation": "areal_interpolation", "target": "zones", "field": "people"}]
    sources = {"p": source, "zones": squares()}  # a quarter of it is outside the zones
    assert agreed(study(tmp_path, sources, steps, squares().assign(people=[25.0, 50.0])))
    assert "total_not_conserved" in found(
        study(tmp_path, sources, steps, squares().assign(people=[100, 100]))
    )
    steps = [{"operation": "dissolve", "by": "use", "aggfunc": {"people": "sum"}}]
    for people, codes in (
        ([35, 35], set()),
        ([30, 40], {"total_not_conserved"}),
        ([35, 7], {"total_not_conserved"}),
    ):
        table = pd.DataFrame({"use": ["farm", "forest"], "people": people})
        assert set(found(study(tmp_path, {"p": parcels()}, steps, table, suffix="csv"))) == codes


@pytest.mark.parametrize(
    "step",
    [
        {"operation": "rank_and_shortlist"},
        {"operation": "upstream_trace", "target": "p", "max_distance_m": 5},
        {"operation": "read", "sample": 3},
        {"operation": "filter", "expression": "id > 2", "unless": "large"},
        {"operation": "spatial_filter", "target": "p", "relation": "upstream"},
        {"operation": "overlay", "target": "p", "method": "mosaic"},
        {"operation": "filter", "expression": "the parcels that suit housing"},
    ],
)
def test_what_we_cannot_follow_is_listed_and_gives_no_verdict(tmp_path, step):
    sample = study(tmp_path, {"p": parcels()}, [step, {"operation": "export"}], parcels().iloc[:3])
    assert "rows_and_totals" not in agreed(sample)
    report = sample.verify()
    assert [item["step"] for item in report["not_recomputed"]] == ["s0"]
    [line] = report["rows_and_totals"]
    assert (line["rows"], line["distinct_keys"], line["sums"]) == (3, 3, {"people": 21})
    assert (line["sources"][0]["rows"], line["sources"][0]["sums"]) == (10, {"people": 70})


def test_a_formula_that_we_cannot_read_excuses_no_lost_row(tmp_path):
    step = {"operation": "calculate_field", "expression": "people = model(people)"}
    sample = study(tmp_path, {"p": parcels()}, [step], parcels().iloc[:3])
    assert found(sample)["features_missing"]["data"]["missing"] == 7


@pytest.mark.parametrize(
    ("invariants", "change", "code"),
    [
        ({"keeps_rows_of": "p"}, lambda f: f.iloc[1:], "rows_not_kept"),
        ({"keeps_rows_of": "p"}, lambda f: f.assign(id=1), "rows_not_kept"),
        ({"unique_key": "id"}, lambda f: f.assign(id=1), "key_not_unique"),
        ({"unique_key": "id"}, lambda f: f.drop(columns="id"), "invariant_column_missing"),
        (
            {"conserves": [{"field": "people", "source": "p", "tolerance": 1}]},
            lambda f: f.assign(people=7.2),
            "total_not_conserved",
        ),
    ],
)
def test_declared_invariants(tmp_path, invariants, change, code):
    def made(result):
        return study(
            tmp_path,
            {"p": parcels()},
            [{"operation": "model"}],
            result,
            **{"outputs.result.invariants": invariants},
        )

    assert found(made(parcels().assign(people=7.05))) == {}
    assert found(made(change(parcels())))[code]["status"] == "failed"


@pytest.mark.parametrize("values", [[0.0] * 10, [0.002] + [None] * 9])
def test_zeros_and_nulls_are_not_measurements(tmp_path, values):
    steps = [{"operation": "area", "output_field": "area_km2"}]
    assert "measure_disagrees" in found(
        study(tmp_path, {"p": parcels()}, steps, parcels().assign(area_km2=values))
    )


def test_an_area_with_no_unit_may_be_in_any(tmp_path):
    steps = [
        {"operation": "field_calculator", "expression": "$area / 10000", "output_field": "size"}
    ]
    assert "measured_field" in agreed(
        study(tmp_path, {"p": parcels()}, steps, parcels().assign(size=parcels().area / 1e4))
    )


def test_a_conversion_is_not_called_tested_when_it_was_not(tmp_path):
    source = layer([NEW_YORK.buffer(100)], crs=2263, id=[1])
    table = pd.DataFrame({"id": [1], "area_m2": source.area})
    steps = [{"operation": "area", "output_field": "area_m2"}]

    def codes(steps, table):
        return set(
            found(study(tmp_path, {"p": source}, steps, table, crs="EPSG:2263", suffix="csv"))
        )

    assert codes(steps, table) == {"measure_disagrees"}
    assert codes([*steps, {"operation": "model"}], table[["id"]]) == {"crs_unit_differs"}


def test_a_unit_declared_for_the_whole_project(tmp_path):
    source, steps = layer([NEW_YORK], crs=2263), [{"operation": "buffer", "distance": 500}]
    sample = study(
        tmp_path, {"p": source}, steps, source.set_geometry(source.buffer(500)), crs="EPSG:2263"
    )
    assert agreed(sample)
    assert "buffer_width_disagrees" in found(sample.set({"processing.units": "m"}))


def test_rows_lost_after_a_change_of_shape(tmp_path):
    centres, steps = parcels().set_geometry(parcels().centroid), [{"operation": "centroid"}]
    assert "rows_and_totals" in agreed(study(tmp_path, {"p": parcels()}, steps, centres))
    assert "features_missing" in found(study(tmp_path, {"p": parcels()}, steps, centres[:3]))


def test_within_is_not_intersects(tmp_path):
    sources = {"p": parcels(), "zone": layer([shapely.box(X - 5, Y - 5, X + 205, Y + 105)])}
    steps = [{"operation": "select_by_location", "target": "zone", "predicate": "within"}]
    assert agreed(study(tmp_path, sources, steps, parcels()[:1]))
    assert "features_unexpected" in found(study(tmp_path, sources, steps, parcels()[:2]))


@pytest.mark.parametrize(
    "step",
    [
        {"operation": "points_from_xy", "x": "people", "y": "use"},
        {
            "operation": "pivot",
            "index": "id",
            "columns": "people",
            "values": "use",
            "aggfunc": "max",
        },
    ],
)
def test_a_column_that_holds_no_numbers_is_named(tmp_path, step):
    sample = study(tmp_path, {"p": parcels()}, [step], parcels())
    messages = " ".join(check["message"] for check in sample.verify()["checks"])
    assert "column 'use' holds" in messages
    assert "column 'people' holds" not in messages


def test_points_of_unknown_place_stay_so_after_a_filter_and_a_reprojection():
    store = ShapeStore.of_points(np.array([[X + n, Y] for n in range(3)], float))
    geometry = Geometry(store, CRS(3301), Trail(), unknown=np.array([False, False, True]))
    moved = geometry.take(np.array([2, 1])).to(CRS(4326))
    assert moved.is_open.tolist() == [True, False]


@pytest.mark.parametrize("operation", ["select_columns", "rename"])
@pytest.mark.parametrize("kept", ["use", "cover"])
def test_a_step_that_renames_may_keep_a_column_by_either_name(tmp_path, operation, kept):
    step = {"operation": operation, "rename": {"use": "cover"}, "keep": ["id", kept]}
    result = parcels().rename(columns={"use": "cover"}).drop(columns="people")
    assert verdicts(strict(study(tmp_path, {"p": parcels()}, [step], result))) == []


def test_a_chain_of_joins_may_list_the_keys_of_all(tmp_path):
    owners = pd.DataFrame({"id": range(10), "owner": [1, 2] * 5})
    names = pd.DataFrame({"owner": [1, 2], "name": ["state", "parish"]})
    step = {"operation": "join", "inputs": ["owners", "names"], "keys": ["id", "owner"]}
    sources = {"p": parcels(), "owners": owners, "names": names}
    result = parcels().merge(owners).merge(names)
    assert verdicts(strict(study(tmp_path, sources, [step], result))) == []


@pytest.mark.parametrize("second", ["year", "no_such_column"])
def test_a_join_never_drops_a_key_that_one_input_lacks(tmp_path, second):
    first, other = parcels().assign(year=2020), pd.DataFrame({"id": range(10), "yr": 2019})
    third = pd.DataFrame({"id": range(10), "year": 2020, "paid": 5})
    step = {"operation": "join", "inputs": ["b", "c"], "keys": ["id", second]}
    sources, result = {"a": first, "b": other, "c": third}, first.merge(other).merge(third)
    assert "step_invalid" in found(strict(study(tmp_path, sources, [step], result)))

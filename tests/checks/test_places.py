import json

import numpy as np
import pyarrow.parquet as pq
import pytest
import shapely

from tests.helpers.mini import found, study
from tests.support import SQUARE, X, Y, layer

MODEL = [{"operation": "model"}]
AREA = [{"operation": "calculate_area"}]


def estonia(crs=3301):
    return layer([SQUARE, shapely.box(X + 900, Y + 900, X + 1000, Y + 1000)]).to_crs(crs)


def relabelled(frame, crs):
    return frame.set_crs(crs, allow_override=True)


@pytest.mark.parametrize(
    ("source", "result", "status", "code"),
    [
        (
            estonia(),
            layer([shapely.Point(3847497, 2947470)], 4326),
            "failed",
            "coordinates_outside_crs",
        ),
        (estonia(), layer([shapely.Point(1e12, 1e12)]), "failed", "coordinates_outside_crs"),
        (
            layer([shapely.Point(288_800, 680_200)], 27700),
            layer([shapely.Point(56.002, -3.785)], 4326),
            "warning",
            "axis_swap_suspected",
        ),
        (estonia(), relabelled(estonia(4326), 3301), "warning", "degrees_labelled_as_metres"),
        (estonia(), relabelled(estonia(32634), 32635), "warning", "wrong_zone_suspected"),
        (estonia(), relabelled(estonia(), 3035), "warning", "crs_mislabelled"),
        (estonia(), layer([SQUARE, shapely.Point(X + 300_000, Y)]), "warning", "far_from_sources"),
        (
            layer([shapely.Point(20, 5)], 4326).to_crs(3301),
            estonia(),
            "warning",
            "outside_area_of_use",
        ),
        (estonia(), layer([shapely.Point(X, Y, np.inf)]), "warning", "non_finite_coordinates"),
        (
            layer([shapely.Point(179.5, -17)], 4326),
            layer([shapely.LineString([(179.9, -17), (-179.9, -17)])], 4326),
            "warning",
            "crosses_antimeridian",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_misplaced(tmp_path, source, result, status, code):
    assert found(study(tmp_path, {"a": source}, MODEL, result))[code]["status"] == status


FIJI = layer(shapely.points([(179.9, -17), (-179.9, -17)]), 4326)
POLE = layer([shapely.Point(0, 0).buffer(50_000)], 3031)
GRID = layer([shapely.box(X + 5000 * n, Y, X + 5000 * (n + 1), Y + 5000) for n in range(-8, 8)])
GEORGIA = layer([shapely.box(-85.6, 30.4, -80.8, 35)], 4269).to_crs(26916)


@pytest.mark.parametrize(
    ("source", "result"),
    [
        (estonia(), estonia().set_geometry(estonia().buffer(300_000))),
        (estonia(), GRID),
        (GEORGIA, GEORGIA),
        (FIJI.to_crs(3460), FIJI),
        (FIJI, FIJI.to_crs(3460)),
        (POLE, layer([shapely.Point(135, -89.9)], 4326)),
        (estonia(), layer([shapely.box(-180, -90, 180, 90)], 4326)),
    ],
)
def test_not_misplaced(tmp_path, source, result):
    assert found(study(tmp_path, {"a": source}, MODEL, result, crs="EPSG:6933")) == {}


@pytest.mark.parametrize(
    ("crs", "steps", "expected"),
    [
        ("EPSG:3301", AREA, set()),
        ("EPSG:6933", AREA, set()),
        ("EPSG:3857", [{"operation": "area", "geodesic": True}], set()),
        ("EPSG:3857", [{"operation": "load_study_area"}], {("warning", "analysis_crs_not_metric")}),
        ("EPSG:6933", [{"operation": "buffer"}], {("failed", "crs_distortion_excessive")}),
        ("EPSG:32632", AREA, {("warning", "crs_distortion_high")}),
        ("EPSG:3395", AREA, {("failed", "crs_distortion_excessive")}),
        (
            "EPSG:4269",
            AREA,
            {("failed", "forbidden_analysis_crs"), ("warning", "ballpark_datum_shift")},
        ),
        ("OGC:CRS84", AREA, {("failed", "forbidden_analysis_crs")}),
        ("EPSG:999999", AREA, {("not_testable", "crs_unresolved")}),
    ],
)
def test_a_crs_is_judged_where_the_data_lies(tmp_path, crs, steps, expected):
    findings = found(study(tmp_path, {"a": estonia(4326)}, steps, estonia(), crs=crs))
    findings.pop("column_missing", None)  # the result is delivered without its measures
    assert {(check["status"], code) for code, check in findings.items()} == expected


def test_metres_declared_in_a_crs_of_feet_that_nothing_tests(tmp_path):
    source = layer([shapely.Point(1_000_000, 200_000)], 2263)
    steps = [{"operation": "buffer", "distance_m": 500}, {"operation": "model"}]
    assert set(found(study(tmp_path, {"a": source}, steps, source, crs="EPSG:2263"))) == {
        "crs_unit_differs"
    }


def test_a_ballpark_datum_shift(tmp_path):
    source = relabelled(estonia(4326), "+proj=longlat +ellps=bessel")
    assert set(found(study(tmp_path, {"a": source}, MODEL, estonia()))) == {"ballpark_datum_shift"}


def test_one_point_among_polygons(tmp_path):
    result = layer([SQUARE, shapely.MultiPolygon([SQUARE.buffer(5)]), shapely.Point(X, Y)])
    sample = study(tmp_path, {"a": estonia()}, MODEL, result)
    assert found(sample) == {}
    sample.set({"presentation.map.layers": [{"source": "result", "geometry": "polygon"}]})
    assert [item["row"] for item in found(sample)["geometry_type_mismatch"]["data"]["samples"]] == [
        2
    ]


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        ({"bbox": [0, 0, 1, 1]}, "bbox_metadata_mismatch"),
        ({"geometry_types": ["Point"]}, "geometry_type_mismatch"),
    ],
)
def test_a_header_that_the_data_contradicts(tmp_path, entry, code):
    sample = study(tmp_path, {"a": estonia()}, MODEL, estonia())
    table = pq.read_table(sample.output())
    geo = json.loads(table.schema.metadata[b"geo"])
    geo["columns"]["geometry"] |= entry
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), sample.output())
    assert set(found(sample)) == {code}

import json
import os

import pandas as pd
import pytest
import shapely

from tests.support import BOW_TIE, FORMATS, SQUARE, UNCHECKED, layer, write_layer

VALID, CRS, AOI = (
    "geodata.geometry_all_valid",
    "geodata.dataset_crs_is",
    "geodata.layer_extent_within_aoi",
)
PASSED = ("passed", None)


@pytest.mark.parametrize("column", ["geometry", "geom", "Piir"])
def test_a_bow_tie_is_located_whatever_the_column_is_called(project, column):
    write_layer(
        layer([SQUARE, BOW_TIE])
        .set_geometry("geometry")
        .rename(columns={"geometry": column})
        .set_geometry(column),
        project.output(),
    )
    check = project.verify().one(VALID, "result")
    assert (check["status"], check["code"]) == ("failed", "invalid_geometry")
    assert [(item["row"], item["at"]) for item in check["data"]["samples"]] == [
        (1, [570_005, 6_440_005])
    ]
    assert [place.get("key") for place in check["where"]] == [None, "outputs.result"]


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([SQUARE, None], ("failed", "invalid_geometry")),
        ([SQUARE, shapely.Polygon()], ("warning", "empty_geometry")),
        ([], ("not_testable", "empty_dataset")),
    ],
)
def test_null_empty_and_none(project, shapes, expected):
    write_layer(layer(shapes), project.output())
    assert project.verdict(VALID, "result") == expected


def test_the_second_layer_is_read(project_in):
    project = project_in("gpkg")
    layer([BOW_TIE], crs=3857).to_file(project.output(), layer="second")
    report = project.verify()
    assert report.one(VALID, "result")["data"]["samples"][0]["layer"] == "second"
    assert report.verdict(CRS, "result") == ("failed", "dataset_crs_mismatch")


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("content", [b"", b"<html>404</html>", b"\x89PNG", b'{"error": 500}'])
def test_a_layer_that_is_something_else_fails(project_in, suffix, content):
    project = project_in(suffix)
    project.output().write_bytes(content)
    assert project.verdict(VALID, "result") == ("failed", "dataset_unreadable")


def test_a_layer_without_geometry_fails(project):
    pd.DataFrame({"a": [1]}).to_parquet(project.output())
    assert project.verdict(VALID, "result") == ("failed", "geometry_column_missing")


def test_a_pipe_and_a_link_out_of_the_project_are_not_read(project, tmp_path):
    project.output().unlink()
    os.mkfifo(project.output())
    roads = project.output("roads_shown")
    roads.symlink_to(roads.rename(tmp_path / "outside.parquet"))
    report = project.verify()
    assert report.verdict(VALID, "result") == ("failed", "file_missing")
    assert report.verdict(VALID, "roads") == ("failed", "path_unsafe")


GEOJSON = json.dumps({"type": "Point", "coordinates": [25, 58]})


@pytest.mark.parametrize(
    ("name", "content", "fields", "expected"),
    [
        ("a.json", GEOJSON, {}, [PASSED]),
        ("a.geojson", GEOJSON, {"kind": "document"}, []),
        ("a.json", '{"type": "summary", "features": 12}', {}, []),
        ("a.csv", "a,b\n1,2\n", {}, []),
        ("a.jsonl", f"{GEOJSON}\n{GEOJSON}", {}, [PASSED]),
        ("a.jsonl", '{"a": 1}\n{"a": 2}', {}, [("not_testable", "unsupported_format")]),
        ("a.json", '{"a": 1}', {"format": "GeoJSON"}, [("failed", "dataset_unreadable")]),
        (
            "a.csv",
            "wkt\nPOINT (1 2)\n",
            {"kind": "geodata"},
            [("not_testable", "unsupported_format")],
        ),
        (
            "a.json",
            '{"arcs": []}',
            {"format": "TopoJSON"},
            [("not_testable", "unsupported_format")],
        ),
        ("a.png", b"\x89PNG", {}, []),
        ("a.html", "<p>", {}, []),
        ("a.qgz", b"PK\x03\x04", {"format": "QGIS project (EPSG:3301)"}, []),
        ("a.parquet", pd.DataFrame({"a": [1]}).to_parquet(), {"format": "Parquet"}, []),
        ("a.tif", b"II*\0", {"format": "COG (EPSG:3301)"}, []),
        ("a.bin", b"\0\1", {"format": "Float32 grid"}, [("not_testable", "unsupported_format")]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_which_outputs_are_checked_as_geodata(project, name, content, fields, expected):
    project.write(f"dist/{name}", content)
    report = project.declare_output(f"dist/{name}", **fields).verify()
    assert [(c["status"], c.get("code")) for c in report.named(VALID, "dist/")] == expected


@pytest.mark.parametrize(
    ("declared", "change", "expected"),
    [
        ({"format": "GeoParquet epsg: 4326"}, lambda f: f.to_crs("OGC:CRS84"), PASSED),
        ({"format": "GeoParquet", "crs": "EPSG:3035"}, lambda f: f.to_crs(3035), PASSED),
        ({"format": "GeoParquet"}, lambda f: f, PASSED),
        ({"format": "GeoParquet"}, lambda f: f.to_crs(3035), ("not_testable", "crs_undeclared")),
        (
            {"format": "GeoParquet EPSG:4326 / EPSG:3301"},
            lambda f: f,
            ("not_testable", "crs_ambiguous"),
        ),
        ({}, lambda f: f.to_crs(3035), ("failed", "dataset_crs_mismatch")),
        ({}, lambda f: f.set_crs(None, allow_override=True), ("failed", "dataset_crs_missing")),
        (
            {"format": "GeoParquet EPSG:4326"},
            lambda f: f.set_crs(4326, allow_override=True),
            ("failed", "coordinates_outside_crs"),
        ),
    ],
)
def test_crs(project, declared, change, expected):
    project.change_output(change).set(
        {f"outputs.result.{key}": value for key, value in declared.items()}
    )
    assert project.verdict(CRS, "result") == expected


HERE, AWAY, SWAPPED = (shapely.Point(*xy) for xy in [(25.1, 58.1), (10, 50), (58.1, 25.1)])
ESTONIA = [25, 58, 25.3, 58.2]


@pytest.mark.parametrize(
    ("bbox", "points", "expected"),
    [
        (ESTONIA, [HERE], PASSED),
        (ESTONIA, [HERE, AWAY], ("warning", "features_outside_aoi")),
        (ESTONIA, [AWAY], ("failed", "extent_outside_aoi")),
        (ESTONIA, [SWAPPED], ("failed", "axis_swap_suspected")),
        (ESTONIA, [HERE, SWAPPED], ("warning", "axis_swap_suspected")),
        ([179, -17, -179, -16], shapely.points([(179.5, -16.5), (-179.5, -16.5)]), PASSED),
        ([25.3, 58, 25, 58.2], [HERE], ("failed", "aoi_invalid")),
        ([570_000, 6_440_000, 571_000, 6_441_000], [HERE], ("failed", "aoi_invalid")),
    ],
)
def test_aoi(project, bbox, points, expected):
    write_layer(layer(points, crs=4326), project.output())
    report = project.set({"project.aoi": {"bbox": bbox, "crs": "EPSG:4326"}}).verify()
    assert report.verdict(AOI, "result") == expected


@pytest.mark.parametrize(
    ("content", "name", "code"),
    [
        ("id,day\n1,2026-02-28\n2,\n", None, None),
        ("id,day,day\n1,,\n", "readable", "table_duplicate_columns"),
        ('id,day\n1,"a",b,c\n2,\n3,\n', "readable", "table_unreadable"),
        ("id,day\n", "not_empty", "table_empty"),
        ("id\n1\n", "columns_declared", "table_column_missing"),
        ("id,day\n1.5,\n", "columns_declared", "table_type_mismatch"),
        ("id,day\n1,2026-02-30\n", "columns_declared", "table_type_mismatch"),
        ("id,day\n1,\n2,\n1,\n", "key_unique", "table_key_duplicate"),
        ("id,day\n,2026-02-28\n", "key_unique", "table_key_null"),
    ],
)
def test_tables(project, content, name, code):
    project.write("t.csv", content)
    columns = [{"name": "id", "type": "integer"}, {"name": "day", "type": "date"}]
    report = (
        project.declare_output("t.csv", kind="table", table={"key": "id", "columns": columns})
        .seal()
        .verify()
    )
    assert (
        (f"tables.{name}", "failed", code) in report.findings
        if name
        else report.findings == {UNCHECKED}
    )
    assert "check_error" not in str(report.findings)


def test_a_row_of_totals_is_pointed_out(project):
    project.write("t.csv", "zone,n\na,1\nb,2\nTotal,3\n")
    report = project.declare_output("t.csv", kind="table").seal().verify()
    assert report.findings == {("tables.readable", "warning", "table_summary_row"), UNCHECKED}

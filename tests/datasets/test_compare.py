import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from oms_checks.datasets.compare import compare_files, rows
from oms_checks.datasets.compare.terms import ComparisonRules
from tests.support import FORMATS, X, Y, layer, write_layer


def parcels(count=20):
    boxes = [shapely.box(X + 20 * n, Y, X + 20 * n + 10, Y + 10) for n in range(count)]
    return layer(
        boxes, id=range(count), use=["a", None] * (count // 2), size=np.arange(count) + 0.25
    )


def difference(folder, before, after, suffix="parquet", **terms):
    paths = [
        write_layer(f, folder / side / f"a.{suffix}")
        for side, f in (("old", before), ("new", after))
    ]
    return compare_files(*paths, "a", ComparisonRules(**terms))


def moved(frame, by):
    return frame.set_geometry(frame.translate(by, 0))


def jittered(frame):
    noise = np.random.default_rng(1)
    coordinates = shapely.get_coordinates(frame.geometry).reshape(len(frame), 5, 2)[:, :4]
    rings = np.roll(coordinates, 1, axis=1)[:, ::-1] + noise.uniform(-1e-8, 1e-8, coordinates.shape)
    return frame.set_geometry(shapely.polygons(rings), crs=frame.crs).assign(
        size=frame["size"] * (1 + 1e-13)
    )


@pytest.fixture(params=["in memory", "spilled"])
def either_way(request, monkeypatch):
    if request.param == "spilled":
        monkeypatch.setattr(rows, "IN_MEMORY_BYTES", 0)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("columns", [["id", "use", "size"], ["size"]])
def test_order_direction_and_noise_do_not_count(tmp_path, suffix, columns):
    before = parcels()[[*columns, "geometry"]]
    assert difference(tmp_path, before, jittered(before).iloc[::-1], suffix) is None


CHANGES = {
    "text": (
        lambda f: f.assign(use=f["use"].where(f["id"] != 4, "b")),
        {"changed": 1, "fields": {"use": 1}},
    ),
    "number": (
        lambda f: f.assign(size=f["size"].where(f["id"] != 4, 4.2501)),
        {"fields": {"size": 1}},
    ),
    "values exchanged": (lambda f: f.assign(size=f["size"].to_numpy()[::-1]), {"changed": 20}),
    "row lost": (lambda f: f.drop(index=3), {"removed": 1, "added": 0}),
    "row repeated": (lambda f: f.iloc[[*range(20), 3]], {"removed": 0, "added": 1}),
    "moved": (lambda f: moved(f, 1.4), {"largest_displacement_m": pytest.approx(1.4)}),
    "heights": (lambda f: f.set_geometry(f.force_3d(5)), {"changed": 20}),
    "column": (lambda f: f.drop(columns="use"), {}),
    "crs": (lambda f: f.set_crs(3857, allow_override=True), {}),
}


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("name", CHANGES)
def test_a_real_change_is_found_and_explained(tmp_path, suffix, name):
    change, expected = CHANGES[name]
    found = difference(tmp_path, parcels(), change(parcels()), suffix)
    assert found and {key: found.data[key] for key in expected} == expected


def test_the_spatial_tolerance_is_in_metres_for_degrees_too(tmp_path):
    before = parcels().to_crs(4326)
    assert difference(tmp_path, before, moved(before, 1e-13)) is None
    assert difference(tmp_path, before, moved(before, 1e-7))


def test_the_order_of_parts_and_holes_does_not_count(tmp_path):
    holes = [shapely.box(1, y, 2, y + 1).exterior for y in (1, 3)]
    shell, island = shapely.box(0, 0, 9, 9).exterior, shapely.box(0, 20, 9, 29)
    one = shapely.MultiPolygon([shapely.Polygon(shell, holes), island])
    nudged = shapely.transform(island, lambda xy: xy - 1e-9)
    other = shapely.MultiPolygon([nudged, shapely.Polygon(shell, holes[::-1])])
    assert difference(tmp_path, layer([one]), layer([other])) is None


def test_the_same_vertices_joined_differently_are_different(tmp_path):
    lines = shapely.from_wkt(["LINESTRING (0 0, 1 5, 2 0, 3 5)", "LINESTRING (0 0, 2 0, 1 5, 3 5)"])
    assert difference(tmp_path, layer(lines[:1]), layer(lines[1:]))


def test_large_whole_numbers_are_exact(tmp_path):
    assert difference(tmp_path, parcels().assign(size=6e17), parcels().assign(size=6e17 + 2**18))


def test_parquet_types_and_order_count_but_ignored_columns_do_not(tmp_path):
    assert difference(tmp_path, parcels(), parcels().astype({"id": float}))
    assert difference(tmp_path, parcels(), parcels()[["use", "id", "size", "geometry"]])
    assert difference(tmp_path, parcels(), parcels().assign(use=1), ignored_fields={"use"}) is None


@pytest.mark.parametrize(
    ("name", "before", "after", "same"),
    [
        ("a.csv", "k,v\na,1.5\nb,2\n", "k,v\r\nb,2.0\r\na,1.5000000000001\r\n", True),
        ("a.csv", "k,v\n007,1\n", "k,v\n7,1\n", False),
        ("a.csv", "k,v\na,1\n", "k,v\na,one\n", False),
        ("a.csv", "k,v\nab,c\n", "k,v\na,bc\n", False),
        ("a.json", '[{"a": 1, "b": [1]}, {"a": 2}]', '[{"a": 2}, {"b": [1], "a": 1}]', True),
        ("a.json", '{"total": 3, "rows": [{"a": 1}]}', '{"total": 4, "rows": [{"a": 1}]}', False),
        ("a.json", '{"a": 0.3, "b": [1, 2]}', '{"b": [1, 2], "a": 0.30000000000000004}', True),
        ("a.json", '{"b": [1, 2]}', '{"b": [2, 1]}', False),
        ("a.json", '[{"a": [0.3]}]', '[{"a": [0.30000000000000004]}]', True),
        ("a.json", '[{"a": 1}]', '[{"a": "1"}]', False),
        ("a.json", '{"b": true}', '{"b": 1}', False),
    ],
)
def test_tables_and_documents(tmp_path, name, before, after, same):
    paths = [tmp_path / side / name for side in ("old", "new")]
    for path, content in zip(paths, (before, after), strict=True):
        path.parent.mkdir()
        path.write_text(content)
    assert (compare_files(*paths, name, ComparisonRules()) is None) is same


ROW = st.fixed_dictionaries(
    {"k": st.sampled_from("ab"), "v": st.sampled_from([None, 0.5, 1.5, -1e-3])}
)


@given(st.lists(ROW, min_size=1, max_size=12), ROW, st.randoms())
def test_any_order_is_equal_and_any_one_change_is_not(tmp_path_factory, table, other, random):
    def differs(after):
        paths = [tmp_path_factory.getbasetemp() / side / "t.json" for side in ("old", "new")]
        for path, content in zip(paths, (table, after), strict=True):
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps(content))
        return compare_files(*paths, "t", ComparisonRules()) is not None

    shuffled = [
        row | {"v": row["v"] and row["v"] * (1 + 1e-12)} for row in random.sample(table, len(table))
    ]
    assert not differs(shuffled)
    assert differs([other, *table[1:]]) == (other != table[0])


@pytest.mark.parametrize(
    "indexes",
    [(["a", "b"], ["b", "a"]), [pd.RangeIndex(n, n + 2, name="year") for n in (1990, 2000)]],
)
def test_an_index_that_holds_labels_counts(tmp_path, indexes):
    paths = [tmp_path / side / "a.parquet" for side in ("old", "new")]
    for path, index in zip(paths, indexes, strict=True):
        path.parent.mkdir()
        pd.DataFrame({"n": [266, 3]}, index=index).to_parquet(path)
    assert compare_files(*paths, "a", ComparisonRules())


def test_an_unregistered_table_of_a_geopackage_counts(tmp_path):
    paths = [write_layer(parcels(), tmp_path / side / "a.gpkg") for side in ("old", "new")]
    for number, path in enumerate(paths):
        with closing(sqlite3.connect(path)) as database:
            database.execute(f"CREATE TABLE summary AS SELECT {number} AS n")
    assert compare_files(*paths, "a", ComparisonRules()).data["layer"] == "summary"


def test_a_long_run_of_rows_that_are_almost_alike_is_paired_in_order(tmp_path):
    times = 1.7e9 + 0.005 + np.arange(2000) * 0.01
    for name, values in (("old", times), ("new", np.nextafter(times, 2e9))):
        (tmp_path / name).mkdir()
        pd.DataFrame({"time": values}).to_parquet(tmp_path / name / "a.parquet")
    paths = tmp_path / "old/a.parquet", tmp_path / "new/a.parquet"
    assert compare_files(*paths, "a", ComparisonRules()) is None

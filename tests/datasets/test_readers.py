import json
import sqlite3
import struct
import zipfile
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyogrio import raw

from oms_checks.datasets.readers import open_dataset, text
from oms_checks.datasets.readers.json import json_stream
from tests.support import BOW_TIE, FORMATS, SQUARE, layer, oms, tree, write_layer

FACTS = ("kind", "rows", "crs", "invalid", "null", "empty")


def described(path):
    called = oms("describe", path, "--json")
    assert called.code == 0, called.stdout
    return [tuple(item[fact] for fact in FACTS) for item in called.json["layers"]]


def refusal(path):
    called = oms("describe", path, "--json")
    assert called.code == 1 and path.name in called.json["error"]
    return called.json["error"]


def cells(path, column):
    table = open_dataset(path).layer_with(column)
    return [
        value for batch in table.batches([column]) for value in batch.column(column).to_pylist()
    ]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("folder", ["plain", "odd! name; #1 {õ}?"])
def test_every_vector_format(tmp_path, suffix, folder):
    options = {"SPATIAL_INDEX": "NO"} if suffix == "fgb" else {}
    frame = layer([SQUARE, BOW_TIE, None], code=["007", None, "õ"], size=[1.5, None, 3])
    write_layer(frame, tmp_path / "made" / f"a.{suffix}", **options)
    path = (tmp_path / "made").rename(tmp_path / folder) / f"a.{suffix}"
    before = tree(tmp_path)
    assert described(path) == [("vector", 3, "EPSG:3301", 1, 1, 0)]
    assert (cells(path, "code"), cells(path, "size")) == (["007", None, "õ"], [1.5, None, 3])
    assert tree(tmp_path) == before


@pytest.mark.parametrize("suffix", ["parquet", "gpkg", "geojson", "fgb"])
@pytest.mark.parametrize("name", ["a.json", "a.bin", "a.shp"])
def test_the_reader_is_chosen_by_content(tmp_path, suffix, name):
    path = write_layer(layer([SQUARE]), tmp_path / f"a.{suffix}").rename(tmp_path / name)
    assert described(path) == [("vector", 1, "EPSG:3301", 0, 0, 0)]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("kept", [0, 0.5, 0.9])
def test_a_truncated_file_is_refused(tmp_path, suffix, kept):
    path = write_layer(layer([SQUARE] * 3000, n=range(3000)), tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    assert refusal(path)


@pytest.mark.parametrize(
    "wkt",
    [
        "POINT (1 2)",
        "POINT Z (1 2 3)",
        "LINESTRING (0 0, 1 1)",
        "POLYGON ((0 0, 9 0, 9 9, 0 0), (5 1, 8 1, 8 4, 5 1))",
        "MULTIPOINT (1 2, 3 4)",
        "MULTILINESTRING Z ((0 0 1, 1 1 1), (2 2 2, 3 3 3))",
        "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)), ((5 5, 6 5, 6 6, 5 5)))",
    ],
)
def test_geoarrow_encodings(tmp_path, wkt):
    shapes = [shapely.from_wkt(wkt), None, shapely.reverse(shapely.from_wkt(wkt))]
    path = write_layer(
        layer(shapes), tmp_path / "a.parquet", geometry_encoding="geoarrow", row_group_size=2
    )
    read = [
        item
        for batch in open_dataset(path).layers[0].batches(geometry=True)
        for item in batch.geometry
    ]
    assert shapely.to_wkt(read).tolist() == shapely.to_wkt(shapes).tolist()


def write_wkb(path, shapes, column="geometry", **geo):
    table = pa.table({column: pa.array(shapes, pa.binary())})
    entry = {"version": "1.0.0", "primary_column": column, "columns": {column: geo}}
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(entry)} if geo else None), path)
    return path


@pytest.mark.parametrize(
    ("geo", "crs"),
    [
        ({}, None),
        ({"encoding": "WKB"}, "OGC:CRS84"),
        ({"encoding": "WKB", "crs": None}, None),
        ({"encoding": "WKB", "crs": "+proj=ortho +lat_0=43 +lon_0=-72"}, "custom"),
    ],
)
def test_parquet_crs(tmp_path, geo, crs):
    shapes = [SQUARE.wkb, b"\x01rubbish", shapely.Polygon().wkb]
    path = write_wkb(tmp_path / "a.parquet", shapes, "the_geom", **geo)
    assert described(path) == [("vector", 3, crs, 1, 0, 1)]


def test_parquets_own_geometry_type(tmp_path):
    class Wkb(pa.ExtensionType):
        def __arrow_ext_serialize__(self):
            return b'{"crs": "EPSG:3301"}'

        @classmethod
        def __arrow_ext_deserialize__(cls, storage, _):
            return cls(storage, "geoarrow.wkb")

    column = pa.ExtensionArray.from_storage(
        Wkb(pa.binary(), "geoarrow.wkb"), pa.array([BOW_TIE.wkb])
    )
    pq.write_table(pa.table({"outline": column}), tmp_path / "a.parquet", store_schema=False)
    assert pq.read_metadata(tmp_path / "a.parquet").schema[0].logical_type.type == "GEOMETRY"
    assert described(tmp_path / "a.parquet") == [("vector", 1, "EPSG:3301", 1, 0, 0)]


def test_spherical_edges_are_judged_on_the_sphere(tmp_path):
    across_180 = "POLYGON ((175 0, 178 -4, -179 -4, -175 -8, -175 8, 178 4, 175 0))"
    bow_tie = "POLYGON ((0 0, 10 10, 10 0, 0 10, 0 0))"
    shapes = shapely.to_wkb(shapely.from_wkt([across_180, bow_tie]))
    for edges, invalid in (("planar", 2), ("spherical", 1)):
        path = write_wkb(tmp_path / "a.parquet", shapes, encoding="WKB", edges=edges)
        assert described(path)[0][3] == invalid


def test_every_layer_of_a_geopackage(tmp_path):
    path = write_layer(layer([SQUARE]), tmp_path / "a.gpkg", layer='first "one"')
    mixed = [shapely.force_3d(BOW_TIE), shapely.Point(1, 2, 3)]
    layer(mixed, crs=3857).to_file(path, layer="second")
    raw.write_arrow(pa.table({"n": [1, 2, 3]}), path, layer="notes")
    arc = struct.pack("<BII6d", 1, 8, 3, 0, 0, 1, 1, 2, 0)
    raw.write_arrow(
        pa.table({"g": [arc]}),
        path,
        layer="arcs",
        geometry_name="g",
        geometry_type="Unknown",
        crs="EPSG:3301",
    )
    assert described(path) == [
        ("vector", 1, "EPSG:3301", 0, 0, 0),
        ("vector", 2, "EPSG:3857", 1, 0, 0),
        ("table", 3, None, None, None, None),
        ("vector", 1, "EPSG:3301", 0, 0, 0),
    ]


def test_a_geopackage_is_read_as_it_is_and_left_alone(tmp_path):
    frame = layer([SQUARE] * 2, n=[1, 2], flag=[True, False])
    path = write_layer(frame, tmp_path / "a.gpkg", SPATIAL_INDEX="NO")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("UPDATE a SET geom = x'00010203', n = 2.5 WHERE fid = 2")
        database.execute("PRAGMA journal_mode = WAL")
    assert described(path) == [("vector", 2, "EPSG:3301", 1, 0, 0)]
    assert (cells(path, "n"), cells(path, "flag")) == ([1, 2.5], [True, False])
    assert [item.name for item in tmp_path.iterdir()] == ["a.gpkg"]


def test_zipped_shapefiles(tmp_path):
    write_layer(layer([SQUARE]), tmp_path / "in/a.shp")
    write_layer(layer([SQUARE, BOW_TIE], crs=3857), tmp_path / "in/b.shp")
    with zipfile.ZipFile(tmp_path / "both.zip", "w") as archive:
        for part in (tmp_path / "in").iterdir():
            archive.write(part, f"some folder/{part.name}")
        archive.writestr("__MACOSX/._a.shp", "clutter")
    assert described(tmp_path / "both.zip") == [
        ("vector", 1, "EPSG:3301", 0, 0, 0),
        ("vector", 2, "EPSG:3857", 1, 0, 0),
    ]


def test_a_shapefiles_parts_must_agree(tmp_path):
    path = write_layer(layer([SQUARE] * 2, n=[1, 2]), tmp_path / "a.shp")
    write_layer(layer([SQUARE], n=[1]), tmp_path / "b.shp").with_suffix(".dbf").replace(
        tmp_path / "a.dbf"
    )
    assert "2 shapes but 1 rows" in refusal(path)
    path.with_suffix(".dbf").unlink()
    assert ".dbf file is missing" in refusal(path)


POINT = '{"type": "Feature", "properties": null, "geometry": {"type": "Point", "coordinates": %s}}'


@pytest.mark.parametrize(
    ("features", "rows", "invalid"),
    [
        ("", 0, 0),
        (POINT % "[1, 2, 3, 4]", 1, 0),
        (POINT % "[1]", 1, 1),
        (POINT % '"1, 2"', 1, 1),
        (POINT % "[1, 2]" + "," + POINT % "[NaN, 2]", 2, 1),
    ],
)
def test_a_malformed_geojson_geometry_is_an_invalid_row(tmp_path, features, rows, invalid):
    path = tmp_path / "a.json"
    path.write_text(f'{{"features": [{features}], "type": "FeatureCollection"}}')
    assert described(path) == [("vector", rows, "OGC:CRS84", invalid, 0, 0)]


@pytest.mark.parametrize("features", ["[null]", "[%s,]", "[%s %s]", "[%s, 3]", "{}", "[%s]]"])
def test_malformed_geojson_is_refused(tmp_path, features):
    path = tmp_path / "a.geojson"
    path.write_text(
        '{"type": "FeatureCollection", "features": '
        + features.replace("%s", POINT % "[1, 2]")
        + "}"
    )
    assert refusal(path)


AWKWARD = st.text('"\\[]{},õ', max_size=4)
VALUES = st.recursive(
    st.integers() | AWKWARD,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(AWKWARD, inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(VALUES, max_size=8), VALUES, st.integers(1, 40), st.sampled_from([None, 1]))
def test_a_json_list_reads_the_same_wherever_it_is_cut(
    tmp_path_factory, rows, other, chunk, indent
):
    path = tmp_path_factory.getbasetemp() / "cut.json"
    document = {"before": {"rows": [other]}, "rows": rows, "after": [other]}
    path.write_text(json.dumps(document, indent=indent, ensure_ascii=False), "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "CHUNK", chunk)
        listed = json_stream.find_list(path, "rows")
        assert [row for piece in listed.pieces() for row in json.loads(piece)] == rows
    assert listed.envelope == document | {"rows": []}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", b"code,n\n007,1.5\n010,\n"),
        ("a.csv", "code;n\r\n007;1.5\r\n010;\r\n".encode("utf-8-sig")),
        (
            "a.csv",
            b"Yearly report;\n;\n CODE ;N;\n007;1,5;\n;;\n\n010;NA;\n".replace(
                b"report;", b"report;;"
            ),
        ),
        ("a.csv", b'sep=|\r\ncode|n\r\n"007"|1.5\r\n010|\r\n'),
        ("a.tsv", "code\tn\n007\t1.5\n010\t\n".encode("utf-16")),
        ("a.json", b'[{"code": "007", "n": 1.5}, {"code": "010"}]'),
        (
            "a.json",
            b'{"title": "t", "rows": [{"code": "007", "n": 1.5}, {"code": "010", "n": null}]}',
        ),
    ],
)
def test_tables(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content)
    assert described(path) == [("table", 2, None, None, None, None)]
    assert (cells(path, "code"), cells(path, "n")) == (["007", "010"], [1.5, None])


@pytest.mark.parametrize("suffix", FORMATS)
def test_rows_are_numbered_across_batches(tmp_path, suffix):
    options = {"SPATIAL_INDEX": "NO"} if suffix == "fgb" else {}
    path = write_layer(layer([SQUARE] * 40_000 + [BOW_TIE]), tmp_path / f"a.{suffix}", **options)
    [found] = oms("describe", path, "--json").json["layers"]
    assert (found["rows"], [sample["row"] for sample in found["samples"]]) == (40_001, [40_000])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('v,w\n"1,234.5",a\n7,b\n', [1234.5, 7]),
        ("v;w\n1.234,5;a\n", [1234.5]),
        ("v;w\n1.234;0,5\n", [1234]),
        ("v\n1,5\n2,25\n", [1.5, 2.25]),
        ('v,w\n"1,234",a\n', ["1,234"]),  # a thousand, or one and a bit: left as text
        ("V,w\n5 Jan 2026,a\n30-November-2026,b\n", ["2026-01-05", "2026-11-30"]),
        ("v,w\n5.1.2026,a\n", ["2026-01-05"]),
        ("v,w\n01/02/2026,a\n01/13/2026,b\n", ["2026-01-02", "2026-01-13"]),
        ("v,w\n01/02/2026,a\n", ["01/02/2026"]),
        ("v,w\nNA,a\nEE,b\n", ["NA", "EE"]),
        ('"pop, all";"km2, land, dry";v\n1;2;3\n', [3]),
        ("v,w", []),
    ],
)
def test_csv_numbers_and_dates(tmp_path, content, expected):
    (tmp_path / "a.csv").write_text(content)
    assert cells(tmp_path / "a.csv", "v") == expected


def test_a_ragged_csv_row_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n3,4,5\n6,7\n")
    assert "line 3 has 3 cells" in refusal(tmp_path / "a.csv")

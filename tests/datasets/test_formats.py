"""The formats that people bring: each is read as GDAL reads it, and reads nothing else."""

import shutil
import sqlite3
import struct
import zipfile
from contextlib import closing
from datetime import date, datetime

import geopandas as gpd
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import shapely
from pyogrio import raw

from oms_checks.datasets.readers import open_dataset
from oms_checks.datasets.readers.databases import spatialite_blobs
from tests.datasets.test_readers import cells, described, refusal
from tests.support import SQUARE, layer, oms, tree, write_layer

PLACES = layer(
    shapely.points([(26.7, 58.3), (26.8, 58.4), (26.9, 58.35)]),
    crs=4326,
    name=["Tõrva", "Šiauliai", "Elva"],
    stop_id=[1, 2, 3],
)
WRITERS = {
    "stops.gdb": {"driver": "OpenFileGDB", "TARGET_ARCGIS_VERSION": "ARCGIS_PRO_3_2_OR_LATER"},
    "stops.kml": {"driver": "LIBKML"},
    "stops.kmz": {"driver": "LIBKML"},
    "stops.gml": {},
    "stops.gpx": {"GPX_USE_EXTENSIONS": "YES"},
    "stops.geojsonl": {},
    "stops.geojsons": {},
    "stops.sqlite": {"driver": "SQLite", "SPATIALITE": "YES"},
    "stops.db": {"driver": "SQLite"},
    "stops.wkt.sqlite": {"driver": "SQLite", "FORMAT": "WKT"},
}
NAMES = [*WRITERS, "stops.gdb.zip", "stops.xlsx", "stops.parquet"]


def write(folder, name, frame=PLACES):
    """A synthetic source in the format that its name stands for."""
    folder.mkdir(exist_ok=True)
    path = folder / name
    if name.endswith(".zip"):
        inner = write(folder / "unpacked", path.stem, frame)
        shutil.make_archive(path.with_suffix(""), "zip", inner.parent)
    elif name.endswith(".xlsx"):
        table = pd.DataFrame(frame.drop(columns="geometry"))
        table.assign(lon=frame.geometry.x, lat=frame.geometry.y).to_excel(path, index=False)
    elif name.endswith(".parquet"):
        write_layer(frame[:2], path / "year=2025/part-0.parquet")
        write_layer(frame[2:], path / "year=2026/part-0.parquet")
        (path / "_SUCCESS").touch()
    else:
        frame.to_file(path, **WRITERS[name])
    return path


def shapes(path):
    return [
        x for batch in open_dataset(path).layers[0].batches(geometry=True) for x in batch.geometry
    ]


@pytest.mark.parametrize("name", [name for name in NAMES if name != "stops.xlsx"])
def test_it_is_read_and_left_alone(tmp_path, name):
    write(tmp_path / "made", name)
    path = (tmp_path / "made").rename(tmp_path / "odd! name; {õ}?") / name
    before = tree(tmp_path)
    [(kind, rows, crs, *faults)] = described(path)
    assert (kind, rows, faults) == ("vector", 3, [0, 0, 0]) and crs in ("EPSG:4326", "OGC:CRS84")
    assert cells(path, "name") == list(PLACES.name)
    assert shapely.equals_exact(shapes(path), list(PLACES.geometry), 1e-8).all()
    assert tree(tmp_path) == before


@pytest.mark.integration
@pytest.mark.parametrize("name", [name for name in NAMES if not name.endswith((".db", "t.sqlite"))])
def test_one_that_is_cut_short_is_refused(tmp_path, name):
    path = write(tmp_path, name)
    last = max(tree(path), key=lambda x: (x.suffix in (".gdbtable", ".parquet"), x), default=path)
    last.write_bytes(last.read_bytes()[: -30 if "sqlite" not in name else 9000])
    assert refusal(path)


@pytest.mark.parametrize("damage", ["emptied", "missing"])
def test_a_geodatabase_with_a_lost_table_is_refused(tmp_path, damage):
    table = max((path := write(tmp_path, "stops.gdb")).glob("*.gdbtable"))
    table.write_bytes(b"") if damage == "emptied" else table.unlink()
    assert table.name in refusal(path)


def sheet(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([["Stops in 2026"], [], ["a", "v", "b"], ["x", 1.5, 1], ["y", 2, 1]], [1.5, 2]),
        ([[], [None, "a", "v"], [None, "x", 1.5], [None, " "], [None, "y", "NA"]], [1.5, None]),
        ([["a", "v"], ["x", "1 520,5"], ["y", "7"]], [1520.5, 7]),
        ([["a", "v"], ["x", "007"], ["y", "010"]], ["007", "010"]),
        ([["a", "v"], ["x", 1.234], ["y", "0,5"]], ["1.234", "0,5"]),
        ([["a", "v"], ["x", 1], ["y", "#DIV/0!"]], ["1", "#DIV/0!"]),
        ([["a", "v"], ["x", date(2026, 1, 5)], ["y", None, "a note"]], ["2026-01-05", None]),
        ([["a", "v"], *[["x", 1]] * 200, ["y", 2, "a late note"]], [1] * 200 + [2]),
        ([["a", "v"]], []),
        ([["a", "v"], ["x", 26], ["y", "26,5"]], [26, 26.5]),
        ([["Title"], [None, "Counts"], ["id", "v", "w"], [1, 3, 4], [2, 5, 6]], [3, 5]),
        ([[None, "v"], ["NA", 1], [1, 2], [2, 3]], [1, 2, 3]),
    ],
)
def test_sheets_as_people_make_them(tmp_path, rows, expected):
    assert cells(sheet(tmp_path / "a.xlsx", *rows), "v") == expected


def test_a_formula_that_gives_empty_text_is_an_empty_cell(tmp_path):
    made = sheet(tmp_path / "a.xlsx", ["a", "v"], ["x", '=IF(1,"",1)'], ["y", 2])
    with zipfile.ZipFile(made) as before, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as calculated:
        for name in before.namelist():
            calculated.writestr(name, before.read(name).replace(b'r="B2"', b'r="B2" t="str"'))
    assert cells(tmp_path / "b.xlsx", "v") == [None, 2]
    assert cells(made, "v") == ['=IF(1,"",1)', "2"]


def test_midnight_is_read_like_the_other_times_in_its_column(tmp_path):
    def read(*hours):
        rows = (["x", datetime(2026, 3, 1, hour)] for hour in hours)
        return [str(x) for x in cells(sheet(tmp_path / f"{hours}.xlsx", ["a", "v"], *rows), "v")]

    midnight, morning = read(0, 9)
    assert morning == read(9)[0] and midnight == morning.replace("09:", "00:")
    assert read(0) == ["2026-03-01"]


def test_init_points_out_a_row_of_totals(tmp_path):
    path = sheet(tmp_path / "a.xlsx", ["town", "n"], ["Elva", 1], ["Nõo", 2], ["Total", 3])
    assert "1 row labelled as a total" in oms("init", tmp_path / "new", "--source", path).stdout


def test_a_refusal_lists_what_we_read(tmp_path):
    (tmp_path / "a.dwg").write_bytes(b"AC1032\0\0")
    assert all(word in refusal(tmp_path / "a.dwg") for word in ("File Geodatabase", "KMZ", "XLSX"))
    called = oms("init", tmp_path / "new", "--source", tmp_path / "a.dwg")
    assert called.code == 2 and "File Geodatabase" in called.stderr


@pytest.mark.parametrize("has_schema", [True, False])
def test_a_gml_feature_that_gdal_cannot_read_is_not_dropped(tmp_path, has_schema):
    path = write(tmp_path, "stops.gml")
    path.write_text(path.read_text("utf-8").replace("pos>58.4 26.8", "pos>58.4"), "utf-8")
    if not has_schema:
        path.with_suffix(".xsd").unlink()
    assert refusal(path)


GML = """<wfs:FeatureCollection xmlns:wfs="http://www.opengis.net/wfs"
 xmlns:gml="http://www.opengis.net/gml" xmlns:xlink="http://www.w3.org/1999/xlink" xmlns:a="a"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
 xsi:schemaLocation="a {url}/wfs?SERVICE=WFS&amp;REQUEST=DescribeFeatureType&amp;TYPENAME=a:stop">
<gml:featureMember><a:stop><a:name>{name}</a:name><a:owner xlink:href="{url}/owners.gml#one"/>
<a:geom><gml:Point srsName="{url}/crs"><gml:pos>1 2</gml:pos></gml:Point></a:geom>
</a:stop></gml:featureMember></wfs:FeatureCollection>"""
KML = """<kml xmlns="http://www.opengis.net/kml/2.2"><Document>
<NetworkLink><Link><href>{url}/more.kml</href></Link></NetworkLink>
<NetworkLink><Link><href>{other}</href></Link></NetworkLink>
<Placemark><name>{name}</name><styleUrl>{url}/styles.kml#a</styleUrl>
<Point><coordinates>26,58</coordinates></Point></Placemark></Document></kml>"""


@pytest.mark.integration
def test_gml_fetches_nothing_and_leaves_no_gfs(tmp_path, listener):
    url, asked = listener
    (path := tmp_path / "a.gml").write_text(GML.format(url=url, name="own"))
    assert cells(path, "name") == ["own"] and list(tmp_path.iterdir()) == [path]
    path.with_suffix(".xsd").write_text(
        f'<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">'
        f'<xs:include schemaLocation="/vsicurl/{url}/a.xsd"/></xs:schema>'
    )
    assert cells(path, "name") == ["own"] and asked == []


@pytest.mark.integration
def test_a_network_link_is_not_followed(tmp_path, listener):
    url, asked = listener
    text = KML.format(url=url, other=write(tmp_path / "outside", "stops.kml"), name="own")
    (tmp_path / "a.kml").write_text(text)
    with zipfile.ZipFile(tmp_path / "a.kmz", "w") as archive:
        archive.writestr("doc.kml", text)
    for name in ("a.kml", "a.kmz"):
        assert [rows for _, rows, *_ in described(tmp_path / name)] == [1]
    assert asked == []


@pytest.mark.parametrize("text", [GML, KML])
def test_entities_and_virtual_datasets_are_refused(tmp_path, text):
    (other := tmp_path / "other.txt").write_text("not ours")
    body, path = text.format(url="", other="", name="&other;"), tmp_path / "a.xml"
    path.write_text(f'<!DOCTYPE a [<!ENTITY other SYSTEM "{other.as_uri()}">]>{body}')
    assert "entity" in refusal(path)
    path.write_text("<!-- <OGRVRTDataSource> -->" + body.replace("&other;", "own"))
    assert "OGRVRTDataSource" in refusal(path)


def test_a_virtual_table_in_spatialite_is_not_opened(tmp_path):
    path, other = write(tmp_path, "stops.sqlite"), write(tmp_path, "stops.gml")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA writable_schema = ON")
        sql = f"CREATE VIRTUAL TABLE other USING VirtualOGR('{other}')"
        database.execute(
            "INSERT INTO sqlite_master VALUES ('table', 'other', 'other', 0, ?)", [sql]
        )
    assert [item.name for item in open_dataset(path).layers] == ["stops"]


@pytest.mark.parametrize("is_compressed", ["YES", "NO"])
@pytest.mark.parametrize(
    "wkt",
    [
        "LINESTRING Z (0 0 1, 1.1 1 2, 2 3.3 4, 5 5 5)",
        "MULTIPOLYGON (((0 0, 9.1 0, 9 9, 0 0), (5 1, 8 1, 8 4, 5 1)), ((20 0, 21 0, 21 1, 20 0)))",
        "GEOMETRYCOLLECTION (POINT (1 2), LINESTRING (0 0, 1 1))",
    ],
)
def test_spatialite_geometries_are_those_that_gdal_reads(tmp_path, wkt, is_compressed):
    options = {"SPATIALITE": "YES", "INIT_WITH_EPSG": "NO", "COMPRESS_GEOM": is_compressed}
    path = tmp_path / "a.sqlite"
    layer([shapely.from_wkt(wkt), None]).to_file(path, driver="SQLite", **options)
    assert (
        shapely.to_wkb(shapes(path)).tolist()
        == gpd.read_file(path).geometry.to_wkb().replace({float("nan"): None}).tolist()
    )


def test_a_tiny_point_and_a_blob_that_is_no_geometry():
    tiny = struct.pack("<BBiB3dB", 0, 0x81, 4326, 2, 1, 2, 3, 0xFE)
    assert shapely.from_wkb(spatialite_blobs.to_wkb(tiny)).wkt == "POINT Z (1 2 3)"
    assert shapely.from_wkb(spatialite_blobs.to_wkb(SQUARE.wkb), on_invalid="ignore") is None


def test_parquet_parts_have_their_partitions_and_must_agree(tmp_path):
    path = write(tmp_path, "stops.parquet")
    assert cells(path, "year") == list(gpd.read_parquet(path).year) == [2025, 2025, 2026]
    write_layer(PLACES.to_crs(3301), other := path / "year=2027/part-0.parquet")
    assert "different CRSs" in refusal(path)
    write_layer(PLACES.drop(columns="name"), other)
    assert "different columns" in refusal(path)


@pytest.mark.parametrize("suffix", ["gpkg", "fgb"])
def test_a_curve_inside_a_collection_is_read_like_any_other(tmp_path, suffix):
    arc = struct.pack("<BII6d", 1, 8, 3, 660_000, 6_470_000, 660_001, 6_470_001, 660_002, 6_470_000)
    inner = struct.pack("<BII", 1, 7, 2) + arc + SQUARE.wkb
    table = pa.table({"g": [arc, struct.pack("<BII", 1, 7, 2) + inner + SQUARE.centroid.wkb]})
    options = {"geometry_type": "Unknown", "crs": "EPSG:3301", "SPATIAL_INDEX": "NO"}
    raw.write_arrow(table, path := tmp_path / f"a.{suffix}", geometry_name="g", **options)
    alone, collection = shapes(path)
    assert alone.length == pytest.approx(3.14, abs=0.01)
    assert list(collection.geoms) == [shapely.GeometryCollection([alone, SQUARE]), SQUARE.centroid]
    assert described(path) == [("vector", 2, "EPSG:3301", 0, 0, 0)]
    assert oms("init", tmp_path / "new", "--source", path).code == 0


def test_a_table_is_not_skipped_for_how_its_name_starts(tmp_path):
    path = write_layer(layer([SQUARE]), tmp_path / "a.gpkg")
    with closing(sqlite3.connect(path)) as database:
        for name in ("st_louis", "nga_states", "st_geometry_columns"):
            database.execute(f"CREATE TABLE {name} (n INTEGER)")
    assert [item.name for item in open_dataset(path).layers] == ["a", "st_louis", "nga_states"]

import json
import sqlite3
import zipfile

import geopandas as gpd
import numpy as np
import pandas as pd
import pytest
import shapely
from pyproj import CRS

from oms_checks.core.errors import CannotRewrite
from oms_checks.datasets.readers import open_dataset
from oms_checks.datasets.rewriting import rewrite
from oms_checks.datasets.rewriting.edits import Edit
from tests.support import SQUARE, X, Y, layer, read_layer, write_layer

SHAPES = {
    "polygons": [SQUARE, SQUARE.buffer(30).difference(SQUARE), None, SQUARE.buffer(2)],
    "points with heights": [shapely.Point(X + n, Y, n) for n in range(4)],
    "multipoints": [shapely.MultiPoint([(X, Y + n), (X + 5, Y)]) for n in range(4)],
}
WRITERS = {
    "a.parquet": {},
    "covered.parquet": {"write_covering_bbox": True},
    "native.parquet": {"geometry_encoding": "geoarrow"},
    "a.gpkg": {},
    "a.geojson": {},
    "a.fgb": {"SPATIAL_INDEX": "NO"},
    "a.shp": {},
    "a.shp.zip": {"driver": "ESRI Shapefile"},
}


def rewritten(path, **edit):
    dataset, target = open_dataset(path), path.parent / "copy" / path.name
    rewrite(path, dataset, {dataset.layers[0].name: Edit(**edit)}, target)
    return target


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("name", WRITERS)
def test_rows_and_coordinates_change_and_nothing_else(tmp_path, name, kind):
    frame = layer(SHAPES[kind], code=["007", "Tõrva", None, "x"], size=[1.5, None, 3, 4])
    path = write_layer(frame, tmp_path / name, **WRITERS[name])
    before, rows = read_layer(path), [3, 0, 2, 0, 1]
    after = read_layer(
        rewritten(path, rows=np.array(rows), move=lambda xy: xy + 7, crs=CRS("EPSG:25835"))
    )
    expected = before.iloc[rows].reset_index(drop=True)
    pd.testing.assert_frame_equal(after[["code", "size"]], expected[["code", "size"]])
    assert after.crs.to_epsg() == 25835
    assert after.to_wkt()["geometry"].tolist() == expected.translate(7, 7).to_wkt().tolist()


@pytest.mark.parametrize("name", ["covered.parquet", "a.gpkg", "a.shp", "a.fgb"])
def test_a_box_query_finds_the_moved_features(tmp_path, name):
    path = write_layer(layer([SQUARE], n=[1]), tmp_path / name, **WRITERS[name])
    moved = rewritten(path, move=lambda xy: xy + 1000)
    read = gpd.read_parquet if name.endswith("parquet") else gpd.read_file
    assert len(read(moved, bbox=(X + 999, Y + 999, X + 1020, Y + 1020))) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_csv_rows_keep_their_spelling(tmp_path, encoding):
    path = tmp_path / "a.csv"
    path.write_bytes('id;name\r\n007;"Tõrva\r\nlinn"\r\n\r\n8;b'.encode(encoding))
    text = rewritten(path, rows=np.array([1, 0])).read_bytes().decode(encoding)
    assert text == 'id;name\r\n8;b\r\n007;"Tõrva\r\nlinn"\r\n'


def test_a_json_table_keeps_its_other_members(tmp_path):
    path = tmp_path / "a.json"
    path.write_text('{"unit": "m", "rows": [{"a": 1}, {"a": 2.0}]}')
    text = rewritten(path, rows=np.array([1, 1])).read_text()
    assert json.loads(text) == {"unit": "m", "rows": [{"a": 2.0}, {"a": 2.0}]}


def test_a_pandas_index_stays_with_its_rows(tmp_path):
    frame = pd.DataFrame({"n": [5, 6]}, pd.RangeIndex(2020, 2022, name="year"))
    frame.to_parquet(tmp_path / "a.parquet")
    copy = pd.read_parquet(rewritten(tmp_path / "a.parquet", rows=np.array([1, 0])))
    assert list(copy["n"].items()) == [(2021, 6), (2020, 5)]


def test_other_layers_and_members_are_left_alone(tmp_path):
    frame, path = layer([SQUARE] * 2, n=[1, 2]), tmp_path / "a.gpkg"
    for name in ("first", "second"):
        frame.to_file(path, layer=name)
    copy = rewritten(path, rows=np.array([1, 0]))
    assert [gpd.read_file(copy, layer=n)["n"].tolist() for n in ("first", "second")] == [
        [2, 1],
        [1, 2],
    ]
    archive = write_layer(frame, tmp_path / "a.shp.zip", driver="ESRI Shapefile")
    with zipfile.ZipFile(archive, "a") as opened:
        opened.writestr("licence.txt", "CC0")
    assert zipfile.ZipFile(rewritten(archive, rows=np.array([1]))).read("licence.txt") == b"CC0"


def test_a_geopackage_keeps_a_key_of_its_own(tmp_path):
    path = write_layer(layer([SQUARE] * 3, plot=[4, 7, 9]), tmp_path / "a.gpkg", FID="plot")
    kept = sqlite3.connect(rewritten(path, rows=np.array([0, 2]))).execute("SELECT plot FROM a")
    assert kept.fetchall() == [(4,), (9,)]
    with pytest.raises(CannotRewrite, match="primary key"):
        rewritten(path, rows=np.array([2, 1, 0]))

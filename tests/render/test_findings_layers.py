import geopandas as gpd
import pytest

from tests.support import BOW_TIE, FORMATS, X, Y, oms

pytestmark = pytest.mark.integration


def findings(project):
    path = project.root.parent / "out/found.gpkg"
    report = oms("verify", project.root, "--json", "--findings", path).json
    assert report == project.verify()
    return {name: gpd.read_file(path, layer=name) for name in gpd.list_layers(path)["name"]}


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_offender_is_there_with_its_place_and_attributes(project_in, suffix):
    def spoil(frame):
        frame.loc[frame["parcel_id"] > 4, "geometry"] = BOW_TIE
        return frame.assign(geom="mine", oms_row=7)

    found = findings(
        project_in(suffix).change_output(
            spoil if suffix != "gpkg" else lambda f: spoil(f).drop(columns="geom")
        )
    )
    shapes = found["result_polygons"].query("oms_code == 'invalid_geometry'")
    assert sorted(shapes["parcel_id"]) == [5, 6, 9, 10, 11, 12, 15, 16, 17, 18]
    assert (shapes.crs.to_epsg(), set(shapes["oms_row_"]), shapes.is_valid.any()) == (
        3301,
        {7},
        False,
    )
    assert {(point.x, point.y) for point in found["result_faults"].geometry} == {(X + 5, Y + 5)}
    assert "invalid_geometry" in set(found["findings"]["code"])


def test_a_missing_feature_is_taken_from_its_source(project):
    found = findings(project.change_output(lambda frame: frame.query("parcel_id != 10")))
    assert found["parcels_polygons"][["oms_code", "parcel_id"]].values.tolist() == [
        ["features_missing", 10]
    ]


def test_a_clean_project_replaces_old_findings(project):
    findings(project.copy(project.root.parent / "spoilt").spoil())
    assert {name: len(frame) for name, frame in findings(project).items()} == {"findings": 0}

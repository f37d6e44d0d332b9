import sys
import zipfile

import pytest

LAYER = """<maplayer type="vector" geometry="Polygon"><layername>result</layername>
<datasource>./data/derived/result.gpkg|layername=result</datasource><provider>ogr</provider>
<srs><spatialrefsys><proj4>+proj=lcc</proj4><authid>EPSG:3301</authid></spatialrefsys></srs>
<renderer-v2 type="singleSymbol"/></maplayer>"""
TILES = """<maplayer type="raster"><layername>tiles</layername><provider>wms</provider>
<datasource>type=xyz&amp;url=https://tiles.example/{z}/{x}/{y}.png</datasource>
<srs><spatialrefsys><wkt>PROJCRS</wkt><authid>EPSG:3857</authid></spatialrefsys></srs></maplayer>"""
XML = f"""<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'><qgis>
<layer-tree-group><layer-tree-group name="the_Analysis"/></layer-tree-group>
<projectlayers>{LAYER}{TILES}</projectlayers>
<properties><SpatialRefSys><ProjectionsEnabled>1</ProjectionsEnabled></SpatialRefSys></properties></qgis>"""


def save(project, xml, name="project.qgz", member="project.qgs"):
    with zipfile.ZipFile(project.root / name, "w") as archive:
        archive.writestr(member, xml)
    return project


@pytest.fixture(autouse=True)
def _without_qgis(monkeypatch):
    monkeypatch.setenv("OMS_QGIS_PYTHON", sys.executable)


def test_without_qgis_the_static_checks_pass_and_the_rest_is_untested(project_in):
    report = save(project_in("gpkg"), XML).verify()
    statuses = [check["status"] for check in report["checks"] if check["check"].startswith("qgis.")]
    assert statuses == ["passed"] * 6 + ["not_testable"] * 3
    assert report.one("qgis.layer_crs_matches_data")["data"]["skipped"] == ["tiles"]
    assert report["status"] == "warning"
    assert "apt install python3-qgis" in report.one("qgis.runtime_load")["fix"]


@pytest.mark.parametrize("suffix", ["parquet", "geojson", "fgb", "shp"])
def test_an_outdated_crs_fails_in_any_format(project_in, suffix):
    project, xml = project_in(suffix), XML.replace("gpkg|layername=result", suffix)
    assert save(project, xml).check("qgis.layer_crs_matches_data") == ("passed", None)
    save(project, xml.replace("EPSG:3301", "EPSG:3300"))
    assert project.check("qgis.layer_crs_matches_data") == ("failed", "layer_crs_mismatch")


@pytest.mark.parametrize(
    ("old", "new", "name", "code"),
    [
        ("./data", "../data", "static_valid", "broken_datasource"),
        ("result.gpkg", "gone.gpkg", "static_valid", "broken_datasource"),
        ("|layername=result", "", "static_valid", "broken_datasource"),
        ("layername=result", "layername=renamed", "static_valid", "broken_datasource"),
        (LAYER + TILES, "", "static_valid", "no_layers"),
        ("</qgis>", "", "static_valid", "no_qgs_document"),
        (
            "PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'",
            "[<!ENTITY a 'b'>]",
            "static_valid",
            "no_qgs_document",
        ),
        ("EPSG:3301", "", "every_layer_declares_crs", "layer_crs_undeclared"),
        ("+proj=lcc", "", "every_layer_declares_crs", "layer_crs_incomplete"),
        (LAYER, "", "layer_crs_matches_data", "no_comparable_layers"),
    ],
    ids=lambda value: value[:24],
)
def test_defect(project_in, old, new, name, code):
    assert (
        save(project_in("gpkg"), XML.replace(old, new)).verify().one(f"qgis.{name}")["code"] == code
    )


def test_a_file_that_is_no_qgis_project(project):
    assert (
        save(project, XML, member="notes.txt").verify().one("qgis.static_valid")["code"]
        == "no_qgs_document"
    )
    project.write("project.qgz", XML)
    assert project.verify().verdict("qgis.static_valid") == ("failed", "not_a_zip")


def test_with_delivery_only_its_qgis_targets_are_checked(project_in):
    project = project_in("gpkg")
    (project.root / "views").mkdir()
    save(save(project, "unused"), XML.replace("./data", "../data"), "views/map.qgz").declare_output(
        "views/map.qgz"
    )
    report = project.set(
        {"delivery.targets": [{"id": "desk", "kind": "qgis", "output": "map_qgz"}]}
    ).verify()
    assert report.verdict("delivery.desk.qgis.static_valid") == ("passed", None)
    assert report.verdict("delivery.desk.evidence_matches") == (
        "failed",
        "delivery_artifact_missing",
    )
    assert not report.named("qgis.static_valid")

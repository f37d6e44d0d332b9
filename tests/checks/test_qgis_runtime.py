"""In real QGIS, on a project that QGIS wrote."""

import os
import re
import subprocess
import zipfile

import pytest
from PIL import Image

from tests.support import FIXTURES, PASSED, read_layer, tree, write_layer

pytestmark = pytest.mark.integration
PYTHON = os.environ.get("OMS_QGIS_PYTHON") or "/usr/bin/python3"
RUNTIME = ("runtime_load", "layers_match_manifest", "every_declared_layer_renders")


@pytest.fixture
def mapped(project_in, listener, tmp_path):
    project = project_in("gpkg").set({"presentation.map.layers.0.geometry": "polygon"})
    command = [
        PYTHON,
        "-c",
        (FIXTURES / "make_qgis_project.py").read_text(),
        listener[0],
        tmp_path / "profile",
    ]
    done = subprocess.run(
        command,
        cwd=project.root,
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
        capture_output=True,
    )
    if re.search(rb"(No module named|cannot import name .* from) 'qgis", done.stderr):
        pytest.skip("PyQGIS is not installed (Debian: python3-qgis)")
    assert done.returncode == 0, done.stderr
    return project


def edit(project, old, new):
    with zipfile.ZipFile(project.root / "project.qgz") as archive:
        xml, count = re.subn(old, new, archive.read("project.qgs").decode())
    assert count
    with zipfile.ZipFile(project.root / "project.qgz", "w") as archive:
        archive.writestr("project.qgs", xml)
    return project


def codes(project, *flags):
    report = project.verify("--only", "qgis", *flags)
    return [report.one(f"qgis.{name}").get("code") for name in RUNTIME]


def test_a_sound_project_loads_and_draws_with_no_change_and_no_request(mapped, listener, tmp_path):
    before = tree(mapped.root)
    assert mapped.verify("--only", "qgis").findings == set()
    assert mapped.check("qgis.runtime_load", render_png=tmp_path / "map.png") == PASSED
    assert len(Image.open(tmp_path / "map.png").getcolors(10**6)) > 2
    assert (tree(mapped.root), listener[1]) == (before, [])
    assert codes(mapped, "--allow-remote") == [None] * 3
    assert listener[1]


def test_a_layer_of_another_kind_fails(mapped):
    mapped.set({"presentation.map.layers.1.geometry": "point"})
    assert codes(mapped) == [None, "manifest_layer_mismatch", "manifest_layer_mismatch"]


def test_layers_that_draw_nothing_fail(mapped, tmp_path):
    edit(mapped, 'alpha="1"', 'alpha="0"')
    assert codes(mapped) == [None, None, "declared_layer_not_visible"]
    assert mapped.check("qgis.runtime_load", render_png=tmp_path / "map.png") == (
        "failed",
        "blank_render",
    )


def test_a_service_is_left_alone_and_named_as_untested(mapped, listener):
    edit(mapped, "type=xyz", "layers=a&amp;styles&amp;format=image/png&amp;crs=EPSG:3857")
    assert codes(mapped) == ["layers_not_loaded", None, None]
    assert listener[1] == []


def test_tiles_on_top_leave_the_layers_below_untested(mapped):
    edit(
        mapped,
        r'(?s)<custom-order enabled="0">\s*(<item>.*</item>)\s*(<item>tiles.*?</item>)',
        r'<custom-order enabled="1">\2\1',
    )
    assert codes(mapped) == [None, None, "layer_under_tiles"]


def test_a_layer_is_looked_for_at_its_own_scale(mapped):
    edit(mapped, 'hasScaleBasedVisibilityFlag="0"', 'hasScaleBasedVisibilityFlag="1"')
    edit(mapped, r'minScale="[^"]*"', 'minScale="10"')
    assert codes(mapped) == [None] * 3


def test_qgis_says_the_crs_of_a_format_that_we_do_not_read(mapped):
    name, frame = "qgis.layer_crs_matches_data", read_layer(mapped.output("roads_shown"))
    edit(mapped, r"roads.gpkg\|layername=roads", "roads.gml")
    for crs, verdict in ((3301, PASSED), (25835, ("failed", "layer_crs_mismatch"))):
        write_layer(frame.to_crs(crs), mapped.root / "data/derived/roads.gml")
        assert mapped.check(name) == verdict

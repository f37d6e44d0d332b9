"""A raster works wherever a layer does: from `oms init` to a rerun, an attestation and a map."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image

from tests.rasters.support import write_raster
from tests.rasters.test_reading import VALUES, with_world_file
from tests.support import REPOSITORY, Sample, oms

SCRIPT = """
import rasterio
with rasterio.open("other.tif") as file:
    values, profile = 2 * file.read(), file.meta
with rasterio.open("out.tif", "w", **profile) as file:
    file.write(values)
"""
ABOUT = ["--question", "How high?", "--provider", "Synthetic", "--url", "https://example.org/a"]
ABOUT += ["--license", "CC0-1.0", "--rationale", "It is small."]
STEP = {"id": "double", "operation": "calculate", "input": "other", "expression": "2 * other"}


@pytest.fixture
def adopted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with_world_file(tmp_path / "plain.tif")
    (tmp_path / "job.py").write_text(SCRIPT)
    assert oms("init", "--pipeline", "job.py", "--output", "out.tif", *ABOUT).code == 0
    changes = {
        "processing.steps": [STEP | {"output": "doubled"}],
        "outputs.out.generated_by": "double",
    }
    sample = Sample(tmp_path).set(changes)
    assert oms("run").code == 0
    return sample


def test_an_adopted_script_passes_and_its_world_file_is_pinned(adopted):
    assert adopted.verify("--rerun").findings == set()
    assert list(adopted.manifest["sources"]["other"]["pin"]["sidecars"]) == ["tfw"]
    for name in ("other.tfw", "data/source/other.tfw"):
        adopted.replace("-100", "-90", name)
    assert adopted.verdict("provenance.pin_covers_source") == ("failed", "sidecar_changed")


def test_statistics_beside_a_raster_are_no_part_of_its_pin(adopted):
    adopted.write(
        "data/source/other.tif.aux.xml",
        '<PAMDataset><MDI key="STATISTICS_MEAN">1</MDI></PAMDataset>',
    )
    assert adopted.verdict("provenance.pin_covers_source") == ("passed", None)


def test_a_rerun_is_compared_by_its_cells(adopted):
    def verdict(values, **profile):
        write_raster(adopted.root / "out.tif", values, **profile)
        return adopted.verify("--rerun").verdict("rerun.outputs_semantically_equal")

    assert verdict(2 * VALUES, compress="deflate", tiled=True) == ("passed", None)
    assert verdict(np.where(VALUES == 1, 0, 2 * VALUES)) == (
        "failed",
        "output_semantically_changed",
    )


def test_known_answers_about_cells(adopted):
    own = {"path": "out.tif", "field": "band_1"}
    assert adopted.check("geodata.row_count", path="out.tif", equals=600) == ("passed", None)
    assert (
        adopted.check(
            "geodata.field_sum", **own, filter="band_1 < 17", equals=34.05, tolerance=0.01
        )[0]
        == "passed"
    )
    assert adopted.check("geodata.field_range", **own, max=9) == ("failed", "field_out_of_range")


def test_adding_a_source_and_an_output(adopted):
    write_raster(adopted.root / "more.tif", [VALUES, VALUES])
    assert oms("source", "add", "more.tif", *ABOUT[2:]).code == 0
    assert adopted.manifest["sources"]["more"]["schema"] == {
        "crs": "EPSG:3301",
        "bands": ["band_1", "band_2"],
    }
    write_raster(adopted.root / "second.tif", VALUES)
    assert oms("output", "add", "second.tif").code == 0
    assert adopted.manifest["outputs"]["second"]["format"] == "GeoTIFF (EPSG:3301)"


def test_each_planted_defect_is_caught(adopted):
    mutants = oms("mutate", "--json").json["mutants"]
    assert {item["outcome"] for item in mutants} == {"caught"} and len(mutants) == 6


def test_the_page_draws_the_cells(tmp_path):
    example = REPOSITORY / "sources/projects/jacksboro-slopes"
    oms("verify", example, "--format", "html", "--output", page := tmp_path / "page.html")
    [classes, slope] = re.findall(r'base64,([^"]+)"/>', page.read_text("utf-8"))
    colours = [Image.open(io.BytesIO(base64.b64decode(x))).getcolors() for x in (classes, slope)]
    assert list(map(len, colours)) == [1 + 3, 1 + 5]

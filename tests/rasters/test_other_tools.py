"""Right results from GDAL's and QGIS's own programs raise no alarm, on real data."""

# ruff: noqa: E501 - a case is easiest to read on one line

import json
import os
import shutil
import subprocess

import geopandas as gpd
import numpy as np
import pytest
import shapely

from tests.networks.test_replay import CRS, HOTELS, RANKS, WAYS
from tests.rasters.support import DEM, checked, failure, project_of
from tests.support import REPOSITORY, layer, oms

pytestmark = pytest.mark.integration
needs_gdal = pytest.mark.skipif(
    not shutil.which("gdaldem"), reason="GDAL's programs are not installed"
)
UTM = "EPSG:32616"
PUBLIC = sorted(REPOSITORY.glob("../shared/public-files/**/*.tif"))


def gdal(command, source, target):
    subprocess.run([*command.split(), "-q", source, target], check=True)
    return target


@pytest.fixture(scope="module")
def dem(tmp_path_factory):
    command = f"gdalwarp -t_srs {UTM} -tr 120 120 -r cubic -ot Float32 -dstnodata -9999"
    return gdal(command, DEM, tmp_path_factory.mktemp("gdal") / "dem.tif")


@needs_gdal
@pytest.mark.parametrize(
    ("command", "step"),
    [
        ("gdaldem slope", "slope"),
        ("gdaldem slope -compute_edges -p", "slope, unit: percent"),
        ("gdaldem slope -alg ZevenbergenThorne", "slope"),
        ("gdaldem aspect", "aspect"),
        ("gdaldem aspect -compute_edges", "aspect"),
        ("gdalwarp -tr 500 500 -tap -r average", "resample, resolution_m: 500"),
        ("gdalwarp -tr 50 50 -r bilinear", "resample, resolution_m: 50, method: bilinear"),
        ("gdalwarp -tr 400 400 -r cubic", "resample, resolution_m: 400, method: cubic"),
        ("gdalwarp -tr 360 360 -r sum", "aggregate, factor: 3, statistic: sum"),
        ("gdalwarp -t_srs EPSG:4326", "reproject, crs: 'EPSG:4326'"),
        (
            "gdalwarp -t_srs EPSG:32617 -tr 200 200 -r bilinear",
            "warp, crs: 'EPSG:32617', resolution_m: 200",
        ),
        (
            "gdal_translate -projwin 735050 4060010 750070 4045030",
            "clip, bbox: [735050, 4045030, 750070, 4060010]",
        ),
    ],
)
def test_gdal(tmp_path, dem, command, step):
    result = gdal(command, dem, tmp_path / "made.tif")
    checked(project_of(tmp_path, {"dem": dem}, f"{{operation: {step}}}", result, UTM))


@needs_gdal
def test_one_scale_for_both_axes_of_a_grid_in_degrees(tmp_path):
    result = gdal("gdaldem slope -s 111120", DEM, tmp_path / "made.tif")
    found = failure(project_of(tmp_path, {"dem": DEM}, "{operation: slope}", result, UTM))
    assert "a degree of longitude was taken" in found["data"]["cause"]


@needs_gdal
@pytest.mark.parametrize("path", [DEM, *PUBLIC], ids=lambda path: path.name)
def test_a_raster_is_described_as_gdalinfo_describes_it(path):
    info = json.loads(
        subprocess.check_output(["gdalinfo", "-json", "-mm", path], stderr=subprocess.DEVNULL)
    )
    [ours] = oms("describe", path, "--json").json["layers"]
    assert (ours["size"], ours["transform"]) == (info["size"], pytest.approx(info["geoTransform"]))
    assert bool(ours["crs"]) == ("coordinateSystem" in info)
    assert not ours["crs"] or ours["crs_name"] in info["coordinateSystem"]["wkt"]
    for own, band in zip(ours["bands"], info["bands"], strict=True):
        assert own["type"] == band["type"].lower().replace("byte", "uint8")
        assert str(own["nodata"]).lower() == str(band.get("noDataValue")).lower()
        assert len(ours["overviews"]) == len(band.get("overviews", ()))
        theirs = [band["computedMin"], band["computedMax"]] if "computedMin" in band else None
        room = 3 if ours["compression"] == "JPEG" else 1e-3  # its decoders differ
        assert own["range"] == (theirs and pytest.approx(theirs, abs=room))


QGIS = """
from qgis.analysis import QgsNativeAlgorithms
from qgis.core import *

app = QgsApplication([], False)
app.initQgis()
app.processingRegistry().addProvider(provider := QgsNativeAlgorithms())

def run(name, **settings):
    algorithm = app.processingRegistry().createAlgorithmById(f"native:{name}")
    context = QgsProcessingContext()
    context.setProject(QgsProject.instance())
    assert algorithm.run(settings, context, QgsProcessingFeedback())[1], name

run("slope", INPUT="dem.tif", OUTPUT="slope.tif")
run("aspect", INPUT="dem.tif", OUTPUT="aspect.tif")
run("zonalstatisticsfb", INPUT="zones.gpkg", INPUT_RASTER="dem.tif", STATISTICS=[0, 1, 2, 3, 5, 6], OUTPUT="zonal.gpkg")
run("rastersampling", INPUT="sites.gpkg", RASTERCOPY="dem.tif", OUTPUT="sampled.gpkg")
roads = dict(INPUT="ways.gpkg", DIRECTION_FIELD="oneway", VALUE_FORWARD="yes", STRATEGY=0)
run("shortestpathlayertopoint", **roads, START_POINTS="hotels.gpkg", END_POINT="%s,%s", OUTPUT="routes.gpkg")
run("serviceareafromlayer", **roads, START_POINTS="ranks.gpkg", TRAVEL_COST2=400, OUTPUT_LINES="areas.gpkg")
import os; os._exit(0)
"""


@pytest.fixture(scope="module")
def qgis(dem):
    if subprocess.run(
        ["/usr/bin/python3", "-c", "import qgis.analysis"], capture_output=True
    ).returncode:
        pytest.skip("QGIS is not installed")
    xy = np.random.default_rng(1).uniform((735_000, 4_042_000), (757_000, 4_065_000), (20, 2))
    sites = layer(shapely.points(xy), UTM, id=range(20))
    layers = {"sites": sites, "zones": sites.set_geometry(sites.buffer(np.arange(20) * 150 + 30))}
    layers |= {"hotels": HOTELS, "ranks": RANKS[:6], "ways": WAYS}
    for name, frame in layers.items():
        frame.to_file(dem.with_name(f"{name}.gpkg"))
    own = os.environ | {"QT_QPA_PLATFORM": "offscreen", "PYTHONPATH": "", "HOME": str(dem.parent)}
    script = QGIS % RANKS.geometry[0].coords[0]
    subprocess.run(["/usr/bin/python3", "-c", script], cwd=dem.parent, env=own, check=True)
    return layers | {"dem": dem, "rank": RANKS[:1]}


ROADS = "network: ways, oneway_field: oneway"


@needs_gdal
@pytest.mark.parametrize(
    ("sources", "step", "made", "dropped"),
    [
        ("dem", "native:slope", "slope.tif", ""),
        ("dem", "aspect", "aspect.tif", ""),
        (
            "zones dem",
            "zonal_statistics, target: dem, prefix: _, stats: count sum mean median min max",
            "zonal.gpkg",
            "",
        ),
        ("sites dem", "raster_sampling, target: dem", "sampled.gpkg", ""),
        (
            "hotels rank ways",
            f"shortest_path, target: rank, {ROADS}, output_field: cost",
            "routes.gpkg",
            "start end",
        ),
        ("ranks ways", f"service_area, {ROADS}, distance_m: 400", "areas.gpkg", "type start"),
    ],
)
def test_qgis(tmp_path, qgis, sources, step, made, dropped):
    result = qgis["dem"].with_name(made)
    if result.suffix == ".gpkg":  # without QGIS's own notes on each row
        result = gpd.read_file(result).drop(columns=dropped.split())
    used = {name: qgis[name] for name in sources.split()}
    checked(
        project_of(tmp_path, used, f"{{operation: {step}}}", result, CRS if "ways" in used else UTM)
    )

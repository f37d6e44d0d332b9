"""Areas on the ellipsoid, datum shifts, areas across 180°, and the CRS that `init` proposes."""

import numpy as np
import pytest
import shapely
from pyproj import CRS, Transformer

from oms_checks.datasets.location import aoi, crs, earth, metric_crs
from oms_checks.steps.replay import shapes
from tests.support import FACTS, SQUARE, Sample, X, Y, layer, oms, write_layer

EARTH_KM2 = 510_065_622
SHIFTED = "+proj=longlat +ellps=GRS80 +towgs84=-87,-98,-121"


def km2(*shapes):
    return earth.true_size(np.array(shapes, object), 2) / 1e6


def test_nested_parts_count():
    parts = [shapely.box(n, 50, n + 1, 51) for n in (0, 3)]
    nested = shapely.GeometryCollection([shapely.GeometryCollection([shapely.MultiPolygon(parts)])])
    assert km2(nested) == pytest.approx(km2(*parts).sum())


@pytest.mark.parametrize("box", [(-180, -23, 180, 23), (-180, 10, 100, 40), (0, -90, 180, 0)])
def test_a_box_that_is_cut_along_180_degrees_follows_the_map(box):
    equal_area = Transformer.from_crs(4326, 6933, always_xy=True)
    west, south, east, north = *equal_area.transform(*box[:2]), *equal_area.transform(*box[2:])
    assert km2(shapely.box(*box)) == pytest.approx((east - west) * (north - south) / 1e6, rel=1e-5)


def test_the_whole_earth_its_equator_and_a_box_across_180_degrees():
    assert km2(shapely.box(-180, -90, 180, 90)) == pytest.approx(EARTH_KM2)
    assert km2(shapely.box(179, 0, -179, 1)) == pytest.approx(km2(shapely.box(0, 0, 2, 1)))
    band = np.array([shapely.box(-180, 0, 180, 1e-9)])
    assert earth.true_size(band, 1) == pytest.approx(2 * 40_075_017)


@pytest.mark.parametrize(
    ("west", "east"), [(0, 360), (-180.0000004, 180.0000004), (-180, 179.999999)]
)
def test_a_belt_round_the_earth_has_one_area_wherever_it_is_cut(west, east):
    belts = np.array([shapely.box(west, -23, east, 23), shapely.box(-180, -23, 180, 23)])
    cut_elsewhere, usual = earth.true_size(belts, 2)
    assert cut_elsewhere == pytest.approx(usual)


def test_a_datum_shift_is_kept_wherever_the_crs_is_written():
    expected = Transformer.from_crs(SHIFTED, 4326, always_xy=True).transform(25, 58)
    for system in (CRS(SHIFTED), *crs.from_text(SHIFTED)):
        [moved] = earth.mover(system, CRS(4326))(np.array([shapely.Point(25, 58)]))
        assert (moved.x, moved.y) == pytest.approx(expected, abs=1e-9) != (25, 58)
    unshifted = "+proj=utm +zone=35 +ellps=GRS80 +towgs84=0,0,0"
    assert crs.equivalent(CRS(unshifted), CRS(25835))
    assert not crs.equivalent(CRS(unshifted.replace("0,0,0", "-87,-98,-121")), CRS(25835))


def test_a_shift_is_applied_towards_a_code_with_the_same_grid():
    grid = "+proj=tmerc +lat_0=49 +lon_0=-2 +k=0.9996012717 +x_0=400000 +y_0=-100000 +ellps=airy"
    own, known = CRS(f"{grid} +towgs84=375,-111,575"), CRS(27700)
    expected = Transformer.from_crs(own, known, always_xy=True).transform(4e5, 3e5)
    [moved] = earth.mover(own, known)(np.array([shapely.Point(4e5, 3e5)]))
    assert (moved.x, moved.y) == pytest.approx(expected, abs=1e-6) != (4e5, 3e5)
    assert not shapes.same_system(own, known)
    assert (earth.slack_m(own, known), earth.slack_m(own, own)) == (10, 0.01)


def test_an_aoi_may_run_east_across_180_degrees(project):
    russia = [19.6, 41.2, -169, 81.9]
    assert isinstance(aoi.parse(russia, "EPSG:4326"), aoi.AreaOfInterest)
    assert isinstance(aoi.parse([X + 1, Y, X, Y + 1], "EPSG:3301"), str)
    assert isinstance(aoi.parse([27, 58, 26, 59], "EPSG:4326"), str)
    assert (
        project.set({"project.aoi": {"bbox": russia, "crs": "EPSG:4326"}}).verify().findings
        == set()
    )
    project.set({"project.aoi.bbox": [170, -20, -169, -10]})
    assert project.verify()["status"] != "passed"


@pytest.mark.parametrize(
    ("box", "name"),
    [
        ((-125, 24, -66, 49), "NAD83"),
        ((-168, 18, -66, 71), "National Atlas Equal Area"),
        ((-10, 35, 30, 70), "LAEA Europe"),
        ((-180, -90, 180, 84), "EASE-Grid 2.0 Global"),
        ((-180, 75, 180, 90), "Arctic Polar"),
    ],
)
def test_the_proposed_crs_fits_the_place(box, name):
    assert name in metric_crs.propose(metric_crs.lonlat_grid(box, CRS(4326)), []).name


def test_the_world_is_measured_on_the_ellipsoid(tmp_path):
    write_layer(layer([shapely.box(-170, -89, 170, 84)], 4326, id=[1]), tmp_path / "world.gpkg")
    said = oms("init", tmp_path / "new", "--source", tmp_path / "world.gpkg", *FACTS).stdout
    assert "`method: geodesic`" in said and "%" not in said


def test_an_adopted_outputs_crs_comes_first(tmp_path, monkeypatch):
    work = Sample(tmp_path)
    write_layer(layer([SQUARE], id=[1]), tmp_path / "in.gpkg")
    write_layer(layer([SQUARE], id=[1]).to_crs(3035), tmp_path / "out.gpkg")
    work.write("job.py", "read('in.gpkg')")
    monkeypatch.chdir(tmp_path)
    assert oms("init", "--pipeline", "job.py", "--output", "out.gpkg", *FACTS).code == 0
    assert work.manifest["processing"]["analysis_crs"] == "EPSG:3035"


@pytest.mark.parametrize("method", ["structure", "linework"])
def test_either_repair_of_a_bow_tie_with_a_spike_is_accepted(tmp_path, method):
    ring = [(0, 0), (100, 100), (100, 0), (200, -100), (100, 0), (0, 100)]
    spiked = shapely.Polygon(np.add(ring, (X, Y)))
    write_layer(layer([spiked, SQUARE], id=[1, 2]), tmp_path / "plots.gpkg")
    assert oms("init", tmp_path / "new", "--source", tmp_path / "plots.gpkg", *FACTS).code == 0
    made = Sample(tmp_path / "new").replace('"structure"', f'"{method}"')
    assert made.run().verify().findings == set()


@pytest.mark.parametrize("is_shifted", [True, False])
def test_a_pipeline_must_apply_its_sources_datum_shift(tmp_path, monkeypatch, is_shifted):
    work = Sample(tmp_path)
    plots = layer([shapely.box(25 + n / 100, 58, 25.005 + n / 100, 58.003) for n in range(3)], 4326)
    plots = plots.assign(id=[1, 2, 3]).set_crs(SHIFTED, allow_override=True)
    write_layer(plots, tmp_path / "in.parquet")
    relabel = "" if is_shifted else ".set_crs(4326, allow_override=True)"
    code = f"geopandas.read_parquet('in.parquet'){relabel}.to_crs(3301).to_parquet('out.parquet')"
    work.write("job.py", f"import geopandas\n{code}")
    monkeypatch.chdir(tmp_path)
    flags = ("--pipeline", "job.py", "--output", "out.parquet", "--analysis-crs", "EPSG:3301")
    assert oms("init", *flags, *FACTS).code == 0
    step = {"operation": "reproject", "input": "in", "crs": "EPSG:3301", "output": "out"}
    work.set({"processing.steps": [{"id": "analysis", **step}]})
    assert oms("run").code == 0
    codes = {code for _, _, code in work.verify().findings}
    assert codes == (set() if is_shifted else {"geometry_changed"})

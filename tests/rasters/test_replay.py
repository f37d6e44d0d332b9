"""Raster steps on real elevations, beside rasterstats, exactextract, rasterio and NumPy."""

# ruff: noqa: E501 - a case is easiest to read on one line

import warnings

import numpy as np
import pandas as pd
import pytest
import rasterio
import rasterio.features
import rasterio.mask
import rasterstats
import scipy
import shapely
from exactextract import exact_extract
from rasterio.warp import Resampling, calculate_default_transform, reproject

from tests.helpers.mini import bases, verdicts
from tests.rasters.support import DEM, GRID, checked, failure, project_of, write_raster
from tests.support import X, Y, layer

UTM = "EPSG:32616"
REPLAY = ("--only", "differential", "--skip", "differential.values_explained")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("rasters"), np.random.default_rng(3)
    with rasterio.open(DEM) as file:
        grid, width, height = calculate_default_transform(
            file.crs, UTM, *file.shape[::-1], *file.bounds, resolution=250
        )
        z = np.full((height, width), -9999, "float32")
        reproject(
            rasterio.band(file, 1),
            z,
            dst_transform=grid,
            dst_crs=UTM,
            dst_nodata=-9999,
            resampling=Resampling.bilinear,
        )
    own = {"crs": UTM, "transform": grid}
    classes = np.where(z < 0, 0, np.digitize(z, [400, 600, 800]) * 10 + 10)
    box = shapely.box(*rasterio.transform.array_bounds(height, width, grid))
    spots = shapely.points(rng.uniform(box.bounds[:2], box.bounds[2:], (30, 2)))
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(spots[:12])))
    return {
        "dem": write_raster(folder / "dem.tif", z, nodata=-9999, **own),
        "cover": write_raster(folder / "cover.tif", classes, "uint8", nodata=0, **own),
        "scene": write_raster(
            folder / "scene.tif", rng.integers(1, 4000, (4, 20, 20)), "uint16", **own
        ),
        "zones": layer(shapely.intersection(cells, box.buffer(-900)), UTM, id=range(12)),
        "sites": layer(spots, UTM, id=range(30)).to_crs(4326),
    }


def stats(name, function, more=""):
    return f"t = zones.assign(v=[x['{function}'] for x in rasterstats.zonal_stats(zones, {name}, stats='{function}'{more})])"


SAMPLED = "t = sites.assign(v=rasterstats.point_query(sites.to_crs(UTM), dem, interpolate='{}'))"
EXACT = "t = zones.assign(v=exact_extract(str(dem), zones, '{0}', output='pandas')['{0}'])"
COARSER = """
f = rasterio.open({}); shape = (f.height // 2, f.width // 2)
cells = f.read(1, window=((0, 2 * shape[0]), (0, 2 * shape[1])), out_shape=shape, resampling=Resampling.{})
t = save(cells, f, transform=f.transform @ f.transform.scale(2))
"""
BY_CLASS = "c = pd.DataFrame({'kind': rasterio.open(cover).read(1).ravel(), 'z': rasterio.open(dem).read(1).ravel()}).query('kind > 0')\n"
SLOPE = "{operation: slope, unit: degrees, method: gradient, z_factor: 4}"
WARPED_SLOPE = """
f = rasterio.open(dem); to = 'EPSG:32617'
grid, width, height = calculate_default_transform(f.crs, to, f.width, f.height, *f.bounds, resolution=280)
z = np.full((height, width), np.nan, 'float32')
reproject(rasterio.band(f, 1), z, dst_transform=grid, dst_crs=to, dst_nodata=np.nan, resampling=Resampling.{})
t = save(np.degrees(np.arctan(np.hypot(*np.gradient(4 * z, 280)))) + 0 * z, f, crs=to, transform=grid, nodata=np.nan)
"""
# name: the sources, the steps, a right script, what makes it wrong, and words of the finding
CASES = {
    "zonal mean": (
        "zones dem", "{operation: zonal_stats, target: dem, stat: mean, output_field: v, all_touched: false}",
        stats("dem", "mean"), ("')])", "', all_touched=True)])"), "all cells that the zone touches count",
    ),
    "any usual cells": (
        "zones dem", "{operation: zonal_statistics, raster: dem, statistic: sum, output_field: v}",
        stats("dem", "sum", ", all_touched=True"), ("'sum'", "'mean'"), "it is the mean, not the sum",
    ),
    "median by fractions": (
        "zones dem", "{operation: zonal_statistics, target: dem, stats: {v: median}}",
        EXACT.format("median"), ("median", "mean"), "it is the mean, not the median",
    ),
    "several statistics": (
        "zones dem", "{operation: zonal_stats, target: dem, stats: min max std range percentile_90 count}",
        "t = zones.join(pd.DataFrame(rasterstats.zonal_stats(zones, dem, stats='min max std range percentile_90 count')))",
        ("zones, dem", "zones.envelope, dem"), "bounding box",
    ),
    "majority": (
        "zones cover", "{operation: zonal_stats, target: cover, statistic: majority, output_field: v}",
        stats("cover", "majority"), ("majority", "minority"), "v is not what",
    ),
    "a share of cells": (
        "zones dem", "{operation: zonal_stats, target: dem, expression: high = 100 * count_if(value > 600) / count()}",
        "t = zones.assign(high=[x['h'] for x in rasterstats.zonal_stats(zones, dem, add_stats={'h': lambda a: 100 * (a > 600).mean()})])",
        ("600", "650"), "high is not what",
    ),
    "classes in zones": (
        "zones cover", "{operation: tabulate_area, target: cover}",
        "t = zones.join(pd.DataFrame(rasterstats.zonal_stats(zones, cover, categorical=True)).fillna(0).add_prefix('n'))",
        ("zones, cover", "zones.buffer(600), cover"), "are not what",
    ),
    "the whole raster": (
        "dem", "{operation: raster_statistics, expression: 'top = max(value), mean_m = mean(value)'}",
        "z = rasterio.open(dem).read(1, masked=True); t = pd.DataFrame({'top': [z.max()], 'mean_m': [z.mean()]})",
        ("True", "False"), "the nodata value -9999 was taken for data",
    ),
    "nearest cell": (
        "sites dem", "{operation: sample, target: dem, output_field: v, method: nearest}",
        SAMPLED.format("nearest"), ("nearest", "bilinear"), "bilinearly",
    ),
    "points with no value dropped": (
        "sites dem", "{operation: sample, target: dem, output_field: v, method: nearest, drop_nodata: true}",
        SAMPLED.format("nearest") + ".dropna()", (".dropna()", ".dropna()[1:]"), "1 row is missing",
    ),
    "between cells": (
        "sites dem", "{operation: point_query, target: dem, output_field: v}",
        SAMPLED.format("bilinear"), ("(UTM)", "(UTM).translate(500)"), "v is not what",
    ),
    "band maths": (
        "scene", "{operation: raster_calculator, expression: (nir - red) / (nir + red), bands: {red: 3, nir: 4}}",
        "f = rasterio.open(scene); r, n = f.read((3, 4)).astype('float32'); t = save((n - r) / (n + r), f)",
        (".astype('float32')", ""), "band_1 is not what",
    ),
    "two rasters": (
        "dem cover", "{operation: calculate, target: cover, expression: (dem > 500) & (cover == 20)}",
        "f = rasterio.open(dem); z = f.read(1, masked=True); c = rasterio.open(cover).read(1)\n"
        "t = save(((z > 500) & (c == 20)).astype('uint8').filled(255), f, nodata=255)",
        ("filled(255)", "filled(0)"), "it should have no data there",
    ),
    "rescaling": (
        "dem", "{operation: calculate, expression: (dem - min(dem)) / (max(dem) - min(dem))}",
        "f = rasterio.open(dem); z = f.read(1, masked=True); t = save(((z - z.min()) / (z.max() - z.min())).filled(-9999), f)",
        ("filled(-9999)", "filled(-9999).astype('int16')"), "has lost their fractions",
    ),
    "ranges": (
        "dem", "{operation: reclassify, ranges: [[null, 400, 10], [400, 600, 20], [600, 800, 30], [800, null, 40]]}",
        "f = rasterio.open(cover); t = save(f.read(1), f)", ("f.read(1)", "f.read(1)[::-1]"), "band_1 is not what",
    ),
    "a mapping": (
        "cover", "{operation: reclassify, mapping: {10: 1, 20: 1, 30: 2}}",
        "f = rasterio.open(cover); c = f.read(1); t = save(np.select([c == 10, c == 20, c == 30], [1, 1, 2], c.astype(int)), f)",
        ("f)", "f, transform=f.transform @ f.transform.translation(0.5, 0.5))"), "shifted by 0.5 of a cell",
    ),
    "clip": (
        "dem zones", "[{operation: filter, input: zones, expression: id < 4}, {operation: clip, input: dem, target: t0}]",
        "f = rasterio.open(dem); z, grid = rasterio.mask.mask(f, zones.geometry[:4], crop=True); t = save(z[0], f, transform=grid)",
        ("transform=grid", "transform=f.transform"), "band_1 is not what",
    ),
    "average": (
        "dem", "{operation: resample, factor: 2, method: average}",
        COARSER.format("dem", "average"), (".average", ".nearest"), "resampled by nearest",
    ),
    "mode": (
        "cover", "{operation: resample, resolution_m: 500, resampling: majority}",
        COARSER.format("cover", "mode"), (".mode", ".average"), "classes that the steps do not give",
    ),
    "a moving mean": (
        "dem", "{operation: focal_statistics, statistic: mean, window: 5x5}",
        "f = rasterio.open(dem); z = f.read(1, masked=True).filled(np.nan); t = save(scipy.ndimage.generic_filter(z, np.nanmean, 5) + 0 * z, f, nodata=np.nan)",
        ("mean, 5", "mean, 11"), "taken as its radius",
    ),
    "rasterise": (
        "zones dem", "{operation: rasterize, target: dem, field: id, fill: -1}",
        "f = rasterio.open(dem); t = save(rasterio.features.rasterize(zip(zones.geometry, zones.id), f.shape, -1, transform=f.transform, dtype='int16'), f)",
        ("zones.id)", "zones.id[::-1])"), "band_1 is not what",
    ),
    "polygonise": (
        "cover", "{operation: polygonize, output_field: kind, connectivity: 4}",
        "f = rasterio.open(cover); c = f.read(1); found = list(rasterio.features.shapes(c, c > 0, 4, f.transform))\n"
        "t = layer([shapely.geometry.shape(x) for x, _ in found], UTM, kind=[x for _, x in found])",
        ("0, 4", "0, 8"), "share a corner",
    ),
    "slope from numpy, and then its mean": (
        "dem zones", "[{operation: slope, unit: percent}, {operation: zonal_stats, zones: zones, statistic: mean, output_field: v}]",
        "f = rasterio.open(dem); z = f.read(1, masked=True).filled(np.nan); s = save(100 * np.hypot(*np.gradient(z, 250)) + 0 * z, f, nodata=np.nan)\n"
        + stats("s", "mean"), ("z, 250", "z, 1"), "v is not what",
    ),
    "zones that are a raster": (
        "dem cover", "{operation: zonal_stats, zones: cover, columns: {cells: number of cells, height: mean of dem, high: number of cells with dem >= 600}}",
        BY_CLASS + "t = c.assign(high=c.z >= 600).groupby('kind').agg(cells=('z', 'size'), height=('z', 'mean'), high=('high', 'sum')).reset_index()",
        ("'mean'", "'median'"), "it is the median, not the mean",
    ),
    "two rasters in the classes of one": (
        "cover dem", "[{operation: calculate, input: dem, expression: dem / 0.3048}, {operation: zonal_stats, input: cover, target: [dem, t0], expression: 'top_m = max(dem), top_ft = max(t0)'}]",
        BY_CLASS + "t = c.assign(ft=c.z / 0.3048).groupby('kind').agg(top_m=('z', 'max'), top_ft=('ft', 'max')).reset_index()",
        ("0.3048", "0.3"), "top_ft is not what",
    ),
    "slope after a warp": (
        "dem", f"[{{operation: warp, crs: 'EPSG:32617', resolution_m: 280, method: bilinear}}, {SLOPE}]",
        WARPED_SLOPE.format("bilinear"), ("np.arctan", ""), "taken for an angle",
    ),
    "slope after a warp by nearest": (
        "dem", f"[{{operation: warp, crs: 'EPSG:32617', resolution_m: 280, method: nearest}}, {SLOPE}]",
        WARPED_SLOPE.format("nearest"), ("32617", "3857"), "it was put in WGS 84 / Pseudo-Mercator",
    ),
}  # fmt: skip


def analysed(root, data, sources, steps, script):
    def save(values, like, **changes):
        own = {"crs": like.crs, "transform": like.transform, "nodata": like.nodata} | changes
        return write_raster(root / "made.tif", values, values.dtype, **own)

    names = globals() | data | {"save": save, "exact_extract": exact_extract}
    names |= {"pd": pd, "rasterstats": rasterstats, "scipy": scipy}
    with warnings.catch_warnings(action="ignore"):
        exec(script, names)
    return project_of(root, {name: data[name] for name in sources.split()}, steps, names["t"], UTM)


@pytest.mark.parametrize("name", CASES)
def test_right_and_wrong(tmp_path, data, name):
    sources, steps, script, (old, new), words = CASES[name]
    checked(analysed(tmp_path / "right", data, sources, steps, script))
    assert old in script
    wrong = analysed(tmp_path / "wrong", data, sources, steps, script.replace(old, new))
    status = "warning" if name == "classes in zones" else "failed"  # its names are only a guess
    assert words in failure(wrong, status)["message"]


IN_SENTENCES = {
    "band maths": (
        "{operation: raster_calc, expression: (b4 - b3) / (b4 + b3), nodata: -9999 where a band has none, values: taken as they are stored}",
        ("(n - r)", "(r - n)"), ("(n + r)", "(n + r + 9)"), "the wrong way round",
    ),
    "zonal mean": (
        "{operation: zonal_stats, target: dem, stat: mean, output_field: v, cells: those that lie in the zone, odd: the median serves for it}",
        ("'mean'", "'sum'"), ("'mean'", "'median'"), "it is the sum, not the mean",
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", IN_SENTENCES)
def test_with_sentences_for_settings_only_a_known_mistake_is_reported(tmp_path, data, name):
    (sources, _, script, *_), (steps, known, other, words) = CASES[name], IN_SENTENCES[name]
    for number, text in enumerate((script, script.replace(*other))):
        report = analysed(tmp_path / str(number), data, sources, steps, text).verify(*REPLAY)
        assert {check["status"] for check in report["checks"]} <= {"passed", "not_testable"}
        assert report["outputs_checked"][0]["parts"][-1]["basis"] in ("unchecked", "explained")
    report = analysed(tmp_path, data, sources, steps, script.replace(*known)).verify(*REPLAY)
    [found] = [x for x in report["checks"] if x["status"] in ("warning", "failed")]
    assert (found["status"], found["code"]) == ("warning", "value_disagrees")
    assert words in found["data"]["cause"] and "We could not read" in found["message"]


def test_a_band_that_agrees_only_loosely_is_not_called_checked(tmp_path, data):
    sources, steps, script, *_ = CASES["slope after a warp"]
    steeper = analysed(tmp_path, data, sources, steps, script.replace("4 * z", "4.15 * z"))
    [coverage] = steeper.verify(*REPLAY)["outputs_checked"]
    assert coverage["parts"][-1]["basis"] == "unchecked" or not coverage["parts"][-1]["agrees"]


@pytest.mark.parametrize(
    ("sources", "settings"),
    [
        ("zones dem", "target: dem, columns: {v: mean of slope}"),
        ("zones dem scene", "target: [scene, dem], columns: {v: mean of dem}"),
        ("zones sites dem", "target: [sites, dem], columns: {v: mean of dem}"),
        ("zones dem", "target: dem, columns: {v: 'mean of dem, rounded to 5'}"),
    ],
)
def test_statistics_that_we_cannot_be_sure_of_are_unchecked(tmp_path, data, sources, settings):
    steps = f"{{operation: zonal_stats, {settings}}}"
    report = analysed(tmp_path, data, sources, steps, stats("dem", "mean")).verify(*REPLAY)
    assert {check["status"] for check in report["checks"]} <= {"passed", "not_testable"}
    assert report["outputs_checked"][0]["parts"][-1]["basis"] in ("unchecked", "explained")


def test_words_in_place_of_a_column_are_no_fault(tmp_path, data):
    steps = "{operation: drop_duplicates, by: identical geometry}"
    report = analysed(tmp_path, data, "zones", steps, "t = zones").verify(*REPLAY)
    assert {check["status"] for check in report["checks"]} == {"passed", "not_testable"}


def test_the_rule_that_matched_is_named(tmp_path, data):
    sources, steps, script, *_ = CASES["any usual cells"]
    readings = checked(analysed(tmp_path, data, sources, steps, script))["readings"]
    assert readings[0] == "all cells that the zone touches count"


SQUARE = layer([shapely.box(X, Y, X + 200, Y + 200)], id=[1])
SUM = "{operation: zonal_statistics, target: people, statistic: sum, output_field: total}"


@pytest.mark.parametrize("nodata", [-99999, None], ids=["declared", "undeclared"])
def test_nodata_in_a_sum(tmp_path, nodata):
    people = write_raster(tmp_path / "p.tif", [[10, 20], [30, -99999]], nodata=nodata)
    sources = {"zones": SQUARE, "people": people}
    checked(project_of(tmp_path, sources, SUM, SQUARE.assign(total=60)))
    found = failure(project_of(tmp_path, sources, SUM, SQUARE.assign(total=-99939)))
    assert "nodata value -99999" in found["data"]["cause"]


def test_a_scale_that_was_not_applied(tmp_path):
    plots = layer([shapely.Point(X + 50, Y + 150)], id=[1])
    sources = {
        "plots": plots,
        "grid": write_raster(tmp_path / "g.tif", [[620]], "int16", scale=0.001),
    }
    step = "{operation: sample_raster, target: grid, output_field: ndvi}"
    checked(project_of(tmp_path, sources, step, plots.assign(ndvi=0.62)))
    found = failure(project_of(tmp_path, sources, step, plots.assign(ndvi=620.0)))
    assert "factor of 1,000" in found["message"] and "scale of 0.001" in found["data"]["cause"]


@pytest.mark.parametrize(
    ("values", "transform"),
    [
        ([[3, 4], [1, 2]], rasterio.Affine(100, 0, X, 0, 100, Y)),
        ([[3, 1], [4, 2]], rasterio.Affine(0, 100, X, 100, 0, Y)),
    ],
    ids=["south-up", "rotated"],
)
def test_a_grid_that_is_not_north_up(tmp_path, values, transform):
    north = layer([shapely.box(X, Y + 100, X + 200, Y + 200)], id=[1])
    sources = {
        "zones": north,
        "people": write_raster(tmp_path / "p.tif", values, transform=transform),
    }
    checked(project_of(tmp_path, sources, SUM, north.assign(total=3)))
    assert failure(project_of(tmp_path, sources, SUM, north.assign(total=7)))


def test_another_cell_size_than_declared(tmp_path):
    path = write_raster(tmp_path / "p.tif", np.ones((8, 8)))
    found = failure(project_of(tmp_path, {"a": path}, "{operation: resample, factor: 2}", path))
    assert found["code"] == "grid_disagrees" and "cells of 200 by 200" in found["message"]


def test_a_missing_band(tmp_path):
    sources = {"zones": SQUARE, "people": write_raster(tmp_path / "p.tif", [[1]])}
    sample = project_of(tmp_path, sources, SUM.replace("}", ", band: 3}"), SQUARE.assign(total=1))
    check = sample.verify("--only", "differential").one("differential.steps_sound")
    assert check["code"] == "step_invalid" and "has no band 3" in check["message"]


def test_replay_goes_on_from_a_raster_that_custom_work_has_saved(tmp_path):
    sources = {"people": write_raster(tmp_path / "p.tif", [[1, 2], [3, 4]]), "zones": SQUARE}
    write_raster(tmp_path / "smooth.tif", [[2, 2], [2, 2]])
    steps = "[{operation: custom, saved_as: smooth.tif}, " + SUM.replace("people", "zones") + "]"
    assert (
        "expected 8"
        in failure(project_of(tmp_path, sources, steps, SQUARE.assign(total=10)))["data"][
            "samples"
        ][0]["reason"]
    )


@pytest.mark.parametrize(
    ("values", "profile", "settings", "right", "wrong"),
    [
        ([[10, 30], [25000, -9999]], {}, "statistic: sum", 25040, 15041),
        ([[10, 30], [20, 9999]], {"nodata": -1}, "statistic: sum", 10059, 60),
        ([[10, 30], [20, 7]], {"scale": 0.5}, "statistic: sum, nodata: 7", 30, 33.5),
        ([[[1, 2], [3, 4]], [[10, 20], [30, 40]]], {}, "expression: sum(b2)", 100, 10),
    ],
)
def test_which_values_count(tmp_path, values, profile, settings, right, wrong):
    sources = {"zones": SQUARE, "people": write_raster(tmp_path / "p.tif", values, **profile)}
    step = SUM.replace("statistic: sum", settings)
    checked(project_of(tmp_path, sources, step, SQUARE.assign(total=right)))
    assert failure(project_of(tmp_path, sources, step, SQUARE.assign(total=wrong)))


def test_the_nodata_value_of_a_sources_schema(tmp_path):
    sources = {"zones": SQUARE, "people": write_raster(tmp_path / "p.tif", [[10, 20], [30, 255]])}
    stated = {"sources.people.schema": {"nodata": 255}}
    checked(project_of(tmp_path, sources, SUM, SQUARE.assign(total=60)).set(stated))
    assert failure(project_of(tmp_path, sources, SUM, SQUARE.assign(total=315)).set(stated))


TILES = np.tile([0, 0, 0, 2, 40, 90], (6, 1))
COARSE = {"transform": GRID @ GRID.scale(2)}


@pytest.mark.parametrize(
    ("step", "right", "wrong"),
    [
        ("read", (TILES, {}), (TILES, {"nodata": 2})),
        ("calculate, expression: a / 100", (TILES / 100, {}), (0 * TILES, {"dtype": "int16"})),
        ("reclassify, breaks: [5], labels: [1, 2], nodata: 0", (1 + (TILES > 5), {}), (np.where(TILES > 0, 3, 0), {"nodata": 0})),
        ("aggregate, factor: 2, method: max", ([[0, 2, 90]] * 3, COARSE), ([[0, 2, 90]] * 2, COARSE)),
    ],
)  # fmt: skip
def test_what_an_output_may_not_lose(tmp_path, step, right, wrong):
    sources, step = {"a": write_raster(tmp_path / "a.tif", TILES)}, f"{{operation: {step}}}"
    checked(
        project_of(tmp_path, sources, step, write_raster(tmp_path / "b.tif", right[0], **right[1]))
    )
    assert failure(
        project_of(tmp_path, sources, step, write_raster(tmp_path / "b.tif", wrong[0], **wrong[1]))
    )


@pytest.mark.parametrize("turn", [0, 30])
def test_the_aspect_of_a_plane(tmp_path, turn):
    grid = {"transform": GRID @ GRID.rotation(turn)}
    northing = np.array([[(grid["transform"] @ (x, y))[1] - Y for x in range(9)] for y in range(9)])
    sources = {"dem": write_raster(tmp_path / "a.tif", 500 - northing / 10, "float64", **grid)}

    def aspect(degrees):
        result = write_raster(tmp_path / "b.tif", np.full((9, 9), degrees), **grid)
        return project_of(tmp_path, sources, "{operation: aspect}", result)

    checked(aspect(0))
    assert failure(aspect(180))


def test_a_cell_of_web_mercator_has_its_true_area(tmp_path):
    grid = {
        "crs": 3857,
        "transform": rasterio.Affine(100, 0, 0, 0, -100, 8_399_838),
    }  # at 60° north
    sources = {"cover": write_raster(tmp_path / "a.tif", np.ones((2, 2)), **grid)}
    step = "{operation: tabulate, class_field: kind, area_field: area_ha}"
    checked(project_of(tmp_path, sources, step, pd.DataFrame({"kind": [1], "area_ha": [1.003]})))
    assert failure(project_of(tmp_path, sources, step, pd.DataFrame({"kind": [1], "area_ha": [4]})))


def test_no_cliff_beside_cells_with_no_data(tmp_path):
    heights = np.tile(1500 + 10.0 * np.arange(12), (12, 1))
    heights[5:7, 5:7] = np.nan
    sources = {"dem": write_raster(tmp_path / "a.tif", heights, nodata=np.nan)}

    def slope_of(filled, above=None):
        slope = np.degrees(np.arctan(np.hypot(*np.gradient(filled, 100))))
        steps = "{operation: slope, method: gradient}"
        if above:
            slope, steps = (
                slope > above,
                f"[{steps}, {{operation: calculate, expression: t0 > {above}}}]",
            )
        result = write_raster(tmp_path / "b.tif", slope + 0 * heights, nodata=np.nan)
        return project_of(tmp_path, sources, steps, result)

    checked(slope_of(heights))
    checked(slope_of(np.nan_to_num(heights, nan=1555)))
    checked(slope_of(heights, above=30))
    for above in (None, 30):
        assert "height 0" in failure(slope_of(np.nan_to_num(heights), above))["message"]
    assert bases(slope_of(np.nan_to_num(heights, nan=900)))["band_1"] == "unchecked"


def test_the_sea_beside_a_low_coast_may_have_the_height_0(tmp_path):
    heights = np.where(np.arange(12) < 8, np.full((12, 12), 12.0), np.nan)
    sources = {"dem": write_raster(tmp_path / "a.tif", heights, nodata=np.nan)}
    slope = np.degrees(np.arctan(np.hypot(*np.gradient(np.nan_to_num(heights), 100))))
    result = write_raster(tmp_path / "b.tif", slope + 0 * heights, nodata=np.nan)
    sample = project_of(tmp_path, sources, "{operation: slope, method: gradient}", result)
    assert {check["status"] for check in verdicts(sample)} <= {"not_testable"}


def test_a_zonal_area_is_not_the_area_of_the_zone(tmp_path):
    sources = {"zones": SQUARE, "forest": write_raster(tmp_path / "a.tif", [[1, 0], [0, 0]])}
    step = "{operation: zonal_area, target: forest, value: 1, column: forest_m2}"
    sample = project_of(tmp_path, sources, step, SQUARE.assign(forest_m2=10_000))
    assert {check["status"] for check in verdicts(sample)} <= {"not_testable"}


def test_a_column_that_only_we_have_named_may_be_taken_by_another_name(tmp_path):
    sources = {"cover": write_raster(tmp_path / "a.tif", [[1, 2], [2, 2]])}
    steps = "[{operation: tabulate, area_field: area_ha}, {operation: filter, where: habitat > 1}]"
    sample = project_of(tmp_path, sources, steps, pd.DataFrame({"habitat": [2], "area_ha": [3]}))
    assert {check["status"] for check in verdicts(sample)} <= {"not_testable"}


def test_a_single_precision_value_on_a_threshold(tmp_path):
    sources = {
        "ndvi": write_raster(tmp_path / "a.tif", [[0.2, 0.1], [0.3, 0.201]]),
        "zones": SQUARE,
    }
    steps = """[{operation: calculate, expression: ndvi > 0.2},
        {operation: zonal_statistics, input: zones, target: t0, statistic: sum, output_field: total}]"""
    checked(project_of(tmp_path, sources, steps, SQUARE.assign(total=2)))
    assert failure(project_of(tmp_path, sources, steps, SQUARE.assign(total=1)))

"""Rasters as people store them, bad ones, and the checks that need no declaration."""

# ruff: noqa: E501 - a case is easiest to read on one line

import struct

import h5py
import numpy as np
import pytest
import rasterio
import rasterio.shutil

from tests.rasters.support import GRID, checked, project_of, write_raster
from tests.support import X, Y, oms

VALUES = np.arange(600, dtype="float32").reshape(20, 30) ** 1.5
READ = "{operation: read}"


def described(path):
    called = oms("describe", path, "--json")
    return called.json["layers"][0] if called.code == 0 else called.json["error"]


def converted(driver, suffix, **options):
    def convert(plain):
        rasterio.shutil.copy(plain, other := plain.with_name(f"other{suffix}"), driver, **options)
        return other

    return convert


def with_world_file(plain):
    bare = write_raster(plain.with_name("other.tif"), VALUES, transform=None)
    bare.with_suffix(".tfw").write_text(f"100\n0\n0\n-100\n{X + 50}\n{Y + 150}\n")
    return bare


def as_points(plain):
    other = write_raster(plain.with_name("other.tif"), VALUES)
    with rasterio.open(other, "r+") as file:
        file.update_tags(AREA_OR_POINT="Point")
        file.transform = GRID
    return other


def south_up(plain):
    transform = rasterio.Affine(100, 0, X, 0, 100, Y - 1800)
    return write_raster(plain.with_name("other.tif"), VALUES[::-1], transform=transform)


@pytest.mark.parametrize(
    "store",
    [
        converted("COG", ".tif", compress="zstd", blocksize=128),
        converted("GTiff", ".tif", compress="lzw", bigtiff="yes", endianness="big"),
        converted("AAIGrid", ".asc"),
        converted("netCDF", ".nc"),
        converted("netCDF", ".nc", format="NC4"),
        with_world_file,
        as_points,
        south_up,
    ],
    ids=["COG", "BigTIFF", "ASCII", "NetCDF", "NetCDF-4", "world file", "points", "south-up"],
)
def test_each_way_of_storing_reads_the_same(tmp_path, store):
    plain = write_raster(tmp_path / "plain.tif", VALUES)
    sample = project_of(tmp_path / "project", {"heights": store(plain)}, READ, plain)
    assert [part["basis"] for part in checked(sample)["parts"]] == ["replayed", "replayed"]
    assert sample.verdict("geodata.raster_sound", "source") == ("passed", None)


def test_a_mask_hides_cells(tmp_path):
    with rasterio.open(path := write_raster(tmp_path / "a.tif", VALUES), "r+") as file:
        file.write_mask(VALUES >= 1000)
    [band] = described(path)["bands"]
    assert (band["masked"], band["cells_with_data"], band["range"][0]) == (True, 500, 1000)


def test_one_variable_of_several(tmp_path):
    two = write_raster(tmp_path / "two.tif", [VALUES, -VALUES])
    result = write_raster(tmp_path / "r.tif", -VALUES)
    sample = project_of(tmp_path / "p", {"climate": converted("netCDF", ".nc")(two)}, READ, result)
    checked(sample.set({"sources.climate.access": {"file": {"variable": "Band2"}}}))
    sample.set({"sources.climate.access.file.variable": "Band1"})
    assert sample.verdict("differential.raster_values") == ("failed", "value_disagrees")


def test_a_truncated_raster(tmp_path):
    path = write_raster(tmp_path / "a.tif", VALUES)
    sample = project_of(tmp_path / "p", {"a": path}, READ, path)
    path = sample.root / "data/derived/result.tif"
    path.write_bytes(path.read_bytes()[:-900])
    assert sample.verdict("geodata.raster_sound", "result") == ("failed", "dataset_unreadable")
    assert "cut short" in described(path)
    assert "check_error" not in {code for *_, code in sample.verify().findings}


def test_a_header_that_claims_a_huge_size(tmp_path):
    path = write_raster(tmp_path / "a.tif", VALUES)
    content = path.read_bytes()
    for tag, side in ((256, 30), (257, 20)):
        content = content.replace(
            struct.pack("<HHII", tag, 3, 1, side), struct.pack("<HHII", tag, 4, 1, 400_000)
        )
    path.write_bytes(content)
    assert "claims 400,000 by 400,000 cells" in described(path)


def test_a_raster_reads_no_other_file(tmp_path, listener):
    address, asked = listener
    source = (
        f"<SimpleSource><SourceFilename>/vsicurl/{address}/a.tif</SourceFilename></SimpleSource>"
    )
    vrt = f'<VRTDataset rasterXSize="30" rasterYSize="20"><VRTRasterBand band="1">{source}</VRTRasterBand></VRTDataset>'
    (tmp_path / "virtual.tif").write_text(vrt)
    assert isinstance(described(tmp_path / "virtual.tif"), str)
    path = write_raster(tmp_path / "a.tif", VALUES)
    (tmp_path / "a.tif.ovr").write_text(vrt)
    assert described(path)["overviews"] == []
    (mask := tmp_path / "a.tif.msk").write_text(vrt)
    assert "not a TIFF" in described(path)
    mask.unlink()
    item = f'<MDI key="OVERVIEW_FILE">/vsicurl/{address}/b.tif</MDI>'
    (tmp_path / "a.tif.aux.xml").write_text(
        f'<PAMDataset><Metadata domain="OVERVIEWS">{item}</Metadata></PAMDataset>'
    )
    assert "names another file" in described(path)
    with h5py.File(tmp_path / "a.nc", "w") as file:
        file.create_dataset("z", (2, 2), "u1", external=[(str(path), 0, 4)])
    assert "keeps data in other files" in described(tmp_path / "a.nc")
    assert asked == []


@pytest.mark.parametrize(
    ("values", "profile", "verdict"),
    [
        (VALUES, {"crs": None}, ("failed", "dataset_crs_missing")),
        (0 * VALUES, {"nodata": 0}, ("warning", "raster_all_nodata")),
        (np.where(VALUES < 9, -9999, VALUES), {}, ("warning", "nodata_undeclared")),
        (np.where(VALUES < 9, -3.4028235e38, VALUES), {}, ("warning", "nodata_undeclared")),
        (np.where(VALUES < 9, -9999, VALUES), {"nodata": -9999}, ("passed", None)),
        (np.where(VALUES < 9, -9999, -VALUES / 2), {}, ("passed", None)),
        ((VALUES / 40).clip(0, 255), {"dtype": "uint8"}, ("warning", "values_clipped")),
        (255 * (VALUES > 900), {"dtype": "uint8"}, ("passed", None)),
    ],
)
def test_what_is_wrong_with_an_output(tmp_path, values, profile, verdict):
    source = write_raster(tmp_path / "a.tif", VALUES)
    sample = project_of(
        tmp_path / "p", {"a": source}, READ, write_raster(tmp_path / "b.tif", values, **profile)
    )
    assert sample.verdict("geodata.raster_sound", "result") == verdict


def test_a_source_with_no_crs_may_be_given_one(tmp_path):
    source = write_raster(tmp_path / "a.tif", VALUES, crs=None)
    sample = project_of(
        tmp_path / "p", {"a": source}, READ, write_raster(tmp_path / "b.tif", VALUES)
    )
    assert sample.verdict("geodata.raster_sound", "source") == ("warning", "raster_unplaced")
    sample.set({"sources.a.schema": {"crs": "EPSG:3301"}})
    assert sample.verdict("geodata.raster_sound", "source") == ("passed", None)


def test_an_impossible_place(tmp_path):
    source, result = (write_raster(tmp_path / f"{n}.tif", VALUES, crs=n) for n in (3301, 4326))
    sample = project_of(tmp_path / "p", {"a": source}, READ, result)
    assert sample.verdict("geodata.dataset_crs_is") == ("failed", "coordinates_outside_crs")


CLASSES = np.tile([10, 50, 50], (20, 10))


@pytest.mark.parametrize(
    ("source", "values", "transform", "code"),
    [
        (VALUES, 2 * VALUES, GRID, None),
        (VALUES, VALUES[::-1], GRID, "grid_flipped"),
        (VALUES, VALUES, GRID @ GRID.translation(0.5, 0.5), "grid_shifted"),
        (CLASSES, [[10, 30, 50, 50]], GRID @ GRID.scale(2), "classes_not_in_source"),
        (CLASSES, [[10, 50, 50, 50]], GRID @ GRID.scale(2), None),
    ],
)
def test_an_output_against_its_source(tmp_path, source, values, transform, code):
    result = write_raster(tmp_path / "b.tif", values, transform=transform)
    sample = project_of(
        tmp_path / "p",
        {"a": write_raster(tmp_path / "a.tif", source)},
        "{operation: custom}",
        result,
    )
    assert sample.verdict("geodata.raster_fits_source") == ("warning" if code else "passed", code)
    assert sample.verdict("differential.output_covered") == ("not_testable", "output_unchecked")


def test_a_sidecar_that_contradicts_its_raster(tmp_path):
    path = write_raster(tmp_path / "a.tif", VALUES)
    sample = project_of(tmp_path / "p", {"a": path}, READ, path)
    for west, verdict in ((X + 50, ("passed", None)), (X, ("warning", "sidecar_contradicts"))):
        sample.write("data/source/a.tfw", f"100\n0\n0\n-100\n{west}\n{Y + 150}\n")
        assert sample.verdict("geodata.raster_sound", "source") == verdict

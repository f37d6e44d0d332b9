"""`oms init` from data files."""

import io
import json
import zipfile

import geopandas as gpd
import pytest
import shapely

from oms_checks import api, schemas
from tests.support import (
    BOW_TIE,
    FACTS,
    MARKUP,
    SQUARE,
    Sample,
    layer,
    needs_strace,
    oms,
    tree,
    write_layer,
)

STOPS = "Peatus;stop_id;Lon;Lat;Müra\nTõrva;1;25,93;58,00;61,5\nElva;2;26,42;58,22;58\nNõo;3;;;\n"


def init(tmp_path, *arguments):
    called = oms("init", tmp_path / "new", *arguments)
    assert called.code == 0, called.stderr
    return Sample(tmp_path / "new")


def geopackage(folder):
    path = write_layer(
        layer([SQUARE, BOW_TIE, None], plot_id=[1, 2, 3]), folder / "Plots 2026.gpkg", layer="plots"
    )
    layer([SQUARE.centroid], name=["a"]).to_crs(4326).to_file(path, layer="import")
    return [path]


def zipped_shapefile(folder):
    write_layer(layer([SQUARE], code=["a"]).to_crs(3857), folder / "parts/zones.shp")
    with zipfile.ZipFile(folder / "zones.zip", "w") as archive:
        for part in (folder / "parts").iterdir():
            archive.write(part, f"zones/{part.name}")
    return [folder / "zones.zip"]


def semicolon_csv(folder):
    (folder / "stops.csv").write_text(STOPS, "cp1252")
    return [folder / "stops.csv", "--crs", "EPSG:4326"]


def plain_table_and_picture(folder):
    (folder / "counts.csv").write_text("code,n\na,1\n")
    (folder / "cloud.laz").write_bytes(b"LASF\0")
    return [folder / "counts.csv", *zipped_shapefile(folder), folder / "cloud.laz"]


@pytest.mark.parametrize(
    "make",
    [
        geopackage,
        zipped_shapefile,
        semicolon_csv,
        pytest.param(plain_table_and_picture, marks=needs_strace),
    ],
)
def test_a_new_project_runs_and_verifies_with_no_edit(tmp_path, make):
    project = init(tmp_path, "--source", *make(tmp_path), *FACTS)
    assert schemas.faults(project.manifest, api.PROJECT_SCHEMA) == []
    assert oms("run", project.root, "--strict").code == 0
    report = project.verify("--rerun")
    unread = ["source_not_read"] * (make is plain_table_and_picture)  # the picture
    assert [code for *_, code in report.findings] == unread
    assert gpd.read_parquet(project.output()).crs.is_projected


def test_the_manifest_has_what_the_file_says(tmp_path):
    project = init(tmp_path, "--source", *semicolon_csv(tmp_path), "--question", MARKUP, *FACTS[2:])
    source = project.manifest["sources"]["stops"]
    assert project.manifest["project"]["question"] == MARKUP
    columns = ["Peatus", "stop_id", "Lon", "Lat", "Müra"]
    assert source["schema"] == {
        "crs": "EPSG:4326",
        "key": "stop_id",
        "x_field": "Lon",
        "y_field": "Lat",
        "columns": columns,
    }
    assert source["license"] == {
        "name": "CC-BY-4.0",
        "url": "https://spdx.org/licenses/CC-BY-4.0.html",
    }
    assert project.manifest["project"]["aoi"]["bbox"] == [25.93, 58.0, 26.42, 58.22]
    assert (
        json.loads((project.root / "project.schema.json").read_text())["title"]
        == api.PROJECT_SCHEMA
    )
    assert list(gpd.read_parquet(project.run().output())["Müra"]) == [61.5, 58]


@pytest.mark.parametrize(
    ("box", "own", "proposed"),
    [
        ((26, 58, 27, 59), 3301, "EPSG:3301"),
        ((26, 58, 27, 59), 3857, "EPSG:32635"),
        ((151, -34, 152, -33), 4326, "EPSG:32756"),
        ((-74.1, 40.6, -73.9, 40.8), 2263, "EPSG:32618"),
        ((-9, 37, 30, 68), 4326, "EPSG:3035"),
    ],
)
def test_the_proposed_crs_suits_the_place(tmp_path, box, own, proposed):
    path = write_layer(layer([shapely.box(*box)], crs=4326).to_crs(own), tmp_path / "a.parquet")
    assert init(tmp_path, "--source", path).manifest["processing"]["analysis_crs"] == proposed


@pytest.mark.parametrize("text", [STOPS, "x,y\n570000,6440000\n"])
def test_what_is_not_known_stays_open_and_the_project_still_runs(tmp_path, text):
    (tmp_path / "stops.csv").write_text(text)
    project = init(tmp_path, "--source", tmp_path / "stops.csv")
    record = oms("run", project.root, "--json").json
    assert (record["phase"], record["status"], project.output().exists()) == (
        "complete",
        "failed",
        True,
    )
    places = {place["key"] for place in project.verify().one("project.nothing_left_open")["where"]}
    assert {"project.question", "sources.stops.provider", "sources.stops.license.name"} < places
    assert places & {"interpretation.assumptions[0].confirmed", "sources.stops.schema.crs"}


def test_a_terminal_is_asked_for_what_is_not_given(tmp_path, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(
        "sys.stdin", Terminal("Where: and when?\n\nOGL https://terms.example\nno\n")
    )
    project = init(tmp_path, "--source", *zipped_shapefile(tmp_path), "--provider", "Us")
    source = project.manifest["sources"]["zones"]
    assert project.manifest["project"]["question"] == "Where: and when?"
    assert (source["source_url"][:4], source["rationale"]) == ("TODO", "no")
    assert source["license"] == {"name": "OGL", "url": "https://terms.example"}


@pytest.mark.parametrize("there", ["pipeline.py", "project.yaml", "data/source/zones.zip"])
def test_nothing_is_overwritten_or_left_half_made(tmp_path, there):
    project = Sample(tmp_path / "new")
    project.write(there, "mine")
    before, called = (
        tree(project.root),
        oms("init", project.root, "--source", *zipped_shapefile(tmp_path)),
    )
    assert (called.code, tree(project.root)) == (2, before)


@pytest.mark.parametrize(
    "flags",
    [["--crs", "banana"], ["--url", "https://me:canary-1@a.example"], ["--source", "gone.gpkg"]],
)
def test_bad_input_makes_nothing(tmp_path, flags):
    called = oms("init", tmp_path / "new", "--source", semicolon_csv(tmp_path)[0], *flags)
    assert (called.code, "canary" in called.stderr, (tmp_path / "new").exists()) == (
        2,
        False,
        False,
    )


@pytest.mark.parametrize(
    ("per_km", "most", "codes"),
    [
        (1000, 50, set()),
        (1609, 50, {"distance_disagrees"}),
        (1000, 500, {"distance_limit_exceeded"}),
    ],
)
def test_distances_between_a_tables_own_points_are_recomputed(tmp_path, per_km, most, codes):
    (tmp_path / "stops.csv").write_text("id,lon,lat\n1,26.7,58.4\n2,26.4,58.2\n3,24.7,59.4\n")
    project = init(
        tmp_path,
        "--source",
        tmp_path / "stops.csv",
        "--crs",
        "4326",
        "--analysis-crs",
        "3301",
        *FACTS,
    )
    code = f"result['to_km'] = result.distance(result.geometry[0]) / {per_km}; "
    code += f"result = result[result.to_km < {most}]"
    steps = [
        *project.manifest["processing"]["steps"],
        {
            "id": "hub",
            "operation": "filter",
            "input": "stops_metric",
            "expression": "id = 1",
            "output": "hub",
        },
        {
            "id": "near",
            "operation": "distance_filter",
            "input": "stops_metric",
            "target": "hub",
            "max_distance_km": 50,
            "output_field": "to_km",
            "output": "near",
        },
    ]
    project.replace("# Your analysis goes here.", code).set(
        {"processing.steps": steps, "outputs.result.generated_by": "near"}
    )
    assert {code for *_, code in project.run().verify().findings} - {
        "earlier_step_differs"
    } == codes


def test_each_file_takes_its_own_flag_and_its_own_pair_of_columns(tmp_path):
    (tmp_path / "a.csv").write_text("start_lon,end_lat,start_lat,end_lon\n26,59,58,27\n")
    (tmp_path / "b.csv").write_text("ost,nord\n570000,6440000\n")
    files = [*zipped_shapefile(tmp_path), tmp_path / "a.csv", tmp_path / "b.csv"]
    flags = ["--xy", "ost,nord", *(f"--crs={code}" for code in (3857, 4258, 3301))]
    sources = init(tmp_path, "--source", *files, *flags).manifest["sources"]
    found = [
        [sources[key]["schema"][part] for part in ("crs", "x_field", "y_field")] for key in "ab"
    ]
    assert found == [["EPSG:4258", "start_lon", "start_lat"], ["EPSG:3301", "ost", "nord"]]


@pytest.mark.parametrize("name", ["fiji.gpkg", "fiji.csv"])
def test_places_on_both_sides_of_180_degrees_get_their_own_zone(tmp_path, name):
    path, islands = tmp_path / name, [(177.5, -17.75), (-179.875, -16.75)]
    if name.endswith(".csv"):
        path.write_text("lon,lat\n" + "".join(f"{x},{y}\n" for x, y in islands))
    else:
        write_layer(layer(list(shapely.points(islands)), crs=4326), path)
    flags = ["--crs", "EPSG:4326"] if name.endswith(".csv") else []
    project = init(tmp_path, "--source", path, *FACTS, *flags)
    assert project.manifest["processing"]["analysis_crs"] == "EPSG:32760"
    assert project.manifest["project"]["aoi"]["bbox"] == [177.5, -17.75, 180.125, -16.75]
    assert oms("run", project.root).code == 0
    assert oms("verify", project.root, "--strict").code == 0


@pytest.mark.parametrize(
    ("old", "new", "meant"),
    [
        ("x_field:", "x_feild:", "x_field"),
        ("operation: reproject,", "operation: reproject, output_feild: a,", "output_field"),
        ("operation: reproject,", "operation: reproject, predicte: within,", "predicate"),
        ("operation: reproject,", "operation: reproject, output_file: a, targets: [],", None),
        ("x_field:", "z_field: h\n      x_field:", None),
    ],
)
def test_a_slip_among_free_keys_is_named_and_a_made_up_key_is_not(tmp_path, old, new, meant):
    project = init(tmp_path, "--source", *semicolon_csv(tmp_path), *FACTS)
    project.replace(old, new, "project.yaml")
    said = [c["message"] for c in project.verify()["checks"] if c.get("code") == "key_misspelt"]
    assert [f"did you mean {meant!r}" in text for text in said] == [True] * bool(meant)

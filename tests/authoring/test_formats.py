"""A source in each format is pinned, read and replayed, with no edit."""

import runpy

import pytest

from oms_checks.core.errors import CannotRewrite
from oms_checks.datasets.readers import open_dataset
from oms_checks.datasets.rewriting import rewrite
from tests.authoring.test_init import init
from tests.datasets.test_formats import NAMES, PLACES, write
from tests.support import FACTS, oms, tree

PINNED = "provenance.source_pinned"


@pytest.mark.integration
@pytest.mark.parametrize("name", [x for x in NAMES if not x.endswith(("ons", ".db", "t.sqlite"))])
def test_init_run_and_rerun(tmp_path, name):
    stated = ["--crs", "EPSG:4326"] if name.endswith(".xlsx") else []
    project = init(tmp_path, "--source", write(tmp_path, name), *stated, *FACTS)
    sources = tree(project.root / "data/source")
    assert oms("run", project.root, "--strict").code == 0
    assert project.verify("--rerun").findings == set()
    assert tree(project.root / "data/source") == sources

    project.change_output(lambda frame: frame.set_geometry(frame.translate(50)))
    assert project.verify("--only", "differential")["status"] == "failed"


@pytest.mark.integration
@pytest.mark.parametrize("name", ["stops.gdb", "stops.parquet"])
def test_a_folder_is_pinned_stored_restored_and_repinned(tmp_path, name):
    project = init(tmp_path, "--source", write(tmp_path, name), *FACTS)
    folder, store = project.source("stops"), ["--store", tmp_path / "store"]
    pinned = tree(folder)
    assert oms("store", "add", project.root, *store).code == 0
    (clutter := folder / "_gdb.host.1.2.sr.lock").touch()
    assert project.verdict(PINNED) == ("passed", None)
    clutter.unlink()

    max(pinned).unlink()
    assert project.verdict(PINNED) == ("failed", "not_reproducible")
    assert oms("store", "restore", project.root, *store).code == 0
    assert tree(folder) == pinned

    newer = write(tmp_path / "newer", name, PLACES.iloc[[0, 1, 2, 2]])
    assert "rows 3 -> 4" in oms("source", "repin", "stops", project.root, "--from", newer).stdout
    assert project.verdict(PINNED) == ("passed", None)


def test_the_schema_of_a_gml_file_is_pinned_with_it(tmp_path):
    project = init(tmp_path, "--source", write(tmp_path, "stops.gml"), *FACTS)
    schema = project.source("stops").with_suffix(".xsd")
    schema.write_text(schema.read_text().replace("xs:long", "xs:string"))
    assert project.verdict(PINNED) == ("failed", "not_reproducible")


@pytest.mark.integration
@pytest.mark.parametrize("name", ["stops.gdb", "stops.parquet", "stops.gml"])
def test_a_script_that_reads_one_is_adopted(tmp_path, monkeypatch, name):
    write(work := tmp_path / "work", name).with_suffix(".xsd").unlink(missing_ok=True)
    reader = "read_parquet" if name.endswith(".parquet") else "read_file"
    (work / "go.py").write_text(
        f"import geopandas\nstops = geopandas.{reader}({name!r})\n"
        "stops[['name', 'geometry']].to_crs(3301).to_file('out.gpkg')\n"
    )
    monkeypatch.chdir(work)
    runpy.run_path("go.py")  # GDAL leaves a .gfs beside a GML file
    assert list(oms("try", "go.py", "--json").json["sources"]) == [name]
    project = init(tmp_path, "--pipeline", "go.py", "--output", "out.gpkg", *FACTS)
    assert project.source("stops").name == name
    assert oms("run", project.root).code == 0
    assert {code for *_, code in project.verify("--rerun").findings} <= {"output_unchecked"}


@pytest.mark.integration
def test_a_script_that_writes_a_geodatabase_is_adopted(tmp_path, monkeypatch):
    write(work := tmp_path / "work", "stops.geojsonl")
    script = work / "go.py"
    script.write_text(
        "import geopandas\nstops = geopandas.read_file('stops.geojsonl')[['name', 'geometry']]\n"
        "stops.to_crs(3301).to_file('out.gdb', driver='OpenFileGDB')\n"
    )
    monkeypatch.chdir(work)
    runpy.run_path("go.py")
    tried = oms("try", "go.py", "--json").json
    assert (tried["sources"], tried["outputs"]) == (["stops.geojsonl"], ["out.gdb"])
    assert tried["init"].endswith("--output out.gdb")

    script.write_text("import sys  # it no longer reads stops.geojsonl, and writes nothing\n")
    assert oms("init", "--pipeline", "go.py", "--output", "out.gdb", *FACTS).code == 0
    assert "File Geodatabase (EPSG:3301)" in (work / "project.yaml").read_text()
    assert oms("run", "--json").json["status"] == "failed"


def test_a_relation_says_that_it_cannot_vary_a_geodatabase(tmp_path):
    source = write(tmp_path, "stops.gdb")
    with pytest.raises(CannotRewrite, match="we do not write File Geodatabase files"):
        rewrite(source, open_dataset(source), {}, tmp_path / "varied.gdb")


@pytest.mark.parametrize(("rule", "is_told"), [("* text=auto", True), ("* -text", False)])
def test_init_keeps_the_users_git_attributes_and_says_what_they_lack(tmp_path, rule, is_told):
    (attributes := tmp_path / ".gitattributes").write_text(rule)
    said = oms("init", tmp_path, "--source", write(tmp_path, "stops.geojsonl"), *FACTS).stdout
    assert ("`* -text`" in said, attributes.read_text()) == (is_told, rule)

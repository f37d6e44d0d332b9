"""Text in every encoding that people save it in."""

import zipfile

import geopandas as gpd
import pytest

from oms_checks.core import encodings
from oms_checks.datasets.readers import open_dataset
from tests.datasets.test_readers import cells, refusal
from tests.support import FACTS, SQUARE, Sample, layer, oms, write_layer

CHECK = "provenance.text_encoding_known"
TOWNS = "town,lon,lat\nŠiauliai,23.31,55.93\nKlaipėda,21.14,55.71\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("word", ["à", "€5", "±3", "ÅÄÖ", "Tõrva", "“x”"])
def test_a_short_table_reads_as_it_was_written(tmp_path, encoding, word):
    (path := tmp_path / "a.csv").write_text(f"v\n{word}\n{word}\n", encoding)
    assert cells(path, "v") == [word, word]
    assert bool(open_dataset(path).encoding.assumed_for) == (encoding == "cp1252")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("padding", range(60, 66))
def test_the_first_accent_may_come_late_and_anywhere(tmp_path, monkeypatch, encoding, padding):
    monkeypatch.setattr(encodings, "_BLOCK_BYTES", 32)
    word = "x" * padding + ("€õ" if encoding == "cp1252" else "€🙂õ")
    (path := tmp_path / "a.csv").write_text(f"v\n{word}\n", encoding)
    assert cells(path, "v") == [word]


def shapefile(folder, word, encoding, cpg):
    path = write_layer(layer([SQUARE], nimi_õ=[word]), folder / "a.shp", encoding=encoding)
    path.with_suffix(".cpg").unlink()
    if cpg:
        path.with_suffix(".cpg").write_text(cpg)
    return path


@pytest.mark.parametrize("cpg", [None, "ANSI 1252", "1252"])
@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_western_shapefile_has_the_text_that_geopandas_reads(tmp_path, cpg, is_zipped):
    path = shapefile(tmp_path / "parts", "Tõrva €", "cp1252", cpg)
    if is_zipped:
        with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
            for part in (tmp_path / "parts").iterdir():
                archive.write(part, part.name)
    assert cells(path, "nimi_õ") == list(gpd.read_file(path)["nimi_õ"])
    assert bool(open_dataset(path).encoding.assumed_for) == (cpg != "1252")


def test_a_shapefile_in_utf8_needs_no_cpg_and_a_false_one_is_named(tmp_path):
    assert cells(shapefile(tmp_path, "Šiauliai", "utf-8", None), "nimi_õ") == ["Šiauliai"]
    assert "`encoding`" in refusal(shapefile(tmp_path, "Tõrva", "cp1252", "UTF-8"))


def baltic(folder, suffix):
    if suffix == "shp":
        return shapefile(folder, "Šiauliai", "cp1257", None)
    (folder / "a.csv").write_text(TOWNS, "cp1257")
    return folder / "a.csv"


@pytest.mark.integration
@pytest.mark.parametrize("suffix", ["csv", "shp"])
def test_an_assumed_encoding_is_said_once_and_a_declared_one_is_used(tmp_path, suffix):
    called = oms("init", tmp_path / "new", "--source", baltic(tmp_path, suffix), *FACTS)
    assert called.stdout.count("is assumed to be in") == 1
    project = Sample(tmp_path / "new").set({"sources.a.encoding": None})
    found = project.verify("--only", CHECK).one(CHECK)
    assert (found["status"], found["code"]) == ("warning", "encoding_assumed")
    assert ("Ðiauliai" if suffix == "csv" else "nimi_õ") in found["message"]

    project.set({"sources.a.encoding": "windows-1257"}).run()
    assert gpd.read_parquet(project.output()).iloc[0, 0] == "Šiauliai"
    assert not project.verify().named(CHECK)


def test_an_encoding_is_given_to_init_and_follows_a_repin(tmp_path):
    source = ["--source", baltic(tmp_path, "csv"), *FACTS]
    assert "--encoding" in oms("init", tmp_path / "new", *source, "--encoding", "baltic").stderr
    assert oms("init", tmp_path / "new", *source, "--encoding", "windows-1257").code == 0
    project = Sample(tmp_path / "new")
    for encoding in ("cp1257", "utf-8"):
        project.source("a").write_text(TOWNS + "Biržai,24.76,56.2\n", encoding)
        assert oms("source", "repin", "a", project.root).code == 0
        assert project.manifest["sources"]["a"]["encoding"] == encoding


def test_an_output_and_the_manifest_are_held_to_the_same(project):
    project.write("towns.csv", TOWNS.encode("cp1257"))
    project.declare_output("towns.csv", kind="table")
    assert project.verdict(CHECK) == ("warning", "encoding_assumed")
    project.set({"outputs.towns_csv.encoding": "cp1257", "project.title": "Tõrva"})
    assert project.check(CHECK) == ("passed", None)
    manifest = project.root / "project.yaml"
    manifest.write_text(manifest.read_text("utf-8"), "cp1252")
    assert project.verdict(CHECK) == ("warning", "encoding_assumed")

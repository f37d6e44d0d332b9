"""A pin has one state, and it covers all that a program would read."""

import sqlite3
from contextlib import closing, contextmanager

import pytest
from pyogrio import read_info

from oms_checks.project.folder import Project
from oms_checks.project.pins import pin_record
from tests.support import DELETE, FACTS, oms

PINNED = "provenance.source_pinned"


@contextmanager
def open_in_qgis(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("SELECT * FROM gpkg_contents").fetchall()
        yield database


def delete_rows(database):
    [(table,)] = database.execute("SELECT table_name FROM gpkg_contents")
    database.execute(f'DELETE FROM "{table}" WHERE fid > 1')


@pytest.mark.integration
def test_a_source_with_edits_in_its_log_is_not_pinned(project_in, tmp_path):
    project = project_in("gpkg")
    with open_in_qgis(path := project.source()):
        pass  # which marks its header
    project.pin().run()
    with open_in_qgis(path) as database:
        assert path.with_name(f"{path.name}-wal").exists()
        assert project.verify()["status"] == "passed"  # its log is empty

        delete_rows(database)
        found = project.verify().one(PINNED, "parcels")
        assert (found["status"], found["data"]["cause"]) == ("failed", "snapshot_in_use")
        for command in (
            ["describe", path],
            ["init", tmp_path / "new", "--source", path, *FACTS],
            ["source", "repin", "parcels", project.root],
            ["run", project.root],
        ):
            called = oms(*command)
            assert called.code != 0 and "close it" in called.stdout + called.stderr

        database.execute("PRAGMA wal_checkpoint")  # the log stays, but the file has it all
        assert path.with_name(f"{path.name}-wal").stat().st_size
        assert oms("describe", path, "--json").json["layers"][0]["rows"] == 1
        assert read_info(path)["features"] == 1


@pytest.mark.integration
def test_an_output_with_edits_in_its_log_does_not_pass(project_in):
    project = project_in("gpkg")
    with open_in_qgis(project.output()) as database:
        project.seal()
        delete_rows(database)
        report = project.verify("--rerun")
    for name in ("geodata.geometry_all_valid", "rerun.outputs_semantically_equal"):
        assert report.verdict(name, project.output().name) == ("not_testable", "file_in_use")
    assert {code for *_, code in report.findings}.isdisjoint({"check_error"})


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_changed_sidecar_is_not_pinned_and_not_stored(project_in, tmp_path, is_listed):
    project = project_in("shp").pin()
    if not is_listed:
        project.set({"sources.parcels.pin.sidecars": DELETE})
    assert pin_record(Project(project.root), "parcels")["state"] == "pinned"
    table = project.source().with_suffix(".dbf")
    table.write_bytes(table.read_bytes()[:-2] + b"9\x1a")

    pin = pin_record(Project(project.root), "parcels")  # what the page and Dagster show
    assert (pin["state"], pin["cause"]) == ("not_reproducible", "sidecar_changed")
    assert project.verdict(PINNED, "parcels") == ("failed", "not_reproducible")
    stored = oms("store", "add", project.root, "--store", tmp_path / "store", "--json")
    assert "refused" in stored.stdout
    held = [path.read_bytes() for path in (tmp_path / "store").glob("objects/*/*")]
    assert held and table.read_bytes() not in held


def test_a_sidecar_that_the_pin_does_not_list_leaves_it_unverified(project_in):
    project = project_in("shp").pin().set({"sources.parcels.pin.sidecars.cpg": DELETE})
    assert project.verdict(PINNED, "parcels") == ("not_testable", "pin_unverified")


def test_a_pin_that_differs_only_in_line_ends_says_so(project_in):
    project = project_in("geojson")
    project.source().write_bytes(project.source().read_bytes().replace(b"\n", b"\r\n"))
    found = project.verify("--only", PINNED).one(PINNED, "parcels")
    assert found["code"] == "not_reproducible" and "line ends" in found["message"]
    assert ".gitattributes" in found["fix"]

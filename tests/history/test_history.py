import subprocess
import sys

import duckdb
import pytest

from oms_checks.history import index, kept
from tests.support import BOW_TIE, editing_json, oms, read_layer, write_layer


@pytest.fixture
def reports(project, tmp_path, monkeypatch):
    """Two reports: a healthy one, then one with other data, code and libraries, and a fault."""
    monkeypatch.setenv("OMS_REPORTS", str(folder := tmp_path / "reports"))
    readme = (project.root / "README.md").rename(tmp_path / "README.md")
    project.set({"findings.schema": "openmapstack-findings/v2"})
    kept.keep(folder, "test_parcels", "aaaaaaaa", project.verify())
    readme.rename(project.root / "README.md")
    write_layer(read_layer(project.source()).drop(index=3), project.source())
    project.pin().add_code("pass").run()
    project.change_output(lambda f: f.set_geometry([BOW_TIE, *f.geometry[1:]], crs=f.crs))
    with editing_json(project.record) as record:
        record["environment"]["geos"] = "0.1"
    kept.keep(folder, "test_parcels", "bbbbbbbb", project.verify())
    return folder


def runs(*arguments):
    return [row["run"] for row in oms("history", *arguments, "--json").json["reports"]]


def test_a_project_over_time(reports, project):
    assert runs("test-parcels") == runs(project.root) == ["aaaaaaaa", "bbbbbbbb"]
    lines = oms("history", "test_parcels").stdout.splitlines()
    assert "result rows 12" in lines[1] and lines[2].endswith("result rows 11")
    with duckdb.connect(reports / index.DATABASE, read_only=True) as database:
        query = "SELECT subject FROM checks WHERE code = 'invalid_geometry'"
        assert database.execute(query).fetchall() == [("data/derived/result.parquet",)]


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(b"not a database"),
        lambda path: path.write_bytes(path.read_bytes()[:13_000]),
        lambda path: duckdb.connect(path).execute("UPDATE format SET schema = 'v0'").close(),
    ],
)
def test_the_index_is_rebuilt_from_the_reports(reports, harm):
    before = runs()
    harm(reports / index.DATABASE)
    with index.open_updated_index(reports) as database:
        assert database.execute("SELECT count(*) FROM reports").fetchall() == [(2,)]
    assert runs() == before


def test_a_locked_index_loses_nothing(reports, project):
    runs()
    script = "import duckdb, sys; c = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", script, reports / index.DATABASE], stdin=-1, stdout=-1
    ) as holder:
        holder.stdout.readline()
        kept.keep(reports, "test_parcels", "cccccccc", project.verify())
        assert len(runs()) == 3
        with pytest.raises(index.IndexBusy), index.open_updated_index(reports):
            pass
        holder.communicate(b"\n")
    with index.open_updated_index(reports) as database:
        assert database.execute("SELECT count(*) FROM reports").fetchall() == [(3,)]


def test_a_damaged_or_deleted_report_hides_no_other(reports):
    first, second = kept.kept_reports(reports)
    first.path.write_text("{")
    found = oms("history", "--json").json["reports"]
    assert [row["status"] for row in found] == ["unreadable", "failed"]
    assert "unreadable" in oms("history", "test_parcels").stdout
    second.path.unlink()
    assert runs() == ["aaaaaaaa"]


def test_a_loosened_rule_has_fixed_nothing(project, tmp_path):
    for name, limit, rows in (("a", 25, 13), ("b", 9999, 12)):
        project.set({"validation.domain_checks.0.expression": f"dist_m <= {limit}"})
        project.attest("geodata.row_count", equals=rows).verify("--output", tmp_path / name)
    record = oms("diff", tmp_path / "a", tmp_path / "b", "--json").json
    assert (record["findings"]["fixed"], len(record["findings"]["redefined"])) == ([], 2)
    assert "the rule itself was changed" in oms("diff", tmp_path / "a", tmp_path / "b").stdout


@pytest.mark.parametrize("odd", [{"provenance": {}}, {"rows_and_totals": [{"rows": 1}]}])
def test_an_odd_report_is_a_clear_error(reports, odd):
    with editing_json(path := reports / "test_parcels/verify.json") as report:
        report |= odd
    assert "is not a verification report" in oms("diff", path, path).stderr


def test_what_changed(reports):
    called = oms("diff", "test_parcels~1", reports / "test_parcels/verify.json", "--json")
    found = {kind: {x["check"] for x in items} for kind, items in called.json["findings"].items()}
    assert "geodata.geometry_all_valid" in found["new"] and called.code == 1
    assert (len(found["fixed"]), found["unchanged"]) == (1, {"findings.artifact_matches"})
    changed = {kind: [x["name"] for x in items] for kind, items in called.json["changes"].items()}
    assert "pipeline geos" in changed.pop("libraries")
    assert changed == {
        "pins": ["parcels pin sha256", "parcels file data/source/parcels.parquet"],
        "code": ["pipeline.py"],
        "manifest": [],
        "totals": ["result rows"],
    }
    assert "result rows: 12 → 11" in oms("diff", "test_parcels@aaaa", "test_parcels").stdout
    assert oms("diff", "test_parcels", "test_parcels@bbbbbbbb").code == 0


def test_a_check_that_did_not_run_has_fixed_nothing(reports, project, tmp_path):
    project.verify("--only", "project", "--output", tmp_path / "narrow.json")
    found = oms("diff", "test_parcels", tmp_path / "narrow.json", "--json").json["findings"]
    assert found["fixed"] == [] and len(found["no_longer_checked"]) > 1


@pytest.mark.parametrize(
    "arguments",
    [
        ("history", "absent"),
        ("history", "--reports", "absent"),
        ("diff", "test_parcels~2", "test_parcels"),
        ("diff", "absent.json", "test_parcels"),
        ("diff", __file__, "test_parcels"),
    ],
)
def test_bad_input_is_one_line(reports, arguments):
    called = oms(*arguments)
    assert (called.code, called.stderr.count("\n")) == (2, 1)

"""What a rerun really read, and what its result depends on."""

import socket

import pytest

from oms_checks.execution import observation
from tests.execution.test_rerun import EQUAL, RAN
from tests.support import needs_strace


@needs_strace
def test_a_copy_of_the_old_output_is_no_rebuild(project):
    old = project.output()
    project.add_code(f"write(gpd.read_parquet({str(old)!r}), run.output('result'))").run()
    report = project.verify("--rerun")
    assert report.verdict(RAN) == ("failed", "read_original_project")
    assert report["clean_rerun"]["isolation"]["original_files"] == ["data/derived/result.parquet"]


@needs_strace
def test_data_from_elsewhere_is_noticed_but_a_scratch_file_is_not(project, tmp_path):
    path = repr(str(tmp_path / "scratch.gpkg"))
    scratch = f"write(roads, run.root / {path}); gpd.read_file({path})"
    report = project.add_code(scratch).run().verify("--rerun")
    assert (report.verdict(RAN), report.one(RAN)["evidence"]) == (
        ("passed", None),
        {"isolation": "observed"},
    )
    (tmp_path / "share").mkdir()
    other = tmp_path / "share/õ roads.data"
    other.write_bytes(project.source("roads").read_bytes())
    check = project.add_code(f"gpd.read_parquet({str(other)!r})").run().verify("--rerun").one(RAN)
    assert check["code"] == "read_outside_workspace" and str(other) in check["message"]


@needs_strace
def test_a_connection_is_noticed(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        project.add_code(
            f"import socket; socket.create_connection(('127.0.0.1', {port})).close()"
        ).run()
        check = project.verify("--rerun").one(RAN)
    assert check["code"] == "network_used" and f"127.0.0.1:{port}" in check["message"]


@needs_strace
def test_a_source_that_is_only_hashed(project):
    project.write("data/source/zones.bin", "never used")
    source = project.manifest["sources"]["roads"]
    project.set(
        {"sources.zones": source | {"pin": source["pin"] | {"path": "data/source/zones.bin"}}}
    )
    check = project.pin().run().verify("--rerun").one(RAN)
    assert check["code"] == "source_not_read" and check["message"].endswith("zones")


def test_without_strace_the_level_is_evidence_and_not_a_status(project, monkeypatch):
    monkeypatch.setattr(observation, "_strace", lambda: None)
    check = project.verify("--rerun").one(RAN)
    assert (check["status"], check["evidence"]) == ("passed", {"isolation": "none"})


def test_a_printed_secret(project):
    project.add_code("print('postgresql://me:%s@db.invalid' % 'made-up-1')").run()
    report = project.verify("--rerun")
    assert report.verdict(RAN) == ("warning", "secret_in_output") and "made-up" not in str(report)


@pytest.mark.parametrize(("shift", "status"), [(1.4, "failed"), (1e-9, "passed")])
def test_a_displacement_is_given_with_both_runs_versions(project, shift, status):
    project.change_output(lambda frame: frame.set_geometry(frame.translate(shift, 0)))
    check = project.verify("--rerun").one(EQUAL, "result")
    assert check["status"] == status
    if status == "failed":
        assert "1.4 m" in check["message"] and check["data"]["changed"] == 12
        assert (
            check["data"]["versions"]["delivered"]["GEOS"]
            == check["data"]["versions"]["rerun"]["GEOS"]
            != "not recorded"
        )


@pytest.mark.integration
def test_vary_names_the_setting_that_matters(project):
    stamp = "import datetime\nresult['day'] = str(datetime.datetime.fromtimestamp(0))"
    stamp += "\nimport os; assert os.environ.get('PYTHONHASHSEED') != '1'"
    report = project.add_code(stamp, at="after the analysis").run().verify("--vary")
    checks = report.named("rerun.stable_when_varied")
    assert {check["args"]["factor"]: check.get("code") for check in checks} == {
        "time_zone": "output_depends_on_environment",
        "locale": None,
        "hash_seed": "variation_failed",
    }

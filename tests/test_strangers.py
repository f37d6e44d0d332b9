"""Whatever a project holds, plain `oms verify` stays inside it and opens no connection."""

import json
import os
import sqlite3
import subprocess
import zipfile
from contextlib import closing

import pytest

from oms_checks.execution import observation
from tests.support import BIN, Report, oms

pytestmark = pytest.mark.integration

CANARY = "made-up-outside-text"


@pytest.fixture
def watched(tmp_path):
    """Verify a project, and see that nothing opens the folder `outside` or a connection.

    Only strace can show that. Without it the rest is still asserted, and then the test is skipped.
    """
    log, strace = tmp_path / "trace", observation._strace()
    trace = [strace, "-f", "-qq", "-y", "--seccomp-bpf", "-e", "trace=openat,open,connect", "-o"]

    def verify(project):
        command = [
            *([*trace, log] if strace else []),
            BIN / "oms",
            "verify",
            project.root,
            "--json",
        ]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert "Traceback" not in done.stderr and CANARY not in done.stdout + done.stderr
        if strace:
            calls = log.read_text().splitlines()
            must_open = f"{project.root}/project.yaml" if done.stdout else "oms_checks/manifest/"
            assert any(must_open in call for call in calls), "the trace missed the work"
            assert [call for call in calls if "/outside" in call or "AF_INET" in call] == []
        return Report(json.loads(done.stdout)) if done.stdout else done.stderr

    yield verify
    if not strace:
        pytest.skip("what it opened is not known: strace is missing or may not trace")


@pytest.fixture
def outside(tmp_path):
    (folder := tmp_path / "outside").mkdir()
    (folder / "secret").write_text(f"name: {CANARY}\n")
    return folder


PLACES = [
    "data/source/parcels.shp",
    "data/source/roads.prj",
    "data/source/roads.qix",
    "data/derived/result.cpg",
    "data/derived/roads.dbf",
    "validation/latest-report.json",
    "pipeline.py",
    "README.md",
    "project.qgz",
    "runs/other.json",
]


@pytest.mark.parametrize("kind", ["link", "pipe", "device"])
def test_links_pipes_and_devices_are_never_opened(project_in, outside, watched, kind):
    def replace(path):
        path.unlink(missing_ok=True)
        os.mkfifo(path) if kind == "pipe" else path.symlink_to(
            "/dev/zero" if kind == "device" else outside / "secret"
        )

    project = project_in("shp")
    for name in PLACES:
        replace(project.root / name)
    assert watched(project)["status"] == "failed"
    replace(project.root / "project.yaml")
    assert "project.yaml" in watched(project)


def test_virtual_paths_and_datasets_lead_nowhere(project, outside, listener, watched):
    url, asked = listener
    vrt = "<OGRVRTDataSource><OGRVRTLayer name='a'><SrcDataSource>{}</SrcDataSource>"
    vrt += "</OGRVRTLayer></OGRVRTDataSource>"
    remote = f"/vsicurl/{url}/a.geojson"
    for number, target in enumerate((remote, outside / "secret")):
        for suffix, head in (("vrt", b""), ("gpkg", b""), ("shp", b""), ("fgb", b"fgb\3fgb")):
            project.write(name := f"v{number}.{suffix}", head + vrt.format(target).encode())
            project.declare_output(name, format="GeoPackage")
    with zipfile.ZipFile(project.root / "z.zip", "w") as archive:
        archive.writestr("a.shp", vrt.format(remote))
        for suffix in ("shx", "dbf"):
            archive.writestr(f"a.{suffix}", bytes(100))
    project.declare_output("z.zip", format="Shapefile")
    crs = {"type": "link", "properties": {"href": f"{url}/crs", "type": "proj4"}}
    project.write(
        "linked.geojson", json.dumps({"type": "FeatureCollection", "crs": crs, "features": []})
    )
    for name in (
        "linked.geojson",
        remote,
        f"{url}/b.gpkg",
        f"/vsizip/{outside}/c.zip/c.shp",
        f"CSV:{outside}/d.gpkg",
    ):
        project.declare_output(name, format="GeoPackage")
    report = watched(project)
    found = [
        c for c in report.named("geodata.geometry_all_valid") if "derived" not in c["args"]["path"]
    ]
    assert (len(found), asked) == (14, []) and all("code" in check for check in found)


@pytest.mark.parametrize("text", ["+proj=longlat +ellps=GRS80 +nadgrids={}", "+init={}:1"])
def test_a_crs_cannot_name_a_file_or_a_server(
    project, outside, listener, watched, monkeypatch, text
):
    monkeypatch.setenv("PROJ_NETWORK", "ON")
    project.set({"processing.analysis_crs": text.format(outside / "secret")})
    project.set({"processing.steps.4.crs": text.format(f"{listener[0]}/grid.tif")})
    assert (watched(project)["status"] != "passed", listener[1]) == (True, [])


def test_a_name_that_starts_with_a_dash_is_a_name(project_in):
    project = project_in("fgb")
    project.set({"outputs.result.path": "--help.fgb", "runtime.implementation.pipeline": "-c.py"})
    (project.root / "data/derived/result.fgb").rename(project.root / "--help.fgb")
    (project.root / "pipeline.py").rename(project.root / "-c.py")
    assert project.seal().verify("--rerun").findings == set()


@pytest.mark.parametrize("function", ["load_extension", "readfile", "ogr_datasource_load_layers"])
def test_a_view_cannot_call_out(project_in, outside, watched, function):
    project = project_in("gpkg")
    with closing(sqlite3.connect(project.output())) as database, database:
        database.execute("PRAGMA legacy_alter_table = ON")
        database.execute("ALTER TABLE result RENAME TO gpkg_hidden")
        call = f"{function}('{outside}/secret')"
        database.execute(f"CREATE VIEW result AS SELECT *, {call} AS x FROM gpkg_hidden")
    assert "code" in watched(project.seal()).one("geodata.geometry_all_valid", "result")


def test_a_view_that_needs_an_extension_leaves_the_tables_alone(project_in):
    project = project_in("gpkg")
    with closing(sqlite3.connect(project.output())) as database, database:
        database.execute("CREATE VIEW v AS SELECT ST_MinX(x'00') AS x")
        database.execute(
            "INSERT INTO gpkg_contents (table_name, data_type) VALUES ('v', 'attributes')"
        )
    report = project.seal().verify()
    assert report.verdict("geodata.geometry_all_valid", "result") == ("passed", None)
    assert report["counts"]["failed"] == 0


def test_control_characters_do_not_reach_the_terminal(project):
    evil = "\x1b]0;title\x07\x9b2J\u202e"
    project.set({"project.title": evil, f"sources.roads.{evil}": 1, "processing.steps.3.id": evil})
    project.set({"validation.domain_checks.0.expression": "land_use = 'farm'"})
    project.change_output(lambda frame: frame.assign(land_use=evil, **{evil: 1}))
    commands = (
        ["verify", "--verbose"],
        ["validate"],
        ["inspect"],
        ["suggest"],
        ["source", "status"],
    )
    printed = [oms(*command, project.root) for command in commands] + [
        oms("describe", project.output())
    ]
    text = "".join(called.stdout + called.stderr for called in printed)
    assert "\\x1b" in text and not set(text) & set("\x1b\x07\x9b\u202e")
    as_json = oms("verify", project.root, "--json")
    assert as_json.json["project"]["title"] == evil
    assert not set(as_json.stdout) & set("\x1b\x07\x9b\u202e")

"""Input past a limit gets a quick, clear refusal. Each runs under a cap on memory and time."""

import json
import resource
import signal
import sqlite3
import subprocess
import threading
import zipfile
from contextlib import closing

import pytest

from oms_checks.core.errors import LimitExceeded
from oms_checks.datasets.readers import open_dataset
from tests.support import BIN, Report

pytestmark = pytest.mark.integration

CPU_S, MEMORY = 20, 2**30


def capped(project, *flags):
    """The report, or the error. A process that passes a cap is killed, and has neither."""

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_S, CPU_S))
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))

    command = [BIN / "oms", "verify", project.root, "--json", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, preexec_fn=limit)
    assert "Traceback" not in done.stderr and "MemoryError" not in done.stdout
    return Report(json.loads(done.stdout)) if done.stdout else done.stderr


def codes(report):
    return {code for *_, code in report.findings}


LAUGHS = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (lambda: "# " + "x" * 2**24, "larger than the limit"),
        (lambda: "a: " + "[" * 500 + "]" * 500, "nests deeper"),
        (lambda: "a0: &a0 x\n" + LAUGHS, "aliases expanded"),
        (lambda: "a: &a [*a]", "alias"),
        (lambda: "a: {b: [" + "1, " * 10_001 + "]}", "b has over 10,000 entries"),
    ],
    ids=["size", "depth", "aliases", "cycle", "entries"],
)
def test_manifest(project, more, cause):
    project.write("project.yaml", (project.root / "project.yaml").read_text() + more())
    assert cause in capped(project)


def test_a_manifest_well_past_real_use_is_read(project):
    outputs = {f"o{n}": project.manifest["outputs"]["roads_shown"] for n in range(100)}
    report = capped(
        project.set({f"outputs.{k}": x for k, x in outputs.items()} | {"notes": "x " * 2**18})
    )
    assert report["counts"]["failed"] == report["counts"]["not_testable"] == 0


@pytest.mark.parametrize(
    "text", ["dist_m" + " + 1" * 10**5 + " > 0", "(" * 5000 + "dist_m > 0" + ")" * 5000], ids=len
)
def test_expression(project, text):
    report = capped(project.set({"validation.domain_checks.0.expression": text}))
    assert "near_road" in report["self_reported"]


def test_json_nesting(project_in):
    project = project_in("geojson")
    project.write(project.output(), '{"type": "FeatureCollection", "features": ' + "[" * 10**6)
    project.write(project.report, "[" * 10**6)
    assert {"resource_limit", "report_unreadable"} <= codes(capped(project))


@pytest.mark.parametrize(
    ("name", "member"),
    [("a.zip", "a.shp"), ("a.xlsx", "xl/workbook.xml"), ("project.qgz", "a.qgs")],
)
def test_archive(project, name, member):
    with zipfile.ZipFile(project.root / name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, bytes(257 * 2**20))
    project.declare_output(name, **({"kind": "table"} if name.endswith("xlsx") else {}))
    assert "resource_limit" in codes(capped(project.seal()))


def test_xml_entities(project):
    entities = "".join(f'<!ENTITY a{n} "{f"&a{n - 1};" * 9}">' for n in range(1, 12))
    with zipfile.ZipFile(project.root / "project.qgz", "w") as archive:
        archive.writestr("a.qgs", f'<!DOCTYPE q [<!ENTITY a0 "x">{entities}]><qgis>&a11;</qgis>')
    assert "no_qgs_document" in codes(capped(project))


def test_captured_output(project):
    project.add_code("import sys; [sys.stdout.write('x' * 2**20) for _ in range(1100)]").seal()
    shown = capped(project, "--rerun")["clean_rerun"]["execution"]["stdout"]
    assert shown.startswith("[earlier output left out]") and len(shown) < 40_000


def with_view(project, query):
    with closing(sqlite3.connect(project.source())) as database, database:
        database.execute("CREATE TABLE result AS SELECT parcel_id FROM parcels LIMIT 12")
        database.execute(f"CREATE VIEW v AS {query}")
        database.execute("DELETE FROM gpkg_contents")
        database.execute(
            "INSERT INTO gpkg_contents (table_name, data_type) VALUES ('v', 'attributes')"
        )
    return project.declare_output("data/source/parcels.gpkg", kind="table")


def crossed(times):
    return " FROM " + ", ".join(f"result AS t{n}" for n in range(times))


SERIES = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n {}) SELECT x FROM n"


@pytest.mark.parametrize(
    "query",
    [
        SERIES.format(""),
        "SELECT zeroblob(900000000) AS b",
        "SELECT zeroblob(90000) AS b" + crossed(4),
    ],
    ids=["recursion", "one cell", "many cells"],
)
def test_a_view_that_never_ends(project_in, query):
    assert "resource_limit" in codes(capped(with_view(project_in("gpkg"), query)))


def test_a_view_that_never_ends_beside_a_sound_layer(project_in, monkeypatch):
    monkeypatch.setattr("oms_checks.core.limits.VIEW_SECONDS", 0.2)
    project = project_in("gpkg")
    with closing(sqlite3.connect(project.output())) as database, database:
        database.execute(f"CREATE VIEW v AS SELECT max(x) AS x FROM ({SERIES.format('')})")
        database.execute(
            "INSERT INTO gpkg_contents (table_name, data_type) VALUES ('v', 'attributes')"
        )
    report = project.seal().verify()
    assert report.verdict("tables.other_rows_readable") == ("not_testable", "resource_limit")
    assert report.verdict("geodata.geometry_all_valid", "result") == ("passed", None)


def rows_of_view(project):
    return sum(map(len, open_dataset(project.source()).layers[0].batches(["x"])))


def test_a_view_with_few_steps_that_are_slow(project_in, monkeypatch):
    monkeypatch.setattr("oms_checks.core.limits.VIEW_SECONDS", 0.2)
    text = "printf('%.*c', {} + length(t0.parcel_id || t1.parcel_id || t2.parcel_id), 'a')"
    query = f"SELECT instr({text.format(150_000)}, {text.format(75_000)} || 'b') AS x"
    with pytest.raises(LimitExceeded):
        rows_of_view(with_view(project_in("gpkg"), query + crossed(3)))


def test_a_view_that_ends_is_read(project_in):
    assert rows_of_view(with_view(project_in("gpkg"), SERIES.format("WHERE x < 50000"))) == 50_000


def test_ctrl_c_stops_a_view(project_in):
    project = with_view(project_in("gpkg"), SERIES.format(""))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
        rows_of_view(project)
    signal.signal(signal.SIGINT, before)


def test_columns(project):
    project.write("wide.csv", ",".join(f"c{n}" for n in range(20_000)))
    assert "resource_limit" in codes(capped(project.declare_output("wide.csv", kind="table")))


def test_text_that_could_make_a_pattern_backtrack(project):
    project.write("cut.json", '{"a' + '\\"' * 30_000)
    project.declare_output("cut.json", kind="table")
    project.write("dashboard.html", "<![x[")
    project.set({"processing.analysis_crs": "EPSG" + " " * 200_000 + "x", "overrides": [1] * 9000})
    found = codes(capped(project, "--skip", "visual"))
    assert "crs_unresolved" in found and "check_error" not in found


def test_a_regex_that_never_ends(project, monkeypatch):
    monkeypatch.setattr("oms_checks.core.limits.RULE_SECONDS", 1)
    rule = {
        "type": "expect_column_values_to_match_regex",
        "kwargs": {"column": "land_use", "regex": r"^(a+)+\1b"},
    }
    project.write("suite.json", json.dumps({"name": "s", "expectations": [rule]}))
    project.set({"validation.suites": [{"id": "s", "path": "suite.json", "output": "result"}]})
    report = project.change_output(lambda frame: frame.assign(land_use="a" * 60)).verify(
        "--only", "suite"
    )
    assert codes(report) == {"resource_limit"}

"""Against a real PostGIS server."""

import json
import re
import signal
import subprocess
from datetime import UTC, date, datetime
from decimal import Decimal

import geopandas as gpd
import psycopg
import pytest
import yaml

from oms_checks.connectors import queries
from oms_checks.core.digests import file_digest, query_digest, schema_digest
from tests.helpers.jobs import Job
from tests.helpers.manual import blocks, shell
from tests.helpers.postgres import PASSWORD
from tests.helpers.warehouses import NEW, discovered, refusal, snapshot, standing, taken
from tests.support import BIN, REPOSITORY, Sample, oms, tree, wait_for

pytestmark = pytest.mark.xdist_group("postgis")
ALL = "SELECT * FROM parcels"


def test_the_manuals_walk_through_outlives_its_table_and_its_server(database, tmp_path):
    page = (REPOSITORY / "docs/databases.md").read_text()
    project = Sample(tmp_path)
    project.write("project.yaml", blocks(page, "yaml")[0][1])
    project.write("pipeline.py", blocks(page, "python")[0][1])
    printed = "".join(shell(script, tmp_path) for _, script in blocks(page, "sh"))
    assert re.search(r"public.parcels +table +geom +POLYGON +3301", printed)
    assert "env:CADASTRE  # a reference" in (tmp_path / "project.yaml").read_text()

    database.sql(
        "UPDATE parcels SET land_use = 'mine' WHERE id = 3; DELETE FROM parcels WHERE id = 4"
    )
    database.stop()
    try:
        report = project.verify("--rerun")
        assert (report["status"], report["clean_rerun"]["status"]) == ("passed", "passed")
        assert standing(project)["upstream"]["code"] == "connection_failed"
        assert standing(project, "--offline")["state"] == "pinned"
    finally:
        database.start()
    drift = standing(project)
    assert drift["state"] == "drifted"
    assert (drift["upstream"]["rows_new"], drift["upstream"]["rows_gone"]) == (1, 2)
    written = [*tree(tmp_path).values(), printed.encode(), json.dumps(report).encode()]
    assert not [content for content in written if PASSWORD.encode() in content]


def test_discovery_lists_views_and_geography(linked, database):
    database.sql(
        "CREATE VIEW globe AS SELECT ST_Transform(geom, 4326)::geography(Polygon) AS g FROM parcels"
    )
    found = {table.pop("name"): list(table.values()) for table in discovered(linked)["tables"]}
    assert found["parcels"] == ["public", "table", "geom", 3301, "POLYGON", 30]
    assert found["globe"] == ["public", "view", "g", 4326, "POLYGON", None]
    geo = json.loads(
        taken(linked, "SELECT * FROM globe", "--write-manifest").schema.metadata[b"geo"]
    )
    assert geo["columns"]["g"]["edges"] == "spherical"
    assert linked.manifest["sources"]["parcels"]["warehouse"]["table"] == "globe"


def test_nothing_is_written_without_approval(linked):
    before = tree(linked.root)
    record = snapshot(linked, ALL, "--write-manifest").json
    assert (record["materialized"], record["plan"]["row_count"]) == (False, 30)
    assert tree(linked.root) == before


def test_the_manifest_records_where_the_snapshot_came_from(linked):
    taken(linked, f"{ALL}; -- all of them", "--write-manifest")
    source = linked.manifest["sources"]["parcels"]
    columns = [("id", "int4"), ("land_use", "text"), ("tax", "numeric"), ("geom", "geometry")]
    assert source["warehouse"] == {
        "backend": "postgis",
        "account": "oms",
        "role": "oms",
        "database": "postgres",
        "schema": "public",
        "table": "parcels",
        "query": f"{ALL}; -- all of them",
        "query_sha256": query_digest(f"{ALL}; -- all of them"),
        "schema_sha256": schema_digest(columns),
    }
    assert source["pin"]["sha256"] == file_digest(linked.root / NEW)
    assert source["pin"]["captured_at"] == source["access"]["retrieved_at"]
    assert gpd.read_parquet(linked.root / NEW).crs.to_epsg() == 3301


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        (
            "12345678901234567890.123456789012345678",
            Decimal("12345678901234567890.123456789012345678"),
        ),
        ("1e40::numeric", "1" + "0" * 40),
        ("'NaN'::numeric(5, 2)", "NaN"),
        ("1200::numeric(2, -2)", Decimal(1200)),
        ("9007199254740993", 9007199254740993),
        ("0.1::float8 + 0.2::float8", 0.1 + 0.2),
        ("'-Infinity'::float4", float("-inf")),
        ("NULL::int", None),
        ("NULL::text", None),
        ("''", ""),
        (r"""E'\ufeffõ,"\r\n\\.'""", '\ufeffõ,"\r\n\\.'),
        ("false", False),
        (r"'\x5c7800'::bytea", b"\\x\0"),
        ("''::bytea", b""),
        ("date '2026-02-03'", date(2026, 2, 3)),
        ("'infinity'::date", "infinity"),
        ("'2026-02-03 04:05:06.7+02'::timestamptz", datetime(2026, 2, 3, 2, 5, 6, 700000, UTC)),
        ("""'{"a": 1}'::json""", '{"a": 1}'),
        ("ARRAY[1, NULL]", "{1,NULL}"),
    ],
)
def test_values_arrive_exactly(linked, sql, value):
    [found] = taken(linked, f'SELECT {sql} AS "100% odd"')["100% odd"].to_pylist()
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    "query", [ALL, "SELECT *, '{}'::json FROM parcels ORDER BY land_use DESC LIMIT 20"]
)
def test_the_same_rows_give_the_same_file_however_the_table_is_laid_out(linked, database, query):
    first = taken(linked, query)
    database.sql("UPDATE parcels SET id = id WHERE id % 3 = 0")
    taken(linked, query, to="data/source/again.parquet")
    assert file_digest(linked.root / NEW) == file_digest(linked.root / "data/source/again.parquet")
    assert first["id"].to_pylist()[:3] == ([1, 2, 3] if query == ALL else [1, 3, 5])


def test_the_crs_is_that_of_the_rows(linked, database):
    database.sql(
        "INSERT INTO spatial_ref_sys SELECT 990001, NULL, NULL, srtext, proj4text "
        "FROM spatial_ref_sys WHERE srid = 32635"
    )
    query = (
        "SELECT ST_Transform(geom, 3857) AS a, ST_SetSRID(geom, 0) AS b, "
        "nullif(ST_SetSRID(geom, 990001 * sign(id)::int), geom) AS c FROM parcels"
    )
    assert snapshot(linked, query).json["plan"]["crs"] == {
        "a": "EPSG:3857",
        "b": None,
        "c": "EPSG:32635",
    }
    taken(linked, query)
    assert gpd.read_parquet(linked.root / NEW)["b"].crs is None
    taken(linked, f"{ALL} WHERE false", to="data/source/none.parquet")
    assert gpd.read_parquet(linked.root / "data/source/none.parquet").crs.to_epsg() == 3301


WRITERS = """
CREATE OR REPLACE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM parcels RETURNING 1';
CREATE OR REPLACE FUNCTION unlock() RETURNS int LANGUAGE plpgsql
    AS 'BEGIN RESET transaction_read_only; DELETE FROM parcels; RETURN 1; END'"""
WRITES = [
    "WITH gone AS (DELETE FROM parcels RETURNING *) SELECT * FROM gone",
    "SELECT wipe()",
    "SELECT unlock()",
    "SELECT 1; COMMIT; DELETE FROM parcels",
    "SELECT * INTO copied FROM parcels",
    "SELECT * FROM parcels FOR SHARE",
]


@pytest.mark.parametrize("query", WRITES)
def test_a_write_is_refused_even_without_our_own_guard(linked, database, monkeypatch, query):
    database.sql(WRITERS)
    assert refusal(linked, query) == "query_rejected"
    monkeypatch.setattr(queries, "checked_select", lambda sql: sql)
    assert refusal(linked, query) in ("query_rejected", "query_failed")
    assert database.sql("SELECT count(*), to_regclass('copied') FROM parcels") == [(30, None)]


@pytest.mark.parametrize(
    ("query", "flags", "code"),
    [
        ("SELECT pg_sleep(30)", ["--timeout", "0.5"], "timeout"),
        (ALL, ["--max-rows", "29"], "row_limit_exceeded"),
        (ALL, ["--max-bytes", "1000"], "byte_limit_exceeded"),
        (ALL, ["--max-scan-bytes", "1000"], "scan_limit_exceeded"),
        (ALL, ["--max-rows", "0"], "limits_invalid"),
        (ALL, ["--timeout", "nan"], "limits_invalid"),
        ("SELECT nothing FROM parcels", [], "query_failed"),
        ("SELECT id, id FROM parcels", [], "query_failed"),
        ("SELECT ST_SetSRID(geom, 3300 + id % 2) FROM parcels", [], "query_failed"),
        ("SELECT 'CIRCULARSTRING(0 0, 1 1, 2 0)'::geometry", [], "query_failed"),
        (
            "SELECT 'GEOMETRYCOLLECTION(CIRCULARSTRING(0 0, 1 1, 2 0))'::geometry",
            [],
            "query_failed",
        ),
        (f"SELECT '{PASSWORD}'::int", [], "query_failed"),
        # One row while it is counted, and a hundred when it is fetched.
        (
            "SELECT generate_series(1, 1 + 99 * (current_query() ~ '^COPY')::int)",
            ["--max-rows", "50"],
            "row_limit_exceeded",
        ),
    ],
)
def test_a_refusal_has_its_code_and_leaves_nothing(linked, database, query, flags, code):
    assert refusal(linked, query, *flags) == code
    busy = "SELECT 1 FROM pg_stat_activity WHERE application_name = 'oms-verify'"
    wait_for(lambda: not database.sql(busy), 10)


def test_a_limit_that_is_just_met_refuses_nothing(linked):
    assert len(taken(linked, ALL, "--max-rows", "30", "--max-scan-bytes", "8192")) == 30


@pytest.mark.parametrize("password", ["canary-wrong", "canary%zz", "canary /x"])
def test_a_wrong_password_is_refused_and_not_repeated(linked, database, monkeypatch, password):
    monkeypatch.setenv("CADASTRE", database.url.replace(PASSWORD, password))
    assert refusal(linked, ALL) == "connection_failed"


def test_a_file_or_a_service_can_hold_the_connection(linked, database, tmp_path, monkeypatch):
    (tmp_path / "dsn").write_text(database.url + "\r\n", "utf-16")
    entry = f"[gis]\nhost=127.0.0.1\nport={database.port}\nuser=oms\n"
    entry += f"dbname=postgres\npassword={PASSWORD}\n"
    (tmp_path / "services").write_text(entry)
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    for reference in (f"file:{tmp_path / 'dsn'}", {"ref": "service:gis"}):
        linked.set({"sources.parcels.access.connection": reference})
        assert discovered(linked)["identity"]["user"] == "oms"
        assert refusal(linked, f"SELECT '{PASSWORD}'::int") == "query_failed"


@pytest.mark.parametrize(
    ("change", "what"),
    [
        ("UPDATE parcels SET id = id", None),
        ("UPDATE parcels SET tax = tax + 0.01 WHERE id = 9", "rows"),
        ("UPDATE parcels SET geom = ST_Translate(geom, 1e-6, 0) WHERE id = 9", "rows"),
        ("ALTER TABLE parcels ADD note text", "schema"),
        ("ALTER TABLE parcels ALTER id TYPE bigint", "schema"),
        ("SELECT UpdateGeometrySRID('parcels', 'geom', 3857)", "schema"),
        ("ALTER TABLE parcels ALTER tax TYPE numeric(20, 6)", "schema"),
        ("DROP TABLE parcels", "schema"),
    ],
)
def test_status_tells_drift_from_a_mere_rewrite(linked, database, change, what):
    taken(linked, ALL, "--write-manifest")
    database.sql(change)
    before, found = tree(linked.root), standing(linked)
    assert (found["state"], found["upstream"].get("what")) == (
        "drifted" if what else "pinned",
        what,
    )
    assert tree(linked.root) == before


def test_a_backend_snapshot_is_probed_and_the_answer_recorded(linked, database):
    with psycopg.connect(database.url) as exporter:
        [(name,)] = exporter.execute("SELECT pg_export_snapshot()")
        pin = {"class": "backend_snapshot", "identifier": name, "captured_at": "2026-01-05"}
        linked.set({"sources.parcels.pin": pin | {"retention_until": "2999-01-01"}})
        assert standing(linked, "--offline")["state"] == "unverified"
        assert standing(linked, "--write-manifest")["state"] == "pinned"
        assert linked.verify().verdict("provenance.every_source_pinned") == ("passed", None)
    assert standing(linked, "--write-manifest")["state"] == "inaccessible"
    assert linked.verify().verdict("provenance.every_source_pinned") == (
        "failed",
        "not_reproducible",
    )


def test_a_snapshot_killed_as_it_streams_leaves_the_project_as_it_was(linked, database):
    before = tree(linked.root)
    query = (
        "SELECT n, pg_sleep(CASE WHEN n = 150000 AND current_query() LIKE 'COPY%' THEN 5 END) "
        "FROM (SELECT generate_series(1, 200000) AS n) AS q"
    )
    command = [
        BIN / "oms",
        "source",
        "snapshot",
        linked.root,
        "--source",
        "parcels",
        "--query",
        query,
    ]
    flags = ["--destination", NEW, "--approve", "--write-manifest", "--max-rows", "200000"]
    with subprocess.Popen([*command, *flags]) as process:
        wait_for(
            lambda: database.sql("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
        )
        process.send_signal(signal.SIGKILL)
    database.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    )
    assert tree(linked.root) == before


def test_dagster_extracts_only_with_approval_and_logs_no_password(
    linked, database, tmp_path, monkeypatch
):
    taken(linked, "SELECT id AS parcel_id, land_use, geom FROM parcels", "--write-manifest")
    database.sql("DELETE FROM parcels WHERE id > 25")
    job, before, printed = Job(tmp_path / "job"), tree(linked.root), ""
    page = (REPOSITORY / "docs/databases.md").read_text().replace("large_parcels", "test_parcels")
    approved = yaml.safe_load(blocks(page, "yaml")[-1][1])
    unapproved = json.loads(json.dumps(approved).replace("true", "false"))
    wrong = {"CADASTRE": database.url.replace(PASSWORD, PASSWORD + "x")}
    for config, variables, code in [(unapproved, {}, 0), (approved, wrong, 1), (approved, {}, 0)]:
        assert tree(linked.root) == before
        called = job.run(
            linked.root, select="test_parcels/snapshot/parcels", config=config, **variables
        )
        assert called.code == code, called.stderr[-2000:]
        printed += called.stdout + called.stderr
    assert "connection_failed" in printed
    facts = job.metadata()["test_parcels/snapshot/parcels"]
    assert (facts["extracted_rows"], facts["stored_files"]) == (25, 1)
    assert linked.source() == linked.root / facts["extracted_to"]
    written = [*tree(tmp_path).values(), printed.encode()]
    assert not [content for content in written if PASSWORD.encode() in content]
    assert oms("store", "check", "--store", job.folder / "snapshots").code == 0


def test_a_later_snapshot_leaves_no_stale_provenance_and_keeps_the_users_notes(linked):
    linked.set({"sources.parcels.pin.note": "mine"})
    taken(
        linked,
        "SELECT p.id AS offset, point(1, 2), 'GEOMETRYCOLLECTION(POINT(1 2))'::geometry "
        "FROM (SELECT id, id AS offset FROM parcels) AS p ORDER BY p.offset",
        "--write-manifest",
    )
    taken(linked, f"SELECT '{PASSWORD}' = ''", "--write-manifest", to="data/source/next.parquet")
    source = linked.manifest["sources"]["parcels"]
    assert source["warehouse"].keys().isdisjoint(["schema", "table", "query"])
    assert source["pin"]["note"] == "mine"
    assert standing(linked)["state"] == "not_probed"


def test_a_sum_of_floats_does_not_drift_by_itself(linked, database):
    database.sql(
        "CREATE TABLE many WITH (parallel_workers = 2) AS SELECT sin(n) * n AS v "
        "FROM generate_series(1, 400000) AS n; ANALYZE many"
    )
    taken(linked, "SELECT sum(v) FROM many", "--write-manifest")
    assert {standing(linked)["state"] for _ in range(3)} == {"pinned"}
    assert standing(linked, "--max-scan-bytes", "100")["state"] == "not_probed"

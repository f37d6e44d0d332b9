"""Local files and DuckDB databases."""

import json
from datetime import date, timedelta
from decimal import Decimal

import duckdb
import geopandas as gpd
import pyarrow.parquet as pq
import pytest

from oms_checks.connectors import queries
from tests.helpers.warehouses import NEW, discovered, refusal, snapshot, standing, taken
from tests.support import FORMATS, SQUARE, layer, oms, read_layer, write_layer

ALL = 'SELECT * FROM "parcels.parquet"'
BACKEND = {"sources.parcels.warehouse.backend": "duckdb"}


@pytest.fixture
def local(project):
    return project.set(BACKEND)


@pytest.mark.parametrize("suffix", FORMATS)
def test_each_format_keeps_its_rows_and_its_crs(project_in, suffix):
    project = project_in(suffix).set(BACKEND)
    [table] = [
        item for item in discovered(project)["tables"] if item["name"] == f"parcels.{suffix}"
    ]
    assert (table["srid"], table["row_estimate"], table["geometry_type"]) == (3301, 30, "Polygon")
    joined = f'"parcels.{suffix}" a JOIN "parcels.{suffix}" b USING (parcel_id)'
    query = f"SELECT parcel_id, a.{table['geometry_column']} FROM {joined}"
    taken(project, query)
    found, source = gpd.read_parquet(project.root / NEW), read_layer(project.source())
    assert (found.crs.to_epsg(), list(found.parcel_id)) == (3301, list(range(1, 31)))
    assert found.geom_equals(source.sort_values("parcel_id").geometry, align=False).all()


@pytest.fixture
def with_globe(local):
    """Two files in degrees, of which one has spherical edges."""
    for name in ("globe", "flat"):
        path = local.root / f"data/source/{name}.parquet"
        layer([SQUARE], parcel_id=[1]).to_crs(4326).to_parquet(path)
    table = pq.read_table(path := path.with_stem("globe"))
    geo = json.loads(table.schema.metadata[b"geo"])
    geo["columns"]["geometry"]["edges"] = "spherical"
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)
    return local


JOINED = '"globe.parquet" g JOIN "{}.parquet" p USING (parcel_id)'


@pytest.mark.parametrize(
    ("query", "edges"),
    [
        ('SELECT * FROM "globe.parquet"', {"geometry": "spherical"}),
        (f"SELECT p.* FROM {JOINED.format('parcels')}", {"geometry": "planar"}),
        (f"SELECT p.* FROM {JOINED.format('flat')}", {"geometry": "planar"}),
        (
            f'WITH t AS (SELECT g.geometry AS "A b", p.geometry AS c FROM {JOINED.format("flat")})'
            " SELECT * FROM t",
            {"A b": "spherical", "c": "planar"},
        ),
        (
            f"SELECT g.geometry, p.geometry AS utm FROM {JOINED.format('parcels')}",
            {"geometry": "spherical", "utm": "planar"},
        ),
        (
            f"SELECT COLUMNS(g.* EXCLUDE parcel_id), p.geometry u FROM {JOINED.format('parcels')}",
            {"geometry": "spherical", "u": "planar"},
        ),
    ],
)
def test_each_column_keeps_its_own_edges(with_globe, query, edges):
    columns = json.loads(taken(with_globe, query).schema.metadata[b"geo"])["columns"]
    assert {name: column["edges"] for name, column in columns.items()} == edges


def test_one_column_cannot_have_both_kinds_of_edges(with_globe):
    query = 'SELECT geometry FROM "globe.parquet" UNION ALL SELECT geometry FROM "flat.parquet"'
    assert refusal(with_globe, query) == "query_failed"


def test_layers_tables_and_native_geoarrow_are_views(local):
    path = write_layer(layer([SQUARE], n=[1]), local.root / "data/source/in/two.gpkg", layer="one")
    layer([SQUARE] * 2, n=[2, 3]).to_file(path, layer="other")
    write_layer(
        layer([SQUARE], n=[3]),
        local.root / "data/source/arrow.parquet",
        geometry_encoding="geoarrow",
    )
    local.write("data/source/names.csv", "n;name\n3;Tõrva\n")
    local.write("data/source/broken.gpkg", "not a database")
    found = discovered(local)
    assert {"in/two.gpkg", "in/two.gpkg:other", "names.csv"} <= {t["name"] for t in found["tables"]}
    assert "broken.gpkg" in found["notes"][0]
    query = 'SELECT name, geometry FROM "in/two.gpkg:other" JOIN "names.csv" USING (n)'
    query += ' JOIN "arrow.parquet" USING (n)'
    assert taken(local, query)["name"].to_pylist() == ["Tõrva"]
    assert gpd.read_parquet(local.root / NEW).geometry[0].equals(SQUARE)


def test_wide_numbers_stay_exact(local):
    query = "SELECT sum(9007199254740993) AS a, 170141183460469231731687303715884105727 AS b"
    assert taken(local, query).to_pylist() == [
        {"a": Decimal(9007199254740993), "b": str(2**127 - 1)}
    ]


def test_a_database_file_is_read_and_not_changed(local, tmp_path):
    with duckdb.connect(path := tmp_path / "city.duckdb") as connection:
        connection.execute(
            "CREATE SEQUENCE s; "
            "CREATE TABLE trees AS SELECT 'POINT (1 2)'::GEOMETRY('OGC:CRS84') AS at"
        )
    before = path.read_bytes()
    local.set({"sources.parcels.access.connection": f"file:{path}"})
    assert [(t["name"], t["geometry_column"], t["srid"]) for t in discovered(local)["tables"]] == [
        ("trees", "at", 4326)
    ]
    assert refusal(local, "SELECT nextval('s')") == "query_rejected"
    assert len(taken(local, "SELECT * FROM trees")) == 1
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM read_csv('{}')",
        "SELECT * FROM '{}'",
        'SELECT * FROM "{}"',
        "COPY (SELECT 1) TO '{}'",
        "SELECT 1; SELECT 2",
    ],
)
def test_duckdb_reaches_no_file_even_without_our_own_guard(local, tmp_path, monkeypatch, query):
    (outside := tmp_path / "outside.csv").write_text("a\ncanary\n")
    assert refusal(local, query.format(outside)) == "query_rejected"
    monkeypatch.setattr(queries, "checked_select", lambda sql: sql)
    assert refusal(local, query.format(outside)) == "query_rejected"
    assert outside.read_text() == "a\ncanary\n"


def test_a_link_out_of_the_root_is_not_followed(local, tmp_path):
    (tmp_path / "outside.csv").write_text("a\n1\n")
    (local.root / "data/source/link.csv").symlink_to(tmp_path / "outside.csv")
    assert refusal(local, 'SELECT * FROM "link.csv"') == "query_failed"


@pytest.mark.parametrize(
    ("query", "flags", "code"),
    [
        ("SELECT sum(hash(range)) FROM range(100000000000)", ["--timeout", "1"], "timeout"),
        (ALL, ["--max-rows", "29"], "row_limit_exceeded"),
        (ALL, ["--max-bytes", "1000"], "byte_limit_exceeded"),
        (ALL, ["--max-scan-bytes", "1000"], "scan_limit_exceeded"),
        ('SELECT ST_Area(geometry) FROM "parcels.parquet"', [], "driver_unavailable"),
        ("SELECT 1 AS a, 2 AS a", [], "query_failed"),
        ("SELECT * FROM nowhere", [], "query_failed"),
    ],
)
def test_a_refusal_has_its_code_and_leaves_nothing(
    local, monkeypatch, tmp_path, query, flags, code
):
    monkeypatch.setenv("OPENMAPSTACK_SPATIAL_EXTENSION_DIR", str(tmp_path))
    assert refusal(local, query, *flags) == code


def test_it_is_a_timeout_if_duckdb_stops_before_our_clock(local, monkeypatch):
    monkeypatch.setattr("oms_checks.connectors.model.Clock.milliseconds", lambda _: 300)
    assert refusal(local, "SELECT sum(hash(range)) FROM range(100000000000)") == "timeout"


@pytest.mark.parametrize(
    "name",
    [
        "data/derived/a.parquet",
        "data/source/a.csv",
        "data/source/../a.parquet",
        "/a.parquet",
        "data/source/roads.parquet/a.parquet",
    ],
)
def test_a_destination_is_a_parquet_file_among_the_sources(local, name):
    assert refusal(local, ALL, to=name) == "destination_invalid"


def test_a_source_is_never_overwritten(local):
    assert refusal(local, ALL, to="data/source/roads.parquet") == "destination_exists"


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"warehouse": None}, "backend_undeclared"),
        ({"warehouse.backend": "postgis"}, "connection_reference_invalid"),
        ({"access.connection": "keyring:gis"}, "connection_reference_invalid"),
        (
            {"access.connection": "postgresql://u:canary-1@127.0.0.1/db"},
            "connection_reference_invalid",
        ),
        ({"access.connection": "env:OMS_NOT_SET"}, "connection_unresolved"),
    ],
)
def test_a_faulty_declaration_has_its_code(local, change, code):
    local.set({f"sources.parcels.{key}": value for key, value in change.items()})
    assert refusal(local, ALL) == discovered(local)["code"] == code


@pytest.mark.parametrize("backend", ["bigquery", "motherduck", "Snowflake"])
def test_another_backend_is_refused_by_name_and_verifies_from_its_pin(project, backend):
    project.set({"sources.parcels.warehouse.backend": backend})
    error = snapshot(project, ALL).json
    assert error["code"] == "backend_unsupported"
    assert backend in error["error"]
    assert project.verify().verdict("provenance.every_source_pinned") == ("passed", None)
    assert (standing(project)["state"], standing(project)["upstream"]["state"]) == (
        "pinned",
        "not_probed",
    )


def test_status_follows_the_file_behind_a_snapshot_and_the_snapshot_itself(local):
    original = local.source()
    taken(local, ALL, "--write-manifest")
    assert standing(local)["upstream"]["state"] == "unchanged"
    write_layer(read_layer(original).iloc[1:], original)
    assert standing(local)["upstream"]["rows_gone"] == 1
    local.write(NEW, "edited")
    assert standing(local)["state"] == "altered"
    local.source().unlink()
    assert "inaccessible" in oms("source", "status", local.root).stdout


@pytest.mark.parametrize(("days", "state"), [(100, "pinned"), (3, "expiring"), (-1, "expired")])
def test_status_counts_a_backend_snapshots_days(project, days, state):
    pin = {"class": "backend_snapshot", "identifier": "s1", "captured_at": "2026-01-05"}
    pin |= {
        "retention_until": str(date.today() + timedelta(days)),
        "verification": {"status": "accessible"},
    }
    project.set({"sources.parcels.pin": pin, "sources.parcels.warehouse.backend": "bigquery"})
    assert standing(project)["state"] == state


def test_values_that_parquet_cannot_hold_become_text_and_do_not_drift(local):
    query = "SELECT 'infinity'::date AS a, [interval 1 day] AS b, ['infinity'::date] AS c"
    assert taken(local, query, "--write-manifest").select(["a", "b"]).to_pylist() == [
        {"a": "infinity", "b": "[1 day]"}
    ]
    assert standing(local)["state"] == "pinned"

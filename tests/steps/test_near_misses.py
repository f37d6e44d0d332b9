"""Wrong results that lie within some allowance, and right ones that lie outside the obvious."""

import pandas as pd
import pytest
import shapely

from tests.helpers.mini import bases, strict, study, verdicts
from tests.steps.test_operations import TABLES, analysed
from tests.support import X, Y, layer

DISSOLVED = "t = t.dropna().dissolve('kind', as_index=False)[['kind', 'id', 'geometry']]"
CELLS = """
cells = shapely.voronoi_polygons(shapely.MultiPoint(t.geometry.values), ordered=True)
t = t.set_geometry(shapely.get_parts(cells), crs=t.crs)
"""
# name: the first input, the steps, a right script, what makes it wrong, and the verdict on that
CASES = {
    "noise within the gap between projections": (
        "plots",
        "{operation: area, output_field: area_m2}",
        "t['area_m2'] = t.area * 1.0007",
        ("1.0007", "np.linspace(0.995, 1.005, len(t))"),
        "warning measure_disagrees",
    ),
    "simplifying left out": (
        "plots",
        "[{operation: buffer, distance_m: 50}, {operation: simplify, tolerance_m: 10}]",
        "t.geometry = t.buffer(50).simplify(10)",
        (".simplify(10)", ""),
        "failed geometry_changed",
    ),
    "a dissolved row with another group's value": (
        "plots",
        "[{operation: dropna}, {operation: dissolve, by: kind}]",
        DISSOLVED.replace("False)", "False, aggfunc='last')"),
        ("'geometry']]", "'geometry']].assign(id=9999)"),
        "warning value_disagrees",
    ),
    "outer Voronoi cells": (
        "sites",
        "{operation: voronoi}",
        CELLS,
        ("crs=t.crs)", "crs=t.crs); t.loc[t.area.idxmax(), 'geometry'] = t.geometry[0]"),
        "failed geometry_changed",
    ),
    "a mean called the maximum": (
        "sales",
        "{operation: aggregate, by: id, aggfunc: {paid: mean}}",
        "t = t.groupby('id', as_index=False).agg(mean_paid=('paid', 'mean'))",
        ("mean_paid", "max_paid"),
        "not_testable output_unchecked",
    ),
    "exchanged names of coordinates": (
        "places",
        "{operation: read}",
        "t = t.rename(columns={'lon': 'x', 'lat': 'y'})",
        ("'x', 'lat': 'y'", "'y', 'lat': 'x'"),
        "not_testable output_unchecked",
    ),
    "a source's column called the area": (
        "plots",
        "{operation: area}",
        "t['area_m2'] = t.area",
        ("t.area", "t.id"),
        "warning measure_disagrees",
    ),
    "a join left out": (
        "places",
        "{operation: join, target: sales, key: id, keep: first}",
        "t = t.merge(sales.drop_duplicates('id'))",
        ("t.merge(sales.drop_duplicates('id'))", "t"),
        "warning column_missing",
    ),
    "a query's column left out": (
        "sales",
        "{operation: sql, query: 'SELECT id, sum(paid) AS total FROM sales GROUP BY id'}",
        "t = t.groupby('id', as_index=False).agg(total=('paid', 'sum'))",
        ("'sum'))", "'sum'))[['id']]"),
        "warning column_missing",
    ),
    "a query's order": (
        "sales",
        "{operation: sql, query: 'SELECT id, paid FROM sales ORDER BY paid DESC'}",
        "t = t[::-1]",
        ("::-1", ":"),
        "failed order_disagrees",
    ),
    "shares rounded to 0 and 1": (
        "sales",
        "{operation: calculate, expression: share = paid / 12}",
        "t['share'] = (t.paid / 12).round(1)",
        ("round(1)", "round()"),
        "not_testable output_unchecked",
    ),
    "fewer decimals than declared": (
        "plots",
        "{operation: area, output_field: area_ha, decimals: 2}",
        "t['area_ha'] = (t.area / 1e4).round(2)",
        ("round(2)", "round(1)"),
        "failed measure_disagrees",
    ),
    "trimming left out": (
        "sites",
        """{operation: calculate, expression: "code = trim('a' || id || ' ')"}""",
        "t['code'] = ('a' + t.id.astype(str) + ' ').str.strip()",
        (".str.strip()", ""),
        "failed value_disagrees",
    ),
    "renaming left out": (
        "sales",
        "{operation: rename, columns: {paid: price}}",
        "t = t.rename(columns={'paid': 'price'})",
        ("'price'", "'paid'"),
        "failed column_missing",
    ),
    "dropping left out": (
        "sales",
        "{operation: select, drop: [paid]}",
        "t = t.drop(columns=['paid'])",
        ("['paid']", "[]"),
        "failed column_unexpected",
    ),
    "the last reprojection left out": (
        "sites",
        "{operation: reproject, crs: 'EPSG:4326'}",
        "t = t.to_crs(4326)",
        ("4326", "3301"),
        "warning geometry_changed",
    ),
    "leading zeros": (
        "sites",
        "{operation: calculate, expression: 'code = id.astype(str).str.zfill(2)'}",
        "t['code'] = t.id.astype(str).str.zfill(2)",
        ("t.id.astype(str).str.zfill(2)", "t.id"),
        "warning attribute_changed",
    ),
    "clipping keeps null": (
        "sites",
        "{operation: calculate, expression: 'a = v.clip(2, 5), b = np.minimum(v, 3)'}",
        "t['a'], t['b'] = t.v.clip(2, 5), np.minimum(t.v, 3)",
        ("np.minimum", "np.fmin"),
        "failed value_disagrees",
    ),
    "a negative remainder": (
        "sites",
        "{operation: calculate, expression: a = (n - 20) % 7}",
        "t['a'] = (t.n - 20) % 7",
        ("7", "6"),
        "failed value_disagrees",
    ),
    "a division by zero before a filter": (
        "sites",
        "{operation: filter, expression: id / (n - 3) > 5}",
        "t = t[t.id / (t.n - 3) > 5]",
        ("> 5", "> 9"),
        "failed features_missing",
    ),
    "a null group": (
        "sites",
        "[{operation: calculate, expression: a = n / sum(n), group_by: kind}, "
        "{operation: rank, by: id desc, group_by: kind, output_field: place}]",
        "g = t.groupby('kind'); t['a'] = t.n / g.n.transform('sum'); "
        "t['place'] = g.id.rank(ascending=False)",
        ("'sum'", "'max'"),
        "failed value_disagrees",
    ),
    "rounding to tens": (
        "sites",
        "{operation: calculate, expression: 'a = round(id, -1)'}",
        "t['a'] = t.id.round(-1)",
        ("-1", "-2"),
        "failed value_disagrees",
    ),
}


def worst(sample):
    return [f"{check['status']} {check['code']}" for check in verdicts(sample)][:1]


@pytest.mark.parametrize("name", CASES)
def test_right_and_wrong(tmp_path, name):
    first, steps, script, (old, new), verdict = CASES[name]
    assert verdicts(analysed(tmp_path, first, steps, script)) == []
    assert worst(analysed(tmp_path, first, steps, script.replace(old, new))) == [verdict]


def test_flat_lengths_on_gentle_slopes(tmp_path):
    lines = [shapely.LineString([(X, Y + n, 0), (X + 1000, Y + n, 40)]) for n in range(20)]
    roads = layer(lines, id=range(20))
    steps = [{"operation": "length", "include_z": True, "output_field": "length_m"}]
    sample = strict(study(tmp_path, {"roads": roads}, steps, roads.assign(length_m=1000.0001)))
    assert "the heights were left out" in verdicts(sample)[0]["data"]["cause"]


def test_long_ids_do_not_survive_as_floats(tmp_path):
    cells = TABLES["more"].assign(h3=[617700169958293503 + 262144 * n for n in range(5)])
    result = cells.astype({"h3": float})
    sample = strict(study(tmp_path, {"cells": cells}, [{"operation": "read"}], result))
    assert worst(sample) == ["failed attribute_changed"]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "gpkg"])
@pytest.mark.parametrize("zone", ["Europe/Tallinn", "UTC", None])
def test_times_in_a_zone(tmp_path, suffix, zone):
    times = pd.date_range("2024-06-01 22:30:00.123456", periods=5, freq="h", tz="Europe/Tallinn")
    calls = TABLES["more"][["id", "geometry"]].assign(at=times)
    steps = [{"operation": "calculate", "expression": "h = at.dt.hour"}]
    result = calls.assign(h=times.hour, at=times.tz_convert(zone))
    for shift, verdict in (("0h", []), ("1h", ["failed attribute_changed"])):
        made = result.assign(at=result["at"] + pd.Timedelta(shift))
        root = tmp_path / shift
        assert worst(strict(study(root, {"calls": calls}, steps, made, suffix=suffix))) == verdict


def test_a_bare_distance_is_in_the_unit_of_the_layer(tmp_path):
    schools = TABLES["more"].to_crs("+proj=tmerc +lon_0=25 +ellps=GRS80 +units=ft")
    schools = schools.set_crs(2223, allow_override=True)
    steps = [{"operation": "buffer", "distance": 500}]
    result = schools.set_geometry(schools.buffer(500))
    assert (
        verdicts(strict(study(tmp_path, {"schools": schools}, steps, result, crs="EPSG:2223")))
        == []
    )
    result = schools.set_geometry(schools.buffer(300)).to_crs(26912)
    sample = strict(study(tmp_path, {"schools": schools}, steps, result, crs="EPSG:2223"))
    assert "-" not in verdicts(sample)[0]["message"]


def test_one_result_in_two_formats(tmp_path):
    steps = "{operation: area, output_field: area_m2}"
    sample = analysed(tmp_path, "plots", steps, "t['area_m2'] = t.area")
    TABLES["plots"].assign(area_m2=1.5).to_file(tmp_path / "data/derived/copy.gpkg")
    copy = {"path": "data/derived/copy.gpkg", "format": "GeoPackage", "generated_by": "s0"}
    assert worst(sample.set({"outputs.copy": copy})) == ["failed measure_disagrees"]
    assert set(bases(sample).values()) == {"carried", "replayed"}


def test_custom_work_must_write_its_columns(tmp_path):
    steps = "{operation: custom, writes: [risk], keeps_rows: true}"
    assert worst(analysed(tmp_path, "sales", steps, "")) == ["warning column_missing"]


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("{operation: grid, cell_size_m: 0}", "more than 0"),
        ("{operation: area, output_field: area_ha, unit: km2}", "but it writes area_ha"),
        (f"{{operation: filter, expression: '{'0 < (' * 30}n{') < 5' * 30}'}}", "chain"),
        (
            "{operation: sql, query: 'SELECT * FROM pg_tables, "
            "(WITH pg_tables AS (SELECT 1) SELECT * FROM pg_tables)'}",
            "not one of its inputs",
        ),
    ],
)
def test_a_step_that_is_refused(tmp_path, step, reason):
    assert reason in verdicts(analysed(tmp_path, "sites", step, ""))[0]["message"]


def test_a_null_passes_two_filters_as_in_pandas(tmp_path):
    steps = str([{"operation": "filter", "expression": f"kind <> '{x}'"} for x in ("oak", "ash")])
    script = "t = t[(t.kind != 'oak') & (t.kind != 'ash')]"
    assert verdicts(analysed(tmp_path, "sites", steps, script)) == []


def test_a_tie_between_matches_excuses_no_wrong_count(tmp_path):
    steps = "[{operation: nearest, target: wells}, {operation: aggregate, output_field: n}]"
    assert verdicts(analysed(tmp_path, "lakes", steps, "t = pd.DataFrame({'n': [3]})")) == []
    assert worst(analysed(tmp_path, "lakes", steps, "t = pd.DataFrame({'n': [4]})")) != []


def test_a_dropped_column_that_is_still_there_is_named(tmp_path):
    [found] = verdicts(analysed(tmp_path, "sales", "{operation: select, drop: [paid]}", ""))
    assert (found["code"], found["data"]["columns"]) == ("column_unexpected", ["paid"])

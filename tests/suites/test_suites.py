import json
from datetime import date

import pandas as pd
import pytest

from tests.support import FORMATS, spawn

N, F, P = "not_testable", "failed", ("passed", None)
BROKEN, REFUSED = (F, "suite_expectation_failed"), (F, "suite_expectation_refused")
BETWEEN = "expect_column_values_to_be_between"


def rule(kind=BETWEEN, severity=None, **kwargs):
    return {"type": kind, "kwargs": kwargs, **({"severity": severity} if severity else {})}


def declare(project, *rules, **fields):
    project.write("rules.json", json.dumps({"name": "rules", "expectations": rules}))
    entry = {"id": "rules", "path": "rules.json", **(fields or {"output": "result"})}
    return project.set({"validation.suites": [entry]})


def results(project):
    return project.verify("--only", "suite")["checks"]


def where(name, operator, value):
    return {
        "type": "comparison",
        "column": {"name": name},
        "operator": operator,
        "parameter": value,
    }


@pytest.mark.parametrize("suffix", FORMATS)
def test_each_expectation_is_one_result_with_its_rows(project_in, suffix):
    project = declare(
        project_in(suffix),
        rule(column="_area_m2", max_value=6000),
        rule(column="_length_m", min_value=200, max_value=320),
        rule("expect_column_values_to_be_in_set", column="_geometry_type", value_set=["Polygon"]),
        rule("expect_table_row_count_to_equal", value=12),
        rule("expect_column_max_to_be_between", column="_row", min_value=11, max_value=11),
        rule(
            "expect_table_columns_to_match_set",
            column_set=["parcel_id", "land_use", "area_m2", "dist_m", "geometry"],
        ),
    )
    report = project.verify()
    first, *rest = [check for check in report["checks"] if check["check"].startswith("suite.")]
    assert (first["check"], first["code"]) == (f"suite.rules.1.{BETWEEN}", BROKEN[1])
    assert [sample["reason"] for sample in first["data"]["samples"]] == ["_area_m2 is 6400.0"] * 3
    assert [check["status"] for check in rest] == ["passed"] * 5
    assert not any(report["counts_by_kind"]["attested"].values())


CASES = [
    (rule(column="area_m2", max_value=6000, mostly=0.7), P),
    (
        rule(column="area_m2", max_value=6000, severity="warning"),
        ("warning", "suite_expectation_warned"),
    ),
    (rule(column="area_m2", max_value=6000, row_condition=where("land_use", "==", "farm")), P),
    (rule(column="area_m2", max_value=6000, row_condition=where("parcel_id", ">", 6)), BROKEN),
    (
        rule(column="area_m2", max_value=1, row_condition=where("parcel_id", ">", 99)),
        (N, "empty_dataset"),
    ),
    (rule(column="absent", max_value=1), (N, "read_error")),
    (rule("expect_column_to_exist", column="absent"), BROKEN),
    (rule(column="land_use", max_value=1), (N, "suite_expectation_error")),
    (rule(column="area_m2", maximum=1), (N, "suite_expectation_error")),
    (rule("expect_nothing_known", column="area_m2"), (N, "suite_expectation_error")),
    (rule("expect_compound_columns_to_be_unique", column_list=["land_use", "area_m2"]), BROKEN),
    (rule("expect_column_sum_to_be_between", column="area_m2", max_value=5), BROKEN),
]


def test_verdicts(project):
    checks = results(declare(project, *(given for given, _ in CASES)))
    assert [(c["status"], c.get("code")) for c in checks] == [expected for _, expected in CASES]
    assert [sample["row"] for sample in checks[3]["data"]["samples"]] == [7, 11]


def test_code_and_sql_are_refused_and_not_run(project, tmp_path):
    code = f"area_m2.to_csv('{tmp_path / 'ran'}')"
    passing = {"type": "pass_through", "pass_through_filter": code}
    schema = {"$ref": "http://127.0.0.1:9/schema.json"}
    declare(
        project,
        rule(column="area_m2", min_value=0, row_condition=code, condition_parser="pandas"),
        rule(column="area_m2", min_value=0, row_condition=passing),
        rule(column="area_m2", min_value=0, row_condition={"type": "or", "conditions": [passing]}),
        rule(column="area_m2", min_value={"$PARAMETER": "now()"}),
        rule("unexpected_rows_expectation", unexpected_rows_query="SELECT 1"),
        rule("expect_column_values_to_match_json_schema", column="land_use", json_schema=schema),
    )
    assert [(check["status"], check["code"]) for check in results(project)] == [REFUSED] * 6
    assert not (tmp_path / "ran").exists()


def test_a_column_name_stays_text(project):
    name = "a` > 0 or `dist_m"
    project.change_output(lambda frame: frame.assign(**{name: frame["area_m2"]}))
    condition = where(name, "<", 6000)
    declare(project, rule(column="area_m2", max_value=6000, row_condition=condition))
    assert [check["status"] for check in results(project)] == ["passed"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda p: p, (N, "suite_empty")),
        (lambda p: p.write("rules.json", "{"), (F, "suite_invalid")),
        (lambda p: p.write("rules.json", '{"expectations": [3]}'), (F, "suite_invalid")),
        (lambda p: (p.root / "rules.json").unlink(), (F, "file_missing")),
        (lambda p: p.set({"validation.suites.0.path": "../x.json"}), (F, "path_unsafe")),
        (lambda p: p.set({"validation.suites.0.output": "absent"}), (F, "suite_invalid")),
    ],
)
def test_a_suite_that_tests_nothing_never_passes(project, change, expected):
    change(declare(project))
    assert [(check["status"], check["code"]) for check in results(project)] == [expected]


def test_areas_in_degrees_are_measured_on_the_ellipsoid(project):
    project.change_output(lambda frame: frame.to_crs(4326))
    declare(project, rule(column="_area_m2", min_value=2495, max_value=6405))
    assert [check["status"] for check in results(project)] == ["passed"]


@pytest.mark.integration
def test_it_is_quiet_and_connects_to_nothing(project):
    declare(project, rule(column="parcel_id", min_value=1), source="parcels")
    script = (
        "import sys; from oms_checks.cli import main\n"
        "sys.addaudithook(lambda event, args: event in ('socket.connect', 'socket.getaddrinfo') "
        "and __import__('os')._exit(9))\n"
        f"sys.exit(main(['verify', '{project.root}', '--strict']))"
    )
    called = spawn("python", "-c", script, GX_ANALYTICS_ENABLED="true")
    assert (called.code, called.stderr) == (0, "")


@pytest.mark.parametrize("zone", [None, "Europe/Tallinn"])
def test_the_dates_of_a_geopackage_are_dates(project_in, zone):
    times = pd.date_range("2020-01-01", periods=12, freq="31D", tz=zone)
    project = project_in("gpkg").change_output(lambda frame: frame.assign(at=times))
    declare(
        project,
        rule(column="at", min_value="2019-12-31", max_value="2020-12-07"),
        rule("expect_column_max_to_be_between", column="at", min_value="2020-12-06"),
        rule(column="at", max_value="2020-06-30"),
    )
    assert [(check["status"], check.get("code")) for check in results(project)] == [P, P, BROKEN]


def test_nulls_long_ids_and_dates(project):
    ids = pd.array([None, *range(2**53, 2**53 + 11)], "Int64")
    project.change_output(lambda f: f.assign(none=float("nan"), h3=ids, day=date(2020, 1, 1)))
    no_row, since = where("parcel_id", ">", 99), where("day", ">", "2019-01-01")
    declare(
        project,
        rule("expect_column_sum_to_be_between", column="none", min_value=0),
        rule("expect_column_mean_to_be_between", column="none", min_value=0),
        rule("expect_column_sum_to_be_between", column="dist_m", min_value=0, row_condition=no_row),
        rule("expect_column_values_to_be_unique", column="h3"),
        rule("expect_column_values_to_be_of_type", column="h3", type_="int64"),
        rule("expect_column_values_to_be_in_set", column="day", value_set=["2020-01-01"]),
        rule(column="day", min_value="2019-12-31", row_condition=since),
        rule(column="day", max_value="2019-12-31"),
    )
    found = [(check["status"], check.get("code")) for check in results(project)]
    assert found == [(N, "empty_dataset")] * 3 + [P] * 4 + [BROKEN]

"""Claims of the report, the sources and the overrides, against the data."""

import pytest

from oms_checks.core.digests import file_digest
from tests.support import DELETE, RESULT_ROWS, editing_json, read_layer, write_layer

CLAIM, SOURCE, PIN = (
    "validation.claim_recomputes",
    "provenance.source_claims_hold",
    "provenance.pin_covers_source",
)
PASSED, FALSE = ("passed", None), ("failed", "claim_false")


def first(column, value):
    return lambda frame: frame.assign(**{column: frame[column].where(frame.index != 0, value)})


def unchanged(frame):
    return frame


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("no_duplicate_parcel_id", first("parcel_id", 4)),
        ("parcel_ids_unique", first("parcel_id", 4)),
        ("no_null_land_use", first("land_use", None)),
        ("row_count_gt_zero", lambda frame: frame.iloc[:0]),
        ("crs_known", lambda frame: frame.set_crs(None, allow_override=True)),
    ],
)
def test_required_ids(project, name, change):
    project.set({"validation.required": [name]})
    assert project.verdict(CLAIM, name) == PASSED
    assert project.change_output(change).verdict(CLAIM, name) == FALSE


@pytest.mark.parametrize(
    ("expression", "change", "expected"),
    [
        ("dist_m <= 250 AND land_use IN ('farm', 'forest', 'industrial')", unchanged, PASSED),
        ("dist_m <= 250", first("dist_m", 410.0), FALSE),
        ("dist_m <= 250", first("dist_m", None), ("warning", "null_values")),
        ("dist_m IS NULL OR dist_m <= 250", first("dist_m", None), PASSED),
        ("dist_m IS NOT NULL AND dist_m <= 250", first("dist_m", None), FALSE),
        ("land_use > 3", unchanged, ("not_testable", "read_error")),
        ("road_id > 5", lambda frame: frame.assign(road_id=1), FALSE),  # in both outputs
        ("road_id > 0", lambda frame: frame.assign(road_id=0), ("warning", "claim_doubtful")),
    ],
)
def test_expressions(project, expression, change, expected):
    project.change_output(change).set({"validation.domain_checks.0.expression": expression})
    assert project.verdict(CLAIM, "near_road") == expected


@pytest.mark.parametrize(
    "expression", ["all parcels are near a road", "__import__('os').getcwd() = 1", "absent > 1"]
)
def test_prose_is_listed_as_not_recomputed(project, expression):
    report = project.set({"validation.domain_checks.0.expression": expression}).verify()
    assert not report.named(CLAIM, "near_road") and "near_road" in report["self_reported"]
    assert "geometry_valid" not in report["self_reported"]


@pytest.mark.parametrize(
    ("name", "figures", "expected"),
    [
        ("row_count_gt_zero", {"row_count": RESULT_ROWS}, PASSED),
        ("row_count_gt_zero", {"evidence": {"rows": 450}}, ("failed", "evidence_mismatch")),
        ("near_road", {"max_dist_m": 220.0, "violations": 0}, PASSED),
        ("near_road", {"max_dist_m": 120.0}, ("warning", "evidence_doubtful")),
    ],
)
def test_reported_figures(project, name, figures, expected):
    with editing_json(project.set({"validation.required": ["row_count_gt_zero"]}).report) as report:
        report["checks"] = [{"id": name, "status": "passed", **figures}]
    assert project.verdict(CLAIM, name) == expected


WRONG, ODD = ("failed", "source_claim_false"), ("warning", "source_claim_doubtful")


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("access.file", {"row_count": 30, "column_count": 3}, PASSED),
        ("access.file.row_count", 31, WRONG),
        ("access.file", {"name": "bundle.zip", "row_count": 31}, ODD),
        ("access.file.column_count", 9, ODD),
        ("schema.columns", ["PARCEL_ID", "geom", "and some others"], PASSED),
        ("schema.columns", ["owner"], WRONG),
        ("schema.key", "number", WRONG),
        ("schema.key", "land_use", ODD),
        ("schema.crs", "EPSG:3035", ODD),
        ("selection.completeness", {"matched": 99, "returned": 99}, ODD),
        ("selection.bbox", [25, 58, 25.5, 58.3], PASSED),
        ("selection.bbox", [570_000, 6_440_000, 570_200, 6_440_200], ODD),
        (
            "selection.semantic_predicates",
            [{"field": "land_use", "allowed": ["farm", "forest"]}],
            PASSED,
        ),
        ("selection.semantic_predicates", [{"field": "land_use", "domain_value": "farm"}], ODD),
    ],
    ids=str,
)
def test_source_claims(project, key, value, expected):
    assert project.set({f"sources.parcels.{key}": value}).verdict(SOURCE, "parcels") == expected


def test_a_pin_of_another_file_or_of_nothing(project):
    project.set(
        {
            "sources.parcels.access.file.name": "parcels.parquet",
            "sources.parcels.pin": project.manifest["sources"]["roads"]["pin"],
        }
    )
    assert project.verdict(PIN, "parcels") == ("warning", "pin_names_other_file")
    assert project.set({"sources.parcels.pin": DELETE}).verdict(PIN, "parcels") == (
        "not_testable",
        "no_pinned_bytes",
    )


@pytest.mark.parametrize("pinned", [True, False])
def test_a_shapefiles_attributes_change_behind_its_pin(project_in, pinned):
    project = project_in("shp")
    if not pinned:
        project.set({"sources.parcels.pin.sidecars": DELETE})
    assert project.verdict(PIN, "parcels") == (
        PASSED if pinned else ("not_testable", "sidecars_unpinned")
    )
    shapes = file_digest(project.source())
    write_layer(first("land_use", "forest")(read_layer(project.source())), project.source())
    assert file_digest(project.source()) == shapes
    assert project.run().verdict(PIN, "parcels") == ("failed", "sidecar_changed")


@pytest.mark.parametrize(
    ("changes", "change", "expected"),
    [
        ({}, unchanged, PASSED),
        ({}, first("land_use", "farm"), ("failed", "override_not_applied")),
        ({}, first("land_use", "other"), ("warning", "override_effect_unclear")),
        (
            {"processing.steps.0.override": DELETE},
            first("land_use", "farm"),
            ("warning", "override_effect_unclear"),
        ),
        (
            {"overrides.0.action": "remove_source_feature"},
            unchanged,
            ("failed", "override_not_applied"),
        ),
        ({"overrides.0.action": "remove_source_feature"}, lambda frame: frame.iloc[1:], PASSED),
        ({"overrides.0.action": "edit_geometry"}, unchanged, ("failed", "override_not_applied")),
        (
            {"overrides.0.action": "edit_geometry"},
            lambda f: f.set_geometry(f.translate(1, 0)),
            PASSED,
        ),
    ],
)
def test_an_override_reaches_the_output(project, changes, change, expected):
    assert (
        project.change_output(change).set(changes).verdict("overrides.reached_output") == expected
    )


@pytest.mark.parametrize("feature", [3, 3.0])
def test_only_the_last_override_of_a_value_must_show(project, feature):
    [last] = project.manifest["overrides"]
    earlier = last | {"id": "earlier", "change": last["change"] | {"to": "forest"}}
    earlier["target"] = last["target"] | {"feature_id": feature}
    report = project.set({"overrides": [earlier, last]}).verify()
    assert report.verdict("overrides.reached_output") == PASSED


@pytest.mark.parametrize(
    ("code", "leaks"),
    [
        ('DSN = "postgresql://me:made-up-1@db.invalid/gis"', True),
        ('connect(host="db.invalid", password="made-up-1")', True),
        ('URL = "https://api.example/wfs?apikey=made-up-1&f=json"', True),
        ("export PGPASSWORD=made-up-1", True),
        ('password = os.environ["PGPASSWORD"]', False),
        ("client = Client(token=args.token, api_key=None)", False),
        ('url = f"https://api.example/?token={token}"', False),
        ('token = "identifier"  # token: the next word', False),
        ('secret = getpass("Password: ")', False),
    ],
)
def test_secrets_in_code(project, code, leaks):
    project.write("pipeline.py", f"import os\n{code}\n")
    check = project.verify().one("provenance.no_secrets_in_files")
    assert check.get("where") == ([{"file": "pipeline.py", "line": 2}] if leaks else None)
    assert "made-up" not in str(check)


@pytest.mark.parametrize("file", ["record", "report"])
def test_secrets_in_records(project, file):
    with editing_json(getattr(project, file)) as document:
        document["environment"] = {"DB_PASSWORD": "made-up-1"}
    report = project.verify()
    assert report.verdict("provenance.no_secrets_in_files") == ("failed", "inline_credentials")
    assert "made-up" not in str(report)


def test_a_repeated_key(project):
    line = "    max_distance_m: 250\n"
    check = (
        project.replace(line, line.replace("250", "500") + line, "project.yaml")
        .verify()
        .one("project.keys_unique")
    )
    lines = (project.root / "project.yaml").read_text().splitlines(keepends=True)
    assert (check["code"], lines[check["where"][0]["line"] - 1]) == ("manifest_key_repeated", line)


def test_an_override_of_a_field_that_a_later_step_rewrites_gets_no_verdict(project):
    project.change_output(first("land_use", "farm")).set(
        {"processing.steps.1.output_field": "land_use"}
    )
    assert not project.verify().named("overrides.reached_output")

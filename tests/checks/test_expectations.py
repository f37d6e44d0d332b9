import pytest

from tests.support import DELETE, FORMATS, RESULT_ROWS

NAME = "expectation.known"
KEY = "validation.expectations.0"
FEATURE = {"id_field": "parcel_id", "id": 3}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    ("check", "args", "code"),
    [
        ("row_count", {"equals": RESULT_ROWS}, None),
        ("row_count", {"equals": 0}, "row_count_equals"),
        ("row_count", {"at_least": RESULT_ROWS + 1}, "row_count_at_least"),
        ("row_count", {"at_least": 1, "at_most": RESULT_ROWS - 1}, "row_count_at_most"),
        ("feature_present", FEATURE | {"id": 3.0}, None),
        ("feature_present", FEATURE | {"id": 1}, "feature_missing"),
        ("feature_absent", FEATURE | {"id": None}, None),
        ("feature_absent", FEATURE, "feature_present"),
        ("feature_field_equals", FEATURE | {"field": "area_m2", "equals": 2500}, None),
        (
            "feature_field_equals",
            FEATURE | {"field": "land_use", "equals": "farm"},
            "field_value_mismatch",
        ),
        (
            "feature_field_equals",
            FEATURE | {"id": 1, "field": "land_use", "equals": "farm"},
            "feature_not_found",
        ),
        ("field_range", {"field": "dist_m", "min": 20, "max": 220}, None),
        ("field_range", {"field": "dist_m", "max": 219.9}, "field_out_of_range"),
    ],
)
def test_attested_claims_are_run(project_in, suffix, check, args, code):
    project = project_in(suffix).attest(f"geodata.{check}", **args)
    found = project.verify("--only", NAME).one(NAME)
    assert (found["status"], found.get("code")) == ("failed" if code else "passed", code)
    assert (found["evidence"]["class"], found["kind"]) == ("attested", "attested")
    assert found["args"]["check"] == f"geodata.{check}"


@pytest.mark.parametrize(
    ("change", "check", "args", "expected"),
    [
        (
            lambda f: f.assign(dist_m=f["dist_m"].where(f["parcel_id"] != 3)),
            "field_range",
            {"field": "dist_m", "min": 0},
            ("warning", "null_values"),
        ),
        (
            lambda f: f.assign(dist_m=float("nan")),
            "field_range",
            {"field": "dist_m", "min": 0},
            ("not_testable", "empty_dataset"),
        ),
        (lambda f: f, "field_range", {"field": "absent", "min": 0}, ("not_testable", "read_error")),
        (
            lambda f: f,
            "field_range",
            {"field": "land_use", "min": 0},
            ("not_testable", "read_error"),
        ),
        (
            lambda f: f.assign(parcel_id=3),
            "feature_field_equals",
            FEATURE | {"field": "land_use", "equals": "industrial"},
            ("failed", "field_value_mismatch"),
        ),
        (
            lambda f: f.assign(parcel_id=None),
            "feature_absent",
            FEATURE | {"id": None},
            ("failed", "feature_present"),
        ),
        (
            lambda f: f.assign(parcel_id="003"),
            "feature_present",
            FEATURE,
            ("failed", "feature_missing"),
        ),
        (
            lambda f: f.assign(parcel_id=2**60 + 1),
            "feature_present",
            FEATURE | {"id": 2**60},
            ("failed", "feature_missing"),
        ),
        (
            lambda f: f,
            "feature_absent",
            FEATURE | {"path": "gone.gpkg"},
            ("not_testable", "file_missing"),
        ),
        (lambda f: f, "row_count", {}, ("failed", "expectation_args_invalid")),
        (lambda f: f, "row_count", {"equals": True}, ("failed", "expectation_args_invalid")),
        (
            lambda f: f,
            "row_count",
            {"equals": 1, "path": "a/../b.gpkg"},
            ("failed", "expectation_path_unsafe"),
        ),
    ],
)
def test_edge_cases(project, change, check, args, expected):
    report = project.change_output(change).attest(f"geodata.{check}", **args).verify()
    assert report.verdict(NAME) == expected
    assert "class" in report.one(NAME)["evidence"]


@pytest.mark.parametrize(
    ("key", "value", "code", "kind"),
    [
        ("check", "project.parses", "expectation_check_unsupported", "invalid"),
        ("args", "all", "expectation_args_invalid", "invalid"),
        ("attestation", {"status": "unverified"}, "expectation_unverified", "unverified"),
        ("attestation.verified_by", "pipeline.py", "expectation_unverified", "unverified"),
        (
            "attestation.evidence_path",
            "data/derived/result.parquet",
            "expectation_unverified",
            "unverified",
        ),
        (
            "attestation.verified_by",
            "pipeline.py (automated)",
            "expectation_unverified",
            "unverified",
        ),
        ("attestation.evidence_path", "runs/a.json", "expectation_unverified", "unverified"),
        ("attestation.verified_by", "TODO", "expectation_attestation_incomplete", "unverified"),
        ("attestation.verified_at", "never", "expectation_attestation_incomplete", "unverified"),
        ("attestation.inputs_hash", DELETE, "expectation_attestation_incomplete", "unverified"),
        ("args.equals", 13, "expectation_changed", "stale_attestation"),
        ("attestation.inputs_hash", "0a" * 32, "expectation_inputs_changed", "stale_attestation"),
        ("attestation.evidence_path", "../r.txt", "expectation_evidence_path_unsafe", "invalid"),
        (
            "attestation.evidence_path",
            "gone.txt",
            "expectation_evidence_unavailable",
            "stale_attestation",
        ),
        (
            "attestation.evidence_path",
            "README.md",
            "expectation_evidence_changed",
            "stale_attestation",
        ),
    ],
)
def test_a_claim_that_is_not_attested_is_not_run(project, key, value, code, kind):
    project.attest("geodata.row_count", equals=999).set({f"{KEY}.{key}": value})
    found = project.verify().one(NAME)
    assert (found["code"], found["evidence"]["class"]) == (code, kind)
    assert found["status"] == ("failed" if kind == "invalid" else "warning")


@pytest.mark.parametrize(
    "name", ["data/source/roads.parquet", "data/source/new.txt", "pipeline.py"]
)
def test_inputs_are_hashed_from_disk(project, name):
    project.attest("geodata.row_count", equals=RESULT_ROWS).write(name, "changed")
    assert project.verdict(NAME) == ("warning", "expectation_inputs_changed")


def test_repeated_and_malformed_entries(project):
    [entry] = project.attest("geodata.row_count", equals=RESULT_ROWS).manifest["validation"][
        "expectations"
    ]
    report = project.set({"validation.expectations": [entry, entry, "prose"]}).verify()
    codes = [c.get("code") for c in report["checks"] if c["check"].startswith("expectation.")]
    assert codes == [None, "expectation_id_duplicate", "expectation_invalid"]

"""Reports and run records that do not tell the truth."""

import pytest

from tests.support import DELETE, UNCHECKED, assign, editing_json

F = "failed"
MATCHES = "validation.run_record_matches"
PROPAGATES = "validation.warning_or_failed_propagates_to_status"
SAMPLES = "validation.sample_run_not_promoted"
SAMPLE = {"requested": {"sample_rows": 4}, "realized": {"rows": 4}}


@pytest.mark.parametrize(
    ("file", "changes", "name", "status", "code"),
    [
        (
            "report",
            {"checks.2.id": "geometry_valid"},
            "validation.required_all_present",
            F,
            "declared_check_missing",
        ),
        (
            "report",
            {"checks": []},
            "validation.no_implicit_pass",
            "not_testable",
            "no_checks_reported",
        ),
        ("report", {"checks": {"a": 1}}, "validation.no_implicit_pass", F, "report_unreadable"),
        ("report", {"checks.0.status": F, "status": "warning"}, PROPAGATES, F, "status_laundering"),
        ("report", {"status": "warning"}, PROPAGATES, F, "status_understated"),
        (
            "report",
            {"checks.0.status": "warning"},
            "validation.report_passed",
            "warning",
            "report_warning",
        ),
        ("report", {"run_id": DELETE}, MATCHES, F, "run_id_missing"),
        ("report", {"run_id": "other"}, MATCHES, F, "run_record_missing"),
        ("report", {"run_id": "../../other"}, MATCHES, F, "path_unsafe"),
        ("report", {"outputs_hash": "0" * 64}, MATCHES, F, "hash_mismatch"),
        ("report", {"inputs_hash": DELETE}, MATCHES, F, "hash_missing"),
        ("record", {"inputs": []}, MATCHES, F, "hash_inventory_missing"),
        ("record", {"inputs.0.sha256": "short"}, MATCHES, F, "hash_inventory_invalid"),
        ("record", {"outputs.0.path": "gone.gpkg"}, MATCHES, F, "hash_inventory_invalid"),
        ("record", {"inputs.0": DELETE}, MATCHES, F, "hash_inventory_incomplete"),
        ("record", {"status": "warning"}, MATCHES, F, "run_records_disagree"),
        ("record", {"environment": {}}, MATCHES, F, "run_record_incomplete"),
        ("record", {"sample": SAMPLE}, SAMPLES, F, "sample_record_invalid"),
    ],
)
def test_edit(project, file, changes, name, status, code):
    with editing_json(getattr(project, file)) as document:
        for key, value in changes.items():
            assign(document, key, value)
    assert project.verdict(name) == (status, code)


@pytest.mark.parametrize(
    ("file", "code"), [("report", "report_unreadable"), ("record", "run_record_unreadable")]
)
@pytest.mark.parametrize(
    "content", [b'{"run_id": ', b"[]", b"\xff\x00\xfe", b"[" * 100_000], ids=len
)
def test_a_corrupt_file_fails(project, file, code, content):
    getattr(project, file).write_bytes(content)
    assert project.verdict(MATCHES) == (F, code)


def test_a_dangling_latest_run_fails(project):
    assert project.set({"runs.latest.id": "run-1"}).verdict(MATCHES) == (
        F,
        "run_record_missing",
    )


def test_a_changed_sidecar_is_named_with_its_source(project_in):
    project = project_in("shp")
    with project.source().with_suffix(".dbf").open("ab") as table:
        table.write(b" ")
    check = project.verify().one(MATCHES)
    assert check["code"] == "hash_mismatch"
    assert "parcels.dbf (source parcels)" in check["message"]


def test_a_folder_output_and_another_report_path(project):
    project.write("data/derived/tiles/0/0.pbf", "tile")
    project.declare_output("data/derived/tiles").set(
        {"runs.latest.validation_report.path": "qa/r.json"}
    ).run()
    (project.root / "validation/latest-report.json").unlink()
    assert project.verify().findings == {
        ("geodata.geometry_all_valid", "not_testable", "unsupported_format"),
        UNCHECKED,
    }

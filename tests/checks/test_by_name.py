"""Checks that run only by name, and what any check does when it is run so."""

import pytest
from PIL import Image

from oms_checks.core.digests import file_digest
from tests.support import (
    BOW_TIE,
    DELETE,
    PASSED,
    RESULT_ROWS,
    SQUARE,
    editing_json,
    layer,
    write_layer,
)

RESULT, ROADS = "data/derived/result.parquet", "data/source/roads.parquet"
PREDICATES = "sources.parcels.selection.semantic_predicates"


def failed(code):
    return "failed", code


@pytest.mark.parametrize(
    ("name", "right", "wrong", "code"),
    [
        ("project.exists", {"path": "data"}, {"path": "nothing"}, "file_missing"),
        ("project.exists", {"path": RESULT}, {"path": "/etc"}, "path_unsafe"),
        (
            "project.schema_is",
            {"schema": "openmapstack-project/v1"},
            {"schema": "v2"},
            "schema_mismatch",
        ),
        ("project.status_is", {"status": "validated"}, {"status": "draft"}, "status_mismatch"),
        (
            "project.status_in",
            {"statuses": ["a", "validated"]},
            {"statuses": []},
            "status_not_in_set",
        ),
        ("overrides.declared_count", {"count": 1}, {"count": 0}, "override_count_mismatch"),
        (
            "overrides.application_status",
            {"id": "rezoned", "status": "applied"},
            {"status": "rejected"},
            "override_status_mismatch",
        ),
        (
            "overrides.application_status",
            {"id": "rezoned", "status": "applied"},
            {"id": 7},
            "override_result_missing",
        ),
        (
            "presentation.required_layer_groups_exist",
            {"groups": ["analysis"]},
            {"groups": ["analysis", "b"]},
            "layer_group_missing",
        ),
        (
            "validation.no_prose_only_validation",
            {"check_id": "overrides_applied"},
            {"check_id": "near_road"},
            "prose_only",
        ),
        (
            "validation.no_prose_only_validation",
            {"check_id": "overrides_applied"},
            {"check_id": "none"},
            "check_missing",
        ),
        (
            "geodata.no_duplicate_ids",
            {"path": RESULT, "id_field": "parcel_id"},
            {"id_field": "land_use"},
            "duplicate_ids",
        ),
        (
            "geodata.dataset_crs_matches_storage_crs",
            {"path": RESULT},
            {"geometry_field": "none"},
            "geometry_column_missing",
        ),
    ],
)
def test_right_and_wrong_arguments(project, name, right, wrong, code):
    assert project.check(name, **right) == PASSED
    assert project.check(name, **right | wrong) == failed(code)


@pytest.mark.parametrize(
    ("name", "args", "change", "code"),
    [
        (
            "provenance.semantic_predicate_documented",
            {"source": "parcels"},
            {f"{PREDICATES}.0.domain_value": DELETE},
            "predicate_fields_missing",
        ),
        (
            "presentation.distinguishable_layer_semantics",
            {},
            {"presentation.map.layers.0.semantic_role": "context"},
            "indistinguishable_layers",
        ),
        (
            "presentation.consistent_with",
            {"other_project_dir": "../twin"},
            {"presentation.layout.type": "map"},
            "ux_semantics_drift",
        ),
        (
            "presentation.consistent_with",
            {"other_project_dir": "../twin"},
            {"presentation.provenance_ui.more": True},
            "ux_semantics_drift",
        ),
        (
            "presentation.consistent_with",
            {"other_project_dir": "../twin", "required_shared_keys": ["intent"]},
            {"presentation.intent": "explore"},
            "ux_semantics_drift",
        ),
        (
            "geodata.dataset_crs_matches_storage_crs",
            {"path": RESULT},
            {"processing.storage_crs": "EPSG:4326"},
            "dataset_crs_mismatch",
        ),
        (
            "geodata.dataset_crs_matches_storage_crs",
            {"path": RESULT},
            {"processing.storage_crs": DELETE},
            "storage_crs_missing",
        ),
    ],
)
def test_a_sound_manifest_and_one_defect(project, tmp_path, name, args, change, code):
    project.set({PREDICATES: [{"field": "class", "domain_value": 0}]}).copy(tmp_path / "twin")
    assert project.check(name, **args) == PASSED
    assert project.set(change).check(name, **args) == failed(code)


def test_ids_are_judged_to_the_letter_and_in_every_layer(project):
    path = write_layer(layer([SQUARE] * 3, id=["a", "a ", ""]), project.root / "ids.gpkg")
    args = {"path": "ids.gpkg", "id_field": "id"}
    assert (
        project.check("geodata.no_duplicate_ids", **args)
        == project.check("geodata.no_null_ids", **args)
        == PASSED
    )
    layer([SQUARE] * 3, id=["a", None, None]).to_file(path, layer="second")
    assert project.check("geodata.no_duplicate_ids", **args) == PASSED
    assert project.check("geodata.no_null_ids", **args) == failed("null_ids")
    assert project.check("geodata.no_null_ids", **args | {"id_field": "no"}) == (
        "not_testable",
        "read_error",
    )


@pytest.mark.parametrize(
    ("metric", "true"),
    [("row_count", 5), ("invalid_geometry_count", 2), ("null_count", 2), ("duplicate_count", 1)],
)
def test_reported_evidence_is_counted_again(project, metric, true):
    write_layer(
        layer([SQUARE] * 3 + [BOW_TIE, None], n=[1, 1, 1, None, None]), project.root / "a.parquet"
    )
    entry = {
        "check_id": "geometry_valid",
        "evidence_field": "n",
        "metric": metric,
        "path": "a.parquet",
        "field": "n",
    }
    for said, verdict in (
        (true, PASSED),
        (true + 1, failed("evidence_mismatch")),
        (True, failed("evidence_mismatch")),
    ):
        with editing_json(project.report) as report:
            report["checks"][0]["n"] = said
        assert project.check("validation.report_evidence_recomputes", evidence=[entry]) == verdict
    for evidence, code in (
        ([], "evidence_config_missing"),
        ([entry | {"metric": "x"}], "evidence_config_invalid"),
    ):
        assert project.check("validation.report_evidence_recomputes", evidence=evidence) == failed(
            code
        )


def test_sources_are_compared_with_earlier_digests(project):
    name, before = (
        "overrides.source_files_byte_identical",
        {ROADS: file_digest(project.root / ROADS)},
    )
    assert project.check(name, paths=[ROADS], hashes_before=before) == PASSED
    assert project.check(name, paths=[ROADS]) == ("not_testable", "baseline_missing")
    assert project.check(name, paths=[RESULT], hashes_before=before) == (
        "not_testable",
        "baseline_incomplete",
    )
    assert project.check(
        name, paths=[ROADS], hashes_before=before, require_complete_tree=True
    ) == failed("source_baseline_incomplete")
    project.write(ROADS, "edited")
    assert project.check(name, paths=[ROADS], hashes_before=before) == failed("source_mutated")


def test_outputs_are_compared_byte_for_byte(project, tmp_path):
    twin = project.copy(tmp_path / "twin")
    args = {"rerun_workspace": twin.root, "paths": [RESULT]}
    assert project.check("rerun.outputs_hash_stable", **args) == PASSED
    twin.change_output(lambda frame: frame[::-1])
    assert project.check("rerun.outputs_hash_stable", **args) == failed("output_hash_changed")
    assert project.check("rerun.outputs_semantically_equal", **args) == PASSED
    twin.output().unlink()
    assert project.check("rerun.outputs_hash_stable", **args) == ("not_testable", "output_missing")


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P"])
def test_a_picture_needs_some_ink(project, mode):
    picture = Image.new("RGB", (100, 100), "white")
    for dots, verdict in ((1, failed("blank_render")), (3, PASSED)):
        picture.paste("black", (0, 0, dots, 1))
        picture.convert(mode).save(project.root / "map.png")
        assert project.check("visual.render_substantive", path="map.png") == verdict
    project.write("map.png", (project.root / "map.png").read_bytes()[:60])
    assert project.check("visual.render_substantive", path="map.png") == failed(
        "snapshot_undecodable"
    )
    assert project.check("visual.render_substantive", path="no.png") == failed("snapshot_missing")


def test_a_check_of_files_needs_no_manifest(project):
    project.write("project.yaml", "[")
    assert (
        project.check(
            "geodata.row_count",
            path="result.parquet",
            equals=RESULT_ROWS,
            at_most=None,
            project_dir="data/derived",
        )
        == PASSED
    )
    assert project.check("geodata.geometry_all_valid", path=RESULT) == PASSED
    assert project.check("provenance.rationale_present") == failed("manifest_missing")


def test_the_declared_entrypoint_and_report_are_the_defaults(project):
    (project.root / "pipeline.py").rename(project.root / "main.py")
    project.report.rename(project.root / "report.json")
    project.set(
        {
            "runtime.implementation.pipeline": "main.py",
            "runs.latest.validation_report.path": "report.json",
        }
    )
    assert (
        project.check("project.one_canonical_pipeline")
        == project.check("validation.no_implicit_pass")
        == PASSED
    )


def test_what_has_nothing_to_judge_still_passes_by_name(project):
    project.set({"overrides": [], "presentation.controls": DELETE})
    for name in ("overrides.evidence_not_placeholder", "presentation.controls_match_pipeline"):
        assert project.check(name) == PASSED


def test_a_total_is_compared_with_its_source(project):
    args = {
        "source": "roads",
        "field": "road_id",
        "source_field": None,
        "tolerance": None,
        "relative_tolerance": None,
    }
    assert (
        project.check("geodata.conserves_field", path="data/derived/roads.parquet", **args)
        == PASSED
    )
    project.change_output(lambda frame: frame.assign(road_id=2), "roads_shown")
    assert project.check(
        "geodata.conserves_field", path="data/derived/roads.parquet", **args
    ) == failed("total_not_conserved")

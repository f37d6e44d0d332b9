"""Codes that take a wrong argument, a missing file or a broken tool to reach."""

import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from tests.helpers import relations
from tests.helpers.mini import found, study
from tests.support import DELETE, SCENARIOS, assign, editing_json, layer, write_layer

F, W, N = "failed", "warning", "not_testable"
RESULT, TABLE = {"path": "data/derived/result.parquet"}, {"path": "t.csv"}
AOI = "geodata.layer_extent_within_aoi"
RERUN = {"rerun_workspace": "."}


@pytest.mark.parametrize(
    ("name", "args", "status", "code"),
    [
        (AOI, RESULT, N, "aoi_undeclared"),
        (
            AOI,
            {"path": "bare.parquet", "aoi_bbox": [0, 0, 1, 1], "aoi_crs": "EPSG:4326"},
            N,
            "aoi_transform_failed",
        ),
        ("geodata.row_count", RESULT, N, "missing_argument"),
        ("geodata.keeps_source_rows", RESULT | {"source": "other"}, N, "invariant_unaddressed"),
        (
            "project.one_canonical_pipeline",
            {"wrapper_paths": ["run.py"]},
            F,
            "duplicated_pipeline_logic",
        ),
        ("provenance.source_pinned", {"source": "other"}, F, "source_not_declared"),
        (
            "provenance.semantic_predicate_documented",
            {"source": "roads"},
            W,
            "predicates_undeclared",
        ),
        (
            "overrides.from_value_matches_source",
            {"id": "other", "source_path": "t.csv", "id_field": "a"},
            F,
            "override_not_declared",
        ),
        ("overrides.source_files_byte_identical", {"paths": []}, N, "no_paths_declared"),
        ("validation.sample_run_not_promoted", {"runs_dir": "other"}, N, "runs_dir_missing"),
        ("validation.no_implicit_pass", {"report_path": "other.json"}, N, "report_missing"),
        ("validation.report_passed", {"report_path": "other.json"}, F, "report_not_written"),
        ("metamorphic.declarations_valid", {}, N, "metamorphic_undeclared"),
        ("metamorphic.relation_holds", {"id": "other"}, F, "metamorphic_relation_undeclared"),
        ("rerun.clean_execution_succeeded", RERUN, N, "evidence_missing"),
        ("tables.readable", {"path": "other.csv"}, F, "table_missing"),
        ("tables.readable", {"path": "README.md"}, N, "table_reader_unavailable"),
        ("tables.readable", {"path": "none.parquet"}, F, "table_no_columns"),
        ("tables.key_unique", TABLE | {"key": []}, F, "table_key_undeclared"),
        ("tables.columns_declared", TABLE | {"columns": []}, F, "table_columns_undeclared"),
        (
            "tables.columns_declared",
            TABLE | {"columns": [{"name": "a", "type": "money"}]},
            F,
            "table_type_unknown",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_by_name(project, name, args, status, code):
    project.write("t.csv", "a\n1\n")
    project.write("run.py", "def main():\n    pass\n")
    pq.write_table(pa.table({}), project.root / "none.parquet")
    write_layer(layer([shapely.Point(0, 0)], None), project.root / "bare.parquet")
    assert project.check(name, **args) == (status, code)


@pytest.mark.parametrize(
    ("key", "value", "name", "verdict"),
    [
        ("checks.1.results.0.status", N, "overrides.reported_applied", (W, "override_not_tested")),
        (
            "checks.3",
            {"id": "near_road"},
            "validation.required_all_present",
            (F, "duplicate_check"),
        ),
    ],
)
def test_report(project, key, value, name, verdict):
    with editing_json(project.report) as report:
        report["checks"].append({"id": "more", "status": "passed"})
        assign(report, key, value)
    assert project.check(name) == verdict


def test_no_parameters(project):
    project.set({"runtime.implementation.parameters": DELETE})
    assert project.check("project.parameters_match_steps") == (N, "parameters_undeclared")


def test_a_claim_that_is_true_of_only_one_of_two_outputs(project):
    project.change_output(lambda frame: frame.assign(dist_m=999), "roads_shown")
    project.set({"presentation.map.layers.0.semantic_role": "context"})
    assert ("validation.claim_recomputes", N, "claim_ambiguous") in project.verify().findings


def test_an_empty_result_leaves_nowhere_to_measure(tmp_path):
    empty = layer([shapely.Point(0, 0)], area_m2=[1.0])[:0]
    steps = [{"operation": "area", "output_field": "area_m2"}]
    codes = found(study(tmp_path, {"a": empty}, steps, empty))
    assert codes["location_unknown"]["status"] == N


def test_a_polygon_too_wide_to_judge_on_the_sphere(project):
    path = write_layer(layer([shapely.box(-170, -80, 170, 80)], 4326), project.root / "w.parquet")
    table = pq.read_table(path)
    geo = json.loads(table.schema.metadata[b"geo"])
    geo["columns"]["geometry"]["edges"] = "spherical"
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), path)
    verdict = project.check("geodata.geometry_all_valid", path="w.parquet")
    assert verdict == (N, "validity_unestablished")


def test_a_rebuilt_output_that_cannot_be_read(project, tmp_path):
    copy = project.copy(tmp_path / "rebuilt")
    copy.output().write_bytes(b"PAR1 cut short")
    args = {"rerun_workspace": copy.root, "paths": [RESULT["path"]]}
    assert project.check("rerun.outputs_semantically_equal", **args) == (N, "normalize_error")


def test_a_relation_whose_copy_cannot_be_made(project):
    project.set({"runtime.implementation.dependencies": ["gone.py"]})
    assert relations.tried(project, relations.ORDER)["code"] == "variant_preparation_failed"


ANSWER = {"error": "", "reads_parquet": False}
ANSWER["layers"] = {f"{name}_20260105": {"valid": True} for name in ("result", "roads")}


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("exit 139", (N, "pyqgis_unavailable")),
        ("sleep 60", (N, "pyqgis_timeout")),
        (f"echo '{json.dumps(ANSWER | {'error': 'bad XML'})}' >answer.json", (F, "load_failed")),
        (f"echo '{json.dumps(ANSWER)}' >answer.json", (F, "render_failed")),
        (
            f"echo '{json.dumps(ANSWER | {'pictures': {'map': 'request.json'}})}' >answer.json",
            (F, "render_undecodable"),
        ),
    ],
    ids=lambda value: value[1],
)
def test_a_stand_in_for_a_qgis_that_misbehaves(project_in, tmp_path, monkeypatch, script, verdict):
    project = project_in("gpkg")
    with zipfile.ZipFile(project.root / "project.qgz", "w") as archive:
        archive.write(SCENARIOS / "views/project.qgs", "project.qgs")
    (program := tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("OMS_QGIS_PYTHON", str(program))
    monkeypatch.setattr("oms_checks.views.qgis_runtime.TIMEOUT_S", 1 if "sleep" in script else 60)
    assert project.check("qgis.runtime_load", render_png=tmp_path / "map.png") == verdict

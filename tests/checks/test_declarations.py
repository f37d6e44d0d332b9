"""One edit of a healthy manifest, and the result that it must give."""

import pytest

from tests.support import DELETE

F, W, N = "failed", "warning", "not_testable"
PARAMETER = "runtime.implementation.parameters.0"
ROADS = "sources.roads"
FILTER = "presentation.controls.filters.0"
BACKEND = {
    "class": "backend_snapshot",
    "identifier": "backup-17",
    "captured_at": "2026-01-05",
    "retention_until": "2999-01-01",
}
TABLE = {
    "path": "t.csv",
    "format": "CSV",
    "generated_by": "near",
    "kind": "table",
    "table": {"columns": ["a"]},
}

CASES = {
    "project.conforms_to_schema": [
        ({"runs.latest.inputs_hash": DELETE}, F, "manifest_schema_invalid"),
        ({f"{PARAMETER}.unit": "m"}, F, "manifest_schema_invalid"),
        ({"presentation.map.basemap.url": DELETE}, F, "manifest_schema_invalid"),
    ],
    "project.graph_resolves": [
        ({"processing.steps.4.target": "load_roads"}, F, "graph_unresolved"),
        ({"processing.steps.0.input": "measured"}, F, "graph_unresolved"),
        ({"processing.steps.0.overrides": ["other"]}, F, "graph_unresolved"),
        ({"processing.steps.4.output": "roads"}, F, "graph_unresolved"),
        ({"processing.steps.1.id": "correct"}, F, "graph_unresolved"),
    ],
    "project.one_canonical_pipeline": [
        ({"runtime.implementation": {"command": "python main.py"}}, F, "pipeline_missing"),
        ({"runtime.implementation": {"command": "python -u pipeline.py"}}, "passed", None),
        ({"runtime.implementation": {"command": "make all"}}, N, "entrypoint_unaddressed"),
        ({"runtime.implementation.pipeline": "../pipeline.py"}, F, "path_unsafe"),
    ],
    "project.assumptions_have_rationale": [
        ({"interpretation.assumptions": []}, W, "no_assumptions_declared"),
    ],
    "project.status_agrees_with_validation_report": [
        ({"runs.latest.validation_report.path": "none.json"}, F, "validated_without_report"),
    ],
    "project.declared_files_exist": [
        ({"outputs.result.path": "none.gpkg"}, F, "declared_files_missing"),
        ({"outputs.result.path": "../outside.gpkg"}, F, "path_unsafe"),
    ],
    "project.parameters_match_steps": [
        ({f"{PARAMETER}.canonical": 250.0}, "passed", None),
        ({f"{PARAMETER}.type": "string"}, F, "parameters_invalid"),
        ({f"{PARAMETER}.binding.environment": "REACH"}, F, "parameters_invalid"),
        ({f"{PARAMETER}.field": DELETE}, F, "parameters_invalid"),
        ({f"{PARAMETER}.role": "sample_rows"}, F, "parameters_invalid"),
    ],
    "project.declarations_valid": [
        ({"outputs.result.format": DELETE}, F, "declaration_invalid"),
        ({"warnings": [{"id": "w"}]}, F, "declaration_invalid"),
        ({"presentation.map.layers.0.group": "other"}, F, "declaration_invalid"),
        ({"validation.required": ["near_road"]}, F, "declaration_invalid"),
    ],
    "project.runtime_declared": [
        ({"runtime.environment": {"python": "TODO"}}, W, "environment_undeclared"),
    ],
    "project.no_undeclared_files": [({"outputs.roads_shown": DELETE}, W, "undeclared_files")],
    "project.status_is_final": [
        ({"project.status": "failed"}, F, "project_failed"),
        ({"project.status": "warning"}, "passed", None),
    ],
    "provenance.every_source_has_provider_and_access": [
        ({"sources": {}}, F, "no_sources"),
        ({f"{ROADS}.access": {"method": "WFS", "downloaded_at": "2026-01-05"}}, "passed", None),
    ],
    "provenance.every_source_pinned": [
        ({f"{ROADS}.pin": DELETE}, "passed", None),
        ({f"{ROADS}.pin": DELETE, f"{ROADS}.version": {}}, F, "source_unpinned"),
        (
            {f"{ROADS}.pin": DELETE, f"{ROADS}.warehouse": {"backend": "postgis"}},
            F,
            "source_unpinned",
        ),
        ({f"{ROADS}.pin": "pinned"}, F, "pin_invalid"),
        ({f"{ROADS}.pin.path": "data/source/../../pipeline.py"}, F, "pin_invalid"),
        ({f"{ROADS}.pin.captured_at": "last week"}, F, "pin_invalid"),
        ({f"{ROADS}.pin.sha256": "0a" * 32}, F, "not_reproducible"),
        ({f"{ROADS}.pin.path": "data/source/gone.gpkg"}, F, "not_reproducible"),
        ({f"{ROADS}.pin": BACKEND}, N, "pin_unverified"),
        ({f"{ROADS}.pin": BACKEND | {"verification": {"status": "accessible"}}}, "passed", None),
        (
            {f"{ROADS}.pin": BACKEND | {"verification": {"status": "inaccessible"}}},
            F,
            "not_reproducible",
        ),
        ({f"{ROADS}.pin": BACKEND | {"retention_until": "2026-02-01"}}, F, "not_reproducible"),
        ({f"{ROADS}.pin": BACKEND | {"identifier": "HEAD"}}, F, "source_unpinned"),
    ],
    "provenance.no_inline_credentials": [
        ({f"{ROADS}.access.connection": "service:gis"}, "passed", None),
        ({f"{ROADS}.access.connection": "host=db.invalid"}, F, "inline_credentials"),
        ({f"{ROADS}.access.connection": "file:relative.txt"}, F, "inline_credentials"),
        ({f"{ROADS}.access.api_key": "not required"}, "passed", None),
        ({f"{ROADS}.source_url": "host=db.invalid password=MADEUPSECRET"}, F, "inline_credentials"),
        (
            {"presentation.map.basemap.url": "https://me:made-up-1@tiles.example"},
            F,
            "inline_credentials",
        ),
    ],
    "provenance.license_present_where_required": [
        ({f"{ROADS}.license": DELETE}, F, "license_missing"),
        ({f"{ROADS}.license.status": "unresolved"}, W, "license_unresolved"),
    ],
    "provenance.bounded_api_completeness": [
        ({f"{ROADS}.selection.completeness.matched": DELETE}, W, "completeness_incomplete_fields"),
        ({f"{ROADS}.selection": {"filter": "all"}}, W, "completeness_undeclared"),
    ],
    "overrides.evidence_not_placeholder": [
        ({"overrides.0.evidence": [{"value": "TODO"}]}, F, "placeholder_evidence"),
        ({"overrides.0.evidence": [{"title": "Decision 17"}, "a site visit"]}, "passed", None),
    ],
    "overrides.declarations_valid": [
        ({"overrides.0.action": "add_feature"}, F, "override_invalid"),
        ({"overrides.0.change.to": DELETE}, F, "override_invalid"),
        ({"overrides.0.change.to": None}, "passed", None),
    ],
    "overrides.from_value_matches_source": [
        ({"overrides.0.change.from": DELETE}, F, "from_value_undeclared"),
        ({"overrides.0.target.feature_id": 999}, F, "target_feature_missing"),
        (
            {"overrides.0.action": "merge_features", "overrides.0.target.feature_ids": [3, 999]},
            F,
            "target_feature_missing",
        ),
        ({"overrides.0.action": "split_feature"}, "passed", None),
        ({"overrides.0.target.feature_id": "3"}, "passed", None),
        ({"sources.parcels.schema.key": "the number"}, N, "override_unaddressed"),
        ({"sources.parcels.schema.key": "number"}, N, "read_error"),
        ({"sources.parcels.pin.path": "data/source/gone.gpkg"}, N, "source_missing"),
    ],
    "overrides.reported_applied": [({"overrides.0.id": "other"}, F, "override_result_missing")],
    "validation.required_all_present": [
        ({"validation.required": ["other"]}, F, "declared_check_missing")
    ],
    "geodata.crs_not_used_for_metrics": [
        *(
            ({"processing.analysis_crs": name}, F, "forbidden_analysis_crs")
            for name in ("EPSG:4326 (WGS 84)", "EPSG:4258", "OGC:CRS84", "ESRI:102100", 3857)
        ),
        ({"processing.steps.1.crs": "EPSG:4269"}, F, "forbidden_step_crs"),
        ({"processing.steps.1.crs": "EPSG:3857 alignment; measured in metres"}, N, "crs_ambiguous"),
        ({"processing.steps.3.crs": "EPSG:4326"}, "passed", None),
        ({"processing.analysis_crs": "banana"}, N, "crs_unresolved"),
        ({"processing.analysis_crs": "EPSG:4326 / EPSG:3301"}, N, "crs_ambiguous"),
        ({"processing.analysis_crs": DELETE}, F, "analysis_crs_missing"),
    ],
    "presentation.layers_use_semantic_roles": [
        ({"presentation.map.layers": []}, W, "no_layers_declared"),
    ],
    "presentation.controls_match_pipeline": [
        (
            {
                "processing.steps.2.expression": "area_m2 >= 2,000,000",
                "processing.steps.2.note": "was 2000",
            },
            F,
            "control_pipeline_drift",
        ),
        ({f"{FILTER}.canonical": 2000.0}, "passed", None),
        ({f"{FILTER}.field": "area"}, N, "controls_unmatched"),
        ({f"{FILTER}.field": "dist_m", f"{FILTER}.canonical": 250}, "passed", None),
        ({"presentation.controls.scenarios": [{"override": "other"}]}, F, "control_pipeline_drift"),
        (
            {"presentation.controls.variants": [{"options": ["a"], "canonical": "b"}]},
            F,
            "control_pipeline_drift",
        ),
    ],
    "presentation.edit_targets_reference_real_sources": [
        ({"presentation.editing.targets.a.source": "parcels"}, "passed", None),
    ],
    "presentation.layers_reference_outputs": [
        (
            {"delivery.targets": [], "presentation.map.layers.0.source": "result_geojson"},
            "passed",
            None,
        ),
    ],
    "presentation.tables_reference_table_outputs": [
        ({"outputs.t": TABLE, "presentation.tables": [{"output": "t"}]}, "passed", None),
        (
            {"outputs.t": TABLE, "presentation.tables": [{"output": "t", "downloads": ["xlsx"]}]},
            F,
            "table_view_drift",
        ),
    ],
    "rerun.no_chat_dependency": [
        ({"runtime.implementation.command": "python 'open"}, F, "command_unparseable"),
        ({"runtime.implementation": {"command": "make"}}, N, "dependencies_undeclared"),
    ],
}


@pytest.mark.parametrize(
    ("name", "changes", "status", "code"),
    [(name, *case) for name, cases in CASES.items() for case in cases],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else None,
)
def test_edit(project, name, changes, status, code):
    checks = project.set(changes).verify("--only", name).named(name)
    worst = [check for check in checks if check["status"] != "passed"] or checks[:1]
    assert [(check["status"], check.get("code")) for check in worst] == [(status, code)]


def test_checks_with_nothing_to_examine_are_not_counted_as_passes(project):
    project.set(
        {
            "overrides": [],
            "processing.steps.0.override": DELETE,
            "presentation.controls": {},
            "validation.metamorphic": [],
        }
    )
    names = [check["check"] for check in project.verify()["checks"]]
    assert not [
        name
        for name in names
        if name.startswith(("overrides.", "metamorphic.", "presentation.c", "presentation.e"))
    ]


def test_a_download_must_be_linked_from_the_page(project):
    name = "presentation.table_downloads_linked"
    project.set(
        {"outputs.t": TABLE | {"downloads": ["csv"]}, "presentation.tables": [{"output": "t"}]}
    )
    assert project.verdict(name) == (N, "dashboard_missing")
    project.write("dashboard.html", '<a href="https://example.org/t.csv">CSV</a>')
    assert project.verdict(name) == (F, "table_download_unlinked")
    project.write("dashboard.html", '<a href="./t.csv?v=2">CSV</a>')
    assert project.verdict(name) == ("passed", None)


def test_chat_is_found_inside_a_dependency_folder(project):
    project.write("lib/deep/notes.py", "open('Conversation.json')")
    project.set({"runtime.implementation.dependencies": ["lib"]})
    assert project.verdict("rerun.no_chat_dependency") == (F, "chat_dependency_found")

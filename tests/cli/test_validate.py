"""`oms validate` and `oms inspect`."""

import json
import shutil

import pytest

import oms_checks
from tests.support import DELETE, EXAMPLES, oms


def faults(project, *flags):
    called = oms("validate", project.root, "--json", *flags)
    found = {(c["id"], c["status"]) for c in called.json["checks"] if c["status"] != "passed"}
    assert called.code == any(status == "failed" for _, status in found)
    return found


@pytest.mark.parametrize("root", EXAMPLES, ids=lambda root: root.name)
def test_the_examples_are_valid(root):
    assert oms_checks.validate_project(root).ok(strict=True)


@pytest.mark.parametrize(
    ("key", "value", "ids"),
    [
        ("schema", "other", "manifest.schema manifest.json_schema"),
        ("project.title", "TODO", "manifest.project"),
        ("interpretation.objective", "TBD", "interpretation.objective"),
        ("interpretation.assumptions.0.rationale", DELETE, "interpretation.assumptions"),
        ("sources.roads.source_url", DELETE, "source.provenance"),
        ("sources.roads.version.identifier", "latest", "source.pin"),
        ("sources.roads.license.url", DELETE, "source.license"),
        ("sources.roads.access.connection", "password=canary-12", "source.credentials"),
        ("project.author", {"url": "https://me:canary-12@host.example"}, "source.credentials"),
        ("sources.roads.selection.completeness.matched", 2, "source.completeness"),
        ("overrides.0.evidence", [], "override.declaration"),
        ("overrides.0.target.source", "nothing", "override.declaration"),
        ("overrides.0.geometry_file", {"path": "gone.geojson"}, "override.geometry_file"),
        ("processing.analysis_crs", "EPSG:4258", "processing.crs"),
        ("processing.storage_crs", DELETE, "processing.crs"),
        ("processing.steps.1.input", "nothing", "processing.graph"),
        ("outputs.result.generated_by", "nothing", "outputs.declaration"),
        ("presentation.map.layers.0.group", "nothing", "presentation.declaration"),
        ("warnings", [{"id": "a"}], "warnings.declaration"),
        ("runtime.implementation.dependencies", ["gone"], "runtime.dependencies"),
        ("runtime.implementation.parameters.0.canonical", 1, "runtime.parameters"),
        (
            "validation.required",
            ["geometry_valid", "overrides_applied", "near_road"],
            "validation.declaration",
        ),
        ("project.status", "warning", "validation.report"),
        ("runs.latest.id", "run-0", "runs.latest"),
        ("runtime.implementation.dependencies", [], "runtime.dependencies"),
    ],
)
def test_one_fault_fails_its_own_id_and_no_other(project, key, value, ids):
    assert faults(project) == set()
    assert faults(project.set({key: value})) == {(name, "failed") for name in ids.split()}
    assert "canary" not in oms("inspect", project.root, "--json").stdout


def test_a_warning_fails_only_a_project_that_calls_itself_validated(project):
    project.write("data/derived/stray.txt", "")
    stray = ("outputs.undeclared_derived_files", "warning")
    assert faults(project) == {stray, ("project.status_consistency", "failed")}
    assert faults(project.set({"project.status": "draft"})) == {
        stray,
        ("project.status_consistency", "warning"),
    }
    assert oms("validate", project.root, "--strict").code == 1


def test_a_preflight_needs_no_outputs_but_checks_the_files_that_are_here(project):
    shutil.rmtree(project.root / "data/derived")
    assert faults(project, "--preflight") == set()
    assert {name for name, _ in faults(project)} == {"outputs.files", "runs.latest"}
    assert faults(project.add_code("pass"), "--preflight") == {("runs.present_files", "failed")}


@pytest.mark.parametrize("value", [3, "text", [3]])
def test_a_section_of_the_wrong_type_is_a_failure_and_not_a_crash(project, value):
    for section in project.manifest:
        before = (project.root / "project.yaml").read_bytes()
        result = oms_checks.validate_project(project.set({section: value}).root)
        assert not result.ok()
        assert "check_error" not in json.dumps(result.to_dict())
        assert oms("inspect", project.root).code == 0
        project.write("project.yaml", before)


def test_an_unreadable_manifest_is_the_only_entry(project, tmp_path):
    project.write("project.yaml", "[")
    called = oms("validate", project.root, "--json", "--output", tmp_path / "new/out.json")
    assert (called.code, [c["id"] for c in called.json["checks"]]) == (1, ["manifest.parse"])
    assert json.loads((tmp_path / "new/out.json").read_text()) == called.json
    assert oms("validate", project.root, "--output", project.root / "project.yaml").code == 2
    assert (
        oms("inspect", project.root).code,
        oms("inspect", project.root, "--json").json["status"],
    ) == (2, "failed")


def test_inspect_summarises_and_never_fails(project):
    project.output().unlink()
    called = oms("inspect", project.root, "--json")
    assert (called.code, called.json["validation"]["status"]) == (0, "failed")
    assert [item["exists"] for item in called.json["outputs"]] == [False, True]
    assert called.json["steps"][4] == {
        "order": 5,
        "id": "near",
        "operation": "distance_filter",
        "outputs": ["near_ones"],
    }
    assert "FAIL outputs.files" in oms("inspect", project.root, "--checks").stdout
